"""Scoring agents, running comparisons and reporting them."""
