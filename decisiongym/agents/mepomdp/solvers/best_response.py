"""The best plan for one belief, by depth-first branch and bound.

Actions are tried in order of their fast informed bound. An action starts from the sum of its children's
bounds, and each child is told the value that it must beat for the action still to win. A child that cannot
gives up, and reports how much it could earn at most.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.beliefs import (
    CHILD,
    ENTRY,
    Child,
    Workspace,
    action_values,
    argmax,
    expected_reward,
    new_workspace,
    normalise,
    predict,
    split,
)
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE
from decisiongym.agents.mepomdp.solvers.memo import Memo, Node, clear, empty_memo, find_or_add, has_room, with_room
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN, write_cell
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.tables import Tables

_NO_ACTION = -1
_ROOT = 0  # A frame with the whole belief as its one child, so that the search needs no special start.


class Frame(Record):
    """One belief on the stack of the search."""

    node: int = stored(np.int64)
    """The belief's node in the memo."""
    cutoff: float = stored(np.float64)
    """A value of this or less is of no use to the parent."""
    best_value: float = stored(np.float64)
    """The value of the best action solved so far."""
    best_plan: int = stored(np.int64)
    """The plan that earns ``best_value``, or ``NO_PLAN``."""
    pruned_bound: float = stored(np.float64)
    """The most that any pruned action could earn."""
    action: int = stored(np.int64)
    """The action being tried, or ``_NO_ACTION``."""
    action_bound: float = stored(np.float64)
    """An upper bound on that action's value. It is exact once all its children are solved."""
    first_child: int = stored(np.int64)
    """The action's children are ``children[first_child:end_child]``."""
    cursor: int = stored(np.int64)
    """The children before it are solved. It lies beyond ``end_child`` if one of them gave up."""
    end_child: int = stored(np.int64)
    first_entry: int = stored(np.int64)
    """The children's entries are ``entries[first_entry:end_entry]``."""
    end_entry: int = stored(np.int64)


class Progress(Record):
    """How far the search has come."""

    depth: int = stored(np.int64)
    """The index of the frame on top of the stack."""
    cells: int = stored(np.int64)
    """The number of cells in use."""


_FRAME = Frame.dtype()
_PROGRESS = Progress.dtype()


class BestResponseParams(NamedTuple):
    """What keeps its size through a search."""

    tables: Tables
    workspace: Workspace
    bounds: np.ndarray
    """The fast informed bound, by steps left, state and action."""
    horizon: int
    discount: float
    slack: float
    frames: np.ndarray
    """A ``Frame`` for each depth."""
    untried: np.ndarray
    """The bound of each action not yet tried, by depth. The root's row is scratch space."""
    progress: np.ndarray
    """One ``Progress``."""


class BestResponse:
    """Solves one belief after another, and remembers the beliefs that it met on the way."""

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        model = search.model
        budget = search.budget
        depths = search.horizon + 1
        workspace = new_workspace(model, budget, starts=1)
        self._search = search
        self._params = BestResponseParams(
            tables=model.tables,
            workspace=workspace,
            bounds=bounds,
            horizon=search.horizon,
            discount=search.discount,
            slack=search.slack,
            frames=budget.zeros(depths, _FRAME),
            untried=budget.zeros((depths, len(model.actions))),
            progress=np.zeros(1, _PROGRESS),
        )
        self._memo = empty_memo(len(model.states), budget)
        self._entries = budget.zeros(len(model.states) + 4 * workspace.most_entries, ENTRY)
        self._children = budget.zeros(1 + 16 * workspace.most_children, CHILD)
        search.make_room_for_cells(1024)

    def __call__(self, belief: np.ndarray, cutoff: float, between_slices: Callable[[], None]) -> tuple[float, int]:
        """Solve a belief over the whole horizon.

        Args:
            belief: The belief's entries.
            cutoff: A value of this or less is of no use to the caller.
            between_slices: Called before each slice of the search.

        Returns:
            The belief's value and a plan that earns it; or, if that value is ``cutoff`` or less, an upper bound
            and ``NO_PLAN``.
        """
        self._begin(belief, cutoff)
        self._search.budget.run(lambda: self._resume(between_slices), self._make_room)
        return float(self._params.frames[_ROOT]["action_bound"]), int(self._children[0]["plan"])

    def forget(self) -> None:
        """Empty the memo."""
        clear(self._memo)

    def _begin(self, belief: np.ndarray, cutoff: float) -> None:
        """Make the belief the one child of the root."""
        bound = float((belief["weight"] @ self._params.bounds[-1, belief["index"]]).max())
        self._entries[: len(belief)] = belief
        child = self._children[0]
        child["plan"] = NO_PLAN
        child["lo"] = 0
        child["hi"] = len(belief)
        child["mass"] = 1.0
        child["bound"] = bound
        # The root's other fields stay zero: it is always trying action 0, and its children come first.
        root = self._params.frames[_ROOT]
        root["cutoff"] = cutoff
        root["best_value"] = -np.inf
        root["action_bound"] = bound
        root["cursor"] = 0
        root["end_child"] = 1
        root["end_entry"] = len(belief)
        self._params.progress["depth"] = _ROOT

    def _resume(self, between_slices: Callable[[], None]) -> tuple[int, int]:
        between_slices()
        progress = self._params.progress[0]
        progress["cells"] = self._search.used_cells
        status, operations = _descend(self._params, self._memo, self._entries, self._children, self._search.cells)
        self._search.used_cells = int(progress["cells"])
        return status, operations

    def _make_room(self) -> None:
        budget = self._search.budget
        workspace = self._params.workspace
        frame = self._params.frames[self._params.progress["depth"][0]]
        self._entries = budget.grown(self._entries, int(frame["first_entry"]) + workspace.most_entries)
        self._children = budget.grown(self._children, int(frame["first_child"]) + workspace.most_children)
        self._search.make_room_for_cells(workspace.most_children)
        self._memo = with_room(self._memo, budget)


