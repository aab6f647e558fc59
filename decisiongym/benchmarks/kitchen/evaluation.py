"""Scoring in the kitchen: the return over the best known response's, in consecutive episodes with held-out partners."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.kitchen.responses import best_responses, mean_returns, seats_of
from decisiongym.benchmarks.kitchen.metrics import BY_EPISODE, SWAPPED, WIPED
from decisiongym.core.errors import InputError
from decisiongym.core.limits import Episodes, SmallCount, SmallNatural
from decisiongym.core.options import checked, option, values_of
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.envs.kitchen.task import Kitchen
from decisiongym.episodes.runner import EpisodeRunner, in_batches
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error
from decisiongym.evaluation.statistics import NON_NEGATIVE

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_EPISODES = 1024
_DEFAULT_RUN_LENGTH = 6  # In episodes.
_REFERENCE_EPISODES = 128  # For each partner and seat.


@dataclass(frozen=True)
class AdaptationSettings:
    """The settings of the kitchen's Evaluation."""

    episodes: Episodes | None = option(
        None, f"The number of episodes behind a score, rounded up to whole runs. None: {_DEFAULT_EPISODES:,}."
    )
    after_swap: SmallNatural = option(
        4, "The number of episodes that follow each run with another partner, for the recovery plot."
    )


