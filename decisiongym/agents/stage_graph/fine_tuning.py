"""Reinforcement learning from the supervised model: ``grpo``, ``nfpo`` and ``q-learning``."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field

from decisiongym.agents.common.schedules import linear
from decisiongym.agents.stage_graph.supervised import Supervised, SupervisedSettings
from decisiongym.core.agent import Callback
from decisiongym.core.limits import MOST_SMALL_COUNT, MOST_STEPS, SmallCount, Updates
from decisiongym.core.options import Count, NonNegative, Positive, option
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.rules import WRONG_STOP_REWARD
from decisiongym.envs.stage_graph.task import Shaping, StageGraph, Stop
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from torch import Tensor

    from decisiongym.agents.stage_graph.network import PathNetwork, Paths

_TYPICAL_PATH_STEPS = 3.5

# The descriptions of settings whose defaults differ among the methods.
_UPDATES_DOC = "The default budget, in batches of rollouts."
_GROUPS_DOC = "How many prompts a batch of rollouts has."
_SAMPLES_DOC = "How many rollouts each prompt gets."
_KL_DOC = "The weight of the KL divergence that anchors the policy to the supervised one."
_PROMPTS_DOC = "The training pairs that are rolled out: `all` of the task's horizons, or only `adjacent` stages."
_STOP_DOC = "The task's option `stop`, in training. A forced STOP earns no reward, but the KL divergence covers it."
_SHAPING_DOC = "The task's option `shaping`, in training."
_TEMPERATURE_DOC = "The temperature at which rollouts are sampled. With 0 they are greedy."


@dataclass(frozen=True)
class FineTuningSettings(SupervisedSettings):
    """The settings of ``grpo``, which the other methods extend."""

    updates: Updates = option(300, _UPDATES_DOC)
    groups: SmallCount = option(8, _GROUPS_DOC)
    samples: Annotated[int, Field(ge=2, le=MOST_SMALL_COUNT)] = option(8, _SAMPLES_DOC)
    learning_rate: Positive = option(1e-3, "Adam's step size in reinforcement learning.")
    kl: NonNegative = option(0.05, _KL_DOC)
    prompts: Literal["all", "adjacent"] = option("all", _PROMPTS_DOC)
    stop: Stop = option("own", _STOP_DOC)
    shaping: Shaping = option(False, _SHAPING_DOC)
    temperature: NonNegative = option(1.0, _TEMPERATURE_DOC)


class RLFineTuner(Supervised):
    """Learns from the demonstrations, keeps that model as its anchor, and then learns from rollouts.

    A subclass defines ``improve``. Only the rollouts' actions count as steps.
    """

    Settings: ClassVar[type[Any]] = FineTuningSettings
    settings: FineTuningSettings

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.updates = 0
        """How many batches of rollouts it has learned from."""
        self._until_update: int | None = None
        """The value of ``updates`` at which a run with the default budget ends. A checkpoint keeps it."""

    @property
    def default_steps(self) -> int:  # type: ignore[override]
        """An estimate, since the default budget is a number of updates."""
        rollouts = self.settings.updates * self.settings.groups * self.settings.samples
        return round(rollouts * _TYPICAL_PATH_STEPS)

    def build_network(self) -> "PathNetwork":
        network = super().build_network()
        network.anchor = super().build_network().requires_grad_(False)
        return network

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Train until the rollouts have taken this many actions, or by default on ``updates`` batches of them."""
        if steps is not None:
            return super().learn(steps, callback)
        if not self._resume_at:
            self._until_update = self.updates + self.settings.updates
        try:
            return super().learn(MOST_STEPS, callback)
        finally:
            self._until_update = None

    def train(self, budget: int, done: int) -> Iterator[int]:
        settings = self.settings
        if self.updates == 0:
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
            self.updates += 1
            done += int(paths.taken.sum())
            yield done

    @functools.cached_property
    def _training_task(self) -> StageGraph:
        settings = self.settings
        horizons = 1 if settings.prompts == "adjacent" else self.task.options.horizons
        return self.task.replace(split="train", horizons=horizons, stop=settings.stop, shaping=settings.shaping)

    def _imitate_and_anchor(self) -> None:
        """Run the supervised phase, copy its result into the anchor, and forget the optimiser's moments."""
        for update in range(self.settings.sft_updates):
            self.imitate(update)
        weights = self.network.state_dict()
        policy_weights = {name: tensor for name, tensor in weights.items() if not name.startswith("anchor.")}
        self.network.anchor.load_state_dict(policy_weights)
        self.optimiser.state.clear()

    def anchor_logits(self, paths: "Paths") -> "Tensor":
        """Compute the supervised model's logits along the paths."""
        return self.network.anchor(paths.pairs, paths.actions)

    def improve(self, paths: "Paths") -> None:
        """Learn from one batch of rollouts."""
        raise NotImplementedError

    def parameters(self) -> dict[str, Any]:
        return super().parameters() | {"updates": self.updates, "until_update": self._until_update}

    def set_parameters(self, parameters: dict[str, Any]) -> None:
        super().set_parameters(parameters)
        self.updates = parameters["updates"]
        self._until_update = parameters["until_update"]


