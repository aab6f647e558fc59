"""Scoring in repeated games: the Nash gap in self-play, or the regret beside partners."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.benchmarks.games.rounds import begin_rounds
from decisiongym.core.reference import Reference
from decisiongym.envs.games.task import MatrixGame
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import METRIC_RANGES, Evaluation, EvaluationSettings, Metrics
from decisiongym.evaluation.statistics import NON_NEGATIVE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPETITIONS = 20
_CHECKPOINTS = 25

LaneMetrics = dict[str, np.ndarray]
"""By name, a metric's value in each lane."""


class NashGap(Evaluation[MatrixGame, EvaluationSettings]):
    """The agent plays every seat, unless the task names partners or gives it fewer seats."""

    score_name = "Minus the Nash gap"
    columns: Mapping[str, str] = MappingProxyType({"median_nash_gap": "Median gap", "regret": "Regret"})
    ranges = MappingProxyType({"*nash_gap*": NON_NEGATIVE})

    def __init__(self, task: MatrixGame, split: str = "test", /, **settings: Any) -> None:
        if task.options.partners is None and task.options.num_controlled is None:
            task = task.replace(num_controlled=task.seats)
        super().__init__(task.revealed(), split, **settings)
        self._is_self_play = set(task.controlled_counts) == {task.seats}
        if not self._is_self_play:
            self.score_name = "Minus the regret"
            self.columns = {"regret_per_root_round": "Regret ÷ √T"}

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _REPETITIONS

    def describe(self) -> str:
        task = self.task
        text = (
            f"{task.seats} seats with {task.action_count} actions, {task.horizon:,} rounds, and {self.episodes:,} "
            "repetitions for each seed. A seat's regret is how much more its best fixed action would have earned. "
        )
        if not self._is_self_play:
            partners = " or ".join(partner.label for partner in task.pool)
            return text + f"The score is minus the regret of the agent's seat, beside {partners}."
        text += "The agent plays every seat, and the regret is the largest of theirs. The Nash gap is "
        if task.is_bandit:
            return text + "that of the actions' frequencies in the last tenth of the rounds, which can hide cycling."
        return text + "the sum of what the seats could gain by deviating, averaged over the last tenth of the rounds."

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        batches = in_batches(runner, seed, episodes, lambda keys, _: self._play_batch(runner, keys))
        curves = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        rounds = self.task.horizon
        regrets = curves[f"regret_after_{rounds}"]
        if self._is_self_play:
            gaps = curves[f"nash_gap_after_{rounds}"]
            # A bare minus would print no gap as −0.
            metrics = self.summarise(0 - gaps) | {"nash_gap": gaps.mean(), "median_nash_gap": np.median(gaps)}
        else:
            metrics = self.summarise(0 - regrets) | {"regret_per_root_round": regrets.mean() / math.sqrt(rounds)}
        metrics["regret"] = regrets.mean()
        metrics |= {name: values.mean() for name, values in curves.items()}
        return {name: float(value) for name, value in metrics.items()}

    def _play_batch(self, runner: EpisodeRunner, keys: np.ndarray) -> LaneMetrics:
        """At each checkpoint: the regret so far, and the gap over the last tenth of the rounds so far."""
        checkpoints = np.unique(np.geomspace(1, self.task.horizon, _CHECKPOINTS).round().astype(int)).tolist()
        window_starts = {checkpoint: checkpoint - math.ceil(checkpoint / 10) for checkpoint in checkpoints}
        simulator = runner.simulator(len(keys))
        play_rounds = begin_rounds(runner, simulator, keys, self._is_self_play)
        lanes_after = {}
        played = 0
        for stop in sorted({*checkpoints, *window_starts.values()}):
            play_rounds(stop - played)
            played = stop
            lanes_after[stop] = simulator.states.copy()

        curves: LaneMetrics = {}
        for checkpoint, window_start in window_starts.items():
            lanes = lanes_after[checkpoint]
            by_seat = lanes["regrets"].max(axis=2)
            if self._is_self_play:
                curves[f"regret_after_{checkpoint}"] = by_seat.max(axis=1)
                curves[f"nash_gap_after_{checkpoint}"] = self._gaps_between(lanes_after[window_start], lanes)
            else:
                curves[f"regret_after_{checkpoint}"] = by_seat[np.arange(len(keys)), simulator.seating.order[:, 0]]
        return curves

    def _gaps_between(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        rounds = after["steps"][0] - before["steps"][0]
        if not self.task.is_bandit:
            return (after["gap_sum"] - before["gap_sum"]) / rounds
        frequencies = (after["strategy_sums"] - before["strategy_sums"]) / rounds
        return np.array([self.task.nash_gap(strategies) for strategies in frequencies])

    def reference(self) -> Reference | None:
        if not self._is_self_play:
            return None
        how = "Every finite game has an equilibrium, where the gap is 0."
        widest_gap = 2 * self.task.seats * self.task.largest_payoff
        return Reference(0.0, "optimum", how, {METRIC_RANGES: {"score": [-widest_gap, 0.0]}})

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.games import figures

        return {"nash-gap": figures.gap_figure(agents), "regret": figures.regret_figure(agents)}
