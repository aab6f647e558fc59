"""What a plan earns from each start, exactly: the start beliefs are pushed through it, step by step.

Beliefs that reach the same plan at the same step are added up, so the work is linear in the size of the plan.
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
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Budget
from decisiongym.agents.mepomdp.solvers.plans import ACTION, follow
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.tables import Tables

_NO_LINK = 0  # A link is a belief's index plus one, so that zeroed memory holds none.


class Progress(Record):
    """How far the evaluation has come."""

    step: int = stored(np.int64)
    """The number of actions before the beliefs of this step."""
    cursor: int = stored(np.int64)
    """The beliefs before it are done."""
    width: int = stored(np.int64)
    """The beliefs before it belong to this step, and those from it on to the next."""
    beliefs: int = stored(np.int64)
    """The number of beliefs of both steps."""
    entries: int = stored(np.int64)
    """The number of their entries."""


_PROGRESS = Progress.dtype()


class PlanValueParams(NamedTuple):
    """What keeps its size through an evaluation."""

    tables: Tables
    workspace: Workspace
    horizon: int
    discount: float
    progress: np.ndarray
    """One ``Progress``."""


class Layers(NamedTuple):
    """The beliefs of this step and of the next. Those of this step that share a plan form a linked list."""

    entries: np.ndarray
    beliefs: np.ndarray
    """A ``Child`` for each belief, with the plan that is left to play from it."""
    links: np.ndarray
    """For each belief, the next in its list."""
    heads: np.ndarray
    """For each plan, the first belief in its list."""


class PlanValues:
    """Evaluates plans on one model, reusing its arrays."""

    def __init__(self, model: Model, horizon: int, discount: float, budget: Budget) -> None:
        self._model = model
        self._budget = budget
        self._start_entries = start_entries(model)
        workspace = new_workspace(model, budget, len(model.start_names))
        self._params = PlanValueParams(model.tables, workspace, horizon, discount, np.zeros(1, _PROGRESS))
        beliefs = 256 + workspace.most_children
        self._layers = Layers(
            entries=budget.zeros(2 * (len(self._start_entries) + workspace.most_entries), ENTRY),
            beliefs=budget.zeros(beliefs, CHILD),
            links=budget.zeros(beliefs, np.int32),
            heads=budget.zeros(0, np.int32),
        )

    def __call__(self, cells: np.ndarray, plan: int) -> np.ndarray:
        """The plan's expected discounted return from each start."""
        self._begin(plan)
        values = np.zeros(len(self._model.start_names))
        self._budget.run(lambda: _evaluate(self._params, self._layers, cells, values), self._make_room)
        return values

    def _begin(self, plan: int) -> None:
        """Make the start beliefs the only belief of step 0."""
        # A plan leads only to cells before it, and to the constant plans.
        heads = self._budget.grown(self._layers.heads, max(plan + 1, len(self._model.actions)))
        layers = self._layers = self._layers._replace(heads=heads)
        size = len(self._start_entries)
        layers.entries[:size] = self._start_entries
        root = layers.beliefs[0]
        root["plan"] = plan
        root["lo"] = 0
        root["hi"] = size
        layers.links[0] = _NO_LINK
        layers.heads[plan] = 1
        progress = self._params.progress[0]
        progress["step"] = 0
        progress["cursor"] = 0
        progress["width"] = 1
        progress["beliefs"] = 1
        progress["entries"] = size

    def _make_room(self) -> None:
        progress = self._params.progress[0]
        workspace = self._params.workspace
        grown = self._budget.grown
        # One at a time, so that each old array is freed before the next is copied.
        entries = grown(self._layers.entries, int(progress["entries"]) + workspace.most_entries)
        self._layers = self._layers._replace(entries=entries)
        beliefs = grown(self._layers.beliefs, int(progress["beliefs"]) + workspace.most_children)
        self._layers = self._layers._replace(beliefs=beliefs)
        self._layers = self._layers._replace(links=grown(self._layers.links, len(beliefs)))


