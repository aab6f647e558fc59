"""The frontier method of Brice, Cano, Chatterjee, Henzinger and Muroya.

It recurses on the k×S matrix of unnormalised beliefs. An action's payoff vectors are its reward plus one
vector from each observation's set, and a node keeps the undominated vectors of all its actions. The sums are
pruned after each observation. One LP over the root's set then gives the best mixture.
"""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Stop
from decisiongym.agents.mepomdp.solvers.plans import write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.agents.mepomdp.solvers.successors import (
    CHILD,
    ENTRY,
    Workspace,
    add_rewards,
    predict,
    split,
    start_entries,
    workspace,
)
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.envs.common.tabular.model import Tables

# A frame's vectors lie one set after another: the finished actions' from ``union`` to ``union_end``, the sums
# so far from ``partial``, the latest child's from ``heard``, and the sums with those from ``sums`` to the top.
_FRAME = np.dtype(
    [(name, np.int64) for name in ("phase", "lo", "hi", "action", "first", "cursor", "last", "base", "top")]
    + [(name, np.int64) for name in ("union", "union_end", "partial", "heard", "sums", "done")]
    + [("factor", np.float64), ("slack", np.float64)]
)
_PROGRESS = np.dtype([("depth", np.int64), ("vectors", np.int64), ("cells", np.int64)])
_NEXT_ACTION, _NEXT_CHILD, _ADDING, _MERGING = range(4)
_FEWEST_CELLS = 1 << 16


class Enumeration(NamedTuple):
    """What stays the same through a search."""

    tables: Tables
    space: Workspace
    horizon: int
    discount: float
    slack: float
    frames: np.ndarray
    progress: np.ndarray


def frontier(search: Search) -> None:
    """Enumerate the root's frontier, and play the game on it."""
    search.budget.release(search.inform())  # Only for the bound that a stopped run reports.
    walk = _Walk(search)
    try:
        search.budget.run(walk.resume, walk.make_room)
    except Stop:
        found, payoffs = walk.root_set()
        if len(found):
            best = payoffs.min(axis=1).argmax()
            search.game.add(found[[best]], payoffs[[best]])
        raise
    found, payoffs = walk.root_set()
    game, error = search.game, search.slack * search.horizon
    if search.pure:
        best = payoffs.min(axis=1).argmax()
        game.add(found[[best]], payoffs[[best]])
        search.upper, search.worst_case = game.value + error, game.weights
        return
    # The LP takes in only the vectors that would improve it, which is the same LP, solved sooner.
    while True:
        earned = payoffs @ game.weights
        best = earned.argmax()
        search.bound(float(earned[best]) + error, game.weights)
        if search.closed or found[best] in game.plans:
            return
        search.offer(found[[best]], payoffs[[best]])


class _Walk:
    """The arrays of the enumeration."""

    def __init__(self, search: Search) -> None:
        model, budget = search.model, search.budget
        self.search, space = search, workspace(model, budget, search.starts)
        frames, progress = budget.zeros(search.horizon, _FRAME), np.zeros(1, _PROGRESS)
        self.fixed = Enumeration(model.tables, space, search.horizon, search.discount, search.slack, frames, progress)
        starts = start_entries(model)
        self.entries = budget.zeros(len(starts) + space.most_entries, ENTRY)
        self.entries[: len(starts)] = starts
        self.children = budget.zeros(16 * space.most_children, CHILD)
        self.vectors, self.plans = budget.zeros((256, search.starts)), budget.zeros(256, np.int32)
        root = frames[0]
        root["hi"] = root["base"] = len(starts)
        root["action"], root["factor"], root["slack"] = -1, 1.0, search.slack
        search.make_room_for_cells(1024)

    def resume(self) -> tuple[int, int]:
        progress = self.fixed.progress
        progress["cells"] = self.search.used_cells
        outcome = _enumerate(self.fixed, self.entries, self.children, self.vectors, self.plans, self.search.cells)
        self.search.used_cells = int(progress["cells"][0])
        return outcome

    def make_room(self) -> None:
        search, space, grown = self.search, self.fixed.space, self.search.budget.grown
        depth, vectors, _ = self.fixed.progress[0].tolist()
        self.entries = grown(self.entries, int(self.fixed.frames["base"][depth]) + space.most_entries)
        self.children = grown(self.children, int(self.fixed.frames["first"][depth]) + space.most_children)
        self.vectors = grown(self.vectors, vectors + 1)
        self.plans = grown(self.plans, len(self.vectors))
        if search.used_cells == len(search.cells):
            search.collect_garbage(self.plans[:vectors])
            search.make_room_for_cells(max(search.used_cells, min(len(search.cells), _FEWEST_CELLS)))

    def root_set(self) -> tuple[np.ndarray, np.ndarray]:
        """The plans and payoffs of the root's finished actions."""
        count = self.fixed.frames["union_end"][0]
        return self.plans[:count], self.vectors[:count]


