"""A step of Moving Out: grasps, motion, deliveries and the tallies behind the metrics."""

import math
from collections.abc import Callable

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.lanes import RUNNING, TERMINATED
from decisiongym.envs.moving_out.actions import COMMANDS
from decisiongym.envs.moving_out.distances import walkable_distance
from decisiongym.envs.moving_out.geometry import item_at_hand, length, room_in_goals
from decisiongym.envs.moving_out.motion import is_joint, move
from decisiongym.envs.moving_out.randomisation import randomise
from decisiongym.envs.moving_out.scenes import load_scene
from decisiongym.envs.moving_out.shapes import SMALL
from decisiongym.envs.moving_out.state import FIRST_ITEM, NOTHING, Mover, MovingOutLane, MovingOutParams

Command = tuple[float, float, float]
"""The throttle m, the course θ in units of π, and the grasp."""

STEP_COST = 0.001
_WRONG_HOLD = 0.2  # In the shaping, holding a delivered item counts as this much distance.


@kernel
def apply_grasps(lane: MovingOutLane, toggles: tuple[bool, bool]) -> None:
    """Toggle the holds of the seats that ask. Releases come first, so a small item can change hands within a step."""
    for seat in range(2):
        mover = lane.movers[seat]
        mover.found = NOTHING
        if toggles[seat]:
            if mover.held == NOTHING:
                mover.found = item_at_hand(lane, seat)
            mover.held = NOTHING
    for seat in range(2):
        mover = lane.movers[seat]
        partner = lane.movers[1 - seat]
        if mover.found == NOTHING:
            continue
        is_contested = mover.found == partner.held or mover.found == partner.found
        if not (is_contested and lane.bodies[mover.found].size == SMALL):
            mover.held = mover.found


@kernel
def _holds_small_item(lane: MovingOutLane, mover: Mover) -> bool:
    return mover.held != NOTHING and lane.bodies[mover.held].size == SMALL


@kernel
def _tally_teamwork(lane: MovingOutLane) -> None:
    """Count this step toward the action consistency or the waiting time."""
    first = lane.movers[0]
    second = lane.movers[1]
    if is_joint(lane):
        dx = lane.bodies[1].x - lane.bodies[0].x
        dy = lane.bodies[1].y - lane.bodies[0].y
        first_along = first.push_x * dx + first.push_y * dy
        second_along = second.push_x * dx + second.push_y * dy
        lane.joint_steps += 1
        lane.consistency_sum += 1.0
        if first_along * second_along < 0:
            effort = abs(first.throttle) + abs(second.throttle)
            lane.consistency_sum -= (abs(first_along) + abs(second_along)) / (length(dx, dy) * effort)
    else:
        anyone_holds = first.held != NOTHING or second.held != NOTHING
        anyone_carries = _holds_small_item(lane, first) or _holds_small_item(lane, second)
        if anyone_holds and not anyone_carries:
            lane.waiting_steps += 1


@kernel
def count_deliveries(params: MovingOutParams, lane: MovingOutLane, every_item: bool) -> int:
    """Bring deliveries and distances up to date, for the held items or for all. Returns the number delivered."""
    delivered = 0
    lane.distance = 0.0
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        item = lane.bodies[index]
        if every_item or index == lane.movers[0].held or index == lane.movers[1].held:
            item.delivered = room_in_goals(lane, item.left, item.bottom, item.right, item.top) >= 0
            distance = walkable_distance(params.distances, item.x + lane.half_width, item.y + lane.half_height)
            item.distance = 0.0 if item.delivered else distance
        delivered += item.delivered
        lane.distance += item.distance
    lane.completion = delivered / lane.item_count
    return delivered


@kernel
def _approach_distance(lane: MovingOutLane) -> float:
    """The sum over the movers of the straight distance to an item that each could carry. It is 0 for one held."""
    total = 0.0
    for seat in range(2):
        body = lane.bodies[seat]
        held = lane.movers[seat].held
        nearest = math.inf
        for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
            item = lane.bodies[index]
            is_taken = item.size == SMALL and index == lane.movers[1 - seat].held
            if not item.delivered and not is_taken:
                distance = 0.0 if index == held else length(item.x - body.x, item.y - body.y)
                nearest = min(nearest, distance)
        if nearest == math.inf:
            nearest = 0.0
        if held != NOTHING and lane.bodies[held].delivered:
            nearest += _WRONG_HOLD
        total += nearest
    return total


@kernel
def reset(params: MovingOutParams, lane: MovingOutLane) -> None:
    """Begin an episode at the map's start, or at one drawn around it."""
    load_scene(lane, params.start)
    count_deliveries(params, lane, True)
    if params.randomise:
        randomise(params, lane)
        count_deliveries(params, lane, True)
    lane.first_distance = lane.distance
    lane.approach = _approach_distance(lane)
    lane.waiting_steps = 0
    lane.joint_steps = 0
    lane.consistency_sum = 0.0


@kernel
def _take_command(mover: Mover, command: Command) -> bool:
    """Note the command's throttle and course, and return whether it toggles the hold."""
    throttle, course, grasp = command
    mover.throttle = throttle
    mover.course = course * math.pi
    mover.push_x = -mover.throttle * math.sin(mover.course)
    mover.push_y = mover.throttle * math.cos(mover.course)
    return grasp > 0.5


def _make_step(command_of: Callable[[np.ndarray, int], Command]) -> Callable[..., int]:
    """The step kernel for one action form.

    Two kernels around a shared one would be plainer, but each further layer of calls compiles the physics again.
    """

    @kernel
    def step(params: MovingOutParams, lane: MovingOutLane, actions: np.ndarray, rewards: np.ndarray) -> int:
        delivered_before = round(lane.completion * lane.item_count)
        distance_before = lane.distance

        first_toggles = _take_command(lane.movers[0], command_of(actions, 0))
        second_toggles = _take_command(lane.movers[1], command_of(actions, 1))
        apply_grasps(lane, (first_toggles, second_toggles))
        _tally_teamwork(lane)
        move(lane)
        delivered = count_deliveries(params, lane, False)

        reward = delivered - delivered_before - STEP_COST
        reward += params.progress_weight * (distance_before - lane.distance)
        if params.approach_weight > 0:
            approach = _approach_distance(lane)
            reward += params.approach_weight * (lane.approach - approach)
            lane.approach = approach
        rewards[0] = rewards[1] = reward
        return TERMINATED if delivered == lane.item_count else RUNNING

    return step


@kernel
def _continuous_command(actions: np.ndarray, seat: int) -> Command:
    return actions[seat, 0], actions[seat, 1], actions[seat, 2]


@kernel
def _discrete_command(actions: np.ndarray, seat: int) -> Command:
    action = actions[seat]
    return COMMANDS[action, 0], COMMANDS[action, 1], COMMANDS[action, 2]


step_continuous = _make_step(_continuous_command)
step_discrete = _make_step(_discrete_command)
