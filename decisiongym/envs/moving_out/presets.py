"""The twelve built-in maps. A mover is (x, y, angle), and a wall or a goal is (left, bottom, right, top)."""

import math

from decisiongym.envs.moving_out.maps import USUAL_ARENA, Box, Item, Map, Pose
from decisiongym.envs.moving_out.shapes import SIZES, USUAL_MASS, USUAL_SCALE

_UP = 0.0
_LEFT = math.pi / 2
_DOWN = math.pi
_RIGHT = -math.pi / 2

_Sides = tuple[float, float, float, float]


def _item(size: str, shape: str, x: float, y: float, angle: float = 0.0, scale: float | None = None) -> Item:
    """An item with its size's usual mass and, unless one is given, its usual scale."""
    size_index = SIZES.index(size)
    if scale is None:
        scale = float(USUAL_SCALE[size_index])
    return Item(Pose(x, y, angle), shape, size, scale, float(USUAL_MASS[size_index]))


def _map(movers: list[tuple[float, float, float]], items: list[Item], walls: list[_Sides], goals: list[_Sides]) -> Map:
    first, second = movers
    return Map(
        arena=USUAL_ARENA,
        movers=(Pose(*first), Pose(*second)),
        items=tuple(items),
        walls=tuple(Box(*sides) for sides in walls),
        goals=tuple(Box(*sides) for sides in goals),
    )


_COORDINATION = {
    # Neither mover fits through the hatch, so every item changes hands.
    "hatch": _map(
        movers=[(-0.5, 0.0, _LEFT), (0.6, 0.0, _LEFT)],
        items=[
            _item("small", "circle", -0.9, 0.6),
            _item("small", "pentagon", -0.95, -0.1, 0.4),
            _item("small", "square", -0.75, -0.7, 0.3),
        ],
        walls=[(-0.02, 0.115, 0.02, 1.2), (-0.02, -1.2, 0.02, -0.115)],
        goals=[(0.6, 0.4, 1.2, 1.2)],
    ),
    "doorway": _map(
        movers=[(-0.6, 0.5, _DOWN), (0.6, 0.5, _DOWN)],
        items=[
            _item("small", "star", -0.9, -0.6, 0.2),
            _item("small", "hexagon", -0.35, -0.9),
            _item("small", "square", 0.35, -0.85, 0.5),
            _item("small", "triangle", 0.9, -0.55, 1.0),
        ],
        walls=[(-1.2, -0.08, -0.2, 0.08), (0.2, -0.08, 1.2, 0.08)],
        goals=[(-0.45, 0.75, 0.45, 1.2)],
    ),
    "switchback": _map(
        movers=[(-0.3, 0.8, _RIGHT), (0.3, -0.8, _RIGHT)],
        items=[
            _item("small", "octagon", 0.6, 0.95),
            _item("small", "square", 0.95, 0.85, 0.7),
            _item("small", "circle", 0.75, 0.55),
        ],
        walls=[(-0.7, 0.22, 1.2, 0.28), (-1.2, -0.28, 0.7, -0.22)],
        goals=[(-0.5, -1.2, 0.2, -0.6)],
    ),
    "two-lanes": _map(
        movers=[(-0.8, 0.0, _UP), (0.85, -0.05, _UP)],
        items=[
            _item("small", "pentagon", 0.8, 0.9),
            _item("small", "rectangle", 1.0, 0.45, 0.5),
            _item("small", "star", 1.0, -0.5),
            _item("small", "circle", 0.75, -0.9),
        ],
        walls=[(-0.4, 0.72, 0.4, 1.2), (-0.4, -0.3, 0.4, 0.3), (-0.4, -1.2, 0.4, -0.72)],
        goals=[(-1.2, -0.4, -0.75, 0.4)],
    ),
}

