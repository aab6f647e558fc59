"""Step-size schedules. Each gives the factor, from 0 to 1, by which the largest step size is multiplied."""

import math


def linear(done: float, budget: float) -> float:
    """Fall in a straight line from 1 to 0 as ``done`` goes from 0 to ``budget``, and stay at 0 afterwards."""
    return max(1 - done / budget, 0.0)


def ramp_up(done: float, length: float) -> float:
    """Rise in a straight line from 0 to 1 as ``done`` goes from 0 to ``length``, and stay at 1 afterwards."""
    return min(done / length, 1.0)


def cosine(done: float, budget: float, warm_up: float = 0.0) -> float:
    """Fall from 1 to 0 along half a cosine as ``done`` goes from 0 to ``budget``, and stay at 0 afterwards.

    Args:
        done: How much of the budget has been used.
        budget: The length of the schedule, in the same unit.
        warm_up: If above 0, the factor starts at 0 and follows a straight line until that meets the cosine.
            The line would reach 1 after this share of the budget.
    """
    factor = (1 + math.cos(math.pi * min(done, budget) / budget)) / 2
    if warm_up > 0:
        return min(ramp_up(done, warm_up * budget), factor)
    return factor
