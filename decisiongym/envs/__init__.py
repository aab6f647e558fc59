"""The settings, one folder each."""
