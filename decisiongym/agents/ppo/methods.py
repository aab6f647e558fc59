"""The methods for several seats, each a small difference from its baseline."""

from typing import Any

import numpy as np

from decisiongym.agents.ppo.agent import PPOSettingsT
from decisiongym.agents.ppo.learner import PPO
from decisiongym.agents.ppo.returns import Targets, discounted_sums, shapley_rewards, standardised
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.agents.ppo.settings import BanzhafSettings, ShapleySettings
from decisiongym.core.errors import InputError
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.stack import Wrap


class SelfPlay(PPO[PPOSettingsT]):
    """PPO in every seat, each of which learns from its own reward."""

    plays_opposed_seats = True

    def training_wrap(self) -> Wrap:
        return self.settings.wrap

    def seated(self, task: TeamTask) -> TeamTask:
        return task.replace(partners=None, num_controlled=None)


class IPPO(SelfPlay):
    """Independent PPO in self-play: each seat's critic sees what its actor sees."""


class MAPPO(SelfPlay):
    """PPO in self-play, with a critic that sees the state too."""

    central_critic = True


class IPPONAHT(PPO[PPOSettingsT]):
    """IPPO beside the task's partners. The critic learns from their seats too."""

    critic_learns_from_partners = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        name = name_of_agent(type(self))
        if not isinstance(self.task, TeamTask) or not 1 < self.task.team_size == self.task.seats:
            raise InputError(f"{name} needs a task whose seats are all one team's, and {self.task!r} is none")
        if not self._shares_parameters:
            raise InputError(f"{name} may be given any seat, so it needs share_parameters")

    def seated(self, task: TeamTask) -> TeamTask:
        return task.with_partners()


class POAM(IPPONAHT):
    """ippo-naht with an embedding that is trained to predict the teammates' observations and actions."""

    models_teammates = True


class BanzhafIPPO(IPPONAHT[BanzhafSettings]):
    """The Banzhaf Machine on ippo-naht: λ-returns that are cut after 2^M − 1 terms."""

    def truncated_advantages(
        self, rewards: np.ndarray, values: np.ndarray, next_values: np.ndarray, ended: np.ndarray
    ) -> np.ndarray:
        """GAE over at most ``terms`` steps."""
        settings = self.settings
        errors = rewards + settings.gamma * next_values - values
        terms = settings.terms or 2**self.task.seats - 1
        return discounted_sums(errors, ended, settings.gamma * settings.gae_lambda, terms)

    def estimate_returns(self, rollout: Rollout) -> Targets:
        advantages = self.truncated_advantages(rollout.rewards, rollout.values, rollout.next_values, rollout.ended)
        return Targets(advantages, rollout.values + advantages)


class BanzhafPOAM(BanzhafIPPO):
    """The Banzhaf Machine on poam."""

    models_teammates = True


class ShapleyIPPO(BanzhafIPPO):
    """The Shapley Machine on ippo-naht: also shaped rewards, and values that add up to the team's return."""

    Settings = ShapleySettings
    settings: ShapleySettings

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if isinstance(self.task, TeamTask) and not self.task.shares_reward:
            name = name_of_agent(type(self))
            raise InputError(f"{name} divides a team's shared reward, and in {self.task.name} each seat has its own")
        self.team_value_weight = self.settings.beta

    def estimate_returns(self, rollout: Rollout) -> Targets:
        settings = self.settings
        alpha = settings.alpha if settings.sign == "paper" else -settings.alpha
        values = rollout.values
        next_values = rollout.next_values
        if settings.standardise:
            # The authors' rewards have a standard deviation of 1. Ours have another scale, so the term takes that on.
            alpha *= float(rollout.rewards.std())
            values = standardised(values)
            next_values = standardised(next_values)
        rewards = shapley_rewards(rollout.rewards, values, next_values, settings.gamma, alpha)
        advantages = self.truncated_advantages(rewards, rollout.values, rollout.next_values, rollout.ended)
        team_values = rollout.values.sum(-1)
        team_advantages = self.truncated_advantages(
            rollout.rewards[..., 0], team_values, rollout.next_values.sum(-1), rollout.ended
        )
        return Targets(advantages, rollout.values + advantages, team_values + team_advantages)


class ShapleyPOAM(ShapleyIPPO):
    """The Shapley Machine on poam."""

    models_teammates = True
