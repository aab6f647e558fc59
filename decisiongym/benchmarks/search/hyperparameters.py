"""The agents' settings in search with a costly verifier."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.search.task import VerifySearch


def tuned(task: VerifySearch) -> Tuned:
    """The settings by agent. Nothing is discounted, since a discount would reward putting the verifying off."""
    learner = {"gamma": 1.0, "reward_scale": 0.1 / sum(task.costs)}
    return {"fast-ppo": {"gamma": 1.0, "steps": 4_000_000, "lanes": 256}, "ppo": learner, "dqn": learner}
