"""Scoring in multi-environment POMDPs: the worst start's expected discounted return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.settings import Limits
from decisiongym.agents.mepomdp.solution import solve
from decisiongym.agents.mepomdp.solvers.methods import STOPS
from decisiongym.benchmarks.mepomdp.metrics import start_metric, start_metrics
from decisiongym.core.agent import Predictor
from decisiongym.core.limits import Episodes
from decisiongym.core.options import checked, option
from decisiongym.core.reference import Reference
from decisiongym.envs.mepomdp.task import ModelTask
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.evaluation.scoring import METRIC_RANGES, Evaluation, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EPISODES_IN_ALL = 40_000
_FEWEST_EPISODES_PER_START = 1_000


@dataclass(frozen=True)
class WorstStartSettings(Limits):
    """The settings of ``WorstStart``. The limits are those of the solver that finds the reference."""

    episodes: Episodes | None = option(
        None, "The number of episodes from each start. None: 40,000 in all, and 1,000 or more each."
    )


class WorstStart(Evaluation[ModelTask, WorstStartSettings]):
    """Exact for solver policies. Other agents are run from each start in turn, policy-gradient ones sampling."""

    Settings = WorstStartSettings
    score_name = "Worst-start return"
    columns = MappingProxyType({"mean_return": "Mean over starts"})

    @property
    def episodes(self) -> int:
        start_count = len(self.task.model.start_names)
        return self.settings.episodes or max(_EPISODES_IN_ALL // start_count, _FEWEST_EPISODES_PER_START)

    def describe(self) -> str:
        model = self.task.model
        starts = "1 start" if len(model.start_names) == 1 else f"{len(model.start_names):,} starts"
        return (
            f"{len(model.states):,} states, {len(model.actions):,} actions, {len(model.observations):,} observations "
            f"and {starts}; horizon {self.task.horizon:,}, discount {self.task.discount:g}. "
            "The score is the expected discounted return from the agent's worst "
            "start: exact for solver policies, and otherwise the least of the starts' means over "
            f"{self.episodes:,} episodes each, which is slightly low where starts tie. "
            "A learner with the belief wrapper among its settings sees the posterior that the model gives."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        if isinstance(runner.agent, Policy):
            means = runner.agent.exact_values(self.task)
            error = 0.0
        else:
            returns = self._returns_by_start(runner, seed, episodes)
            means = returns.mean(axis=0)
            error = standard_error(returns[:, means.argmin()])
        metrics = {"score": float(means.min()), "standard_error": error, "mean_return": float(means.mean())}
        for start, mean in enumerate(means):
            metrics[start_metric(start)] = float(mean)
        return metrics

    def _returns_by_start(self, runner: EpisodeRunner, seed: int, episodes: int) -> np.ndarray:
        """The discounted returns of this many episodes from each start, as (episodes, starts)."""
        start_count = len(self.task.model.start_names)
        checked(Episodes, episodes * start_count, f"episodes from all {start_count:,} starts")
        starts = np.tile(np.arange(start_count), episodes)
        returns = sample_returns(runner, seed, len(starts), self.task.discount, {"start": starts})
        return returns.reshape(episodes, start_count)

    def reference(self) -> Reference:
        solution = solve(self.task.model, self.task.horizon, self.task.discount, **self.settings.for_solve())
        if solution.stopped == "interrupt":
            raise KeyboardInterrupt
        details = {
            "starts": list(self.task.model.start_names),
            "worst_case": solution.worst_case.tolist(),
            METRIC_RANGES: {"*": self._return_range()},
        }
        if solution.stopped is None:
            return Reference(solution.value, "optimum", "Solved exactly by column generation.", details)
        how = f"Column generation {STOPS[solution.stopped]}: the optimum is {solution.lower:.6g} or more."
        return Reference(solution.upper, "bound", how, details)

    def _return_range(self) -> list[float]:
        """The returns of episodes that earn the model's least reward at every step, and its greatest."""
        rewards = self.task.model.rewards
        discounted_steps = (self.task.discount ** np.arange(self.task.horizon)).sum()
        return [float(rewards.min() * discounted_steps), float(rewards.max() * discounted_steps)]

    def is_exact(self, agent: Predictor) -> bool:
        return isinstance(agent, Policy)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        worst_start = np.argmin([metrics[name] for name in start_metrics(metrics)])
        return {"start": int(worst_start)}, "from its worst start"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.mepomdp.figures import returns_by_start

        return {"scores": returns_by_start(reference, agents, WorstStart.range_of("score", reference))}
