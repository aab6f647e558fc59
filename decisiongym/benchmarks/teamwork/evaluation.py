"""Scoring in ad-hoc teamwork: the team's return beside held-out partners, over the number of controlled seats."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.benchmarks.teamwork.metrics import BY_COUNT, BY_HELD_OUT_PARTNER, BY_TRAINING_PARTNER
from decisiongym.benchmarks.teamwork.references import reference_of
from decisiongym.core.reference import Reference
from decisiongym.envs.teamwork.task import Teamwork
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.cross_play import returns_by_partner
from decisiongym.evaluation.scoring import Evaluation, EvaluationSettings, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_EPISODES = 1200
_MOST_COUNT_COLUMNS = 4


class AdHocReturn(Evaluation[Teamwork, EvaluationSettings]):
    """Every partner and every number of controlled seats gets the same number of episodes. Policies sample."""

    Settings = EvaluationSettings
    score_name = "Held-out team return"

    def __init__(self, task: Teamwork, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        self._counts = sorted(set(self.task.controlled_counts))
        count_columns = {f"{BY_COUNT}{count}": f"N = {count}" for count in self._counts[:_MOST_COUNT_COLUMNS]}
        self.columns = {"training_partners": "Training partners", **count_columns}
        if self.task.winning_return is not None:
            self.columns = {"win_rate": "Share won", **self.columns}

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES

    def describe(self) -> str:
        counts = ", ".join(map(str, self._counts))
        partners = ", ".join(partner.label for partner in self.task.pool)
        return (
            f"The agent holds N of the {self.task.team_size} seats, and one team of partners the rest. The score is "
            f"the team's mean return over N = {counts} and over the test pool ({partners}), in about "
            f"{self.episodes:,} episodes, with policies sampling. The same is measured with the training pool."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        training_runner = EpisodeRunner(runner.agent, runner.task.replace(split="train"), runner.wrap)
        # Both are (repeats, numbers of controlled seats, partners).
        held_out = returns_by_partner(runner, seed, episodes)
        training = returns_by_partner(training_runner, seed, episodes)
        metrics = {
            "score": float(held_out.mean()),
            "standard_error": standard_error(held_out.mean(axis=(1, 2))),
            "training_partners": float(training.mean()),
        }
        if self.task.winning_return is not None:
            metrics["win_rate"] = float(np.isclose(held_out, self.task.winning_return).mean())
        for index, count in enumerate(self._counts):
            metrics[f"{BY_COUNT}{count}"] = float(held_out[:, index].mean())
        for index, label in enumerate(training_runner.labels):
            metrics[BY_TRAINING_PARTNER + label] = float(training[..., index].mean())
        for index, label in enumerate(runner.labels):
            metrics[BY_HELD_OUT_PARTNER + label] = float(held_out[..., index].mean())
        return metrics

    def reference(self) -> Reference:
        return reference_of(self.task, self.episodes)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"partner": 0, "num_controlled": self._counts[-1]}, f"beside {self.task.pool[0].label}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        if not any(agents.values()):
            return {}
        from decisiongym.benchmarks.teamwork.figures import by_count_figure, cross_play_figure

        within = AdHocReturn.range_of("score", reference)
        return {"by-count": by_count_figure(agents, within), "cross-play": cross_play_figure(agents)}