@compiled
def _evaluate(params: PlanValueParams, layers: Layers, cells: np.ndarray, values: np.ndarray) -> tuple[int, int]:
    """Add discounted rewards to ``values`` for one slice. Returns why it stopped, and the operations."""
    progress: Progress = params.progress[0]
    operations = 0
    while progress.width:
        factor = params.discount**progress.step
        while progress.cursor < progress.width:
            if operations > SLICE:
                return PAUSED, operations
            if progress.entries + params.workspace.most_entries > len(
                layers.entries
            ) or progress.beliefs + params.workspace.most_children > len(layers.beliefs):
                return NEEDS_ROOM, operations
            plan = int64(layers.beliefs[progress.cursor].plan)
            progress.cursor += 1
            action = int64(cells[plan, ACTION])
            count, work = _play_action(params, layers, plan, action, factor, values)
            operations += work
            end = split(
                params.tables,
                params.workspace,
                count,
                action,
                layers.entries,
                progress.entries,
                layers.beliefs,
                progress.beliefs,
            )
            operations += _keep_children(params, layers, cells, plan, end, factor, values)
        _begin_next_step(progress, layers)
    return FINISHED, operations


@kernel
def _play_action(
    params: PlanValueParams, layers: Layers, plan: int, action: int, factor: float, values: np.ndarray
) -> tuple[int, int]:
    """Empty the plan's list of beliefs: add their rewards to ``values``, and their predictions to the workspace.

    Returns the number of states in the workspace, and the operations.
    """
    count = int64(0)
    operations = 0
    link = layers.heads[plan]
    layers.heads[plan] = _NO_LINK
    while link != _NO_LINK:
        belief: Child = layers.beliefs[link - 1]
        add_rewards(params.tables, layers.entries, belief.lo, belief.hi, action, factor, values)
        if params.progress[0].step + 1 < params.horizon:
            count = predict(params.tables, params.workspace, layers.entries, belief.lo, belief.hi, action, count)
        operations += 8 * (belief.hi - belief.lo)
        link = layers.links[link - 1]
    return count, operations


@kernel
def _keep_children(
    params: PlanValueParams, layers: Layers, cells: np.ndarray, plan: int, end: int, factor: float, values: np.ndarray
) -> int:
    """Give the new beliefs, which reach to ``end``, their plans, and add them to the next step.

    The last step is the widest, so its beliefs are valued at once and not kept. Returns the operations.
    """
    progress: Progress = params.progress[0]
    operations = 0
    for child in layers.beliefs[progress.beliefs : end]:
        child.plan = follow(cells, plan, int64(child.symbol))
        operations += 4 * (child.hi - child.lo)
        if progress.step + 2 == params.horizon:
            action = int64(cells[child.plan, ACTION])
            add_rewards(params.tables, layers.entries, child.lo, child.hi, action, factor * params.discount, values)
        else:
            progress.beliefs = end
            progress.entries = child.hi
    return operations


@kernel
def _begin_next_step(progress: Progress, layers: Layers) -> None:
    """Move the next step's beliefs to the front, and link those that share a plan."""
    done_beliefs = progress.width
    done_entries = layers.beliefs[done_beliefs - 1].hi
    progress.step += 1
    progress.cursor = 0
    progress.beliefs -= done_beliefs
    progress.width = progress.beliefs
    progress.entries -= done_entries
    for position in range(progress.entries):
        layers.entries[position] = layers.entries[position + done_entries]
    for index in range(progress.width):
        source: Child = layers.beliefs[index + done_beliefs]
        belief: Child = layers.beliefs[index]
        belief.plan = source.plan
        belief.lo = source.lo - done_entries
        belief.hi = source.hi - done_entries
        layers.links[index] = layers.heads[belief.plan]
        layers.heads[belief.plan] = index + 1
