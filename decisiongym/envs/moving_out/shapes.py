"""The shapes and sizes of items, in the order of the original's one-hot codes."""

import math

import numpy as np

SHAPES = ("triangle", "square", "pentagon", "hexagon", "octagon", "circle", "star", "rectangle")
CIRCLE = SHAPES.index("circle")
STAR = SHAPES.index("star")
MOST_CORNERS = 10

SIZES = ("small", "middle", "large")
SMALL, MIDDLE, LARGE = range(3)
USUAL_SCALE = np.array([0.06, 0.11, 0.17])
"""By size, the scale of an item whose map gives none."""
USUAL_MASS = np.array([0.1, 0.5, 0.5])
"""By size, the mass of an item whose map gives none. A heavier item is carried more slowly."""


def _ring(radii: list[float]) -> np.ndarray:
    """Corners at equal angles and at these distances from the origin, the first on the +y axis."""
    angles = 2 * np.pi * np.arange(len(radii)) / len(radii)
    return np.stack([-np.sin(angles), np.cos(angles)], axis=1) * np.array(radii)[:, None]


def _regular_polygon(sides: int) -> np.ndarray:
    """The corners of a regular polygon with the unit circle's area."""
    radius = math.sqrt(2 * math.pi / (sides * math.sin(2 * math.pi / sides)))
    return _ring([radius] * sides)


_SQUARE = math.sqrt(math.pi) / 2 * np.array([(1.0, 1.0), (-1, 1), (-1, -1), (1, -1)])
UNIT_OUTLINES = (
    0.8 * _regular_polygon(3),
    _SQUARE,
    _regular_polygon(5),
    _regular_polygon(6),
    _regular_polygon(8),
    np.zeros((1, 2)),  # A circle is a point with a thick skin.
    _ring([1.3, 0.65] * 5),
    _SQUARE * (1, 0.5),
)
"""Each shape's corners at scale 1, anticlockwise."""

CORNER_COUNTS = np.array([len(outline) for outline in UNIT_OUTLINES])
UNIT_CORNERS = np.array([np.pad(outline, ((0, MOST_CORNERS - len(outline)), (0, 0))) for outline in UNIT_OUTLINES])
"""The outlines padded to one length, as kernels need them."""
UNIT_REACH = np.array([np.hypot(*outline.T).max() or 1.0 for outline in UNIT_OUTLINES])
"""The radius of the circle around each shape."""