@compiled
def _enumerate(
    fixed: Enumeration,
    entries: np.ndarray,
    children: np.ndarray,
    vectors: np.ndarray,
    plans: np.ndarray,
    cells: np.ndarray,
) -> tuple[int, int]:
    progress, space, operations = fixed.progress[0], fixed.space, 0
    while operations < SLICE:
        frame = fixed.frames[progress.depth]
        if (
            frame.base + space.most_entries > len(entries)
            or frame.first + space.most_children > len(children)
            or progress.vectors == len(vectors)
            or progress.cells == len(cells)
        ):
            return NEEDS_ROOM, operations
        operations += 10
        if frame.phase == _ADDING:
            operations += _add_next_pair(frame, progress, children, vectors, plans, cells)
        elif frame.phase == _MERGING:
            # In place: the union ends before the vector that is being read.
            operations += (frame.union_end - frame.union) * 4
            frame.union_end, _ = _insert(vectors, plans, frame.union, frame.union_end, frame.partial, frame.slack)
            frame.partial += 1
            if frame.partial == progress.vectors:
                frame.phase, progress.vectors = _NEXT_ACTION, frame.union_end
        elif frame.phase == _NEXT_CHILD:
            if frame.cursor == frame.last:
                frame.phase = _MERGING
            else:
                _open_child(fixed, frame, entries, children[frame.cursor])
        elif frame.action + 1 < fixed.tables.reward.shape[1]:
            operations += _begin_action(fixed, frame, entries, children, vectors, plans)
        elif progress.depth == 0:
            return FINISHED, operations
        else:
            progress.depth -= 1
            parent = fixed.frames[progress.depth]
            parent.phase, parent.sums, parent.done = _ADDING, progress.vectors, 0
    return PAUSED, operations


@kernel
def _begin_action(
    fixed: Enumeration, frame: Any, entries: np.ndarray, children: np.ndarray, vectors: np.ndarray, plans: np.ndarray
) -> int:
    """Start the next action's sums from its reward, and make its children. Returns the operations."""
    progress, tables = fixed.progress[0], fixed.tables
    frame.action, frame.phase, frame.partial = frame.action + 1, _NEXT_CHILD, progress.vectors
    progress.vectors += 1
    plans[frame.partial] = frame.action
    for start in range(vectors.shape[1]):
        vectors[frame.partial, start] = 0.0
    add_rewards(tables, entries, frame.lo, frame.hi, frame.action, frame.factor, vectors[frame.partial])
    frame.cursor = frame.last = frame.first
    if progress.depth + 1 < fixed.horizon:
        count = predict(tables, fixed.space, entries, frame.lo, frame.hi, frame.action, int64(0))
        frame.last = split(tables, fixed.space, count, frame.action, entries, frame.base, children, frame.first)
        frame.top = children[frame.last - 1].hi
        return 4 * (frame.hi - frame.lo + frame.top - frame.base)
    return 2 * (frame.hi - frame.lo)


@kernel
def _open_child(fixed: Enumeration, frame: Any, entries: np.ndarray, child: Any) -> None:
    progress = fixed.progress[0]
    progress.depth += 1
    inner = fixed.frames[progress.depth]
    inner.phase, inner.action, inner.lo, inner.hi = _NEXT_ACTION, -1, child.lo, child.hi
    inner.first, inner.base, inner.factor = frame.last, frame.top, frame.factor * fixed.discount
    frame.heard = inner.union = inner.union_end = progress.vectors
    # Ties are judged in proportion to the node's probability, so that their errors add up to little.
    largest = 0.0
    for place in range(child.lo, child.hi):
        largest = max(largest, entries[place].weight)
    inner.slack = fixed.slack * largest / (frame.last - frame.first)


@kernel
def _add_next_pair(
    frame: Any, progress: Any, children: np.ndarray, vectors: np.ndarray, plans: np.ndarray, cells: np.ndarray
) -> int:
    """Add one of the child's vectors to one of the sums so far. Returns the operations."""
    own_count, heard_count = frame.heard - frame.partial, frame.sums - frame.heard
    own, heard, new = (
        frame.partial + frame.done // heard_count,
        frame.heard + frame.done % heard_count,
        progress.vectors,
    )
    for start in range(vectors.shape[1]):
        vectors[new, start] = vectors[own, start] + vectors[heard, start]
    plans[new] = progress.cells
    kept, operations = True, vectors.shape[1]
    if own_count == 1 or heard_count == 1:  # Shifting a set by one vector leaves it undominated.
        progress.vectors += 1
    else:
        operations += (new - frame.sums) * 4
        progress.vectors, kept = _insert(vectors, plans, frame.sums, new, new, frame.slack)
    if kept:
        write_cell(cells, progress.cells, int64(children[frame.cursor].symbol), int64(plans[heard]), int64(plans[own]))
        progress.cells += 1
    frame.done += 1
    if frame.done == own_count * heard_count:
        count = progress.vectors - frame.sums
        for offset in range(count):
            _move(vectors, plans, frame.sums + offset, frame.partial + offset)
        frame.phase, frame.cursor, progress.vectors = _NEXT_CHILD, frame.cursor + 1, frame.partial + count
    return operations


@kernel
def _insert(vectors: np.ndarray, plans: np.ndarray, lo: int, hi: int, new: int, slack: float) -> tuple[int, bool]:
    """Put row ``new`` (``hi`` or beyond) into the undominated set lo..hi. Returns its end, and if the row stayed."""
    for row in range(lo, hi):
        if _covers(vectors, row, new, slack):
            return hi, False
    end = lo
    for row in range(lo, hi):
        if not _covers(vectors, new, row, slack):
            _move(vectors, plans, row, end)
            end += 1
    _move(vectors, plans, new, end)
    return end + 1, True


@kernel
def _covers(vectors: np.ndarray, high: int, low: int, slack: float) -> bool:
    for start in range(vectors.shape[1]):  # noqa: SIM110  (Kernels take no generators.)
        if vectors[high, start] + slack < vectors[low, start]:
            return False
    return True


@kernel
def _move(vectors: np.ndarray, plans: np.ndarray, source: int, target: int) -> None:
    if source != target:
        plans[target] = plans[source]
        for start in range(vectors.shape[1]):
            vectors[target, start] = vectors[source, start]
