"""What a solver has established so far. Whenever it is stopped, this holds a policy and true bounds."""

import numpy as np

from decisiongym.agents.mepomdp.solvers import plans
from decisiongym.agents.mepomdp.solvers.bounds import constant_plan_values, informed_bounds
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.agents.mepomdp.solvers.game import Game
from decisiongym.agents.mepomdp.solvers.successors import ENTRY
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries

GAP = 1e-7
_RELATIVE_GAP = 1e-12  # Floating point cannot hold the absolute gap where returns pass 10⁵.
_OPERATIONS_PER_PAYOFF, _OPERATIONS_PER_PROGRAM = 50, 50_000  # The LP's cost, in a kernel's terms.


class Search:
    """The problem, the plans found, and the best bounds. It begins with the plans that repeat one action."""

    def __init__(self, model: Model, horizon: int, discount: float, budget: Budget, pure: bool = False) -> None:
        self.model, self.horizon, self.discount, self.budget, self.pure = (model, horizon, discount, budget, pure)
        self.starts, actions = len(model.start_names), len(model.actions)
        steps = horizon if discount == 1 else (1 - discount**horizon) / (1 - discount)
        self.scale = float(np.abs(model.tables.reward).max()) * steps
        """No return is further from 0."""
        self.tolerance = max(GAP, _RELATIVE_GAP * self.scale)
        self.slack = self.tolerance / (100 * horizon)
        """Values this close count as a tie. Over the horizon that costs a hundredth of the tolerance."""
        self.cells, self.used_cells = plans.constant_plans(actions), actions
        self.game = Game(self.starts, self.scale, pure)
        self.game.add(range(actions), (model.starts @ constant_plan_values(model, horizon, discount).T).T)
        self.upper = float(model.tables.reward.max()) * steps
        self.worst_case = self.game.weights
        """The distribution over starts against which no policy earns more than ``upper``."""
        self._start_rows = row_of_entries(model.starts)
        self._support, self._places = np.unique(model.starts.indices, return_inverse=True)

    @property
    def closed(self) -> bool:
        """Whether the bounds have met."""
        return self.upper - self.game.value <= self.tolerance

    def inform(self) -> np.ndarray:
        """Compute the fast informed bound, and lower ``upper`` with it."""
        table = informed_bounds(self.model, self.horizon, self.discount, self.budget)
        by_start = self.model.starts @ table[self.horizon]
        hardest = (np.arange(self.starts) == by_start.max(axis=1).argmin()).astype(float)
        for weights in (hardest, self.game.weights):
            self.bound(float((weights @ by_start).max()), weights)
        return table

    def bound(self, value: float, weights: np.ndarray) -> None:
        """Note that no policy earns more than ``value`` against ``weights``."""
        if value < self.upper:
            self.upper, self.worst_case = value, weights

    def offer(self, found: np.ndarray | list[int], payoffs: np.ndarray) -> None:
        """Add plans to the game."""
        self.budget.reserve(4 * payoffs.nbytes)  # Ours and HiGHS's copies.
        self.game.add(found, payoffs)
        size = len(self.game.plans) * self.starts
        self.budget.spend(_OPERATIONS_PER_PROGRAM + _OPERATIONS_PER_PAYOFF * size)

    def mixed_belief(self, weights: np.ndarray) -> np.ndarray:
        """The entries of the belief in which the start is drawn by ``weights``."""
        entries = np.zeros(len(self._support), ENTRY)
        entries["index"] = self._support
        entries["weight"] = np.bincount(self._places, weights[self._start_rows] * self.model.starts.data)
        return entries[entries["weight"] > 0]

    def make_room_for_cells(self, count: int) -> None:
        """Grow ``cells`` so that this many more fit."""
        self.cells = self.budget.grown(self.cells, self.used_cells + count)

    def collect_garbage(self, live: np.ndarray) -> None:
        """Drop the cells that neither the game nor ``live`` reaches, and renumber ``live`` in place."""
        roots = np.concatenate([self.game.plans, live]).astype(np.int32)
        places = self.budget.zeros(self.used_cells, np.int32)
        self.used_cells = plans.compact(self.cells, self.used_cells, roots, places)
        self.budget.release(places)
        self.game.plans, live[:] = roots[: len(self.game.plans)].tolist(), roots[len(self.game.plans) :]

    def policy(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells, the plans and their probabilities. This ends the search: it reuses the cells."""
        played = np.flatnonzero(self.game.mixture)
        roots = np.array(self.game.plans, np.int32)[played]
        kept = plans.compact(self.cells, self.used_cells, roots, np.zeros(self.used_cells, np.int32))
        return self.cells[:kept].copy(), roots, self.game.mixture[played]
