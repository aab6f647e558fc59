"""AB-HSVI, after Bovy et al.: heuristic search value iteration, restarted from the worst-case belief.

Each step of the horizon has a lower bound, a set of α-vectors with their plans, and an upper bound, the fast
informed one under a sawtooth of visited beliefs. A trial goes down by the best upper action and the observation
with the most unexplained gap, and backs up both bounds on its way back. An LP over the root's α-vectors then
picks the belief of the next trial.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.beliefs import (
    CHILD,
    ENTRY,
    Child,
    Workspace,
    action_values,
    expected_reward,
    new_workspace,
    normalise,
    predict,
    split,
)
from decisiongym.agents.mepomdp.solvers.bounds import back_up, constant_plan_values
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE
from decisiongym.agents.mepomdp.solvers.plans import write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.tables import Tables

_END = -1  # Ends a linked list.
_SHARE_OF_GAP = 0.5  # A trial turns back where the gap is this share of the root's.
_OPERATIONS_PER_TRIAL = 5_000


class Level(Record):
    """What belongs to one number of steps left. Its α-vectors and its points are linked lists, newest first."""

    lo: int = stored(np.int64)
    """The trial's belief at this level is ``path[lo:hi]``."""
    hi: int = stored(np.int64)
    first_alpha: int = stored(np.int64)
    first_point: int = stored(np.int64)


class AlphaLink(Record):
    """What goes with an α-vector: the plan that earns it, and the next vector of its level."""

    plan: int = stored(np.int32)
    next: int = stored(np.int32)


class Point(Record):
    """A belief at which the sawtooth bound is known."""

    lo: int = stored(np.int64)
    """The belief is ``point_entries[lo:hi]``."""
    hi: int = stored(np.int64)
    drop: float = stored(np.float64)
    """How far its bound lies under the interpolation of the corners."""
    next: int = stored(np.int64)
    """The next point of its level."""


class Progress(Record):
    """How far the trial has come, and how much of the pools is in use."""

    steps: int = stored(np.int64)
    """The level that the trial is at."""
    descending: bool = stored(np.int64)
    changes: int = stored(np.int64)
    """The number of α-vectors and points that this trial has added."""
    alphas: int = stored(np.int64)
    points: int = stored(np.int64)
    point_entries: int = stored(np.int64)
    cells: int = stored(np.int64)
    threshold: float = stored(np.float64)
    """The gap that is small enough at this level."""
    upper: float = stored(np.float64)
    """The upper bound at the belief last backed up. After a trial, that is the root."""


_PROGRESS = Progress.dtype()
_LEVEL = Level.dtype()
_ALPHA_LINK = AlphaLink.dtype()
_POINT = Point.dtype()


class TrialParams(NamedTuple):
    """What keeps its size through a search."""

    tables: Tables
    workspace: Workspace
    bounds: np.ndarray
    """The fast informed bound, by steps left, state and action."""
    corners: np.ndarray
    """The upper bound of each single state, by steps left."""
    discount: float
    slack: float
    levels: np.ndarray
    """A ``Level`` for each number of steps left."""
    children: np.ndarray
    """The children of the last ``_look_ahead``. Here ``plan`` is the row of a child's best α-vector, and ``bound``
    is the gap between its bounds."""
    by_action: np.ndarray
    """Scratch space."""
    by_state: np.ndarray
    """Scratch space, all zeros between uses."""
    by_symbol: np.ndarray
    """Scratch space."""
    progress: np.ndarray
    """One ``Progress``."""


class Pools(NamedTuple):
    """The arrays that grow."""

    path: np.ndarray
    """The entries of the trial's beliefs from the root down, and then those of the last one's children."""
    alphas: np.ndarray
    """The α-vectors. Row ``steps·A + a`` belongs to the plan that repeats a."""
    alpha_links: np.ndarray
    points: np.ndarray
    point_entries: np.ndarray


