"""One look at the scene: where each mover can walk, and where an item could go."""

import functools
import math
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner import grid
from decisiongym.agents.moving_out.planner.floor import Floor
from decisiongym.agents.moving_out.planner.grid import SPOTS
from decisiongym.agents.moving_out.planner.search import ItemFields
from decisiongym.agents.moving_out.planner.state import MOST_WAYPOINTS, PARTNER, WAYPOINT_WIDTH, Style
from decisiongym.envs.moving_out.shapes import CIRCLE, SMALL, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOST_ITEMS, MOVER_RADIUS, NOTHING

Point = tuple[float, float]

# What walking or carrying through a node costs, as factors on the length.
_CROWD_PRICE = 10.0
_BLOCKED_PRICE = 100.0
_NARROW_PRICE = 1.0
_ROUTE_PRICE = 0.25
# The merits of a place in a goal, which pack it: away from the items to come, from the back, and against walls.
_AWAY_MERIT = 1.0
_DEPTH_MERIT = 2.5
_SNUG_MERIT = 3.0


class BodyFacts(NamedTuple):
    """Some fields of a mover's or an item's ``Body``, as Python numbers."""

    x: float
    y: float
    angle: float
    reach: float
    scale: float
    shape: int
    size: int
    delivered: int


class Spots(NamedTuple):
    """The places from which the items can be grasped."""

    places: np.ndarray
    """As [body, spot, x or y]."""
    walk_costs: np.ndarray
    """The cost of walking to each, as [seat, body, spot]. It is infinite for one that cannot be reached."""


@functools.lru_cache(maxsize=256)
def inner_radius(shape: int, scale: float) -> float:
    """The radius of the greatest disc about an item's centre that lies inside it."""
    if shape == CIRCLE:
        return scale
    corners = scale * UNIT_OUTLINES[shape]
    midpoints = (corners + np.roll(corners, -1, axis=0)) / 2
    x, y = np.concatenate([corners, midpoints]).T
    return float(np.hypot(x, y).min())


