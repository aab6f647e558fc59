"""The point-based search, as Python drives it. Whenever it is stopped, it holds a policy and true bounds."""

from collections.abc import Iterator

import numpy as np

from decisiongym.agents.mepomdp.discounted import points as upper
from decisiongym.agents.mepomdp.discounted import vectors as lower
from decisiongym.agents.mepomdp.discounted.blocks import ROOT, Blocks, split_into_blocks
from decisiongym.agents.mepomdp.discounted.first_bounds import informed_values, repeated_action_values
from decisiongym.agents.mepomdp.discounted.schedule import Schedule, improve, new_schedule
from decisiongym.agents.mepomdp.solvers import plans
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, Budget
from decisiongym.agents.mepomdp.solvers.game import Game, point_mass
from decisiongym.core.streams import derive_keys
from decisiongym.envs.common.tabular.model import Model

_DEFAULT_PRECISION = 1e-3  # Of the largest reward, where that is below 1.
_FINEST_PRECISION = 1e-13  # Of the largest return, for each step that the discount lets count.
_MOST_NEGLIGIBLE = 1e-3
_SINGLE_PRECISION = 2e-6  # Of the largest value: smaller gains in a step need double precision to be seen.
_MOST_IDLE_PLANS = 200  # In the game, beside those that it plays.
_OPERATIONS_PER_SLICE = 40_000  # Python's own cost.
_FEWEST_SPARE_CELLS = 4096


