"""Drawing the items' attributes and the starting poses from a split's ranges."""

import math
from typing import Any, NamedTuple

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import below, uniform
from decisiongym.envs.moving_out.geometry import gap_to, give_shape, place, room_in_goals
from decisiongym.envs.moving_out.shapes import SHAPES, UNIT_REACH
from decisiongym.envs.moving_out.state import FIRST_ITEM

_SHIFT = 0.05  # Less than any body's way through a wall.
_LEAST_GAP, _MOST_DRAWS = 0.004, 200


class Ranges(NamedTuple):
    """Scales and masses are factors on the map's own."""

    shapes: tuple[str, ...]
    scales: tuple[float, float]
    masses: tuple[float, float]


_SEEN = ("square", "pentagon", "octagon", "circle", "star")
RANGES = {
    "train": Ranges(_SEEN, (0.85, 1.0), (0.8, 1.2)),
    "validation": Ranges((*_SEEN, "hexagon"), (1.0, 1.04), (1.2, 1.3)),
    "test": Ranges(SHAPES, (1.04, 1.12), (1.3, 1.6)),
}


@kernel
def _between(lane: Any, low: float, high: float) -> float:
    return low + (high - low) * uniform(lane)


@kernel
def _is_clear(lane: Any, index: int, x: float, y: float, reach: float) -> bool:
    """Whether a circle there touches no other body."""
    gap = min(lane.half_width - abs(x), lane.half_height - abs(y))
    for other in range(lane.body_count):
        if other != index:
            gap = min(gap, gap_to(lane.bodies[other], x, y)[0])
    return gap > reach + _LEAST_GAP


@kernel
def randomise(params: Any, lane: Any) -> None:
    """Redraw each body until it fits among the others. One that never does stays as the map has it."""
    for index in range(FIRST_ITEM + lane.item_count):
        body = lane.bodies[index]
        for _ in range(_MOST_DRAWS):
            x, y = body.x + _between(lane, -_SHIFT, _SHIFT), body.y + _between(lane, -_SHIFT, _SHIFT)
            shape, scale = int(body.shape), body.scale
            if index >= FIRST_ITEM:
                shape = params.shapes[below(lane, len(params.shapes))]
                scale *= _between(lane, params.scales[0], params.scales[1])
                if not body.delivered and room_in_goals(lane, x, y, x, y) >= 0:
                    continue
            if _is_clear(lane, index, x, y, UNIT_REACH[shape] * scale):
                body.x, body.y, body.angle = x, y, _between(lane, -math.pi, math.pi)
                body.cos, body.sin = math.cos(body.angle), math.sin(body.angle)
                give_shape(body, shape, scale)
                place(body)
                break
        if index >= FIRST_ITEM:
            body.mass *= _between(lane, params.masses[0], params.masses[1])
