"""Deterministic plans, stored as one array of cells that share their tails.

A plan is the index of a cell. Cell a, for each action a, is the plan that plays a for ever. Any later cell
says "after ``symbol`` go on with the plan ``child``", and leaves other symbols to the cell ``rest``. So a
plan has an answer to every history, and a cell refers only to cells before it.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import compiled, kernel

# The columns of the cells. Saved policies hold the array as it is.
ACTION = 0
SYMBOL = 1
CHILD = 2
REST = 3

NO_PLAN = -1


class Mixture(NamedTuple):
    """A randomised policy: one of some plans is drawn for each episode."""

    cells: np.ndarray
    roots: np.ndarray
    """The plans, as indices of cells."""
    probabilities: np.ndarray
    """The probability of each plan."""


def constant_plans(actions: int) -> np.ndarray:
    """The first cells of every array: for each action, the plan that repeats it."""
    cells = np.full((actions, 4), NO_PLAN, np.int32)
    cells[:, ACTION] = np.arange(actions)
    return cells


@kernel
def write_cell(cells: np.ndarray, index: int, symbol: int, child: int, rest: int) -> None:
    """Make ``index`` the plan ``rest`` with a branch for one more symbol."""
    cells[index, ACTION] = cells[rest, ACTION]
    cells[index, SYMBOL] = symbol
    cells[index, CHILD] = child
    cells[index, REST] = rest


@kernel
def follow(cells: np.ndarray, plan: int, symbol: int) -> int:
    """What is left of a plan after its action and this observation."""
    while cells[plan, REST] != NO_PLAN:
        if cells[plan, SYMBOL] == symbol:
            return cells[plan, CHILD]
        plan = cells[plan, REST]
    return plan


@compiled
def follow_all(cells: np.ndarray, plans: np.ndarray, symbols: np.ndarray) -> None:
    """``follow`` for each lane, in place."""
    for lane in range(len(plans)):
        plans[lane] = follow(cells, plans[lane], symbols[lane])


@compiled
def compact(cells: np.ndarray, used: int, roots: np.ndarray, scratch: np.ndarray) -> int:
    """Move the cells that ``roots`` reach to the front, renumber ``roots``, and return how many there are.

    ``scratch`` holds one zero for each of the ``used`` cells. An item of it first marks its cell as reachable,
    and becomes the cell's new index once the cell has moved.
    """
    _mark_reachable(cells, used, roots, scratch)
    kept = 0
    for index in range(used):
        if scratch[index]:
            if cells[index, REST] != NO_PLAN:
                child = scratch[cells[index, CHILD]]
                rest = scratch[cells[index, REST]]
                write_cell(cells, kept, cells[index, SYMBOL], child, rest)
            scratch[index] = kept
            kept += 1
    for index in range(len(roots)):
        roots[index] = scratch[roots[index]]
    return kept


@kernel
def _mark_reachable(cells: np.ndarray, used: int, roots: np.ndarray, marks: np.ndarray) -> None:
    """One backward pass is enough, since a cell refers only to cells before it. Constant plans are always kept."""
    for root in roots:
        marks[root] = 1
    for index in range(used - 1, -1, -1):
        if cells[index, REST] == NO_PLAN:
            marks[index] = 1
        elif marks[index]:
            marks[cells[index, CHILD]] = 1
            marks[cells[index, REST]] = 1


def is_sound(mixture: Mixture, actions: int) -> bool:
    """Whether kernels, which check no bounds, may walk these plans in a model with this many actions."""
    cells, roots, probabilities = mixture
    if cells.ndim != 2 or not np.array_equal(cells[:actions], constant_plans(actions)):
        return False
    branches = cells[actions:]
    indices = np.arange(actions, len(cells))[:, None]
    links = branches[:, [CHILD, REST]]
    links_lead_back = ((links >= 0) & (links < indices)).all()
    actions_exist = np.isin(branches[:, ACTION], np.arange(actions)).all()
    roots_exist = ((roots >= 0) & (roots < len(cells))).all()
    return bool(links_lead_back and actions_exist and roots_exist and roots.shape == probabilities.shape)
