"""Column generation: a small LP over the adversary's weights alternates with an exact best response.

The LP's mixture of known plans is a lower bound. The best response to any weights is an upper bound, and
unless the two meet, it is a plan that the LP lacks.
"""

import numpy as np

from decisiongym.agents.mepomdp.solvers.ab_hsvi import Explorer
from decisiongym.agents.mepomdp.solvers.best_response import BestResponse
from decisiongym.agents.mepomdp.solvers.budget import Stop
from decisiongym.agents.mepomdp.solvers.plan_values import PlanValues
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN
from decisiongym.agents.mepomdp.solvers.search import Search

_PATIENCE = 50_000_000  # Operations that one best response may take before trials begin.
_SHARE_FOR_TRIALS = 0.4
_COSTLY = 3_000_000  # Operations of one best response.


def column_generation(search: Search) -> None:
    """Run until the bounds meet."""
    bounds = search.inform()
    if search.closed:
        return
    game, scout = search.game, _Scout(search, bounds)
    respond = BestResponse(search, bounds)
    evaluate = PlanValues(search.model, search.horizon, search.discount, search.budget)
    # Every start keeps a little weight, so that the plan plays well in the histories that only it leads to.
    floor = search.tolerance / (100 * max(search.scale, 1.0))
    has_old_notes = False
    weights = np.full(search.starts, 1 / search.starts)
    while not search.closed:
        tried, known = (1 - floor) * weights + floor / search.starts, len(game.plans)
        scout.wait()
        began = search.budget.operations
        try:
            need = game.best_against(tried) + search.tolerance / 10
            value, plan = respond(search.mixed_belief(tried), need, scout.take_turn)
        except Stop as stop:
            if stop.args != ("memory",) or not has_old_notes:
                raise
            scout.dismiss()
            respond.forget()
            search.collect_garbage(np.zeros(0, np.int32))
            has_old_notes = False
            continue
        has_old_notes = True
        if search.budget.operations - began > _COSTLY:
            # Beliefs shrink to the starts that matter, and a plan still has an action for every history. Few of
            # them recur under other weights, and a small memo is a fast one.
            floor = 0.0
            respond.forget()
        search.bound(value + search.slack * search.horizon, weights)
        if plan != NO_PLAN:
            payoffs = evaluate(search.cells, plan)
            if payoffs @ tried > game.best_against(tried):
                search.offer([plan], payoffs[None])
        if weights is game.weights and len(game.plans) == known:
            return  # Rounding, not a missing plan, holds the bounds apart.
        weights = game.weights


class _Scout:
    """A best response gives no plan until it ends. While a long one runs, this finds cheap plans by AB-HSVI's
    trials, so that a run which meets its limit still has a good policy."""

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        self._search, self._bounds = search, bounds
        self._explorer: Explorer | None = None
        self._next_turn, self._dismissed = 0.0, False

    def wait(self) -> None:
        """A best response begins."""
        self._next_turn = max(self._next_turn, self._search.budget.operations + _PATIENCE)

    def dismiss(self) -> None:
        """Stop for good."""
        self._explorer, self._dismissed = None, True

    def take_turn(self) -> None:
        """Run trials, if they are due."""
        search, began = self._search, self._search.budget.operations
        if self._dismissed or began < self._next_turn:
            return
        try:
            self._explorer = self._explorer or Explorer(search, self._bounds)
            while search.budget.operations - began < _SHARE_FOR_TRIALS * _PATIENCE:
                if not self._explorer.improve():
                    self.dismiss()
                    break
        except Stop as stop:
            if stop.args != ("memory",):
                raise
            self.dismiss()
        if search.closed:
            raise Stop("closed")
        self._next_turn = began + (search.budget.operations - began) / _SHARE_FOR_TRIALS
