"""What a solver has established so far. Whenever it is stopped, this holds a policy and true bounds."""

import numpy as np

from decisiongym.agents.mepomdp.solvers import plans
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.bounds import constant_plan_values, informed_bounds
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.agents.mepomdp.solvers.game import Game, point_mass
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries

_ABSOLUTE_GAP = 1e-7
_RELATIVE_GAP = 1e-12  # Floating point cannot hold the absolute gap where returns pass 10⁵.

# The cost of solving the LP, in a kernel's terms.
_OPERATIONS_PER_PROGRAM = 50_000
_OPERATIONS_PER_PAYOFF = 50
_COPIES_OF_PAYOFFS = 4  # Ours and HiGHS's.


class Search:
    """The problem, the plans found, and the best bounds. It begins with the plans that repeat one action.

    Args:
        model: The model to solve.
        horizon: The number of actions in an episode.
        discount: The factor on each later step's reward.
        budget: The limits that the solver works under.
        pure: Whether the policy must be one plan, and not a mixture.
    """

    def __init__(self, model: Model, horizon: int, discount: float, budget: Budget, pure: bool = False) -> None:
        self.model = model
        self.horizon = horizon
        self.discount = discount
        self.budget = budget
        self.pure = pure
        self.starts = len(model.start_names)
        """The number of starts."""

        discounted_steps = horizon if discount == 1 else (1 - discount**horizon) / (1 - discount)
        self.scale = float(np.abs(model.tables.reward).max()) * discounted_steps
        """No return is further from 0."""
        self.tolerance = max(_ABSOLUTE_GAP, _RELATIVE_GAP * self.scale)
        """Bounds that are this close have met."""
        self.slack = self.tolerance / (100 * horizon)
        """Values this close count as a tie. Over the horizon that costs a hundredth of the tolerance."""

        actions = len(model.actions)
        self.cells = plans.constant_plans(actions)
        """The plans found so far (see ``plans``), and room for more."""
        self.used_cells = actions
        self.game = Game(self.starts, self.scale, pure)
        """Its value is the lower bound."""
        payoffs = model.starts @ constant_plan_values(model, horizon, discount).T
        self.game.add(np.arange(actions), payoffs.T)
        self.upper = float(model.tables.reward.max()) * discounted_steps
        """No policy earns more from its worst start."""
        self.worst_case = self.game.weights
        """The distribution over starts against which no policy earns more than ``upper``."""

        # For each stored entry of the starts: its start, and its state's place among the possible first states.
        self._entry_starts = row_of_entries(model.starts)
        self._first_states, self._entry_places = np.unique(model.starts.indices, return_inverse=True)

    @property
    def gap(self) -> float:
        """The distance between the bounds."""
        return self.upper - self.game.value

    @property
    def closed(self) -> bool:
        """Whether the bounds have met."""
        return self.gap <= self.tolerance

    def apply_informed_bound(self) -> np.ndarray:
        """Compute the fast informed bound, lower ``upper`` with it, and return its table."""
        table = informed_bounds(self.model, self.horizon, self.discount, self.budget)
        by_start_and_action = self.model.starts @ table[self.horizon]
        hardest_start = by_start_and_action.max(axis=1).argmin()
        for weights in (point_mass(hardest_start, self.starts), self.game.weights):
            self.tighten_upper(float((weights @ by_start_and_action).max()), weights)
        return table

    def tighten_upper(self, value: float, weights: np.ndarray) -> None:
        """Record that no policy earns more than ``value`` against this distribution over starts."""
        if value < self.upper:
            self.upper = value
            self.worst_case = weights

    def add_plan(self, plan: int, payoffs: np.ndarray) -> None:
        """Add a plan to the game, with its payoff from each start, and charge the budget for the LP."""
        self.budget.reserve(_COPIES_OF_PAYOFFS * payoffs.nbytes)
        self.game.add(np.array([plan]), payoffs[None])
        payoff_count = len(self.game.plans) * self.starts
        self.budget.spend(_OPERATIONS_PER_PROGRAM + _OPERATIONS_PER_PAYOFF * payoff_count)

    def mixed_belief(self, weights: np.ndarray) -> np.ndarray:
        """The entries of the belief in which the start is drawn by ``weights``."""
        entries = np.zeros(len(self._first_states), ENTRY)
        entries["index"] = self._first_states
        entries["weight"] = np.bincount(self._entry_places, weights[self._entry_starts] * self.model.starts.data)
        return entries[entries["weight"] > 0]

    def make_room_for_cells(self, count: int) -> None:
        """Grow ``cells`` so that this many more fit."""
        self.cells = self.budget.grown(self.cells, self.used_cells + count)

    def collect_garbage(self, live: np.ndarray) -> None:
        """Drop the cells that neither the game nor the plans ``live`` reach, and renumber ``live`` in place."""
        in_game = len(self.game.plans)
        roots = np.concatenate([self.game.plans, live]).astype(np.int32)
        scratch = self.budget.zeros(self.used_cells, np.int32)
        self.used_cells = plans.compact(self.cells, self.used_cells, roots, scratch)
        self.budget.release(scratch)
        self.game.plans = roots[:in_game].tolist()
        live[:] = roots[in_game:]

    def take_mixture(self) -> plans.Mixture:
        """The best policy found. This ends the search, since it moves the cells."""
        return self.game.take_mixture(self.cells, self.used_cells)
