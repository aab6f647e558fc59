"""Scoring an agent on a task."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from decisiongym.core import lookup, registry
from decisiongym.core.agent import Predictor
from decisiongym.core.importing import load_object
from decisiongym.core.options import Count, option, parse
from decisiongym.core.reference import Reference
from decisiongym.core.streams import check_seed
from decisiongym.core.task import Task
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.wrappers.stack import Wrap

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Metrics = dict[str, float]


@dataclass(frozen=True)
class EvaluationSettings:
    episodes: Count | None = option(None, "Episodes for a score. None: the setting's default.")


class Evaluation:
    """A setting's way to score an agent. As it stands: the mean return, sampling, with no reference."""

    Settings: ClassVar[type[Any]] = EvaluationSettings
    score_name = "Mean return"
    columns: Mapping[str, str] = MappingProxyType({})
    """The metrics that tables show beside the score, with their headings."""
    greedy: ClassVar[bool] = False
    """Whether agents act with ``deterministic=True``."""

    def __init__(self, task: Task, split: str = "test", /, **settings: Any) -> None:
        self.task = task.replace(split=split)
        self.settings = parse(self.Settings, settings, "evaluation")

    def runner(self, agent: Predictor, wrap: Wrap = ()) -> EpisodeRunner:
        """The agent as it is scored."""
        return EpisodeRunner(agent, self.task, wrap, self.greedy)

    @property
    def episodes(self) -> int:
        """How many a score takes."""
        return self.settings.episodes or 1000

    def describe(self) -> str:
        """How the score is measured, for the report."""
        return f"The score is the mean undiscounted return of {self.episodes:,} episodes, with policies sampling."

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        """``score``, where higher is better, and the setting's other metrics."""
        returns = sample_returns(runner, seed, episodes)
        return {"score": float(returns.mean()), "standard_error": standard_error(returns)}

    def reference(self) -> Reference | None:
        """The optimum, a bound on it, or the best score known."""
        return self.task.reference()

    def is_exact(self, agent: Predictor) -> bool:
        """Whether this agent's score is computed rather than sampled."""
        return False

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        """Reset options for the episode that the report animates, given the agent's metrics; and its caption."""
        return {}, ""

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        """The setting's own figures by name, from stored results alone: each agent's metrics, seed by seed."""
        return {}


def standard_error(samples: np.ndarray) -> float:
    """Of their mean. NaN for a single one."""
    return float(samples.std(ddof=1) / np.sqrt(len(samples))) if len(samples) > 1 else float("nan")


def evaluation_class(setting: str | None) -> type[Evaluation]:
    """The Evaluation that a setting registered, or the plain one."""
    return load_object(registry.evaluations[setting]) if setting in registry.evaluations else Evaluation


def evaluate(
    agent: Predictor, task: Task | str, seed: int = 0, episodes: int | None = None, *, wrap: Wrap = ()
) -> Metrics:
    """``{"score": ..., and the setting's other metrics}`` on the task's test split. Higher is better.

    With the same seed, all agents meet the same episodes. ``wrap`` is for an outside agent, such as a plain
    SB3 model, that was trained behind wrappers; ours bring their own.
    """
    task = lookup.make_task(task)
    evaluation = evaluation_class(task.setting)(task, episodes=episodes)
    return evaluation.score(evaluation.runner(agent, wrap), check_seed(seed), evaluation.episodes)
