"""Scoring on stage graphs: held-out success by horizon, and the event chain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.options import Count, option
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_keys
from decisiongym.core.task import Task
from decisiongym.envs.stage_graph.chain import events_of, rates, ratio
from decisiongym.envs.stage_graph.task import StageGraph
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PAIRS, _MOST_COLUMNS = 5000, 4
_CHAIN = {"legality": "Legality", "bridging": "Bridging", "termination": "Termination", "drift": "Drift"}


@dataclass(frozen=True)
class HeldOutSettings:
    episodes: Count | None = option(None, "The most pairs that are scored. None: 5,000.")
    decompose: bool = option(False, "Whether to ask again for the middle nodes of each solved pair's own path.")


class HeldOutSuccess(Evaluation):
    """Each held-out pair is played once, greedily, and the agent must say STOP itself."""

    Settings = HeldOutSettings
    score_name = "Held-out success"
    greedy = True
    task: StageGraph

    def __init__(self, task: Task, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.replace(stop="own", shaping=False), split, **settings)
        self._horizons = np.unique(self._horizons_of(self.task.episode_pairs)).tolist()
        self.columns = {f"success_h{horizon}": f"h = {horizon}" for horizon in self._horizons[-_MOST_COLUMNS:]}
        self.columns[f"drift_h{self._horizons[-1]}"] = f"Drift at h = {self._horizons[-1]}"
        if self.settings.decompose:
            self.columns |= {"middle_visited": "Middle node visited", "middle_success": "Middle node solved"}

    def _horizons_of(self, pairs: np.ndarray) -> np.ndarray:
        return np.diff(self.task.graph.stages[pairs])[:, 0]

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _MOST_PAIRS

    def describe(self) -> str:
        graph = self.task.graph
        return (
            f"{graph.nodes:,} nodes in {graph.stage_count} stages. The score is the share of held-out pairs that the "
            f"agent solves (all of them, up to {self.episodes:,}), greedily and with its own STOP, averaged over the "
            "horizons h. Legality, bridging and termination multiply to success. Drift is the share that enters the "
            "goal's stage and still fails."
        ) + self.settings.decompose * (
            " Then each node of a middle stage on a solved pair's own path is made the goal of the same start."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        pairs = self._sample(seed, episodes)
        outputs = _play(runner, seed, pairs)
        events, horizons = events_of(self.task.graph, outputs), self._horizons_of(pairs)
        by_horizon = {horizon: rates(events[horizons == horizon]) for horizon in np.unique(horizons).tolist()}
        metrics = {"score": float(np.mean([found["success"] for found in by_horizon.values()])), **rates(events)}
        for horizon, found in by_horizon.items():
            metrics |= {f"{name}_h{horizon}": value for name, value in found.items()}
        if self.settings.decompose:
            metrics |= self._decompose(runner, seed, [outputs[index] for index in np.flatnonzero(events[:, 3])])
        return metrics

    def _sample(self, seed: int, most: int) -> np.ndarray:
        """All the pairs, or as even a share of each horizon as there is."""
        pairs = self.task.episode_pairs
        if len(pairs) <= most:
            return pairs
        pairs = pairs[np.argsort(derive_keys(seed, "scored pairs", len(pairs)))]
        horizons, ranks = self._horizons_of(pairs), np.zeros(len(pairs), int)
        for horizon in self._horizons:
            ranks[horizons == horizon] = np.arange((horizons == horizon).sum())
        return pairs[np.argsort(ranks, kind="stable")[:most]]

    def _decompose(self, runner: EpisodeRunner, seed: int, solved: Sequence[tuple[int, int, list[int]]]) -> Metrics:
        stages = self.task.graph.stages
        asked = {
            (start, node)
            for start, goal, actions in solved
            for node in actions[:-1]
            if stages[start] < stages[node] < stages[goal]
        }
        events = events_of(self.task.graph, _play(runner, seed, np.array(sorted(asked))) if asked else [])
        hits, successes = events[:, 2:].sum(axis=0)
        return {"middle_visited": ratio(hits, len(events)), "middle_success": ratio(successes, len(events))}

    def reference(self) -> Reference:
        return Reference(1.0, "optimum", "Every pair has a path.", {})

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        start, goal = self.task.pairs(horizon=self._horizons[-1])[0].tolist()
        return {"start": start, "goal": goal}, f"on a held-out pair of horizon {self._horizons[-1]}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        return {"success": _by_horizon(agents, {"success": "Success"}), "chain": _by_horizon(agents, _CHAIN)}


def _play(runner: EpisodeRunner, seed: int, pairs: np.ndarray) -> list[tuple[int, int, list[int]]]:
    def outputs(keys: np.ndarray, batch: slice) -> list[tuple[int, int, list[int]]]:
        simulator, (start, goal) = runner.simulator(len(keys)), pairs[batch].T
        steps = runner.play(simulator, keys, {"start": start, "goal": goal})
        actions = np.stack([simulator.states["action"].copy() for _ in steps], axis=1)[:, 1:].tolist()
        return [
            (int(lane["start"]), int(lane["goal"]), row[: lane["steps"]])
            for lane, row in zip(simulator.states, actions, strict=True)
        ]

    return [output for batch in in_batches(runner, seed, len(pairs), outputs) for output in batch]


def _by_horizon(agents: Mapping[str, Sequence[Metrics]], titles: Mapping[str, str]) -> "Figure | None":
    """A chart for each rate. A rate with nothing under it leaves a gap."""
    from decisiongym.evaluation.charts import plot_points
    from decisiongym.viz.charts import add_legend, new_axes, new_figure

    names = {name for runs in agents.values() for run in runs for name in run if name.startswith("success_h")}
    if not (horizons := sorted(int(name.removeprefix("success_h")) for name in names)):
        return None
    figure, legend, side = new_figure(5.6, 3.4 + 0.1 * len(agents) + 0.8 * (len(titles) > 1)), {}, min(len(titles), 2)
    for place, (rate, title) in enumerate(titles.items(), 1):
        axes = new_axes(figure, "Horizon" if place > len(titles) - side else "", title, (side, side, place))
        axes.set(xticks=horizons[:: -(-len(horizons) // 10)], ylim=(-0.04, 1.04))
        for index, (label, runs) in enumerate(agents.items()):
            if values := [[run.get(f"{rate}_h{horizon}", np.nan) for horizon in horizons] for run in runs]:
                legend[label] = plot_points(axes, horizons, values, index, len(agents), spread=0.4)
                legend[label].set(linestyle="-", linewidth=1, markersize=4)
    add_legend(figure, [(line, label) for label, line in legend.items()])
    return figure
