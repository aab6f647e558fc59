"""Wrappers for stage graphs."""
