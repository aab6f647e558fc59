"""Where bodies are, and how far a point is from one."""

import math
from typing import Any

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.shapes import CIRCLE, CORNER_COUNTS, UNIT_CORNERS, UNIT_REACH
from decisiongym.envs.moving_out.state import FIRST_ITEM, GOAL_MARGIN, HAND_OFFSET, HAND_RANGE, NOTHING

_TINY = 1e-12


@kernel
def length(x: float, y: float) -> float:
    """Several times faster than ``math.hypot``."""
    return math.sqrt(x * x + y * y)


@kernel
def wrapped(angle: float) -> float:
    """The same angle within ±π."""
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@kernel
def course_of(x: float, y: float) -> float:
    """The heading that faces along (x, y)."""
    return math.atan2(-x, y)


@kernel
def give_shape(body: Any, shape: int, scale: float) -> None:
    """Set what follows from a shape and a scale. The body must then be placed."""
    body.shape, body.scale = shape, scale
    body.corner_count, body.reach = CORNER_COUNTS[shape], UNIT_REACH[shape] * scale
    body.skin = scale if shape == CIRCLE else 0.0


@kernel
def place(body: Any) -> None:
    """Bring the corners and the bounding box of a mover or an item up to date with its pose."""
    left, bottom, right, top = math.inf, math.inf, -math.inf, -math.inf
    for corner in range(body.corner_count):
        across, ahead = UNIT_CORNERS[body.shape, corner, 0], UNIT_CORNERS[body.shape, corner, 1]
        x = body.x + body.scale * (body.cos * across - body.sin * ahead)
        y = body.y + body.scale * (body.sin * across + body.cos * ahead)
        body.corners[corner, 0], body.corners[corner, 1] = x, y
        left, bottom, right, top = min(left, x), min(bottom, y), max(right, x), max(top, y)
    body.left, body.bottom = left - body.skin, bottom - body.skin
    body.right, body.top = right + body.skin, top + body.skin


@kernel
def is_near_box(body: Any, x: float, y: float, margin: float) -> bool:
    """Whether the point lies in the body's bounding box, grown by the margin."""
    return (x > body.left - margin) & (x < body.right + margin) & (y > body.bottom - margin) & (y < body.top + margin)


@kernel
def nearest_edge(body: Any, x: float, y: float, skipped_parity: int) -> tuple[float, float, float, int]:
    """The signed distance from the body's polygon to a point, the outward normal there, and the edge's index.

    The skin is not counted. Edges whose index has the given parity are passed over.
    """
    count = body.corner_count
    if count == 1:
        distance = max(length(x - body.x, y - body.y), _TINY)
        return distance, (x - body.x) / distance, (y - body.y) / distance, 0
    least, away_x, away_y, found, inside = math.inf, 0.0, 0.0, 0, False
    from_x, from_y = body.corners[count - 1, 0], body.corners[count - 1, 1]
    for edge in range(count):
        to_x, to_y = body.corners[edge, 0], body.corners[edge, 1]
        edge_x, edge_y, dx, dy = to_x - from_x, to_y - from_y, x - from_x, y - from_y
        inside ^= ((from_y > y) != (to_y > y)) & ((edge_x * dy > edge_y * dx) == (edge_y > 0))
        share = min(max((dx * edge_x + dy * edge_y) / (edge_x * edge_x + edge_y * edge_y + _TINY), 0.0), 1.0)
        dx, dy = dx - share * edge_x, dy - share * edge_y
        if dx * dx + dy * dy < least and edge & 1 != skipped_parity:
            least, away_x, away_y, found = dx * dx + dy * dy, dx, dy, edge
        from_x, from_y = to_x, to_y
    distance = max(math.sqrt(least), _TINY) * (-1.0 if inside else 1.0)
    return distance, away_x / distance, away_y / distance, found


@kernel
def gap_to(body: Any, x: float, y: float) -> tuple[float, float, float]:
    """The signed distance from the body's outline to a point, and the outward normal there."""
    distance, nx, ny, _ = nearest_edge(body, x, y, NOTHING)
    return distance - body.skin, nx, ny


@kernel
def item_at_hand(lane: Any, seat: int) -> int:
    """The item that a grasp would find."""
    mover, found, least = lane.bodies[seat], NOTHING, HAND_RANGE
    x, y = mover.x - HAND_OFFSET * mover.sin, mover.y + HAND_OFFSET * mover.cos
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        if is_near_box(lane.bodies[index], x, y, HAND_RANGE):
            gap = gap_to(lane.bodies[index], x, y)[0]
            if gap <= least:
                found, least = index, gap
    return found


@kernel
def room_in_goals(lane: Any, left: float, bottom: float, right: float, top: float) -> float:
    """How far a box lies inside the grown goal that holds it best. From 0 up, it counts as delivered."""
    best = -math.inf
    for index in range(lane.goal_count):
        goal = lane.goals[index]
        best = max(best, min(min(left - goal.left, goal.right - right), min(bottom - goal.bottom, goal.top - top)))
    return best + GOAL_MARGIN
