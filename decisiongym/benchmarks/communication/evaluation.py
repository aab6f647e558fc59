"""Scoring under a budget: the team's reward in self-play, less a penalty for overspending."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.reference import Reference
from decisiongym.envs.communication.task import Communication
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, EvaluationSettings, Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_DECISIONS = 20_000
_FEWEST_EPISODES = 30


class RewardWithinBudget(Evaluation[Communication, EvaluationSettings]):
    """The mean reward for a step of the world − penalty·max(0, mean cost − budget), with policies sampling."""

    Settings = EvaluationSettings
    score_name = "Reward, less any penalty"
    columns = MappingProxyType({"reward": "Reward", "cost": "Cost"})
    ranges = MappingProxyType({"cost": (0.0, 1.0)})

    def __init__(self, task: Communication, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.for_scoring(), split, **settings)

    @property
    def episodes(self) -> int:
        return self.settings.episodes or max(_DEFAULT_DECISIONS // self.task.decisions, _FEWEST_EPISODES)

    def describe(self) -> str:
        task = self.task
        return (
            f"The agent holds {' or '.join(map(str, task.controlled_counts))} of the {task.seats} seats, for about "
            f"{self.episodes:,} episodes, with policies sampling. The score is the team's mean reward for a step of "
            f"the world, less {task.penalty:.3g} times any mean cost above the budget of {task.options.budget:g}. "
            "A seat's cost is the share of the other seats within its range."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        task = self.task
        lanes = self._play_each_start(runner, seed, math.ceil(episodes / len(task.scored_starts)))
        # A sample is one episode from each start, so that the differences between the starts count as no error.
        rewards = lanes["team_return"].mean(axis=1) / task.world_steps
        costs = (lanes["total_cost"] / lanes["decisions"]).mean(axis=1)
        penalty = task.penalty if costs.mean() > task.options.budget else 0.0
        scores = rewards - penalty * (costs - task.options.budget)
        return self.summarise(scores) | {"reward": float(rewards.mean()), "cost": float(costs.mean())}

    def _play_each_start(self, runner: EpisodeRunner, seed: int, repeats: int) -> np.ndarray:
        """Return the lanes in which the episodes ended, as (repeats, starts)."""
        starts = self.task.scored_starts * repeats

        def play(keys: np.ndarray, batch: slice) -> np.ndarray:
            options = {name: [start[name] for start in starts[batch]] for name in starts[0]}
            return runner.last_states(keys, options)

        return np.concatenate(in_batches(runner, seed, len(starts), play)).reshape(repeats, -1)

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        if not any(agents.values()):
            return {}
        from decisiongym.benchmarks.communication.figures import reward_against_cost

        return {"reward-against-cost": reward_against_cost(reference, agents)}
