"""Learning algorithms for repeated games."""
