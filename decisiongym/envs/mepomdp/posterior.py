"""Bayes' rule over (start, current state)."""

import numpy as np

from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.common.tabular.model import Model, Tables

LEAST_MASS = 1e-200  # What is possible must not underflow to impossible.


def update_posteriors(
    model: Model, joint: np.ndarray, chosen: np.ndarray, actions: np.ndarray, symbols: np.ndarray
) -> np.ndarray:
    """Update a batch of posteriors in place, each by one action and the observation that followed it.

    Args:
        model: The model, with k starts and S states.
        joint: P(start, state) for each row of the batch, as (rows, k, S).
        chosen: Marks the rows to update.
        actions: Each row's action.
        symbols: Each row's observation.

    Returns:
        Whether each row's observation was possible. After an impossible one, which only another model can give,
        the row holds the prediction alone.
    """
    possible = np.ones(len(joint), bool)
    predicted = np.zeros(joint.shape[1:])
    # The copies give the kernel the same array types on every call, so that it is compiled only once.
    chosen = np.array(chosen)
    actions = np.array(actions, np.int64)
    symbols = np.array(symbols, np.int64)
    _update_rows(model.tables, joint, chosen, actions, symbols, predicted, possible)
    return possible


@compiled
def _update_rows(
    tables: Tables,
    joint: np.ndarray,
    chosen: np.ndarray,
    actions: np.ndarray,
    symbols: np.ndarray,
    predicted: np.ndarray,
    possible: np.ndarray,
) -> None:
    """``predicted`` is working space of the shape (k, S). It is all zeros between one row and the next."""
    for row in range(len(joint)):
        if not chosen[row]:
            continue
        belief = joint[row]
        first_row = actions[row] * belief.shape[1]
        _predict(tables, first_row, belief, predicted)
        evidence = _weigh_by_likelihood(tables, first_row, symbols[row], predicted, belief)
        _normalise(belief, evidence, predicted)
        possible[row] = evidence > 0


@kernel
def _predict(tables: Tables, first_row: int, belief: np.ndarray, predicted: np.ndarray) -> None:
    """Add to ``predicted`` where the action leads from ``belief``. Its rows of the tables begin at ``first_row``."""
    starts, states = belief.shape
    for start in range(starts):
        for state in range(states):
            if belief[start, state] > 0:
                mass = max(belief[start, state], LEAST_MASS)
                row = first_row + state
                for entry in range(tables.transition_start[row], tables.transition_start[row + 1]):
                    predicted[start, tables.transition_state[entry]] += mass * tables.transition_probability[entry]


@kernel
def _weigh_by_likelihood(
    tables: Tables, first_row: int, symbol: int, predicted: np.ndarray, belief: np.ndarray
) -> float:
    """Write P(start, state, symbol) to ``belief``, and return its sum, the probability of the observation."""
    starts, states = belief.shape
    evidence = 0.0
    for start in range(starts):
        for state in range(states):
            mass = predicted[start, state]
            belief[start, state] = mass * likelihood(tables, first_row + state, symbol) if mass else 0.0
            evidence += belief[start, state]
    return evidence


@kernel
def likelihood(tables: Tables, row: int, symbol: int) -> float:
    """The probability of the observation in this row of the emission table."""
    for entry in range(tables.emission_start[row], tables.emission_start[row + 1]):
        if tables.emission_symbol[entry] == symbol:
            return tables.emission_probability[entry]
    return 0.0


@kernel
def _normalise(belief: np.ndarray, evidence: float, predicted: np.ndarray) -> None:
    """Divide ``belief`` by the evidence, or replace it by the prediction if there is none. Clear ``predicted``."""
    starts, states = belief.shape
    for start in range(starts):
        for state in range(states):
            belief[start, state] = belief[start, state] / evidence if evidence > 0 else predicted[start, state]
            predicted[start, state] = 0.0
