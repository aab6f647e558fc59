"""What follows from a map's walls and goals alone, and the scratch arrays of the searches on it."""

import functools
from typing import Any

import numpy as np

from decisiongym.agents.moving_out.planner import grid, search
from decisiongym.agents.moving_out.planner.grid import CELL, FAR
from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.moving_out.observations import load_scene
from decisiongym.envs.moving_out.state import FIRST_ITEM, GOAL_MARGIN, LANE, MOVER_RADIUS

_LONGEST_TRAIL, _DEEP = 1024, 0.35
_THROUGH_WALLS = 100.0  # A price, so that costs stay finite.


@compiled
def load(lanes: Any, row: Any) -> None:
    """Make ``lanes[0]`` the scene in the row."""
    load_scene(lanes[0], row)


class Floor:
    """Nothing in it depends on an earlier thought, so all lanes on one map share it."""

    def __init__(self, row: np.ndarray) -> None:
        self.lanes = np.zeros(1, LANE)
        load(self.lanes, row)
        lane = self.lanes[0]
        self.halves = float(lane["half_width"]), float(lane["half_height"])
        axes = [np.arange(int(2 * half / CELL + 1.999)) * CELL - half for half in self.halves]
        self.x, self.y = np.meshgrid(*axes, indexing="ij")
        self.clearance = np.minimum(self.halves[0] - abs(self.x), self.halves[1] - abs(self.y)).clip(max=FAR)
        self.rim = np.where(self.clearance < CELL / 4, np.inf, 0.0)
        grid.stamp(self.lanes, -1 << FIRST_ITEM + int(lane["item_count"]), self.clearance)
        self.goal_rooms = [
            GOAL_MARGIN + np.min([self.x - left, self.y - bottom, right - self.x, top - self.y], axis=0)
            for left, bottom, right, top in lane["goals"][: lane["goal_count"]].tolist()
        ]
        """How far each node lies inside each grown goal."""
        self.goal_room = np.max(self.goal_rooms, axis=0)

        self._queue, self._queued = np.zeros(2 << self.x.size.bit_length(), np.int32), np.zeros(self.x.size, bool)
        self.route_nodes, self.trail = np.zeros((_LONGEST_TRAIL, 3)), np.zeros(_LONGEST_TRAIL, np.int64)
        self.nodes, self.heap = np.zeros(search.MOST_NODES, search.NODE), np.zeros(search.MOST_NODES, np.int64)
        self.costs = np.zeros((*self.x.shape, search.ANGLES), np.float32)

        self._open_price = np.where(self.clearance > CELL / 2, 1.0, _THROUGH_WALLS) + self.rim
        self.to_goal = self.flood(self._open_price, np.where(self.goal_room >= GOAL_MARGIN, 0.0, np.inf))
        outside = (self.goal_room < 0) & (self.clearance > MOVER_RADIUS)
        self.inside_goal = self.flood(self._open_price, np.where(outside, 0.0, np.inf)).clip(max=_DEEP)
        """How far each node lies from the open floor outside the goals."""
        self.distance_from = functools.lru_cache(256)(self._distance_from)

    def node(self, x: float, y: float) -> tuple[int, int]:
        """The nearest node that is not on the rim."""
        column, row = int((x + self.halves[0]) / CELL + 0.5), int((y + self.halves[1]) / CELL + 0.5)
        return min(max(column, 1), self.x.shape[0] - 2), min(max(row, 1), self.x.shape[1] - 2)

    def flood(self, price: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """``cost``, lowered in place to the cheapest way from its finite nodes."""
        grid.flood(price.reshape(-1), cost.reshape(-1), cost.shape[1], self._queue, self._queued)
        return cost

    def _distance_from(self, node: tuple[int, int]) -> np.ndarray:
        cost = np.full(self.x.shape, np.inf)
        cost[node] = 0.0
        return self.flood(self._open_price, cost).clip(max=1e3)
