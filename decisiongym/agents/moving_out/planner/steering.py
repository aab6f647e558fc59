"""The planner's work in every step: noticing that a plan is stale, and following one that is not.

A speed here is a throttle: a share of the top speed.
"""

import math

import numpy as np

from decisiongym.agents.moving_out.planner.state import (
    BACK_OFF,
    CARRY,
    DRAG,
    FETCH,
    FOLLOW,
    GEAR,
    HEADING,
    IDLE,
    JOINT,
    ME,
    MOST_WAYPOINTS,
    PARK,
    PARTNER,
    PARTNER_X,
    PARTNER_Y,
    RELEASE,
    PlannerState,
    X,
    Y,
)
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.streams import uniform
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.geometry import clamp, course_of, gap_and_normal, item_at_hand, length, wrapped
from decisiongym.envs.moving_out.scenes import load_scene
from decisiongym.envs.moving_out.state import (
    MOST_ITEMS,
    MOVER_RADIUS,
    SLOW,
    SLOW_TURN,
    STEP_SECONDS,
    TOP_SPEED,
    Body,
    MovingOutLane,
)

_STRIDE = TOP_SPEED * STEP_SECONDS  # The length of a step at full throttle.
_LOOK_AHEAD = 0.09  # It steers for a waypoint at least this far away.
_ASTRAY = 0.07  # This far off its path, it plans again.
_ARRIVED = 0.04
_CREEP = 0.02  # A throttle that turns a mover without moving it much.
_TURNING_ARM = 0.1  # Makes a spin comparable with a speed.
_STUCK_SHARE = 0.25  # A step is stuck if it gives less than this share of the expected speed.
_MOST_STUCK_STEPS = 3

# ``situation`` has four bits for the number of the item that it holds, four for the partner's, and then a bit for
# each delivered item.
_OWN_HOLD_MASK = 0b1111
_PARTNER_HOLD_SHIFT = 4
_DELIVERIES_SHIFT = 8


@kernel
def _read_situation(row: np.ndarray) -> tuple[int, bool]:
    """The holds and deliveries in an observation, packed into bits, and whether any item is undelivered."""
    situation = 0
    work_remains = False
    for number in range(MOST_ITEMS):
        slot = row[columns.ITEMS + number * columns.ITEM_WIDTH :]
        is_delivered = slot[columns.DELIVERED] > 0.5
        if slot[columns.HELD_BY_SELF] > 0.5:
            situation |= number + 1
        elif is_delivered:  # Its own item's delivery is no news: it carries on to the place that it chose.
            situation |= 1 << (_DELIVERIES_SHIFT + number)
        if slot[columns.HELD_BY_PARTNER] > 0.5:
            situation |= (number + 1) << _PARTNER_HOLD_SHIFT
        if slot[columns.SCALE] > 0 and not is_delivered:
            work_remains = True
    return situation, work_remains


@compiled
def review_plans(rows: np.ndarray, states: np.ndarray, delay: int, is_stale: np.ndarray, draws: np.ndarray) -> None:
    """Note what each lane observes, mark those that must plan again, and make a uniform draw for each."""
    for index in range(len(rows)):
        row = rows[index]
        state = states[index]
        state.step += 1

        speed = length(row[columns.VX], row[columns.VY]) + _TURNING_ARM * abs(row[columns.SPIN])
        if speed < _STUCK_SHARE * state.expected_speed:
            state.stuck += 1
        else:
            state.stuck = 0

        situation, work_remains = _read_situation(row)
        changes = state.situation ^ situation
        state.situation = situation
        if changes & _OWN_HOLD_MASK:
            state.mode = IDLE
            state.hold_changed_at = state.step
            state.paused_until = state.step + delay
            state.setbacks = 0
            state.stuck = 0
        if changes and state.mode != CARRY:
            state.replan_at = 0
            state.target = 0
            state.yields_until = 0

        has_run_out = state.step >= max(state.replan_at, state.paused_until)
        is_stale[index] = work_remains and (has_run_out or state.stuck >= _MOST_STUCK_STEPS)
        draws[index] = uniform(state)


@kernel
def _note_astray(state: PlannerState) -> None:
    state.astray = 1
    state.replan_at = 0


