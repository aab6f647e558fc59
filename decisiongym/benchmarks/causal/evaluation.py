"""The bandits' Evaluations. Regret is counted in exact means, given the arms that were pulled."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from decisiongym.benchmarks.causal.record import ArmsRecord, arms_record
from decisiongym.benchmarks.causal.rounds import Tally, tallies
from decisiongym.core.reference import Reference
from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.causal.queries import QueryBandit
from decisiongym.envs.common import hull
from decisiongym.envs.common.bandit import BanditTask
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error
from decisiongym.evaluation.statistics import NON_NEGATIVE, SHARE, UNBOUNDED

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPETITIONS = 20
_CHECKPOINTS = 20

LaneMetrics = dict[str, np.ndarray]
"""By name, a metric's value in each lane."""


class Regret(Evaluation):
    """The score is minus a loss, averaged over repetitions."""

    score_name = "Minus the regret"
    task: BanditTask

    def __init__(self, task: BanditTask, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.revealed(), split, **settings)

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _REPETITIONS

    def losses(self, pulls: np.ndarray) -> LaneMetrics:
        """``regret`` and any other running total, from a tally's pulls. Reports draw each as a curve."""
        raise NotImplementedError

    def lane_scores(self, pulls: np.ndarray) -> np.ndarray:
        """The score of each lane, from a tally's pulls."""
        return 0 - self.losses(pulls)["regret"]  # A bare minus would print no regret as −0.

    def final_metrics(self, tally: Tally) -> LaneMetrics:
        """Further metrics, after the last round."""
        return {}

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        batches = in_batches(runner, seed, episodes, lambda keys, _: self._play_batch(runner, keys))
        by_lane = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        means = {name: float(values.mean()) for name, values in by_lane.items()}
        return {"score": means["score"], "standard_error": standard_error(by_lane["score"])} | means

    def _play_batch(self, runner: EpisodeRunner, keys: np.ndarray) -> LaneMetrics:
        rounds = self.task.horizon
        checkpoints = sorted({math.ceil(rounds * point / _CHECKPOINTS) for point in range(1, _CHECKPOINTS + 1)})
        curves: LaneMetrics = {}
        for checkpoint, tally in zip(checkpoints, tallies(runner, self.task, keys, checkpoints), strict=True):
            for name, loss in self.losses(tally.pulls).items():
                curves[f"{name}_after_{checkpoint}"] = loss
        return {"score": self.lane_scores(tally.pulls)} | self.losses(tally.pulls) | self.final_metrics(tally) | curves

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.causal import figures

        # Regret is minus the score, except under floors, where breaking one can make it as low as the rewards allow.
        has_floors = any("violation" in metrics for runs in agents.values() for metrics in runs)
        regret_range = (-max(reference.value, 0), math.inf) if reference and not has_floors else UNBOUNDED
        plots = {
            "regret": figures.running_totals("regret", agents, regret_range),
            "violation": figures.running_totals("violation", agents, NON_NEGATIVE),
        }
        if reference and reference.details:
            record = cast(ArmsRecord, reference.details)
            plots["hull"] = figures.hull_figure(record)
            plots["graph"] = figures.graph_figure(record)
        return plots