_AWARENESS = {
    "lend-a-hand": _map(
        movers=[(-0.5, 0.3, _DOWN), (0.5, 0.3, _DOWN)],
        items=[
            _item("large", "octagon", -0.5, -0.5),
            _item("middle", "square", 0.55, -0.55, 0.3),
            _item("small", "circle", 0.95, 0.1),
        ],
        walls=[],
        goals=[(-0.8, 0.6, 0.8, 1.2)],
    ),
    "two-rooms": _map(
        movers=[(-0.25, 0.2, _LEFT), (0.25, 0.2, _RIGHT)],
        items=[
            _item("middle", "hexagon", -0.7, 0.7),
            _item("middle", "star", 0.7, 0.7, 0.3),
            _item("small", "square", -0.95, -0.05, 0.4),
            _item("small", "pentagon", 0.95, -0.05),
        ],
        walls=[(-0.03, 0.45, 0.03, 1.2), (-1.2, -0.36, -0.5, -0.3), (0.5, -0.36, 1.2, -0.3)],
        goals=[(-0.6, -1.2, 0.6, -0.65)],
    ),
    # The small items bar the way out of the room.
    "clear-the-way": _map(
        movers=[(0.3, 0.6, _LEFT), (0.3, -0.6, _LEFT)],
        items=[
            _item("large", "pentagon", -0.7, 0.0, 0.3),
            _item("small", "square", -0.1, 0.15, 0.2),
            _item("small", "octagon", -0.1, -0.15),
        ],
        walls=[(-0.13, 0.36, -0.07, 1.2), (-0.13, -1.2, -0.07, -0.36)],
        goals=[(0.6, -0.7, 1.2, 0.7)],
    ),
    # Only one mover can reach the middle item until it has been dragged out.
    "alcove": _map(
        movers=[(-0.5, -0.2, _UP), (0.5, -0.2, _UP)],
        items=[
            _item("middle", "circle", 0.0, 0.95),
            _item("small", "triangle", -0.85, 0.35),
            _item("small", "hexagon", 0.85, 0.35),
        ],
        walls=[(-1.2, 0.75, -0.2, 1.2), (0.2, 0.75, 1.2, 1.2)],
        goals=[(-0.5, -1.2, 0.5, -0.65)],
    ),
}

_CONSISTENCY = {
    "corner": _map(
        movers=[(-0.95, -0.2, _UP), (-0.5, -0.2, _UP)],
        items=[_item("large", "square", -0.7, 0.5, 0.2)],
        walls=[(-0.2, -0.3, 1.2, 1.2)],
        goals=[(0.4, -1.2, 1.2, -0.3)],
    ),
    "sofa": _map(
        movers=[(-0.6, -0.4, _DOWN), (0.6, -0.4, _DOWN)],
        items=[_item("large", "rectangle", 0.0, -0.7, scale=0.28)],
        walls=[(-1.2, -0.03, 0.1, 0.03), (0.62, -0.03, 1.2, 0.03)],
        goals=[(-1.0, 0.5, -0.1, 1.2)],
    ),
    "slalom": _map(
        movers=[(-0.9, -0.75, _RIGHT), (0.2, -0.8, _LEFT)],
        items=[_item("large", "hexagon", -0.4, -0.8)],
        walls=[(-1.2, -0.42, 0.45, -0.36), (-0.45, 0.36, 1.2, 0.42)],
        goals=[(0.3, 0.45, 1.2, 1.2)],
    ),
    "pillar": _map(
        movers=[(-0.2, -0.6, _LEFT), (0.2, -0.6, _RIGHT)],
        items=[_item("large", "star", -0.7, -0.7, 0.3), _item("large", "triangle", 0.7, -0.7)],
        walls=[(-0.3, -0.2, 0.3, 0.2)],
        goals=[(-0.6, 0.6, 0.6, 1.2)],
    ),
}

PRESETS = _COORDINATION | _AWARENESS | _CONSISTENCY
MODES = {"coordination": tuple(_COORDINATION), "awareness": tuple(_AWARENESS), "consistency": tuple(_CONSISTENCY)}
"""The names of the built-in maps, by what they ask of a team."""
