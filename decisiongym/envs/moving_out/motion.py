"""From the movers' commands to the motion of at most two rigid assemblies."""

import math

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.contacts import BORDER_BIT, find_contacts, resolve_contacts
from decisiongym.envs.moving_out.geometry import clamp, has_bit, length, place, set_angle, wrapped
from decisiongym.envs.moving_out.shapes import LARGE, MIDDLE, USUAL_MASS
from decisiongym.envs.moving_out.state import (
    FIRST_ITEM,
    MOST_TURN,
    NOTHING,
    SLOW,
    SLOW_TURN,
    STEP_SECONDS,
    TOP_SPEED,
    Assembly,
    Body,
    MovingOutLane,
)

_SUBSTEPS = 4
_DRAGGING_TURN = 0.01  # The share of its heading error that one holder of a middle item turns in a step.
# Moments of inertia for a unit mass. They say how readily a load swings aside when it hits something.
_INERTIA = 0.02
_JOINT_INERTIA = 0.06
_NEAR_MARGIN = 0.005  # Added to the distance within which two bodies could touch in a step.


@kernel
def is_joint(lane: MovingOutLane) -> bool:
    """Whether both movers hold one item."""
    return lane.movers[0].held != NOTHING and lane.movers[0].held == lane.movers[1].held


@kernel
def loaded_speed(item: Body) -> float:
    """The top speed of whoever carries the item."""
    return TOP_SPEED * min(1.0, USUAL_MASS[item.size] / item.mass)


@kernel
def _drive_alone(lane: MovingOutLane, seat: int) -> None:
    """Make the seat's assembly of its mover and any load, and set the velocity that its command asks for."""
    mover = lane.movers[seat]
    body = lane.bodies[seat]
    heading_error = wrapped(mover.course - body.angle) if mover.throttle != 0 else 0.0
    turn = clamp(heading_error, -MOST_TURN, MOST_TURN)
    top_speed = TOP_SPEED
    speed_share = SLOW if abs(heading_error) >= SLOW_TURN else 1.0

    assembly = lane.assemblies[seat]
    assembly.x = body.x
    assembly.y = body.y
    assembly.members[0] = seat
    if mover.held == NOTHING:
        assembly.count = 1
        assembly.inverse_inertia = 0.0
    else:
        assembly.count = 2
        assembly.members[1] = mover.held
        assembly.inverse_inertia = 1 / _INERTIA
        item = lane.bodies[mover.held]
        top_speed = loaded_speed(item)
        if item.size == MIDDLE:
            speed_share = SLOW
            turn = heading_error * _DRAGGING_TURN
        elif item.size == LARGE:
            speed_share = 0.0
            turn = 0.0
    assembly.wanted_vx = top_speed * speed_share * mover.push_x
    assembly.wanted_vy = top_speed * speed_share * mover.push_y
    assembly.wanted_spin = turn / STEP_SECONDS


@kernel
def _drive_together(lane: MovingOutLane) -> None:
    """Make one assembly of both movers and their item, and set the velocity that their commands ask for.

    Along the line between the movers the slower sets the speed, and opposed commands stall. Across it the commands
    average, and their difference turns the load.
    """
    # The members are ordered by position, so that the solver meets the same contacts whoever has which seat.
    first_seat = int((lane.bodies[1].x, lane.bodies[1].y) < (lane.bodies[0].x, lane.bodies[0].y))
    second_seat = 1 - first_seat
    first = lane.movers[first_seat]
    second = lane.movers[second_seat]
    start = lane.bodies[first_seat]
    end = lane.bodies[second_seat]

    span = length(end.x - start.x, end.y - start.y)
    line_x = (end.x - start.x) / span
    line_y = (end.y - start.y) / span
    first_along = first.push_x * line_x + first.push_y * line_y
    second_along = second.push_x * line_x + second.push_y * line_y
    first_across = first.push_y * line_x - first.push_x * line_y
    second_across = second.push_y * line_x - second.push_x * line_y
    along = 0.0
    if first_along * second_along > 0:
        along = math.copysign(min(abs(first_along), abs(second_along)), first_along)
    across = (first_across + second_across) / 2
    top_speed = loaded_speed(lane.bodies[first.held])

    assembly = lane.assemblies[0]
    assembly.x = (start.x + end.x) / 2
    assembly.y = (start.y + end.y) / 2
    assembly.wanted_vx = top_speed * (along * line_x - across * line_y)
    assembly.wanted_vy = top_speed * (along * line_y + across * line_x)
    assembly.wanted_spin = top_speed * (second_across - first_across) / span
    assembly.inverse_inertia = 1 / _JOINT_INERTIA
    assembly.count = 3
    assembly.members[0] = first_seat
    assembly.members[1] = second_seat
    assembly.members[2] = first.held

    unused = lane.assemblies[1]
    unused.count = 0
    unused.speed_limit = 0.0


@kernel
def _member_bits(assembly: Assembly) -> int:
    """A bit for each of the assembly's bodies."""
    bits = 0
    for member in range(assembly.count):
        bits |= 1 << assembly.members[member]
    return bits


