"""Kernels on a grid over the arena: clearance, walking costs and routes. Node (0, 0) is the lower left corner.

Those that Python calls take ``lanes``, an array whose one lane holds the scene.
"""

import math

import numpy as np

from decisiongym.agents.moving_out.planner.state import X, Y
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.moving_out.distances import bilinear
from decisiongym.envs.moving_out.geometry import gap_to, gap_to_border, has_bit, is_near_box, length
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOVER_RADIUS, Body, MovingOutLane

CELL = 0.04
"""The distance between neighbouring nodes."""
FAR = 0.32
"""Clearances are exact up to here."""
SPOTS = 24
"""The number of directions from which an item may be grasped."""

_GRASPING_GAP = 0.005
_WAYPOINT_SPACING = 0.05


class RouteNode(Record):
    """A point on a route, and the cost of walking to it."""

    x: float = stored(np.float64)
    y: float = stored(np.float64)
    cost: float = stored(np.float64)


@kernel
def node_at(lane: MovingOutLane, field: np.ndarray, x: float, y: float) -> tuple[int, int]:
    """The nearest node that is not on the grid's rim."""
    column = int((x + lane.half_width) / CELL + 0.5)
    row = int((y + lane.half_height) / CELL + 0.5)
    return min(max(column, 1), field.shape[0] - 2), min(max(row, 1), field.shape[1] - 2)


@kernel
def _position_of(lane: MovingOutLane, column: int, row: int) -> tuple[float, float]:
    return column * CELL - lane.half_width, row * CELL - lane.half_height


@kernel
def clearance_at(lane: MovingOutLane, clearance: np.ndarray, x: float, y: float) -> float:
    """The clearance of a point between the nodes. It is negative beyond the grid."""
    across = (x + lane.half_width) * (1 / CELL)
    up = (y + lane.half_height) * (1 / CELL)
    if 0 <= across < clearance.shape[0] - 1 and 0 <= up < clearance.shape[1] - 1:
        return bilinear(clearance, across, up)
    return -FAR


@compiled
def stamp(lanes: np.ndarray, body_bits: int, clearance: np.ndarray) -> None:
    """Lower each node's clearance to its distance from the bodies whose bits are set."""
    lane = lanes[0]
    for index in range(lane.body_count):
        if not has_bit(body_bits, index):
            continue
        body = lane.bodies[index]
        left, bottom = node_at(lane, clearance, body.left - FAR, body.bottom - FAR)
        right, top = node_at(lane, clearance, body.right + FAR, body.top + FAR)
        for column in range(left - 1, right + 2):
            for row in range(bottom - 1, top + 2):
                x, y = _position_of(lane, column, row)
                clearance[column, row] = min(clearance[column, row], gap_to(body, x, y))


@compiled
def flood(price: np.ndarray, cost: np.ndarray, height: int, queue: np.ndarray, is_queued: np.ndarray) -> None:
    """Lower each node's cost to that of its cheapest way from another, by Bellman-Ford with a queue.

    The fields are flat, and the rim's price must be infinite. ``queue`` is a ring whose length is a power of two.
    """
    ring_mask = len(queue) - 1
    head = tail = 0
    for node in range(len(cost)):
        is_queued[node] = cost[node] < math.inf and price[node] < math.inf
        if is_queued[node]:
            queue[tail] = node
            tail += 1
    while head != tail:
        node = queue[head & ring_mask]
        head += 1
        is_queued[node] = False
        cost_here = cost[node]
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                neighbour = node + dx * height + dy
                distance = CELL * math.sqrt(2) if dx and dy else CELL
                new_cost = cost_here + price[neighbour] * distance
                if new_cost < cost[neighbour] - 1e-6:
                    cost[neighbour] = new_cost
                    if not is_queued[neighbour]:
                        is_queued[neighbour] = True
                        queue[tail & ring_mask] = neighbour
                        tail += 1


@kernel
def _cheapest_near(lane: MovingOutLane, cost: np.ndarray, x: float, y: float) -> tuple[float, int, int]:
    """The cost of reaching a point, and the column and row of the node to come from.

    The point may lie too near to something for its own node to be walkable, so the eight around that are tried too.
    """
    middle_column, middle_row = node_at(lane, cost, x, y)
    least_cost = math.inf
    best_column, best_row = middle_column, middle_row
    for column in range(middle_column - 1, middle_column + 2):
        for row in range(middle_row - 1, middle_row + 2):
            node_x, node_y = _position_of(lane, column, row)
            total = cost[column, row] + length(node_x - x, node_y - y)
            if total < least_cost:
                least_cost = total
                best_column, best_row = column, row
    return least_cost, best_column, best_row


