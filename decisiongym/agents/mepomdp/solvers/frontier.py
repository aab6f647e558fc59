"""The frontier method of Brice, Cano, Chatterjee, Henzinger and Muroya.

It recurses on the k×S matrix of unnormalised beliefs. An action's payoff vectors are its reward plus one
vector from each observation's set, and a node keeps the undominated vectors of all its actions. The sums are
pruned after each observation. One LP over the root's set then gives the best mixture.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.beliefs import (
    CHILD,
    ENTRY,
    Child,
    Workspace,
    add_rewards,
    new_workspace,
    predict,
    split,
    start_entries,
)
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Stop
from decisiongym.agents.mepomdp.solvers.plans import write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.tables import Tables

# The phases of a frame.
_NEXT_ACTION = 0
_NEXT_CHILD = 1
_ADDING = 2  # Each vector of the latest child is being added to each of the action's sums so far.
_MERGING = 3  # The action's sums are joining the frame's frontier.

_BEFORE_FIRST_ACTION = -1
_FEWEST_CELLS = 1 << 16  # Collecting garbage more often than this is not worth its time.


class Frame(Record):
    """One belief on the stack of the enumeration.

    Its payoff vectors are four sets, one after another in the rows of ``vectors``: the frontier of the finished
    actions, the present action's sums so far, the latest child's frontier, and the new sums with that child's.
    """

    phase: int = stored(np.int64)
    lo: int = stored(np.int64)
    """The belief is ``entries[lo:hi]``."""
    hi: int = stored(np.int64)
    action: int = stored(np.int64)
    first_child: int = stored(np.int64)
    """The action's children are ``children[first_child:end_child]``."""
    cursor: int = stored(np.int64)
    """The children before it are in the sums."""
    end_child: int = stored(np.int64)
    first_entry: int = stored(np.int64)
    """The children's entries are ``entries[first_entry:end_entry]``."""
    end_entry: int = stored(np.int64)
    frontier_row: int = stored(np.int64)
    """The finished actions' frontier is ``vectors[frontier_row:frontier_end]``."""
    frontier_end: int = stored(np.int64)
    sums_row: int = stored(np.int64)
    """The sums so far begin here."""
    child_row: int = stored(np.int64)
    """The latest child's frontier begins here."""
    new_sums_row: int = stored(np.int64)
    """The new sums begin here, and reach to the last row in use."""
    pairs_added: int = stored(np.int64)
    """How many pairs of a sum and a child's vector have been added up."""
    factor: float = stored(np.float64)
    """The discount of a reward at this depth."""
    slack: float = stored(np.float64)
    """Payoffs this close count as a tie here."""


class Progress(Record):
    """How far the enumeration has come."""

    depth: int = stored(np.int64)
    """The index of the frame on top of the stack."""
    vectors: int = stored(np.int64)
    """The number of payoff vectors in use."""
    cells: int = stored(np.int64)
    """The number of cells in use."""


_FRAME = Frame.dtype()
_PROGRESS = Progress.dtype()


class FrontierParams(NamedTuple):
    """What keeps its size through an enumeration."""

    tables: Tables
    workspace: Workspace
    horizon: int
    discount: float
    slack: float
    frames: np.ndarray
    """A ``Frame`` for each depth."""
    progress: np.ndarray
    """One ``Progress``."""


def frontier(search: Search) -> None:
    """Enumerate the root's frontier, and solve the game on it."""
    search.budget.release(search.apply_informed_bound())  # Only for the bound that a stopped run reports.
    enumeration = _Enumeration(search)
    try:
        search.budget.run(enumeration.resume, enumeration.make_room)
    except Stop:
        _add_best_pure_plan(search, *enumeration.root_frontier())
        raise
    plans, payoffs = enumeration.root_frontier()
    game = search.game
    error = search.slack * search.horizon
    if search.pure:
        _add_best_pure_plan(search, plans, payoffs)
        search.upper = game.value + error
        search.worst_case = game.weights
        return
    # The LP takes in only the vectors that would improve it, which is the same LP, solved sooner.
    while True:
        earned = payoffs @ game.weights
        best = earned.argmax()
        search.tighten_upper(float(earned[best]) + error, game.weights)
        if search.closed or plans[best] in game.plans:
            return
        search.add_plan(plans[best], payoffs[best])


def _add_best_pure_plan(search: Search, plans: np.ndarray, payoffs: np.ndarray) -> None:
    """Add the plan whose worst start is best to the game, if there is any. The budget, maybe spent, is not charged."""
    if len(plans):
        best = payoffs.min(axis=1).argmax()
        search.game.add(plans[[best]], payoffs[[best]])


