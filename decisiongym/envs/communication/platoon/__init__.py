"""Cars in a line, which keep their distance."""
