"""``acr-ppo``: multi-agent PPO that also learns how far to listen, under a budget."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from decisiongym.agents.ppo.methods import SelfPlay
from decisiongym.agents.ppo.returns import Targets, discounted_sums
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.agents.ppo.settings import PPOSettings
from decisiongym.core.errors import InputError
from decisiongym.core.options import NonNegative, option
from decisiongym.core.task import Task
from decisiongym.envs.communication.protocol import ACT, LISTEN, PHASE
from decisiongym.envs.communication.task import Communication, Hops

_NEVER = -1e4  # An action with this logit is never drawn, so no gradient ever moves it.

Logit = Annotated[float, Field(ge=-20, le=20)]


@dataclass(frozen=True)
class ACRSettings(PPOSettings):
    """The settings of ``acr-ppo``."""

    range: Literal["adaptive"] | Hops = option(
        "adaptive", "One of the task's ranges, which it then always takes; or `adaptive`, to learn the choice."
    )
    integral_gain: NonNegative = option(0.05, "kᵢ: how fast the price of the cost follows the overspending so far.")
    proportional_gain: NonNegative = option(2.0, "kₚ: how far that price follows the latest batch's overspending.")
    action_logits: tuple[Logit, ...] | None = option(
        None, "The logit with which each action in the world begins. None: all alike."
    )


class ACRPPO(SelfPlay[ACRSettings]):
    """PPO with one actor that chooses the range and one that acts, and a Lagrange multiplier that keeps the budget.

    With e = the batch's mean cost − the budget, each update sets I ← max(0, I + kᵢe) and λ = max(0, I + kₚe). The range
    actor's advantage is then A − λ·(cost − mean cost), where A is standardised.
    """

    central_critic = True
    phases = 2
    task: Communication

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, Communication) or not self.task.is_adaptive:
            raise InputError(
                f"acr-ppo needs a task of communication whose range is 'adaptive', not {self.task!r}. "
                "Its own setting range fixes the choice"
            )
        ranges = self.task.options.ranges
        if self.settings.range not in ("adaptive", *ranges):
            raise InputError(f"range = {self.settings.range}: the task's ranges are {', '.join(map(str, ranges))}")
        logits = self.settings.action_logits
        if logits is not None and len(logits) != self.task.world_actions:
            raise InputError(f"action_logits has {len(logits)} numbers, for {self.task.world_actions} actions")
        self.integral = 0.0
        """I, the part of the multiplier that lasts from one update to the next."""
        self._budget_statistics: dict[str, float] = {}

    def phase_of(self, observations: np.ndarray) -> np.ndarray:
        """While a seat listens it hears nobody, so the range actor sees its features alone."""
        return np.where(observations[:, PHASE] == ACT, ACT, LISTEN)

    def initial_logits(self, phase: int) -> np.ndarray:
        """Each actor is held to one value of the component that does not count in its phase."""
        ranges = self.task.options.ranges
        actions = self.task.world_actions
        if phase == ACT:
            return np.concatenate([_only(0, len(ranges)), self.settings.action_logits or np.zeros(actions)])
        if self.settings.range == "adaptive":
            return np.concatenate([np.zeros(len(ranges)), _only(0, actions)])
        return np.concatenate([_only(ranges.index(self.settings.range), len(ranges)), _only(0, actions)])

    def estimate_returns(self, rollout: Rollout) -> Targets:
        """GAE over decisions, so that a listening step is not discounted. The range actor also pays for its cost."""
        listens = rollout.phases == LISTEN
        gamma = np.where(listens, np.float32(1), np.float32(self.settings.gamma))
        errors = rollout.rewards + gamma * rollout.next_values - rollout.values
        decay = np.where(listens[..., 0], 1, self.settings.gamma * self.settings.gae_lambda)
        advantages = discounted_sums(errors, rollout.ended, decay)
        returns = rollout.values + advantages

        for rows in (listens, ~listens):
            if rows.any():
                advantages[rows] = (advantages[rows] - advantages[rows].mean()) / (advantages[rows].std() + 1e-8)
        if listens.any():
            choices = rollout.actions[..., LISTEN].astype(np.int64)
            costs = self.task.channel.costs[np.arange(self.task.seats), choices][listens]
            advantages[listens] -= self._update_multiplier(float(costs.mean())) * (costs - costs.mean())
        return Targets(advantages, returns)

    def _update_multiplier(self, mean_cost: float) -> float:
        excess = mean_cost - self.task.options.budget
        self.integral = max(0.0, self.integral + self.settings.integral_gain * excess)
        multiplier = max(0.0, self.integral + self.settings.proportional_gain * excess)
        self._budget_statistics = {"cost": mean_cost, "multiplier": multiplier}
        return multiplier

    def train(self, budget: int, done: int) -> Iterator[int]:
        for progress in super().train(budget, done):
            self.statistics = {**self.statistics, **self._budget_statistics}
            yield progress

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"integral": self.integral}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        super().set_parameters(parameters)
        self.integral = float(parameters["integral"])


def _only(index: int, count: int) -> np.ndarray:
    """Return the logits of a choice that always falls on this index."""
    return np.where(np.arange(count) == index, 0.0, _NEVER)
