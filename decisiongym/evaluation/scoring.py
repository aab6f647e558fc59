"""Scoring an agent on a task."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic

import numpy as np
from typing_extensions import TypeVar

from decisiongym.core import registry
from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.importing import load_object
from decisiongym.core.limits import Episodes
from decisiongym.core.lookup import make_task
from decisiongym.core.options import adopt_type_argument, option, parse
from decisiongym.core.reference import Reference
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner, in_batches, sample_returns
from decisiongym.evaluation.doubts import doubts_about
from decisiongym.evaluation.statistics import UNBOUNDED, Range
from decisiongym.wrappers.opponents import opponent_pool, opposed_seats
from decisiongym.wrappers.stack import Wrap, task_and_wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Metrics = dict[str, float]
"""An agent's results by name. ``score`` is always among them, and higher is better."""

METRIC_RANGES = "metric_ranges"
"""The key of a reference's ``details`` under which it gives the ranges that depend on the task."""

_DEFAULT_EPISODES = 1000
_log = logging.getLogger("decisiongym")


@dataclass(frozen=True)
class EvaluationSettings:
    """The settings of every bundled Evaluation."""

    episodes: Episodes | None = option(None, "The number of episodes behind a score. None: the setting's default.")


@dataclass(frozen=True)
class ReturnSettings(EvaluationSettings):
    """The settings of the plain Evaluation."""

    weights: tuple[float, ...] | None = option(
        None, "Where the reward is a vector: each objective's weight in the score. None: equal weights that sum to 1."
    )


TaskT = TypeVar("TaskT", bound=Task, default=Task, covariant=True)
SettingsT = TypeVar("SettingsT", default=Any, covariant=True)


class Evaluation(Generic[TaskT, SettingsT]):
    """A way to score an agent on a task. As it stands, the score is the mean undiscounted return.

    The return is that of the agent's own seat. Where the reward is a vector, each objective's mean return is a
    metric of its own, and the score is their weighted sum.

    A subclass overrides ``score``, which it can build from ``returns``, ``final_states`` and ``summarise``, and
    ``describe`` to match. It may name the classes of its task and its settings, as ``Evaluation[Mine, MySettings]``.

    Args:
        task: The task to score agents on.
        split: The split that is scored: ``"train"``, ``"validation"`` or ``"test"``.
        **settings: The fields of ``Settings``.

    Raises:
        InputError: The split or a setting is unknown, or a setting does not fit the task.
    """

    Settings: ClassVar[type[Any]] = ReturnSettings
    """A frozen dataclass, which the keyword arguments are checked against."""
    task: TaskT
    """The task, on the split that is scored."""
    settings: SettingsT
    score_name = "Mean return"
    """The score's heading in tables and figures."""
    columns: Mapping[str, str] = MappingProxyType({})
    """The metrics that tables show beside the score, with their headings."""
    ranges: ClassVar[Mapping[str, Range]] = MappingProxyType({})
    """The least and the greatest value of each metric that has them, by its name or by a pattern such as ``rate_*``.

    A report's intervals stop there. Ranges that depend on the task go in its reference, as
    ``details["metric_ranges"]``.
    """
    greedy: ClassVar[bool] = False
    """Whether agents act with ``deterministic=True``."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        adopt_type_argument(cls, "Settings")

    def __init__(self, task: TaskT, split: str = "test", /, **settings: Any) -> None:
        self.task = task.replace(split=split)
        self.settings = parse(self.Settings, settings, "evaluation")
        self._weights = _objective_weights(self.task, getattr(self.settings, "weights", None))
        if self._weights is not None and type(self).score is Evaluation.score:
            objectives = {f"return_objective_{index}": f"Objective {index}" for index in range(len(self._weights))}
            self.columns = {**objectives, **self.columns}

    @property
    def episodes(self) -> int:
        """The number of episodes behind a score."""
        return getattr(self.settings, "episodes", None) or _DEFAULT_EPISODES

    def runner(self, agent: Predictor, wrap: Wrap = ()) -> EpisodeRunner:
        """Return the agent as it is scored, for ``score``. ``wrap`` is as in ``evaluate``."""
        return EpisodeRunner(agent, self.task, wrap, self.greedy)

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        """Measure an agent.

        Args:
            runner: What ``self.runner`` gave. The agent is ``runner.agent``.
            seed: With the same seed, all agents meet the same episodes.
            episodes: How many episodes to play. For a point of a learning curve it is less than ``self.episodes``.

        Returns:
            ``score``, where higher is better, and any other metrics.
        """
        returns = self.returns(runner, seed, episodes)
        if self._weights is None:
            return self.summarise(returns)
        by_objective = returns.reshape(episodes, -1)
        # Each episode is weighted first, since its objectives are not independent samples.
        metrics = self.summarise(by_objective @ self._weights)
        for index, samples in enumerate(by_objective.T):
            metrics[f"return_objective_{index}"] = float(samples.mean())
            metrics[f"standard_error_objective_{index}"] = standard_error(samples)
        return metrics

    def returns(self, runner: EpisodeRunner, seed: int, episodes: int, discount: float = 1.0) -> np.ndarray:
        """Play episodes, and return the return of the agent's own seat in each.

        The result has shape (episodes,), or (episodes, objectives) if the reward is a vector.
        """
        return sample_returns(runner, seed, episodes, discount)

    def final_states(self, runner: EpisodeRunner, seed: int, episodes: int) -> np.ndarray:
        """Play the same episodes as ``returns``, and return the lane in which each ended, as a structured array."""
        return np.concatenate(in_batches(runner, seed, episodes, lambda keys, _: runner.last_states(keys)))

    @staticmethod
    def summarise(samples: np.ndarray) -> Metrics:
        """Return the mean of one number for each episode as ``score``, with its ``standard_error``."""
        return {"score": float(samples.mean()), "standard_error": standard_error(samples)}

    def describe(self) -> str:
        """Say how the score is measured, for the report."""
        sentences = [
            f"The score is the mean undiscounted return of {self.episodes:,} episodes, with policies sampling."
        ]
        if self._weights is not None:
            weights = ", ".join(f"{weight:g}" for weight in self._weights)
            sentences.append(f"The reward is a vector, and the score sums its objectives with the weights {weights}.")
        seats = opposed_seats(self.task)
        if seats and not isinstance(self.task, TeamTask):
            sentences.append("The agent plays every seat, and the return is that of the first.")
        elif seats:
            names = ", ".join(self.task.seat_names[seat] for seat in seats)
            opponents = " or ".join(opponent.label for opponent in opponent_pool(self.task))
            sentences.append(f"The return is that of the agent's own seat, with {opponents} playing {names}.")
        return " ".join(sentences)

    def reference(self) -> Reference | None:
        """Return the optimum, a bound on it, or the best score known. By default it is the task's."""
        return self.task.reference()

    @classmethod
    def range_of(cls, metric: str, reference: Reference | None = None) -> Range:
        """Return a metric's range: the first that matches it, among the reference's and then among ``ranges``."""
        of_the_task = reference.details.get(METRIC_RANGES, {}) if reference and reference.details else {}
        for pattern, (least, greatest) in [*of_the_task.items(), *cls.ranges.items()]:
            if metric == pattern or fnmatchcase(metric, pattern):
                return least, greatest
        return UNBOUNDED

    def is_exact(self, agent: Predictor) -> bool:
        """Return whether this agent's score is computed rather than sampled."""
        return False

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        """Given an agent's metrics, return reset options for the episode that the report animates, and its caption."""
        return {}, ""

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        """Draw the report's own figures for this setting, from stored results alone.

        Args:
            reference: What ``reference`` returned.
            agents: By each agent's label, what ``score`` returned for each seed. An agent that failed has no runs.

        Returns:
            Matplotlib figures by name. One that is None is left out.
        """
        return {}


