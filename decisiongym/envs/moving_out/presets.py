"""The twelve built-in maps. Boxes are (left, bottom, right, top)."""

import math
from collections.abc import Sequence

from decisiongym.envs.moving_out.maps import Box, Item, Map, Pose
from decisiongym.envs.moving_out.shapes import SIZES, USUAL_MASS, USUAL_SCALE

_UP, _LEFT, _DOWN, _RIGHT = 0.0, math.pi / 2, math.pi, -math.pi / 2
_Corners = tuple[float, float, float, float]


def _item(size: str, shape: str, x: float, y: float, angle: float = 0.0, scale: float | None = None) -> Item:
    usual = SIZES.index(size)
    return Item(Pose(x, y, angle), shape, size, scale or float(USUAL_SCALE[usual]), float(USUAL_MASS[usual]))


def _map(
    movers: Sequence[tuple[float, float, float]], items: list[Item], walls: list[_Corners], goals: list[_Corners]
) -> Map:
    first, second = (Pose(*pose) for pose in movers)
    return Map((1.2, 1.2), (first, second), tuple(items), tuple(Box(*w) for w in walls), tuple(Box(*g) for g in goals))


_COORDINATION = {
    # Neither mover fits through the hatch, so every item changes hands.
    "hatch": _map(
        [(-0.5, 0.0, _LEFT), (0.6, 0.0, _LEFT)],
        [
            _item("small", "circle", -0.9, 0.6),
            _item("small", "pentagon", -0.95, -0.1, 0.4),
            _item("small", "square", -0.75, -0.7, 0.3),
        ],
        [(-0.02, 0.115, 0.02, 1.2), (-0.02, -1.2, 0.02, -0.115)],
        [(0.6, 0.4, 1.2, 1.2)],
    ),
    "doorway": _map(
        [(-0.6, 0.5, _DOWN), (0.6, 0.5, _DOWN)],
        [
            _item("small", "star", -0.9, -0.6, 0.2),
            _item("small", "hexagon", -0.35, -0.9),
            _item("small", "square", 0.35, -0.85, 0.5),
            _item("small", "triangle", 0.9, -0.55, 1.0),
        ],
        [(-1.2, -0.08, -0.2, 0.08), (0.2, -0.08, 1.2, 0.08)],
        [(-0.45, 0.75, 0.45, 1.2)],
    ),
    "switchback": _map(
        [(-0.3, 0.8, _RIGHT), (0.3, -0.8, _RIGHT)],
        [
            _item("small", "octagon", 0.6, 0.95),
            _item("small", "square", 0.95, 0.85, 0.7),
            _item("small", "circle", 0.75, 0.55),
        ],
        [(-0.7, 0.22, 1.2, 0.28), (-1.2, -0.28, 0.7, -0.22)],
        [(-0.5, -1.2, 0.2, -0.6)],
    ),
    "two-lanes": _map(
        [(-0.8, 0.0, _UP), (0.85, -0.05, _UP)],
        [
            _item("small", "pentagon", 0.8, 0.9),
            _item("small", "rectangle", 1.0, 0.45, 0.5),
            _item("small", "star", 1.0, -0.5),
            _item("small", "circle", 0.75, -0.9),
        ],
        [(-0.4, 0.72, 0.4, 1.2), (-0.4, -0.3, 0.4, 0.3), (-0.4, -1.2, 0.4, -0.72)],
        [(-1.2, -0.4, -0.75, 0.4)],
    ),
}

_AWARENESS = {
    "lend-a-hand": _map(
        [(-0.5, 0.3, _DOWN), (0.5, 0.3, _DOWN)],
        [
            _item("large", "octagon", -0.5, -0.5),
            _item("middle", "square", 0.55, -0.55, 0.3),
            _item("small", "circle", 0.95, 0.1),
        ],
        [],
        [(-0.8, 0.6, 0.8, 1.2)],
    ),
    "two-rooms": _map(
        [(-0.25, 0.2, _LEFT), (0.25, 0.2, _RIGHT)],
        [
            _item("middle", "hexagon", -0.7, 0.7),
            _item("middle", "star", 0.7, 0.7, 0.3),
            _item("small", "square", -0.95, -0.05, 0.4),
            _item("small", "pentagon", 0.95, -0.05),
        ],
        [(-0.03, 0.45, 0.03, 1.2), (-1.2, -0.36, -0.5, -0.3), (0.5, -0.36, 1.2, -0.3)],
        [(-0.6, -1.2, 0.6, -0.65)],
    ),
    # The small items bar the way out of the room.
    "clear-the-way": _map(
        [(0.3, 0.6, _LEFT), (0.3, -0.6, _LEFT)],
        [
            _item("large", "pentagon", -0.7, 0.0, 0.3),
            _item("small", "square", -0.1, 0.15, 0.2),
            _item("small", "octagon", -0.1, -0.15),
        ],
        [(-0.13, 0.36, -0.07, 1.2), (-0.13, -1.2, -0.07, -0.36)],
        [(0.6, -0.7, 1.2, 0.7)],
    ),
    # Only one mover can reach the middle item until it has been dragged out.
    "alcove": _map(
        [(-0.5, -0.2, _UP), (0.5, -0.2, _UP)],
        [
            _item("middle", "circle", 0.0, 0.95),
            _item("small", "triangle", -0.85, 0.35),
            _item("small", "hexagon", 0.85, 0.35),
        ],
        [(-1.2, 0.75, -0.2, 1.2), (0.2, 0.75, 1.2, 1.2)],
        [(-0.5, -1.2, 0.5, -0.65)],
    ),
}

_CONSISTENCY = {
    "corner": _map(
        [(-0.95, -0.2, _UP), (-0.5, -0.2, _UP)],
        [_item("large", "square", -0.7, 0.5, 0.2)],
        [(-0.2, -0.3, 1.2, 1.2)],
        [(0.4, -1.2, 1.2, -0.3)],
    ),
    "sofa": _map(
        [(-0.6, -0.4, _DOWN), (0.6, -0.4, _DOWN)],
        [_item("large", "rectangle", 0.0, -0.7, 0.0, 0.28)],
        [(-1.2, -0.03, 0.1, 0.03), (0.62, -0.03, 1.2, 0.03)],
        [(-1.0, 0.5, -0.1, 1.2)],
    ),
    "slalom": _map(
        [(-0.9, -0.75, _RIGHT), (0.2, -0.8, _LEFT)],
        [_item("large", "hexagon", -0.4, -0.8)],
        [(-1.2, -0.42, 0.45, -0.36), (-0.45, 0.36, 1.2, 0.42)],
        [(0.3, 0.45, 1.2, 1.2)],
    ),
    "pillar": _map(
        [(-0.2, -0.6, _LEFT), (0.2, -0.6, _RIGHT)],
        [_item("large", "star", -0.7, -0.7, 0.3), _item("large", "triangle", 0.7, -0.7)],
        [(-0.3, -0.2, 0.3, 0.2)],
        [(-0.6, 0.6, 0.6, 1.2)],
    ),
}

PRESETS = _COORDINATION | _AWARENESS | _CONSISTENCY
MODES = {"coordination": tuple(_COORDINATION), "awareness": tuple(_AWARENESS), "consistency": tuple(_CONSISTENCY)}
"""The names of the built-in maps, by what they ask of a team."""
