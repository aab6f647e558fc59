"""Scoring in ad-hoc teamwork: the team's return beside held-out partners, over the number of controlled seats."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.teamwork.coin import Coin
from decisiongym.core.partner import SPLITS, pool_of
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.envs.teamwork.bit_game.rules import PRIZE
from decisiongym.envs.teamwork.bit_game.task import BitGame
from decisiongym.envs.teamwork.task import Teamwork
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.cross_play import returns_by_partner
from decisiongym.evaluation.scoring import Evaluation, Metrics, standard_error
from decisiongym.loading.agents import agent_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HELD_OUT, _TRAINING, _BY_COUNT = "with ", "trained with ", "return_n"


class AdHocReturn(Evaluation):
    """Every partner and every number of controlled seats gets the same number of episodes. Policies sample."""

    score_name = "Held-out team return"
    task: Teamwork

    def __init__(self, task: Task, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        self._counts = sorted(set(self.task.controlled_counts))
        self.columns = {"training_partners": "Training partners"}
        self.columns |= {f"{_BY_COUNT}{count}": f"N = {count}" for count in self._counts[:4]}

    @property
    def episodes(self) -> int:
        return self.settings.episodes or 1200

    def describe(self) -> str:
        return (
            f"The agent holds N of the {self.task.team_size} seats, and one team of partners the rest. The score is "
            f"the team's mean return over N = {', '.join(map(str, self._counts))} and over the test pool "
            f"({', '.join(partner.label for partner in self.task.pool)}), in about {self.episodes:,} episodes, with "
            "policies sampling. The same is measured with the training pool."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        familiar = EpisodeRunner(runner.agent, runner.task.replace(split="train"), runner.wrap)
        held_out, training = (returns_by_partner(one, seed, episodes) for one in (runner, familiar))
        return {
            "score": float(held_out.mean()),
            "standard_error": standard_error(held_out.mean(axis=(1, 2))),
            "training_partners": float(training.mean()),
            **{f"{_BY_COUNT}{count}": float(held_out[:, place].mean()) for place, count in enumerate(self._counts)},
            **{_TRAINING + label: float(training[..., place].mean()) for place, label in enumerate(familiar.labels)},
            **{_HELD_OUT + label: float(held_out[..., place].mean()) for place, label in enumerate(runner.labels)},
        }

    def reference(self) -> Reference:
        if isinstance(self.task, BitGame):
            return self._bit_bound()
        seed, scores = derive_seed(0, "the best scripted team"), {}
        for split in SPLITS:
            for style in pool_of(None, split, self.task.default_partners):
                runner = self.runner(agent_of(style, self.task))
                scores[style.label] = float(returns_by_partner(runner, seed, 4 * self.episodes).mean())
        best = max(scores, key=scores.__getitem__)
        how = f"The best of {len(scores)} scripted teams in the controlled seats: {best}. A learner may pass it."
        return Reference(scores[best], "best-known", how, {})

    def _bit_bound(self) -> Reference:
        most, partners = PRIZE * self.task.horizon, [agent_of(one, self.task) for one in self.task.pool]
        if not all(isinstance(partner, Coin) for partner in partners):
            return Reference(most, "bound", "The prize at every step.", {})
        # The controlled seats win with no 1 if the k coins show one, and with one 1 if they show none.
        chances = [
            max(coins * p * (1 - p) ** max(coins - 1, 0), (1 - p) ** coins)
            for p in (partner.settings.probability for partner in partners)
            for coins in (self.task.seats - count for count in self._counts)
        ]
        how = "What seats that knew one another and the partners' odds would earn."
        return Reference(most * float(np.mean(chances)), "bound", how, {})

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"partner": 0, "num_controlled": self._counts[-1]}, f"beside {self.task.pool[0].label}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        scored = {label: runs for label, runs in agents.items() if runs}
        return {"by-count": _by_count(agents), "cross-play": _cross_play(scored)} if scored else {}


def _by_count(agents: Mapping[str, Sequence[Metrics]]) -> "Figure":
    from decisiongym.evaluation.charts import plot_points
    from decisiongym.viz.charts import add_legend, new_axes, new_figure

    names = [name for name in next(runs for runs in agents.values() if runs)[0] if name.startswith(_BY_COUNT)]
    counts, figure = [int(name.removeprefix(_BY_COUNT)) for name in names], new_figure(5.6, 3.2 + 0.09 * len(agents))
    axes = new_axes(figure, "Controlled seats, N", "Held-out team return")
    axes.set(xticks=counts, xlim=(counts[0] - 0.5, counts[-1] + 0.5))
    axes.grid(visible=False, axis="x")
    legend = [
        (plot_points(axes, counts, [[run[name] for name in names] for run in runs], index, len(agents)), label)
        for index, (label, runs) in enumerate(agents.items())
        if runs
    ]
    add_legend(figure, legend)
    return figure


def _cross_play(agents: Mapping[str, Sequence[Metrics]]) -> "Figure":
    from decisiongym.evaluation.charts import matrix_figure

    names = [name for name in next(iter(agents.values()))[0] if name.startswith((_TRAINING, _HELD_OUT))]
    means = np.array([[np.mean([run[name] for run in runs]) for name in names] for runs in agents.values()])
    labels = [name.removeprefix(_TRAINING).removeprefix(_HELD_OUT) for name in names]
    familiar = sum(name.startswith(_TRAINING) for name in names)
    return matrix_figure(means, list(agents), labels, "Cross-play: training partners | held-out partners", familiar)
