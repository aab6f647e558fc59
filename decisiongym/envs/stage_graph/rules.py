"""The rules of walking a staged graph. An action is the next node, or STOP, whose index is the number of nodes."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED, Lane, stored
from decisiongym.core.streams import below

SUCCESS_REWARD = 1.5

# The authors' process rewards.
LEGAL_MOVE_REWARD = 0.1
NEW_STAGE_REWARD = 0.2
ILLEGAL_MOVE_REWARD = -0.25
WRONG_STOP_REWARD = -0.1
DETOUR_REWARD = -0.2

# The values of ``WalkParams.shaping``.
UNSHAPED = 0
PROCESS = 1
POTENTIAL = 2

# Where an observation has each value. Only the form ``state`` has the last two.
START_COLUMN = 0
GOAL_COLUMN = 1
CURRENT_COLUMN = 2
GOAL_STAGE_COLUMN = 3
CURRENT_STAGE_COLUMN = 4

_MOST_SCANNED_EDGES = 16  # Scanning this many is quicker than bisecting them.


class WalkLane(Lane):
    """One walk from a start to a goal."""

    start: int = stored(np.int32)
    goal: int = stored(np.int32)
    current: int = stored(np.int32)
    """The node that the walk has reached by legal moves."""
    action: int = stored(np.int32)
    """The last action, or before any the start."""
    arranged: bool = stored(np.bool_)
    """Whether reset options gave the start and the goal, so that the next reset keeps them."""
    is_success: bool = stored(np.bool_)
    """Whether the walk ended at the goal."""
    illegal: bool = stored(np.bool_)
    """Whether the last action was a move that no edge allows."""


class WalkParams(NamedTuple):
    """A graph, the pairs to draw from, and the rules' switches. The first three arrays are ``StagedGraph``'s."""

    offsets: np.ndarray
    targets: np.ndarray
    stages: np.ndarray
    pairs: np.ndarray
    """Rows of a start and a goal."""
    shaping: int
    """``UNSHAPED``, ``PROCESS`` or ``POTENTIAL``."""
    forced_stop: bool
    """Whether reaching the goal ends the episode without a STOP."""


@kernel
def reset(params: WalkParams, lane: WalkLane) -> None:
    """Draw a pair, unless reset options gave one, and stand at its start."""
    if not lane.arranged:
        pair = below(lane, len(params.pairs))
        lane.start = params.pairs[pair, 0]
        lane.goal = params.pairs[pair, 1]
    lane.current = lane.start
    lane.action = lane.start
    lane.arranged = False
    lane.is_success = False
    lane.illegal = False


@kernel
def step(params: WalkParams, lane: WalkLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Move along an edge. STOP ends the episode, and so does a move that no edge allows."""
    previous = lane.current
    stopped = actions[0] == len(params.stages)
    lane.action = actions[0]
    lane.illegal = not (stopped or _is_edge(params, previous, lane.action))
    if not (stopped or lane.illegal):
        lane.current = lane.action
    lane.is_success = lane.current == lane.goal and (stopped or params.forced_stop)
    ended = stopped or lane.illegal or lane.is_success

    rewards[0] = SUCCESS_REWARD if lane.is_success else 0.0
    if params.shaping == PROCESS:
        rewards[0] += _process_reward(params, lane, previous, stopped)
    elif params.shaping == POTENTIAL:
        potential = 0.0 if ended else _potential(params, lane, lane.current)
        rewards[0] += potential - _potential(params, lane, previous)
    return TERMINATED if ended else RUNNING


@kernel
def _is_edge(params: WalkParams, source: int, target: int) -> bool:
    """Bisect the source's successors, which are sorted, down to a few, and scan those."""
    low = params.offsets[source]
    high = params.offsets[source + 1]
    while high - low > _MOST_SCANNED_EDGES:
        middle = (low + high) // 2
        if params.targets[middle] <= target:
            low = middle
        else:
            high = middle
    found = False
    # With unsigned indices, numba leaves out its test for negative ones.
    for edge in range(np.uint64(low), np.uint64(high)):
        found |= params.targets[edge] == target
    return found


@kernel
def _potential(params: WalkParams, lane: WalkLane, node: int) -> float:
    """The shaping potential at a node. It grows with each stage from the start's up to the goal's."""
    stage = min(params.stages[node], params.stages[lane.goal])
    return NEW_STAGE_REWARD * (stage - params.stages[lane.start])


@kernel
def _process_reward(params: WalkParams, lane: WalkLane, previous: int, stopped: bool) -> float:
    """The authors' reward for the action that was just taken at the node ``previous``."""
    if stopped:
        return 0.0 if lane.is_success else WRONG_STOP_REWARD
    if lane.illegal:
        return ILLEGAL_MOVE_REWARD
    stage = params.stages[lane.current]
    goal_stage = params.stages[lane.goal]
    reward = LEGAL_MOVE_REWARD
    if params.stages[previous] < stage < goal_stage:
        reward += NEW_STAGE_REWARD
    is_adjacent_pair = goal_stage == params.stages[lane.start] + 1
    if is_adjacent_pair and stage == goal_stage and lane.current != lane.goal:
        reward += DETOUR_REWARD
    return reward


@kernel
def observe_nodes(params: WalkParams, lane: WalkLane, out: np.ndarray) -> None:
    """Write the start, the goal and the current node."""
    out[0, START_COLUMN] = lane.start
    out[0, GOAL_COLUMN] = lane.goal
    out[0, CURRENT_COLUMN] = lane.current


@kernel
def observe_state(params: WalkParams, lane: WalkLane, out: np.ndarray) -> None:
    """Write the three nodes, and then the stages of the goal and of the current node."""
    observe_nodes(params, lane, out)
    out[0, GOAL_STAGE_COLUMN] = params.stages[lane.goal]
    out[0, CURRENT_STAGE_COLUMN] = params.stages[lane.current]
