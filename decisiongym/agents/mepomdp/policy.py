"""A solver's policy as an agent: draw one deterministic plan for the episode, and follow it."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.agents.mepomdp.controller import Controller
from decisiongym.agents.mepomdp.discounted.plan_values import PolicyGraph, graph_of, values_by_start
from decisiongym.agents.mepomdp.settings import Limits, SolvedWith
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.agents.mepomdp.solvers.methods import STOPS, ProgressCallback, Run, run_solver
from decisiongym.agents.mepomdp.solvers.plan_values import PlanValues
from decisiongym.agents.mepomdp.solvers.plans import ACTION, NO_PLAN, Mixture, follow_all, is_sound
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.guards import require_within
from decisiongym.core.options import values_of
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.general import MEPOMDP
from decisiongym.envs.mepomdp.task import ModelTask, require_model_task


class Policy(Agent[Limits]):
    """A mixture of plans. It mixes even with ``deterministic=True``, since mixing is the optimum.

    Its memory is each lane's random stream, and what is left of the lane's plan.
    """

    Settings: ClassVar[type[Limits]] = SolvedWith
    uses_model = True
    task: ModelTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        require_model_task(self.task, "a solver")
        self.observation = "symbol"
        self._plans: Mixture | None = None
        self._graph: PolicyGraph | None = None

    @property
    def plans(self) -> Mixture:
        """The cells (see ``solvers.plans``), the plans that it mixes, and their probabilities."""
        if self._plans is None:
            self.learn()
        if self._plans is None:
            raise InputError("this policy has no plans: get one from solve()")
        return self._plans

    def set_plans(self, cells: np.ndarray, roots: np.ndarray, probabilities: np.ndarray, note: str = "") -> None:
        """Take a solver's result. ``note`` says why it may not be optimal."""
        self._plans = Mixture(cells, roots, probabilities)
        self._graph = None
        self.note = note

    @property
    def graph(self) -> PolicyGraph:
        """Without a horizon: the plans as a graph, with each node's α-vector. An ``InputError`` if it is too large."""
        if not self.task.is_endless:
            raise InputError("only a policy for the horizon 'inf' has a graph with α-vectors")
        if self._graph is None:
            self._graph = graph_of(self.task.model, self.task.discount, self.plans)
        return self._graph

    def solver_options(self) -> dict[str, Any]:
        """What to give ``solve`` for a policy like this one."""
        return self.settings.for_solve()

    def solve_for(self, model: Model) -> "Policy":
        """The policy that the same solver finds for a model with other starts."""
        task = MEPOMDP(model=model, horizon=self.task.options.horizon, discount=self.task.discount)
        policy, run = find_policy(task, SolvedWith(**self.solver_options()))
        if run.stopped == "interrupt":
            raise KeyboardInterrupt
        return policy

    def initial_state(self, keys: ArrayLike) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, np.full(len(streams), NO_PLAN, np.int64)

    def guard_memory(self, memory: Memory) -> None:
        _, lane_plans = memory
        require_within(lane_plans, NO_PLAN, len(self.plans.cells) - 1, "plans")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, lane_plans = memory
        cells, roots, probabilities = self.plans
        no_symbol_yet = len(self.task.model.observations)
        starting = episode_start | (lane_plans == NO_PLAN) | (observation == no_symbol_yet)
        lane_plans[starting] = 0  # Any real plan, for the kernel to follow.
        follow_all(cells, lane_plans, np.array(observation))
        lane_plans[starting] = roots[choose(probabilities, uniforms(streams, where=starting))]
        return cells[lane_plans, ACTION].astype(np.int64)

    def exact_values(self, task: ModelTask) -> np.ndarray:
        """Its expected discounted return from each start of a task with the same actions and observations."""
        if task.is_endless:
            return values_by_start(task.model, task.discount, self.plans)
        cells, roots, probabilities = self.plans
        plan_values = PlanValues(task.model, task.horizon, task.discount, Budget(memory=np.inf))
        return probabilities @ np.array([plan_values(cells, int(root)) for root in roots])

    def start(self, seed: int | None = None, receding: bool = False) -> Controller:
        """Begin one episode, to be driven by the names of actions and observations. With no horizon it never ends.

        Args:
            seed: Draws the plan. Without one, the plan is drawn unpredictably.
            receding: Whether to go on past the horizon, by solving again from the beliefs of that moment. That
                carries no guarantee.

        Returns:
            The episode's controller, with its first action chosen.
        """
        return Controller(self, seed, receding)

    def parameters(self) -> dict[str, Any]:
        cells, roots, probabilities = self.plans
        return {"cells": cells, "roots": roots, "probabilities": probabilities, "note": self.note}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        mixture = Mixture(
            cells=np.ascontiguousarray(parameters["cells"], np.int32),
            roots=np.ascontiguousarray(parameters["roots"], np.int32),
            probabilities=parameters["probabilities"],
        )
        if not is_sound(mixture, len(self.task.model.actions)):
            raise InputError("its plans are damaged")
        self.set_plans(*mixture, note=parameters["note"])


def find_policy(task: ModelTask, settings: SolvedWith, progress: ProgressCallback | None = None) -> tuple[Policy, Run]:
    """Run a solver under all three limits. Returns the best policy found, and what the search has left."""
    budget = Budget(settings.time_limit, settings.work_limit, settings.memory_limit)
    run = run_solver(task, settings.method, settings.deterministic, settings.precision, budget, progress)
    policy = Policy(task, **values_of(dataclasses.replace(settings, method=run.method)))
    note = "" if run.stopped is None else f"{STOPS[run.stopped]}, before its bounds met"
    policy.set_plans(*run.mixture, note=note)
    return policy, run
