"""Scoring in multi-environment POMDPs: the worst start's expected discounted return."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.mepomdp.policy import Limits, Policy
from decisiongym.agents.mepomdp.solution import STOPS, solve
from decisiongym.core.agent import Predictor
from decisiongym.core.options import Count, option
from decisiongym.core.reference import Reference
from decisiongym.envs.mepomdp.task import ModelTask
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_EPISODES_IN_ALL, _FEWEST_EPISODES = 40_000, 1_000
_MOST_LABELS = 12


@dataclass(frozen=True)
class WorstStartSettings(Limits):
    episodes: Count | None = option(None, "Episodes from each start. None: 40,000 in all, and 1,000 or more each.")


class WorstStart(Evaluation):
    """Exact for solver policies. Other agents are run from each start in turn, policy-gradient ones sampling."""

    Settings = WorstStartSettings
    score_name = "Worst-start return"
    columns = MappingProxyType({"mean_return": "Mean over starts"})
    task: ModelTask

    @property
    def episodes(self) -> int:
        return self.settings.episodes or max(_EPISODES_IN_ALL // len(self.task.model.start_names), _FEWEST_EPISODES)

    def describe(self) -> str:
        model = self.task.model
        return (
            f"{len(model.states):,} states, {len(model.actions):,} actions, {len(model.observations):,} observations "
            f"and {len(model.start_names):,} start{'s' * (len(model.start_names) > 1)}; horizon {self.task.horizon:,}, "
            f"discount {self.task.discount:g}. The score is the expected discounted return from the agent's worst "
            "start: exact for solver policies, and otherwise the least of the starts' means over "
            f"{self.episodes:,} episodes each, which is slightly low where starts tie. "
            "A learner with the belief wrapper among its settings sees the posterior that the model gives."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        starts = len(self.task.model.start_names)
        if isinstance(runner.agent, Policy):
            means, error = runner.agent.exact_values(self.task), 0.0
        else:
            options = {"start": np.arange(episodes * starts) % starts}
            returns = sample_returns(runner, seed, episodes * starts, self.task.discount, options).reshape(-1, starts)
            means = returns.mean(axis=0)
            error = standard_error(returns[:, means.argmin()])
        return {
            "score": float(means.min()),
            "standard_error": error,
            "mean_return": float(means.mean()),
            **{f"return_start_{start}": float(mean) for start, mean in enumerate(means)},
        }

    def reference(self) -> Reference:
        solution = solve(self.task.model, self.task.horizon, self.task.discount, **self.settings.for_solve())
        if solution.stopped == "interrupt":
            raise KeyboardInterrupt
        details = {"starts": list(self.task.model.start_names), "worst_case": solution.worst_case.tolist()}
        if solution.stopped is None:
            return Reference(solution.value, "optimum", "Solved exactly by column generation.", details)
        how = f"Column generation {STOPS[solution.stopped]}: the optimum is {solution.lower:.6g} or more."
        return Reference(solution.upper, "bound", how, details)

    def is_exact(self, agent: Predictor) -> bool:
        return isinstance(agent, Policy)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"start": int(np.argmin(_by_start(metrics)))}, "from its worst start"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.evaluation.charts import plot_points
        from decisiongym.viz.charts import INK, add_legend, literal, new_axes, new_figure

        figure, legend, count = new_figure(), [], 0
        axes = new_axes(figure, "Start", "Expected return")
        axes.set_title("Return from each start", loc="left", size=10.5)
        for index, (label, runs) in enumerate(agents.items()):
            if runs:
                by_start = [_by_start(metrics) for metrics in runs]
                count = len(by_start[0])
                legend.append((plot_points(axes, range(count), by_start, index, len(agents)), label))
        if not legend:
            return {"scores": None}
        axes.grid(visible=False, axis="x")
        axes.set_xlim(-0.5, count - 0.5)
        if count <= _MOST_LABELS:
            for start in range(1, count, 2):
                axes.axvspan(start - 0.5, start + 0.5, color=INK, alpha=0.04, linewidth=0)
            names = reference.details["starts"] if reference else map(str, range(count))
            slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if count > 4 else {}
            axes.set_xticks(range(count), [literal(name[-24:]) for name in names], **slant)
        if reference:
            legend.append((axes.axhline(reference.value, color=INK, linestyle="--", linewidth=1), reference.kind))
        add_legend(figure, legend)
        return {"scores": figure}


def _by_start(metrics: Metrics) -> list[float]:
    return [value for name, value in metrics.items() if name.startswith("return_start_")]