@compiled
def _descend(
    params: BestResponseParams, memo: Memo, entries: np.ndarray, children: np.ndarray, cells: np.ndarray
) -> tuple[int, int]:
    """Search for one slice. Returns why it stopped, and the operations."""
    progress: Progress = params.progress[0]
    workspace = params.workspace
    operations = 0
    while operations < SLICE:
        depth = progress.depth
        frame: Frame = params.frames[depth]
        if (
            frame.first_entry + workspace.most_entries > len(entries)
            or frame.first_child + workspace.most_children > len(children)
            or progress.cells + workspace.most_children > len(cells)
            or not has_room(memo)
        ):
            return NEEDS_ROOM, operations
        operations += 10
        to_beat = max(frame.cutoff, frame.best_value)
        if frame.action == _NO_ACTION:
            action = argmax(params.untried[depth])
            if params.untried[depth, action] > to_beat + params.slack:
                operations += _try_action(params, memo, entries, children, depth, action)
            else:
                _close_frame(params, memo, children, depth, params.untried[depth, action])
            continue
        cannot_win = frame.action_bound <= to_beat + params.slack or frame.cursor > frame.end_child
        if not cannot_win and frame.cursor < frame.end_child:
            operations += _visit_child(params, memo, entries, children, depth, to_beat)
        elif depth == _ROOT:
            return FINISHED, operations
        elif cannot_win:
            frame.pruned_bound = max(frame.pruned_bound, frame.action_bound)
            frame.action = _NO_ACTION
        else:
            _accept_action(frame, progress, children, cells)
    return PAUSED, operations


@kernel
def _try_action(
    params: BestResponseParams, memo: Memo, entries: np.ndarray, children: np.ndarray, depth: int, action: int
) -> int:
    """Make the action's children, and bound it by theirs. Returns the operations."""
    tables = params.tables
    frame: Frame = params.frames[depth]
    node: Node = memo.nodes[frame.node]
    lo = int64(node.lo)
    hi = int64(node.hi)
    steps_after = params.horizon - depth
    scratch = params.untried[_ROOT]
    params.untried[depth, action] = -np.inf
    frame.action = action
    frame.cursor = frame.first_child
    frame.end_child = frame.first_child
    frame.end_entry = frame.first_entry
    frame.action_bound = expected_reward(tables, memo.entries, lo, hi, action)
    if steps_after > 0:
        count = predict(tables, params.workspace, memo.entries, lo, hi, action, int64(0))
        frame.end_child = split(
            tables, params.workspace, count, action, entries, frame.first_entry, children, frame.first_child
        )
    for child in children[frame.first_child : frame.end_child]:
        child.mass = params.discount * normalise(entries, child.lo, child.hi)
        child.plan = action_values(params.bounds[steps_after], entries, child.lo, child.hi, scratch)
        child.bound = scratch[child.plan]
        frame.action_bound += child.mass * child.bound
        frame.end_entry = child.hi
    if steps_after == 1:  # With one step left a child's bound is exact, and its best action is its plan.
        frame.cursor = frame.end_child
    return 4 * (hi - lo) + (frame.end_entry - frame.first_entry) * _operations_per_entry(params)


