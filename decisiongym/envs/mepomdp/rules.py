"""The rules of every multi-environment POMDP: sample the model."""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.streams import below, uniform
from decisiongym.core.task import Rules
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import cumulative, row_of_entries

NO_REQUEST = 0

LANE = lane_type(
    ("start", np.int32),
    ("state", np.int32),
    ("symbol", np.int32),
    ("action", np.int32),
    ("reward", np.float64),
    ("request", np.int32),  # One more than the start that the next reset must take.
)


class SamplingParams(NamedTuple):
    """Rows of cumulative probabilities, laid out as in ``Tables``."""

    horizon: int
    states: int
    nothing_yet: int
    origin_start: np.ndarray
    origin_state: np.ndarray
    origin_cumulative: np.ndarray
    origin_depth: int
    transition_start: np.ndarray
    transition_state: np.ndarray
    transition_cumulative: np.ndarray
    transition_depth: int
    emission_start: np.ndarray
    emission_symbol: np.ndarray
    emission_cumulative: np.ndarray
    emission_depth: int
    rewards: np.ndarray
    reward_start: np.ndarray
    """Where each move's rewards begin, one for each observation. Empty if there is one for each move."""


@kernel
def draw_entry(row_start: np.ndarray, cumulative: np.ndarray, row: Any, depth: int, draw: float) -> Any:
    """Bisection, as deep in every row as the longest needs: the processor could predict neither draw nor row.

    Indices are unsigned, which spares each lookup its test for a negative one.
    """
    one = np.uint64(1)
    if depth == 0:
        return np.uint64(row)
    entry, end = np.uint64(row_start[np.uint64(row)]), np.uint64(row_start[np.uint64(row) + one])
    if depth == 1:
        return entry + np.uint64((cumulative[entry] <= draw) & (entry + one < end))
    count = end - entry
    for _ in range(depth):
        half = count >> one
        entry += half * np.uint64(cumulative[entry + max(half, one) - one] <= draw)
        count -= half
    return entry


@kernel
def reset(params: SamplingParams, lane: Any) -> None:
    drawn = below(lane, len(params.origin_start) - 1)
    lane.start = drawn if lane.request == NO_REQUEST else lane.request - 1
    origin = draw_entry(params.origin_start, params.origin_cumulative, lane.start, params.origin_depth, uniform(lane))
    lane.state, lane.symbol = params.origin_state[origin], params.nothing_yet
    lane.action, lane.reward, lane.request = 0, 0.0, NO_REQUEST


@kernel
def step(params: SamplingParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    lane.action = actions[0]
    first_row = lane.action * params.states
    move = draw_entry(
        params.transition_start,
        params.transition_cumulative,
        first_row + lane.state,
        params.transition_depth,
        uniform(lane),
    )
    lane.state = params.transition_state[move]
    sight = draw_entry(
        params.emission_start, params.emission_cumulative, first_row + lane.state, params.emission_depth, uniform(lane)
    )
    lane.symbol = params.emission_symbol[sight]
    outcome = move
    if len(params.reward_start):
        outcome = sight + np.uint64(params.reward_start[move] - params.emission_start[first_row + lane.state])
    lane.reward = rewards[0] = params.rewards[outcome]
    return TERMINATED if lane.steps >= params.horizon else RUNNING


@kernel
def observe_symbol(params: SamplingParams, lane: Any, out: np.ndarray) -> None:
    out[0] = lane.symbol


@kernel
def observe_state(params: SamplingParams, lane: Any, out: np.ndarray) -> None:
    out[0] = lane.state


def rules_of(model: Model, horizon: int) -> Rules:
    """The kernels, with this model as their parameters."""
    moves, states = model.transitions, len(model.states)
    reward_start = np.zeros(0, np.int64)
    if model.rewards_by_observation:
        counts = np.diff(model.emissions.indptr)[row_of_entries(moves) // states * states + moves.indices]
        reward_start = np.cumsum(counts, dtype=np.int64) - counts
    tables = [
        array
        for rows in (model.starts, moves, model.emissions)
        for array in (rows.indptr, rows.indices, cumulative(rows), int(np.diff(rows.indptr).max() - 1).bit_length())
    ]
    params = SamplingParams._make([horizon, states, len(model.observations), *tables, model.rewards, reward_start])
    return Rules(LANE, params, reset, step)
