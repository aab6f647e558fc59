"""Gymnasium's ``max_episode_steps`` for a batch of lanes."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.lanes import RUNNING, TRUNCATED
from decisiongym.core.simulator import RESET, STEP, Buffers, Simulator, Wrapper


class TimeLimit(Wrapper):
    """Truncates each episode after so many steps. The task and its horizon stay as they are.

    As under Gymnasium's ``TimeLimit``, an episode that terminates in that very step is truncated too.
    """

    def __init__(self, inner: Simulator, most_steps: int) -> None:
        super().__init__(inner)
        self._most_steps = most_steps
        # A lane's own count will not do, since one step of a wrapper may be several of the task.
        self._steps = np.zeros(self.lanes, np.int64)
        self.memory = (self._steps,)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        self._steps += operations == STEP
        self._steps[operations == RESET] = 0
        is_over = self._steps >= self._most_steps
        status = self.states["status"]
        status[is_over & (status == RUNNING)] = TRUNCATED
        return after._replace(truncated=after.truncated | is_over)
