"""Weighted A* over (x, y, θ) of a whole carried assembly. Poses are exact, and the grid only merges near ones.

Costs are lengths, and a price is what a part of the way costs beyond its length.
"""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.agents.moving_out.planner.grid import clearance_at, node_at
from decisiongym.core.jit.kernels import compiled, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.moving_out.geometry import room_in_goals
from decisiongym.envs.moving_out.state import MOVER_RADIUS, MovingOutLane

ANGLES = 40
"""The number of headings that the search tells apart."""
TURN = 2 * math.pi / ANGLES
_COS = np.cos(TURN * np.arange(ANGLES))
_SIN = np.sin(TURN * np.arange(ANGLES))

_MOST_NODES = 60_000
_LONGEST_TRAIL = 1024
_HEURISTIC_WEIGHT = 1.5
_LEAST_CLEARANCE = -0.002
_LEAST_GOAL_ROOM = 0.015
_LEAST_IMPROVEMENT = 0.02  # A way to a cell that is barely better is not worth searching again.
_CLEARANCE_PRICE = 0.05
_CROWD_PRICE = 0.5
_TRAP_PRICE = 8.0
_DETOUR_WEIGHT = 0.05  # How much a node's cost counts against it, in choosing the one that came nearest.
_PATIENCE_ONCE_FOUND = 0.2  # The share of its patience that the search spends on bettering a delivery.

# An entry of the heap has the priority in its high bits, and the node's index in its low ones.
_INDEX_BITS = 20
_PRIORITY_SCALE = 4096


class Move(Record):
    """One edge of the search: a turn, and then a shift in the assembly's own frame."""

    turns: int = stored(np.int64)
    """In units of ``TURN``."""
    ahead: float = stored(np.float64)
    aside: float = stored(np.float64)
    cost: float = stored(np.float64)


_STRIDE = 0.06
_FORWARD = [(turns, _STRIDE, 0, _STRIDE + 0.003 * abs(turns)) for turns in (0, 2, -2)]
_REVERSE = [(turns, -_STRIDE, 0, 0.085 + 0.003 * abs(turns)) for turns in (0, 2, -2)]
_SHIFTS = [(0, _STRIDE * math.cos(k * math.pi / 4), _STRIDE * math.sin(k * math.pi / 4), _STRIDE) for k in range(8)]

CARRYING_MOVES = np.array([*_FORWARD, *_REVERSE, (2, 0, 0, 0.05), (-2, 0, 0, 0.05)], Move.dtype())
"""The holder of a small item drives where it faces, or turns on the spot."""
DRAGGING_MOVES = np.array(_SHIFTS, Move.dtype())
"""One holder of a middle item shifts it in any direction, and can hardly turn it."""
JOINT_MOVES = np.array([*_SHIFTS, (1, 0, 0, 0.04), (-1, 0, 0, 0.04)], Move.dtype())
"""Two holders shift their item in any direction, or turn it."""


class Disc(Record):
    """A part of the assembly, in the assembly's own frame."""

    x: float = stored(np.float64)
    y: float = stored(np.float64)
    radius: float = stored(np.float64)


class Node(Record):
    """A pose of the assembly that the search has reached."""

    x: float = stored(np.float32)
    y: float = stored(np.float32)
    cost: float = stored(np.float32)
    clearance: float = stored(np.float32)
    turns: int = stored(np.int32)
    """Its heading, in units of ``TURN`` from the start's."""
    parent: int = stored(np.int32)
    gear: int = stored(np.int32)
    """The sign of the last move's ``ahead``."""
    crowded: int = stored(np.int32)
    """1 if the partner stands in the way there."""


class ItemFields(NamedTuple):
    """What the search knows about carrying one item, as a value for each node of the grid."""

    clearance: np.ndarray
    """The distance from the walls and from the other items that stand still."""
    cost_to_go: np.ndarray
    """The heuristic: an estimate of the cost of delivering the item from there."""
    finishing_cost: np.ndarray
    """The cost of leaving the item there."""
    to_other_items: np.ndarray
    """The walkable distance to the nearest item that is still to come."""


class HaulProblem(NamedTuple):
    """What to carry, and how."""

    fields: ItemFields
    partner_clearance: np.ndarray
    discs: np.ndarray
    """The holders, then the circle around the item, and then discs that cover the item."""
    holders: int
    """The number of holders, and so the index of the circle around the item."""
    moves: np.ndarray
    wanted_clearance: float
    patience: int
    """The search gives up after this many nodes that bring the item no nearer."""


class Workspace(NamedTuple):
    """The arrays that a search works in."""

    nodes: np.ndarray
    heap: np.ndarray
    cell_costs: np.ndarray
    """What a way must cost less than to enter each cell, as [column, row, heading]. It must begin as infinity."""
    trail: np.ndarray
    """The result: the indices of the nodes on the way, last first."""


