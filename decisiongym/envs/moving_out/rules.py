"""A step of Moving Out: grasps, motion, deliveries and the tallies behind the metrics."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED
from decisiongym.envs.moving_out.actions import COMMANDS
from decisiongym.envs.moving_out.distances import walkable_distance
from decisiongym.envs.moving_out.geometry import item_at_hand, length, room_in_goals
from decisiongym.envs.moving_out.motion import is_joint, move
from decisiongym.envs.moving_out.observations import load_scene
from decisiongym.envs.moving_out.randomisation import randomise
from decisiongym.envs.moving_out.shapes import SMALL
from decisiongym.envs.moving_out.state import FIRST_ITEM, NOTHING

Command = tuple[float, float, float]

STEP_COST = 0.001
_WRONG_HOLD = 0.2  # In the shaping, holding a delivered item counts as this much distance.


class MovingOutParams(NamedTuple):
    start: np.ndarray
    """The map, as a row of the ``scene`` form."""
    distances: np.ndarray
    horizon: int
    progress_weight: float
    approach_weight: float
    randomise: bool
    shapes: np.ndarray
    scales: tuple[float, float]
    masses: tuple[float, float]


@kernel
def apply_grasps(lane: Any, first: bool, second: bool) -> None:
    """Toggle the holds. Releases come first, so that a small item can change hands within a step."""
    for seat in range(2):
        mover = lane.movers[seat]
        mover.found = NOTHING
        if second if seat else first:
            if mover.held == NOTHING:
                mover.found = item_at_hand(lane, seat)
            mover.held = NOTHING
    for seat in range(2):
        found, other = lane.movers[seat].found, lane.movers[1 - seat]
        if found != NOTHING and (lane.bodies[found].size != SMALL or (found != other.held and found != other.found)):
            lane.movers[seat].held = found


@kernel
def _tally_teamwork(lane: Any) -> None:
    one, two = lane.movers[0], lane.movers[1]
    if is_joint(lane):
        dx, dy = lane.bodies[1].x - lane.bodies[0].x, lane.bodies[1].y - lane.bodies[0].y
        first, second = one.push_x * dx + one.push_y * dy, two.push_x * dx + two.push_y * dy
        lane.joint_steps += 1
        lane.consistency_sum += 1.0
        if first * second < 0:
            effort = abs(one.throttle) + abs(two.throttle)
            lane.consistency_sum -= (abs(first) + abs(second)) / (length(dx, dy) * effort)
    elif one.held != NOTHING or two.held != NOTHING:
        first_light = one.held != NOTHING and lane.bodies[one.held].size == SMALL
        second_light = two.held != NOTHING and lane.bodies[two.held].size == SMALL
        lane.waiting_steps += not (first_light or second_light)


@kernel
def count_deliveries(params: Any, lane: Any, everything: bool) -> int:
    """Bring deliveries and distances up to date, for the held items or for all. Returns the number delivered."""
    count, lane.distance = 0, 0.0
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        item = lane.bodies[index]
        if everything or index == lane.movers[0].held or index == lane.movers[1].held:
            item.delivered = room_in_goals(lane, item.left, item.bottom, item.right, item.top) >= 0
            distance = walkable_distance(params.distances, item.x + lane.half_width, item.y + lane.half_height)
            item.distance = 0.0 if item.delivered else distance
        count += item.delivered
        lane.distance += item.distance
    lane.completion = count / lane.item_count
    return count


@kernel
def _approach(lane: Any) -> float:
    """How far the movers are from holding something useful: a straight line to it, and a grasp, for each."""
    total = 0.0
    for seat in range(2):
        mover, least = lane.bodies[seat], math.inf
        for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
            item = lane.bodies[index]
            if not item.delivered and (item.size != SMALL or index != lane.movers[1 - seat].held):
                gap = length(item.x - mover.x, item.y - mover.y)
                least = min(least, 0.0 if index == lane.movers[seat].held else gap)
        held = lane.movers[seat].held
        total += (least if least < math.inf else 0.0) + _WRONG_HOLD * (held != NOTHING and lane.bodies[held].delivered)
    return total


@kernel
def reset(params: Any, lane: Any) -> None:
    """The map's start, or one drawn around it."""
    load_scene(lane, params.start)
    for drawn in range(1 + params.randomise):
        if drawn:
            randomise(params, lane)
        count_deliveries(params, lane, True)
    lane.first_distance, lane.approach = lane.distance, _approach(lane)
    lane.waiting_steps, lane.joint_steps, lane.consistency_sum = 0, 0, 0.0


@kernel
def _command(mover: Any, command: Command) -> bool:
    """Note (m, θ), and return whether the command toggles the hold."""
    mover.throttle, mover.course = command[0], command[1] * math.pi
    mover.push_x, mover.push_y = -mover.throttle * math.sin(mover.course), mover.throttle * math.cos(mover.course)
    return command[2] > 0.5


def _stepper(command_of: Callable[[Any, int], Command]) -> Callable[..., int]:
    """The step for one action form. A factory, since each further layer of calls compiles the physics again."""

    @kernel
    def step(params: Any, lane: Any, actions: Any, rewards: Any) -> int:
        before, distance = round(lane.completion * lane.item_count), lane.distance
        first, second = command_of(actions, 0), command_of(actions, 1)
        apply_grasps(lane, _command(lane.movers[0], first), _command(lane.movers[1], second))
        _tally_teamwork(lane)
        move(lane)
        delivered = count_deliveries(params, lane, False)
        reward = delivered - before - STEP_COST + params.progress_weight * (distance - lane.distance)
        if params.approach_weight > 0:
            approach = _approach(lane)
            reward += params.approach_weight * (lane.approach - approach)
            lane.approach = approach
        rewards[0] = rewards[1] = reward
        return TERMINATED if delivered == lane.item_count else RUNNING

    return step


@kernel
def _as_given(actions: Any, seat: int) -> Command:
    return actions[seat, 0], actions[seat, 1], actions[seat, 2]


@kernel
def _looked_up(actions: Any, seat: int) -> Command:
    return COMMANDS[actions[seat], 0], COMMANDS[actions[seat], 1], COMMANDS[actions[seat], 2]


step, step_discrete = _stepper(_as_given), _stepper(_looked_up)
