"""Column generation: a small LP over the adversary's weights alternates with an exact best response.

The LP's mixture of known plans is a lower bound. The best response to any weights is an upper bound, and
unless the two meet, it is a plan that the LP lacks.
"""

import numpy as np

from decisiongym.agents.mepomdp.solvers.ab_hsvi import Trials
from decisiongym.agents.mepomdp.solvers.best_response import BestResponse
from decisiongym.agents.mepomdp.solvers.budget import Stop
from decisiongym.agents.mepomdp.solvers.plan_values import PlanValues
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN
from decisiongym.agents.mepomdp.solvers.search import Search

_PATIENCE = 50_000_000  # The operations that one best response may take before trials begin.
_SHARE_FOR_TRIALS = 0.4
_COSTLY_RESPONSE = 3_000_000  # A best response of more operations than this is costly.


def column_generation(search: Search) -> None:
    """Run until the bounds meet."""
    bounds = search.apply_informed_bound()
    if search.closed:
        return
    game = search.game
    trials = _InterleavedTrials(search, bounds)
    best_response = BestResponse(search, bounds)
    plan_values = PlanValues(search.model, search.horizon, search.discount, search.budget)
    # Every start keeps a little weight, so that the plan plays well in the histories that only it leads to.
    uniform_share = search.tolerance / (100 * max(search.scale, 1.0))
    can_free_memory = False
    weights = np.full(search.starts, 1 / search.starts)
    while not search.closed:
        smoothed_weights = (1 - uniform_share) * weights + uniform_share / search.starts
        plans_before = len(game.plans)
        operations_before = search.budget.operations
        trials.postpone()
        cutoff = game.best_against(smoothed_weights) + search.tolerance / 10
        try:
            value, plan = best_response(search.mixed_belief(smoothed_weights), cutoff, trials.run_if_due)
        except Stop as stop:
            if stop.reason != "memory" or not can_free_memory:
                raise
            # Drop what earlier best responses have left, and begin this one again.
            trials.cancel()
            best_response.forget()
            search.collect_garbage(np.zeros(0, np.int32))
            can_free_memory = False
            continue
        can_free_memory = True

        if search.budget.operations - operations_before > _COSTLY_RESPONSE:
            # Beliefs shrink to the starts that matter, and a plan still has an action for every history. Few of
            # them recur under other weights, and a small memo is a fast one.
            uniform_share = 0.0
            best_response.forget()
        search.tighten_upper(value + search.slack * search.horizon, weights)
        if plan != NO_PLAN:
            payoffs = plan_values(search.cells, plan)
            if payoffs @ smoothed_weights > game.best_against(smoothed_weights):
                search.add_plan(plan, payoffs)
        if weights is game.weights and len(game.plans) == plans_before:
            return  # Rounding, not a missing plan, holds the bounds apart.
        weights = game.weights


class _InterleavedTrials:
    """Runs AB-HSVI's trials between the slices of a long best response.

    A best response gives no plan until it ends. The trials find cheap plans meanwhile, so that a run which meets
    its limit still has a good policy.
    """

    def __init__(self, search: Search, bounds: np.ndarray) -> None:
        self._search = search
        self._bounds = bounds
        self._trials: Trials | None = None
        self._due_at_operations = 0.0
        self._cancelled = False

    def postpone(self) -> None:
        """Give a best response that begins now some time to itself."""
        self._due_at_operations = max(self._due_at_operations, self._search.budget.operations + _PATIENCE)

    def cancel(self) -> None:
        """Run no more trials, and drop their arrays."""
        self._trials = None
        self._cancelled = True

    def run_if_due(self) -> None:
        """Run trials if it is their turn. Raises ``Stop`` if they make the bounds meet."""
        budget = self._search.budget
        began = budget.operations
        if self._cancelled or began < self._due_at_operations:
            return
        try:
            if self._trials is None:
                self._trials = Trials(self._search, self._bounds)
            while budget.operations - began < _SHARE_FOR_TRIALS * _PATIENCE:
                if not self._trials.improve():
                    self.cancel()
                    break
        except Stop as stop:
            if stop.reason != "memory":
                raise
            self.cancel()
        if self._search.closed:
            raise Stop("closed")
        self._due_at_operations = began + (budget.operations - began) / _SHARE_FOR_TRIALS
