"""The ``history`` filter."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from gymnasium import spaces
from pydantic import Field

from decisiongym.core.agent import Memory
from decisiongym.core.limits import check_memory
from decisiongym.core.options import option
from decisiongym.core.simulator import RESET, STEP
from decisiongym.core.spaces import flatten_rows
from decisiongym.core.task import Task
from decisiongym.wrappers.filters import Filter, features_of

_DEFAULT_LENGTH = 16
_BYTES_PER_FEATURE = 24  # Its two bounds, in double and then in single precision.
_LARGEST = float(np.finfo(np.float32).max)


@dataclass(frozen=True)
class HistorySettings:
    """The settings of the ``history`` filter."""

    length: Annotated[int, Field(ge=1, le=100_000)] | None = option(
        None, f"The number of steps that are remembered. None: the horizon, up to {_DEFAULT_LENGTH}."
    )


class History(Filter):
    """Recent observations, each with the action before it, newest first; then the time left.

    A step's reward follows its action, unless the task hides rewards. Steps not yet taken are zeros.
    """

    Settings = HistorySettings

    def __init__(self, task: Task, observed: spaces.Space, settings: HistorySettings) -> None:
        super().__init__(task, observed, settings)
        parts = [observed, task.action_space]
        if not task.hides_rewards:
            parts.append(task.reward_space or spaces.Box(-_LARGEST, _LARGEST, (1,)))
        step_space = spaces.flatten_space(spaces.Tuple(parts))
        assert isinstance(step_space, spaces.Box)
        length = settings.length or min(task.horizon, _DEFAULT_LENGTH)
        check_memory(length * step_space.shape[0] * _BYTES_PER_FEATURE, f"a history of {length:,} steps")
        # The bounds include 0 for steps not yet taken, and end with those of the time left.
        low = np.append(np.tile(np.minimum(step_space.low, 0), length), 0)
        high = np.append(np.tile(np.maximum(step_space.high, 0), length), 1)
        self.space = spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._features_per_step = step_space.shape[0]

    def update(
        self, memory: Memory, operations: np.ndarray, action: np.ndarray, reward: np.ndarray, observation: np.ndarray
    ) -> None:
        past = features_of(memory)[:, :-1]
        stepped = operations == STEP
        reset = operations == RESET
        if stepped.any():
            parts = [
                flatten_rows(self.observed, observation[stepped]),
                flatten_rows(self.task.action_space, action[stepped]),
            ]
            if not self.task.hides_rewards:
                parts.append(reward.reshape(len(past), -1)[stepped].astype(np.float32))
            parts.append(past[stepped, : -self._features_per_step])
            past[stepped] = np.hstack(parts)
        if reset.any():
            first = flatten_rows(self.observed, observation[reset])
            past[reset] = 0
            past[reset, : first.shape[1]] = first
        self.count_steps(memory, stepped, reset)
