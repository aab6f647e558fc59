"""Bayes' rule over (start, current state)."""

import numpy as np

from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.mepomdp.model import Model, Tables

_LEAST = 1e-200  # What is possible must not underflow to impossible.


def update_posteriors(
    model: Model, joint: np.ndarray, chosen: np.ndarray, actions: np.ndarray, symbols: np.ndarray
) -> np.ndarray:
    """Update the chosen rows of ``joint`` (rows, k, S) in place. Returns which observations were possible.

    After an impossible one, which only another model can give, the row holds the prediction alone.
    """
    possible = np.ones(len(joint), bool)
    actions, symbols = (np.array(values, np.int64) for values in (actions, symbols))
    _update(model.tables, joint, np.array(chosen), actions, symbols, np.zeros(joint.shape[1:]), possible)
    return possible


@kernel
def _likelihood(tables: Tables, row: int, symbol: int) -> float:
    for entry in range(tables.sight_start[row], tables.sight_start[row + 1]):
        if tables.sight_symbol[entry] == symbol:
            return tables.sight_probability[entry]
    return 0.0


@compiled
def _update(
    tables: Tables,
    joint: np.ndarray,
    chosen: np.ndarray,
    actions: np.ndarray,
    symbols: np.ndarray,
    predicted: np.ndarray,
    possible: np.ndarray,
) -> None:
    rows, starts, states = joint.shape
    for row in range(rows):
        if not chosen[row]:
            continue
        belief, first, total = joint[row], actions[row] * states, 0.0
        for start in range(starts):
            for state in range(states):
                if belief[start, state] > 0:
                    mass = max(belief[start, state], _LEAST)
                    for move in range(tables.move_start[first + state], tables.move_start[first + state + 1]):
                        predicted[start, tables.move_state[move]] += mass * tables.move_probability[move]
            for state in range(states):
                mass = predicted[start, state]
                belief[start, state] = mass * _likelihood(tables, first + state, symbols[row]) if mass else 0.0
                total += belief[start, state]
        possible[row] = total > 0
        for start in range(starts):
            for state in range(states):
                belief[start, state] = belief[start, state] / total if total > 0 else predicted[start, state]
                predicted[start, state] = 0.0
