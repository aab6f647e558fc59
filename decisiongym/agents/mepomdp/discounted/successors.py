"""The beliefs that follow one after an action. A belief is a slice of an array of ``Entry``."""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common.tabular.tables import Tables

_LEAST_MASS = 1e-150  # What is possible must not underflow to impossible.


class Successors(NamedTuple):
    """One belief for each possible observation, not normalised. A *slot* is a place in that list."""

    symbol: np.ndarray
    probability: np.ndarray
    start: np.ndarray
    """Where each slot's entries begin, and then where the last one's end."""
    entries: np.ndarray
    predicted: np.ndarray
    """Working space by state, all zeros between calls."""
    reached: np.ndarray
    cursor: np.ndarray
    """Working space by observation, all zeros between calls."""


def new_successors(tables: Tables, symbols: int, budget: Budget) -> Successors:
    """Room for the successors of any belief."""
    states = len(tables.reward)
    most_entries = int(np.diff(tables.emission_start[::states]).max())
    return Successors(
        symbol=budget.zeros(symbols, np.int64),
        probability=budget.zeros(symbols),
        start=budget.zeros(symbols + 1, np.int64),
        entries=budget.zeros(most_entries, ENTRY),
        predicted=budget.zeros(states),
        reached=budget.zeros(states, np.int64),
        cursor=budget.zeros(symbols, np.int64),
    )


@kernel
def slot_span(successors: Successors, slot: int) -> slice:
    """Where one slot's entries lie. Their weights sum to its probability."""
    return slice(successors.start[slot], successors.start[slot + 1])


@kernel
def expectation(belief: np.ndarray, by_state_and_action: np.ndarray, action: int) -> float:
    """Σₛ belief(s)·table[s, action]."""
    total = 0.0
    for entry in belief:
        total += entry.weight * by_state_and_action[entry.index, action]
    return total


@kernel
def expectations(belief: np.ndarray, by_state_and_action: np.ndarray, out: np.ndarray) -> None:
    """``expectation`` for every action."""
    for action in range(len(out)):
        out[action] = 0.0
    for entry in belief:
        weight = entry.weight
        row = by_state_and_action[entry.index]
        for action in range(len(out)):
            out[action] += weight * row[action]


@kernel
def leader_of(values: np.ndarray) -> int:
    """The place of the first of the greatest values."""
    leader = 0
    for place in range(1, len(values)):
        if values[place] > values[leader]:
            leader = place
    return leader


@kernel
def expand(tables: Tables, belief: np.ndarray, action: int, out: Successors) -> tuple[int, int]:
    """Fill ``out``, in an order that the belief and the action decide. Returns the slots, and the operations."""
    first_row = action * len(tables.reward)
    reached, operations = _predict(tables, belief, first_row, out)
    slots = 0
    for state in out.reached[:reached]:
        for emission in range(tables.emission_start[first_row + state], tables.emission_start[first_row + state + 1]):
            symbol = tables.emission_symbol[emission]
            if out.cursor[symbol] == 0:
                out.symbol[slots] = symbol
                slots += 1
            out.cursor[symbol] += 1
    for slot in range(slots):
        out.start[slot + 1] = out.start[slot] + out.cursor[out.symbol[slot]]
        out.cursor[out.symbol[slot]] = out.start[slot]
    for state in out.reached[:reached]:
        for emission in range(tables.emission_start[first_row + state], tables.emission_start[first_row + state + 1]):
            symbol = tables.emission_symbol[emission]
            entry = out.entries[out.cursor[symbol]]
            entry.index = state
            entry.weight = max(out.predicted[state] * tables.emission_probability[emission], _LEAST_MASS)
            out.cursor[symbol] += 1
        out.predicted[state] = 0.0
    for slot in range(slots):
        out.cursor[out.symbol[slot]] = 0
        total = 0.0
        for entry in out.entries[slot_span(out, slot)]:
            total += entry.weight
        out.probability[slot] = total
    return slots, operations + 2 * out.start[slots]


@kernel
def _predict(tables: Tables, belief: np.ndarray, first_row: int, out: Successors) -> tuple[int, int]:
    """Fill ``predicted`` and list its states in ``reached``. Returns how many there are, and the operations."""
    count = 0
    operations = 0
    for entry in belief:
        row = first_row + entry.index
        for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
            state = int64(tables.transition_state[transition])
            if out.predicted[state] == 0:
                out.reached[count] = state
                count += 1
            out.predicted[state] += max(entry.weight * tables.transition_probability[transition], _LEAST_MASS)
            operations += 1
    return count, operations
