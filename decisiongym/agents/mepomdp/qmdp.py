"""The QMDP baseline (Littman, Cassandra and Kaelbling, 1995)."""

import functools
from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import require_model_task

_MOST_VALUES = 250_000_000
_TIE = 1e-9


class QMDP(Agent):
    """Plans as if the state would be seen after this step, so it never acts to learn. Ties are drawn evenly."""

    uses_model = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        own = require_model_task(self.task, "qmdp")
        self.observation, self._model, self._discount = "symbol", own.model.mixed(), own.discount
        if (size := self.task.horizon * self._model.tables.reward.size) > _MOST_VALUES:
            raise InputError(f"qmdp would need {size:,} values here, and its limit is {_MOST_VALUES:,}")

    @functools.cached_property
    def _values(self) -> np.ndarray:
        """The fully observed problem's Q, by steps taken, action and state."""
        rewards = self._model.tables.reward.T
        values, later = np.zeros((self.task.horizon, *rewards.shape)), np.zeros(rewards.shape[1])
        for now in values[::-1]:
            now[...] = rewards + self._discount * (self._model.transitions @ later).reshape(rewards.shape)
            later = now.max(axis=0)
        return values

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        lanes = len(streams)
        return streams, np.tile(self._model.prior(), (lanes, 1, 1)), *np.zeros((2, lanes), np.int64)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, belief, last_action, steps = memory
        fresh = episode_start | (steps == 0) | (observation == len(self._model.observations))
        update_posteriors(self._model, belief, ~fresh, last_action, observation)
        belief[fresh], steps[fresh] = self._model.prior(), 0
        worth = np.zeros((len(steps), len(self._model.actions)))
        for taken in np.unique(steps):
            worth[steps == taken] = belief[steps == taken, 0] @ self._values[min(taken, self.task.horizon - 1)].T
        best = worth.max(axis=1, keepdims=True)
        last_action[:] = choose(worth >= best - _TIE * np.maximum(np.abs(best), 1), uniforms(streams))
        steps += 1
        return last_action.copy()
