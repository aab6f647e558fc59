"""Searchers that follow a schedule: in each stage they generate so many, and then verify the best so many."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings, SettingsT
from decisiongym.core.errors import InputError
from decisiongym.core.guards import MOST_COUNTED, require_within
from decisiongym.core.limits import MOST_COUNT
from decisiongym.core.options import Count, option
from decisiongym.core.task import Task
from decisiongym.envs.search.informed import Costs
from decisiongym.envs.search.rules import GENERATE, IS_EMPTY, START_OVER, VERIFY
from decisiongym.envs.search.task import VerifySearch


class Stage(NamedTuple):
    """How many candidates a stage generates, and how many it then verifies."""

    generate: int
    verify: int


class ScheduledSearch(Agent[SettingsT]):
    """Goes through its ``stages``, and repeats the last. A stage ends early when nothing is left to verify."""

    observation = "scores"
    keeps_pool: ClassVar[bool] = True
    """Whether a stage's unverified candidates stay for the next."""
    task: VerifySearch

    def stages(self) -> list[Stage]:
        """The schedule."""
        raise NotImplementedError

    @functools.cached_property
    def _stages(self) -> np.ndarray:
        return np.array(self.stages())

    def initial_state(self, keys: Any) -> Memory:
        """The streams, each lane's stage, and the steps that it has taken in that stage."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros(len(streams), np.int64), np.zeros(len(streams), np.int64)

    def guard_memory(self, memory: Memory) -> None:
        _, stage, steps = memory
        require_within(stage, 0, len(self._stages) - 1, "stages")
        require_within(steps, 0, MOST_COUNTED, "steps")

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        _, stage, steps = memory
        stage[episode_start] = 0
        steps[episode_start] = 0
        generate, verify = self._stages[stage].T
        has_run_out = (steps >= generate) & (observation[:, IS_EMPTY] == 1)
        is_over = (steps >= generate + verify) | has_run_out
        stage[is_over] = np.minimum(stage[is_over] + 1, len(self._stages) - 1)
        steps[is_over] = 0

        actions = np.where(steps < generate, GENERATE, VERIFY)
        if not self.keeps_pool:
            actions[is_over] = START_OVER
        steps += 1
        return actions


class Adap(ScheduledSearch[NoSettings]):
    """Doubles its effort shell by shell, and keeps its pool (Dughmi, Haghifam and Kalayci, 2026)."""

    def stages(self) -> list[Stage]:
        return list(itertools.takewhile(lambda stage: stage.generate <= MOST_COUNTED, shells(self.task.costs)))


def shells(costs: Costs) -> Iterator[Stage]:
    """The stages of ``adap``, without end.

    With c₀ the smaller cost, shell s holds the pairs 0 ≤ j ≤ b with 2ˢc₀ ≤ generate·2ᵇ + verify·2ʲ < 2ˢ⁺¹c₀. With its
    largest b and its largest j, it generates 2ᵇ⁺¹ and verifies 6·2ʲ. Empty shells are skipped.
    """
    for shell in itertools.count():
        least = min(costs) * 2**shell
        pairs = [
            (b, j)
            for b in range(shell + 1)
            for j in range(b + 1)
            if least <= costs.generate * 2**b + costs.verify * 2**j < 2 * least
        ]
        if pairs:
            largest_b, largest_j = map(max, zip(*pairs, strict=True))
            yield Stage(generate=2 ** (largest_b + 1), verify=6 * 2**largest_j)


class SteadySearch(ScheduledSearch[NoSettings]):
    """Spends as much on generating as on verifying: it generates a verification's worth, then verifies the best."""

    def stages(self) -> list[Stage]:
        costs = self.task.costs
        return [Stage(generate=min(max(round(costs.verify / costs.generate), 1), MOST_COUNT), verify=1)]


@dataclass(frozen=True)
class BestOfNSettings:
    """The settings of ``best-of-n``."""

    n: Count = option(32, "How many candidates it generates at a time.")
    k: Count = option(4, "How many of them it verifies, the best first.")


class BestOfN(ScheduledSearch[BestOfNSettings]):
    """Generates n candidates, verifies the best k, discards the rest, and repeats."""

    keeps_pool = False

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if self.settings.k > self.settings.n:
            raise InputError(f"best-of-n cannot verify k={self.settings.k} of n={self.settings.n} candidates")

    def stages(self) -> list[Stage]:
        return [Stage(self.settings.n, self.settings.k)]
