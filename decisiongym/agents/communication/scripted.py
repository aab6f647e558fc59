"""``bayes`` and ``cruise``, the tasks' policies that learn nothing."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.communication.platoon.rules import BOTH_GAINS
from decisiongym.envs.communication.platoon.task import Platoon
from decisiongym.envs.communication.protocol import OWN_FEATURES
from decisiongym.envs.communication.sensors.task import Sensors


class BayesSensor(Agent[NoSettings]):
    """The sensors' exact policy: it draws its range from the optimal plan, and names the likelier bit."""

    uses_model = True
    task: Sensors

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, Sensors):
            raise InputError(f"this bayes plays the sensors, not {self.task.name}")
        self.observation = "heard"
        accuracies = np.array(self.task.options.accuracies)
        self._log_odds = np.log(accuracies / (1 - accuracies))

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        """It draws its range even if ``deterministic``, since only the mixture keeps the budget."""
        kinds = len(self._log_odds)
        own = observation[:, OWN_FEATURES : OWN_FEATURES + kinds]
        rows = observation[:, OWN_FEATURES + kinds :].reshape(len(observation), self.task.seats - 1, kinds + 1)
        tally = own + rows[:, :, :kinds].sum(axis=1)
        bits = (tally @ self._log_odds > 0).astype(np.int64)
        sensors = np.abs(own).argmax(axis=1)
        choices = choose(self.task.plan.probabilities[sensors], uniforms(memory[0]))
        return self.task.join_actions(choices, bits)


class Cruise(Agent[NoSettings]):
    """Plain cruise control: both gains, always, and the shortest range."""

    task: Platoon

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, Platoon):
            raise InputError(f"cruise plays the platoon, not {self.task.name}")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        rows = len(observation)
        return self.task.join_actions(np.zeros(rows, np.int64), np.full(rows, BOTH_GAINS, np.int64))
