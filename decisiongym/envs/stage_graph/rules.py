"""Walking a staged graph."""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, lane_type
from decisiongym.core.streams import below

SUCCESS_REWARD = 1.5
_LEGAL_MOVE, _NEW_STAGE, _ILLEGAL_MOVE, WRONG_STOP, _DETOUR = 0.1, 0.2, -0.25, -0.1, -0.2
UNSHAPED, PROCESS, POTENTIAL = 0, 1, 2

LANE = lane_type(
    ("start", np.int32),
    ("goal", np.int32),
    ("current", np.int32),
    ("action", np.int32),
    ("arranged", np.bool_),  # The next reset keeps the start and the goal.
    ("is_success", np.bool_),
    ("illegal", np.bool_),
)


class WalkParams(NamedTuple):
    """A graph, the pairs to draw from, and the rules' switches."""

    offsets: np.ndarray
    targets: np.ndarray
    stages: np.ndarray
    pairs: np.ndarray
    shaping: int
    forced_stop: bool


@kernel
def reset(params: WalkParams, lane: Any) -> None:
    if not lane.arranged:
        pair = below(lane, len(params.pairs))
        lane.start, lane.goal = params.pairs[pair, 0], params.pairs[pair, 1]
    lane.current, lane.action = lane.start, lane.start
    lane.arranged, lane.is_success, lane.illegal = False, False, False


@kernel
def _is_edge(params: WalkParams, source: int, target: int) -> bool:
    low, high = params.offsets[source], params.offsets[source + 1]
    while high - low > 16:
        middle = (low + high) // 2
        low, high = (middle, high) if params.targets[middle] <= target else (low, middle)
    found = False
    for edge in range(np.uint64(low), np.uint64(high)):
        found |= params.targets[edge] == target
    return found


@kernel
def _potential(params: WalkParams, lane: Any) -> float:
    """Grows with each stage up to the goal's."""
    return _NEW_STAGE * (min(params.stages[lane.current], params.stages[lane.goal]) - params.stages[lane.start])


@kernel
def _process_reward(params: WalkParams, lane: Any, before: int) -> float:
    if lane.action == len(params.stages):
        return 0.0 if lane.is_success else WRONG_STOP
    if lane.illegal:
        return _ILLEGAL_MOVE
    stage, last = params.stages[lane.current], params.stages[lane.goal]
    entered = params.stages[before] < stage < last
    detour = stage == last == params.stages[lane.start] + 1 and lane.current != lane.goal
    return _LEGAL_MOVE + _NEW_STAGE * entered + _DETOUR * detour


@kernel
def step(params: WalkParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    before, stopped = lane.current, actions[0] == len(params.stages)
    potential = _potential(params, lane) if params.shaping == POTENTIAL else 0.0
    lane.action = actions[0]
    lane.illegal = not (stopped or _is_edge(params, before, lane.action))
    if not (stopped or lane.illegal):
        lane.current = lane.action
    lane.is_success = lane.current == lane.goal and (stopped or params.forced_stop)
    ended = stopped or lane.illegal or lane.is_success
    rewards[0] = SUCCESS_REWARD * lane.is_success
    if params.shaping == PROCESS:
        rewards[0] += _process_reward(params, lane, before)
    elif params.shaping == POTENTIAL:
        rewards[0] += (0.0 if ended else _potential(params, lane)) - potential
    return TERMINATED if ended else RUNNING


@kernel
def observe_nodes(params: WalkParams, lane: Any, out: np.ndarray) -> None:
    out[0, 0], out[0, 1], out[0, 2] = lane.start, lane.goal, lane.current


@kernel
def observe_state(params: WalkParams, lane: Any, out: np.ndarray) -> None:
    observe_nodes(params, lane, out)
    out[0, 3], out[0, 4] = params.stages[lane.goal], params.stages[lane.current]
