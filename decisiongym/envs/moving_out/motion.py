"""From the movers' commands to the motion of at most two rigid assemblies."""

import math
from typing import Any

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.contacts import BORDER_BIT, find_contacts, resolve_contacts
from decisiongym.envs.moving_out.geometry import length, place, wrapped
from decisiongym.envs.moving_out.shapes import LARGE, MIDDLE, USUAL_MASS
from decisiongym.envs.moving_out.state import MOST_TURN, NOTHING, SLOW, SLOW_TURN, STEP_SECONDS, TOP_SPEED

_SUBSTEPS = 4
_DRAGGING_TURN = 0.01  # The share of its heading error that one holder of a middle item turns in a step.
_INERTIA, _JOINT_INERTIA = 0.02, 0.06  # For unit mass: how readily a load swings aside when it hits something.
_NEAR = 0.005


@kernel
def is_joint(lane: Any) -> bool:
    """Whether both movers hold one item."""
    return lane.movers[0].held != NOTHING and lane.movers[0].held == lane.movers[1].held


@kernel
def loaded_speed(item: Any) -> float:
    """The top speed of whoever carries the item."""
    return TOP_SPEED * min(1.0, USUAL_MASS[item.size] / item.mass)


@kernel
def _drive_alone(lane: Any, seat: int) -> None:
    mover, body, assembly = lane.movers[seat], lane.bodies[seat], lane.assemblies[seat]
    error = wrapped(mover.course - body.angle) if mover.throttle != 0 else 0.0
    speed, turn = TOP_SPEED, min(max(error, -MOST_TURN), MOST_TURN)
    share = SLOW if abs(error) >= SLOW_TURN else 1.0
    assembly.x, assembly.y, assembly.count, assembly.inverse_inertia = body.x, body.y, 1, 0.0
    assembly.members[0] = seat
    if mover.held != NOTHING:
        item = lane.bodies[mover.held]
        assembly.count, assembly.inverse_inertia, speed = 2, 1 / _INERTIA, loaded_speed(item)
        assembly.members[1] = mover.held
        if item.size == MIDDLE:
            share, turn = SLOW, error * _DRAGGING_TURN
        elif item.size == LARGE:
            share, turn = 0.0, 0.0
    assembly.wanted_vx, assembly.wanted_vy = speed * share * mover.push_x, speed * share * mover.push_y
    assembly.wanted_spin = turn / STEP_SECONDS


@kernel
def _drive_together(lane: Any) -> None:
    # The members are ordered by position, so that the solver meets the same contacts whoever has which seat.
    first = int((lane.bodies[1].x, lane.bodies[1].y) < (lane.bodies[0].x, lane.bodies[0].y))
    one, two, assembly = lane.movers[first], lane.movers[1 - first], lane.assemblies[0]
    start, end = lane.bodies[first], lane.bodies[1 - first]
    span = length(end.x - start.x, end.y - start.y)
    ux, uy, speed = (end.x - start.x) / span, (end.y - start.y) / span, loaded_speed(lane.bodies[one.held])
    along_one, along_two = one.push_x * ux + one.push_y * uy, two.push_x * ux + two.push_y * uy
    across_one, across_two = one.push_y * ux - one.push_x * uy, two.push_y * ux - two.push_x * uy
    along = math.copysign(min(abs(along_one), abs(along_two)), along_one) if along_one * along_two > 0 else 0.0
    across = (across_one + across_two) / 2
    assembly.x, assembly.y = (start.x + end.x) / 2, (start.y + end.y) / 2
    assembly.wanted_vx, assembly.wanted_vy = speed * (along * ux - across * uy), speed * (along * uy + across * ux)
    assembly.wanted_spin = speed * (across_two - across_one) / span
    assembly.count, assembly.inverse_inertia = 3, 1 / _JOINT_INERTIA
    assembly.members[0], assembly.members[1], assembly.members[2] = first, 1 - first, one.held
    lane.assemblies[1].count, lane.assemblies[1].speed_limit = 0, 0.0


