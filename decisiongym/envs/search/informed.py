"""The expected cost J of a searcher who knows each candidate's chance h of passing.

After any failure, it expects J again. Verifying a candidate so gains h·J − ``verify_cost``, and J is the cost at
which a new candidate is just worth its price: E[max(h·J − ``verify_cost``, 0)] = ``generate_cost``.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisiongym.envs.search.candidates import Candidates

_BISECTIONS = 60


class Costs(NamedTuple):
    """What the two operations cost."""

    generate: float
    verify: float

    def of_verifying_everything(self, mean_chance: np.ndarray) -> np.ndarray:
        """The expected cost of verifying each candidate as it comes."""
        return (self.generate + self.verify) / mean_chance


def expected_gain(cost: np.ndarray, ceiling: np.ndarray, sharpness: np.ndarray, verify_cost: float) -> np.ndarray:
    """E[max(h·J − ``verify_cost``, 0)] for h = c·u^κ and a uniform u, where J is ``cost``.

    It is the integral from the quantile at which h·J = ``verify_cost``, up to 1.
    """
    with np.errstate(divide="ignore"):
        least_quantile = np.minimum(verify_cost / (ceiling * cost), 1.0) ** (1 / sharpness)
    mean_chance_above = ceiling * (1 - least_quantile ** (sharpness + 1)) / (sharpness + 1)
    return cost * mean_chance_above - verify_cost * (1 - least_quantile)


def cost_on_curves(costs: Costs, ceiling: np.ndarray, sharpness: np.ndarray) -> np.ndarray:
    """J for each pair of c and κ."""
    return _solve(costs, lambda cost: expected_gain(cost, ceiling, sharpness, costs.verify), ceiling / (sharpness + 1))


def fitted_chances(candidates: Candidates) -> np.ndarray:
    """Each row's chance of passing, by an isotonic fit for each prompt. Rows with equal scores get the same."""
    from scipy.optimize import isotonic_regression

    chances = np.zeros(len(candidates.scores))
    for prompt in range(len(candidates.start) - 1):
        rows = candidates.rows_of(prompt)
        _, group, sizes = np.unique(candidates.scores[rows], return_inverse=True, return_counts=True)
        shares = np.bincount(group, candidates.passed[rows]) / sizes
        chances[rows] = isotonic_regression(shares, weights=sizes).x[group]
    return chances


def cost_on_prompts(costs: Costs, start: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """J for each prompt, whose rows begin at ``start`` and have these chances."""
    sizes = np.diff(start)

    def gain(cost: np.ndarray) -> np.ndarray:
        by_row = np.maximum(chances * cost.repeat(sizes) - costs.verify, 0)
        return np.add.reduceat(by_row, start[:-1]) / sizes

    return _solve(costs, gain, np.add.reduceat(chances, start[:-1]) / sizes)


def _solve(costs: Costs, gain: Callable[[np.ndarray], np.ndarray], mean_chance: np.ndarray) -> np.ndarray:
    """The J at which ``gain(J)`` is the cost of generating, by bisection."""
    high = costs.of_verifying_everything(mean_chance)
    low = np.zeros_like(high)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_too_high = gain(middle) > costs.generate
        high = np.where(is_too_high, middle, high)
        low = np.where(is_too_high, low, middle)
    return high
