"""Bounds that cost one backward pass over the states."""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import SLICE, Budget
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.tables import Tables


class SumsBySymbol(NamedTuple):
    """The scratch space of one backup of the fast informed bound."""

    sums: np.ndarray
    """(Z, A): the innermost sum, for each observation and next action. It is all zeros between backups."""
    symbols: np.ndarray
    """The observations that are possible."""
    is_listed: np.ndarray
    """Whether each observation is among ``symbols``."""


def new_sums(symbols: int, actions: int, budget: Budget) -> SumsBySymbol:
    """The scratch space for a model of this size."""
    return SumsBySymbol(budget.zeros((symbols, actions)), np.zeros(symbols, np.int64), np.zeros(symbols, np.bool_))


def informed_bounds(model: Model, horizon: int, discount: float, budget: Budget) -> np.ndarray:
    """The fast informed bound: ``Q[h, s, a]`` is at least what action a can earn from s in h steps.

    Q[h, s, a] = R(s, a) + γ·Σₒ maxₐ′ Σₛ′ T(s′ | s, a)·O(o | a, s′)·Q[h − 1, s′, a′].
    """
    states, actions = model.tables.reward.shape
    table = budget.zeros((horizon + 1, states, actions))
    scratch = new_sums(len(model.observations), actions, budget)
    filled = states  # With no step left, Q is 0.
    while filled < (horizon + 1) * states:
        filled, operations = fill_informed_bounds(model.tables, discount, table, filled, scratch)
        budget.spend(operations)
    return table


@compiled
def fill_informed_bounds(
    tables: Tables, discount: float, table: np.ndarray, filled: int, scratch: SumsBySymbol
) -> tuple[int, int]:
    """Go on for one slice after the first ``filled`` pairs (h, s). Returns how many are filled, and the operations."""
    levels, states, actions = table.shape
    operations = 0
    while filled < levels * states and operations < SLICE:
        steps, state = divmod(filled, states)
        for action in range(actions):
            future = 0.0
            if steps > 1:
                count, work = _sum_by_symbol(tables, table[steps - 1], state, action, scratch)
                future = _sum_of_best_actions(scratch, count)
                operations += work
            table[steps, state, action] = tables.reward[state, action] + discount * future
        filled += 1
        operations += actions
    return filled, operations


@kernel
def _sum_by_symbol(
    tables: Tables, next_bounds: np.ndarray, state: int, action: int, scratch: SumsBySymbol
) -> tuple[int, int]:
    """Fill ``scratch`` for one state and action. Returns the number of possible observations, and the operations."""
    states, actions = next_bounds.shape
    count = 0
    operations = 0
    row = action * states + state
    for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
        next_state = tables.transition_state[transition]
        next_row = action * states + next_state
        for emission in range(tables.emission_start[next_row], tables.emission_start[next_row + 1]):
            symbol = tables.emission_symbol[emission]
            if not scratch.is_listed[symbol]:
                scratch.is_listed[symbol] = True
                scratch.symbols[count] = symbol
                count += 1
            probability = tables.transition_probability[transition] * tables.emission_probability[emission]
            for next_action in range(actions):
                scratch.sums[symbol, next_action] += probability * next_bounds[next_state, next_action]
            operations += actions
    return count, operations


@kernel
def _sum_of_best_actions(scratch: SumsBySymbol, count: int) -> float:
    """Add up the best next action's sum for each of ``count`` observations, and clear ``scratch``."""
    total = 0.0
    for symbol in scratch.symbols[:count]:
        best = -np.inf
        for next_action in range(scratch.sums.shape[1]):
            best = max(best, scratch.sums[symbol, next_action])
            scratch.sums[symbol, next_action] = 0.0
        scratch.is_listed[symbol] = False
        total += best
    return total


def constant_plan_values(model: Model, horizon: int, discount: float, by_steps: np.ndarray | None = None) -> np.ndarray:
    """What repeating each action earns from each state, as (A, S).

    If ``by_steps`` is given, zeros of the shape (horizon + 1, A, S), row h of it gets those values for h steps.
    """
    if by_steps is None:
        by_steps = np.zeros((2, len(model.actions), len(model.states)))  # Two rows, used in turn.
    steps_per_slice = max(SLICE // model.transitions.nnz, 1)
    for first in range(1, horizon + 1, steps_per_slice):
        end = min(first + steps_per_slice, horizon + 1)
        _back_up_constant_plans(model.tables, discount, by_steps, first, end)
    return by_steps[horizon % len(by_steps)]


@compiled
def _back_up_constant_plans(tables: Tables, discount: float, by_steps: np.ndarray, first: int, end: int) -> None:
    for steps in range(first, end):
        values = by_steps[steps % len(by_steps)]
        next_values = by_steps[(steps - 1) % len(by_steps)]
        for action in range(len(values)):
            back_up(tables, discount, action, next_values[action], values[action])


@kernel
def back_up(tables: Tables, discount: float, action: int, next_values: np.ndarray, out: np.ndarray) -> None:
    """out(s) = R(s, a) + γ·Σₛ′ T(s′ | s, a)·next_values(s′)."""
    states = len(out)
    for state in range(states):
        row = action * states + state
        future = 0.0
        for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
            future += tables.transition_probability[transition] * next_values[tables.transition_state[transition]]
        out[state] = tables.reward[state, action] + discount * future