class _Enumeration:
    """The arrays of the enumeration. Row i of ``vectors`` is what ``plans[i]`` earns from each start."""

    def __init__(self, search: Search) -> None:
        model = search.model
        budget = search.budget
        workspace = new_workspace(model, budget, search.starts)
        self.search = search
        self.params = FrontierParams(
            tables=model.tables,
            workspace=workspace,
            horizon=search.horizon,
            discount=search.discount,
            slack=search.slack,
            frames=budget.zeros(search.horizon, _FRAME),
            progress=np.zeros(1, _PROGRESS),
        )
        belief = start_entries(model)
        self.entries = budget.zeros(len(belief) + workspace.most_entries, ENTRY)
        self.entries[: len(belief)] = belief
        self.children = budget.zeros(16 * workspace.most_children, CHILD)
        self.vectors = budget.zeros((256, search.starts))
        self.plans = budget.zeros(256, np.int32)
        root = self.params.frames[0]
        root["hi"] = len(belief)
        root["first_entry"] = len(belief)
        root["action"] = _BEFORE_FIRST_ACTION
        root["factor"] = 1.0
        root["slack"] = search.slack
        search.make_room_for_cells(1024)

    def resume(self) -> tuple[int, int]:
        """Enumerate for one slice. Returns why it stopped, and the operations."""
        progress = self.params.progress[0]
        progress["cells"] = self.search.used_cells
        status, operations = _enumerate(
            self.params, self.entries, self.children, self.vectors, self.plans, self.search.cells
        )
        self.search.used_cells = int(progress["cells"])
        return status, operations

    def make_room(self) -> None:
        """Grow whichever arrays are too small for the next step."""
        search = self.search
        workspace = self.params.workspace
        progress = self.params.progress[0]
        frame = self.params.frames[progress["depth"]]
        vectors = int(progress["vectors"])
        self.entries = search.budget.grown(self.entries, int(frame["first_entry"]) + workspace.most_entries)
        self.children = search.budget.grown(self.children, int(frame["first_child"]) + workspace.most_children)
        self.vectors = search.budget.grown(self.vectors, vectors + 1)
        self.plans = search.budget.grown(self.plans, len(self.vectors))
        if search.used_cells == len(search.cells):
            search.collect_garbage(self.plans[:vectors])
            search.make_room_for_cells(max(search.used_cells, min(len(search.cells), _FEWEST_CELLS)))

    def root_frontier(self) -> tuple[np.ndarray, np.ndarray]:
        """The plans and payoffs of the root's finished actions."""
        count = self.params.frames["frontier_end"][0]
        return self.plans[:count], self.vectors[:count]


@compiled
def _enumerate(
    params: FrontierParams,
    entries: np.ndarray,
    children: np.ndarray,
    vectors: np.ndarray,
    plans: np.ndarray,
    cells: np.ndarray,
) -> tuple[int, int]:
    progress: Progress = params.progress[0]
    workspace = params.workspace
    operations = 0
    while operations < SLICE:
        frame: Frame = params.frames[progress.depth]
        if (
            frame.first_entry + workspace.most_entries > len(entries)
            or frame.first_child + workspace.most_children > len(children)
            or progress.vectors == len(vectors)
            or progress.cells == len(cells)
        ):
            return NEEDS_ROOM, operations
        operations += 10
        if frame.phase == _ADDING:
            operations += _add_next_pair(frame, progress, children, vectors, plans, cells)
        elif frame.phase == _MERGING:
            operations += _merge_next_sum(frame, progress, vectors, plans)
        elif frame.phase == _NEXT_CHILD:
            if frame.cursor == frame.end_child:
                frame.phase = _MERGING
            else:
                _open_frame(params, frame, entries, children[frame.cursor])
        elif frame.action + 1 < params.tables.reward.shape[1]:
            operations += _begin_action(params, frame, entries, children, vectors, plans)
        elif progress.depth == 0:
            return FINISHED, operations
        else:
            _close_frame(params)
    return PAUSED, operations


@kernel
def _begin_action(
    params: FrontierParams,
    frame: Frame,
    entries: np.ndarray,
    children: np.ndarray,
    vectors: np.ndarray,
    plans: np.ndarray,
) -> int:
    """Start the next action's sums from its reward, and make its children. Returns the operations."""
    progress: Progress = params.progress[0]
    tables = params.tables
    frame.action += 1
    frame.phase = _NEXT_CHILD
    frame.sums_row = progress.vectors
    progress.vectors += 1
    plans[frame.sums_row] = frame.action
    for start in range(vectors.shape[1]):
        vectors[frame.sums_row, start] = 0.0
    add_rewards(tables, entries, frame.lo, frame.hi, frame.action, frame.factor, vectors[frame.sums_row])
    frame.cursor = frame.first_child
    if progress.depth + 1 == params.horizon:
        frame.end_child = frame.first_child
        return 2 * (frame.hi - frame.lo)
    count = predict(tables, params.workspace, entries, frame.lo, frame.hi, frame.action, int64(0))
    frame.end_child = split(
        tables, params.workspace, count, frame.action, entries, frame.first_entry, children, frame.first_child
    )
    frame.end_entry = children[frame.end_child - 1].hi
    return 4 * (frame.hi - frame.lo + frame.end_entry - frame.first_entry)