@kernel
def _grasping_place(item: Body, spot: int) -> tuple[float, float]:
    """Where a mover stands to grasp the item from one direction: just off its outline."""
    angle = item.angle + 2 * math.pi * spot / SPOTS
    cos, sin = math.cos(angle), math.sin(angle)
    radius = item.reach + MOVER_RADIUS + _GRASPING_GAP
    for _ in range(3):  # Each round closes in by the gap that is left.
        radius -= gap_to(item, item.x + radius * cos, item.y + radius * sin) - MOVER_RADIUS - _GRASPING_GAP
    return item.x + radius * cos, item.y + radius * sin


@kernel
def _mover_fits(lane: MovingOutLane, x: float, y: float, ignored: int) -> bool:
    """Whether a mover there is clear of the border, the walls, and the items but the ignored one."""
    room = gap_to_border(lane, x, y)
    for index in range(FIRST_ITEM, lane.body_count):
        if index != ignored and is_near_box(lane.bodies[index], x, y, MOVER_RADIUS):
            room = min(room, gap_to(lane.bodies[index], x, y))
    return room >= MOVER_RADIUS


@compiled
def find_spots(lanes: np.ndarray, walk_costs: np.ndarray, places: np.ndarray, spot_costs: np.ndarray) -> None:
    """For each undelivered item, write where a mover could stand to grasp it, and each mover's cost of going there."""
    lane = lanes[0]
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        item = lane.bodies[index]
        if item.delivered:
            continue
        for spot in range(SPOTS):
            x, y = _grasping_place(item, spot)
            places[index, spot, X] = x
            places[index, spot, Y] = y
            if _mover_fits(lane, x, y, index):
                for seat in range(2):
                    cost, _, _ = _cheapest_near(lane, walk_costs[seat], x, y)
                    spot_costs[seat, index, spot] = cost


@kernel
def _trace_back(lane: MovingOutLane, price: np.ndarray, cost: np.ndarray, x: float, y: float, nodes: np.ndarray) -> int:
    """Write the nodes from a point down the costs to the mover. Returns their number."""
    _, column, row = _cheapest_near(lane, cost, x, y)
    nodes[0].x = x
    nodes[0].y = y
    nodes[0].cost = cost[column, row]
    count = 1
    while count < len(nodes) - 1:
        node = nodes[count]
        count += 1
        node.x, node.y = _position_of(lane, column, row)
        node.cost = cost[column, row]

        least_total = math.inf
        next_column, next_row = column, row
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                neighbour_cost = cost[column + dx, row + dy]
                total = neighbour_cost + price[column, row] * CELL * length(dx, dy)
                if neighbour_cost < node.cost and total < least_total:
                    least_total = total
                    next_column, next_row = column + dx, row + dy
        if least_total == math.inf:
            break
        column, row = next_column, next_row
    return count


@kernel
def _straight_cost(lane: MovingOutLane, price: np.ndarray, x: float, y: float, dx: float, dy: float) -> float:
    """The cost of walking straight from (x, y) by (dx, dy)."""
    samples = int(length(dx, dy) / CELL) + 1
    summed_price = 0.0
    for sample in range(1, samples):
        share = sample / samples
        summed_price += price[node_at(lane, price, x + share * dx, y + share * dy)]
    return summed_price * length(dx, dy) / samples


@compiled
def trace_route(
    lanes: np.ndarray,
    seat: int,
    price: np.ndarray,
    cost: np.ndarray,
    destination: tuple[float, float],
    nodes: np.ndarray,
    path: np.ndarray,
) -> int:
    """Write a mover's waypoints to the destination, straightened where that costs no more. Returns their number."""
    lane = lanes[0]
    destination_x, destination_y = destination
    reached = _trace_back(lane, price, cost, destination_x, destination_y, nodes) - 1  # Node 0 is the destination.
    x = lane.bodies[seat].x
    y = lane.bodies[seat].y
    written = 0
    while reached > 0:
        farthest = reached - 1
        for ahead in range(reached - 2, -1, -2):
            shortcut_cost = _straight_cost(lane, price, x, y, nodes[ahead].x - x, nodes[ahead].y - y)
            if shortcut_cost <= nodes[reached].cost - nodes[ahead].cost + CELL:
                farthest = ahead

        dx = nodes[farthest].x - x
        dy = nodes[farthest].y - y
        samples = int(length(dx, dy) / _WAYPOINT_SPACING) + 1
        for sample in range(1, min(samples, len(path) - written) + 1):
            path[written, X] = x + dx * sample / samples
            path[written, Y] = y + dy * sample / samples
            written += 1
        x = nodes[farthest].x
        y = nodes[farthest].y
        reached = farthest
    return written
