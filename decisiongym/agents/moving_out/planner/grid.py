"""Kernels on a grid over the arena: clearance, walking costs and routes. Node (0, 0) is the lower left corner."""

import math
from typing import Any

from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.moving_out.geometry import gap_to, is_near_box, length
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOVER_RADIUS

CELL = 0.04
FAR = 0.32
"""Clearances are exact up to here."""
SPOTS = 24
"""The directions from which an item may be grasped."""

_GRASPING_GAP = 0.005
_STRIDE = 0.05


@kernel
def node_at(lane: Any, field: Any, x: float, y: float) -> tuple[int, int]:
    """The nearest node that is not on the grid's rim."""
    column, row = int((x + lane.half_width) / CELL + 0.5), int((y + lane.half_height) / CELL + 0.5)
    return min(max(column, 1), field.shape[0] - 2), min(max(row, 1), field.shape[1] - 2)


@kernel
def interpolate(lane: Any, field: Any, x: float, y: float) -> float:
    """A clearance between the nodes. It is negative beyond the grid."""
    across, up = (x + lane.half_width) * (1 / CELL), (y + lane.half_height) * (1 / CELL)
    if across < 0 or up < 0 or across >= field.shape[0] - 1 or up >= field.shape[1] - 1:
        return -FAR
    column, row = int(across), int(up)
    across, up = across - column, up - row
    lower = field[column, row] * (1 - across) + field[column + 1, row] * across
    upper = field[column, row + 1] * (1 - across) + field[column + 1, row + 1] * across
    return lower * (1 - up) + upper * up


@compiled
def stamp(lanes: Any, bodies: int, field: Any) -> None:
    """Lower each node's clearance to its distance from the bodies whose bits are set."""
    lane = lanes[0]
    for index in range(lane.body_count):
        if bodies >> index & 1:
            body = lane.bodies[index]
            left, bottom = node_at(lane, field, body.left - FAR, body.bottom - FAR)
            right, top = node_at(lane, field, body.right + FAR, body.top + FAR)
            for column in range(left - 1, right + 2):
                for row in range(bottom - 1, top + 2):
                    gap = gap_to(body, column * CELL - lane.half_width, row * CELL - lane.half_height)[0]
                    field[column, row] = min(field[column, row], gap)


@compiled
def flood(price: Any, cost: Any, height: int, queue: Any, queued: Any) -> None:
    """Lower each node's cost to that of its cheapest way from another. All are flat; the rim's price is infinite."""
    head = tail = 0
    mask = len(queue) - 1
    for node in range(len(cost)):
        queued[node] = cost[node] < math.inf and price[node] < math.inf
        if queued[node]:
            queue[tail], tail = node, tail + 1
    while head != tail:
        node, head = queue[head & mask], head + 1
        queued[node], here = False, cost[node]
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                other = node + dx * height + dy
                offer = here + price[other] * (CELL * math.sqrt(2) if dx and dy else CELL)
                if offer < cost[other] - 1e-6:
                    cost[other] = offer
                    if not queued[other]:
                        queued[other], queue[tail & mask], tail = True, other, tail + 1


@kernel
def _best_near(lane: Any, cost: Any, x: float, y: float) -> tuple[float, int, int]:
    """The cost of a point that may lie too near to something for its own node to be walkable."""
    middle_column, middle_row = node_at(lane, cost, x, y)
    least, best_column, best_row = math.inf, middle_column, middle_row
    for column in range(middle_column - 1, middle_column + 2):
        for row in range(middle_row - 1, middle_row + 2):
            offer = cost[column, row] + length(column * CELL - lane.half_width - x, row * CELL - lane.half_height - y)
            if offer < least:
                least, best_column, best_row = offer, column, row
    return least, best_column, best_row


@compiled
def find_spots(lanes: Any, costs: Any, spots: Any, spot_costs: Any) -> None:
    """For each undelivered item, where a mover could stand to grasp it, and each mover's cost of getting there."""
    lane = lanes[0]
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        item = lane.bodies[index]
        for spot in range(0 if item.delivered else SPOTS):
            angle, radius = item.angle + 2 * math.pi * spot / SPOTS, item.reach + MOVER_RADIUS + _GRASPING_GAP
            cos, sin = math.cos(angle), math.sin(angle)
            for _ in range(3):
                radius -= gap_to(item, item.x + radius * cos, item.y + radius * sin)[0] - MOVER_RADIUS - _GRASPING_GAP
            x, y = item.x + radius * cos, item.y + radius * sin
            spots[index, spot, 0], spots[index, spot, 1] = x, y
            room = min(lane.half_width - abs(x), lane.half_height - abs(y))
            for other in range(FIRST_ITEM, lane.body_count):
                if other != index and is_near_box(lane.bodies[other], x, y, MOVER_RADIUS):
                    room = min(room, gap_to(lane.bodies[other], x, y)[0])
            for seat in range(2 if room >= MOVER_RADIUS else 0):
                spot_costs[seat, index, spot] = _best_near(lane, costs[seat], x, y)[0]


@compiled
def trace_route(lanes: Any, seat: int, price: Any, cost: Any, x: float, y: float, nodes: Any, path: Any) -> int:
    """Write the way from a mover to a point, straightened where that costs no more. Returns its length."""
    lane = lanes[0]
    _, column, row = _best_near(lane, cost, x, y)
    nodes[0, 0], nodes[0, 1], nodes[0, 2], count = x, y, cost[column, row], 1
    while count < len(nodes) - 1:
        here = cost[column, row]
        nodes[count, 0], nodes[count, 1] = column * CELL - lane.half_width, row * CELL - lane.half_height
        nodes[count, 2], count = here, count + 1
        least, next_column, next_row = math.inf, column, row
        for dx in range(-1, 2):
            for dy in range(-1, 2):
                offer = cost[column + dx, row + dy] + price[column, row] * CELL * length(dx, dy)
                if cost[column + dx, row + dy] < here and offer < least:
                    least, next_column, next_row = offer, column + dx, row + dy
        if least == math.inf:
            break
        column, row = next_column, next_row
    from_x, from_y, anchor, written = lane.bodies[seat].x, lane.bodies[seat].y, count - 1, 0
    while anchor > 0:
        best = anchor - 1
        for ahead in range(anchor - 2, -1, -2):
            dx, dy = nodes[ahead, 0] - from_x, nodes[ahead, 1] - from_y
            samples, total = int(length(dx, dy) / CELL) + 1, 0.0
            for sample in range(1, samples):
                share = sample / samples
                total += price[node_at(lane, price, from_x + share * dx, from_y + share * dy)]
            if total * length(dx, dy) / samples <= nodes[anchor, 2] - nodes[ahead, 2] + CELL:
                best = ahead
        dx, dy = nodes[best, 0] - from_x, nodes[best, 1] - from_y
        samples = int(length(dx, dy) / _STRIDE) + 1
        for sample in range(1, min(samples, len(path) - written) + 1):
            path[written, 0], path[written, 1] = from_x + dx * sample / samples, from_y + dy * sample / samples
            written += 1
        from_x, from_y, anchor = nodes[best, 0], nodes[best, 1], best
    return written
