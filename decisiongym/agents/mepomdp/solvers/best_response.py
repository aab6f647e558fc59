"""The best plan for one belief, by depth-first branch and bound.

Actions are tried in order of their fast informed bound. An action starts from the sum of its children's
bounds, and each child is told the value that it must beat for the action still to win. A child that cannot
gives up, and reports how much it could earn at most.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE
from decisiongym.agents.mepomdp.solvers.memo import Memo, clear, empty_memo, has_room, note_of, with_room
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN, write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.agents.mepomdp.solvers.successors import (
    CHILD,
    ENTRY,
    Workspace,
    action_values,
    best_of,
    expected_reward,
    normalise,
    predict,
    split,
    workspace,
)
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.envs.common.tabular.model import Tables

_FRAME = np.dtype(
    [
        ("note", np.int64),
        ("need", np.float64),  # A value of this or less is of no use to the parent.
        ("best", np.float64),  # Of the actions solved so far; ``plan`` earns it.
        ("plan", np.int64),
        ("ceiling", np.float64),  # The most that an abandoned action could earn.
        ("action", np.int64),  # Being tried, or _NO_ACTION.
        ("total", np.float64),  # Its bound, which is exact once all its children are.
        ("first", np.int64),  # Its children are first..last, and those before ``cursor`` are solved.
        ("cursor", np.int64),
        ("last", np.int64),
        ("base", np.int64),  # Their entries are base..top.
        ("top", np.int64),
    ]
)
_PROGRESS = np.dtype([("depth", np.int64), ("cells", np.int64)])
_NO_ACTION = -1
_ROOT = 0  # A frame with the whole belief as its one child, so that the search needs no special start.


class Branching(NamedTuple):
    """What stays the same through a search."""

    tables: Tables
    space: Workspace
    bounds: np.ndarray
    horizon: int
    discount: float
    slack: float
    frames: np.ndarray
    untried: np.ndarray
    """The bound of each action not yet tried, by depth. The root's row is scratch space."""
    progress: np.ndarray


class BestResponse:
    """Solves one belief after another, and remembers the beliefs that it met on the way."""

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        model, budget, depths = search.model, search.budget, search.horizon + 1
        self._search = search
        self._fixed = Branching(
            *(model.tables, workspace(model, budget, 1), bounds, search.horizon, search.discount, search.slack),
            *(budget.zeros(depths, _FRAME), budget.zeros((depths, len(model.actions))), np.zeros(1, _PROGRESS)),
        )
        self._memo = empty_memo(len(model.states), budget)
        self._entries = budget.zeros(len(model.states) + 4 * self._fixed.space.most_entries, ENTRY)
        self._children = budget.zeros(1 + 16 * self._fixed.space.most_children, CHILD)
        search.make_room_for_cells(1024)

    def __call__(self, belief: np.ndarray, need: float, meanwhile: Callable[[], None]) -> tuple[float, int]:
        """The belief's value and a plan that earns it; or, if that is ``need`` or less, a bound and NO_PLAN.

        ``meanwhile`` is called between slices of the search.
        """
        search, fixed = self._search, self._fixed
        bound = float((belief["weight"] @ fixed.bounds[-1, belief["index"]]).max())
        self._entries[: len(belief)] = belief
        self._children[0] = (0, NO_PLAN, 0, len(belief), 1.0, bound)
        fixed.frames[_ROOT] = (0, need, -np.inf, NO_PLAN, -np.inf, 0, bound, 0, 0, 1, 0, len(belief))
        fixed.progress["depth"] = _ROOT
        search.budget.run(lambda: self._resume(meanwhile), self._make_room)
        return float(fixed.frames[_ROOT]["total"]), int(self._children[0]["plan"])

    def forget(self) -> None:
        """Empty the memo."""
        clear(self._memo)

    def _resume(self, meanwhile: Callable[[], None]) -> tuple[int, int]:
        meanwhile()
        self._fixed.progress["cells"] = self._search.used_cells
        outcome = _descend(self._fixed, self._memo, self._entries, self._children, self._search.cells)
        self._search.used_cells = int(self._fixed.progress["cells"][0])
        return outcome

    def _make_room(self) -> None:
        budget, space = self._search.budget, self._fixed.space
        frame = self._fixed.frames[self._fixed.progress["depth"][0]]
        self._entries = budget.grown(self._entries, int(frame["base"]) + space.most_entries)
        self._children = budget.grown(self._children, int(frame["first"]) + space.most_children)
        self._search.make_room_for_cells(space.most_children)
        self._memo = with_room(self._memo, budget)