class HullRegret(Regret):
    """Regret against the hull of the arms' means; or, under constraints, against the best mixture that meets them."""

    task: CausalBandit
    ranges = MappingProxyType({"score": (-math.inf, 0.0), "frontier_recovery": SHARE, "violation*": NON_NEGATIVE})

    def __init__(self, task: CausalBandit, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        self._has_floor = np.isfinite(self.task.floors)
        self._optimum: hull.Optimum | None = None
        """The best mixture above the floors, if there are any."""
        if self._has_floor.any():
            self._optimum = hull.constrained_optimum(self.task.means, self.task.floors)
            self.score_name = "Minus the regret and the priced violation"
            self.columns = {"regret_per_round": "Regret per round", "violation_per_round": "Violation per round"}
        else:
            self.score_name = "Minus the hull regret"
            self.columns = {"frontier_recovery": "Frontier recovery"}

    def describe(self) -> str:
        task = self.task
        sets = "1 intervention set" if len(task.sets) == 1 else f"{len(task.sets):,} intervention sets"
        sizes = (
            f"{len(task.arms):,} arms from {sets}, "
            f"{task.horizon:,} rounds, and {self.episodes:,} repetitions for each seed. "
        )
        if self._optimum:
            return sizes + (
                f"The best mixture above the floors earns {self._optimum.value:.4g} of {task.reward_names[0]} a round. "
                "Regret is the shortfall from that, and violation the whole run's shortfall from the floors. A unit "
                "of it costs 1 more than it could gain, so breaking a floor never pays."
            )
        vertices = len(task.frontier)
        return sizes + (
            "Regret is the sum of the pulled arms' gaps: how far a mixture of arms beats them in every reward at once. "
            f"Frontier recovery is the share of the hull's undominated vertices (here {vertices}) that still are such "
            "among the agent's final empirical means."
        )

    def losses(self, pulls: np.ndarray) -> LaneMetrics:
        if self._optimum is None:
            return {"regret": pulls[:, :-1] @ self.task.gaps}
        regret = pulls.sum(axis=1) * self._optimum.value - self._earned(pulls)[:, 0]
        return {"regret": regret, "violation": self._shortfalls(pulls).sum(axis=1)}

    def lane_scores(self, pulls: np.ndarray) -> np.ndarray:
        if self._optimum is None:
            return super().lane_scores(pulls)
        # By duality regret + prices·shortfalls ≥ 0, so the loss is at least the violation.
        priced_violation = self._shortfalls(pulls) @ (1 + self._optimum.prices[self._has_floor])
        return np.minimum(-self.losses(pulls)["regret"] - priced_violation, 0.0)

    def _earned(self, pulls: np.ndarray) -> np.ndarray:
        """The expected total of each reward, as (lanes, rewards)."""
        return pulls[:, :-1] @ self.task.means

    def _shortfalls(self, pulls: np.ndarray) -> np.ndarray:
        """How far the totals are below what the floors demand, as (lanes, floors)."""
        demanded = pulls.sum(axis=1)[:, None] * self.task.floors[self._has_floor]
        return np.maximum(demanded - self._earned(pulls)[:, self._has_floor], 0)

    def final_metrics(self, tally: Tally) -> LaneMetrics:
        if self._optimum:
            return {f"{name}_per_round": loss / self.task.horizon for name, loss in self.losses(tally.pulls).items()}
        shares = [self._frontier_recovery(pulls, sums) for pulls, sums in zip(tally.pulls, tally.sums, strict=True)]
        return {"frontier_recovery": np.array(shares)}

    def _frontier_recovery(self, pulls: np.ndarray, sums: np.ndarray) -> float:
        """The share of the true vertices that have an arm on the frontier of one lane's empirical means."""
        pulled = np.flatnonzero(pulls)
        empirical_means = sums[pulled] / pulls[pulled, None]
        empirical_frontier = set(pulled[np.concatenate(hull.frontier(empirical_means))].tolist())
        return float(np.mean([not empirical_frontier.isdisjoint(vertex) for vertex in self.task.frontier]))

    def reference(self) -> Reference:
        policy = "the best mixture above the floors" if self._optimum else "any arm on the frontier"
        how = f"Playing {policy}, from the model's exact means, loses nothing."
        return Reference(0.0, "optimum", how, arms_record(self.task))


class QueryRegret(Regret):
    """Regret against the best fixed arm, which queries can beat."""

    task: QueryBandit

    def describe(self) -> str:
        return (
            f"{self.task.horizon:,} rounds, and {self.episodes:,} repetitions for each seed. Regret is against the "
            f"best fixed arm, which earns {self.task.means.max():.4g} a round; a query, {self.task.query_mean:.4g}."
        )

    def losses(self, pulls: np.ndarray) -> LaneMetrics:
        return {"regret": self.task.regret(pulls)}

    def reference(self) -> Reference:
        queries = min(self.task.queries, self.task.horizon)
        gain_per_query = self.task.query_mean - float(self.task.means.max())
        how = "Spending every query, and otherwise playing the best arm."
        return Reference(queries * gain_per_query, "optimum", how)
