"""``fcp``, ``mep``, ``hsp`` and ``brdiv``: each trains a population, and then the PPO beside it."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from typing_extensions import TypeVar

from decisiongym.agents.population.trainers import (
    BestResponseDiversity,
    BiasedPair,
    MaximumEntropy,
    Pair,
    Trainer,
    train_with_checkpoints,
)
from decisiongym.agents.ppo.learner import PPO
from decisiongym.agents.ppo.returns import Targets
from decisiongym.agents.ppo.rollout import Rollout
from decisiongym.agents.ppo.settings import PPOSettings
from decisiongym.core.errors import InputError
from decisiongym.core.limits import SmallCount
from decisiongym.core.options import NonNegative, option
from decisiongym.core.partner import Partner
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.partners import partners_in

_RETURN_DECAY = 0.95  # Of MEP's running rewards by partner, in each update.


@dataclass(frozen=True)
class PopulationSettings(PPOSettings):
    """The settings of ``fcp``, and of the other methods with a population. Those of the PPO serve its members too."""

    population: SmallCount = option(3, "How many partners are trained.")
    checkpoints: SmallCount = option(3, "Copies of each, evenly spaced from its first weights to its last.")
    population_share: Annotated[float, Field(gt=0, lt=1)] = option(0.6, "The share of the steps that trains them.")
    member_settings: dict[str, Any] | None = option(None, "Settings of the PPO that differ for the population.")


@dataclass(frozen=True)
class MEPSettings(PopulationSettings):
    """The settings of ``mep``."""

    entropy_bonus: NonNegative = option(
        0.01, "α: a member is paid −α·log of the population's mean probability of its action, in the reward's units."
    )
    priority: Annotated[float, Field(ge=0, le=16)] = option(
        3.0, "β: the learner meets a partner in proportion to its rank to this power. The worst return ranks highest."
    )


@dataclass(frozen=True)
class BRDivSettings(PopulationSettings):
    """The settings of ``brdiv``."""

    checkpoints: SmallCount = option(1, "Copies of each, evenly spaced from its first weights to its last.")
    cross_play_weight: NonNegative = option(0.05, "x: how much a pair is pushed to do badly with the other pairs.")


SettingsT = TypeVar("SettingsT", bound=PopulationSettings, default=PopulationSettings, covariant=True)


class BesidePopulation(PPO[SettingsT]):
    """PPO beside partners that it trains first, out of the same budget. A subclass says how, in ``trainers``."""

    critic_learns_from_partners = True  # As that of ippo-naht does. Without it, fcp scores far less in the kitchen.
    task: TeamTask
    _population: tuple[Partner, ...] = ()

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not isinstance(self.task, TeamTask) or self.task.team_size < 2:
            raise InputError(f"{name_of_agent(type(self))} needs a team of two or more, and {self.task!r} has none")
        next(self.trainers())  # Wrong settings are refused now, rather than when it learns.

    def trainers(self) -> Iterator[Trainer]:
        """Yield what trains the population: one trainer for each member, or one for all."""
        raise NotImplementedError

    def build_trainer(self, kind: type[Trainer], number: int, **own_settings: Any) -> Trainer:
        """Return a trainer with a seed of its own, and with this agent's settings of the PPO."""
        shared = {field.name: getattr(self.settings, field.name) for field in fields(PPOSettings)}
        settings = shared | (self.settings.member_settings or {}) | own_settings
        return kind(self.task, derive_seed(self.seed, f"member {number}"), **settings)

    def seated(self, task: TeamTask) -> TeamTask:
        return task.replace(partners=self._population or None)

    def train(self, budget: int, done: int) -> Iterator[int]:
        """The population's steps count. It is not saved, so a run that is resumed first trains the same one again."""
        spent = yield from self._train_population(round(budget * self.settings.population_share), done)
        for progress in super().train(budget - spent, max(done - spent, 0)):
            yield spent + progress

    def _train_population(self, budget: int, done: int) -> Generator[int, None, int]:
        """Yield the progress of the whole run, and return the steps that the population took."""
        count = self.settings.checkpoints
        population: list[Partner] = []
        spent = 0
        for trainer in self.trainers():
            steps = budget * trainer.settings.size // self.settings.population
            due = [steps * place // (count - 1) for place in range(count - 1)] + [steps]
            kept: list[list[Pair]] = []
            for progress in train_with_checkpoints(trainer, steps, due, kept):
                yield max(spent + min(progress, steps), done)
            spent += steps
            for pairs in zip(*kept, strict=True):
                member = len(population) // count
                for place, pair in enumerate(pairs):
                    population.append(Partner(f"member {member}, checkpoint {place}", pair.partner))
        self._population = tuple(population)
        return spent


class FCP(BesidePopulation[PopulationSettings]):
    """Fictitious co-play (Strouse et al. 2021): PPO beside self-play agents and their earlier checkpoints."""

    def trainers(self) -> Iterator[Trainer]:
        for number in range(self.settings.population):
            yield self.build_trainer(Trainer, number)


class HSP(BesidePopulation[PopulationSettings]):
    """Hidden-utility self-play (Yu et al. 2023): PPO beside partners that are paid for events of their own."""

    def trainers(self) -> Iterator[Trainer]:
        rng = np.random.default_rng(derive_seed(self.seed, "biases"))
        for number in range(self.settings.population):
            yield self.build_trainer(BiasedPair, number, bias=self.task.event_counter().draw_bias(rng))


class BRDiv(BesidePopulation[BRDivSettings]):
    """Best-response diversity (Rahman et al. 2023): PPO beside partners that each need another response."""

    def trainers(self) -> Iterator[Trainer]:
        settings = self.settings
        weight = settings.cross_play_weight
        yield self.build_trainer(BestResponseDiversity, 0, size=settings.population, cross_play_weight=weight)


class MEP(BesidePopulation[MEPSettings]):
    """Maximum-entropy population (Zhao et al. 2023): PPO beside varied self-play agents, the hardest most often."""

    def trainers(self) -> Iterator[Trainer]:
        settings = self.settings
        yield self.build_trainer(MaximumEntropy, 0, size=settings.population, entropy_bonus=settings.entropy_bonus)

    def train(self, budget: int, done: int) -> Iterator[int]:
        members = self.settings.population * self.settings.checkpoints
        self._reward_sums = np.zeros(members)
        self._step_counts = np.zeros(members)
        return super().train(budget, done)

    def estimate_returns(self, rollout: Rollout) -> Targets:
        self._prioritise(rollout)
        return super().estimate_returns(rollout)

    def _prioritise(self, rollout: Rollout) -> None:
        """Rank the partners by the learner's recent reward in a step, and set the odds of meeting them."""
        counted = rollout.controlled & (rollout.partner >= 0)[..., None]
        partner = np.broadcast_to(rollout.partner[..., None], counted.shape)[counted]
        members = len(self._reward_sums)
        rewards = rollout.rewards[counted] / rollout.reward_scale
        self._reward_sums = _RETURN_DECAY * self._reward_sums + np.bincount(partner, rewards, members)
        self._step_counts = _RETURN_DECAY * self._step_counts + np.bincount(partner, minlength=members)
        mean_rewards = self._reward_sums / np.maximum(self._step_counts, 1e-9)
        ranks = 1 + np.argsort(np.argsort(-mean_rewards))
        assert self._collector is not None
        partners = partners_in(self._collector.simulator)
        assert partners is not None
        partners.set_odds(ranks**self.settings.priority)