def ab_hsvi(search: Search) -> None:
    """Run trials until the bounds meet."""
    trials = Trials(search, search.apply_informed_bound())
    while trials.improve():
        pass


class Trials:
    """Holds both bounds, and improves them one trial at a time. ``bounds`` is the fast informed bound's table."""

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        model = search.model
        budget = search.budget
        levels, states, actions = bounds.shape
        workspace = new_workspace(model, budget, starts=1)
        corners = budget.zeros((levels, states))
        bounds.max(axis=2, out=corners)
        self._search = search
        self._params = TrialParams(
            tables=model.tables,
            workspace=workspace,
            bounds=bounds,
            corners=corners,
            discount=search.discount,
            slack=search.slack,
            levels=budget.zeros(levels, _LEVEL),
            children=budget.zeros(workspace.most_children, CHILD),
            by_action=np.zeros(actions),
            by_state=budget.zeros(states),
            by_symbol=budget.zeros(len(model.observations), np.int64),
            progress=np.zeros(1, _PROGRESS),
        )
        self._pools = Pools(
            path=budget.zeros(states + workspace.most_entries, ENTRY),
            alphas=budget.zeros((levels * actions, states)),
            alpha_links=budget.zeros(levels * actions, _ALPHA_LINK),
            points=budget.zeros(256, _POINT),
            point_entries=budget.zeros(states, ENTRY),
        )
        self._params.levels["first_point"] = _END
        self._add_constant_plans()

    def improve(self) -> bool:
        """Run one trial from the adversary's best response. Returns whether another could help."""
        search = self._search
        if search.closed:
            return False
        progress = self._params.progress[0]
        root = self._params.levels[-1]
        weights = search.game.weights
        alpha_before = root["first_alpha"]
        gap_before = search.gap
        self._run_trial(search.mixed_belief(weights), max(search.tolerance / 2, _SHARE_OF_GAP * gap_before))
        search.tighten_upper(float(progress["upper"]), weights)
        alpha = root["first_alpha"]
        if alpha != alpha_before:
            search.add_plan(self._pools.alpha_links["plan"][alpha], search.model.starts @ self._pools.alphas[alpha])
        search.budget.spend(_OPERATIONS_PER_TRIAL)
        # With no change anywhere, only rounding holds the bounds apart.
        return bool(progress["changes"]) or search.gap < gap_before

    def _add_constant_plans(self) -> None:
        """Begin each level's lower bound with the plans that repeat one action."""
        search = self._search
        levels, states, actions = self._params.bounds.shape
        by_steps = self._pools.alphas.reshape(levels, actions, states)
        constant_plan_values(search.model, search.horizon, search.discount, by_steps)
        rows = np.arange(levels * actions)
        links = self._pools.alpha_links
        links["plan"] = rows % actions
        links["next"] = np.where(links["plan"] == actions - 1, _END, rows + 1)
        self._params.levels["first_alpha"] = np.arange(levels) * actions
        self._params.progress["alphas"] = len(rows)

    def _run_trial(self, belief: np.ndarray, threshold: float) -> None:
        self._pools.path[: len(belief)] = belief
        self._params.levels["hi"][-1] = len(belief)
        progress = self._params.progress[0]
        progress["steps"] = self._search.horizon
        progress["descending"] = True
        progress["changes"] = 0
        progress["threshold"] = threshold
        self._search.budget.run(self._resume, self._make_room)

    def _resume(self) -> tuple[int, int]:
        progress = self._params.progress[0]
        progress["cells"] = self._search.used_cells
        status, operations = _explore(self._params, self._pools, self._search.cells)
        self._search.used_cells = int(progress["cells"])
        return status, operations

    def _make_room(self) -> None:
        params = self._params
        progress = params.progress[0]
        needed_rows = {
            "path": params.levels["hi"][progress["steps"]] + params.workspace.most_entries,
            "alphas": progress["alphas"] + 1,
            "alpha_links": progress["alphas"] + 1,
            "points": progress["points"] + 1,
            "point_entries": progress["point_entries"] + len(params.by_state),
        }
        # One at a time, so that each old array is freed before the next is copied.
        for name, rows in needed_rows.items():
            array = self._search.budget.grown(getattr(self._pools, name), int(rows))
            self._pools = self._pools._replace(**{name: array})
        self._search.make_room_for_cells(params.workspace.most_children)


