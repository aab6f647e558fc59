"""The beliefs that follow a sparse belief.

A belief is a run of entries. An entry's index is a state, or ``start·S + state`` where starts are kept apart.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common.tabular.model import Model, Tables
from decisiongym.envs.common.tabular.sparse import row_of_entries

ENTRY = np.dtype([("index", np.int64), ("weight", np.float64)])
CHILD = np.dtype(
    [
        ("symbol", np.int32),
        ("plan", np.int32),
        ("lo", np.int64),
        ("hi", np.int64),
        ("mass", np.float64),
        ("bound", np.float64),
    ]
)

_LEAST = 1e-150  # What is possible must not underflow to impossible, or a plan would lack its branch.


class Workspace(NamedTuple):
    """Scratch space, all zeros between uses, and the most that one action can lead to."""

    mass: np.ndarray
    touched: np.ndarray
    cursors: np.ndarray
    most_entries: int
    most_children: int


def workspace(model: Model, budget: Budget, starts: int) -> Workspace:
    """For beliefs over this many starts."""
    states, symbols = len(model.states), len(model.observations)
    firsts = model.emissions.indptr[::states]
    widest = int((firsts[1:] - firsts[:-1]).max())
    return Workspace(
        budget.zeros(starts * states),
        budget.zeros(starts * states, np.int64),
        budget.zeros(symbols, np.int64),
        starts * widest,
        min(symbols, widest),
    )


def start_entries(model: Model) -> np.ndarray:
    """The k×S matrix of start beliefs."""
    entries = np.zeros(model.starts.nnz, ENTRY)
    entries["index"] = row_of_entries(model.starts) * len(model.states) + model.starts.indices
    entries["weight"] = model.starts.data
    return entries


@kernel
def state_of(index: int, states: int) -> int:
    """Skips the slow division where there is one start."""
    return index if index < states else int64(np.uint32(index) % np.uint32(states))


@kernel
def add_rewards(
    tables: Tables, entries: np.ndarray, lo: int, hi: int, action: int, factor: float, by_start: np.ndarray
) -> None:
    """Add ``factor`` times the action's expected reward to each start's total."""
    states = len(tables.reward)
    for place in range(lo, hi):
        index = entries[place].index
        start = int64(np.uint32(index) // np.uint32(states))
        by_start[start] += factor * entries[place].weight * tables.reward[index - start * states, action]


@kernel
def predict(tables: Tables, space: Workspace, entries: np.ndarray, lo: int, hi: int, action: int, count: int) -> int:
    """Add the belief after the action to the workspace, which holds ``count`` states. Returns the new count."""
    states = len(tables.reward)
    for place in range(lo, hi):
        index, weight = entries[place].index, entries[place].weight
        state = state_of(index, states)
        row = action * states + state
        for move in range(tables.transition_start[row], tables.transition_start[row + 1]):
            target = index - state + tables.transition_state[move]
            if space.mass[target] == 0:
                space.touched[count] = target
                count += 1
            space.mass[target] += max(weight * tables.transition_probability[move], _LEAST)
    return count


@kernel
def split(
    tables: Tables,
    space: Workspace,
    count: int,
    action: int,
    entries: np.ndarray,
    top: int,
    children: np.ndarray,
    first: int,
) -> int:
    """Empty the workspace into one unnormalised belief for each possible observation.

    They are written from ``entries[top]`` on and described from ``children[first]`` on. Returns the end of those.
    """
    states, last = len(tables.reward), first
    for place in range(count):
        row = action * states + state_of(space.touched[place], states)
        for sight in range(tables.emission_start[row], tables.emission_start[row + 1]):
            symbol = tables.emission_symbol[sight]
            if space.cursors[symbol] == 0:
                children[last].symbol = symbol
                last += 1
            space.cursors[symbol] += 1
    for child in children[first:last]:
        child.lo, child.hi = top, top + space.cursors[child.symbol]
        space.cursors[child.symbol], top = top, child.hi
    for place in range(count):
        index = space.touched[place]
        row, mass = action * states + state_of(index, states), space.mass[index]
        space.mass[index] = 0
        for sight in range(tables.emission_start[row], tables.emission_start[row + 1]):
            entry = entries[space.cursors[tables.emission_symbol[sight]]]
            entry.index, entry.weight = index, max(mass * tables.emission_probability[sight], _LEAST)
            space.cursors[tables.emission_symbol[sight]] += 1
    for child in children[first:last]:
        space.cursors[child.symbol] = 0
    return last


@kernel
def normalise(entries: np.ndarray, lo: int, hi: int) -> float:
    """Scale a belief to sum to 1, and return what it summed to."""
    total = 0.0
    for place in range(lo, hi):
        total += entries[place].weight
    scale = 1 / total
    for place in range(lo, hi):
        entries[place].weight *= scale
    return total


@kernel
def action_values(table: np.ndarray, entries: np.ndarray, lo: int, hi: int, out: np.ndarray) -> int:
    """Write the belief times a (state, action) table to ``out``, and return the best action."""
    for action in range(len(out)):
        out[action] = 0.0
    for place in range(lo, hi):
        row, weight = table[entries[place].index], entries[place].weight
        for action in range(len(out)):
            out[action] += weight * row[action]
    return best_of(out)


@kernel
def best_of(values: np.ndarray) -> int:
    """The first index of the greatest value."""
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best


@kernel
def expected_reward(tables: Tables, entries: np.ndarray, lo: int, hi: int, action: int) -> float:
    """Of an action, under a belief over states."""
    total = 0.0
    for place in range(lo, hi):
        total += entries[place].weight * tables.reward[entries[place].index, action]
    return total
