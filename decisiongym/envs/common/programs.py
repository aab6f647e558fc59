"""The two small linear programs of this setting, as kernels, since agents solve them between rounds.

Both have a row for each reward and a column for each arm, so a dense simplex takes a few pivots.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel

_EPSILON = 1e-12
_GREEDY_PIVOTS = 50  # After these, Bland's rule, which cannot cycle.
_MOST_PIVOTS = 100_000


class Program(NamedTuple):
    """The input, scratch space and the answer."""

    points: np.ndarray
    """One row of rewards for each arm."""
    tableau: np.ndarray
    basis: np.ndarray
    mixture: np.ndarray
    """The best distribution over the arms."""
    weights: np.ndarray
    """The dual solution, one for each reward."""


def new_program(arms: int, rewards: int) -> Program:
    """With room for this many."""
    tableau = np.zeros((rewards + 2, arms + rewards + 2))
    return Program(
        np.zeros((arms, rewards)), tableau, np.zeros(rewards + 1, np.int64), np.zeros(arms), np.zeros(rewards)
    )


@kernel
def best_margin(program: Program, count: int, level: np.ndarray) -> float:
    """maxₚ minⱼ (p·pointsⱼ − levelⱼ) over mixtures of the first ``count`` points. A level of −∞ does not count.

    With the payoffs turned into positive losses, the game is the program max Σx subject to lossᵀx ≤ 1.
    """
    points, tableau, rewards, top = program.points, program.tableau, len(level), -np.inf
    for reward in range(rewards):
        for arm in range(count if level[reward] > -np.inf else 0):
            top = max(top, points[arm, reward] - level[reward] + 1)
    for reward in range(rewards):
        for arm in range(count):
            tableau[reward, arm] = max(top - (points[arm, reward] - level[reward]), 0.0)
        tableau[reward, -1] = 1.0
    for arm in range(count):
        tableau[rewards, arm] = -1.0
    total = _maximise(program, rewards, count)
    for arm in range(count):
        program.mixture[arm] /= total
    for reward in range(rewards):
        program.weights[reward] = max(tableau[rewards, count + reward], 0.0) / total
    return top - 1 / total


@kernel
def best_above_floors(program: Program, count: int, floors: np.ndarray) -> bool:
    """Find the mixture with the most of the first reward whose rewards meet the floors. Returns whether there is one.

    The rows (floor − points)·x ≤ 0 and Σx ≤ 1 admit x = 0, which is optimal only if nothing else is feasible.
    ``weights`` gets the price of each floor.
    """
    points, tableau, rewards, least = program.points, program.tableau, len(floors), np.inf
    for arm in range(count):
        least = min(least, points[arm, 0])
    for reward in range(rewards):
        for arm in range(count):
            tableau[reward, arm] = floors[reward] - points[arm, reward] if floors[reward] > -np.inf else 0.0
        tableau[reward, -1] = 0.0
    for arm in range(count):
        tableau[rewards, arm], tableau[rewards + 1, arm] = 1.0, least - 1 - points[arm, 0]
    tableau[rewards, -1] = 1.0
    feasible = _maximise(program, rewards + 1, count) > 0.5
    for reward in range(rewards):
        program.weights[reward] = max(tableau[rewards + 1, count + reward], 0.0)
    return feasible


@kernel
def _maximise(program: Program, rows: int, count: int) -> float:
    """Maximise c·x subject to Ax ≤ b and x ≥ 0, where b ≥ 0. The tableau holds A, then −c below it, and b last."""
    tableau, basis, columns = program.tableau, program.basis, count + rows
    for row in range(rows + 1):
        for slack in range(rows):
            tableau[row, count + slack] = 1.0 if row == slack else 0.0
    for row in range(rows):
        basis[row] = count + row
    tableau[rows, -1] = 0.0
    for pivots in range(_MOST_PIVOTS):
        entering, steepest = -1, -_EPSILON
        for column in range(columns):
            if tableau[rows, column] < steepest and (entering < 0 or pivots < _GREEDY_PIVOTS):
                entering, steepest = column, tableau[rows, column]
        leaving, least = -1, np.inf
        for row in range(rows if entering >= 0 else 0):
            if tableau[row, entering] > _EPSILON:
                ratio = max(tableau[row, -1], 0.0) / tableau[row, entering]
                if ratio < least or (ratio == least and basis[row] < basis[leaving]):
                    leaving, least = row, ratio
        if leaving < 0:
            break
        _pivot(tableau, rows, columns, leaving, entering)
        basis[leaving] = entering
    for arm in range(count):
        program.mixture[arm] = 0.0
    for row in range(rows):
        if basis[row] < count:
            program.mixture[basis[row]] = max(tableau[row, -1], 0.0)
    return tableau[rows, -1]


@kernel
def _pivot(tableau: np.ndarray, rows: int, columns: int, leaving: int, entering: int) -> None:
    scale = 1 / tableau[leaving, entering]
    for column in range(-1, columns):
        tableau[leaving, column] *= scale
    for row in range(rows + 1):
        factor = tableau[row, entering]
        if row != leaving and factor != 0:
            for column in range(-1, columns):
                tableau[row, column] -= factor * tableau[leaving, column]
            tableau[row, entering] = 0.0
