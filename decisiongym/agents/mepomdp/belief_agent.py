"""The base of the agents that track the exact belief, with the starts taken as equally likely."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.agent import Agent, Memory, SettingsT
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import ModelTask, require_model_task

_MOST_PROBABILITY = 1.001  # A model's rows need not sum to exactly 1.


class BeliefAgent(Agent[SettingsT]):
    """Its memory is each lane's random stream, belief, last action and number of steps. A subclass has ``decide``."""

    uses_model = True
    task: ModelTask

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._model = require_model_task(self.task, name_of_agent(type(self))).model.mixed()
        self.observation = "symbol"

    def decide(self, beliefs: np.ndarray, steps: np.ndarray, streams: np.ndarray) -> np.ndarray:
        """Choose each lane's action, from its belief over the states and the number of steps that it has taken."""
        raise NotImplementedError

    def initial_state(self, keys: ArrayLike) -> Memory:
        (streams,) = super().initial_state(keys)
        lanes = len(streams)
        beliefs = np.tile(self._model.prior(), (lanes, 1, 1))  # The mixed model has one start.
        last_actions = np.zeros(lanes, np.int64)
        steps = np.zeros(lanes, np.int64)
        return streams, beliefs, last_actions, steps

    def guard_memory(self, memory: Memory) -> None:
        _, beliefs, last_actions, steps = memory
        require_within(beliefs, 0, _MOST_PROBABILITY, "beliefs")
        require_within(last_actions, 0, len(self._model.actions) - 1, "last actions")
        require_within(steps, 0, MOST_COUNTED, "steps")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, beliefs, last_actions, steps = memory
        no_symbol_yet = len(self._model.observations)
        starting = episode_start | (steps == 0) | (observation == no_symbol_yet)
        update_posteriors(self._model, beliefs, ~starting, last_actions, observation)
        beliefs[starting] = self._model.prior()
        steps[starting] = 0
        last_actions[:] = self.decide(beliefs[:, 0], steps, streams)
        steps += 1
        return last_actions.copy()
