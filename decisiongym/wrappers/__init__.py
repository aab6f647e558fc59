"""Wrappers, which turn a simulator into a simulator, and adapters to other libraries."""
