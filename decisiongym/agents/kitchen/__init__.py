"""Scripted cooks, and learners that prepare for unknown partners."""