class _Frame(NamedTuple):
    """A pose of the assembly."""

    x: float
    y: float
    cos: float
    sin: float


def new_workspace(grid_shape: tuple[int, ...]) -> Workspace:
    """Allocate the arrays for searches on one grid."""
    return Workspace(
        nodes=np.zeros(_MOST_NODES, Node.dtype()),
        heap=np.zeros(_MOST_NODES, np.int64),
        cell_costs=np.zeros((*grid_shape, ANGLES), np.float32),
        trail=np.zeros(_LONGEST_TRAIL, np.int64),
    )


@kernel
def _turned(frame: _Frame, x: float, y: float, turns: int) -> _Frame:
    """A frame at (x, y), turned against the given one. A negative ``turns`` counts from the tables' end."""
    cos = frame.cos * _COS[turns] - frame.sin * _SIN[turns]
    sin = frame.sin * _COS[turns] + frame.cos * _SIN[turns]
    return _Frame(x, y, cos, sin)


@kernel
def _to_arena(frame: _Frame, aside: float, ahead: float) -> tuple[float, float]:
    """Where a point of the assembly's own frame lies in the arena."""
    return frame.x + frame.cos * aside - frame.sin * ahead, frame.y + frame.sin * aside + frame.cos * ahead


@kernel
def _heap_push(heap: np.ndarray, size: int, priority: float, index: int) -> None:
    """Add a node's index to a binary heap that has ``size`` entries."""
    entry = (int(priority * _PRIORITY_SCALE) << _INDEX_BITS) | index
    slot = size
    while slot > 0:
        parent = (slot - 1) >> 1
        if heap[parent] <= entry:
            break
        heap[slot] = heap[parent]
        slot = parent
    heap[slot] = entry


@kernel
def _heap_pop(heap: np.ndarray, size_after: int) -> int:
    """Remove and return the index of the node with the least priority."""
    top = heap[0]
    last = heap[size_after]
    slot = 0
    while 2 * slot + 1 < size_after:
        child = 2 * slot + 1
        sibling_is_less = child + 1 < size_after and heap[child + 1] < heap[child]
        child += sibling_is_less  # A branch here would be mispredicted half of the time.
        if heap[child] >= last:
            break
        heap[slot] = heap[child]
        slot = child
    heap[slot] = last
    return top & ((1 << _INDEX_BITS) - 1)


@kernel
def _clearance_of(lane: MovingOutLane, problem: HaulProblem, frame: _Frame) -> float:
    """The assembly's distance from whatever stands still, up to the clearance that is wanted."""
    least = problem.wanted_clearance
    for index in range(len(problem.discs)):
        disc = problem.discs[index]
        dx = frame.cos * disc.x - frame.sin * disc.y
        dy = frame.sin * disc.x + frame.cos * disc.y
        gap = clearance_at(lane, problem.fields.clearance, frame.x + dx, frame.y + dy) - disc.radius
        if index != problem.holders:
            least = min(least, gap)
        elif gap >= least:
            break  # The circle around the item is clear, so the discs inside it are too.
    return least


@kernel
def _cost_of_stopping(lane: MovingOutLane, problem: HaulProblem, frame: _Frame) -> float:
    """The cost of putting the item down. It is infinite unless that delivers it."""
    fields = problem.fields
    discs = problem.discs
    left = bottom = math.inf
    right = top = -math.inf
    for index in range(problem.holders + 1, len(discs)):
        disc = discs[index]
        x, y = _to_arena(frame, disc.x, disc.y)
        left = min(left, x - disc.radius)
        bottom = min(bottom, y - disc.radius)
        right = max(right, x + disc.radius)
        top = max(top, y + disc.radius)
    if room_in_goals(lane, left, bottom, right, top) < _LEAST_GOAL_ROOM:
        return math.inf

    # A holder that ends up behind the item, as seen from the items still to come, might be shut in.
    farthest_holder = 0.0
    for index in range(problem.holders):
        x, y = _to_arena(frame, discs[index].x, discs[index].y)
        holder_node = node_at(lane, fields.to_other_items, x, y)
        farthest_holder = max(farthest_holder, fields.to_other_items[holder_node] - MOVER_RADIUS / 2)
    x, y = _to_arena(frame, discs[problem.holders].x, discs[problem.holders].y)
    item_node = node_at(lane, fields.to_other_items, x, y)
    behind = max(farthest_holder - fields.to_other_items[item_node], 0.0)
    return fields.finishing_cost[item_node] + _TRAP_PRICE * behind