@kernel
def _limit_speed(lane: MovingOutLane, assembly: Assembly) -> None:
    """Set ``speed_limit``, from the fact that contacts add no energy."""
    radius = 0.0
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        radius = max(radius, length(body.x - assembly.x, body.y - assembly.y) + body.reach)
    energy = assembly.wanted_vx**2 + assembly.wanted_vy**2
    if assembly.count > 1:
        energy += assembly.wanted_spin**2 / assembly.inverse_inertia
    assembly.speed_limit = math.sqrt(energy * (1 + radius * radius * assembly.inverse_inertia))


@kernel
def _find_near(lane: MovingOutLane, assembly: Assembly, moving: int) -> bool:
    """Note what each member could touch in this step, and return whether there is anything.

    ``moving`` has a bit for each body that is in motion.
    """
    range_to_still = assembly.speed_limit * STEP_SECONDS + _NEAR_MARGIN
    summed_limits = lane.assemblies[0].speed_limit + lane.assemblies[1].speed_limit
    range_to_moving = 2 * summed_limits * STEP_SECONDS + _NEAR_MARGIN
    outsiders = ~_member_bits(assembly)
    near_any_member = 0
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        room_in_x = lane.half_width - max(body.right, -body.left)
        room_in_y = lane.half_height - max(body.top, -body.bottom)
        near = int(min(room_in_x, room_in_y) < range_to_still) << BORDER_BIT
        for index in range(lane.body_count):
            other = lane.bodies[index]
            gap_in_x = max(other.left - body.right, body.left - other.right, 0.0)
            gap_in_y = max(other.bottom - body.top, body.bottom - other.top, 0.0)
            touching_range = range_to_moving if has_bit(moving, index) else range_to_still
            near |= int(max(gap_in_x, gap_in_y) < touching_range) << index
        assembly.near[member] = near & outsiders
        near_any_member |= near & outsiders
    return near_any_member != 0


@kernel
def _advance(lane: MovingOutLane, assembly: Assembly, seconds: float) -> None:
    """Move the assembly's bodies at its velocity for one substep."""
    shift_x = assembly.vx * seconds
    shift_y = assembly.vy * seconds
    turn = assembly.spin * seconds
    cos, sin = 1.0, 0.0  # A lone disc needs no rotating: ``_normalise_angles`` catches up with its angle.
    if assembly.count > 1:
        cos, sin = math.cos(turn), math.sin(turn)
    for member in range(assembly.count):
        index = assembly.members[member]
        body = lane.bodies[index]
        arm_x = body.x - assembly.x
        arm_y = body.y - assembly.y
        dx = shift_x + (cos * arm_x - sin * arm_y - arm_x)
        dy = shift_y + (sin * arm_x + cos * arm_y - arm_y)
        body.x += dx
        body.y += dy
        body.angle += turn
        body.cos, body.sin = cos * body.cos - sin * body.sin, sin * body.cos + cos * body.sin
        place(body)
        if index < FIRST_ITEM:
            mover = lane.movers[index]
            mover.vx += dx / STEP_SECONDS
            mover.vy += dy / STEP_SECONDS
            mover.spin += turn / STEP_SECONDS
    assembly.x += shift_x
    assembly.y += shift_y


@kernel
def _normalise_angles(lane: MovingOutLane, assembly: Assembly) -> None:
    """Wrap the members' angles and take their cosines and sines afresh, so that no rounding error builds up."""
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        set_angle(body, wrapped(body.angle))


@kernel
def _form_assemblies(lane: MovingOutLane) -> int:
    """Set up both assemblies from the holds and the commands. Returns a bit for each body that is to move."""
    if is_joint(lane):
        _drive_together(lane)
    else:
        for seat in range(2):
            _drive_alone(lane, seat)
    moving = 0
    for index in range(2):
        assembly = lane.assemblies[index]
        if assembly.count:
            _limit_speed(lane, assembly)
        if assembly.speed_limit > 0:
            moving |= _member_bits(assembly)
    return moving


@kernel
def move(lane: MovingOutLane) -> None:
    """Play one step of the commands in ``lane.movers``."""
    for seat in range(2):
        mover = lane.movers[seat]
        mover.vx = mover.vy = mover.spin = 0.0
    moving = _form_assemblies(lane)

    may_touch = False
    for index in range(2):
        if lane.assemblies[index].speed_limit > 0:
            may_touch |= _find_near(lane, lane.assemblies[index], moving)
    substeps = _SUBSTEPS if may_touch else 1
    seconds = STEP_SECONDS / substeps

    for _ in range(substeps):
        # Both are solved before either moves, so that their order does not matter.
        for index in range(2):
            if lane.assemblies[index].speed_limit > 0:
                find_contacts(lane, lane.assemblies[index], moving, seconds)
                resolve_contacts(lane, lane.assemblies[index], seconds)
        for index in range(2):
            if lane.assemblies[index].speed_limit > 0:
                _advance(lane, lane.assemblies[index], seconds)

    for index in range(2):
        if lane.assemblies[index].speed_limit > 0:
            _normalise_angles(lane, lane.assemblies[index])
