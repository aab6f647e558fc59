"""The ``belief`` filter."""

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.simulator import RESET, STEP
from decisiongym.core.task import Task
from decisiongym.envs.mepomdp.posterior import update_posteriors
from decisiongym.envs.mepomdp.task import require_model_task
from decisiongym.wrappers.filters import Filter


class Belief(Filter):
    """The posterior over (start, current state) under a uniform prior, flattened; then the time left.

    Its memory is that of every filter, the features and the steps taken, and then the posterior in double precision.
    """

    def __init__(self, task: Task, observed: spaces.Space, settings: NoSettings) -> None:
        super().__init__(task, observed, settings)
        self.model = require_model_task(task, "the belief wrapper").model
        if task.options.observation != "symbol" or not isinstance(observed, spaces.Discrete):
            raise InputError("belief needs the plain 'symbol' observation: put it before other filters")
        start_count, state_count = self.model.starts.shape
        self.space = spaces.Box(0, 1, (start_count * state_count + 1,), np.float32)

    def initial_state(self, rows: int) -> Memory:
        features, steps = super().initial_state(rows)
        joint = np.zeros((rows, *self.model.starts.shape))
        return features, steps, joint

    def update(
        self, memory: Memory, operations: np.ndarray, action: np.ndarray, reward: np.ndarray, observation: np.ndarray
    ) -> None:
        features, _, joint = memory
        stepped = operations == STEP
        reset = operations == RESET
        update_posteriors(self.model, joint, stepped, action, observation)
        if reset.any():
            joint[reset] = self.model.prior()
        features[:, :-1] = joint.reshape(len(joint), -1)
        self.count_steps(memory, stepped, reset)