@kernel
def _pursue(me: Body, state: PlannerState) -> tuple[float, float]:
    """Skip the waypoints that are near, and return the offset of the next."""
    last = MOST_WAYPOINTS - 1  # A drag that has passed its path's end goes on until there is a new plan.
    state.waypoint = min(state.waypoint, last)
    while True:
        dx = state.path[state.waypoint, X] - me.x
        dy = state.path[state.waypoint, Y] - me.y
        if state.waypoint == state.path_length - 1 or state.waypoint == last or length(dx, dy) > _LOOK_AHEAD:
            return dx, dy
        state.waypoint += 1


@kernel
def _walk(lane: MovingOutLane, state: PlannerState, speed: float) -> tuple[float, float, bool]:
    """The throttle, course and grasp of a mover with empty hands."""
    me = lane.bodies[ME]
    dx, dy = _pursue(me, state)
    to_end = length(dx, dy) if state.waypoint == state.path_length - 1 else math.inf
    if state.mode == FETCH and to_end < _LOOK_AHEAD:
        gap, nx, ny = gap_and_normal(lane.bodies[state.target], me.x, me.y)
        has_arrived = to_end < _ARRIVED or state.stuck > 0
        if has_arrived and item_at_hand(lane, ME) == state.target:
            return 0.0, me.angle, True
        if to_end < 0.025 or (has_arrived and gap < MOVER_RADIUS + 0.02):
            # It takes this place for its spot, and noses up to the item.
            state.path[state.waypoint, X] = me.x
            state.path[state.waypoint, Y] = me.y
            return clamp((gap - MOVER_RADIUS) / _STRIDE, 0.2, speed), course_of(-nx, -ny), False
    if state.mode == PARK and to_end < _ARRIVED:
        return 0.0, me.angle, False
    return min(speed, to_end / _STRIDE), course_of(dx, dy), False


@kernel
def _carry(me: Body, state: PlannerState, speed: float) -> tuple[float, float]:
    """The throttle and course along a path of turns on the spot and of strides in forward or reverse gear."""
    while state.waypoint < state.path_length:
        waypoint = state.path[state.waypoint]
        heading = waypoint[HEADING]
        gear = waypoint[GEAR]
        # Where the next waypoint has the same gear, this one need not be met exactly.
        goes_on = state.waypoint + 1 < state.path_length and state.path[state.waypoint + 1, GEAR] == gear

        dx = waypoint[X] - me.x
        dy = waypoint[Y] - me.y
        ahead = dy * math.cos(heading) - dx * math.sin(heading)
        to_left = -dx * math.cos(heading) - dy * math.sin(heading)
        if abs(to_left) > _ASTRAY:
            _note_astray(state)

        if gear == 0:
            angle_tolerance = 0.35 if goes_on else 0.1
            if abs(wrapped(heading - me.angle)) > angle_tolerance:
                return _CREEP, heading
        else:
            tolerance = 0.5 * _STRIDE * speed if goes_on else 0.012
            if gear * ahead > tolerance:
                correction = clamp(gear * to_left / _LOOK_AHEAD, -0.3, 0.3)
                turn = wrapped(heading + correction - me.angle)
                if abs(turn) < 1.4 * SLOW_TURN:  # A little more is not worth a slow step.
                    turn = clamp(turn, -0.9 * SLOW_TURN, 0.9 * SLOW_TURN)
                throttle = speed if goes_on else min(speed, gear * ahead / _STRIDE)
                return gear * throttle, me.angle + turn
        state.waypoint += 1
    return 0.0, me.angle


@kernel
def _lead(me: Body, partner: Body, state: PlannerState, speed: float) -> tuple[float, float]:
    """This mover's push (x, y) in the motion that takes both holders to a waypoint ahead."""
    while state.waypoint < state.path_length:
        waypoint = state.path[state.waypoint]
        dx = waypoint[X] - me.x
        dy = waypoint[Y] - me.y
        partner_distance = length(waypoint[PARTNER_X] - partner.x, waypoint[PARTNER_Y] - partner.y)
        farthest = max(length(dx, dy), partner_distance)
        if farthest > _LOOK_AHEAD + _STRIDE + _ASTRAY / 2:
            _note_astray(state)
        tolerance = _LOOK_AHEAD if state.waypoint + 1 < state.path_length else 0.015
        if farthest > tolerance:
            gain = min(speed / farthest, 1 / _STRIDE)
            return dx * gain, dy * gain
        state.waypoint += 1
    return 0.0, 0.0


