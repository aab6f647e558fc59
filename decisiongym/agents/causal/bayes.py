"""Policies for ``BayesBandit-v0`` that need no training: the optimal one, and a greedy one."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.guards import is_within
from decisiongym.core.task import Task
from decisiongym.envs.causal.bayes import BayesBandit
from decisiongym.envs.causal.bayes_optimum import MOST_STATES, bayes_optimum, is_solvable


class PosteriorGreedy(Agent[NoSettings]):
    """Pulls the arm with the highest posterior mean, (wins + 1) ÷ (pulls + 2); of equal ones, the least pulled."""

    observation = "counts"
    task: BayesBandit

    def guard_observation(self, observation: np.ndarray) -> None:
        counts = observation[:, :-1]
        if not is_within(counts, 0, self.task.horizon) or (counts % 1).any():
            raise InputError(f"the observation's counts are not all whole numbers from 0 to {self.task.horizon}")

    def arm_values(self, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        """What it maximises, as (lanes, arms)."""
        return (wins + 1) / (wins + losses + 2)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        wins, losses = np.split(observation[:, :-1].astype(np.int64), 2, axis=1)
        values = self.arm_values(wins, losses)
        is_best = values == values.max(axis=1, keepdims=True)
        return np.where(is_best, wins + losses, np.inf).argmin(axis=1)


class BayesOptimal(PosteriorGreedy):
    """The policy with the least expected regret, from dynamic programming over the arms' counts."""

    uses_model = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        if not is_solvable(len(self.task.arms), self.task.horizon):
            raise InputError(
                f"bayes: {len(self.task.arms)} arms and {self.task.horizon:,} rounds have over {MOST_STATES:,} states. "
                "Use fewer of either, or thompson"
            )

    def arm_values(self, wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
        optimum = bayes_optimum(len(self.task.arms), self.task.horizon)
        played = (wins + losses).sum(axis=1)
        values = np.zeros(wins.shape)
        for count in np.unique(played):
            lanes = played == count
            values[lanes] = optimum.arm_values(wins[lanes], losses[lanes], count)
        return values
