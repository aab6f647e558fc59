"""One look at the scene: where each mover can walk, and where an item can be carried."""

import functools
import math
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner import grid, search
from decisiongym.agents.moving_out.planner.floor import Floor, load
from decisiongym.agents.moving_out.planner.grid import FAR, SPOTS
from decisiongym.agents.moving_out.planner.state import MOST_WAYPOINTS, Style
from decisiongym.envs.moving_out.shapes import CIRCLE, SMALL, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOST_ITEMS, MOVER_RADIUS, NOTHING

Point = tuple[float, float]
ME, PARTNER = 0, 1

_CROWD_PRICE, _BLOCKED_PRICE, _NARROW_PRICE, _ROUTE_PRICE = 10.0, 100.0, 1.0, 0.25
# What packs a goal: away from the items to come, from the back, and against walls.
_DEPTH_PRICE, _INSIDE_PRICE, _SLACK_PRICE = 1.0, 2.5, 3.0
_SAMPLE_SPACING = 0.05
_PATIENCE_ALONE, _PATIENCE_TOGETHER = 1200, 5000


class Body(NamedTuple):
    x: float
    y: float
    angle: float
    reach: float
    scale: float
    shape: int
    size: int
    delivered: int


class Haul(NamedTuple):
    """A way to carry an item."""

    path: np.ndarray
    delivers: bool
    gain: float
    """How much nearer to a goal it brings the item."""
    crowded: bool
    """Whether the partner stands in its first part."""


@functools.lru_cache(maxsize=256)
def _cover(shape: int, scale: float) -> np.ndarray:
    """Discs (x, y, radius) in an item's own frame: the greatest about its centre, then points along its outline."""
    if shape == CIRCLE:
        return np.array([(0.0, 0.0, scale)])
    corners = scale * UNIT_OUTLINES[shape]
    following = np.roll(corners, -1, axis=0)
    discs: list[tuple[float, ...]] = [
        (0.0, 0.0, float(np.hypot(*np.concatenate([corners, (corners + following) / 2]).T).min()))
    ]
    for start, end in zip(corners, following, strict=True):
        count = math.ceil(math.dist(start, end) / _SAMPLE_SPACING)
        discs += [(*(start + (end - start) * part / count), 0.0) for part in range(count)]
    return np.array(discs)


