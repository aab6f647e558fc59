"""The planner's work in every step: noticing that a plan is stale, and following one that is not."""

import math
from typing import Any

from decisiongym.agents.moving_out.planner.state import BACK_OFF, CARRY, DRAG, FETCH, FOLLOW, IDLE, JOINT, PARK, RELEASE
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.streams import uniform
from decisiongym.envs.moving_out.geometry import course_of, gap_to, item_at_hand, length, wrapped
from decisiongym.envs.moving_out.observations import (
    DELIVERED,
    ITEM_WIDTH,
    ITEMS,
    MINE,
    SCALE,
    SPIN,
    THEIRS,
    VX,
    VY,
    load_scene,
)
from decisiongym.envs.moving_out.state import MOST_ITEMS, MOVER_RADIUS, SLOW, SLOW_TURN, STEP_SECONDS, TOP_SPEED

_STRIDE = TOP_SPEED * STEP_SECONDS
_LOOK_AHEAD, _ASTRAY = 0.09, 0.07
_CREEP = 0.02  # A throttle that turns a mover without moving it much.
_TURNING_ARM = 0.1  # Makes a spin comparable with a speed.
_MOST_STUCK = 3


@compiled
def review(rows: Any, minds: Any, delay: int, due: Any, luck: Any) -> None:
    """Mark the minds that must think, and draw their luck."""
    for index in range(len(rows)):
        row, mind, holds, deliveries, remaining = rows[index], minds[index], 0, 0, False
        for item in range(MOST_ITEMS):
            slot = row[ITEMS + item * ITEM_WIDTH :]
            holds += (item + 1) * ((slot[MINE] > 0.5) + 16 * (slot[THEIRS] > 0.5))
            deliveries |= (slot[DELIVERED] > 0.5 and slot[MINE] < 0.5) << item
            remaining |= slot[SCALE] > 0 and slot[DELIVERED] < 0.5
        changes, mind.signature = mind.signature ^ (holds | deliveries << 8), holds | deliveries << 8
        mind.step += 1
        speed = length(row[VX], row[VY]) + _TURNING_ARM * abs(row[SPIN])
        mind.stuck = mind.stuck + 1 if speed < 0.25 * mind.expected else 0
        if changes & 15:
            mind.since, mind.paused_until, mind.setbacks, mind.stuck = mind.step, mind.step + delay, 0, 0
            mind.mode = IDLE
        if changes and mind.mode != CARRY:
            mind.due, mind.target, mind.yields_until = 0, 0, 0
        due[index] = remaining and (mind.step >= max(mind.due, mind.paused_until) or mind.stuck >= _MOST_STUCK)
        luck[index] = uniform(mind)


@kernel
def _pursue(me: Any, mind: Any) -> tuple[float, float]:
    """The offset of a waypoint a little way ahead."""
    while True:
        dx, dy = mind.path[mind.cursor, 0] - me.x, mind.path[mind.cursor, 1] - me.y
        if mind.cursor == mind.length - 1 or length(dx, dy) > _LOOK_AHEAD:
            return dx, dy
        mind.cursor += 1


@kernel
def _walk(lane: Any, mind: Any, speed: float) -> tuple[float, float, bool]:
    me = lane.bodies[0]
    dx, dy = _pursue(me, mind)
    left = length(dx, dy) if mind.cursor == mind.length - 1 else math.inf
    if mind.mode == FETCH and left < _LOOK_AHEAD:
        gap, nx, ny = gap_to(lane.bodies[mind.target], me.x, me.y)
        close = left < 0.04 or mind.stuck > 0
        if close and item_at_hand(lane, 0) == mind.target:
            return 0.0, me.angle, True
        if left < 0.025 or (close and gap < MOVER_RADIUS + 0.02):
            mind.path[mind.cursor, 0], mind.path[mind.cursor, 1] = me.x, me.y
            return min(max((gap - MOVER_RADIUS) / _STRIDE, 0.2), speed), course_of(-nx, -ny), False
    if mind.mode == PARK and left < 0.04:
        return 0.0, me.angle, False
    return min(speed, left / _STRIDE), course_of(dx, dy), False


