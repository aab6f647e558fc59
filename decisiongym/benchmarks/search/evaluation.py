"""The Evaluation of ``VerifySearch-v0``."""

import math
from types import MappingProxyType

import numpy as np

from decisiongym.envs.search.task import VerifySearch
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, EvaluationSettings, Metrics
from decisiongym.evaluation.statistics import NON_NEGATIVE, SHARE

_EPISODES = 20_000  # Costs have a heavy tail.


class SearchCost(Evaluation[VerifySearch, EvaluationSettings]):
    """Minus the mean cost of reaching a pass."""

    score_name = "Minus the cost"
    columns = MappingProxyType(
        {"cost_ratio": "Times the informed cost", "generated": "Generated", "verified": "Verified", "solved": "Solved"}
    )
    ranges = MappingProxyType({"score": (-math.inf, 0.0), "solved": SHARE, "*": NON_NEGATIVE})

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _EPISODES

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        batches = in_batches(runner, seed, episodes, lambda keys, _: self._play_batch(runner, keys))
        by_episode = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        means = {name: float(values.mean()) for name, values in by_episode.items()}
        return self.summarise(-by_episode["cost"]) | means | {"cost_ratio": means["cost"] / means["informed_cost"]}

    def _play_batch(self, runner: EpisodeRunner, keys: np.ndarray) -> dict[str, np.ndarray]:
        """What is kept of each episode. Whole lanes would be large, with their pools."""
        lanes = runner.last_states(keys)
        still_owed = np.where(lanes["solved"], 0.0, self.task.exhaustive_costs(lanes))
        outcomes = {"cost": lanes["cost"] + still_owed, "informed_cost": self.task.informed_costs(lanes)}
        return outcomes | {name: lanes[name].copy() for name in ("solved", "generated", "verified")}

    def describe(self) -> str:
        costs = self.task.costs
        return (
            f"The cost of reaching a pass, at {costs.generate:g} to generate and {costs.verify:g} to verify, over "
            f"{self.episodes:,} episodes for each seed. One that is truncated after {self.task.horizon:,} steps is "
            "also charged what verifying every new candidate would be expected to cost."
        )
