"""Scoring in Moving Out: how much was delivered, and how well the two movers worked together."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from decisiongym.agents.moving_out.bass import Bass
from decisiongym.agents.moving_out.diffusion import Diffusion
from decisiongym.agents.moving_out.planner.agent import Planner
from decisiongym.agents.moving_out.selection import JointSelection, Unselected
from decisiongym.core.limits import Episodes
from decisiongym.core.options import option
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.envs.moving_out.state import FIRST_ITEM
from decisiongym.envs.moving_out.task import MovingOut
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics
from decisiongym.evaluation.statistics import SHARE
from decisiongym.loading.agents import agent_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_EPISODES = 96
_SIZE_WEIGHTS = np.array([1, 2, 3])  # In the weighted completion: of a small, a middle and a large item.
_REFERENCE_STYLES: dict[str, dict[str, float]] = {
    "default": {},
    "following": {"lead": 0.1, "helpfulness": 1.0},
    "leading": {"lead": 0.9},
}
_BY_PARTNER = "completion_with_"  # A partner's label completes this metric's name.
_TEAMWORK_HEADINGS = {
    "normalised_distance": "Normalised distance",
    "waiting_time": "Waiting time",
    "action_consistency": "Action consistency",
}

Variant = Literal["self_play", "unselected", "joint_privileged"]
"""Another way to play with the same trained agent. Its metric is ``completion_`` and this name."""

_VARIANT_HEADINGS: dict[Variant, str] = {
    "self_play": "In self-play",
    "unselected": "Without selection",
    "joint_privileged": "Joint selection (privileged: steers the partner)",
}


@dataclass(frozen=True)
class CompletionSettings:
    """The settings of Moving Out's Evaluation."""

    episodes: Episodes | None = option(
        None, "The number of episodes behind a score, shared out among the partners. None: 96."
    )
    seen: bool = option(
        False, "Whether it plays as many episodes on the training split too, to show what holding out costs."
    )
    variants: tuple[Variant, ...] = option(
        (), "Other ways in which the trained agent plays as many episodes, each for a further column."
    )


def episode_metrics(lanes: np.ndarray) -> dict[str, np.ndarray]:
    """Each metric of the episodes that these lanes have played. Consistency is NaN without a joint carry."""
    items = lanes["bodies"][:, FIRST_ITEM : FIRST_ITEM + lanes["item_count"][0]]
    weights = _SIZE_WEIGHTS[items["size"]]
    joint_steps = lanes["joint_steps"]
    return {
        "completion": lanes["completion"].copy(),
        "weighted_completion": (weights * items["delivered"]).sum(axis=1) / weights.sum(axis=1),
        "normalised_distance": 1 - lanes["distance"] / np.maximum(lanes["first_distance"], 1e-9),
        "waiting_time": lanes["waiting_steps"] / lanes["steps"],
        "action_consistency": np.where(joint_steps > 0, lanes["consistency_sum"] / np.maximum(joint_steps, 1), np.nan),
        "episode_length": lanes["steps"].astype(float),
    }


def _play_each_partner(runner: EpisodeRunner, seed: int, episodes: int) -> dict[str, np.ndarray]:
    """The metrics of episodes that are played beside each partner in turn."""
    partners = np.arange(episodes) % len(runner.labels)

    def play_batch(keys: np.ndarray, batch: slice) -> dict[str, np.ndarray]:
        return episode_metrics(runner.last_states(keys, {"partner": partners[batch]}))

    batches = in_batches(runner, seed, episodes, play_batch)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _defined_mean(values: np.ndarray) -> float:
    """The mean of the values that are not NaN, or NaN if there are none."""
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else math.nan


def _mean_completion(runners: Sequence[EpisodeRunner], seed: int, episodes: int) -> float:
    """The completion over episodes that the runners share equally."""
    share = math.ceil(episodes / len(runners))
    return float(np.mean([_play_each_partner(runner, seed, share)["completion"] for runner in runners]))


def _partner_headings(metrics: Metrics) -> dict[str, str]:
    """By name, a heading for each metric that gives the completion in some company."""
    headings = {name: name.removeprefix(_BY_PARTNER) for name in metrics if name.startswith(_BY_PARTNER)}
    if "completion_seen" in metrics:
        headings["completion_seen"] = "training split"
    return headings