@kernel
def _expand(
    lane: MovingOutLane,
    problem: HaulProblem,
    work: Workspace,
    parent: int,
    frame: _Frame,
    bound: float,
    node_count: int,
    heap_size: int,
) -> int:
    """Add a node's children that cost less than ``bound`` to the nodes and the heap. Returns how many it added."""
    added = 0
    node = work.nodes[parent]
    item = problem.discs[problem.holders]
    cost_to_go = problem.fields.cost_to_go
    for move_index in range(len(problem.moves)):
        move = problem.moves[move_index]
        turned = _turned(frame, frame.x, frame.y, move.turns)
        x, y = _to_arena(turned, move.aside, move.ahead)
        column, row = node_at(lane, cost_to_go, x, y)
        cell = (column, row, (node.turns + move.turns) % ANGLES)
        cost = node.cost + move.cost
        if cost >= work.cell_costs[cell] or cost >= bound:
            continue

        moved = _Frame(x, y, turned.cos, turned.sin)
        clearance = _clearance_of(lane, problem, moved)
        if clearance < min(_LEAST_CLEARANCE, node.clearance):
            continue  # An assembly that starts too near to something may stay so, but not come nearer.

        item_x, item_y = _to_arena(moved, item.x, item.y)
        item_node = node_at(lane, cost_to_go, item_x, item_y)
        to_partner = problem.partner_clearance
        crowded = to_partner[column, row] < MOVER_RADIUS or to_partner[item_node] < item.radius
        price = _CLEARANCE_PRICE * (1 - clearance / problem.wanted_clearance) ** 2
        if crowded:
            price += _CROWD_PRICE
        cost += price
        if cost >= work.cell_costs[cell] or cost_to_go[item_node] == math.inf:
            continue

        work.cell_costs[cell] = cost - _LEAST_IMPROVEMENT
        child = work.nodes[node_count + added]
        child.x = x
        child.y = y
        child.cost = cost
        child.clearance = clearance
        child.turns = node.turns + move.turns
        child.parent = parent
        child.gear = int(np.sign(move.ahead))
        child.crowded = crowded
        priority = cost + _HEURISTIC_WEIGHT * cost_to_go[item_node]
        _heap_push(work.heap, heap_size + added, priority, node_count + added)
        added += 1
    return added


@kernel
def _write_trail(work: Workspace, last: int) -> int:
    """Write the nodes from ``last`` back to the start, which is left out. Returns their number."""
    index = last
    written = 0
    while index != 0 and written < len(work.trail):
        work.trail[written] = index
        written += 1
        index = work.nodes[index].parent
    return written


@compiled
def find_haul(
    lanes: np.ndarray, problem: HaulProblem, start_pose: tuple[float, float, float], work: Workspace
) -> tuple[int, bool]:
    """Write the best way from (x, y, heading) into ``work.trail``. Returns its length, and whether it delivers.

    Where no goal is reached, the way leads as near to one as was found.
    """
    lane = lanes[0]
    item = problem.discs[problem.holders]
    cost_to_go = problem.fields.cost_to_go

    start_x, start_y, heading = start_pose
    start = _Frame(start_x, start_y, math.cos(heading), math.sin(heading))
    root = work.nodes[0]
    root.x = start_x
    root.y = start_y
    root.cost = 0.0
    root.clearance = _clearance_of(lane, problem, start)
    root.turns = root.parent = root.gear = root.crowded = 0
    work.heap[0] = 0
    node_count = heap_size = 1

    best = 0  # The best node that delivers or, until there is one, the nearest to a goal.
    delivery_cost = math.inf
    least_to_go = math.inf
    patience = problem.patience
    while heap_size > 0 and patience > 0 and node_count < len(work.nodes) - len(problem.moves):
        heap_size -= 1
        patience -= 1
        index = _heap_pop(work.heap, heap_size)
        node = work.nodes[index]
        frame = _turned(start, np.float64(node.x), np.float64(node.y), node.turns % ANGLES)
        item_x, item_y = _to_arena(frame, item.x, item.y)

        to_go = cost_to_go[node_at(lane, cost_to_go, item_x, item_y)] + _DETOUR_WEIGHT * node.cost
        if to_go < least_to_go and delivery_cost == math.inf:
            best = index
            least_to_go = to_go
            patience = problem.patience
        if room_in_goals(lane, item_x, item_y, item_x, item_y) > 0:
            total = node.cost + _cost_of_stopping(lane, problem, frame)
            if total < delivery_cost:
                best = index
                delivery_cost = total
                patience = int(_PATIENCE_ONCE_FOUND * problem.patience)

        added = _expand(lane, problem, work, index, frame, delivery_cost, node_count, heap_size)
        node_count += added
        heap_size += added
    return _write_trail(work, best), delivery_cost < math.inf