# The trial.


@compiled
def _explore(params: TrialParams, pools: Pools, cells: np.ndarray) -> tuple[int, int]:
    """Go on with the trial for one slice. Returns why it stopped, and the operations."""
    progress: Progress = params.progress[0]
    operations = 0
    while progress.steps < len(params.levels):
        if operations > SLICE:
            return PAUSED, operations
        if not _has_room(params, pools, cells):
            return NEEDS_ROOM, operations
        steps = progress.steps
        upper = -np.inf
        lower = -np.inf
        upper_action = int64(0)
        lower_action = int64(0)
        for action in range(len(params.by_action)):
            action_upper, action_lower, _, work = _look_ahead(params, pools, steps, action)
            operations += work
            if action_upper > upper:
                upper = action_upper
                upper_action = action
            if action_lower > lower:
                lower = action_lower
                lower_action = action
        if progress.descending and _go_down(params, pools, steps, upper_action):
            continue
        progress.descending = False
        progress.steps = steps + 1
        _update_upper(params, pools, steps, upper)
        operations += _update_lower(params, pools, cells, steps, lower, lower_action)
    return FINISHED, operations


@kernel
def _has_room(params: TrialParams, pools: Pools, cells: np.ndarray) -> bool:
    """Whether the trial can look ahead from its belief, and add an α-vector and a point there."""
    progress: Progress = params.progress[0]
    return (
        params.levels[progress.steps].hi + params.workspace.most_entries <= len(pools.path)
        and progress.alphas < min(len(pools.alphas), len(pools.alpha_links))
        and progress.points < len(pools.points)
        and progress.point_entries + len(params.by_state) <= len(pools.point_entries)
        and progress.cells + params.workspace.most_children <= len(cells)
    )


@kernel
def _look_ahead(params: TrialParams, pools: Pools, steps: int, action: int) -> tuple[float, float, int, int]:
    """Write an action's children at the trial's belief to ``params.children``.

    Returns the action's upper and lower bounds, the number of its children, and the operations.
    """
    level: Level = params.levels[steps]
    tables = params.tables
    path = pools.path
    reward = expected_reward(tables, path, level.lo, level.hi, action)
    count = predict(tables, params.workspace, path, level.lo, level.hi, action, int64(0))
    child_count = split(tables, params.workspace, count, action, path, level.hi, params.children, int64(0))
    upper = reward
    lower = reward
    operations = 0
    for child in params.children[:child_count]:
        child.mass = normalise(path, child.lo, child.hi)
        child_upper, upper_work = _upper_at(params, pools, steps - 1, child.lo, child.hi)
        child_lower, best_alpha, lower_work = _lower_at(params, pools, steps - 1, child.lo, child.hi)
        child.plan = best_alpha
        child.bound = child_upper - child_lower
        upper += params.discount * child.mass * child_upper
        lower += params.discount * child.mass * child_lower
        operations += upper_work + lower_work
    return upper, lower, child_count, operations


@kernel
def _go_down(params: TrialParams, pools: Pools, steps: int, action: int) -> bool:
    """Move to the action's child with the most gap beyond the threshold. Returns whether any child has some."""
    progress: Progress = params.progress[0]
    threshold = progress.threshold / params.discount
    _, _, child_count, _ = _look_ahead(params, pools, steps, action)
    chosen = -1
    most_excess = 0.0
    for index in range(child_count):
        gap = params.children[index].bound
        excess = params.children[index].mass * (gap - threshold)
        if excess > most_excess:
            chosen = index
            most_excess = excess
    if chosen < 0:
        return False
    child: Child = params.children[chosen]
    next_level: Level = params.levels[steps - 1]
    next_level.lo = params.levels[steps].hi
    next_level.hi = next_level.lo + child.hi - child.lo
    for offset in range(child.hi - child.lo):
        pools.path[next_level.lo + offset] = pools.path[child.lo + offset]
    progress.steps = steps - 1
    progress.threshold = threshold
    return True


