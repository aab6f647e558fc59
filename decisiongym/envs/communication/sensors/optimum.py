"""The sensors' exact optimum: the best accuracy at each range, and the best way to spend the budget on ranges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Plan(NamedTuple):
    """How seats choose their ranges."""

    probabilities: np.ndarray
    """(sensors, ranges): the chance of each range, given the seat's own kind of sensor."""
    reward: float
    cost: float


def tally_size(kinds: int, most_heard: int) -> int:
    """Return how many entries the table of ``best_accuracies`` has."""
    return (2 * most_heard + 3) ** kinds


def best_accuracies(accuracies: Sequence[float], shares: Sequence[float], heard: Sequence[int]) -> np.ndarray:
    """Return the chance that the best guess is right, by a seat's own sensor and by how many others it hears.

    All that readings say of the bit is in their tally t, which is their sum for each kind of sensor. As
    P(t | bit 0) = P(−t | bit 1), the best guess is right with the chance ½·Σₜ max(P(t | bit 1), P(−t | bit 1)).
    """
    kinds = len(accuracies)
    most_heard = max(heard)
    centre = most_heard + 1
    tallies = np.zeros((2 * centre + 1,) * kinds)
    tallies[(centre,) * kinds] = 1

    def with_reading(chances: np.ndarray, sensor: int) -> np.ndarray:
        right = accuracies[sensor] * np.roll(chances, 1, axis=sensor)
        wrong = (1 - accuracies[sensor]) * np.roll(chances, -1, axis=sensor)
        return right + wrong

    by_count = np.zeros((kinds, most_heard + 1))
    for count in range(most_heard + 1):
        with_one_more = [with_reading(tallies, sensor) for sensor in range(kinds)]
        by_count[:, count] = [np.maximum(chances, np.flip(chances)).sum() / 2 for chances in with_one_more]
        tallies = np.average(with_one_more, axis=0, weights=shares)
    return by_count[:, list(heard)]


def best_plan(values: np.ndarray, shares: Sequence[float], costs: np.ndarray, budget: float, penalty: float) -> Plan:
    """Return the plan with the most of reward − penalty·max(0, cost − budget), by a linear program.

    Args:
        values: (sensors, ranges): the reward of a seat with that sensor and that range.
        shares: How common each sensor is.
        costs: The cost of each range.
        budget: The mean cost that is free.
        penalty: The price of any more.
    """
    from scipy.optimize import linprog

    kinds, ranges = values.shape
    rewards = (np.array(shares)[:, None] * values).ravel()
    spending = np.outer(shares, costs).ravel()
    # The variables are the plan's probabilities, and then the cost above the budget.
    sums_by_sensor = np.kron(np.eye(kinds), np.ones(ranges))
    solution = linprog(
        np.append(-rewards, penalty),
        A_ub=[np.append(spending, -1)],
        b_ub=[budget],
        A_eq=np.column_stack([sums_by_sensor, np.zeros(kinds)]),
        b_eq=np.ones(kinds),
    )
    probabilities = solution.x[:-1].clip(0, 1)
    return Plan(probabilities.reshape(kinds, ranges), float(rewards @ probabilities), float(spending @ probabilities))
