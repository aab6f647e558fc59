"""Agents that solve their task's model."""

from typing import Any, ClassVar, Self

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.settings import FrontierSettings, Limits, PrecisionLimits
from decisiongym.agents.mepomdp.solvers.methods import chosen_method
from decisiongym.core.agent import Callback
from decisiongym.core.task import Task
from decisiongym.envs.common.tabular.model import Model


class Planner(Policy):
    """Solves when it is told to learn, or else when it first acts."""

    Settings: ClassVar[type[Limits]] = Limits
    learns_without_seed = True
    method: ClassVar[str | None] = "column-generation"
    """The solver's name. None: the default for the horizon."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        chosen_method(self.task, self.method, deterministic=False)

    def solver_options(self) -> dict[str, Any]:
        return super().solver_options() | {"method": self.method}

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Solve, unless that is done. A planner takes no steps."""
        if self._plans is None:
            solved = self.solve_for(self.task.model)
            self.set_plans(*solved.plans, note=solved.note)
        return self


class ColumnGeneration(Planner):
    """The exact robust optimum, by column generation."""


class ABHSVI(Planner):
    """The exact robust optimum, by heuristic search value iteration (Bovy et al.)."""

    method = "ab-hsvi"


class Frontier(Planner):
    """The exact robust optimum, by enumerating undominated payoff vectors (Brice et al.)."""

    Settings = FrontierSettings
    settings: FrontierSettings
    method = "frontier"


class PointBased(Planner):
    """The robust optimum without a horizon, to a given precision, by point-based search."""

    Settings = PrecisionLimits
    method = "point-based"


class Bayes(Planner):
    """Optimal if the start is drawn uniformly. Its gap to the optimum is what robustness buys."""

    Settings = PrecisionLimits
    method = None

    def solve_for(self, model: Model) -> Policy:
        return super().solve_for(model.mixed())
