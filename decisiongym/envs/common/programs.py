"""Two small linear programs over mixtures of arms. They are kernels, since agents solve them between rounds.

Both have a row for each reward and a column for each arm, so a dense simplex takes a few pivots.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel

_EPSILON = 1e-12
_GREEDY_PIVOTS = 50  # After these, Bland's rule takes over, which cannot cycle.
_MOST_PIVOTS = 100_000
_BOUND = -1  # The tableau's last column, which holds the right-hand sides.
_NONE = -1


class Program(NamedTuple):
    """A program's input, its scratch space and its answer."""

    points: np.ndarray
    """The input: one row of rewards for each arm."""
    tableau: np.ndarray
    basis: np.ndarray
    """The basic variable of each row of the tableau."""
    mixture: np.ndarray
    """The answer: the best distribution over the arms."""
    weights: np.ndarray
    """The dual solution, with one weight for each reward."""


def new_program(arms: int, rewards: int) -> Program:
    """A program with room for this many arms and rewards."""
    return Program(
        points=np.zeros((arms, rewards)),
        tableau=np.zeros((rewards + 2, arms + rewards + 2)),
        basis=np.zeros(rewards + 1, np.int64),
        mixture=np.zeros(arms),
        weights=np.zeros(rewards),
    )


@kernel
def best_margin(program: Program, count: int, level: np.ndarray) -> float:
    """maxₚ minⱼ (p·pointsⱼ − levelⱼ), over mixtures p of the first ``count`` points. A level of −∞ does not count.

    With the payoffs turned into positive losses, this game is the program max Σx subject to lossᵀx ≤ 1.
    """
    points = program.points
    tableau = program.tableau
    rewards = len(level)
    objective = rewards  # The row below the constraints.

    ceiling = -np.inf  # One more than the greatest payoff.
    for reward in range(rewards):
        if level[reward] > -np.inf:
            for arm in range(count):
                ceiling = max(ceiling, points[arm, reward] - level[reward] + 1)
    for reward in range(rewards):
        for arm in range(count):
            payoff = points[arm, reward] - level[reward]
            tableau[reward, arm] = max(ceiling - payoff, 0.0)
        tableau[reward, _BOUND] = 1.0
    for arm in range(count):
        tableau[objective, arm] = -1.0

    total = _maximise(program, objective, count)
    for arm in range(count):
        program.mixture[arm] /= total
    for reward in range(rewards):
        program.weights[reward] = max(tableau[objective, count + reward], 0.0) / total
    return ceiling - 1 / total


@kernel
def best_above_floors(program: Program, count: int, floors: np.ndarray) -> bool:
    """Find the mixture with the most of the first reward whose rewards meet the floors. Returns whether there is one.

    The rows (floor − points)·x ≤ 0 and Σx ≤ 1 admit x = 0, which is optimal only if nothing else is feasible.
    ``weights`` gets the price of each floor.
    """
    points = program.points
    tableau = program.tableau
    rewards = len(floors)
    sum_row = rewards
    objective = rewards + 1

    least = np.inf
    for arm in range(count):
        least = min(least, points[arm, 0])
    for reward in range(rewards):
        for arm in range(count):
            tableau[reward, arm] = floors[reward] - points[arm, reward] if floors[reward] > -np.inf else 0.0
        tableau[reward, _BOUND] = 0.0
    for arm in range(count):
        tableau[sum_row, arm] = 1.0
        tableau[objective, arm] = least - 1 - points[arm, 0]  # Shifted, so that every arm is worth at least 1.
    tableau[sum_row, _BOUND] = 1.0

    feasible = _maximise(program, objective, count) > 0.5
    for reward in range(rewards):
        program.weights[reward] = max(tableau[objective, count + reward], 0.0)
    return feasible


@kernel
def _maximise(program: Program, rows: int, count: int) -> float:
    """Maximise c·x subject to Ax ≤ b and x ≥ 0, where b ≥ 0. Returns the maximum, and leaves x in ``mixture``.

    The tableau holds A in its first ``rows`` rows and ``count`` columns, −c below it, and b in its last column.
    """
    tableau = program.tableau
    basis = program.basis
    columns = count + rows

    _add_slacks(program, rows, count)
    for pivots in range(_MOST_PIVOTS):
        entering = _entering_column(tableau, rows, columns, pivots < _GREEDY_PIVOTS)
        if entering == _NONE:
            break
        leaving = _leaving_row(program, rows, entering)
        if leaving == _NONE:
            break
        _pivot(tableau, rows, columns, leaving, entering)
        basis[leaving] = entering

    for arm in range(count):
        program.mixture[arm] = 0.0
    for row in range(rows):
        if basis[row] < count:
            program.mixture[basis[row]] = max(tableau[row, _BOUND], 0.0)
    return tableau[rows, _BOUND]


@kernel
def _add_slacks(program: Program, rows: int, count: int) -> None:
    """Give each constraint a slack variable. They are the first basis, in which x = 0."""
    for row in range(rows + 1):
        for slack in range(rows):
            program.tableau[row, count + slack] = 1.0 if row == slack else 0.0
    for row in range(rows):
        program.basis[row] = count + row
    program.tableau[rows, _BOUND] = 0.0


@kernel
def _entering_column(tableau: np.ndarray, objective: int, columns: int, greedy: bool) -> int:
    """A column that improves the objective: the steepest if ``greedy``, else the first."""
    entering = _NONE
    steepest = -_EPSILON
    for column in range(columns):
        if tableau[objective, column] < steepest and (greedy or entering == _NONE):
            entering = column
            steepest = tableau[objective, column]
    return entering


@kernel
def _leaving_row(program: Program, rows: int, entering: int) -> int:
    """The row with the least ratio. Of equal ones, that with the lowest basic variable, as Bland's rule asks."""
    tableau = program.tableau
    leaving = _NONE
    least = np.inf
    for row in range(rows):
        if tableau[row, entering] > _EPSILON:
            ratio = max(tableau[row, _BOUND], 0.0) / tableau[row, entering]
            if ratio < least or (ratio == least and program.basis[row] < program.basis[leaving]):
                leaving = row
                least = ratio
    return leaving


@kernel
def _pivot(tableau: np.ndarray, rows: int, columns: int, leaving: int, entering: int) -> None:
    """Make the entering column a unit vector. The loops over columns begin at −1, which is the right-hand side."""
    scale = 1 / tableau[leaving, entering]
    for column in range(_BOUND, columns):
        tableau[leaving, column] *= scale
    for row in range(rows + 1):
        factor = tableau[row, entering]
        if row != leaving and factor != 0:
            for column in range(_BOUND, columns):
                tableau[row, column] -= factor * tableau[leaving, column]
            tableau[row, entering] = 0.0
