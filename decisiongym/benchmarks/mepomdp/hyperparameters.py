"""The agents' settings on multi-environment POMDPs."""

from typing import Any

import numpy as np

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.mepomdp.task import ModelTask

_MOST_BELIEF_FEATURES = 8192
_WIDE_BELIEF = 1024
_BELIEF = {"name": "belief", "countdown": 16}
# A safe policy that earns a little is a trap in most models, so the entropy's weight begins very high.
_EXPLORING = {"ent_coef": 2.0, "entropy_decay": 3.0, "gae_lambda": 0.8}
_LAST_STEP = {"name": "history", "length": 1}


def tuned(task: ModelTask) -> Tuned:
    """By agent."""
    largest_reward = float(np.abs(task.model.tables.reward).max()) or 1.0
    summary = _summary(task)
    sb3 = {"wrap": [summary], "gamma": task.discount, "reward_scale": 1 / largest_reward}
    return {
        "fast-ppo": {
            "wrap": ["adversary", summary],
            "gamma": task.discount,
            **_EXPLORING,
            "steps": 8_000_000,
            "lanes": 1024 if np.prod(task.model.starts.shape) <= _WIDE_BELIEF else 256,
            "n_steps": 16,
            "batch_size": 4096,
        },
        "ppo": sb3 | _EXPLORING | {"learning_rate": 0.01},
        "dqn": sb3,
        # More entropy did not help it, so it does not take those values from ppo.
        "recurrent-ppo": {"wrap": [_LAST_STEP], "ent_coef": 0.2, "entropy_decay": 1.0, "gae_lambda": 0.9},
    }


def _summary(task: ModelTask) -> Any:
    """The filter to learn from. The belief holds all that a policy may know, unless it is too wide."""
    if task.options.observation == "state":
        return _LAST_STEP
    if np.prod(task.model.starts.shape) > _MOST_BELIEF_FEATURES:
        return "history"
    return "belief" if task.is_endless else _BELIEF
