"""The QMDP baseline (Littman, Cassandra and Kaelbling, 1995)."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import require_model_task

_MOST_VALUES = 250_000_000
_TIE_TOLERANCE = 1e-9
_MOST_PROBABILITY = 1.001  # A model's rows need not sum to exactly 1.


class QMDP(Agent[NoSettings]):
    """Plans as if the state would be seen after this step, so it never acts to learn. Ties are drawn evenly."""

    uses_model = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        model_task = require_model_task(self.task, "qmdp")
        self.observation = "symbol"
        self._model = model_task.model.mixed()
        self._discount = model_task.discount
        size = self.task.horizon * self._model.tables.reward.size
        if size > _MOST_VALUES:
            raise InputError(f"qmdp would need {size:,} values here, and its limit is {_MOST_VALUES:,}")

    @functools.cached_property
    def _q_values(self) -> np.ndarray:
        """The fully observed problem's Q, by steps taken, action and state."""
        rewards = self._model.tables.reward.T
        q_values = np.zeros((self.task.horizon, *rewards.shape))
        next_values = np.zeros(len(self._model.states))
        for step in reversed(range(self.task.horizon)):
            future = (self._model.transitions @ next_values).reshape(rewards.shape)
            q_values[step] = rewards + self._discount * future
            next_values = q_values[step].max(axis=0)
        return q_values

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
        values = self._action_values(beliefs[:, 0], steps)
        best_value = values.max(axis=1, keepdims=True)
        is_best = values >= best_value - _TIE_TOLERANCE * np.maximum(np.abs(best_value), 1)
        last_actions[:] = choose(is_best, uniforms(streams))
        steps += 1
        return last_actions.copy()

    def _action_values(self, beliefs: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """The expected Q of each action in each lane. Past the horizon, every step counts as the last."""
        values = np.zeros((len(steps), len(self._model.actions)))
        for step in np.unique(steps):
            lanes = steps == step
            values[lanes] = beliefs[lanes] @ self._q_values[min(step, self.task.horizon - 1)].T
        return values