@kernel
def _dot(vector: np.ndarray, entries: np.ndarray, lo: int, hi: int) -> float:
    total = 0.0
    for position in range(lo, hi):
        total += entries[position].weight * vector[entries[position].index]
    return total


# The upper bound.


@kernel
def _upper_at(params: TrialParams, pools: Pools, steps: int, lo: int, hi: int) -> tuple[float, int]:
    """The lesser of the fast informed bound and the sawtooth at ``path[lo:hi]``, and the operations."""
    best_action = action_values(params.bounds[steps], pools.path, lo, hi, params.by_action)
    informed = params.by_action[best_action]
    operations = (hi - lo) * len(params.by_action)
    _scatter(params.by_state, pools.path, lo, hi)
    drop = 0.0
    index = params.levels[steps].first_point
    while index != _END:
        point: Point = pools.points[index]
        drop = max(drop, point.drop * _share_within(params.by_state, pools, point))
        operations += 4 + point.hi - point.lo
        index = point.next
    _clear(params.by_state, pools.path, lo, hi)
    sawtooth = _dot(params.corners[steps], pools.path, lo, hi) - drop
    return min(informed, sawtooth), operations


@kernel
def _scatter(dense_belief: np.ndarray, entries: np.ndarray, lo: int, hi: int) -> None:
    for position in range(lo, hi):
        dense_belief[entries[position].index] = entries[position].weight


@kernel
def _clear(dense_belief: np.ndarray, entries: np.ndarray, lo: int, hi: int) -> None:
    for position in range(lo, hi):
        dense_belief[entries[position].index] = 0.0


@kernel
def _share_within(dense_belief: np.ndarray, pools: Pools, point: Point) -> float:
    """The largest multiple of the point's belief that fits under ``dense_belief``."""
    share = np.inf
    for entry in pools.point_entries[point.lo : point.hi]:
        share = min(share, dense_belief[entry.index] / entry.weight)
        if share == 0:
            break
    return share


@kernel
def _update_upper(params: TrialParams, pools: Pools, steps: int, value: float) -> None:
    """Add the trial's belief as a point, if ``value`` is below its upper bound."""
    level: Level = params.levels[steps]
    old_value, _ = _upper_at(params, pools, steps, level.lo, level.hi)
    params.progress[0].upper = min(value, old_value)
    if value + params.slack < old_value:
        _add_point(params, pools, steps, value)
        _prune_points(params, pools, pools.points[level.first_point])


@kernel
def _add_point(params: TrialParams, pools: Pools, steps: int, value: float) -> None:
    progress: Progress = params.progress[0]
    level: Level = params.levels[steps]
    point: Point = pools.points[progress.points]
    point.lo = progress.point_entries
    point.hi = point.lo + level.hi - level.lo
    point.drop = _dot(params.corners[steps], pools.path, level.lo, level.hi) - value
    for offset in range(level.hi - level.lo):
        pools.point_entries[point.lo + offset] = pools.path[level.lo + offset]
    point.next = level.first_point
    level.first_point = progress.points
    progress.points += 1
    progress.point_entries = point.hi
    progress.changes += 1


@kernel
def _prune_points(params: TrialParams, pools: Pools, newest: Point) -> None:
    """Unlink the points of a level at which its newest point gives as low a bound."""
    previous = newest
    while previous.next != _END:
        point: Point = pools.points[previous.next]
        _scatter(params.by_state, pools.point_entries, point.lo, point.hi)
        if newest.drop * _share_within(params.by_state, pools, newest) >= point.drop:
            previous.next = point.next
        else:
            previous = point
        _clear(params.by_state, pools.point_entries, point.lo, point.hi)


