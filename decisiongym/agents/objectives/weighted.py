"""Tabular agents for ``MultiObjective-v0``: the base of all, the optimum, and the base of those that learn."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from decisiongym.agents.common.learner import Learner
from decisiongym.core.agent import Agent, Memory, NoSettings, SettingsT
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_keys
from decisiongym.core.task import Task
from decisiongym.envs.objectives.multi_objective import MultiObjective, require_multi_objective

_REPORTS = 100  # In one call of ``learn``.


class WeightedAgent(Agent[SettingsT]):
    """An agent with a deterministic table of actions for any weights, so that its score can be exact.

    A subclass defines ``plan``. Its memory is each lane's number of steps.
    """

    observation = "weighted"
    task: MultiObjective

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(require_multi_objective(task, name_of_agent(type(self))), seed, **settings)
        self._plans: dict[bytes, np.ndarray] = {}
        """The plans of the latest batch, by the bytes of their weights."""

    def plan(self, weights: np.ndarray) -> np.ndarray:
        """The action to take, as (levels, S). Level t is for the step after t others, and the last for all later."""
        raise NotImplementedError

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, np.zeros(len(streams), np.int64)

    def guard_memory(self, memory: Memory) -> None:
        require_within(memory[1], 0, MOST_COUNTED, "steps")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        _, steps = memory
        steps[episode_start] = 0
        smallest_type = np.min_scalar_type(self.task.model.action_count)
        actions = np.zeros(len(observation), np.int64)
        plans = {}
        for lane, (state, weights) in enumerate(zip(observation["state"], observation["weights"], strict=True)):
            key = weights.tobytes()
            if key not in self._plans:
                self._plans[key] = self.plan(weights.astype(np.float64)).astype(smallest_type)
            plan = plans[key] = self._plans[key]
            actions[lane] = plan[min(steps[lane], len(plan) - 1), state]
        self._plans = plans
        steps += 1
        return actions


class Exact(WeightedAgent[NoSettings]):
    """The optimum: backward induction for each episode's weights, or in a contest one linear program."""

    uses_model = True

    def plan(self, weights: np.ndarray) -> np.ndarray:
        return self.task.planner.q_values(weights).argmax(axis=-1)


class EpisodicLearner(WeightedAgent[SettingsT], Learner[SettingsT]):
    """Learns from one episode at a time. A subclass defines ``learn_from_episode``."""

    def learn_from_episode(self, lanes: np.ndarray, most_steps: int, progress: float) -> int:
        """Play an episode in the only lane of ``lanes``, and return its length.

        Args:
            lanes: An array of one lane, which has just been reset.
            most_steps: Where to cut the episode off.
            progress: The share of the budget that has been used.
        """
        raise NotImplementedError

    def train(self, budget: int, done: int) -> Iterator[int]:
        simulator = self.task.engine(1, 1)
        the_lane = np.ones(1, bool)
        simulator.reseed(derive_keys(self.seed, f"episodes from step {self.steps}", 1), the_lane)
        while done < budget:
            next_report = min(done + budget / _REPORTS, budget)
            while done < next_report:
                simulator.restart(the_lane)
                done += self.learn_from_episode(simulator.states, min(self.task.horizon, budget - done), done / budget)
            self._plans = {}
            yield done