@compiled
def _descend(
    fixed: Branching, memo: Memo, entries: np.ndarray, children: np.ndarray, cells: np.ndarray
) -> tuple[int, int]:
    progress, space, operations = fixed.progress[0], fixed.space, 0
    while operations < SLICE:
        depth = progress.depth
        frame = fixed.frames[depth]
        if (
            frame.base + space.most_entries > len(entries)
            or frame.first + space.most_children > len(children)
            or progress.cells + space.most_children > len(cells)
            or not has_room(memo)
        ):
            return NEEDS_ROOM, operations
        operations += 10
        target = max(frame.need, frame.best)
        if frame.action == _NO_ACTION:
            action = best_of(fixed.untried[depth])
            if fixed.untried[depth, action] > target + fixed.slack:
                operations += _try_action(fixed, memo, entries, children, depth, action)
                continue
            note = memo.notes[frame.note]
            note.plan = frame.plan
            note.value = max(frame.ceiling, fixed.untried[depth, action]) if frame.plan == NO_PLAN else frame.best
            progress.depth -= 1
            _hear_from_child(fixed.frames[depth - 1], children, note)
        elif frame.total <= target + fixed.slack or frame.cursor > frame.last:
            if depth == _ROOT:
                return FINISHED, operations
            frame.ceiling, frame.action = max(frame.ceiling, frame.total), _NO_ACTION
        elif frame.cursor == frame.last:
            if depth == _ROOT:
                return FINISHED, operations
            frame.best, frame.plan, frame.action = frame.total, frame.action, _NO_ACTION
            for child in children[frame.first : frame.last]:
                write_cell(cells, progress.cells, int64(child.symbol), int64(child.plan), frame.plan)
                frame.plan, progress.cells = progress.cells, progress.cells + 1
        else:
            operations += _visit_child(fixed, memo, entries, children, depth, target)
    return PAUSED, operations


@kernel
def _try_action(
    fixed: Branching, memo: Memo, entries: np.ndarray, children: np.ndarray, depth: int, action: int
) -> int:
    """Make the action's children, and bound it by theirs. Returns the operations."""
    frame, tables, later = fixed.frames[depth], fixed.tables, fixed.horizon - depth
    note, scratch = memo.notes[frame.note], fixed.untried[_ROOT]
    lo, hi = int64(note.lo), int64(note.hi)
    fixed.untried[depth, action] = -np.inf
    frame.action, frame.cursor, frame.last, frame.top = action, frame.first, frame.first, frame.base
    frame.total = expected_reward(tables, memo.entries, lo, hi, action)
    if later:
        count = predict(tables, fixed.space, memo.entries, lo, hi, action, int64(0))
        frame.last = split(tables, fixed.space, count, action, entries, frame.base, children, frame.first)
    for child in children[frame.first : frame.last]:
        child.mass = fixed.discount * normalise(entries, child.lo, child.hi)
        child.plan = action_values(fixed.bounds[later], entries, child.lo, child.hi, scratch)
        child.bound = scratch[child.plan]
        frame.total, frame.top = frame.total + child.mass * child.bound, child.hi
    if later == 1:  # With one step left the bound is exact, and its best action is the plan.
        frame.cursor = frame.last
    return 4 * (hi - lo) + (frame.top - frame.base) * (4 + len(scratch) // 2)


@kernel
def _visit_child(
    fixed: Branching, memo: Memo, entries: np.ndarray, children: np.ndarray, depth: int, target: float
) -> int:
    """Settle the likeliest open child from the memo, or open a frame for it. Returns the operations."""
    frame, later = fixed.frames[depth], fixed.horizon - depth
    child = children[frame.cursor]
    for other in children[frame.cursor + 1 : frame.last]:
        if other.mass > child.mass:
            child.symbol, other.symbol, child.mass, other.mass = (other.symbol, child.symbol, other.mass, child.mass)
            child.lo, other.lo, child.hi, other.hi = other.lo, child.lo, other.hi, child.hi
            child.bound, other.bound = other.bound, child.bound
    child.plan = NO_PLAN
    need = child.bound - (frame.total - target) / child.mass
    index = note_of(memo, later, entries, child.lo, child.hi)
    note = memo.notes[index]
    if note.plan != NO_PLAN or note.value <= need + fixed.slack:
        _hear_from_child(frame, children, note)
    else:
        inner = fixed.frames[depth + 1]
        inner.note, inner.need, inner.best, inner.ceiling = index, need, -np.inf, -np.inf
        inner.plan, inner.action, inner.first, inner.base = NO_PLAN, _NO_ACTION, frame.last, frame.top
        action_values(fixed.bounds[later], entries, child.lo, child.hi, fixed.untried[depth + 1])
        fixed.progress[0].depth += 1
    return 40 + frame.last - frame.cursor + (child.hi - child.lo) * (4 + fixed.untried.shape[1] // 2)


@kernel
def _hear_from_child(frame: Any, children: np.ndarray, note: Any) -> None:
    """Replace the open child's bound by what is now known. A child with no plan sinks the action."""
    child = children[frame.cursor]
    frame.total -= child.mass * (child.bound - note.value)
    child.plan = note.plan
    frame.cursor = frame.last + 1 if note.plan == NO_PLAN else frame.cursor + 1