@kernel
def _open_frame(params: FrontierParams, parent: Frame, entries: np.ndarray, child: Child) -> None:
    """Push a frame for a child."""
    progress: Progress = params.progress[0]
    progress.depth += 1
    parent.child_row = progress.vectors
    frame: Frame = params.frames[progress.depth]
    frame.phase = _NEXT_ACTION
    frame.action = _BEFORE_FIRST_ACTION
    frame.lo = child.lo
    frame.hi = child.hi
    frame.first_child = parent.end_child
    frame.first_entry = parent.end_entry
    frame.factor = parent.factor * params.discount
    frame.frontier_row = progress.vectors
    frame.frontier_end = progress.vectors
    # Ties are judged in proportion to the node's probability, so that their errors add up to little.
    largest_weight = 0.0
    for position in range(child.lo, child.hi):
        largest_weight = max(largest_weight, entries[position].weight)
    frame.slack = params.slack * largest_weight / (parent.end_child - parent.first_child)


@kernel
def _close_frame(params: FrontierParams) -> None:
    """Pop a finished frame. Its frontier stays where it is, for the parent to add to its sums."""
    progress: Progress = params.progress[0]
    progress.depth -= 1
    parent: Frame = params.frames[progress.depth]
    parent.phase = _ADDING
    parent.new_sums_row = progress.vectors
    parent.pairs_added = 0


@kernel
def _add_next_pair(
    frame: Frame, progress: Progress, children: np.ndarray, vectors: np.ndarray, plans: np.ndarray, cells: np.ndarray
) -> int:
    """Add one of the child's vectors to one of the sums so far. Returns the operations."""
    sum_count = frame.child_row - frame.sums_row
    child_count = frame.new_sums_row - frame.child_row
    sum_row = frame.sums_row + frame.pairs_added // child_count
    child_row = frame.child_row + frame.pairs_added % child_count
    new_row = progress.vectors
    for start in range(vectors.shape[1]):
        vectors[new_row, start] = vectors[sum_row, start] + vectors[child_row, start]
    plans[new_row] = progress.cells
    operations = vectors.shape[1]
    if sum_count == 1 or child_count == 1:  # Shifting a set by one vector leaves it undominated.
        progress.vectors += 1
        kept = True
    else:
        operations += (new_row - frame.new_sums_row) * 4
        progress.vectors, kept = _insert(vectors, plans, frame.new_sums_row, new_row, new_row, frame.slack)
    if kept:
        symbol = int64(children[frame.cursor].symbol)
        write_cell(cells, progress.cells, symbol, int64(plans[child_row]), int64(plans[sum_row]))
        progress.cells += 1
    frame.pairs_added += 1
    if frame.pairs_added == sum_count * child_count:
        _finish_child(frame, progress, vectors, plans)
    return operations


@kernel
def _finish_child(frame: Frame, progress: Progress, vectors: np.ndarray, plans: np.ndarray) -> None:
    """Put the new sums in the place of the old ones, and turn to the next child."""
    count = progress.vectors - frame.new_sums_row
    for offset in range(count):
        _move(vectors, plans, frame.new_sums_row + offset, frame.sums_row + offset)
    progress.vectors = frame.sums_row + count
    frame.cursor += 1
    frame.phase = _NEXT_CHILD


@kernel
def _merge_next_sum(frame: Frame, progress: Progress, vectors: np.ndarray, plans: np.ndarray) -> int:
    """Insert the first of the action's sums into the frame's frontier. Returns the operations."""
    operations = (frame.frontier_end - frame.frontier_row) * 4
    # This works in place, since the frontier ends before the row that is being read.
    frame.frontier_end, _ = _insert(vectors, plans, frame.frontier_row, frame.frontier_end, frame.sums_row, frame.slack)
    frame.sums_row += 1
    if frame.sums_row == progress.vectors:
        frame.phase = _NEXT_ACTION
        progress.vectors = frame.frontier_end
    return operations


@kernel
def _insert(vectors: np.ndarray, plans: np.ndarray, lo: int, hi: int, new_row: int, slack: float) -> tuple[int, bool]:
    """Put a row that lies at ``hi`` or beyond into the undominated set ``vectors[lo:hi]``.

    Returns the set's new end, and whether the row was kept.
    """
    for row in range(lo, hi):
        if _dominates(vectors, row, new_row, slack):
            return hi, False
    end = lo
    for row in range(lo, hi):
        if not _dominates(vectors, new_row, row, slack):
            _move(vectors, plans, row, end)
            end += 1
    _move(vectors, plans, new_row, end)
    return end + 1, True


@kernel
def _dominates(vectors: np.ndarray, row: int, other_row: int, slack: float) -> bool:
    """Whether a row is as good as another from every start, to within ``slack``."""
    for start in range(vectors.shape[1]):  # noqa: SIM110  (Kernels take no generators.)
        if vectors[row, start] + slack < vectors[other_row, start]:
            return False
    return True


@kernel
def _move(vectors: np.ndarray, plans: np.ndarray, source: int, target: int) -> None:
    if source != target:
        plans[target] = plans[source]
        for start in range(vectors.shape[1]):
            vectors[target, start] = vectors[source, start]
