"""Scoring bandit algorithms by their regret."""
