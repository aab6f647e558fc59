"""Sparse beliefs, and the beliefs that follow one after an action.

A belief is a run ``entries[lo:hi]`` of an array of ``Entry``, which many beliefs share.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries
from decisiongym.envs.common.tabular.tables import Tables

_LEAST_MASS = 1e-150  # What is possible must not underflow to impossible, or a plan would lack its branch.


class Entry(Record):
    """One possible state of a belief."""

    index: int = stored(np.int64)
    """The state, or ``start·S + state`` where starts are kept apart."""
    weight: float = stored(np.float64)


class Child(Record):
    """The belief after one observation. ``split`` writes its symbol and its run, and each solver the rest."""

    symbol: int = stored(np.int32)
    plan: int = stored(np.int32)
    """The plan to go on with from this belief."""
    lo: int = stored(np.int64)
    hi: int = stored(np.int64)
    mass: float = stored(np.float64)
    """The weight of its value in its parent's."""
    bound: float = stored(np.float64)
    """An upper bound on its value."""


# Built once, since a small solve takes only a millisecond or two.
ENTRY = Entry.dtype()
CHILD = Child.dtype()


class Workspace(NamedTuple):
    """The scratch space of ``predict`` and ``split``, and the most that one action can lead to."""

    mass: np.ndarray
    """The predicted belief, as a dense array. It is all zeros between uses."""
    touched: np.ndarray
    """The indices at which ``mass`` is not zero."""
    cursors: np.ndarray
    """One integer for each observation. They are all zeros between uses."""
    most_entries: int
    """The most entries that the children of one action can have together."""
    most_children: int
    """The most children that one action can have."""


def new_workspace(model: Model, budget: Budget, starts: int) -> Workspace:
    """A workspace for beliefs that keep this many starts apart."""
    states = len(model.states)
    symbols = len(model.observations)
    emissions_by_action = np.diff(model.emissions.indptr[::states])
    most_emissions = int(emissions_by_action.max())
    return Workspace(
        mass=budget.zeros(starts * states),
        touched=budget.zeros(starts * states, np.int64),
        cursors=budget.zeros(symbols, np.int64),
        most_entries=starts * most_emissions,
        most_children=min(symbols, most_emissions),
    )


def start_entries(model: Model) -> np.ndarray:
    """The k×S matrix of start beliefs, as one belief that keeps the starts apart."""
    entries = np.zeros(model.starts.nnz, ENTRY)
    entries["index"] = row_of_entries(model.starts) * len(model.states) + model.starts.indices
    entries["weight"] = model.starts.data
    return entries


@kernel
def state_of(index: int, states: int) -> int:
    """The state of an entry's index. The test spares beliefs over one start the slow division."""
    return index if index < states else int64(np.uint32(index) % np.uint32(states))


@kernel
def add_rewards(
    tables: Tables, entries: np.ndarray, lo: int, hi: int, action: int, factor: float, by_start: np.ndarray
) -> None:
    """Add ``factor`` times the action's expected reward to each start's total."""
    states = len(tables.reward)
    for position in range(lo, hi):
        entry: Entry = entries[position]
        start = int64(np.uint32(entry.index) // np.uint32(states))
        state = entry.index - start * states
        by_start[start] += factor * entry.weight * tables.reward[state, action]


@kernel
def expected_reward(tables: Tables, entries: np.ndarray, lo: int, hi: int, action: int) -> float:
    """The expected reward of an action, under a belief over states."""
    total = 0.0
    for position in range(lo, hi):
        total += entries[position].weight * tables.reward[entries[position].index, action]
    return total


@kernel
def predict(
    tables: Tables, workspace: Workspace, entries: np.ndarray, lo: int, hi: int, action: int, count: int
) -> int:
    """Add the belief after the action to the workspace, which holds ``count`` states. Returns the new count."""
    states = len(tables.reward)
    for position in range(lo, hi):
        index = entries[position].index
        weight = entries[position].weight
        state = state_of(index, states)
        row = action * states + state
        for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
            next_index = index - state + tables.transition_state[transition]
            if workspace.mass[next_index] == 0:
                workspace.touched[count] = next_index
                count += 1
            workspace.mass[next_index] += max(weight * tables.transition_probability[transition], _LEAST_MASS)
    return count


@kernel
def split(
    tables: Tables,
    workspace: Workspace,
    count: int,
    action: int,
    entries: np.ndarray,
    first_entry: int,
    children: np.ndarray,
    first_child: int,
) -> int:
    """Empty the workspace's ``count`` states into one unnormalised belief for each possible observation.

    This is a counting sort by observation. The beliefs are written from ``entries[first_entry]`` on, and described
    from ``children[first_child]`` on. Returns the end of those children.
    """
    end_child = _count_by_symbol(tables, workspace, count, action, children, first_child)
    # Each cursor turns from its child's size into the place for that child's next entry.
    next_entry = first_entry
    for child in children[first_child:end_child]:
        child.lo = next_entry
        next_entry += workspace.cursors[child.symbol]
        child.hi = next_entry
        workspace.cursors[child.symbol] = child.lo
    _write_by_symbol(tables, workspace, count, action, entries)
    for child in children[first_child:end_child]:
        workspace.cursors[child.symbol] = 0
    return end_child


@kernel
def _count_by_symbol(
    tables: Tables, workspace: Workspace, count: int, action: int, children: np.ndarray, first_child: int
) -> int:
    """Begin a child for each possible observation, and count its entries in its cursor. Returns the children's end."""
    states = len(tables.reward)
    end_child = first_child
    for position in range(count):
        row = action * states + state_of(workspace.touched[position], states)
        for emission in range(tables.emission_start[row], tables.emission_start[row + 1]):
            symbol = tables.emission_symbol[emission]
            if workspace.cursors[symbol] == 0:
                children[end_child].symbol = symbol
                end_child += 1
            workspace.cursors[symbol] += 1
    return end_child


@kernel
def _write_by_symbol(tables: Tables, workspace: Workspace, count: int, action: int, entries: np.ndarray) -> None:
    """Move each predicted state's mass, times the probability of each observation, to that observation's cursor."""
    states = len(tables.reward)
    for position in range(count):
        index = workspace.touched[position]
        row = action * states + state_of(index, states)
        mass = workspace.mass[index]
        workspace.mass[index] = 0
        for emission in range(tables.emission_start[row], tables.emission_start[row + 1]):
            symbol = tables.emission_symbol[emission]
            entry: Entry = entries[workspace.cursors[symbol]]
            entry.index = index
            entry.weight = max(mass * tables.emission_probability[emission], _LEAST_MASS)
            workspace.cursors[symbol] += 1


@kernel
def normalise(entries: np.ndarray, lo: int, hi: int) -> float:
    """Scale a belief to sum to 1, and return what it summed to."""
    total = 0.0
    for position in range(lo, hi):
        total += entries[position].weight
    scale = 1 / total
    for position in range(lo, hi):
        entries[position].weight *= scale
    return total


@kernel
def action_values(table: np.ndarray, entries: np.ndarray, lo: int, hi: int, out: np.ndarray) -> int:
    """Write the belief times a (state, action) table to ``out``, and return the best action."""
    for action in range(len(out)):
        out[action] = 0.0
    for position in range(lo, hi):
        row = table[entries[position].index]
        weight = entries[position].weight
        for action in range(len(out)):
            out[action] += weight * row[action]
    return argmax(out)


@kernel
def argmax(values: np.ndarray) -> int:
    """The first index of the greatest value."""
    best = 0
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best = index
    return best
