"""The agents' settings on the bandits."""

import numpy as np

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.common.bandit import BanditTask


def tuned(task: BanditTask) -> Tuned:
    """The settings by agent. A round has no effect on the next, so a learner's discount is 0."""
    largest_reward = float(np.abs(task.reward_range).max()) or 1
    learner = {"gamma": 0.0, "steps": 100_000, "reward_scale": 1 / largest_reward}
    return {"fast-ppo": {"gamma": 0.0, "steps": 500_000}, "ppo": learner, "dqn": learner}
