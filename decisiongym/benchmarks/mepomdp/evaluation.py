"""Scoring in multi-environment POMDPs: the worst start's expected discounted return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.settings import PrecisionLimits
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
_ENDLESS_STEPS_IN_ALL = 1_000_000
_SEARCHED_STEPS_IN_ALL = 1_000_000_000  # In the simulations of an agent that searches for each decision.
_FEWEST_SEARCHED_EPISODES = 30


@dataclass(frozen=True)
class WorstStartSettings(PrecisionLimits):
    """The settings of ``WorstStart``. The limits are those of the solver that finds the reference."""

    episodes: Episodes | None = option(
        None,
        "The number of episodes from each start. None: 1,000 or more each, and in all 40,000, or without a horizon "
        "a million steps. `pomcp` then plays as many as take some 15 seconds, and 30 or more.",
    )


class WorstStart(Evaluation[ModelTask, WorstStartSettings]):
    """Exact for solver policies. Other agents are run from each start in turn, policy-gradient ones sampling."""

    Settings = WorstStartSettings
    score_name = "Worst-start return"
    columns = MappingProxyType({"mean_return": "Mean over starts"})

    @property
    def episodes(self) -> int:
        start_count = len(self.task.model.start_names)
        in_all = _EPISODES_IN_ALL
        if self.task.is_endless:
            in_all = min(in_all, _ENDLESS_STEPS_IN_ALL // self.task.horizon)
        return self.settings.episodes or max(in_all // start_count, _FEWEST_EPISODES_PER_START)

    def describe(self) -> str:
        model = self.task.model
        starts = "1 start" if len(model.start_names) == 1 else f"{len(model.start_names):,} starts"
        horizon = f"horizon {self.task.horizon:,}"
        if self.task.is_endless:
            horizon = f"no horizon (episodes are truncated after {self.task.horizon:,} steps)"
        return (
            f"{len(model.states):,} states, {len(model.actions):,} actions, {len(model.observations):,} observations "
            f"and {starts}; {horizon}, discount {self.task.discount:g}. "
            "The score is the expected discounted return from the agent's worst "
            "start: exact for solver policies, and otherwise the least of the starts' means over "
            f"{self.episodes:,} episodes each (fewer for an agent that searches), which is slightly low where "
            "starts tie. "
            "A learner with the belief wrapper among its settings sees the posterior that the model gives."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        if isinstance(runner.agent, Policy):
            means = runner.agent.exact_values(self.task)
            error = 0.0
        else:
            returns = self._returns_by_start(runner, seed, self._affordable(runner.agent, episodes))
            means = returns.mean(axis=0)
            error = standard_error(returns[:, means.argmin()])
        metrics = {"score": float(means.min()), "standard_error": error, "mean_return": float(means.mean())}
        for start, mean in enumerate(means):
            metrics[start_metric(start)] = float(mean)
        return metrics

    def _affordable(self, agent: Predictor, episodes: int) -> int:
        """Fewer episodes for an agent with simulated ``steps_per_decision``, unless the user has said how many."""
        steps_per_decision = getattr(agent, "steps_per_decision", 0)
        if not steps_per_decision or self.settings.episodes:
            return episodes
        steps = len(self.task.model.start_names) * self.task.horizon * steps_per_decision
        return min(episodes, max(_SEARCHED_STEPS_IN_ALL // steps, _FEWEST_SEARCHED_EPISODES))

    def _returns_by_start(self, runner: EpisodeRunner, seed: int, episodes: int) -> np.ndarray:
        """The discounted returns of this many episodes from each start, as (episodes, starts)."""
        start_count = len(self.task.model.start_names)
        checked(Episodes, episodes * start_count, f"episodes from all {start_count:,} starts")
        starts = np.tile(np.arange(start_count), episodes)
        returns = sample_returns(runner, seed, len(starts), self.task.discount, {"start": starts})
        return returns.reshape(episodes, start_count)

    def reference(self) -> Reference:
        solution = solve(self.task.model, self.task.options.horizon, self.task.discount, **self.settings.for_solve())
        if solution.stopped == "interrupt":
            raise KeyboardInterrupt
        details = {
            "starts": list(self.task.model.start_names),
            "worst_case": solution.worst_case.tolist(),
            METRIC_RANGES: {"*": self._return_range()},
        }
        if solution.stopped is None and self.task.is_endless:
            how = f"Solved by point-based search: the optimum is at most {solution.upper - solution.lower:.2g} less."
            return Reference(solution.upper, "optimum", how, details)
        if solution.stopped is None:
            return Reference(solution.value, "optimum", "Solved exactly by column generation.", details)
        solver = "Point-based search" if self.task.is_endless else "Column generation"
        how = f"{solver} {STOPS[solution.stopped]}: the optimum is {solution.lower:.6g} or more."
        return Reference(solution.upper, "bound", how, details)

    def _return_range(self) -> list[float]:
        """The returns of episodes that earn the model's least reward at every step, and its greatest."""
        rewards = self.task.model.rewards
        discounted_steps = (self.task.discount ** np.arange(self.task.horizon)).sum()
        lengths = [discounted_steps, 1 / (1 - self.task.discount)] if self.task.is_endless else [discounted_steps]
        returns = np.outer([rewards.min(), rewards.max()], lengths)
        return [float(returns.min()), float(returns.max())]

    def is_exact(self, agent: Predictor) -> bool:
        return isinstance(agent, Policy)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        worst_start = np.argmin([metrics[name] for name in start_metrics(metrics)])
        return {"start": int(worst_start)}, "from its worst start"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.mepomdp.figures import returns_by_start

        return {"scores": returns_by_start(reference, agents, WorstStart.range_of("score", reference))}
