"""Weighted A* over (x, y, θ) of a whole carried assembly. Poses are exact, and the grid only merges near ones."""

import math
from typing import Any

import numpy as np

from decisiongym.agents.moving_out.planner.grid import interpolate, node_at
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.envs.moving_out.geometry import room_in_goals
from decisiongym.envs.moving_out.state import MOVER_RADIUS

ANGLES, MOST_NODES = 40, 60_000
TURN = 2 * math.pi / ANGLES
FLOOR, CROWD, GUIDE, FINISH, DEPTH = range(5)
"""The fields of a search: clearance from what stands still and from the partner, the estimated cost to go of an item
at each node, the cost of leaving it there, and how far the node lies from the items that are still to come."""

NODE = np.dtype(
    [
        *((name, np.float32) for name in ("x", "y", "cost", "clearance")),
        *((name, np.int32) for name in ("turns", "parent", "gear", "crowded")),
    ]
)

# A move is (turns, ahead, aside, cost), in the assembly's own frame after the turn. Costs are lengths.
_SIDEWAYS = [(0, 0.06 * math.cos(k * math.pi / 4), 0.06 * math.sin(k * math.pi / 4), 0.06) for k in range(8)]
STEERING = np.array(
    [
        *((turns, 0.06, 0, 0.06 + 0.003 * abs(turns)) for turns in (0, 2, -2)),
        *((turns, -0.06, 0, 0.085 + 0.003 * abs(turns)) for turns in (0, 2, -2)),
        *((turns, 0, 0, 0.05) for turns in (2, -2)),
    ]
)
SLIDING = np.array(_SIDEWAYS)
TOGETHER = np.array([*_SIDEWAYS, (1, 0, 0, 0.04), (-1, 0, 0, 0.04)])

_GREED = 1.5
_TOUCHING, _GOAL_ROOM = -0.002, 0.015
_BERTH_PRICE, _CROWD_PRICE, _TRAP_PRICE = 0.05, 0.5, 8.0
_PATIENCE_ONCE_FOUND = 0.2
_COS, _SIN = np.cos(TURN * np.arange(ANGLES)), np.sin(TURN * np.arange(ANGLES))


@kernel
def _turned(cos: float, sin: float, turns: int) -> tuple[float, float]:
    return cos * _COS[turns] - sin * _SIN[turns], sin * _COS[turns] + cos * _SIN[turns]


@kernel
def _push(heap: Any, size: int, priority: float, node: int) -> None:
    """An entry is the priority in its high bits and the node in its low ones."""
    entry = int(priority * 4096) << 20 | node
    while size > 0 and heap[(size - 1) >> 1] > entry:
        heap[size], size = heap[(size - 1) >> 1], (size - 1) >> 1
    heap[size] = entry


@kernel
def _pop(heap: Any, size: int) -> int:
    """``size`` is the heap's after the pop."""
    top, last, at = heap[0], heap[size], 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and heap[child + 1] < heap[child]
        if heap[child] >= last:
            break
        heap[at], at = heap[child], child
    heap[at] = last
    return top & ((1 << 20) - 1)


@kernel
def _clearance(lane: Any, field: Any, discs: Any, movers: int, pose: tuple[float, ...], enough: float) -> float:
    """Discs are (x, y, radius): the movers, the circle around the item, and then points that cover the item."""
    x, y, cos, sin = pose
    least = math.inf
    for disc in range(len(discs)):
        dx, dy = cos * discs[disc, 0] - sin * discs[disc, 1], sin * discs[disc, 0] + cos * discs[disc, 1]
        gap = interpolate(lane, field, x + dx, y + dy) - discs[disc, 2]
        if disc != movers:
            least = min(least, gap)
        elif gap >= min(least, enough):
            break
    return min(least, enough)


@kernel
def _cost_of_stopping(lane: Any, fields: Any, discs: Any, movers: int, pose: tuple[float, ...]) -> float:
    """Infinite unless the item is delivered. A mover that ends up behind it might be shut in."""
    x, y, cos, sin = pose
    left, bottom, right, top, cost, deepest = math.inf, math.inf, -math.inf, -math.inf, 0.0, 0.0
    for disc in range(len(discs)):
        at_x, at_y = x + cos * discs[disc, 0] - sin * discs[disc, 1], y + sin * discs[disc, 0] + cos * discs[disc, 1]
        if disc > movers:
            radius = discs[disc, 2]
            left, right = min(left, at_x - radius), max(right, at_x + radius)
            bottom, top = min(bottom, at_y - radius), max(top, at_y + radius)
            continue
        column, row = node_at(lane, fields[DEPTH], at_x, at_y)
        if disc < movers:
            deepest = max(deepest, fields[DEPTH, column, row] - MOVER_RADIUS / 2)
        else:
            cost = fields[FINISH, column, row] + _TRAP_PRICE * max(deepest - fields[DEPTH, column, row], 0.0)
    return cost if room_in_goals(lane, left, bottom, right, top) >= _GOAL_ROOM else math.inf


