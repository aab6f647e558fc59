"""Wrappers for the teamwork tasks."""
