"""The shapes and sizes of items, in the order of the original's one-hot codes."""

import math

import numpy as np

SHAPES = ("triangle", "square", "pentagon", "hexagon", "octagon", "circle", "star", "rectangle")
CIRCLE, STAR = SHAPES.index("circle"), SHAPES.index("star")
MOST_CORNERS = 10

SIZES = ("small", "middle", "large")
SMALL, MIDDLE, LARGE = range(3)
USUAL_SCALE = np.array([0.06, 0.11, 0.17])
USUAL_MASS = np.array([0.1, 0.5, 0.5])


def _ring(radii: list[float]) -> np.ndarray:
    angles = 2 * np.pi * np.arange(len(radii)) / len(radii)
    return np.stack([-np.sin(angles), np.cos(angles)], axis=1) * np.array(radii)[:, None]


def _regular(sides: int) -> np.ndarray:
    """With the unit circle's area."""
    return _ring([math.sqrt(2 * math.pi / (sides * math.sin(2 * math.pi / sides)))] * sides)


_SQUARE = math.sqrt(math.pi) / 2 * np.array([(1.0, 1.0), (-1, 1), (-1, -1), (1, -1)])
UNIT_OUTLINES = (
    0.8 * _regular(3),
    _SQUARE,
    _regular(5),
    _regular(6),
    _regular(8),
    np.zeros((1, 2)),  # A circle is a point with a thick skin.
    _ring([1.3, 0.65] * 5),
    _SQUARE * (1, 0.5),
)
"""Each shape's corners at scale 1, anticlockwise."""

CORNER_COUNTS = np.array([len(outline) for outline in UNIT_OUTLINES])
UNIT_CORNERS = np.array([np.pad(outline, ((0, MOST_CORNERS - len(outline)), (0, 0))) for outline in UNIT_OUTLINES])
UNIT_REACH = np.array([np.hypot(*outline.T).max() or 1.0 for outline in UNIT_OUTLINES])
"""The radius of the circle around each shape."""
