"""Scoring in multi-objective MDPs: the mean of w·J over frozen weights."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.objectives.weighted import WeightedAgent
from decisiongym.benchmarks.objectives import sampling
from decisiongym.benchmarks.objectives.metrics import MOST_DRAWN_OBJECTIVES, return_metric
from decisiongym.benchmarks.shared.shortcuts import acts_as
from decisiongym.core.agent import Predictor
from decisiongym.core.limits import Episodes
from decisiongym.core.options import option
from decisiongym.core.reference import Reference
from decisiongym.envs.objectives.coverage import coverage_set
from decisiongym.envs.objectives.multi_objective import MultiObjective
from decisiongym.envs.objectives.planning import one_hot
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.scoring import Evaluation, Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EPISODES = 4096
# A stochastic model's front has far more vertices than a chart can show.
_DRAWN_TOLERANCE = 1e-3
_DRAWN_SOLVES = 200


@dataclass(frozen=True)
class UtilitySettings:
    """The settings of ``MeanUtility``."""

    episodes: Episodes | None = option(
        None, "The number of episodes behind a sampled score, rounded up to as many for each weight. None: 4,096."
    )


class MeanUtility(Evaluation[MultiObjective, UtilitySettings]):
    """Exact for the tabular agents. Others play equally many episodes with each of the weights."""

    score_name = "Mean utility"

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _EPISODES

    def describe(self) -> str:
        task = self.task
        weights = f"averaged over {len(task.scored_weights)} frozen weights w"
        if task.weights is not None:
            weights = "for the task's fixed weights w"
        return (
            f"{task.model.state_count:,} states and {len(task.model.objectives)} objectives, whose conflict Γ is "
            f"{task.conflict:.3f}; horizon {task.horizon:,}, discount {task.discount:g}. The score is w·J, {weights}, "
            "where J is the discounted return vector. It is exact for tabular agents, and otherwise sampled from "
            f"{self.episodes:,} episodes."
        )

    def is_exact(self, agent: Predictor) -> bool:
        return acts_as(agent, WeightedAgent)

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        weights = self.task.scored_weights
        if acts_as(runner.agent, WeightedAgent):
            returns = self._exact_returns(runner.agent)
            error = 0.0
        else:
            returns, error = self._sampled_returns(runner, seed, episodes)
        metrics = {"score": float((weights * returns).sum(axis=1).mean()), "standard_error": error}
        for objective, mean in enumerate(returns.mean(axis=0)):
            metrics[f"return_objective_{objective}"] = float(mean)
        if returns.shape[1] <= MOST_DRAWN_OBJECTIVES:
            metrics |= {return_metric(*place): float(value) for place, value in np.ndenumerate(returns)}
        return metrics

    def _exact_returns(self, agent: WeightedAgent) -> np.ndarray:
        task = self.task
        policies = (one_hot(agent.plan(weights), task.model.action_count) for weights in task.scored_weights)
        return np.array([task.planner.returns(policy) for policy in policies])

    def _sampled_returns(self, runner: EpisodeRunner, seed: int, episodes: int) -> tuple[np.ndarray, float]:
        """The mean return vector for each of the weights, and the score's standard error."""
        weights = self.task.scored_weights
        repeats = math.ceil(episodes / len(weights))
        played = sampling.play(runner, seed, repeats * len(weights), self.task.discount, np.tile(weights, (repeats, 1)))
        returns = played.returns.reshape(repeats, *weights.shape)
        scores = (returns * weights).sum(axis=2).mean(axis=1)
        return returns.mean(axis=0), self.summarise(scores)["standard_error"]

    def reference(self) -> Reference:
        task = self.task
        utilities = [weights @ task.planner.optimal_returns(weights) for weights in task.scored_weights]
        details: dict[str, Any] = {"objectives": list(task.model.objectives), "conflict": task.conflict}
        if 1 < len(task.model.objectives) <= MOST_DRAWN_OBJECTIVES:
            details["coverage_set"] = coverage_set(task, _DRAWN_TOLERANCE, _DRAWN_SOLVES).tolist()
        return Reference(float(np.mean(utilities)), "optimum", "Backward induction for each of the weights.", details)

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.objectives.figures import front_figure

        if reference is None or "coverage_set" not in reference.details:
            return {}
        return {"front": front_figure(reference.details["objectives"], reference.details["coverage_set"], agents)}
