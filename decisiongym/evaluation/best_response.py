"""Scoring beside trained partners: the return as a share of what each partner's best response earns."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner, parse_partner
from decisiongym.core.reference import Reference
from decisiongym.core.streams import derive_seed
from decisiongym.core.team import TeamTask
from decisiongym.core.trained_pool import BestResponse
from decisiongym.episodes.runner import EpisodeRunner, in_batches, own_rewards
from decisiongym.evaluation.cross_play import returns_by_seating, seating_options, seatings_of
from decisiongym.evaluation.scoring import METRIC_RANGES, Evaluation, EvaluationSettings, Metrics, standard_error
from decisiongym.loading.agents import agent_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BY_PARTNER = "score_with_"
"""Begins the name of the score beside one partner. The partner's label follows."""

_RETURNS = ("score", "mean_return", "worst_partner", "later", "wiped")
_DEFAULT_EPISODES = 2400
_LONGEST_CURVE_RUN = 4  # In episodes. They follow one another, so a learning curve cannot afford long runs.
_REFERENCE_REPEATS = 256  # For each partner and seating, where the stored returns do not apply.


def response_agent(agent: Network | Mapping[str, Any], task: TeamTask) -> Any:
    """Return the agent behind ``BestResponse.agent``."""
    return agent_of(parse_partner(agent), task)


class ShareOfBestResponse(Evaluation[TeamTask, EvaluationSettings]):
    """Every partner and seating gets the same number of episodes. Policies sample.

    Where a partner has no best response that earns anything, as in the training split, the score is the mean return.
    """

    Settings = EvaluationSettings

    def __init__(self, task: TeamTask, split: str = "test", /, **settings: Any) -> None:
        super().__init__(task.for_scoring().with_partners(), split, **settings)
        self._seatings = seatings_of(self.task)
        if not self._seatings:
            raise InputError(f"{task.name} is scored beside partners, so num_controlled must be below {task.team_size}")
        self._run_length = self.task.options.episodes_per_partner
        self.columns = {}
        if self._best_returns is not None:
            self.score_name = "Return ÷ best response's"
            self.columns = {"mean_return": "Return", "worst_partner": "Worst partner"}
        if self._run_length > 1:
            self.columns = {**self.columns, "later": "Later episodes", "wiped": "Wiped", "gain": "Gain"}

    @property
    def episodes(self) -> int:
        return self.settings.episodes or _DEFAULT_EPISODES

    @functools.cached_property
    def _best_returns(self) -> np.ndarray | None:
        """Each partner's best response's mean return over the seatings, or None unless all are above 0."""
        returns = []
        for partner in self.task.pool:
            if partner.response is None:
                return None
            returns.append(self._best_return(partner, partner.response))
        return np.array(returns) if min(returns) > 0 else None

    def _best_return(self, partner: Partner, response: BestResponse) -> float:
        if response.horizon == self.task.horizon:
            return float(np.mean([response.returns[seat, count - 1] for seat, count in self._seatings]))
        task = self.task.replace(partners=[partner])
        runner = EpisodeRunner(response_agent(response.agent, task), task)
        return float(returns_by_seating(runner, derive_seed(0, "best responses"), _REFERENCE_REPEATS).mean())

    def describe(self) -> str:
        measure = "its mean return, since not every partner has a best response that earns anything here"
        if self._best_returns is not None:
            measure = "its return over that of the partner's best known response, averaged over partners and seats"
        text = (
            f"The agent plays about {self.episodes:,} episodes of up to {self.task.horizon} steps beside "
            f"{len(self.task.pool)} held-out partners, with policies sampling. The score is {measure}."
        )
        if self._run_length > 1:
            text += (
                f" It keeps its memory through runs of {self._run_length} episodes with one partner. 'Later episodes' "
                "leaves out each run's first, 'Wiped' has fresh memory in each episode, and 'Gain' is their difference."
            )
        return text

    def score(self, runner: EpisodeRunner, seed: int, episodes: int) -> Metrics:
        is_full_score = episodes >= self.episodes  # A point on a learning curve needs the score alone.
        length = self._run_length if is_full_score else min(self._run_length, _LONGEST_CURVE_RUN)
        runs = math.ceil(episodes / (length * len(self._seatings) * len(self.task.pool)))
        denominators = np.ones(len(self.task.pool)) if self._best_returns is None else self._best_returns
        returns = self._play_runs(runner, seed, runs, length)
        shares = returns / denominators
        by_partner = shares.mean(axis=(0, 1, 2))
        metrics = {
            "score": float(shares.mean()),
            "standard_error": standard_error(shares.mean(axis=(0, 2, 3))),
            "mean_return": float(returns.mean()),
            "worst_partner": float(by_partner.min()),
        }
        if is_full_score and length > 1:
            fresh = returns_by_seating(runner, derive_seed(seed, "wiped"), runs * (length - 1))
            later = float(shares[1:].mean())
            wiped = float((fresh / denominators).mean())
            metrics |= {"later": later, "wiped": wiped, "gain": later - wiped}
        for label, share in zip(runner.labels, by_partner, strict=True):
            metrics[BY_PARTNER + label] = float(share)
        return metrics

    def _play_runs(self, runner: EpisodeRunner, seed: int, runs: int, length: int) -> np.ndarray:
        """Return the returns as (episodes of a run, runs, seatings, partners)."""
        options = seating_options(self.task, runs)

        def play(keys: np.ndarray, batch: slice) -> np.ndarray:
            simulator = runner.simulator(len(keys))
            first_options = {name: values[batch] for name, values in options.items()}
            returns = np.zeros((length, len(keys)))
            episode = -1
            for after in runner.play(simulator, keys, first_options, length):
                episode += not simulator.states["steps"].any()
                returns[episode] += own_rewards(simulator, after)
            return returns

        returns = np.concatenate(in_batches(runner, seed, len(options["partner"]), play), axis=1)
        return returns.reshape(length, runs, len(self._seatings), -1)

    def reference(self) -> Reference | None:
        if self._best_returns is None:
            return None
        by_partner = {}
        horizons = set()
        for partner, best_return in zip(self.task.pool, self._best_returns, strict=True):
            assert partner.response is not None
            by_partner[partner.label] = {"return": float(best_return), "response": partner.response.origin}
            horizons.add(partner.response.horizon)
        how = f"The best response found for each partner, which earns {self._best_returns.mean():.3g} on average."
        if horizons != {self.task.horizon}:
            how += " The responses were chosen at another horizon, so a learner may pass them."
        details: dict[str, Any] = {"partners": by_partner}
        if not self.task.may_lose:
            details[METRIC_RANGES] = {metric: [0.0, math.inf] for metric in _RETURNS}
        return Reference(1.0, "best-known", how, details)

    def showcase(self, metrics: Metrics) -> tuple[dict[str, Any], str]:
        return {"partner": 0, "num_controlled": self._seatings[0][1]}, f"beside {self.task.pool[0].label}"

    @staticmethod
    def plots(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> dict[str, "Figure | None"]:
        from decisiongym.evaluation.charts import matrix_figure

        scored = {label: runs for label, runs in agents.items() if runs}
        if not scored:
            return {}
        names = [name for name in next(iter(scored.values()))[0] if name.startswith(BY_PARTNER)]
        means = [[np.mean([run[name] for run in runs]) for name in names] for runs in scored.values()]
        partners = [name.removeprefix(BY_PARTNER) for name in names]
        return {"by-partner": matrix_figure(np.array(means), list(scored), partners, "Score by held-out partner")}
