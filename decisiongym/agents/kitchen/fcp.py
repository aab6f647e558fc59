"""``fcp``: fictitious co-play (Strouse et al. 2021)."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, fields
from typing import Annotated

from pydantic import Field

from decisiongym.agents.ppo.methods import IPPO, SelfPlay
from decisiongym.agents.ppo.settings import PPOSettings
from decisiongym.core.io.archive import pack
from decisiongym.core.options import Count, option
from decisiongym.core.partner import Partner
from decisiongym.core.streams import derive_seed
from decisiongym.core.team import TeamTask


@dataclass(frozen=True)
class FCPSettings(PPOSettings):
    """The settings of ``fcp``. Those of the PPO serve the population too."""

    population: Count = option(3, "Self-play agents, each from a seed of its own.")
    checkpoints: Count = option(3, "Copies of each, evenly spaced from its first weights to its last.")
    population_share: Annotated[float, Field(gt=0, lt=1)] = option(0.6, "The share of the steps that trains them.")


class FCP(SelfPlay[FCPSettings]):
    """Fictitious co-play: PPO beside a population of self-play agents and their earlier checkpoints."""

    critic_learns_from_partners = True
    _population: tuple[Partner, ...] = ()

    def seated(self, task: TeamTask) -> TeamTask:
        task = super().seated(task)
        return task.replace(partners=self._population, episodes_per_partner=1) if self._population else task

    def train(self, budget: int, done: int) -> Iterator[int]:
        """The population's steps count. It is not saved, so a run that is resumed first trains the same one again."""
        member_steps = round(budget * self.settings.population_share) // self.settings.population
        population = []
        for member in range(self.settings.population):
            population += yield from self._train_member(member, member_steps, done)
        self._population = tuple(population)
        spent = member_steps * self.settings.population
        for progress in super().train(budget - spent, max(done - spent, 0)):
            yield spent + progress

    def _train_member(self, number: int, budget: int, done: int) -> Generator[int, None, list[Partner]]:
        """Yield the progress of the whole run, and return the member's checkpoints."""
        shared = {field.name: getattr(self.settings, field.name) for field in fields(PPOSettings)}
        agent = IPPO(self.task, derive_seed(self.seed, f"member {number}"), **shared)
        count = self.settings.checkpoints
        due = [budget * place // (count - 1) for place in range(count - 1)] + [budget]
        kept: list[Partner] = []
        for progress in agent.train(budget, 0):
            while len(kept) < count and progress >= due[len(kept)]:
                kept.append(Partner(f"self-play {number}, checkpoint {len(kept)}", pack(agent)))
            yield max(number * budget + min(progress, budget), done)
        return kept
