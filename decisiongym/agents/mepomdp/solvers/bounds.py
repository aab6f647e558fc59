"""Bounds that cost one backward pass over the states."""

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import SLICE, Budget
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.common.tabular.model import Model, Tables


def informed_bounds(model: Model, horizon: int, discount: float, budget: Budget) -> np.ndarray:
    """The fast informed bound: ``Q[h, s, a]`` is at least what action a can earn from s in h steps.

    Q[h, s, a] = R(s, a) + γ·Σₒ maxₐ′ Σₛ′ T(s′ | s, a)·O(o | a, s′)·Q[h − 1, s′, a′].
    """
    states, actions = model.tables.reward.shape
    table = budget.zeros((horizon + 1, states, actions))
    sums = budget.zeros((len(model.observations), actions))
    seen, is_seen = np.zeros(len(sums), np.int64), np.zeros(len(sums), np.bool_)
    row = states
    while row < (horizon + 1) * states:
        row, operations = _inform(model.tables, discount, table, row, sums, seen, is_seen)
        budget.spend(operations)
    return table


@compiled
def _inform(
    tables: Tables,
    discount: float,
    table: np.ndarray,
    row: int,
    sums: np.ndarray,
    seen: np.ndarray,
    is_seen: np.ndarray,
) -> tuple[int, int]:
    levels, states, actions = table.shape
    operations = 0
    while row < levels * states and operations < SLICE:
        level, state = divmod(row, states)
        for action in range(actions):
            count, moves = 0, action * states + state
            for move in range(tables.transition_start[moves], tables.transition_start[moves + 1] if level > 1 else 0):
                target = tables.transition_state[move]
                sights = action * states + target
                for sight in range(tables.emission_start[sights], tables.emission_start[sights + 1]):
                    symbol = tables.emission_symbol[sight]
                    if not is_seen[symbol]:
                        is_seen[symbol], seen[count] = True, symbol
                        count += 1
                    chance = tables.transition_probability[move] * tables.emission_probability[sight]
                    for later in range(actions):
                        sums[symbol, later] += chance * table[level - 1, target, later]
                    operations += actions
            future = 0.0
            for symbol in seen[:count]:
                best, is_seen[symbol] = -np.inf, False
                for later in range(actions):
                    best, sums[symbol, later] = max(best, sums[symbol, later]), 0.0
                future += best
            table[level, state, action] = tables.reward[state, action] + discount * future
        row, operations = row + 1, operations + actions
    return row, operations


def constant_plan_values(model: Model, horizon: int, discount: float, levels: np.ndarray | None = None) -> np.ndarray:
    """What repeating each action earns, as (A, S). ``levels[h]``, if given, gets that for every h steps."""
    if levels is None:
        levels = np.zeros((2, len(model.actions), len(model.states)))
    stride = max(SLICE // model.transitions.nnz, 1)
    for first in range(1, horizon + 1, stride):
        _repeat(model.tables, discount, levels, first, min(first + stride, horizon + 1))
    return levels[horizon % len(levels)]


@compiled
def _repeat(tables: Tables, discount: float, levels: np.ndarray, first: int, last: int) -> None:
    for level in range(first, last):
        now, later = levels[level % len(levels)], levels[(level - 1) % len(levels)]
        for action in range(len(now)):
            back_up(tables, discount, action, later[action], now[action])


@kernel
def back_up(tables: Tables, discount: float, action: int, later: np.ndarray, out: np.ndarray) -> None:
    """out(s) = R(s, a) + γ·Σₛ′ T(s′ | s, a)·later(s′)."""
    for state in range(len(out)):
        row, future = action * len(out) + state, 0.0
        for move in range(tables.transition_start[row], tables.transition_start[row + 1]):
            future += tables.transition_probability[move] * later[tables.transition_state[move]]
        out[state] = tables.reward[state, action] + discount * future
