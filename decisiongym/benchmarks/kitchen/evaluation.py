"""Scoring in the kitchen: the return over the best known response's, in consecutive episodes with held-out partners."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.kitchen.responses import best_responses, mean_returns, seats_of
from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Natural, option, values_of
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BY_EPISODE, WIPED, SWAPPED = "ratio_episode_", "wiped_episode_", "swapped_episode_"
_EPISODES, _CONSECUTIVE, _REFERENCE_EPISODES = 1024, 6, 128


@dataclass(frozen=True)
class AdaptationSettings:
    episodes: Count | None = option(None, f"Episodes for a score, rounded up to whole runs. None: {_EPISODES:,}.")
    after_swap: Natural = option(4, "Episodes that follow with another partner, for the recovery plot.")


class Adaptation(Evaluation):
    """A run is several episodes with one partner in one seat, through which the agent keeps its memory."""

    Settings = AdaptationSettings
    score_name = "Return ÷ best response's"
    columns = MappingProxyType({"mean_return": "Return", "later": "Later episodes", "wiped": "Wiped", "gain": "Gain"})
    task: Kitchen

    def __init__(self, task: Task, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        if self.task.controlled_counts != (1,):
            raise InputError("the kitchen is scored beside a partner, so num_controlled must be 1")
        self.task = self.task.replace(shaping=False, event_rewards=None, task_weight=1.0)
        given = self.task.options.episodes_per_partner
        self._consecutive = given if given > 1 else _CONSECUTIVE

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _EPISODES

    def describe(self) -> str:
        return (
            f"The agent plays runs of {self._consecutive} episodes of {self.task.horizon} steps with each of "
            f"{len(self.task.pool)} held-out partners, in each seat, and keeps its memory through a run. The score is "
            "its return over that of the best known response to the partner, averaged over partners and about "
            f"{self.episodes:,} episodes, with policies sampling. 'Later episodes' leaves out each run's first; "
            "'Wiped' is as many episodes with fresh memory in each; 'Gain' is their difference."
        )

    @functools.cached_property
    def _best_returns(self) -> np.ndarray:
        """By partner, over the seats. They are measured on other episodes than those that chose the responses."""
        by_seat = [
            mean_returns(self.task, seat, [[style] for style in styles], _REFERENCE_EPISODES, "reference")[:, 0]
            for seat, styles in best_responses(self.task).items()
        ]
        return np.mean(by_seat, axis=0)

    def _returns(self, runner: EpisodeRunner, seed: int, runs: int, schedule: Sequence[np.ndarray]) -> np.ndarray:
        """As (runs, seats, partners, episodes). ``schedule`` has, for each episode, whom each partner's run meets."""
        seats, partners = seats_of(self.task), len(schedule[0])
        keeping = EpisodeRunner(runner.agent, runner.task.replace(episodes_per_partner=len(schedule)), runner.wrap)
        lanes = np.tile(schedule, runs * len(seats)), np.tile(np.repeat(seats, partners), runs)
        played = in_batches(keeping, seed, len(lanes[1]), functools.partial(_play, keeping, *lanes))
        return np.concatenate(played).reshape(runs, len(seats), partners, len(schedule))

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        best, length = self._best_returns, self._consecutive
        if not best.any():
            best = np.full_like(best, np.abs(self.task.layout.values).max() or 1)
        partners = np.flatnonzero(best > 0)  # With the others no ratio is defined.
        runs = -(-episodes // (length * len(partners) * len(seats_of(self.task))))
        in_full = episodes >= self.episodes  # A point on a learning curve needs the score alone.
        others = np.roll(partners, 1)
        schedule = [partners] * length + [others] * (self.settings.after_swap * in_full)
        returns = self._returns(runner, seed, runs, schedule)
        ratios = returns / best[np.transpose(schedule)]
        curve, scored = ratios.mean(axis=(0, 1, 2)), ratios[..., :length]
        metrics = {
            "score": scored.mean(),
            "standard_error": standard_error(scored.mean(axis=(1, 2, 3))),
            "mean_return": returns[..., :length].mean(),
        }
        if in_full:
            # Fresh memory makes the episodes independent, so they are played side by side.
            fresh = self._returns(runner, derive_seed(seed, "wiped"), runs * length, [partners])
            wiped = (fresh[..., 0] / best[partners]).reshape(length, -1).mean(axis=1)
            later, forgetful = curve[1:length].mean(), wiped[1:].mean()
            metrics |= {"later": later, "wiped": forgetful, "gain": later - forgetful}
            for name, values in ((BY_EPISODE, curve[:length]), (WIPED, wiped), (SWAPPED, curve[length:])):
                metrics |= {f"{name}{number}": value for number, value in enumerate(values, 1)}
        return {name: float(value) for name, value in metrics.items()}

    def reference(self) -> Reference:
        responses = best_responses(self.task)
        details = {
            partner.label: {"return": earned, "responses": [values_of(styles[place]) for styles in responses.values()]}
            for place, (partner, earned) in enumerate(zip(self.task.pool, self._best_returns.tolist(), strict=True))
        }
        if not self._best_returns.any():
            how = f"No scripted cook serves a soup in {self.task.horizon} steps, so the score counts soups instead."
            return Reference(0.0, "best-known", how, details)
        how = (
            f"The best scripted cook that a search found for each partner and seat, which earns "
            f"{self._best_returns.mean():.3g} an episode on average. A learner may pass it."
        )
        return Reference(1.0, "best-known", how, details)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"partner": 0}, f"in a first episode with {self.task.pool[0].label}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.kitchen.figures import adaptation_figure, recovery_figure

        names = {name for runs in agents.values() for run in runs for name in run}
        drawn = (("adaptation", BY_EPISODE, adaptation_figure), ("recovery", SWAPPED, recovery_figure))
        return {title: draw(agents) for title, prefix, draw in drawn if f"{prefix}1" in names}


def _play(runner: EpisodeRunner, schedule: np.ndarray, seats: np.ndarray, keys: np.ndarray, lanes: slice) -> np.ndarray:
    """Each lane's return in each episode. A partner is seated only when it changes, so it keeps its own memory."""
    meets = schedule[:, lanes]
    options = [
        {"partner": partners, "seat": seats[lanes]} if not episode or (partners != meets[episode - 1]).any() else None
        for episode, partners in enumerate(meets)
    ]
    steps = runner.play(runner.simulator(len(keys)), keys, options, len(meets))
    rewards = np.array([after.reward[:, 0].copy() for after in steps])
    return rewards.reshape(len(meets), -1, len(keys)).sum(axis=1).T
