"""The bounds that the search begins with, by value iteration over the states.

Each iteration gives true bounds, after MacQueen: where a step changes every value by between m and M, the fixed point
lies between γ·m/(1 − γ) and γ·M/(1 − γ) beyond the new values. That closes as fast as the model mixes, however near
1 the discount is.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from decisiongym.agents.mepomdp.solvers.bounds import fill_informed_bounds, new_sums
from decisiongym.agents.mepomdp.solvers.budget import OPERATIONS_PER_WORK_UNIT, Budget
from decisiongym.envs.common.tabular.tables import Tables

_OPERATIONS_PER_ITERATION = 6_000  # NumPy's own cost.
_MOST_OPERATIONS = OPERATIONS_PER_WORK_UNIT  # For each bound. The search goes on from wherever it has come.
_FEWEST_ITERATIONS = 200  # That the fully observed bound may take, since a search cannot make up for a poor one.

Backup = Callable[[np.ndarray], np.ndarray]
"""One step of value iteration on a table of (states, actions). It charges the budget."""


def repeated_action_values(tables: Tables, discount: float, tolerance: float, budget: Budget) -> np.ndarray:
    """At most what repeating each action earns from each state, as (S, A)."""
    states, actions = tables.reward.shape
    within_action = _transitions(tables, columns_by_action=True)

    def backup(values: np.ndarray) -> np.ndarray:
        budget.spend(_OPERATIONS_PER_ITERATION + within_action.nnz + 2 * values.size)
        return tables.reward + discount * (within_action @ values.T.ravel()).reshape(actions, states).T

    values, change = _iterate(backup, np.zeros((states, actions)), discount, tolerance, budget, axis=0)
    return values + discount / (1 - discount) * change.min(axis=0)


def fully_observed_values(tables: Tables, discount: float, tolerance: float, budget: Budget) -> np.ndarray:
    """At least what each action earns from each state if the states are seen, as (S, A)."""
    states, actions = tables.reward.shape
    transitions = _transitions(tables, columns_by_action=False)
    cost = _OPERATIONS_PER_ITERATION + transitions.nnz + 2 * tables.reward.size

    def backup(values: np.ndarray) -> np.ndarray:
        budget.spend(cost)
        return tables.reward + discount * (transitions @ values.max(axis=1)).reshape(actions, states).T

    most_operations = max(_MOST_OPERATIONS, _FEWEST_ITERATIONS * cost)
    values, change = _iterate(backup, np.zeros((states, actions)), discount, tolerance, budget, None, most_operations)
    return values + discount / (1 - discount) * change.max()


def informed_values(tables: Tables, symbols: int, discount: float, tolerance: float, budget: Budget) -> np.ndarray:
    """The fast informed bound, or a little more, as (S, A)."""
    states = len(tables.reward)
    fully_observed = fully_observed_values(tables, discount, tolerance, budget)
    scratch = new_sums(symbols, tables.reward.shape[1], budget)
    levels = budget.zeros((3, *tables.reward.shape))  # Level 2 is filled from level 1.

    def backup(values: np.ndarray) -> np.ndarray:
        levels[1] = values
        filled = 2 * states
        while filled < 3 * states:
            filled, operations = fill_informed_bounds(tables, discount, levels, filled, scratch)
            budget.spend(_OPERATIONS_PER_ITERATION + operations // 2)
        return levels[2].copy()

    values, change = _iterate(backup, fully_observed, discount, tolerance, budget, axis=None)
    budget.release(levels)
    return np.ascontiguousarray(np.minimum(values + discount / (1 - discount) * change.max(), fully_observed))


def _iterate(
    backup: Backup,
    values: np.ndarray,
    discount: float,
    tolerance: float,
    budget: Budget,
    axis: int | None,
    most_operations: int = _MOST_OPERATIONS,
) -> tuple[np.ndarray, np.ndarray]:
    """Back up until the bounds along ``axis`` are this close. Returns the values and their last change."""
    limit = budget.operations + most_operations
    while True:
        previous = values
        values = backup(previous)
        change = values - previous
        width = discount / (1 - discount) * np.ptp(change, axis=axis).max()
        if width <= tolerance or budget.operations > limit:
            return values, change


def _transitions(tables: Tables, columns_by_action: bool) -> csr_array:
    """The matrix with a row for each action and state. Its columns are states, or else likewise pairs."""
    states, actions = tables.reward.shape
    columns = tables.transition_state
    width = states
    if columns_by_action:
        columns = columns + np.repeat(np.arange(actions) * states, np.diff(tables.transition_start[::states]))
        width = actions * states
    return csr_array((tables.transition_probability, columns, tables.transition_start), (actions * states, width))
