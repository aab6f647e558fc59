"""The bandits' Evaluations. Regret is counted in exact means, given the arms that were pulled."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.benchmarks.causal.rounds import Tally, tallies
from decisiongym.core.records import to_json
from decisiongym.core.reference import Reference
from decisiongym.envs.causal.bandit import CausalBandit
from decisiongym.envs.causal.queries import QueryBandit
from decisiongym.envs.causal.task import BanditTask
from decisiongym.envs.common import hull
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_REPETITIONS, _CHECKPOINTS = 20, 20


class Regret(Evaluation):
    """The score is minus a loss, averaged over repetitions."""

    score_name = "Minus the regret"
    task: BanditTask

    def __init__(self, task: BanditTask, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.revealed(), split, **settings)

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _REPETITIONS

    def losses(self, pulls: np.ndarray) -> dict[str, np.ndarray]:
        """``regret`` and any other running total, for each lane. ``score`` too, if it is not minus the regret."""
        raise NotImplementedError

    def outcome(self, tally: Tally) -> dict[str, np.ndarray]:
        """Further metrics of each lane, after the last round."""
        return {}

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        rounds = self.task.horizon
        checkpoints = sorted({-(-rounds * point // _CHECKPOINTS) for point in range(1, _CHECKPOINTS + 1)})

        def by_lane(keys: np.ndarray, _: slice) -> dict[str, np.ndarray]:
            curves: dict[str, np.ndarray] = {}
            for checkpoint, tally in zip(checkpoints, tallies(runner, self.task, keys, checkpoints), strict=True):
                losses = self.losses(tally.pulls)
                curves |= {f"{name}_after_{checkpoint}": lost for name, lost in losses.items() if name != "score"}
            return {"score": 0 - losses["regret"]} | losses | self.outcome(tally) | curves

        batches = in_batches(runner, seed, episodes, by_lane)
        lanes = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
        means = {name: float(values.mean()) for name, values in lanes.items()}
        return {"score": means["score"], "standard_error": standard_error(lanes["score"])} | means

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.causal import figures

        found = {name: figures.running_totals(name, agents) for name in ("regret", "violation")}
        if reference and reference.details:
            found |= {"hull": figures.hull_figure(reference.details), "graph": figures.graph_figure(reference.details)}
        return found


class HullRegret(Regret):
    """Against the hull of the arms' means; or, under constraints, against the best mixture that meets them."""

    task: CausalBandit

    def __init__(self, task: CausalBandit, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        self._floored = np.isfinite(self.task.floors)
        self._optimum = hull.constrained_optimum(self.task.means, self.task.floors) if self._floored.any() else None
        if self._optimum:
            self.score_name = "Minus the regret and the priced violation"
            self.columns = {"regret_per_round": "Regret per round", "violation_per_round": "Violation per round"}
        else:
            self.score_name, self.columns = "Minus the hull regret", {"frontier_recovery": "Frontier recovery"}

    def describe(self) -> str:
        task, vertices = self.task, len(self.task.frontier)
        sizes = (
            f"{len(task.arms):,} arms from {len(task.sets):,} intervention set{'s' * (len(task.sets) > 1)}, "
            f"{task.horizon:,} rounds, and {self.episodes:,} repetitions for each seed. "
        )
        if self._optimum:
            return sizes + (
                f"The best mixture above the floors earns {self._optimum.value:.4g} of {task.reward_names[0]} a round. "
                "Regret is the shortfall from that, and violation the whole run's shortfall from the floors. A unit "
                "of it costs 1 more than it could gain, so breaking a floor never pays."
            )
        return sizes + (
            "Regret is the sum of the pulled arms' gaps: how far a mixture of arms beats them in every reward at once. "
            f"Frontier recovery is the share of the hull's undominated vertices (here {vertices}) that still are such "
            "among the agent's final empirical means."
        )

    def losses(self, pulls: np.ndarray) -> dict[str, np.ndarray]:
        if self._optimum is None:
            return {"regret": pulls[:, :-1] @ self.task.gaps}
        earned, rounds = pulls[:, :-1] @ self.task.means, pulls.sum(axis=1)
        regret = rounds * self._optimum.value - earned[:, 0]
        short = np.maximum(rounds[:, None] * self.task.floors[self._floored] - earned[:, self._floored], 0)
        # By duality regret + prices·short ≥ 0, so the loss is at least the violation.
        priced = short @ (1 + self._optimum.prices[self._floored])
        return {"score": np.minimum(-regret - priced, 0.0), "regret": regret, "violation": short.sum(axis=1)}

    def outcome(self, tally: Tally) -> dict[str, np.ndarray]:
        if self._optimum:
            losses = self.losses(tally.pulls)
            return {f"{name}_per_round": losses[name] / self.task.horizon for name in ("regret", "violation")}
        shares = []
        for pulls, sums in zip(*tally, strict=True):
            pulled = np.flatnonzero(pulls)
            found = set(pulled[np.concatenate(hull.frontier(sums[pulled] / pulls[pulled, None]))].tolist())
            shares.append(np.mean([not found.isdisjoint(vertex) for vertex in self.task.frontier]))
        return {"frontier_recovery": np.array(shares)}

    def reference(self) -> Reference:
        how = "the best mixture above the floors" if self._optimum else "any arm on the frontier"
        return Reference(
            0.0, "optimum", f"Playing {how}, from the model's exact means, loses nothing.", arms_record(self.task)
        )


def arms_record(task: CausalBandit) -> dict[str, Any]:
    """What the figures and ``decisiongym arms`` show of a task, as JSON values."""
    floors = {name: floor for name, floor in zip(task.reward_names, task.floors, strict=True) if np.isfinite(floor)}
    return to_json(
        {
            "graph": task.graph,
            "rewards": task.reward_names,
            "manipulable": task.manipulable,
            "floors": floors,
            "sets": task.sets,
            "arms": task.arms,
            "names": [task.arm_name(arm) for arm in range(len(task.arms))],
            "means": task.means,
            "gaps": task.gaps,
            "frontier": sorted(arm for vertex in task.frontier for arm in vertex),
        }
    )


class QueryRegret(Regret):
    """Against the best fixed arm, which queries can beat."""

    task: QueryBandit

    def describe(self) -> str:
        return (
            f"{self.task.horizon:,} rounds, and {self.episodes:,} repetitions for each seed. Regret is against the "
            f"best fixed arm, which earns {self.task.means.max():.4g} a round; a query, {self.task.query_mean:.4g}."
        )

    def losses(self, pulls: np.ndarray) -> dict[str, np.ndarray]:
        return {"regret": self.task.regret(pulls)}

    def reference(self) -> Reference:
        gain = min(self.task.queries, self.task.horizon) * (self.task.query_mean - float(self.task.means.max()))
        return Reference(gain, "optimum", "Spending every query, and otherwise playing the best arm.", {})
