"""A solver's policy as an agent: draw one deterministic plan for the episode, and follow it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from decisiongym.agents.mepomdp.solvers import plans
from decisiongym.agents.mepomdp.solvers.budget import DEFAULT_MEMORY_BYTES, Budget
from decisiongym.agents.mepomdp.solvers.plan_values import PlanValues
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.options import NonNegative, Positive, option
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.task import ModelTask, require_model_task

if TYPE_CHECKING:
    from decisiongym.agents.mepomdp.controller import Controller


@dataclass(frozen=True)
class Limits:
    time_limit: NonNegative | None = option(None, "Seconds of solving. Given, it replaces the work limit.")
    work_limit: NonNegative | None = option(60, "Counted operations, in units of about a second. Repeatable.")
    memory_limit: Positive = option(DEFAULT_MEMORY_BYTES, "Bytes for the search.")

    def for_solve(self) -> dict[str, Any]:
        """As ``solve`` takes them."""
        work_limit = self.work_limit if self.time_limit is None else None
        return {"time_limit": self.time_limit, "work_limit": work_limit, "memory_limit": self.memory_limit}


@dataclass(frozen=True)
class SolvedWith(Limits):
    method: str = option("column-generation", "The solver.")
    deterministic: bool = option(False, "Whether it was held to one plan.")


class Policy(Agent):
    """A mixture of plans. It mixes even with ``deterministic=True``, since mixing is the optimum."""

    Settings: ClassVar[type[Limits]] = SolvedWith
    uses_model = True
    task: ModelTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_model_task(self.task, "a solver")
        self.observation = "symbol"
        self._plans: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    @property
    def plans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The cells (see ``solvers.plans``), the plans that it mixes, and their probabilities."""
        if self._plans is None:
            self.learn()
        if self._plans is None:
            raise InputError("this policy has no plans: get one from solve()")
        return self._plans

    def set_plans(self, cells: np.ndarray, roots: np.ndarray, probabilities: np.ndarray, note: str = "") -> None:
        """Take a solver's result."""
        self._plans, self.note = (cells, roots, probabilities), note

    def solver_options(self) -> dict[str, Any]:
        """What to give ``solve`` for a policy like this one."""
        settings = self.settings
        return {"method": settings.method, "deterministic": settings.deterministic, **settings.for_solve()}

    def solve_for(self, model: Any) -> "Policy":
        """The policy that the same solver finds for other starts."""
        from decisiongym.agents.mepomdp.solution import solve

        solution = solve(model, self.task.horizon, self.task.discount, **self.solver_options())
        if solution.stopped == "interrupt":
            raise KeyboardInterrupt
        return solution.policy

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, np.full(len(streams), plans.NO_PLAN, np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        (streams, current), (cells, roots, probabilities) = memory, self.plans
        if current.max(initial=0) >= len(cells) or current.min(initial=0) < plans.NO_PLAN:
            raise InputError("this memory belongs to another policy")
        fresh = episode_start | (current == plans.NO_PLAN) | (observation == len(self.task.model.observations))
        current[fresh] = 0
        plans.follow_all(cells, current, np.array(observation))
        current[fresh] = roots[choose(probabilities, uniforms(streams, where=fresh))]
        return cells[current, plans.ACTION].astype(np.int64)

    def exact_values(self, task: ModelTask) -> np.ndarray:
        """Its expected discounted return from each start of a task with the same actions and observations."""
        cells, roots, probabilities = self.plans
        evaluate = PlanValues(task.model, task.horizon, task.discount, Budget(memory=np.inf))
        return probabilities @ np.array([evaluate(cells, int(root)) for root in roots])

    def start(self, seed: int | None = None, receding: bool = False) -> "Controller":
        """Begin one episode, to be driven by names. Without a seed the plan is drawn unpredictably.

        With ``receding`` it goes on past the horizon by solving again from its beliefs, with no guarantee.
        """
        from decisiongym.agents.mepomdp.controller import Controller

        return Controller(self, seed, receding)

    def parameters(self) -> dict[str, Any]:
        return dict(zip(("cells", "roots", "probabilities"), self.plans, strict=True)) | {"note": self.note}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        cells, roots = (np.ascontiguousarray(parameters[name], np.int32) for name in ("cells", "roots"))
        sound = plans.is_sound(cells, len(self.task.model.actions)) and ((roots >= 0) & (roots < len(cells))).all()
        if not sound or roots.shape != parameters["probabilities"].shape:
            raise InputError("its plans are damaged")
        self.set_plans(cells, roots, parameters["probabilities"], parameters["note"])
