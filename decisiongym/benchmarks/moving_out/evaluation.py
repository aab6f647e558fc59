"""Scoring in Moving Out: how much was delivered, and how well the two movers worked together."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.moving_out.planner.agent import Planner
from decisiongym.core.options import Count, option
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.envs.moving_out.state import FIRST_ITEM
from decisiongym.envs.moving_out.task import MovingOut
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZE_WEIGHTS = np.array([1, 2, 3])
_REFERENCE_STYLES: dict[str, dict[str, Any]] = {
    "default": {},
    "following": {"lead": 0.1, "helpfulness": 1.0},
    "leading": {"lead": 0.9},
}
_WITH = "completion_with_"
_PLOTTED = {
    "score": "Completion",
    "normalised_distance": "Normalised distance",
    "waiting_time": "Waiting time",
    "action_consistency": "Action consistency",
}


@dataclass(frozen=True)
class CompletionSettings:
    episodes: Count | None = option(None, "Episodes for a score, shared out among the partners. None: 96.")
    seen: bool = option(False, "Also play as many on the training split, to show what holding out costs.")


def episode_metrics(lanes: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric of the episodes that these lanes have played. Consistency is NaN without a joint carry."""
    items = lanes["bodies"][:, FIRST_ITEM : FIRST_ITEM + lanes["item_count"][0]]
    weights, joint = _SIZE_WEIGHTS[items["size"]], lanes["joint_steps"]
    return {
        "completion": lanes["completion"].copy(),
        "weighted_completion": (weights * items["delivered"]).sum(axis=1) / weights.sum(axis=1),
        "normalised_distance": 1 - lanes["distance"] / np.maximum(lanes["first_distance"], 1e-9),
        "waiting_time": lanes["waiting_steps"] / lanes["steps"],
        "action_consistency": np.where(joint > 0, lanes["consistency_sum"] / np.maximum(joint, 1), np.nan),
        "episode_length": lanes["steps"].astype(float),
    }


def _play(runner: EpisodeRunner, seed: int, episodes: int) -> dict[str, np.ndarray]:
    partners = np.arange(episodes) % len(runner.labels)

    def play(keys: np.ndarray, batch: slice) -> dict[str, np.ndarray]:
        simulator = runner.simulator(len(keys))
        deque(runner.play(simulator, keys, {"partner": partners[batch]}), maxlen=0)
        return episode_metrics(simulator.states)

    batches = in_batches(runner, seed, episodes, play)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _mean(values: np.ndarray) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


class Completion(Evaluation):
    """The share of items delivered, beside each held-out partner in turn. Policies sample."""

    Settings = CompletionSettings
    score_name = "Completion"
    columns = MappingProxyType({name: heading for name, heading in _PLOTTED.items() if name != "score"})
    task: MovingOut

    @property
    def episodes(self) -> int:
        return self.settings.episodes or 96

    def describe(self) -> str:
        attributes = ", with held-out shapes, scales and masses" if self.task.options.randomise else ""
        labels = ", ".join(partner.label for partner in self.task.pool)
        company = "in both seats" if self.task.controlled_counts == (2,) else f"beside each partner in turn ({labels})"
        return (
            f"The score is the share of {len(self.task.map.items)} items delivered within {self.task.horizon:,} steps, "
            f"over {self.episodes:,} episodes with the agent {company}{attributes}. Policies sample. Waiting time is "
            "better when low, and action consistency counts only episodes in which both movers carried one item."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        played = _play(runner, seed, episodes)
        completion = played.pop("completion")
        metrics = {"score": float(completion.mean()), "standard_error": standard_error(completion)}
        metrics |= {name: _mean(values) for name, values in played.items()}
        if self.task.controlled_counts != (2,):
            labels = runner.labels
            metrics |= {_WITH + label: _mean(completion[place :: len(labels)]) for place, label in enumerate(labels)}
        if self.settings.seen and episodes == self.episodes:  # A learning curve's shorter scores do without.
            at_home = EpisodeRunner(runner.agent, self.task.replace(split="train"), runner.wrap)
            metrics["completion_seen"] = _mean(_play(at_home, seed, episodes)["completion"])
        return metrics

    def reference(self) -> Reference:
        best, name = -math.inf, ""
        for label, style in _REFERENCE_STYLES.items():
            played = _play(self.runner(Planner(self.task, **style)), derive_seed(0, "reference"), self.episodes)
            if played["completion"].mean() > best:
                best, name, details = float(played["completion"].mean()), label, played
            if best == 1:
                break
        metrics = {metric: value for metric, values in details.items() if not math.isnan(value := _mean(values))}
        how = f"The best scripted team: a planner of the {name} style in the agent's place."
        return Reference(best, "best-known", how, metrics | {"score": best})

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.moving_out.figures import draw_by_partner, draw_metrics

        agents = {label: runs for label, runs in agents.items() if runs}
        if not agents:
            return {"metrics": None}
        names = {name: name.removeprefix(_WITH) for name in next(iter(agents.values()))[0] if name.startswith(_WITH)}
        if "completion_seen" in next(iter(agents.values()))[0]:
            names["completion_seen"] = "training split"
        figures: dict[str, Figure | None] = {"metrics": draw_metrics(_PLOTTED, reference, agents)}
        return figures | ({"partners": draw_by_partner(names, agents)} if len(names) > 1 else {})
