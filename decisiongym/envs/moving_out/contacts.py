"""Speculative contacts: a body may close a gap within a substep, and no more.

Each assembly is solved alone, against a world that stands still. Where the other moves too, each may close half of
the gap between them. So no mover shoves the other, and the outcome does not depend on their order.
"""

import math

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.geometry import clamp, has_bit, is_near_box, nearest_edge
from decisiongym.envs.moving_out.shapes import STAR
from decisiongym.envs.moving_out.state import BORDER_FRICTION, MOST_CONTACTS, NOTHING, Assembly, Body, MovingOutLane

BORDER_BIT = 32
"""The bit of ``assembly.near`` that stands for the arena's border."""
_BODY_BITS = (1 << BORDER_BIT) - 1

_LEAST_SKIN = 0.002  # Keeps two polygons' corners outside each other, where their normals are well defined.
_MOST_DEPTH = 0.002  # How far an assembly may sink into something.
_PUSH_OUT = 0.25  # The share of an overlap that a substep undoes.
_MOST_SWEEPS = 12
_SETTLED = 1e-4  # The solver stops once a sweep changes the impulses by less than this.


@kernel
def _add_contact(
    lane: MovingOutLane, assembly: Assembly, x: float, y: float, nx: float, ny: float, gap: float, friction: float
) -> None:
    """Note a contact at (x, y) with the normal (nx, ny). If there is no room, the widest gap is left out."""
    slot = lane.contact_count
    if slot < MOST_CONTACTS:
        lane.contact_count += 1
    else:
        slot = 0
        for index in range(MOST_CONTACTS):
            if lane.contacts[index].gap > lane.contacts[slot].gap:
                slot = index
        if lane.contacts[slot].gap < gap:
            return
    arm_x = x - assembly.x
    arm_y = y - assembly.y
    contact = lane.contacts[slot]
    contact.nx = nx
    contact.ny = ny
    contact.gap = gap
    contact.friction = friction
    contact.normal_arm = arm_x * ny - arm_y * nx
    contact.tangent_arm = arm_x * nx + arm_y * ny
    contact.normal_impulse = 0.0
    contact.tangent_impulse = 0.0


@kernel
def _touch_border(lane: MovingOutLane, assembly: Assembly, body: Body, margin: float) -> None:
    """Add a contact for each corner of the body that is within the margin of a side of the arena."""
    friction = body.friction * BORDER_FRICTION
    for corner in range(body.corner_count):
        x = body.corners[corner, 0]
        y = body.corners[corner, 1]
        for axis in range(2):
            if axis == 0:
                nx, ny = -math.copysign(1.0, x), 0.0
                gap = lane.half_width - abs(x) - body.skin
            else:
                nx, ny = 0.0, -math.copysign(1.0, y)
                gap = lane.half_height - abs(y) - body.skin
            if gap < margin:
                _add_contact(lane, assembly, x - nx * body.skin, y - ny * body.skin, nx, ny, gap, friction)


@kernel
def _touch_body(lane: MovingOutLane, assembly: Assembly, body: Body, other: Body, margin: float, share: float) -> None:
    """Add the contacts of a member with another body. The assembly may close ``share`` of a gap.

    The first pass tries the member's corners against the other's edges, and the second exchanges their parts.
    """
    skins = max(body.skin + other.skin, _LEAST_SKIN)
    friction = body.friction * other.friction
    for side in range(2):
        is_own_corner = side == 0
        cornered = body if is_own_corner else other
        edged = other if is_own_corner else body
        sign = 1.0 if is_own_corner else -1.0

        # A disc's centre against a convex body says it all, so the pass the other way round would add nothing.
        is_convex_on_disc = edged.corner_count == 1 and cornered.shape != STAR
        if is_convex_on_disc and (cornered.corner_count > 1 or not is_own_corner):
            continue

        edges_to_touch = 2 if edged.shape == STAR else 1  # A corner in a star's notch can touch both its sides.
        for corner in range(cornered.corner_count):
            x = cornered.corners[corner, 0]
            y = cornered.corners[corner, 1]
            if not is_near_box(edged, x, y, margin / share + cornered.skin + _LEAST_SKIN):
                continue
            skipped_parity = NOTHING
            for _ in range(edges_to_touch):
                distance, nx, ny, edge = nearest_edge(edged, x, y, skipped_parity)
                gap = (distance - skins) * share
                if gap >= margin:
                    break
                # The contact lies on the member's outline, this far from the corner.
                offset = cornered.skin if is_own_corner else distance - edged.skin
                _add_contact(lane, assembly, x - nx * offset, y - ny * offset, sign * nx, sign * ny, gap, friction)
                if distance < 0:
                    break
                skipped_parity = edge & 1


