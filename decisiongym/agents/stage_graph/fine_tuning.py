"""Reinforcement learning from the supervised model: ``grpo``, ``nfpo`` and ``q-learning``."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from decisiongym.agents.stage_graph.supervised import Supervised, SupervisedSettings
from decisiongym.core.agent import Callback
from decisiongym.core.options import Count, Natural, NonNegative, Positive, option
from decisiongym.envs.stage_graph.rules import WRONG_STOP
from decisiongym.envs.stage_graph.task import Shaping, Stop
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.stage_graph.network import Paths

_USUAL_PATH_STEPS = 3.5


@dataclass(frozen=True)
class ReinforcedSettings(SupervisedSettings):
    updates: Natural = option(300, "The default budget, in batches of rollouts.")
    groups: Count = option(8, "Prompts in a batch.")
    samples: Annotated[int, Field(ge=2)] = option(8, "Rollouts of each prompt.")
    learning_rate: Positive = option(1e-3, "Adam's step size.")
    kl: NonNegative = option(0.05, "The weight of the KL divergence that anchors the policy to the supervised one.")
    prompts: Literal["all", "adjacent"] = option("all", "The training pairs: of the task's horizons, or of horizon 1.")
    stop: Stop = option("own", "As the task's option, in training. A forced STOP is anchored, but earns nothing.")
    shaping: Shaping = option(False, "As the task's option, in training.")
    temperature: NonNegative = option(1.0, "Of the rollouts. 0 is greedy.")


class RLFineTuner(Supervised):
    """Learns from the demonstrations, keeps that model as its anchor, and then learns from rollouts.

    Only the rollouts' actions count as steps.
    """

    Settings: ClassVar[type[Any]] = ReinforcedSettings
    updates = 0
    """Batches of rollouts so far."""
    _until_update: int | None = None

    @property
    def default_steps(self) -> int:  # type: ignore[override]
        """An estimate, since the default budget is a number of updates."""
        return round(self.settings.updates * self.settings.groups * self.settings.samples * _USUAL_PATH_STEPS)

    def build_network(self) -> Any:
        network = super().build_network()
        network.anchor = super().build_network().requires_grad_(False)
        return network

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        if steps is not None:
            return super().learn(steps, callback)
        if not self._resume_at:
            self._until_update = self.updates + self.settings.updates
        try:
            return super().learn(2**62, callback)
        finally:
            self._until_update = None

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        if not self.updates:
            self._imitate_and_anchor()
            yield done
        pairs = self._training_task.episode_pairs
        simulator = make_simulator(self._training_task, settings.groups * settings.samples)
        self.set_rate(settings.learning_rate)
        while done < budget and self.updates != self._until_update:
            prompts = pairs[np.random.randint(len(pairs), size=settings.groups)]
            paths = self.network.roll_out(simulator, prompts.repeat(settings.samples, axis=0), settings.temperature)
            self.statistics = {"return": paths.rewards.sum(1).mean()}
            self.improve(paths)
            self.updates, done = self.updates + 1, done + int(paths.taken.sum())
            yield done

    @functools.cached_property
    def _training_task(self) -> Any:
        horizons = 1 if self.settings.prompts == "adjacent" else self.task.options.horizons
        return self.task.replace(
            split="train", horizons=horizons, stop=self.settings.stop, shaping=self.settings.shaping
        )

    def _imitate_and_anchor(self) -> None:
        for update in range(self.settings.sft_updates):
            self.imitate(update)
        own = {name: tensor for name, tensor in self.network.state_dict().items() if not name.startswith("anchor.")}
        self.network.anchor.load_state_dict(own)
        self.optimiser.state.clear()

    def anchor_logits(self, paths: "Paths") -> "Tensor":
        """What the supervised model says along the paths."""
        return self.network.anchor(paths.pairs, paths.actions)

    def improve(self, paths: "Paths") -> None:
        """Learn from one batch of rollouts."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"updates": self.updates, "until_update": self._until_update}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        super().set_parameters(parameters)
        self.updates, self._until_update = parameters["updates"], parameters["until_update"]


class GRPO(RLFineTuner):
    """From sft, policy gradients on group-standardised returns, anchored by an exact KL."""

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        logits = self.network(paths.pairs, paths.actions)
        advantages = losses.group_advantages(paths, self.settings.samples, standardise=True)
        terms = -advantages * paths.taken * losses.log_likelihood(logits, paths.actions)
        if self.settings.kl:
            terms = terms + self.settings.kl * losses.divergence(logits, self.anchor_logits(paths))
        self.gradient_step(losses.token_mean(terms, paths.written))


@dataclass(frozen=True)
class NFPOSettings(ReinforcedSettings):
    kl: NonNegative = option(0.0, "The weight of the KL divergence that anchors the policy to the supervised one.")
    epochs: Count = option(4, "Updates on each batch. In the first, every ratio is 1.")
    trace_length: Count = option(8, "N: the trace is the product of the next N − 1 ratios.")
    ratio_clip: Annotated[float, Field(ge=1)] | None = option(3.0, "Each of them stays within [1/c, c].")
    trace_clip: Positive | None = option(0.2, "Their product stays within 1 ± this.")
    trust: Positive | None = option(0.2, "A token is masked once its probability has moved this far.")


class NFPO(RLFineTuner):
    """From sft, masked policy gradients with an N-step forward trace."""

    Settings = NFPOSettings

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        settings = self.settings
        advantages = losses.group_advantages(paths, settings.samples, standardise=False)
        limits = (settings.trace_length, settings.ratio_clip, settings.trace_clip, settings.trust)
        anchor = self.anchor_logits(paths) if settings.kl else None
        log_rollout = None
        for _ in range(settings.epochs):
            logits = self.network(paths.pairs, paths.actions)
            log_policy = losses.log_likelihood(logits, paths.actions)
            log_rollout = log_policy.detach() if log_rollout is None else log_rollout
            terms = losses.nfpo_terms(log_policy, log_rollout, advantages, paths.taken, *limits)
            if anchor is not None:
                terms = terms + settings.kl * losses.divergence(logits, anchor)
            self.gradient_step(losses.token_mean(terms, paths.written))


@dataclass(frozen=True)
class QLearningSettings(ReinforcedSettings):
    updates: Natural = option(3000, "The default budget, in batches of rollouts.")
    groups: Count = option(32, "Prompts in a batch.")
    samples: Count = option(1, "Rollouts of each prompt.")
    prompts: Literal["all", "adjacent"] = option("adjacent", "The training pairs.")
    stop: Stop = option("forced", "As the task's option, in training.")
    shaping: Shaping = option(True, "As the task's option, in training.")
    temperature: NonNegative = option(0.0, "Of the rollouts. 0 is greedy, as in the authors' code.")
    kl_fades: Natural = option(0, "Updates over which the KL's weight falls to 0. With 0 it stays.")


class QLearning(RLFineTuner):
    """The authors' recipe: from sft, the logits are fitted as Q-values on adjacent pairs."""

    Settings = QLearningSettings

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        values, fades = self.network(paths.pairs, paths.actions), self.settings.kl_fades
        # The authors' code charges a forced STOP like a wrong one.
        charge = WRONG_STOP * (self.settings.shaping is True) * (paths.written & ~paths.taken)
        terms = losses.squared_td_errors(values, paths._replace(rewards=paths.rewards + charge))
        if weight := self.settings.kl * (max(1 - self.updates / fades, 0) if fades else 1):
            terms = terms + weight * losses.divergence(self.anchor_logits(paths), values)
        self.gradient_step(((terms * paths.written).sum(1) / paths.written.sum(1)).mean())