@kernel
def _visit_child(
    params: BestResponseParams, memo: Memo, entries: np.ndarray, children: np.ndarray, depth: int, to_beat: float
) -> int:
    """Settle the likeliest unsolved child from the memo, or open a frame for it. Returns the operations."""
    frame: Frame = params.frames[depth]
    steps_after = params.horizon - depth
    child: Child = children[frame.cursor]
    for other in children[frame.cursor + 1 : frame.end_child]:
        if other.mass > child.mass:
            _swap_beliefs(child, other)
    child.plan = NO_PLAN
    # If the child earns no more than this, the action's bound falls to the value that it has to beat.
    cutoff = child.bound - (frame.action_bound - to_beat) / child.mass
    index = find_or_add(memo, steps_after, entries, child.lo, child.hi)
    node: Node = memo.nodes[index]
    if node.plan != NO_PLAN or node.value <= cutoff + params.slack:
        _settle_child(frame, children, node)
    else:
        _open_frame(params, depth, index, cutoff)
        action_values(params.bounds[steps_after], entries, child.lo, child.hi, params.untried[depth + 1])
    return 40 + frame.end_child - frame.cursor + (child.hi - child.lo) * _operations_per_entry(params)


@kernel
def _operations_per_entry(params: BestResponseParams) -> int:
    """The cost of a belief's entry, with its bound under every action."""
    return 4 + params.untried.shape[1] // 2


@kernel
def _swap_beliefs(first: Child, second: Child) -> None:
    """Exchange two unsolved children. Their plans mean nothing yet."""
    first.symbol, second.symbol = second.symbol, first.symbol
    first.lo, second.lo = second.lo, first.lo
    first.hi, second.hi = second.hi, first.hi
    first.mass, second.mass = second.mass, first.mass
    first.bound, second.bound = second.bound, first.bound


@kernel
def _open_frame(params: BestResponseParams, depth: int, node: int, cutoff: float) -> None:
    """Push a frame for a child of the frame at ``depth``."""
    parent: Frame = params.frames[depth]
    frame: Frame = params.frames[depth + 1]
    frame.node = node
    frame.cutoff = cutoff
    frame.best_value = -np.inf
    frame.best_plan = NO_PLAN
    frame.pruned_bound = -np.inf
    frame.action = _NO_ACTION
    frame.first_child = parent.end_child
    frame.first_entry = parent.end_entry
    params.progress[0].depth += 1


@kernel
def _close_frame(
    params: BestResponseParams, memo: Memo, children: np.ndarray, depth: int, untried_bound: float
) -> None:
    """Pop a frame whose untried actions cannot win, and pass its result to the memo and to its parent."""
    frame: Frame = params.frames[depth]
    node: Node = memo.nodes[frame.node]
    node.plan = frame.best_plan
    if frame.best_plan == NO_PLAN:
        node.value = max(frame.pruned_bound, untried_bound)
    else:
        node.value = frame.best_value
    params.progress[0].depth -= 1
    _settle_child(params.frames[depth - 1], children, node)


@kernel
def _settle_child(frame: Frame, children: np.ndarray, node: Node) -> None:
    """Replace the bound of the child at the cursor by what is now known. A child with no plan prunes the action."""
    child: Child = children[frame.cursor]
    frame.action_bound -= child.mass * (child.bound - node.value)
    child.plan = node.plan
    if node.plan == NO_PLAN:
        frame.cursor = frame.end_child + 1
    else:
        frame.cursor += 1


@kernel
def _accept_action(frame: Frame, progress: Progress, children: np.ndarray, cells: np.ndarray) -> None:
    """Make the action, whose children are all solved, the frame's best, and write its plan."""
    plan = frame.action
    for child in children[frame.first_child : frame.end_child]:
        write_cell(cells, progress.cells, int64(child.symbol), int64(child.plan), plan)
        plan = progress.cells
        progress.cells += 1
    frame.best_value = frame.action_bound
    frame.best_plan = plan
    frame.action = _NO_ACTION
