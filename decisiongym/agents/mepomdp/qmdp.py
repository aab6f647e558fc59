"""The QMDP baseline (Littman, Cassandra and Kaelbling, 1995)."""

import functools
from typing import Any

import numpy as np

from decisiongym.agents.mepomdp.belief_agent import BeliefAgent
from decisiongym.agents.mepomdp.discounted.first_bounds import fully_observed_values
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.agent import NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.streams import choose, uniforms
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.task import ModelTask

_MOST_VALUES = 250_000_000
_TIE_TOLERANCE = 1e-9


class QMDP(BeliefAgent[NoSettings]):
    """Plans as if the state would be seen after this step, so it never acts to learn. Ties are drawn evenly."""

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        check_q_values_fit(self.task, "qmdp")

    @functools.cached_property
    def _q_values(self) -> np.ndarray:
        return q_values(self.task)

    def decide(self, beliefs: np.ndarray, steps: np.ndarray, streams: np.ndarray) -> np.ndarray:
        levels = np.minimum(steps, len(self._q_values) - 1)  # Past the horizon, every step counts as the last.
        values = np.zeros((len(steps), len(self._model.actions)))
        for level in np.unique(levels):
            lanes = levels == level
            values[lanes] = beliefs[lanes] @ self._q_values[level].T
        best_value = values.max(axis=1, keepdims=True)
        is_best = values >= best_value - _TIE_TOLERANCE * np.maximum(np.abs(best_value), 1)
        return choose(is_best, uniforms(streams))


def check_q_values_fit(task: ModelTask, needed_by: str) -> None:
    """Raise an ``InputError`` if ``q_values`` would be too large."""
    size = task.model.tables.reward.size * (1 if task.is_endless else task.horizon)
    if size > _MOST_VALUES:
        raise InputError(f"{needed_by} would need {size:,} values here, and its limit is {_MOST_VALUES:,}")


def q_values(task: ModelTask) -> np.ndarray:
    """The fully observed problem's Q, by steps taken, action and state. Without a horizon, one level serves all."""
    model = task.model
    rewards = model.tables.reward.T
    if task.is_endless:
        tolerance = _TIE_TOLERANCE / 10 * max(np.abs(rewards).max(), 1)
        return fully_observed_values(model.tables, task.discount, tolerance, Budget()).T[None]
    by_step = np.zeros((task.horizon, *rewards.shape))
    next_values = np.zeros(len(model.states))
    for step in reversed(range(task.horizon)):
        future = (model.transitions @ next_values).reshape(rewards.shape)
        by_step[step] = rewards + task.discount * future
        next_values = by_step[step].max(axis=0)
    return by_step
