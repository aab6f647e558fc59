"""AB-HSVI, after Bovy et al.: heuristic search value iteration, restarted from the worst-case belief.

Each step of the horizon has a lower bound, a set of α-vectors with their plans, and an upper bound, the fast
informed one under a sawtooth of visited beliefs. A trial goes down by the best upper action and the observation
with the most unexplained gap, and backs up both bounds on its way home. An LP over the root's α-vectors then
picks the belief of the next trial.
"""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.bounds import back_up, constant_plan_values
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE
from decisiongym.agents.mepomdp.solvers.plans import write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.agents.mepomdp.solvers.successors import (
    CHILD,
    ENTRY,
    Workspace,
    action_values,
    expected_reward,
    normalise,
    predict,
    split,
    workspace,
)
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.envs.common.tabular.model import Tables

# By steps left: the trial's belief, and the first of the step's α-vectors and points, which are chained.
_LEVEL = np.dtype([(name, np.int64) for name in ("lo", "hi", "alpha", "point")])
_LABEL = np.dtype([("plan", np.int32), ("next", np.int32)])
_POINT = np.dtype([("lo", np.int64), ("hi", np.int64), ("drop", np.float64), ("next", np.int64)])
_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("steps", "descending", "changes", "alphas", "points", "point_entries", "cells")]
    + [("threshold", np.float64), ("upper", np.float64)]
)
_END = -1
_SHARE_OF_GAP = 0.5  # A trial turns back where the gap is this share of the root's.
_OPERATIONS_PER_TRIAL = 5_000


class Trials(NamedTuple):
    """What stays the same through a search."""

    tables: Tables
    space: Workspace
    bounds: np.ndarray
    corners: np.ndarray
    """The upper bound of each single state, by steps left."""
    discount: float
    slack: float
    levels: np.ndarray
    children: np.ndarray
    by_action: np.ndarray
    by_state: np.ndarray
    by_symbol: np.ndarray
    progress: np.ndarray


class Pools(NamedTuple):
    """What grows. Row ``steps·A + a`` of ``alphas`` is the plan that repeats a."""

    path: np.ndarray
    alphas: np.ndarray
    labels: np.ndarray
    points: np.ndarray
    point_entries: np.ndarray


def ab_hsvi(search: Search) -> None:
    """Run trials until the bounds meet."""
    explorer = Explorer(search, search.inform())
    while explorer.improve():
        pass


class Explorer:
    """The arrays of both bounds."""

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        model, budget = search.model, search.budget
        depths, states, actions = bounds.shape
        space, corners = workspace(model, budget, 1), budget.zeros((depths, states))
        bounds.max(axis=2, out=corners)
        self.search = search
        self.fixed = Trials(
            *(model.tables, space, bounds, corners, search.discount, search.slack, budget.zeros(depths, _LEVEL)),
            *(budget.zeros(space.most_children, CHILD), np.zeros(actions), budget.zeros(states)),
            *(budget.zeros(len(model.observations), np.int64), np.zeros(1, _PROGRESS)),
        )
        rows = depths * actions
        self.pools = Pools(
            *(
                budget.zeros(states + space.most_entries, ENTRY),
                budget.zeros((rows, states)),
                budget.zeros(rows, _LABEL),
            ),
            *(budget.zeros(256, _POINT), budget.zeros(states, ENTRY)),
        )
        constant_plan_values(model, search.horizon, search.discount, self.pools.alphas.reshape(depths, actions, states))
        self.pools.labels["plan"] = np.arange(rows) % actions
        self.pools.labels["next"] = np.where(self.pools.labels["plan"] == actions - 1, _END, np.arange(rows) + 1)
        self.fixed.levels["alpha"], self.fixed.levels["point"] = np.arange(depths) * actions, _END
        self.fixed.progress["alphas"] = rows

    def improve(self) -> bool:
        """Run one trial from the adversary's best answer. Returns whether another could help."""
        search, progress, root = self.search, self.fixed.progress[0], self.fixed.levels[-1]
        if search.closed:
            return False
        weights, newest = search.game.weights, root["alpha"]
        gap = search.upper - search.game.value
        self._trial(search.mixed_belief(weights), max(search.tolerance / 2, _SHARE_OF_GAP * gap))
        search.bound(float(progress["upper"]), weights)
        if root["alpha"] != newest:
            payoffs = search.model.starts @ self.pools.alphas[root["alpha"]]
            search.offer([self.pools.labels["plan"][root["alpha"]]], payoffs[None])
        search.budget.spend(_OPERATIONS_PER_TRIAL)
        # With no change anywhere, only rounding holds the bounds apart.
        return bool(progress["changes"]) or search.upper - search.game.value < gap

    def _trial(self, belief: np.ndarray, threshold: float) -> None:
        progress = self.fixed.progress[0]
        self.pools.path[: len(belief)] = belief
        self.fixed.levels["hi"][-1] = len(belief)
        progress["steps"], progress["descending"] = self.search.horizon, True
        progress["changes"], progress["threshold"] = 0, threshold
        self.search.budget.run(self._resume, self._make_room)

    def _resume(self) -> tuple[int, int]:
        self.fixed.progress["cells"] = self.search.used_cells
        outcome = _explore(self.fixed, self.pools, self.search.cells)
        self.search.used_cells = int(self.fixed.progress["cells"][0])
        return outcome

    def _make_room(self) -> None:
        fixed, progress = self.fixed, self.fixed.progress[0]
        needed = (
            fixed.levels["hi"][progress["steps"]] + fixed.space.most_entries,
            *(progress["alphas"] + 1, progress["alphas"] + 1, progress["points"] + 1),
            progress["point_entries"] + len(fixed.by_state),
        )
        for name, rows in zip(Pools._fields, needed, strict=True):
            self.pools = self.pools._replace(**{name: self.search.budget.grown(getattr(self.pools, name), int(rows))})
        self.search.make_room_for_cells(fixed.space.most_children)


