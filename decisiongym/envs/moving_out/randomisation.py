"""Drawing the items' attributes and the starting poses from a split's ranges."""

import math
from typing import NamedTuple

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import below, uniform
from decisiongym.envs.moving_out.geometry import gap_to, gap_to_border, place, room_in_goals, set_angle, set_shape
from decisiongym.envs.moving_out.shapes import SHAPES, UNIT_REACH
from decisiongym.envs.moving_out.state import FIRST_ITEM, MovingOutLane, MovingOutParams

_MOST_SHIFT = 0.05  # Less than any body's way through a wall.
_LEAST_GAP = 0.004
_MOST_DRAWS = 200


class Ranges(NamedTuple):
    """What the items of one split are drawn from."""

    shapes: tuple[str, ...]
    scales: tuple[float, float]
    """The least and the greatest factor on the map's own scale."""
    masses: tuple[float, float]
    """The least and the greatest factor on the map's own mass."""


_TRAINING_SHAPES = ("square", "pentagon", "octagon", "circle", "star")
RANGES = {
    "train": Ranges(_TRAINING_SHAPES, scales=(0.85, 1.0), masses=(0.8, 1.2)),
    "validation": Ranges((*_TRAINING_SHAPES, "hexagon"), scales=(1.0, 1.04), masses=(1.2, 1.3)),
    "test": Ranges(SHAPES, scales=(1.04, 1.12), masses=(1.3, 1.6)),
}


@kernel
def _draw_between(lane: MovingOutLane, low: float, high: float) -> float:
    return low + (high - low) * uniform(lane)


@kernel
def _is_clear(lane: MovingOutLane, index: int, x: float, y: float, radius: float) -> bool:
    """Whether a circle there touches neither the border nor any body but the one of this index."""
    gap = gap_to_border(lane, x, y)
    for other in range(lane.body_count):
        if other != index:
            gap = min(gap, gap_to(lane.bodies[other], x, y))
    return gap > radius + _LEAST_GAP


@kernel
def randomise(params: MovingOutParams, lane: MovingOutLane) -> None:
    """Redraw each mover and item until it fits among the others. One that never does stays as the map has it."""
    for index in range(FIRST_ITEM + lane.item_count):
        body = lane.bodies[index]
        is_item = index >= FIRST_ITEM
        for _ in range(_MOST_DRAWS):
            x = body.x + _draw_between(lane, -_MOST_SHIFT, _MOST_SHIFT)
            y = body.y + _draw_between(lane, -_MOST_SHIFT, _MOST_SHIFT)
            shape = int(body.shape)
            scale = body.scale
            if is_item:
                shape = params.shapes[below(lane, len(params.shapes))]
                scale *= _draw_between(lane, params.scales[0], params.scales[1])
                if not body.delivered and room_in_goals(lane, x, y, x, y) >= 0:
                    continue  # No draw may deliver an item.
            if _is_clear(lane, index, x, y, UNIT_REACH[shape] * scale):
                body.x = x
                body.y = y
                set_angle(body, _draw_between(lane, -math.pi, math.pi))
                set_shape(body, shape, scale)
                place(body)
                break
        if is_item:
            body.mass *= _draw_between(lane, params.masses[0], params.masses[1])
