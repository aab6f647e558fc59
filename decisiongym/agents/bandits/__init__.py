"""Bandit algorithms, whose work in each round is compiled."""