@compiled
def _explore(fixed: Trials, pools: Pools, cells: np.ndarray) -> tuple[int, int]:
    progress, operations = fixed.progress[0], 0
    while progress.steps < len(fixed.levels):
        if operations > SLICE:
            return PAUSED, operations
        steps = progress.steps
        level = fixed.levels[steps]
        if (
            level.hi + fixed.space.most_entries > len(pools.path)
            or progress.alphas == min(len(pools.alphas), len(pools.labels))
            or progress.points == len(pools.points)
            or progress.point_entries + len(fixed.by_state) > len(pools.point_entries)
            or progress.cells + fixed.space.most_children > len(cells)
        ):
            return NEEDS_ROOM, operations
        upper, upper_action, lower, lower_action = -np.inf, int64(0), -np.inf, int64(0)
        for action in range(len(fixed.by_action)):
            high, low, _, work = _look_ahead(fixed, pools, steps, action)
            operations += work
            if high > upper:
                upper, upper_action = high, action
            if low > lower:
                lower, lower_action = low, action
        if progress.descending and _go_down(fixed, pools, steps, upper_action):
            continue
        progress.descending, progress.steps = False, steps + 1
        before = _upper_at(fixed, pools, steps, level.lo, level.hi)[0]
        progress.upper = min(upper, before)
        if upper + fixed.slack < before:
            _add_point(fixed, pools, steps, upper)
        if lower > _lower_at(fixed, pools, steps, level.lo, level.hi)[0] + fixed.slack:
            operations += _add_alpha(fixed, pools, cells, steps, lower_action)
    return FINISHED, operations


@kernel
def _look_ahead(fixed: Trials, pools: Pools, steps: int, action: int) -> tuple[float, float, int, int]:
    """Both bounds of an action, the number of its children, and the operations.

    Each child is left with its best α-vector as ``plan``, and its gap as ``bound``.
    """
    level, tables, path = fixed.levels[steps], fixed.tables, pools.path
    high = low = expected_reward(tables, path, level.lo, level.hi, action)
    count = predict(tables, fixed.space, path, level.lo, level.hi, action, int64(0))
    children = split(tables, fixed.space, count, action, path, level.hi, fixed.children, int64(0))
    operations = 0
    for child in fixed.children[:children]:
        child.mass = normalise(path, child.lo, child.hi)
        above, upper_work = _upper_at(fixed, pools, steps - 1, child.lo, child.hi)
        below, child.plan, lower_work = _lower_at(fixed, pools, steps - 1, child.lo, child.hi)
        child.bound, operations = above - below, operations + upper_work + lower_work
        high, low = high + fixed.discount * child.mass * above, low + fixed.discount * child.mass * below
    return high, low, children, operations


@kernel
def _go_down(fixed: Trials, pools: Pools, steps: int, action: int) -> bool:
    """Move to the child with the most gap beyond the threshold, if any has some."""
    progress, chosen, most = fixed.progress[0], -1, 0.0
    threshold = progress.threshold / fixed.discount
    for index in range(_look_ahead(fixed, pools, steps, action)[2]):
        excess = fixed.children[index].mass * (fixed.children[index].bound - threshold)
        if excess > most:
            chosen, most = index, excess
    if chosen < 0:
        return False
    child, below = fixed.children[chosen], fixed.levels[steps - 1]
    below.lo = fixed.levels[steps].hi
    below.hi = below.lo + child.hi - child.lo
    for offset in range(child.hi - child.lo):
        pools.path[below.lo + offset] = pools.path[child.lo + offset]
    progress.steps, progress.threshold = steps - 1, threshold
    return True


@kernel
def _dot(vector: np.ndarray, entries: np.ndarray, lo: int, hi: int) -> float:
    total = 0.0
    for place in range(lo, hi):
        total += entries[place].weight * vector[entries[place].index]
    return total


