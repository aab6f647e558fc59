"""What follows from a map's walls and goals alone, and the scratch arrays of the searches on it."""

import functools

import numpy as np

from decisiongym.agents.moving_out.planner import grid, search
from decisiongym.agents.moving_out.planner.grid import CELL, FAR
from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.moving_out.scenes import load_scene
from decisiongym.envs.moving_out.state import FIRST_ITEM, GOAL_MARGIN, LANE, MOVER_RADIUS

_LONGEST_ROUTE = 1024  # In nodes.
_MOST_GOAL_DEPTH = 0.35
_THROUGH_WALLS_PRICE = 100.0  # Finite, so that every node has a cost.


@compiled
def _load_first_lane(lanes: np.ndarray, row: np.ndarray) -> None:
    load_scene(lanes[0], row)


class Floor:
    """The grid over one map. Nothing in it depends on an earlier plan, so all lanes on that map share it.

    Each field is an array with a value for each node, indexed [column, row]. A price is a factor on the length of a
    walk through a node, and a cost is the sum of such lengths.
    """

    def __init__(self, row: np.ndarray) -> None:
        self.lanes = np.zeros(1, LANE)
        """One lane, which holds the scene that was loaded last."""
        lane = self.load(row)
        self.half_width = float(lane["half_width"])
        self.half_height = float(lane["half_height"])
        self.x, self.y = np.meshgrid(_axis(self.half_width), _axis(self.half_height), indexing="ij")
        self.shape = self.x.shape

        to_border = np.minimum(self.half_width - abs(self.x), self.half_height - abs(self.y))
        self.rim_price = np.where(to_border < CELL / 4, np.inf, 0.0)
        """Added to a price, it keeps a flood inside the grid."""
        self.clearance = to_border.clip(max=FAR)
        """Each node's distance from the border and the walls."""
        first_wall = FIRST_ITEM + int(lane["item_count"])
        grid.stamp(self.lanes, -1 << first_wall, self.clearance)
        self.no_obstacles = np.full(self.shape, FAR)
        """The clearance where nothing is in the way."""

        self.goal_rooms = [
            GOAL_MARGIN + np.min([self.x - left, self.y - bottom, right - self.x, top - self.y], axis=0)
            for left, bottom, right, top in lane["goals"][: lane["goal_count"]].tolist()
        ]
        """How far each node lies inside each grown goal."""
        self.goal_room = np.max(self.goal_rooms, axis=0)

        self._queue = np.zeros(2 << self.x.size.bit_length(), np.int32)
        self._is_queued = np.zeros(self.x.size, bool)
        self.route_nodes = np.zeros(_LONGEST_ROUTE, grid.RouteNode.dtype())
        self.workspace = search.new_workspace(self.shape)

        self._open_price = np.where(self.clearance > CELL / 2, 1.0, _THROUGH_WALLS_PRICE) + self.rim_price
        self.to_goal = self._distance_to(self.goal_room >= GOAL_MARGIN)
        """Each node's walkable distance to a goal, items aside."""
        open_floor = (self.goal_room < 0) & (self.clearance > MOVER_RADIUS)
        self.goal_depth = self._distance_to(open_floor).clip(max=_MOST_GOAL_DEPTH)
        """How far each node lies from the open floor outside the goals."""
        self.distance_from = functools.lru_cache(256)(self._distance_from)

    def load(self, row: np.ndarray) -> np.void:
        """Load a row of the ``scene`` form into ``lanes``, and return that lane."""
        _load_first_lane(self.lanes, row)
        return self.lanes[0]

    def node(self, x: float, y: float) -> tuple[int, int]:
        """The nearest node that is not on the rim."""
        column = int((x + self.half_width) / CELL + 0.5)
        row = int((y + self.half_height) / CELL + 0.5)
        return min(max(column, 1), self.shape[0] - 2), min(max(row, 1), self.shape[1] - 2)

    def flood(self, price: np.ndarray, cost: np.ndarray) -> None:
        """Lower each node's cost, in place, to that of the cheapest walk from a node whose cost is finite."""
        grid.flood(price.reshape(-1), cost.reshape(-1), cost.shape[1], self._queue, self._is_queued)

    def _distance_to(self, is_source: np.ndarray) -> np.ndarray:
        """Each node's walkable distance to the nearest marked one, items aside."""
        cost = np.where(is_source, 0.0, np.inf)
        self.flood(self._open_price, cost)
        return cost

    def _distance_from(self, node: tuple[int, int]) -> np.ndarray:
        is_source = np.zeros(self.shape, bool)
        is_source[node] = True
        return self._distance_to(is_source).clip(max=1e3)


def _axis(half_size: float) -> np.ndarray:
    """The coordinates of nodes that cover one side of the arena."""
    count = int(2 * half_size / CELL + 1.999)
    return np.arange(count) * CELL - half_size