@kernel
def find_contacts(lane: MovingOutLane, assembly: Assembly, moving: int, seconds: float) -> None:
    """Fill ``lane.contacts`` for a substep of this length. ``moving`` has a bit for each body that is in motion."""
    lane.contact_count = 0
    margin = assembly.speed_limit * seconds + _MOST_DEPTH
    for member in range(assembly.count):
        body = lane.bodies[assembly.members[member]]
        if has_bit(assembly.near[member], BORDER_BIT):
            _touch_border(lane, assembly, body, margin)
        near_bodies = assembly.near[member] & _BODY_BITS
        index = 0
        while near_bodies >> index:
            if has_bit(near_bodies, index):
                share = 0.5 if has_bit(moving, index) else 1.0
                _touch_body(lane, assembly, body, lane.bodies[index], margin, share)
            index += 1


@kernel
def _solve_impulses(lane: MovingOutLane, assembly: Assembly, seconds: float) -> tuple[float, float, float]:
    """The velocity (vx, vy, spin) after sequential impulses at the contacts, on a unit mass."""
    vx = assembly.wanted_vx
    vy = assembly.wanted_vy
    spin = assembly.wanted_spin
    inverse_inertia = assembly.inverse_inertia
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        for index in range(lane.contact_count):
            contact = lane.contacts[index]
            nx = contact.nx
            ny = contact.ny

            # Along the normal, push until no more than the gap closes. The summed impulse never pulls.
            arm = contact.normal_arm
            slack = vx * nx + vy * ny + spin * arm + max(contact.gap, contact.gap * _PUSH_OUT) / seconds
            if slack >= 0 and contact.normal_impulse == 0:
                continue
            impulse = max(-slack / (1 + inverse_inertia * arm * arm), -contact.normal_impulse)
            contact.normal_impulse += impulse
            vx += impulse * nx
            vy += impulse * ny
            spin += impulse * arm * inverse_inertia
            change += abs(impulse)

            # Along the tangent, stop the slip as far as Coulomb friction can. A free mover's motor holds its
            # heading, so its rim does not drive it along a wall.
            arm = contact.tangent_arm
            rim_speed = spin * arm if inverse_inertia > 0 else 0.0
            slip = vy * nx - vx * ny + rim_speed
            grip = contact.friction * contact.normal_impulse
            total = clamp(contact.tangent_impulse - slip / (1 + inverse_inertia * arm * arm), -grip, grip)
            impulse = total - contact.tangent_impulse
            contact.tangent_impulse = total
            vx -= impulse * ny
            vy += impulse * nx
            spin += impulse * arm * inverse_inertia
            change += abs(impulse)
        if change < _SETTLED:
            break
    return vx, vy, spin


@kernel
def resolve_contacts(lane: MovingOutLane, assembly: Assembly, seconds: float) -> None:
    """Set the assembly's velocity to what the contacts leave of the one that it wants."""
    vx, vy, spin = _solve_impulses(lane, assembly, seconds)
    # In a wedge the sweeps may not settle. Then the assembly stops short rather than sink in.
    share = 1.0
    for index in range(lane.contact_count):
        contact = lane.contacts[index]
        closing = -(vx * contact.nx + vy * contact.ny + spin * contact.normal_arm) * seconds
        allowed = max(contact.gap + _MOST_DEPTH, 1e-9)
        if closing * share > allowed:
            share = allowed / closing
    assembly.vx = vx * share
    assembly.vy = vy * share
    assembly.spin = spin * share
