"""The walkable distance from any point to the nearest goal."""

import functools
import math
from typing import Any

import numpy as np

from decisiongym.core.jit.kernels import kernel
from decisiongym.envs.moving_out.maps import Box

CELL = 0.02
_BERTH = 0.05  # A route keeps this far from walls, so that it uses no gap that a small item could not pass.
_BERTH_PRICE, _WALL_PRICE = 2.0, 200.0  # Finite, so that every point has a distance.
_MOVES = [(dx, dy) for dx in range(4) for dy in range(-3, 4) if math.gcd(dx, dy) == 1 and (dx, dy) != (0, -1)]


def _distance_to(boxes: tuple[Box, ...], x: np.ndarray, y: np.ndarray) -> np.ndarray:
    least = np.full(x.shape, np.inf)
    for box in boxes:
        least = np.minimum(least, np.hypot(x - x.clip(box.left, box.right), y - y.clip(box.bottom, box.top)))
    return least


@functools.lru_cache(maxsize=32)
def distance_field(arena: tuple[float, float], walls: tuple[Box, ...], goals: tuple[Box, ...]) -> np.ndarray:
    """The distance at nodes ``CELL`` apart, as [x, y] from the arena's lower left corner."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import dijkstra

    x, y = np.meshgrid(*(np.arange(int(2 * half / CELL) + 2) * CELL - half for half in arena), indexing="ij")
    to_wall, to_goal = _distance_to(walls, x, y), _distance_to(goals, x, y)
    price = np.select([to_wall < _BERTH - CELL, to_wall < _BERTH], [_WALL_PRICE, _BERTH_PRICE], 1.0)
    nodes: np.ndarray = np.arange(x.size).reshape(x.shape)
    starts, ends, costs = [], [], []
    for dx, dy in _MOVES:
        start = nodes[: len(nodes) - dx, max(-dy, 0) : nodes.shape[1] - max(dy, 0)].ravel()
        end, middle = start + dx * nodes.shape[1] + dy, start + dx // 2 * nodes.shape[1] + int(dy / 2)
        starts.append(start)
        ends.append(end)
        costs.append(CELL * math.hypot(dx, dy) * price.ravel()[[start, middle, end]].max(axis=0))
    graph = coo_array((np.concatenate(costs), (np.concatenate(starts), np.concatenate(ends))), (x.size, x.size))
    sources = nodes[to_goal <= to_goal.min() + 1e-9]
    field = dijkstra(graph.tocsr(), directed=False, indices=sources, min_only=True).reshape(x.shape)
    field.flags.writeable = False
    return field


@kernel
def walkable_distance(field: Any, x: float, y: float) -> float:
    """At a point given from the arena's lower left corner, interpolated between the four nodes around it."""
    across = min(max(x / CELL, 0.0), field.shape[0] - 1.001)
    up = min(max(y / CELL, 0.0), field.shape[1] - 1.001)
    column, row = int(across), int(up)
    across, up = across - column, up - row
    lower = field[column, row] * (1 - across) + field[column + 1, row] * across
    upper = field[column, row + 1] * (1 - across) + field[column + 1, row + 1] * across
    return lower * (1 - up) + upper * up