def _objective_weights(task: Task, given: Sequence[float] | None) -> np.ndarray | None:
    """Return the weight of each objective in the score, or None if the reward is a single number."""
    if task.reward_space is None:
        if given is not None:
            raise InputError(f"evaluation: weights are for vector rewards, and {task.name} has a single reward")
        return None
    objectives = task.reward_space.low.size
    if given is None:
        return np.full(objectives, 1 / objectives)
    if len(given) != objectives:
        raise InputError(f"evaluation: {len(given)} weights were given, but {task.name} has {objectives} objectives")
    return np.array(given, float)


def standard_error(samples: np.ndarray) -> float:
    """Return the standard error of the samples' mean, or NaN for a single sample."""
    if len(samples) < 2:
        return float("nan")
    return float(samples.std(ddof=1) / np.sqrt(len(samples)))


def evaluation_class(setting: str | None) -> type[Evaluation]:
    """Return the Evaluation that is registered for a setting, or else the plain one."""
    if setting in registry.evaluations:
        return load_object(registry.evaluations[setting])
    return Evaluation


def evaluate(
    agent: Predictor,
    task: Task | str,
    seed: int = 0,
    episodes: int | None = None,
    *,
    wrap: Wrap = (),
    split: str = "test",
    opponents: object = None,
    seat: int | None = None,
    **settings: Any,
) -> Metrics:
    """Score an agent, in the way that the task's setting defines.

    It logs a warning, which by default goes to standard error, if the score is not finite, or if a learner was made
    for another task, for other options, or for the held-out split that is scored.

    Args:
        agent: Any object with Stable-Baselines3's ``predict``.
        task: A task, or its id.
        seed: With the same seed, all agents meet the same episodes.
        episodes: How many episodes to play. None: the setting's default.
        wrap: The wrappers that an outside agent, such as a plain SB3 model, was trained behind. Ours bring their own.
        split: ``"test"``, ``"validation"`` or ``"train"``. Tune on ``"validation"``.
        opponents: Who plays the opposed seats, given as partners are. None: in a team's task its own, or else
            random agents; in any other, the agent itself.
        seat: The agent's seat, where the task has several. None: the first, or in a team any of the team's.
        **settings: Other settings of the task's Evaluation, such as the ``weights`` of a vector reward.

    Returns:
        ``score``, where higher is better, and the setting's other metrics.

    Raises:
        InputError: The agent does not fit the task, or an argument is wrong.
    """
    seating = {name: value for name, value in (("opponents", opponents), ("seat", seat)) if value is not None}
    task = make_task(task)
    seated_task, wrap = task_and_wrap(task, wrap, seating)
    if episodes is not None:
        settings["episodes"] = episodes
    evaluation = evaluation_class(task.setting)(seated_task, split, **settings)
    metrics = evaluation.score(evaluation.runner(agent, wrap), check_seed(seed), evaluation.episodes)
    for doubt in doubts_about(agent, task, split, metrics):
        _log.warning("decisiongym: warning: %s", doubt)
    return metrics
