"""Exact solving of multi-environment POMDPs."""

from decisiongym.agents.mepomdp.solution import Solution, solve

__all__ = ["Solution", "solve"]
