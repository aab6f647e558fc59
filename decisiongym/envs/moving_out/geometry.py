"""Where bodies are, and how far a point is from one."""

import math

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.shapes import CIRCLE, CORNER_COUNTS, UNIT_CORNERS, UNIT_REACH
from decisiongym.envs.moving_out.state import (
    FIRST_ITEM,
    GOAL_MARGIN,
    HAND_OFFSET,
    HAND_RANGE,
    NOTHING,
    Body,
    MovingOutLane,
)

_TINY = 1e-12  # Keeps a division away from zero.


@kernel
def length(x: float, y: float) -> float:
    """The length of a vector. This is several times faster than ``math.hypot``."""
    return math.sqrt(x * x + y * y)


@kernel
def clamp(value: float, low: float, high: float) -> float:
    """The nearest number to ``value`` between the limits."""
    return min(max(value, low), high)


@kernel
def wrapped(angle: float) -> float:
    """The same angle within ±π."""
    return angle - 2 * math.pi * math.floor(angle / (2 * math.pi) + 0.5)


@kernel
def course_of(x: float, y: float) -> float:
    """The heading that faces along (x, y)."""
    return math.atan2(-x, y)


@kernel
def has_bit(bits: int, index: int) -> bool:
    """Whether a set of bodies, kept as one bit for each, has the body of this index."""
    return (bits >> index) & 1 == 1


@kernel
def set_angle(body: Body, angle: float) -> None:
    """Set a body's angle, with its cosine and sine."""
    body.angle = angle
    body.cos = math.cos(angle)
    body.sin = math.sin(angle)


@kernel
def set_shape(body: Body, shape: int, scale: float) -> None:
    """Set a body's shape and scale, and what follows from them. It must then be placed."""
    body.shape = shape
    body.scale = scale
    body.corner_count = CORNER_COUNTS[shape]
    body.reach = UNIT_REACH[shape] * scale
    body.skin = scale if shape == CIRCLE else 0.0


@kernel
def place(body: Body) -> None:
    """Bring the corners and the bounding box of a mover or an item up to date with its pose."""
    left = bottom = math.inf
    right = top = -math.inf
    for corner in range(body.corner_count):
        across = UNIT_CORNERS[body.shape, corner, 0]
        ahead = UNIT_CORNERS[body.shape, corner, 1]
        x = body.x + body.scale * (body.cos * across - body.sin * ahead)
        y = body.y + body.scale * (body.sin * across + body.cos * ahead)
        body.corners[corner, 0] = x
        body.corners[corner, 1] = y
        left = min(left, x)
        bottom = min(bottom, y)
        right = max(right, x)
        top = max(top, y)
    body.left = left - body.skin
    body.bottom = bottom - body.skin
    body.right = right + body.skin
    body.top = top + body.skin


@kernel
def is_near_box(body: Body, x: float, y: float, margin: float) -> bool:
    """Whether the point lies in the body's bounding box, grown by the margin."""
    # ``&`` compiles without the branches of ``and``.
    return (x > body.left - margin) & (x < body.right + margin) & (y > body.bottom - margin) & (y < body.top + margin)


@kernel
def nearest_edge(body: Body, x: float, y: float, skipped_parity: int) -> tuple[float, float, float, int]:
    """The signed distance from the body's polygon to a point, the outward normal there, and the edge's index.

    The skin is not counted. Edges whose index has the given parity are passed over; ``NOTHING`` skips none.
    """
    count = body.corner_count
    if count == 1:
        distance = max(length(x - body.x, y - body.y), _TINY)
        return distance, (x - body.x) / distance, (y - body.y) / distance, 0

    nearest = 0
    least_square = math.inf
    away_x = away_y = 0.0
    inside = False
    start_x = body.corners[count - 1, 0]
    start_y = body.corners[count - 1, 1]
    for edge in range(count):
        end_x = body.corners[edge, 0]
        end_y = body.corners[edge, 1]
        edge_x = end_x - start_x
        edge_y = end_y - start_y
        dx = x - start_x
        dy = y - start_y

        # The point is inside if a ray from it along +x crosses an odd number of edges.
        spans_ray = (start_y > y) != (end_y > y)
        lies_ahead = (edge_x * dy > edge_y * dx) == (edge_y > 0)
        inside ^= spans_ray & lies_ahead

        # From here on, (dx, dy) leads to the point from the nearest point of this edge.
        share = clamp((dx * edge_x + dy * edge_y) / (edge_x * edge_x + edge_y * edge_y + _TINY), 0.0, 1.0)
        dx -= share * edge_x
        dy -= share * edge_y
        square = dx * dx + dy * dy
        if square < least_square and edge & 1 != skipped_parity:
            nearest = edge
            least_square = square
            away_x = dx
            away_y = dy
        start_x = end_x
        start_y = end_y

    distance = max(math.sqrt(least_square), _TINY)
    if inside:
        distance = -distance
    return distance, away_x / distance, away_y / distance, nearest


@kernel
def gap_and_normal(body: Body, x: float, y: float) -> tuple[float, float, float]:
    """The signed distance from the body's outline to a point, and the outward normal there."""
    distance, nx, ny, _ = nearest_edge(body, x, y, NOTHING)
    return distance - body.skin, nx, ny


@kernel
def gap_to(body: Body, x: float, y: float) -> float:
    """The signed distance from the body's outline to a point."""
    distance, _, _, _ = nearest_edge(body, x, y, NOTHING)
    return distance - body.skin


@kernel
def gap_to_border(lane: MovingOutLane, x: float, y: float) -> float:
    """How far a point lies inside the arena."""
    return min(lane.half_width - abs(x), lane.half_height - abs(y))


@kernel
def item_at_hand(lane: MovingOutLane, seat: int) -> int:
    """The index of the item that a grasp by this seat would find, or ``NOTHING``."""
    mover = lane.bodies[seat]
    hand_x = mover.x - HAND_OFFSET * mover.sin
    hand_y = mover.y + HAND_OFFSET * mover.cos
    nearest = NOTHING
    least_gap = HAND_RANGE
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        item = lane.bodies[index]
        if is_near_box(item, hand_x, hand_y, HAND_RANGE):
            gap = gap_to(item, hand_x, hand_y)
            if gap <= least_gap:
                nearest = index
                least_gap = gap
    return nearest


@kernel
def room_in_goals(lane: MovingOutLane, left: float, bottom: float, right: float, top: float) -> float:
    """How far a box lies inside the grown goal that holds it best. From 0 up, it counts as delivered."""
    most_room = -math.inf
    for index in range(lane.goal_count):
        goal = lane.goals[index]
        room_in_x = min(left - goal.left, goal.right - right)
        room_in_y = min(bottom - goal.bottom, goal.top - top)
        most_room = max(most_room, min(room_in_x, room_in_y))
    return most_room + GOAL_MARGIN