@kernel
def _limit_speed(lane: Any, assembly: Any) -> int:
    """Set ``speed_limit``, from the fact that contacts add no energy. Returns a bit for each member that moves."""
    energy, arm, members = assembly.wanted_vx**2 + assembly.wanted_vy**2, 0.0, 0
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        arm = max(arm, length(body.x - assembly.x, body.y - assembly.y) + body.reach)
        members |= 1 << assembly.members[member]
    if assembly.count > 1:
        energy += assembly.wanted_spin**2 / assembly.inverse_inertia
    assembly.speed_limit = math.sqrt(energy * (1 + arm * arm * assembly.inverse_inertia))
    return members if assembly.speed_limit > 0 else 0


@kernel
def _find_near(lane: Any, assembly: Any, own: int, moving: int) -> bool:
    """Note what each member could touch in this step. Returns whether there is anything."""
    travel = assembly.speed_limit * STEP_SECONDS + _NEAR
    both = 2 * (lane.assemblies[0].speed_limit + lane.assemblies[1].speed_limit) * STEP_SECONDS + _NEAR
    anything = 0
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        room = min(lane.half_width - max(body.right, -body.left), lane.half_height - max(body.top, -body.bottom))
        near = int(room < travel) << BORDER_BIT
        for index in range(lane.body_count):
            other = lane.bodies[index]
            dx = max(max(other.left - body.right, body.left - other.right), 0.0)
            dy = max(max(other.bottom - body.top, body.bottom - other.top), 0.0)
            near |= int(max(dx, dy) < (both if moving >> index & 1 else travel)) << index
        assembly.near[member] = near & ~own
        anything |= near & ~own
    return anything != 0


@kernel
def _advance(lane: Any, assembly: Any, seconds: float) -> None:
    turn, cos, sin = assembly.spin * seconds, 1.0, 0.0
    if assembly.count > 1:
        cos, sin = math.cos(turn), math.sin(turn)
    shift_x, shift_y = assembly.vx * seconds, assembly.vy * seconds
    for member in range(assembly.count):
        index = assembly.members[member]
        body = lane.bodies[index]
        dx, dy = body.x - assembly.x, body.y - assembly.y
        dx, dy = shift_x + (cos * dx - sin * dy - dx), shift_y + (sin * dx + cos * dy - dy)
        body.x, body.y, body.angle = body.x + dx, body.y + dy, body.angle + turn
        body.cos, body.sin = cos * body.cos - sin * body.sin, sin * body.cos + cos * body.sin
        place(body)
        if index < 2:
            mover = lane.movers[index]
            mover.vx, mover.vy = mover.vx + dx / STEP_SECONDS, mover.vy + dy / STEP_SECONDS
            mover.spin += turn / STEP_SECONDS
    assembly.x, assembly.y = assembly.x + shift_x, assembly.y + shift_y


@kernel
def move(lane: Any) -> None:
    """One step of the commands in ``lane.movers``."""
    if is_joint(lane):
        _drive_together(lane)
    else:
        for seat in range(2):
            _drive_alone(lane, seat)
    first, second, crowded = 0, 0, False
    for seat in range(2):
        lane.movers[seat].vx = lane.movers[seat].vy = lane.movers[seat].spin = 0.0
        if lane.assemblies[seat].count:
            first, second = second, _limit_speed(lane, lane.assemblies[seat])
        else:
            first, second = second, 0
    for seat in range(2):
        if lane.assemblies[seat].speed_limit > 0:
            crowded |= _find_near(lane, lane.assemblies[seat], second if seat else first, first | second)
    substeps = _SUBSTEPS if crowded else 1
    for _ in range(substeps):
        for seat in range(2):
            if lane.assemblies[seat].speed_limit > 0:
                find_contacts(lane, lane.assemblies[seat], first | second, STEP_SECONDS / substeps)
                resolve_contacts(lane, lane.assemblies[seat], STEP_SECONDS / substeps)
        for seat in range(2):
            if lane.assemblies[seat].speed_limit > 0:
                _advance(lane, lane.assemblies[seat], STEP_SECONDS / substeps)
    for seat in range(2):
        for member in range(lane.assemblies[seat].count if lane.assemblies[seat].speed_limit > 0 else 0):
            body = lane.bodies[lane.assemblies[seat].members[member]]
            body.angle = wrapped(body.angle)
            body.cos, body.sin = math.cos(body.angle), math.sin(body.angle)