@kernel
def _lower_at(fixed: Trials, pools: Pools, steps: int, lo: int, hi: int) -> tuple[float, int, int]:
    """The best α-vector's value at a belief, its row, and the operations."""
    best, best_row, operations, row = -np.inf, _END, 0, fixed.levels[steps].alpha
    while row != _END:
        value = _dot(pools.alphas[row], pools.path, lo, hi)
        if value > best:
            best, best_row = value, row
        row, operations = pools.labels[row].next, operations + 2 + hi - lo
    return best, best_row, operations


@kernel
def _share_within(fixed: Trials, pools: Pools, point: Any) -> float:
    """The largest multiple of the point's belief that fits under the one in ``by_state``."""
    share = np.inf
    for entry in pools.point_entries[point.lo : point.hi]:
        share = min(share, fixed.by_state[entry.index] / entry.weight)
        if share == 0:
            break
    return share


@kernel
def _spread_out(out: np.ndarray, entries: np.ndarray, lo: int, hi: int, factor: float) -> None:
    for place in range(lo, hi):
        out[entries[place].index] = factor * entries[place].weight


@kernel
def _upper_at(fixed: Trials, pools: Pools, steps: int, lo: int, hi: int) -> tuple[float, int]:
    """The lesser of the fast informed bound and the sawtooth at a belief, and the operations."""
    informed = fixed.by_action[action_values(fixed.bounds[steps], pools.path, lo, hi, fixed.by_action)]
    drop, operations, index = 0.0, (hi - lo) * len(fixed.by_action), fixed.levels[steps].point
    _spread_out(fixed.by_state, pools.path, lo, hi, 1.0)
    while index != _END:
        point = pools.points[index]
        drop = max(drop, point.drop * _share_within(fixed, pools, point))
        index, operations = point.next, operations + 4 + point.hi - point.lo
    _spread_out(fixed.by_state, pools.path, lo, hi, 0.0)
    return min(informed, _dot(fixed.corners[steps], pools.path, lo, hi) - drop), operations


@kernel
def _add_point(fixed: Trials, pools: Pools, steps: int, value: float) -> None:
    """Note the trial's belief with how far it lies under the corners, and unchain the points that it outdoes."""
    progress, level = fixed.progress[0], fixed.levels[steps]
    new = pools.points[progress.points]
    new.lo, new.hi, new.next = (progress.point_entries, progress.point_entries + level.hi - level.lo, level.point)
    new.drop = _dot(fixed.corners[steps], pools.path, level.lo, level.hi) - value
    for offset in range(level.hi - level.lo):
        pools.point_entries[new.lo + offset] = pools.path[level.lo + offset]
    level.point, progress.points, progress.point_entries = progress.points, progress.points + 1, new.hi
    progress.changes += 1
    previous = new
    while previous.next != _END:
        old = pools.points[previous.next]
        _spread_out(fixed.by_state, pools.point_entries, old.lo, old.hi, 1.0)
        if new.drop * _share_within(fixed, pools, new) >= old.drop:
            previous.next = old.next
        else:
            previous = old
        _spread_out(fixed.by_state, pools.point_entries, old.lo, old.hi, 0.0)


@kernel
def _add_alpha(fixed: Trials, pools: Pools, cells: np.ndarray, steps: int, action: int) -> int:
    """Back up the action's best α-vectors into a new one, and unchain those under it. Returns the operations."""
    progress, level, tables = fixed.progress[0], fixed.levels[steps], fixed.tables
    states, actions = tables.reward.shape
    # After an observation that this belief rules out, the plan goes on repeating the action.
    for symbol in range(len(fixed.by_symbol)):
        fixed.by_symbol[symbol] = (steps - 1) * actions + action
    plan = action
    for child in fixed.children[: _look_ahead(fixed, pools, steps, action)[2]]:
        fixed.by_symbol[child.symbol] = child.plan
        write_cell(cells, progress.cells, int64(child.symbol), int64(pools.labels[child.plan].plan), plan)
        plan, progress.cells = progress.cells, progress.cells + 1
    for state in range(states):
        for sight in range(
            tables.emission_start[action * states + state], tables.emission_start[action * states + state + 1]
        ):
            later = pools.alphas[fixed.by_symbol[tables.emission_symbol[sight]], state]
            fixed.by_state[state] += tables.emission_probability[sight] * later
    new, previous = pools.alphas[progress.alphas], pools.labels[progress.alphas]
    back_up(tables, fixed.discount, action, fixed.by_state, new)
    for state in range(states):
        fixed.by_state[state] = 0.0
    previous.plan, previous.next, level.alpha = plan, level.alpha, progress.alphas
    progress.alphas, progress.changes = progress.alphas + 1, progress.changes + 1
    while previous.next != _END:
        old, state = pools.alphas[previous.next], 0
        while state < states and old[state] <= new[state]:
            state += 1
        if state == states:
            previous.next = pools.labels[previous.next].next
        else:
            previous = pools.labels[previous.next]
    return 8 * states