class Survey:
    """Works things out as they are asked for. It uses the floor's scratch arrays, so only one lives at a time."""

    def __init__(self, floor: Floor, row: np.ndarray, style: Style) -> None:
        self.floor, self.style, self._lanes = floor, style, floor.lanes
        load(self._lanes, row)
        lane = self._lanes[0]
        bodies = lane["bodies"][: FIRST_ITEM + lane["item_count"]]
        self.bodies = [Body(*values) for values in zip(*(bodies[name].tolist() for name in Body._fields), strict=True)]
        self.held: list[int] = lane["movers"]["held"].tolist()
        self.partner_velocity = float(lane["movers"]["vx"][PARTNER]), float(lane["movers"]["vy"][PARTNER])
        self.remaining = [index for index in range(FIRST_ITEM, len(bodies)) if not self.bodies[index].delivered]
        self._fields: dict[int, np.ndarray] = {}
        # A small item goes where its holder goes, and a holder of a heavy one stays with it.
        theirs = self.held[PARTNER]
        self._partner_bits = 1 << PARTNER | (1 << theirs if self.is_small(theirs) else 0)
        self._still_bits = (1 << len(bodies)) - (1 << FIRST_ITEM) & ~self._partner_bits

    def is_small(self, index: int) -> bool:
        """False for ``NOTHING`` too."""
        return index != NOTHING and self.bodies[index].size == SMALL

    def at(self, index: int) -> Point:
        """A body's position."""
        return self.bodies[index][:2]

    def to_goal(self, point: Point) -> float:
        """The walkable distance, items aside."""
        return float(self.floor.to_goal[self.floor.node(*point)])

    def _clearance(self, bits: int, base: np.ndarray | None = None) -> np.ndarray:
        field = np.full(self.floor.x.shape, FAR) if base is None else base.copy()
        grid.stamp(self._lanes, bits, field)
        return field

    @functools.cached_property
    def room(self) -> np.ndarray:
        """Each node's clearance from walls and from the items that stand still."""
        return self._clearance(self._still_bits, self.floor.clearance)

    @functools.cached_property
    def crowd(self) -> np.ndarray:
        """Each node's clearance from the partner and its small item."""
        return self._clearance(self._partner_bits)

    @functools.cached_property
    def _leaning(self) -> np.ndarray:
        return 1 + _ROUTE_PRICE * (abs(self.style.route) - self.style.route * self.floor.x / self.floor.halves[0])

    @functools.cached_property
    def prices(self) -> tuple[np.ndarray, np.ndarray]:
        """Of walking through each node, for each mover."""
        gap = self.room - MOVER_RADIUS
        plain = np.where(gap > -0.003, 1 + np.maximum(1 - gap / self.style.clearance, 0), np.inf)
        rooted = self.held[PARTNER] != NOTHING and not self.is_small(self.held[PARTNER])
        in_the_way = np.where(self.crowd < MOVER_RADIUS + 0.01, np.inf if rooted else _CROWD_PRICE, 0.0)
        return plain * self._leaning + in_the_way, plain

    @functools.cached_property
    def walks(self) -> np.ndarray:
        """Each mover's cost of walking to each node."""
        costs = np.full((2, *self.floor.x.shape), np.inf)
        for seat, price in enumerate(self.prices):
            (x, y), (column, row) = self.at(seat), self.floor.node(*self.at(seat))
            near = np.s_[max(column - 2, 0) : column + 3, max(row - 2, 0) : row + 3]
            steps = np.hypot(self.floor.x[near] - x, self.floor.y[near] - y)
            costs[seat][near] = np.where(price[near] < np.inf, steps, np.inf)
            self.floor.flood(price, costs[seat])
        return costs

    @functools.cached_property
    def spots(self) -> tuple[np.ndarray, np.ndarray]:
        """The places to grasp from, as [item, spot, x or y]; and the walks to them, as [mover, item, spot]."""
        places, costs = (
            np.zeros((FIRST_ITEM + MOST_ITEMS, SPOTS, 2)),
            np.full((2, FIRST_ITEM + MOST_ITEMS, SPOTS), np.inf),
        )
        grid.find_spots(self._lanes, self.walks, places, costs)
        return places, costs

    def route(self, seat: int, to: Point) -> np.ndarray:
        """A mover's way on foot."""
        path, (x, y) = np.zeros((MOST_WAYPOINTS, 4)), to
        price, cost = self.prices[seat], self.walks[seat]
        return path[
            : grid.trace_route(self._lanes, seat, price, cost, float(x), float(y), self.floor.route_nodes, path)
        ]

    def _fields_for(self, index: int) -> np.ndarray:
        if index in self._fields:
            return self._fields[index]
        floor, item = self.floor, self.bodies[index]
        fields = self._fields[index] = np.zeros((5, *floor.x.shape))
        room = fields[search.FLOOR] = self._clearance(self._still_bits & ~(1 << index), floor.clearance)
        inner = _cover(item.shape, item.scale)[0, 2]
        fits = room > max(inner - 0.025, 0.025)
        if others := [floor.distance_from(floor.node(*self.at(other))) for other in self.remaining if other != index]:
            depth = fields[search.DEPTH] = functools.reduce(np.minimum, others)
            merit = _DEPTH_PRICE * depth + _INSIDE_PRICE * floor.inside_goal - _SLACK_PRICE * floor.clearance
            for goal_room in floor.goal_rooms:
                finish = (merit[(goal_room > inner) & fits].max(initial=0) - merit).clip(0)
                np.copyto(fields[search.FINISH], finish, where=goal_room > 0)
        price = np.where(fits, self._leaning + _NARROW_PRICE * (room < MOVER_RADIUS), _BLOCKED_PRICE) + floor.rim
        fields[search.GUIDE] = np.where((floor.goal_room > inner + 0.02) & fits, fields[search.FINISH], np.inf)
        floor.flood(price, fields[search.GUIDE])
        return fields

    def haul(self, index: int, holders: list[Point], heading: float | None = None) -> Haul:
        """Search from these holders' places. One holder of a small item faces it, unless ``heading`` is given."""
        item, floor, fields = self.bodies[index], self.floor, self._fields_for(index)
        alone = len(holders) == 1
        x, y = (holders[0][0] + holders[-1][0]) / 2, (holders[0][1] + holders[-1][1]) / 2
        if item.size != SMALL:
            heading = 0.0
        elif heading is None:
            heading = math.atan2(x - item.x, item.y - y)
        fields[search.CROWD] = self.crowd if alone and self.held[ME] == index else FAR
        frame = np.exp(-1j * heading)
        cover = _cover(item.shape, item.scale)
        centre = complex(item.x - x, item.y - y)
        outline = centre + (cover[:, 0] + 1j * cover[:, 1]) * np.exp(1j * item.angle)
        offsets = np.concatenate([[complex(hx - x, hy - y) for hx, hy in holders], [centre], outline]) * frame
        radii = np.concatenate([[MOVER_RADIUS] * len(holders), [item.reach], cover[:, 2]])
        discs = np.stack([offsets.real, offsets.imag, radii], axis=1)
        moves = search.STEERING if item.size == SMALL else search.SLIDING if alone else search.TOGETHER
        floor.costs.fill(np.inf)
        count, cost = search.search(
            *(self._lanes, fields, discs, len(holders), (float(x), float(y), heading), moves),
            *(self.style.clearance, _PATIENCE_ALONE if alone else _PATIENCE_TOGETHER),
            *(floor.nodes, floor.heap, floor.costs, floor.trail),
        )
        nodes = floor.nodes[floor.trail[:count][::-1]]
        angles = heading + search.TURN * nodes["turns"]
        places = (nodes["x"] + 1j * nodes["y"])[:, None] + np.exp(1j * angles)[:, None] * offsets[: len(holders) + 1]
        rest = (angles, nodes["gear"]) if alone else (places[:, 1].real, places[:, 1].imag)
        path = np.stack([places[:, 0].real, places[:, 0].imag, *rest], axis=1)
        gain = self.to_goal(item[:2]) - self.to_goal((places[-1, -1].real, places[-1, -1].imag)) if count else 0.0
        return Haul(path, cost < math.inf, gain, bool(nodes["crowded"][:8].any()))
