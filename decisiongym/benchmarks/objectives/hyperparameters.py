"""The agents' settings on multi-objective MDPs and contests."""

import numpy as np

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.objectives.contest import Contest
from decisiongym.envs.objectives.multi_objective import MultiObjective

# Episodes are truncated and learners bootstrap from there, so their values need a discount to be finite.
_DISCOUNT_IN_PLACE_OF_ONE = 0.9


def tuned_for_weights(task: MultiObjective) -> Tuned:
    """By agent."""
    gamma = task.discount if task.discount < 1 else _DISCOUNT_IN_PLACE_OF_ONE
    largest_reward = float(np.abs(task.model.rewards).max()) or 1.0
    sb3 = {"gamma": gamma, "steps": 200_000, "reward_scale": 1 / largest_reward}
    # With less entropy, both PPOs settle on a near reward whatever the weights are.
    fast = {"gamma": gamma, "steps": 1_000_000, "ent_coef": 0.3}
    return {"fast-ppo": fast, "ppo": sb3 | {"ent_coef": 0.5}, "dqn": sb3}


def tuned_for_contests(task: Contest) -> Tuned:
    """By agent."""
    largest_reward = float(np.abs(task.model.rewards @ task.margin @ task.rival).max()) or 1.0
    sb3 = {"steps": 100_000, "reward_scale": 1 / largest_reward}
    return {"fast-ppo": {"steps": 200_000}, "ppo": sb3, "dqn": sb3}
