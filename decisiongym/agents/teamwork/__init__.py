"""Scripted teammates for the teamwork tasks. Each acts from its own seat's observation."""
