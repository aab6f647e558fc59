"""Turning an experiment into jobs, running them, and storing their results."""
