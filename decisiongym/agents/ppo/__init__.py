"""One PPO for one seat or many, which trains without torch. Subclass ``PPO`` for a method of your own."""

from decisiongym.agents.ppo.batch import Batch
from decisiongym.agents.ppo.learner import PPO
from decisiongym.agents.ppo.returns import Targets
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.agents.ppo.settings import PPOSettings

__all__ = ["PPO", "Batch", "PPOSettings", "Rollout", "Targets"]
