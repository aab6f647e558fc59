"""The walkable distance from any point to the nearest goal."""

import functools
import math

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.maps import Box

CELL = 0.02
"""The distance between neighbouring nodes of the grid."""

_CLEARANCE = 0.05  # A route keeps this far from walls, so that it uses no gap that a small item could not pass.
# Factors on the length of a route's parts. They are finite, so that every point has a distance.
_NEAR_WALL_PRICE = 2.0
_IN_WALL_PRICE = 200.0
# The steps between nodes: one of each opposite pair of directions that reach at most three cells far.
_MOVES = [(dx, dy) for dx in range(4) for dy in range(-3, 4) if math.gcd(dx, dy) == 1 and (dx, dy) != (0, -1)]


def _distance_to(boxes: tuple[Box, ...], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The straight distance from each point to the nearest box."""
    least = np.full(x.shape, np.inf)
    for box in boxes:
        least = np.minimum(least, np.hypot(x - x.clip(box.left, box.right), y - y.clip(box.bottom, box.top)))
    return least


def _edges(price: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The flat start nodes, end nodes and costs of a grid's edges. An edge pays the highest price on its way."""
    width, height = price.shape
    nodes = np.arange(price.size).reshape(width, height)
    starts = []
    ends = []
    costs = []
    for dx, dy in _MOVES:
        start = nodes[: width - dx, max(-dy, 0) : height - max(dy, 0)].ravel()
        middle = start + dx // 2 * height + int(dy / 2)
        end = start + dx * height + dy
        starts.append(start)
        ends.append(end)
        costs.append(CELL * math.hypot(dx, dy) * price.ravel()[[start, middle, end]].max(axis=0))
    return np.concatenate(starts), np.concatenate(ends), np.concatenate(costs)


@functools.lru_cache(maxsize=32)
def distance_field(arena: tuple[float, float], walls: tuple[Box, ...], goals: tuple[Box, ...]) -> np.ndarray:
    """The distance at nodes ``CELL`` apart, indexed [x, y] from the arena's lower left corner. It is read-only."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    x_axis, y_axis = (np.arange(int(2 * half / CELL) + 2) * CELL - half for half in arena)
    x, y = np.meshgrid(x_axis, y_axis, indexing="ij")
    to_wall = _distance_to(walls, x, y)
    price = np.select([to_wall < _CLEARANCE - CELL, to_wall < _CLEARANCE], [_IN_WALL_PRICE, _NEAR_WALL_PRICE], 1.0)
    starts, ends, costs = _edges(price)
    graph = coo_array((costs, (starts, ends)), (x.size, x.size)).tocsr()

    to_goal = _distance_to(goals, x, y)
    sources = np.flatnonzero(to_goal <= to_goal.min() + 1e-9)
    field = dijkstra(graph, directed=False, indices=sources, min_only=True).reshape(x.shape)
    field.flags.writeable = False
    return field


@kernel
def bilinear(field: np.ndarray, across: float, up: float) -> float:
    """A grid's value at a fractional index, interpolated between the four nodes around it."""
    column = int(across)
    row = int(up)
    right_share = across - column
    upper_share = up - row
    lower = field[column, row] * (1 - right_share) + field[column + 1, row] * right_share
    upper = field[column, row + 1] * (1 - right_share) + field[column + 1, row + 1] * right_share
    return lower * (1 - upper_share) + upper * upper_share


@kernel
def walkable_distance(field: np.ndarray, x: float, y: float) -> float:
    """The value of a ``distance_field`` at a point that is measured from the arena's lower left corner."""
    # NaN is not above 0, so it never becomes an index.
    across = min(x / CELL, field.shape[0] - 1.001) if x > 0 else 0.0
    up = min(y / CELL, field.shape[1] - 1.001) if y > 0 else 0.0
    return bilinear(field, across, up)