class GRPO(RLFineTuner):
    """From sft, policy gradients on group-standardised returns, anchored by an exact KL."""

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        logits = self.network(paths.pairs, paths.actions)
        advantages = losses.group_advantages(paths, self.settings.samples, standardise=True)
        terms = -advantages * paths.taken * losses.log_likelihood(logits, paths.actions)
        if self.settings.kl > 0:
            terms = terms + self.settings.kl * losses.divergence(logits, self.anchor_logits(paths))
        self.gradient_step(losses.token_mean(terms, paths.written))


@dataclass(frozen=True)
class NFPOSettings(FineTuningSettings):
    """The settings of ``nfpo``. A ratio is an action's probability now, over its probability when it was chosen."""

    kl: NonNegative = option(0.0, _KL_DOC)
    epochs: Count = option(4, "How many updates are made on each batch. In the first, every probability ratio is 1.")
    trace_length: SmallCount = option(8, "N: an action's trace is the product of the next N − 1 probability ratios.")
    ratio_clip: Annotated[float, Field(ge=1)] | None = option(
        3.0, "c: each ratio in a trace is clipped to [1/c, c]. None: it is not clipped."
    )
    trace_clip: Positive | None = option(0.2, "ε: a trace is clipped to 1 ± ε. None: it is not clipped.")
    trust: Positive | None = option(
        0.2, "An action is masked once its probability has moved this far in its advantage's direction. None: never."
    )


class NFPO(RLFineTuner):
    """From sft, masked policy gradients with an N-step forward trace."""

    Settings = NFPOSettings
    settings: NFPOSettings

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        settings = self.settings
        advantages = losses.group_advantages(paths, settings.samples, standardise=False)
        anchor_logits = self.anchor_logits(paths) if settings.kl > 0 else None
        for epoch in range(settings.epochs):
            logits = self.network(paths.pairs, paths.actions)
            log_policy = losses.log_likelihood(logits, paths.actions)
            if epoch == 0:
                log_rollout = log_policy.detach()  # The policy is still the one that chose the actions.
            terms = losses.nfpo_terms(
                log_policy,
                log_rollout,
                advantages,
                paths.taken,
                length=settings.trace_length,
                ratio_clip=settings.ratio_clip,
                trace_clip=settings.trace_clip,
                trust=settings.trust,
            )
            if anchor_logits is not None:
                terms = terms + settings.kl * losses.divergence(logits, anchor_logits)
            self.gradient_step(losses.token_mean(terms, paths.written))


@dataclass(frozen=True)
class QLearningSettings(FineTuningSettings):
    """The settings of ``q-learning``. Its prompts, STOP, shaping and greedy rollouts are the authors'."""

    updates: Updates = option(3000, _UPDATES_DOC)
    groups: SmallCount = option(32, _GROUPS_DOC)
    samples: SmallCount = option(1, _SAMPLES_DOC)
    prompts: Literal["all", "adjacent"] = option("adjacent", _PROMPTS_DOC)
    stop: Stop = option("forced", _STOP_DOC)
    shaping: Shaping = option(True, _SHAPING_DOC)
    temperature: NonNegative = option(0.0, _TEMPERATURE_DOC)
    kl_fades: Updates = option(0, "Over how many updates the KL divergence's weight falls to 0. With 0 it stays.")


class QLearning(RLFineTuner):
    """The authors' recipe: from sft, the logits are fitted as Q-values on adjacent pairs."""

    Settings = QLearningSettings
    settings: QLearningSettings

    def improve(self, paths: "Paths") -> None:
        from decisiongym.agents.stage_graph import losses

        settings = self.settings
        if settings.shaping is True:
            # The authors' code charges a forced STOP like a wrong one.
            forced_stops = paths.written & ~paths.taken
            paths = paths._replace(rewards=paths.rewards + WRONG_STOP_REWARD * forced_stops)
        values = self.network(paths.pairs, paths.actions)
        terms = losses.squared_td_errors(values, paths)
        kl_weight = settings.kl
        if settings.kl_fades > 0:
            kl_weight *= linear(self.updates, settings.kl_fades)
        if kl_weight > 0:
            terms = terms + kl_weight * losses.divergence(self.anchor_logits(paths), values)
        self.gradient_step(losses.path_mean(terms, paths.written))