class Survey:
    """Works things out as they are asked for. It uses the floor's scratch arrays, so only one lives at a time."""

    def __init__(self, floor: Floor, row: np.ndarray, style: Style) -> None:
        self.floor = floor
        self.style = style
        lane = floor.load(row)
        bodies = lane["bodies"][: FIRST_ITEM + lane["item_count"]]
        by_field = [bodies[name].tolist() for name in BodyFacts._fields]
        self.bodies = [BodyFacts(*values) for values in zip(*by_field, strict=True)]
        self.held: list[int] = lane["movers"]["held"].tolist()
        """For each seat, the index of the body that it holds, or ``NOTHING``."""
        partner = lane["movers"][PARTNER]
        self.partner_speed = math.hypot(partner["vx"], partner["vy"])
        self.remaining = [index for index in range(FIRST_ITEM, len(bodies)) if not self.bodies[index].delivered]
        """The indices of the undelivered items."""
        self._item_fields: dict[int, ItemFields] = {}

        # A small item goes where its holder goes, while a heavy one stays and its holder with it.
        self._partner_bits = 1 << PARTNER
        if self.is_small(self.held[PARTNER]):
            self._partner_bits |= 1 << self.held[PARTNER]
        item_bits = (1 << len(bodies)) - (1 << FIRST_ITEM)
        self._still_bits = item_bits & ~self._partner_bits

    def is_small(self, index: int) -> bool:
        """Whether this is the index of a small item. ``NOTHING`` is not."""
        return index != NOTHING and self.bodies[index].size == SMALL

    def position(self, index: int) -> Point:
        """Where a mover or an item is."""
        body = self.bodies[index]
        return body.x, body.y

    def to_goal(self, point: Point) -> float:
        """The walkable distance from a point to a goal, items aside."""
        return float(self.floor.to_goal[self.floor.node(*point)])

    def _with_bodies(self, clearance: np.ndarray, body_bits: int) -> np.ndarray:
        """A copy of a clearance field, with the bodies whose bits are set as further obstacles."""
        lowered = clearance.copy()
        grid.stamp(self.floor.lanes, body_bits, lowered)
        return lowered

    @functools.cached_property
    def partner_clearance(self) -> np.ndarray:
        """Each node's distance from the partner and its small item."""
        return self._with_bodies(self.floor.no_obstacles, self._partner_bits)

    @functools.cached_property
    def _side_price(self) -> np.ndarray:
        """A price that rises from 1 on the side of the arena that the style prefers."""
        preference = self.style.route
        return 1 + _ROUTE_PRICE * (abs(preference) - preference * self.floor.x / self.floor.half_width)

    @functools.cached_property
    def _walk_prices(self) -> tuple[np.ndarray, np.ndarray]:
        """For each seat, the price of walking through each node."""
        gap = self._with_bodies(self.floor.clearance, self._still_bits) - MOVER_RADIUS
        plain = np.where(gap > -0.003, 1 + np.maximum(1 - gap / self.style.clearance, 0), np.inf)
        partner_is_rooted = self.held[PARTNER] != NOTHING and not self.is_small(self.held[PARTNER])
        passing_price = np.inf if partner_is_rooted else _CROWD_PRICE
        partner_price = np.where(self.partner_clearance < MOVER_RADIUS + 0.01, passing_price, 0.0)
        return plain * self._side_price + partner_price, plain

    @functools.cached_property
    def walk_costs(self) -> np.ndarray:
        """For each seat, the cost of walking to each node."""
        floor = self.floor
        costs = np.full((2, *floor.shape), np.inf)
        for seat, price in enumerate(self._walk_prices):
            # A mover may stand too near to something for its own node to be walkable, so those around it start too.
            x, y = self.position(seat)
            column, row = floor.node(x, y)
            around = np.s_[max(column - 2, 0) : column + 3, max(row - 2, 0) : row + 3]
            distances = np.hypot(floor.x[around] - x, floor.y[around] - y)
            costs[seat][around] = np.where(price[around] < np.inf, distances, np.inf)
            floor.flood(price, costs[seat])
        return costs

    @functools.cached_property
    def spots(self) -> Spots:
        """The places to grasp each undelivered item from."""
        places = np.zeros((FIRST_ITEM + MOST_ITEMS, SPOTS, 2))
        walk_costs = np.full((2, FIRST_ITEM + MOST_ITEMS, SPOTS), np.inf)
        grid.find_spots(self.floor.lanes, self.walk_costs, places, walk_costs)
        return Spots(places, walk_costs)

    def cost_to_grasp(self, seat: int, index: int) -> float:
        """The cost of a mover's walk to the nearest place from which it can grasp an item."""
        return float(self.spots.walk_costs[seat, index].min())

    def route(self, seat: int, destination: Point) -> np.ndarray:
        """The waypoints of a mover's walk to a point."""
        x, y = destination
        path = np.zeros((MOST_WAYPOINTS, WAYPOINT_WIDTH))
        price = self._walk_prices[seat]
        count = grid.trace_route(
            self.floor.lanes, seat, price, self.walk_costs[seat], (float(x), float(y)), self.floor.route_nodes, path
        )
        return path[:count]

    def item_fields(self, index: int) -> ItemFields:
        """What a search needs to know about carrying this item."""
        if index not in self._item_fields:
            self._item_fields[index] = self._compute_item_fields(index)
        return self._item_fields[index]

    def _compute_item_fields(self, index: int) -> ItemFields:
        floor = self.floor
        item = self.bodies[index]
        radius = inner_radius(item.shape, item.scale)
        clearance = self._with_bodies(floor.clearance, self._still_bits & ~(1 << index))
        fits = clearance > max(radius - 0.025, 0.025)

        finishing_cost = np.zeros(floor.shape)
        to_other_items = np.zeros(floor.shape)
        other_nodes = [floor.node(*self.position(other)) for other in self.remaining if other != index]
        if other_nodes:  # The last item may stop anywhere in a goal.
            to_other_items = functools.reduce(np.minimum, map(floor.distance_from, other_nodes))
            merit = _AWAY_MERIT * to_other_items + _DEPTH_MERIT * floor.goal_depth - _SNUG_MERIT * floor.clearance
            for goal_room in floor.goal_rooms:
                best_merit = merit[(goal_room > radius) & fits].max(initial=0)
                np.copyto(finishing_cost, (best_merit - merit).clip(0), where=goal_room > 0)

        open_price = self._side_price + np.where(clearance < MOVER_RADIUS, _NARROW_PRICE, 0.0)
        price = np.where(fits, open_price, _BLOCKED_PRICE) + floor.rim_price
        cost_to_go = np.where((floor.goal_room > radius + 0.02) & fits, finishing_cost, np.inf)
        floor.flood(price, cost_to_go)
        return ItemFields(clearance, cost_to_go, finishing_cost, to_other_items)