class Completion(Evaluation[MovingOut, CompletionSettings]):
    """The share of items delivered, beside each held-out partner in turn. Policies sample."""

    score_name = "Completion"
    columns = MappingProxyType(_TEAMWORK_HEADINGS)
    ranges = MappingProxyType(
        dict.fromkeys(("score", "*completion*", "waiting_time", "action_consistency"), SHARE)
        | {"normalised_distance": (-math.inf, 1.0)}
    )

    def __init__(self, task: MovingOut, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        variants = {f"completion_{variant}": _VARIANT_HEADINGS[variant] for variant in self.settings.variants}
        self.columns = MappingProxyType(variants | _TEAMWORK_HEADINGS)

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES

    @property
    def _is_self_play(self) -> bool:
        return self.task.controlled_counts == (2,)

    def describe(self) -> str:
        labels = ", ".join(partner.label for partner in self.task.pool)
        company = "in both seats" if self._is_self_play else f"beside each partner in turn ({labels})"
        attributes = ", with held-out shapes, scales and masses" if self.task.options.randomise else ""
        return (
            f"The score is the share of {len(self.task.map.items)} items delivered within {self.task.horizon:,} steps, "
            f"over {self.episodes:,} episodes with the agent {company}{attributes}. Policies sample. Waiting time is "
            "better when low, and action consistency counts only episodes in which both movers carried one item."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        by_episode = _play_each_partner(runner, seed, episodes)
        completion = by_episode.pop("completion")
        metrics = self.summarise(completion)
        metrics |= {name: _defined_mean(values) for name, values in by_episode.items()}
        if not self._is_self_play:
            for index, label in enumerate(runner.labels):
                metrics[_BY_PARTNER + label] = _defined_mean(completion[index :: len(runner.labels)])
        if episodes != self.episodes:  # A learning curve's shorter scores do without the rest.
            return metrics
        if self.settings.seen:
            training_runner = EpisodeRunner(runner.agent, self.task.replace(split="train"), runner.wrap)
            metrics["completion_seen"] = _mean_completion([training_runner], seed, episodes)
        for variant in self.settings.variants:
            if runners := self._runners_of(variant, runner):
                metrics[f"completion_{variant}"] = _mean_completion(runners, seed, episodes)
        return metrics

    def _runners_of(self, variant: Variant, runner: EpisodeRunner) -> list[EpisodeRunner]:
        """Those that play a variant of the runner's agent. There are none if it does not apply to that agent."""
        agent = runner.agent
        both_seats = self.task.replace(num_controlled=2)
        if variant == "self_play":
            return [EpisodeRunner(agent, both_seats, runner.wrap)]
        if variant == "unselected" and isinstance(agent, Bass):
            return [EpisodeRunner(Unselected(agent), self.task)]
        if variant == "joint_privileged" and isinstance(agent, Diffusion):
            partners = [agent_of(partner, self.task) for partner in self.task.pool]
            return [EpisodeRunner(JointSelection(agent, partner), both_seats) for partner in partners]
        return []

    def reference(self) -> Reference:
        """The best of three styles of planner in the agent's place."""
        by_style = {}
        for name, style in _REFERENCE_STYLES.items():
            runner = self.runner(Planner(self.task, seed=0, **style))
            by_episode = _play_each_partner(runner, derive_seed(0, "reference"), self.episodes)
            by_style[name] = {metric: _defined_mean(values) for metric, values in by_episode.items()}
            if by_style[name]["completion"] == 1:
                break
        best = max(by_style, key=lambda name: by_style[name]["completion"])
        details = {metric: mean for metric, mean in by_style[best].items() if not math.isnan(mean)}
        details["score"] = details["completion"]
        how = f"The best scripted team: a planner of the {best} style in the agent's place."
        return Reference(details["score"], "best-known", how, details)

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.moving_out.figures import draw_by_partner, draw_metrics

        all_runs = [metrics for runs in agents.values() for metrics in runs]
        if not all_runs:
            return {"metrics": None}
        headings = {"score": Completion.score_name, **_TEAMWORK_HEADINGS}
        figures: dict[str, Figure | None] = {"metrics": draw_metrics(headings, reference, agents, Completion.range_of)}
        partner_headings = _partner_headings(all_runs[0])
        if len(partner_headings) > 1:
            figures["partners"] = draw_by_partner(partner_headings, agents)
        return figures
