"""Scoring on stage graphs: held-out success by horizon, and the event chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.limits import Episodes
from decisiongym.core.options import option
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_keys
from decisiongym.envs.stage_graph.chain import Attempt, events_of, rates, share
from decisiongym.envs.stage_graph.task import StageGraph
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics
from decisiongym.evaluation.statistics import SHARE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_MOST_PAIRS = 5000
_MOST_HORIZON_COLUMNS = 4


@dataclass(frozen=True)
class HeldOutSettings:
    """The settings of the evaluation on stage graphs."""

    episodes: Episodes | None = option(None, "The most pairs that are scored. None: 5,000.")
    decompose: bool = option(
        False, "Whether each node of a middle stage on a solved pair's path is then made the goal of the same start."
    )


class HeldOutSuccess(Evaluation[StageGraph, HeldOutSettings]):
    """Each held-out pair is played once, greedily, and the agent must say STOP itself."""

    Settings = HeldOutSettings
    score_name = "Held-out success"
    ranges = MappingProxyType({"*": SHARE})
    greedy = True

    def __init__(self, task: StageGraph, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.replace(stop="own", shaping=False), split, **settings)
        self._horizons: list[int] = np.unique(self._horizons_of(self.task.episode_pairs)).tolist()
        longest = self._horizons[-1]
        columns = {f"success_h{horizon}": f"h = {horizon}" for horizon in self._horizons[-_MOST_HORIZON_COLUMNS:]}
        columns[f"drift_h{longest}"] = f"Drift at h = {longest}"
        if self.settings.decompose:
            columns["middle_visited"] = "Middle node visited"
            columns["middle_success"] = "Middle node solved"
        self.columns = columns

    def _horizons_of(self, pairs: np.ndarray) -> np.ndarray:
        start_stages, goal_stages = self.task.graph.stages[pairs].T
        return goal_stages - start_stages

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_MOST_PAIRS

    def describe(self) -> str:
        graph = self.task.graph
        description = (
            f"{graph.nodes:,} nodes in {graph.stage_count} stages. The score is the share of held-out pairs that the "
            f"agent solves (all of them, up to {self.episodes:,}), greedily and with its own STOP, averaged over the "
            "horizons h. Legality, bridging and termination multiply to success. Drift is the share that enters the "
            "goal's stage and still fails."
        )
        if self.settings.decompose:
            description += (
                " Then each node of a middle stage on a solved pair's own path is made the goal of the same start."
            )
        return description

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        """Give the mean over horizons of the success rate, and the chain's rates over all pairs and by horizon."""
        pairs = self._sample(seed, episodes)
        attempts = _play(runner, seed, pairs)
        events = events_of(self.task.graph, attempts)
        horizons = self._horizons_of(pairs)
        by_horizon = {horizon: rates(events.select(horizons == horizon)) for horizon in np.unique(horizons).tolist()}
        successes = [horizon_rates["success"] for horizon_rates in by_horizon.values()]
        metrics = {"score": float(np.mean(successes)), **rates(events)}
        for horizon, horizon_rates in by_horizon.items():
            metrics |= {f"{name}_h{horizon}": rate for name, rate in horizon_rates.items()}
        if self.settings.decompose:
            solved = [attempts[index] for index in np.flatnonzero(events.succeeded)]
            metrics |= self._decompose(runner, seed, solved)
        return metrics

    def _sample(self, seed: int, most: int) -> np.ndarray:
        """All the pairs, or ``most`` random ones, shared among the horizons as evenly as they allow."""
        pairs = self.task.episode_pairs
        if len(pairs) <= most:
            return pairs
        shuffled = pairs[np.argsort(derive_keys(seed, "scored pairs", len(pairs)))]
        horizons = self._horizons_of(shuffled)
        rank_in_horizon = np.zeros(len(pairs), int)
        for horizon in self._horizons:
            has_horizon = horizons == horizon
            rank_in_horizon[has_horizon] = np.arange(has_horizon.sum())
        return shuffled[np.argsort(rank_in_horizon, kind="stable")[:most]]

    def _decompose(self, runner: EpisodeRunner, seed: int, solved: Sequence[Attempt]) -> Metrics:
        """Ask the agent for the nodes of middle stages that it passed on its own solutions."""
        stages = self.task.graph.stages
        pairs: set[tuple[int, int]] = set()
        for start, goal, actions in solved:
            moves = actions[:-1]  # The last action is STOP.
            pairs.update((start, node) for node in moves if stages[start] < stages[node] < stages[goal])
        attempts = _play(runner, seed, np.array(sorted(pairs))) if pairs else []
        events = events_of(self.task.graph, attempts)
        return {"middle_visited": share(events.visited), "middle_success": share(events.succeeded)}

    def reference(self) -> Reference:
        return Reference(1.0, "optimum", "Every pair has a path.")

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        longest = self._horizons[-1]
        start, goal = self.task.pairs(horizon=longest)[0].tolist()
        return {"start": start, "goal": goal}, f"on a held-out pair of horizon {longest}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.stage_graph.figures import chain_figure, success_figure

        return {"success": success_figure(agents), "chain": chain_figure(agents)}


def _play(runner: EpisodeRunner, seed: int, pairs: np.ndarray) -> list[Attempt]:
    """Play one episode for each pair, and give the agent's actions in each."""

    def play_batch(keys: np.ndarray, batch: slice) -> list[Attempt]:
        simulator = runner.simulator(len(keys))
        starts, goals = pairs[batch].T
        steps = runner.play(simulator, keys, {"start": starts, "goal": goals})
        next(steps)  # The reset.
        actions = np.stack([simulator.states["action"].copy() for _ in steps], axis=1)
        attempts = []
        for lane, lane_actions in zip(simulator.states, actions.tolist(), strict=True):
            attempts.append(Attempt(int(lane["start"]), int(lane["goal"]), lane_actions[: lane["steps"]]))
        return attempts

    batches = in_batches(runner, seed, len(pairs), play_batch)
    return [attempt for batch in batches for attempt in batch]
