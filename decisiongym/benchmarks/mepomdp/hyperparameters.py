"""The agents' settings on multi-environment POMDPs."""

from typing import Any

import numpy as np

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.mepomdp.task import ModelTask

_MOST_BELIEF_FEATURES = 8192
_LAST_STEP = {"name": "history", "length": 1}


def tuned(task: ModelTask) -> Tuned:
    """By agent."""
    largest_reward = float(np.abs(task.model.tables.reward).max()) or 1.0
    learner = {"wrap": [_summary(task)], "gamma": task.discount, "reward_scale": 1 / largest_reward}
    return {"ppo": learner, "dqn": learner, "recurrent-ppo": {"wrap": [_LAST_STEP]}}


def _summary(task: ModelTask) -> Any:
    """The filter to learn from. The belief holds all that a policy may know, unless it is too wide."""
    if task.options.observation == "state":
        return _LAST_STEP
    return "history" if np.prod(task.model.starts.shape) > _MOST_BELIEF_FEATURES else "belief"
