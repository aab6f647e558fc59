"""Speculative contacts: a body may close a gap within a substep, and no more.

Each assembly is solved alone, against a world that stands still. Where the other moves too, each may close half of
the gap between them. So no mover shoves the other, and the outcome does not depend on their order.
"""

import math
from typing import Any

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.geometry import is_near_box, nearest_edge
from decisiongym.envs.moving_out.shapes import STAR
from decisiongym.envs.moving_out.state import BORDER_FRICTION, MOST_CONTACTS, NOTHING

BORDER_BIT = 32
"""The bit of ``assembly.near`` that stands for the arena's border."""

_LEAST_SKIN = 0.002  # Keeps two polygons' corners outside each other, where their normals are well defined.
_MOST_DEPTH = 0.002
_PUSH_OUT = 0.25  # The share of an overlap that a substep undoes.
_MOST_SWEEPS, _SETTLED = 12, 1e-4


@kernel
def _add_contact(lane: Any, assembly: Any, x: float, y: float, nx: float, ny: float, gap: float, mu: float) -> None:
    """The normal points the way that the assembly must go to open the gap."""
    slot = lane.contact_count
    if slot < MOST_CONTACTS:
        lane.contact_count += 1
    else:
        slot = 0
        for index in range(MOST_CONTACTS):
            slot = index if lane.contacts[index].gap > lane.contacts[slot].gap else slot
        if lane.contacts[slot].gap < gap:
            return
    contact, arm_x, arm_y = lane.contacts[slot], x - assembly.x, y - assembly.y
    contact.nx, contact.ny, contact.gap, contact.friction = nx, ny, gap, mu
    contact.normal_arm, contact.tangent_arm = arm_x * ny - arm_y * nx, arm_x * nx + arm_y * ny
    contact.normal_impulse = contact.tangent_impulse = 0.0


@kernel
def _touch_border(lane: Any, assembly: Any, body: Any, margin: float) -> None:
    for corner in range(body.corner_count):
        x, y = body.corners[corner, 0], body.corners[corner, 1]
        for axis in range(2):
            nx, ny = (-math.copysign(1.0, x), 0.0) if axis == 0 else (0.0, -math.copysign(1.0, y))
            gap = (lane.half_width - abs(x) if axis == 0 else lane.half_height - abs(y)) - body.skin
            if gap < margin:
                mu = body.friction * BORDER_FRICTION
                _add_contact(lane, assembly, x - nx * body.skin, y - ny * body.skin, nx, ny, gap, mu)


@kernel
def _touch(lane: Any, assembly: Any, body: Any, other: Any, margin: float, share: float) -> None:
    """Each body's corners against the other's edges. The assembly may close ``share`` of a gap."""
    skins, mu = max(body.skin + other.skin, _LEAST_SKIN), body.friction * other.friction
    for side in range(2):
        pointed, flat, sign = (body, other, 1.0) if side == 0 else (other, body, -1.0)
        if flat.corner_count == 1 and pointed.shape != STAR and (side == 1 or pointed.corner_count > 1):
            continue  # A disc's centre against a convex body says it all.
        for corner in range(pointed.corner_count):
            x, y = pointed.corners[corner, 0], pointed.corners[corner, 1]
            if not is_near_box(flat, x, y, margin / share + pointed.skin + _LEAST_SKIN):
                continue
            skipped = NOTHING
            for _ in range(2 if flat.shape == STAR else 1):  # A star's notch has two edges to touch.
                distance, nx, ny, edge = nearest_edge(flat, x, y, skipped)
                gap = (distance - skins) * share
                if gap >= margin:
                    break
                depth = pointed.skin if side == 0 else distance - flat.skin
                _add_contact(lane, assembly, x - nx * depth, y - ny * depth, sign * nx, sign * ny, gap, mu)
                if distance < 0:
                    break
                skipped = edge & 1


@kernel
def find_contacts(lane: Any, assembly: Any, moving: int, seconds: float) -> None:
    """Fill ``lane.contacts``. ``moving`` has a bit for each body that is in motion."""
    lane.contact_count, margin = 0, assembly.speed_limit * seconds + _MOST_DEPTH
    for member in range(assembly.count):
        body, near = lane.bodies[assembly.members[member]], assembly.near[member]
        if near >> BORDER_BIT:
            _touch_border(lane, assembly, body, margin)
        near, index = near & ((1 << BORDER_BIT) - 1), 0
        while near >> index:
            if near >> index & 1:
                _touch(lane, assembly, body, lane.bodies[index], margin, 0.5 if moving >> index & 1 else 1.0)
            index += 1


@kernel
def resolve_contacts(lane: Any, assembly: Any, seconds: float) -> None:
    """Turn the wanted velocity into one that the contacts allow, by sequential impulses on a unit mass."""
    vx, vy, spin, turning = assembly.wanted_vx, assembly.wanted_vy, assembly.wanted_spin, assembly.inverse_inertia
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for index in range(lane.contact_count):
            contact = lane.contacts[index]
            nx, ny, arm = contact.nx, contact.ny, contact.normal_arm
            slack = vx * nx + vy * ny + spin * arm + max(contact.gap, contact.gap * _PUSH_OUT) / seconds
            if slack >= 0 and contact.normal_impulse == 0:
                continue
            impulse = max(-slack / (1 + turning * arm * arm), -contact.normal_impulse)
            contact.normal_impulse += impulse
            vx, vy, spin = vx + impulse * nx, vy + impulse * ny, spin + impulse * arm * turning
            change += abs(impulse)

            arm, grip = contact.tangent_arm, contact.friction * contact.normal_impulse
            # A free mover's motor holds its heading, so its rim does not drive it along a wall.
            slip = vy * nx - vx * ny + (spin * arm if turning > 0 else 0.0)
            total = min(max(contact.tangent_impulse - slip / (1 + turning * arm * arm), -grip), grip)
            impulse, contact.tangent_impulse = total - contact.tangent_impulse, total
            vx, vy, spin = vx - impulse * ny, vy + impulse * nx, spin + impulse * arm * turning
            change += abs(impulse)
        if change < _SETTLED:
            break
    # In a wedge the sweeps may not settle. Then the assembly stops short rather than sink in.
    share = 1.0
    for index in range(lane.contact_count):
        contact = lane.contacts[index]
        closing = -(vx * contact.nx + vy * contact.ny + spin * contact.normal_arm) * seconds
        allowed = max(contact.gap + _MOST_DEPTH, 1e-9)
        if closing * share > allowed:
            share = allowed / closing
    assembly.vx, assembly.vy, assembly.spin = vx * share, vy * share, spin * share
