"""The Evaluation of ``BayesBandit-v0``, in which every episode has means of its own."""

import math
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING

from decisiongym.core.reference import Reference
from decisiongym.envs.causal.bayes import BayesBandit
from decisiongym.envs.causal.bayes_optimum import MOST_STATES, bayes_optimum, is_solvable
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.scoring import Evaluation, EvaluationSettings, Metrics

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EPISODES = 10_000


class BayesRegret(Evaluation[BayesBandit, EvaluationSettings]):
    """Minus the regret, averaged over the drawn means."""

    score_name = "Minus the regret"
    ranges = MappingProxyType({"score": (-math.inf, 0.0)})

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _EPISODES

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        regrets = self.final_states(runner, seed, episodes)["regret"]
        # An agent that keeps its best iteration also shows how the others did.
        curve = getattr(runner.agent, "validation_regrets", {})
        by_iteration = {f"validation_regret_after_{iteration}": regret for iteration, regret in curve.items()}
        return self.summarise(0 - regrets) | {"regret": float(regrets.mean())} | by_iteration

    def describe(self) -> str:
        return (
            f"Regret is the sum, over {self.task.horizon:,} rounds, of the episode's best mean less the pulled arm's. "
            f"It is averaged over {self.episodes:,} episodes for each seed, each with means of its own."
        )

    def reference(self) -> Reference:
        arms = len(self.task.arms)
        if not is_solvable(arms, self.task.horizon):
            return Reference(0.0, "bound", f"No regret at all. The optimum would take over {MOST_STATES:,} states.")
        how = "The Bayes-optimal policy's, by dynamic programming over the arms' wins and losses."
        return Reference(0 - bayes_optimum(arms, self.task.horizon).regret, "optimum", how)

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.benchmarks.causal.figures import validation_curves

        return {"iterations": validation_curves(agents, reference)}
