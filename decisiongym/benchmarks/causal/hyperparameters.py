"""The agents' settings on the bandits."""

import numpy as np

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.common.bandit import BanditTask


def tuned(task: BanditTask) -> Tuned:
    """The settings by agent. A round has no effect on the next, so a learner's discount is 0."""
    reward_sizes = task.reward_range if task.has_bounded_rewards else 2 * task.reward_scale
    largest_reward = float(np.abs(reward_sizes).max()) or 1
    learner = {"gamma": 0.0, "steps": 100_000, "reward_scale": 1 / largest_reward}
    return {"fast-ppo": {"gamma": 0.0, "steps": 500_000}, "ppo": learner, "dqn": learner}


def tuned_for_drawn_means(task: BanditTask) -> Tuned:
    """The settings by agent on ``BayesBandit-v0``, where a learner needs memory of its pulls."""
    with_memory = {"network": "mingru", "steps": 10_000_000, "lanes": 256, "n_steps": 25}
    return {"fast-ppo": with_memory | {"gamma": 0.9, "gae_lambda": 0.7, "ent_coef": 0.01}}