@kernel
def _steer(me: Any, mind: Any, speed: float) -> tuple[float, float]:
    """Follow a path of turns on the spot and of strides in forward or reverse gear."""
    while mind.cursor < mind.length:
        waypoint = mind.path[mind.cursor]
        x, y, angle, gear = waypoint[0], waypoint[1], waypoint[2], waypoint[3]
        goes_on = mind.cursor + 1 < mind.length and mind.path[mind.cursor + 1, 3] == gear
        dx, dy = x - me.x, y - me.y
        ahead, left = dy * math.cos(angle) - dx * math.sin(angle), -dx * math.cos(angle) - dy * math.sin(angle)
        if abs(left) > _ASTRAY:
            mind.due, mind.astray = 0, 1
        if gear == 0 and abs(wrapped(angle - me.angle)) > (0.35 if goes_on else 0.1):
            return _CREEP, angle
        if gear != 0 and gear * ahead > (0.5 * _STRIDE * speed if goes_on else 0.012):
            error = wrapped(angle + min(max(gear * left / _LOOK_AHEAD, -0.3), 0.3) - me.angle)
            limit = (
                0.9 * SLOW_TURN if abs(error) < 1.4 * SLOW_TURN else math.pi
            )  # A little more is not worth a slow step.
            throttle = speed if goes_on else min(speed, gear * ahead / _STRIDE)
            return gear * throttle, me.angle + min(max(error, -limit), limit)
        mind.cursor += 1
    return 0.0, me.angle


@kernel
def _share_load(me: Any, partner: Any, mind: Any, speed: float) -> tuple[float, float]:
    """This mover's part of the motion that takes both to a waypoint ahead, as a share of the top speed."""
    while mind.cursor < mind.length:
        dx, dy = mind.path[mind.cursor, 0] - me.x, mind.path[mind.cursor, 1] - me.y
        farthest = max(
            length(dx, dy), length(mind.path[mind.cursor, 2] - partner.x, mind.path[mind.cursor, 3] - partner.y)
        )
        if farthest > _LOOK_AHEAD + _STRIDE + _ASTRAY / 2:
            mind.due, mind.astray = 0, 1
        if farthest > (_LOOK_AHEAD if mind.cursor + 1 < mind.length else 0.015):
            share = min(speed / farthest, 1 / _STRIDE)
            return dx * share, dy * share
        mind.cursor += 1
    return 0.0, 0.0


@kernel
def _push(lane: Any, mind: Any, speed: float) -> tuple[float, float]:
    """The command of a holder of a heavy item, which has no need to face where it goes."""
    me, partner = lane.bodies[0], lane.bodies[1]
    span = length(partner.x - me.x, partner.y - me.y)
    ux, uy = (partner.x - me.x) / span, (partner.y - me.y) / span
    if mind.mode == DRAG:
        dx, dy = _pursue(me, mind)
        mind.cursor += length(dx, dy) < 0.01
        return 1.0, course_of(dx, dy)
    if mind.mode == JOINT:
        x, y = _share_load(me, partner, mind, speed)
        mind.along = math.copysign(1.0, x * ux + y * uy)
    else:
        # The partner's speed across the line is its own command. Along the line, its wish can only be tried.
        across = (lane.movers[1].vy * ux - lane.movers[1].vx * uy) / TOP_SPEED
        mind.along *= -1.0 if mind.stuck == 2 else 1.0
        along = mind.along * math.sqrt(max(speed * speed - across * across, 0.04))
        x, y = along * ux - across * uy, along * uy + across * ux
    return min(length(x, y), 1.0), course_of(x, y)


@compiled
def drive(rows: Any, minds: Any, lanes: Any, speed: float, noise: float, commands: Any) -> None:
    """Write each mind's (m, θ, grasp)."""
    lane = lanes[0]
    for index in range(len(rows)):
        load_scene(lane, rows[index])
        mind, me, throttle, grasp = minds[index], lane.bodies[0], 0.0, False
        course, mode = me.angle, mind.mode
        if mode in (FETCH, PARK):
            if mind.length:
                throttle, course, grasp = _walk(lane, mind, speed)
        elif mode == CARRY:
            throttle, course = _steer(me, mind, speed)
        elif mode in (DRAG, JOINT, FOLLOW):
            throttle, course = _push(lane, mind, speed)
        elif mode == BACK_OFF:
            mind.along = -1.0 if mind.due - mind.step > 3 else mind.along * (-1.0 if mind.stuck == 1 else 1.0)
            throttle, course = math.copysign(speed, mind.along), me.angle + 0.6 * (uniform(mind) - 0.5)
        grasp |= mode == RELEASE
        if mode in (CARRY, DRAG, JOINT) and mind.cursor >= mind.length:
            mind.due = 0
        mind.expected = TOP_SPEED * abs(throttle) * (SLOW if mode == DRAG else 0.8)
        if throttle == _CREEP:
            mind.expected = _TURNING_ARM * min(abs(wrapped(course - me.angle)), SLOW_TURN) / STEP_SECONDS
        course = course + noise * math.sqrt(6.0) * (uniform(mind) - uniform(mind)) if throttle else me.angle
        commands[index, 0], commands[index, 1], commands[index, 2] = throttle, wrapped(course) / math.pi, grasp