class Adaptation(Evaluation[Kitchen, AdaptationSettings]):
    """A run is several episodes with one partner in one seat, through which the agent keeps its memory."""

    Settings = AdaptationSettings
    score_name = "Return ÷ best response's"
    columns = MappingProxyType({"mean_return": "Return", "later": "Later episodes", "wiped": "Wiped", "gain": "Gain"})
    ranges = MappingProxyType(dict.fromkeys(("score", "mean_return", "later", "wiped"), NON_NEGATIVE))

    def __init__(self, task: Kitchen, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        if self.task.controlled_counts != (1,):
            raise InputError("the kitchen is scored beside a partner, so num_controlled must be 1")
        self.task = self.task.for_scoring()
        episodes_per_partner = self.task.options.episodes_per_partner
        self._run_length = episodes_per_partner if episodes_per_partner > 1 else _DEFAULT_RUN_LENGTH

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES

    def describe(self) -> str:
        return (
            f"The agent plays runs of {self._run_length} episodes of {self.task.horizon} steps with each of "
            f"{len(self.task.pool)} held-out partners, in each seat, and keeps its memory through a run. The score is "
            "its return over that of the best known response to the partner, averaged over partners and about "
            f"{self.episodes:,} episodes, with policies sampling. 'Later episodes' leaves out each run's first; "
            "'Wiped' is as many episodes with fresh memory in each; 'Gain' is their difference."
        )

    @functools.cached_property
    def _best_returns(self) -> np.ndarray:
        """The best response's return with each partner, averaged over the seats.

        It is measured on other episodes than those that chose the responses.
        """
        by_seat = []
        for seat, styles in best_responses(self.task).items():
            only_candidates = [[style] for style in styles]
            by_seat.append(mean_returns(self.task, seat, only_candidates, _REFERENCE_EPISODES, "reference")[:, 0])
        return np.mean(by_seat, axis=0)

    @property
    def _denominators(self) -> np.ndarray:
        """What a return with each partner is divided by. If no response serves anything, it is one soup's value."""
        if self._best_returns.any():
            return self._best_returns
        soup_value = np.abs(self.task.layout.values).max() or 1
        return np.full_like(self._best_returns, soup_value)

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        length = checked(SmallCount, self._run_length, "episodes_per_partner")
        partners = np.flatnonzero(self._denominators > 0)  # With the others no ratio is defined.
        runs = math.ceil(episodes / (length * len(partners) * len(seats_of(self.task))))
        is_full_score = episodes >= self.episodes  # A point on a learning curve needs the score alone.
        schedule = [partners] * length
        if is_full_score:
            next_partners = np.roll(partners, 1)
            schedule += [next_partners] * self.settings.after_swap

        returns = self._play_runs(runner, seed, runs, schedule)
        ratios = returns / self._denominators[np.transpose(schedule)]
        scored = ratios[..., :length]
        metrics = {
            "score": float(scored.mean()),
            "standard_error": standard_error(scored.mean(axis=(1, 2, 3))),
            "mean_return": float(returns[..., :length].mean()),
        }
        if is_full_score:
            by_episode = ratios.mean(axis=(0, 1, 2))
            wiped = self._wiped_ratios(runner, derive_seed(seed, "wiped"), runs, partners)
            metrics |= _adaptation_metrics(kept=by_episode[:length], wiped=wiped, swapped=by_episode[length:])
        return metrics

    def _wiped_ratios(self, runner: EpisodeRunner, seed: int, runs: int, partners: np.ndarray) -> np.ndarray:
        """Return the score in each episode of runs in which the agent's memory is wiped before every episode."""
        # Fresh memory makes the episodes independent, so each is played as a run of its own.
        returns = self._play_runs(runner, seed, runs * self._run_length, [partners])[..., 0]
        ratios = returns / self._denominators[partners]
        return ratios.reshape(self._run_length, -1).mean(axis=1)

    def _play_runs(self, runner: EpisodeRunner, seed: int, runs: int, schedule: Sequence[np.ndarray]) -> np.ndarray:
        """Play runs in each seat, and return the returns as (runs, seats, partners, episodes).

        ``schedule`` has an entry for each episode, which says whom each partner's run meets in it.
        """
        seats = seats_of(self.task)
        partner_count = len(schedule[0])
        episodes = len(schedule)
        runner = EpisodeRunner(runner.agent, runner.task.replace(episodes_per_partner=episodes), runner.wrap)
        schedule_by_lane = np.tile(schedule, runs * len(seats))
        seat_by_lane = np.tile(np.repeat(seats, partner_count), runs)

        def play(keys: np.ndarray, batch: slice) -> np.ndarray:
            return _play_lanes(runner, keys, schedule_by_lane[:, batch], seat_by_lane[batch])

        returns = np.concatenate(in_batches(runner, seed, len(seat_by_lane), play))
        return returns.reshape(runs, len(seats), partner_count, episodes)

    def reference(self) -> Reference:
        responses = best_responses(self.task)
        details = {}
        for index, partner in enumerate(self.task.pool):
            details[partner.label] = {
                "return": float(self._best_returns[index]),
                "responses": [values_of(styles[index]) for styles in responses.values()],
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
        figures: dict[str, Figure | None] = {}
        if f"{BY_EPISODE}1" in names:
            figures["adaptation"] = adaptation_figure(agents)
        if f"{SWAPPED}1" in names:
            figures["recovery"] = recovery_figure(agents)
        return figures


def _play_lanes(runner: EpisodeRunner, keys: np.ndarray, schedule: np.ndarray, seats: np.ndarray) -> np.ndarray:
    """Return each lane's return in each episode. ``schedule`` is the partners, as (episodes, lanes)."""
    episodes, lanes = schedule.shape
    options = []
    for episode, partners in enumerate(schedule):
        # Partners are seated only when they change, so that they keep their own memory.
        partners_change = episode == 0 or (partners != schedule[episode - 1]).any()
        options.append({"partner": partners, "seat": seats} if partners_change else None)
    steps = runner.play(runner.simulator(lanes), keys, options, episodes)
    team_rewards = np.array([after.reward[:, 0].copy() for after in steps])
    return team_rewards.reshape(episodes, -1, lanes).sum(axis=1).T


def _adaptation_metrics(kept: np.ndarray, wiped: np.ndarray, swapped: np.ndarray) -> Metrics:
    """Name the scores by episode: with memory kept, with it wiped, and after the swap of partners."""
    later = float(kept[1:].mean())
    later_wiped = float(wiped[1:].mean())
    metrics = {"later": later, "wiped": later_wiped, "gain": later - later_wiped}
    for prefix, scores in ((BY_EPISODE, kept), (WIPED, wiped), (SWAPPED, swapped)):
        for number, score in enumerate(scores, 1):
            metrics[f"{prefix}{number}"] = float(score)
    return metrics
