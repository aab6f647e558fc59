"""What a plan earns from each start, exactly: the start beliefs are pushed through it, step by step."""

from typing import Any

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Budget
from decisiongym.agents.mepomdp.solvers.plans import ACTION, follow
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
from decisiongym.envs.common.tabular.model import Model, Tables

# Beliefs [0, width) belong to this step and are done up to ``cursor``; [width, beliefs) belong to the next.
_PROGRESS = np.dtype([(name, np.int64) for name in ("step", "cursor", "width", "beliefs", "entries")])
_NONE = 0  # Links between beliefs count from 1, so that zeroed memory holds none.


class PlanValues:
    """Evaluates plans on one model, reusing its arrays."""

    def __init__(self, model: Model, horizon: int, discount: float, budget: Budget) -> None:
        self._model, self._horizon, self._discount, self._budget = model, horizon, discount, budget
        self._space = workspace(model, budget, len(model.start_names))
        self._starts = start_entries(model)
        self._entries = budget.zeros(2 * (len(self._starts) + self._space.most_entries), ENTRY)
        self._beliefs = budget.zeros(256 + self._space.most_children, CHILD)
        self._links = budget.zeros(len(self._beliefs), np.int32)
        self._latest = budget.zeros(0, np.int32)
        self._progress = np.zeros(1, _PROGRESS)

    def __call__(self, cells: np.ndarray, plan: int) -> np.ndarray:
        """The expected discounted return from each start."""
        self._latest = self._budget.grown(self._latest, max(plan + 1, len(self._model.actions)))
        self._entries[: len(self._starts)] = self._starts
        self._beliefs[0] = (0, plan, 0, len(self._starts), 0, 0)
        self._links[0], self._latest[plan] = _NONE, 1
        self._progress[0] = (0, 0, 1, 1, len(self._starts))
        values = np.zeros(len(self._model.start_names))
        fixed = (self._model.tables, self._space, self._horizon, self._discount, cells, self._progress, values)
        self._budget.run(
            lambda: _push(*fixed, self._entries, self._beliefs, self._links, self._latest), self._make_room
        )
        return values

    def _make_room(self) -> None:
        progress, grown = self._progress[0], self._budget.grown
        self._entries = grown(self._entries, int(progress["entries"]) + self._space.most_entries)
        self._beliefs = grown(self._beliefs, int(progress["beliefs"]) + self._space.most_children)
        self._links = grown(self._links, len(self._beliefs))


@compiled
def _push(
    tables: Tables,
    space: Workspace,
    horizon: int,
    discount: float,
    cells: np.ndarray,
    progresses: np.ndarray,
    values: np.ndarray,
    entries: np.ndarray,
    beliefs: np.ndarray,
    links: np.ndarray,
    latest: np.ndarray,
) -> tuple[int, int]:
    """Beliefs that reach the same plan at the same step are added up, so the work is linear in the plan."""
    progress, operations = progresses[0], 0
    while progress.width:
        factor = discount**progress.step
        while progress.cursor < progress.width:
            if operations > SLICE:
                return PAUSED, operations
            if progress.entries + space.most_entries > len(entries) or progress.beliefs + space.most_children > len(
                beliefs
            ):
                return NEEDS_ROOM, operations
            plan = beliefs[progress.cursor].plan
            link, latest[plan] = latest[plan], _NONE
            action, count = int64(cells[plan, ACTION]), int64(0)
            progress.cursor += 1
            while link != _NONE:
                belief = beliefs[link - 1]
                add_rewards(tables, entries, belief.lo, belief.hi, action, factor, values)
                if progress.step + 1 < horizon:
                    count = predict(tables, space, entries, belief.lo, belief.hi, action, count)
                link, operations = links[link - 1], operations + 8 * (belief.hi - belief.lo)
            last = split(tables, space, count, action, entries, progress.entries, beliefs, progress.beliefs)
            for child in beliefs[progress.beliefs : last]:
                child.plan = follow(cells, int64(plan), int64(child.symbol))
                operations += 4 * (child.hi - child.lo)
                if progress.step + 2 == horizon:  # The widest step needs no storing.
                    final = int64(cells[child.plan, ACTION])
                    add_rewards(tables, entries, child.lo, child.hi, final, factor * discount, values)
                else:
                    progress.beliefs, progress.entries = last, child.hi
        _begin_next_step(progress, entries, beliefs, links, latest)
    return FINISHED, operations


@kernel
def _begin_next_step(
    progress: Any, entries: np.ndarray, beliefs: np.ndarray, links: np.ndarray, latest: np.ndarray
) -> None:
    """Move the next step's beliefs to the front, and chain those that share a plan."""
    done_beliefs, done_entries = progress.width, beliefs[progress.width - 1].hi
    progress.step, progress.cursor = progress.step + 1, 0
    progress.width = progress.beliefs = progress.beliefs - done_beliefs
    progress.entries -= done_entries
    for place in range(progress.entries):
        entries[place] = entries[place + done_entries]
    for place in range(progress.width):
        belief, source = beliefs[place], beliefs[place + done_beliefs]
        belief.plan, belief.lo, belief.hi = source.plan, source.lo - done_entries, source.hi - done_entries
        links[place], latest[belief.plan] = latest[belief.plan], place + 1