@compiled
def search(
    lanes: Any,
    fields: Any,
    discs: Any,
    movers: int,
    start: tuple[float, float, float],
    moves: Any,
    berth: float,
    patience: int,
    nodes: Any,
    heap: Any,
    costs: Any,
    trail: Any,
) -> tuple[int, float]:
    """Write the nodes of the best way into ``trail``, last first. Returns their number, and the way's cost.

    Where no goal is reached the cost is infinite, and the way leads as near to one as was found. The search gives
    up after ``patience`` nodes that bring the item no nearer.
    """
    lane, first, floor, crowd = lanes[0], nodes[0], fields[FLOOR], fields[CROWD]
    first.x, first.y, first.cost, first.turns, first.parent, first.gear, first.crowded = (
        start[0],
        start[1],
        0,
        0,
        0,
        0,
        0,
    )
    start_cos, start_sin = math.cos(start[2]), math.sin(start[2])
    first.clearance = _clearance(lane, floor, discs, movers, (start[0], start[1], start_cos, start_sin), berth)
    heap[0], size, count = 0, 1, 1
    best, best_cost, nearest, least_to_go, left = 0, math.inf, 0, math.inf, patience
    while size and left and count < len(nodes) - len(moves):
        size, left = size - 1, left - 1
        index = _pop(heap, size)
        node = nodes[index]
        cos, sin = _turned(start_cos, start_sin, node.turns % ANGLES)
        item_x = node.x + cos * discs[movers, 0] - sin * discs[movers, 1]
        item_y = node.y + sin * discs[movers, 0] + cos * discs[movers, 1]
        to_go = fields[GUIDE][node_at(lane, floor, item_x, item_y)] + 0.05 * node.cost
        if to_go < least_to_go and best_cost == math.inf:
            nearest, least_to_go, left = index, to_go, patience
        if room_in_goals(lane, item_x, item_y, item_x, item_y) > 0:
            total = node.cost + _cost_of_stopping(lane, fields, discs, movers, (node.x + 0.0, node.y + 0.0, cos, sin))
            if total < best_cost:
                best, best_cost, left = index, total, int(_PATIENCE_ONCE_FOUND * patience)
        for move in range(len(moves)):
            turns, ahead, aside = int(moves[move, 0]), moves[move, 1], moves[move, 2]
            new_cos, new_sin = _turned(cos, sin, turns)
            x, y = node.x + new_cos * aside - new_sin * ahead, node.y + new_sin * aside + new_cos * ahead
            column, row = node_at(lane, floor, x, y)
            angle, cost = (node.turns + turns) % ANGLES, node.cost + moves[move, 3]
            if cost >= costs[column, row, angle] or cost >= best_cost:
                continue
            clearance = _clearance(lane, floor, discs, movers, (x, y, new_cos, new_sin), berth)
            if clearance < min(_TOUCHING, node.clearance):
                continue
            item_x = x + new_cos * discs[movers, 0] - new_sin * discs[movers, 1]
            item_y = y + new_sin * discs[movers, 0] + new_cos * discs[movers, 1]
            item_node = node_at(lane, floor, item_x, item_y)
            crowded = crowd[column, row] < MOVER_RADIUS or crowd[item_node] < discs[movers, 2]
            cost += _BERTH_PRICE * (1 - clearance / berth) ** 2 + _CROWD_PRICE * crowded
            if cost >= costs[column, row, angle] or fields[GUIDE][item_node] == math.inf:
                continue
            costs[column, row, angle] = cost - 0.02  # A way that is barely better is not worth searching again.
            child = nodes[count]
            child.x, child.y, child.cost, child.clearance, child.parent = x, y, cost, clearance, index
            child.turns, child.gear, child.crowded = node.turns + turns, (ahead > 0) - (ahead < 0), crowded
            _push(heap, size, cost + _GREED * fields[GUIDE][item_node], count)
            size, count = size + 1, count + 1
    index, written = best if best_cost < math.inf else nearest, 0
    while index and written < len(trail):
        trail[written], index, written = index, nodes[index].parent, written + 1
    return written, best_cost