@kernel
def _carry_together(lane: MovingOutLane, state: PlannerState, speed: float) -> tuple[float, float]:
    """The throttle and course of one of two holders, which has no need to face where it goes."""
    me = lane.bodies[ME]
    partner = lane.bodies[PARTNER]
    span = length(partner.x - me.x, partner.y - me.y)
    line_x = (partner.x - me.x) / span
    line_y = (partner.y - me.y) / span
    if state.mode == JOINT:
        push_x, push_y = _lead(me, partner, state, speed)
        state.push_sign = math.copysign(1.0, push_x * line_x + push_y * line_y)
    else:
        # The partner's speed across the line is its own command. Along the line, its wish can only be tried.
        across = (lane.movers[PARTNER].vy * line_x - lane.movers[PARTNER].vx * line_y) / TOP_SPEED
        if state.stuck == 2:
            state.push_sign = -state.push_sign
        along = state.push_sign * math.sqrt(max(speed * speed - across * across, 0.04))
        push_x = along * line_x - across * line_y
        push_y = along * line_y + across * line_x
    return min(length(push_x, push_y), 1.0), course_of(push_x, push_y)


@kernel
def _drag(me: Body, state: PlannerState) -> tuple[float, float]:
    """The throttle and course of one holder of a middle item. That is slow enough at full throttle."""
    dx, dy = _pursue(me, state)
    if length(dx, dy) < 0.01:
        state.waypoint += 1
    return 1.0, course_of(dx, dy)


@kernel
def _back_off(me: Body, state: PlannerState, speed: float) -> tuple[float, float]:
    """The throttle and course out of a jam: reverse at first, and later change gear on getting stuck."""
    if state.replan_at - state.step > 3:
        state.push_sign = -1.0
    elif state.stuck == 1:
        state.push_sign = -state.push_sign
    return math.copysign(speed, state.push_sign), me.angle + 0.6 * (uniform(state) - 0.5)


@kernel
def _expected_speed(me: Body, mode: int, throttle: float, course: float) -> float:
    """What ``review_plans`` should measure after this command, if nothing is in the way."""
    if throttle == _CREEP:
        return _TURNING_ARM * min(abs(wrapped(course - me.angle)), SLOW_TURN) / STEP_SECONDS
    return TOP_SPEED * abs(throttle) * (SLOW if mode == DRAG else 0.8)


@compiled
def follow_plans(
    rows: np.ndarray, states: np.ndarray, scratch_lanes: np.ndarray, speed: float, noise: float, commands: np.ndarray
) -> None:
    """Write the (m, θ, grasp) with which each lane follows its plan."""
    lane = scratch_lanes[0]
    for index in range(len(rows)):
        load_scene(lane, rows[index])
        state = states[index]
        me = lane.bodies[ME]
        mode = state.mode

        throttle = 0.0
        course = me.angle
        grasp = mode == RELEASE
        if mode in (FETCH, PARK) and state.path_length > 0:
            throttle, course, grasp = _walk(lane, state, speed)
        elif mode == CARRY:
            throttle, course = _carry(me, state, speed)
        elif mode == DRAG:
            throttle, course = _drag(me, state)
        elif mode in (JOINT, FOLLOW):
            throttle, course = _carry_together(lane, state, speed)
        elif mode == BACK_OFF:
            throttle, course = _back_off(me, state, speed)

        if mode in (CARRY, DRAG, JOINT) and state.waypoint >= state.path_length:
            state.replan_at = 0
        state.expected_speed = _expected_speed(me, mode, throttle, course)
        if throttle == 0:
            course = me.angle
        else:
            course += noise * math.sqrt(6.0) * (uniform(state) - uniform(state))  # The difference has variance 1/6.
        commands[index, 0] = throttle
        commands[index, 1] = wrapped(course) / math.pi
        commands[index, 2] = grasp
