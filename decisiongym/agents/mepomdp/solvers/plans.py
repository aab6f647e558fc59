"""Deterministic plans, stored as one array of cells that share their tails.

A plan is the index of a cell. Cell a, for each action a, is the plan that plays a for ever. Any later cell
says "after ``symbol`` go on with the plan ``child``", and leaves other symbols to the cell ``rest``. So a
plan has an answer to every history, and a cell refers only to cells before it.
"""

import numpy as np

from decisiongym.core.jit.kernels import compiled, kernel

ACTION, SYMBOL, CHILD, REST = range(4)
NO_PLAN = -1


def constant_plans(actions: int) -> np.ndarray:
    """The first cells of every array."""
    cells = np.full((actions, 4), NO_PLAN, np.int32)
    cells[:, ACTION] = np.arange(actions)
    return cells


@kernel
def write_cell(cells: np.ndarray, index: int, symbol: int, child: int, rest: int) -> None:
    """Make ``index`` the plan ``rest`` with a branch for one more symbol."""
    cells[index, ACTION] = cells[rest, ACTION]
    cells[index, SYMBOL], cells[index, CHILD], cells[index, REST] = symbol, child, rest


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
def compact(cells: np.ndarray, used: int, roots: np.ndarray, places: np.ndarray) -> int:
    """Move the cells that ``roots`` reach to the front, renumber ``roots``, and return how many there are.

    ``places`` is scratch space, one zero for each cell.
    """
    for root in roots:
        places[root] = 1
    for index in range(used - 1, -1, -1):
        if cells[index, REST] == NO_PLAN:
            places[index] = 1
        elif places[index]:
            places[cells[index, CHILD]] = places[cells[index, REST]] = 1
    kept = 0
    for index in range(used):
        if places[index]:
            if cells[index, REST] != NO_PLAN:
                child, rest = places[cells[index, CHILD]], places[cells[index, REST]]
                write_cell(cells, kept, cells[index, SYMBOL], child, rest)
            places[index] = kept
            kept += 1
    for index in range(len(roots)):
        roots[index] = places[roots[index]]
    return kept


def is_sound(cells: np.ndarray, actions: int) -> bool:
    """Whether kernels, which check no bounds, may walk these cells."""
    if cells.ndim != 2 or not np.array_equal(cells[:actions], constant_plans(actions)):
        return False
    later, own = cells[actions:], np.arange(actions, len(cells))[:, None]
    links = later[:, [CHILD, REST]]
    return bool(((links >= 0) & (links < own)).all() and np.isin(later[:, ACTION], np.arange(actions)).all())