# The lower bound.


@kernel
def _lower_at(params: TrialParams, pools: Pools, steps: int, lo: int, hi: int) -> tuple[float, int, int]:
    """The best α-vector's value at ``path[lo:hi]``, its row, and the operations."""
    best_value = -np.inf
    best_row = _END
    operations = 0
    row = params.levels[steps].first_alpha
    while row != _END:
        value = _dot(pools.alphas[row], pools.path, lo, hi)
        if value > best_value:
            best_value = value
            best_row = row
        operations += 2 + hi - lo
        row = pools.alpha_links[row].next
    return best_value, best_row, operations


@kernel
def _update_lower(params: TrialParams, pools: Pools, cells: np.ndarray, steps: int, value: float, action: int) -> int:
    """Add the action's α-vector, if its ``value`` is above the trial's belief's lower bound. Returns the operations."""
    level: Level = params.levels[steps]
    old_value, _, _ = _lower_at(params, pools, steps, level.lo, level.hi)
    if value > old_value + params.slack:
        _add_alpha(params, pools, cells, steps, action)
        _prune_alphas(pools, level.first_alpha)
        return 8 * len(params.by_state)
    return 0


@kernel
def _add_alpha(params: TrialParams, pools: Pools, cells: np.ndarray, steps: int, action: int) -> None:
    """Back up the best α-vectors of the action's children into a new one, and write its plan."""
    progress: Progress = params.progress[0]
    # After an observation that this belief rules out, the plan goes on repeating the action.
    for symbol in range(len(params.by_symbol)):
        params.by_symbol[symbol] = (steps - 1) * len(params.by_action) + action
    plan = action
    _, _, child_count, _ = _look_ahead(params, pools, steps, action)
    for child in params.children[:child_count]:
        child_alpha = child.plan
        params.by_symbol[child.symbol] = child_alpha
        write_cell(cells, progress.cells, int64(child.symbol), int64(pools.alpha_links[child_alpha].plan), plan)
        plan = progress.cells
        progress.cells += 1
    _back_up_alphas(params, pools, action, pools.alphas[progress.alphas])

    level: Level = params.levels[steps]
    link: AlphaLink = pools.alpha_links[progress.alphas]
    link.plan = plan
    link.next = level.first_alpha
    level.first_alpha = progress.alphas
    progress.alphas += 1
    progress.changes += 1


@kernel
def _back_up_alphas(params: TrialParams, pools: Pools, action: int, out: np.ndarray) -> None:
    """out(s) = R(s, a) + γ·Σₛ′ T(s′ | s, a)·Σₒ O(o | a, s′)·αₒ(s′), where αₒ is the row ``by_symbol[o]``."""
    tables = params.tables
    states = len(out)
    for state in range(states):
        row = action * states + state
        for emission in range(tables.emission_start[row], tables.emission_start[row + 1]):
            alpha = params.by_symbol[tables.emission_symbol[emission]]
            params.by_state[state] += tables.emission_probability[emission] * pools.alphas[alpha, state]
    back_up(tables, params.discount, action, params.by_state, out)
    for state in range(states):
        params.by_state[state] = 0.0


@kernel
def _prune_alphas(pools: Pools, newest: int) -> None:
    """Unlink the α-vectors of a level that its newest one dominates."""
    previous: AlphaLink = pools.alpha_links[newest]
    while previous.next != _END:
        link: AlphaLink = pools.alpha_links[previous.next]
        if _dominates(pools.alphas[newest], pools.alphas[previous.next]):
            previous.next = link.next
        else:
            previous = link


@kernel
def _dominates(alpha: np.ndarray, other: np.ndarray) -> bool:
    """Whether an α-vector is at least as high as another in every state."""
    state = 0
    while state < len(alpha) and other[state] <= alpha[state]:
        state += 1
    return state == len(alpha)