class PointBasedSearch:
    """The plans found and the best bounds. It begins with what the least and the greatest reward allow.

    Args:
        model: The model to solve.
        discount: The factor on each later step's reward, below 1.
        precision: Bounds that are this close have met. None: 0.001, times the largest reward if that is below 1.
        budget: The limits that it works under.
        seed: The seed of its simulations and trials.
    """

    def __init__(self, model: Model, discount: float, precision: float | None, budget: Budget, seed: int = 0) -> None:
        self.budget = budget
        self._model = model
        self._discount = discount
        self._seed = seed
        rewards = model.tables.reward
        self._largest_reward = float(np.abs(rewards).max()) or 1.0
        self._scale = self._largest_reward / (1 - discount)
        self._largest_value = self._scale
        self.precision = _DEFAULT_PRECISION * min(self._largest_reward, 1) if precision is None else precision
        self._reachable_precision = max(self.precision, _FINEST_PRECISION * self._scale / (1 - discount))
        self._starts = len(model.start_names)
        self._cells = plans.constant_plans(len(model.actions))
        self._used_cells = len(self._cells)
        self.game = Game(self._starts, self._scale, pure=False)
        """Its value is the lower bound."""
        least_returns = rewards.min(axis=0) / (1 - discount)
        safest = least_returns.argmax(keepdims=True)
        self.game.add(safest, np.full((1, self._starts), least_returns[safest]))
        self.upper = float(rewards.max()) / (1 - discount)
        """No policy earns more from its worst start."""
        self.worst_case = self.game.weights
        """The distribution over starts against which no policy earns more than ``upper``."""

    @property
    def gap(self) -> float:
        """The distance between the bounds."""
        return self.upper - self.game.value

    @property
    def closed(self) -> bool:
        """Whether the bounds have met."""
        return self.gap <= self.precision

    def slices(self) -> Iterator[None]:
        """Search until the bounds are as close as they can get, and yield every few milliseconds.

        Raises:
            Stop: The budget has run out.
        """
        if self.gap <= self._reachable_precision:
            return
        blocks, vectors, points = self._first_bounds()
        schedule = new_schedule(blocks, len(self._model.observations), self._discount, self.budget)
        schedule.progress["key"] = derive_keys(self._seed, "point-based", 1)
        while self.gap > self._reachable_precision:
            self._aim(vectors, points, schedule)
            status, operations = improve(blocks, vectors, points, schedule)
            self._used_cells = int(vectors.totals["cells"][0])
            earlier_upper = self.upper
            has_new_plan = self._take_plan(vectors, schedule.root["weight"])
            self._take_upper_bound(points)
            if status == FINISHED and not has_new_plan and self.upper == earlier_upper:
                return  # The gap is closed at the adversary's weights, and the LP is too coarse to find others.
            self.budget.spend(_OPERATIONS_PER_SLICE + operations)
            if status == NEEDS_ROOM:
                vectors = self._with_spare_cells(lower.with_room(vectors, self.budget))
                points = upper.with_room(points, self.budget)
            yield

    def _first_bounds(self) -> tuple[Blocks, lower.Vectors, upper.Points]:
        symbols = len(self._model.observations)
        tolerance = self._reachable_precision / 10
        blocks = split_into_blocks(self._model, self.budget)
        repeated = repeated_action_values(blocks.tables, self._discount, tolerance, self.budget)
        self.game.add(np.arange(len(self._model.actions)), repeated[: self._starts].T)
        corners = informed_values(blocks.tables, symbols, self._discount, tolerance, self.budget)
        vectors = lower.new_vectors(blocks, symbols, repeated, self.budget)
        points = upper.new_points(blocks, symbols, corners, self.budget)
        self._largest_value = float(np.abs(corners.max(axis=1)).max())
        self._take_upper_bound(points)
        return blocks, vectors, points

    def _aim(self, vectors: lower.Vectors, points: upper.Points, schedule: Schedule) -> None:
        """Give the kernels the adversary's weights, and what they may neglect at the present gap."""
        gap_per_step = self.gap * (1 - self._discount)
        negligible = min(_MOST_NEGLIGIBLE, 0.05 * gap_per_step / self._largest_reward)
        schedule.root["weight"] = self.game.weights
        schedule.progress["goal"] = self.gap / 2
        schedule.progress["negligible"] = negligible
        schedule.progress["negligible_gap"] = self.gap / 100
        vectors.totals["negligible"] = negligible
        vectors.totals["needs_double_precision"] = gap_per_step < _SINGLE_PRECISION * self._largest_value
        vectors.totals["least_gain"] = gap_per_step / 1000
        points.totals["least_saving"] = gap_per_step / 1000

    def _take_plan(self, vectors: lower.Vectors, weights: np.ndarray) -> bool:
        """Give the game the root's best plan against these weights, if it beats the game's. Returns whether it does."""
        shelf = vectors.shelves[ROOT]
        payoffs = vectors.values[shelf["offset"] :][: shelf["count"] * self._starts].reshape(-1, self._starts)
        best = (payoffs @ weights).argmax(keepdims=True)
        if (payoffs[best] @ weights).item() <= self.game.best_against(weights) + self._reachable_precision / 100:
            return False
        if len(self.game.plans) > _MOST_IDLE_PLANS + self._starts:
            self.game.drop_idle_plans(_MOST_IDLE_PLANS // 2)
        self.game.add(vectors.plan[shelf["first"] + best], payoffs[best])
        return True

    def _take_upper_bound(self, points: upper.Points) -> None:
        by_start = points.corners[: self._starts].max(axis=1)
        if by_start.min() < self.upper:
            self.upper = float(by_start.min())
            self.worst_case = point_mass(by_start.argmin(), self._starts)
        point, value = upper.lowest_root_point(points)
        if value < self.upper:
            entries = points.entries[points.points[point]["begin"] : points.points[point]["end"]]
            self.upper = value
            self.worst_case = np.bincount(entries["index"], entries["weight"], self._starts)

    def _with_spare_cells(self, vectors: lower.Vectors) -> lower.Vectors:
        """If the cells are used up, drop those that no vector's plan reaches, and grow them unless half were."""
        needed = int(vectors.totals["most_branches"][0])
        if self._used_cells + needed > len(self._cells):
            in_game = len(self.game.plans)
            roots = np.concatenate([self.game.plans, vectors.plan]).astype(np.int32)
            self._used_cells = plans.compact(self._cells, self._used_cells, roots, np.zeros(self._used_cells, np.int32))
            self.game.plans = roots[:in_game].tolist()
            vectors.plan[:] = roots[in_game:]
            vectors.totals["cells"] = self._used_cells
            spare = max(self._used_cells // 2, len(roots) // 4, needed, _FEWEST_SPARE_CELLS)
            self._cells = self.budget.grown(self._cells, self._used_cells + spare)
        return vectors._replace(cells=self._cells)

    def take_mixture(self) -> plans.Mixture:
        """The best policy found. This ends the search, since it moves the cells."""
        return self.game.take_mixture(self._cells, self._used_cells)
