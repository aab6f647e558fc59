"""Scoring in ad-hoc teamwork: the team's return beside held-out partners, over the number of controlled seats."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.agents.teamwork.coin import Coin
from decisiongym.benchmarks.teamwork.metrics import BY_COUNT, BY_HELD_OUT_PARTNER, BY_TRAINING_PARTNER
from decisiongym.core.partner import SPLITS, pool_of
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.envs.teamwork.bit_game.rules import PRIZE
from decisiongym.envs.teamwork.bit_game.task import BitGame
from decisiongym.envs.teamwork.foraging.task import Foraging
from decisiongym.envs.teamwork.task import Teamwork
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.evaluation.cross_play import returns_by_partner
from decisiongym.evaluation.scoring import METRIC_RANGES, Evaluation, EvaluationSettings, Metrics, standard_error
from decisiongym.loading.agents import agent_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DEFAULT_EPISODES = 1200
_REFERENCE_FACTOR = 4  # A scripted team is measured on this many times the episodes of a score.
_MOST_COUNT_COLUMNS = 4


class AdHocReturn(Evaluation[Teamwork, EvaluationSettings]):
    """Every partner and every number of controlled seats gets the same number of episodes. Policies sample."""

    Settings = EvaluationSettings
    score_name = "Held-out team return"

    def __init__(self, task: Teamwork, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task, split, **settings)
        self._counts = sorted(set(self.task.controlled_counts))
        count_columns = {f"{BY_COUNT}{count}": f"N = {count}" for count in self._counts[:_MOST_COUNT_COLUMNS]}
        self.columns = {"training_partners": "Training partners", **count_columns}

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES

    def describe(self) -> str:
        counts = ", ".join(map(str, self._counts))
        partners = ", ".join(partner.label for partner in self.task.pool)
        return (
            f"The agent holds N of the {self.task.team_size} seats, and one team of partners the rest. The score is "
            f"the team's mean return over N = {counts} and over the test pool ({partners}), in about "
            f"{self.episodes:,} episodes, with policies sampling. The same is measured with the training pool."
        )

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        training_runner = EpisodeRunner(runner.agent, runner.task.replace(split="train"), runner.wrap)
        # Both are (repeats, numbers of controlled seats, partners).
        held_out = returns_by_partner(runner, seed, episodes)
        training = returns_by_partner(training_runner, seed, episodes)
        metrics = {
            "score": float(held_out.mean()),
            "standard_error": standard_error(held_out.mean(axis=(1, 2))),
            "training_partners": float(training.mean()),
        }
        for index, count in enumerate(self._counts):
            metrics[f"{BY_COUNT}{count}"] = float(held_out[:, index].mean())
        for index, label in enumerate(training_runner.labels):
            metrics[BY_TRAINING_PARTNER + label] = float(training[..., index].mean())
        for index, label in enumerate(runner.labels):
            metrics[BY_HELD_OUT_PARTNER + label] = float(held_out[..., index].mean())
        return metrics

    def reference(self) -> Reference:
        if isinstance(self.task, BitGame):
            return self._bit_game_bound()
        return self._best_scripted_team()

    def _best_scripted_team(self) -> Reference:
        """Score each of the task's own partners, of every split, as if it were the agent."""
        seed = derive_seed(0, "the best scripted team")
        scores = {}
        for split in SPLITS:
            for partner in pool_of(None, split, self.task.default_partners):
                runner = self.runner(agent_of(partner, self.task))
                returns = returns_by_partner(runner, seed, _REFERENCE_FACTOR * self.episodes)
                scores[partner.label] = float(returns.mean())
        best = max(scores, key=lambda label: scores[label])
        how = f"The best of {len(scores)} scripted teams in the controlled seats: {best}. A learner may pass it."
        details = {METRIC_RANGES: {"*": [0.0, 1.0]}} if isinstance(self.task, Foraging) else {}
        return Reference(scores[best], "best-known", how, details)

    def _bit_game_bound(self) -> Reference:
        perfect_return = PRIZE * self.task.horizon
        details = {METRIC_RANGES: {"*": [0.0, perfect_return]}}
        chances = []
        for partner in self.task.pool:
            agent = agent_of(partner, self.task)
            if not isinstance(agent, Coin):
                return Reference(perfect_return, "bound", "The prize at every step.", details)
            for count in self._counts:
                chances.append(_best_chance(self.task.seats - count, agent.settings.probability))
        how = "What seats that knew one another and the partners' odds would earn."
        return Reference(perfect_return * float(np.mean(chances)), "bound", how, details)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"partner": 0, "num_controlled": self._counts[-1]}, f"beside {self.task.pool[0].label}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        if not any(agents.values()):
            return {}
        from decisiongym.benchmarks.teamwork.figures import by_count_figure, cross_play_figure

        within = AdHocReturn.range_of("score", reference)
        return {"by-count": by_count_figure(agents, within), "cross-play": cross_play_figure(agents)}


def _best_chance(coins: int, probability: float) -> float:
    """Return the best chance of the bit game's prize beside this many coins, which each show 1 with ``probability``.

    The controlled seats win by picking no 1 if the coins show exactly one, and by picking one if they show none.
    """
    exactly_one = coins * probability * (1 - probability) ** max(coins - 1, 0)
    none = (1 - probability) ** coins
    return max(exactly_one, none)
