"""What a comparison's stored results add up to."""

import functools
import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from decisiongym.evaluation.statistics import Estimate, Strata, across_environments, performance_profile
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.report.reading import FailedRun, ResultReader
from decisiongym.experiments.report.results import AgentResults, EnvResults, Pair, improvements_among

# A performance profile covers the normalised scores that occur, and always 0 to 1, but no more than this.
_PROFILE_RANGE = (-1, 2)
_THRESHOLDS_PER_UNIT = 50


@dataclass(frozen=True)
class Summary:
    """The results of a whole comparison."""

    title: str
    seeds: list[int]
    envs: list[EnvResults]
    failed: list[FailedRun]
    versions: dict[str, list[str]]
    """For each package, the versions that the jobs ran with."""

    @property
    def scaled_envs(self) -> list[EnvResults]:
        """The environments whose scores can be normalised."""
        return [env for env in self.envs if env.has_scale]

    @property
    def pooled_envs(self) -> list[EnvResults]:
        """The environments behind ``improvements``: those of ``overall``, or where there is none, all of them."""
        return self.scaled_envs if self.overall else self.envs

    @property
    def has_several_runs(self) -> bool:
        """Whether an agent can have more than one score, without which a share of its runs says nothing."""
        return len(self.seeds) > 1 or len(self.envs) > 1

    @functools.cached_property
    def _normalised(self) -> dict[str, Strata]:
        return _scores_by_role(self.scaled_envs, EnvResults.normalised_scores)

    @functools.cached_property
    def overall(self) -> dict[str, Estimate]:
        """Normalised scores across ``scaled_envs`` by role, the best first, for the roles that ran in all of them."""
        if len(self.scaled_envs) < 2:
            return {}
        estimates = {role: across_environments(scores) for role, scores in self._normalised.items()}
        return dict(sorted(estimates.items(), key=lambda item: -item[1].mean))

    @functools.cached_property
    def leaders(self) -> list[tuple[EnvResults, AgentResults]]:
        """The leaders of each of ``scaled_envs``. They sum up several environments where ``overall`` cannot."""
        if len(self.scaled_envs) < 2 or self.overall:
            return []
        return [(env, agent) for env in self.scaled_envs for agent in env.leaders()]

    @functools.cached_property
    def thresholds(self) -> list[float]:
        """The normalised scores at which the performance profiles are taken."""
        scores = [score for strata in self._normalised.values() for stratum in strata for score in stratum]
        least = max(min([0, *scores]), _PROFILE_RANGE[0])
        greatest = min(max([1, *scores]), _PROFILE_RANGE[1])
        first = math.floor(least * _THRESHOLDS_PER_UNIT) - 1
        last = math.ceil(greatest * _THRESHOLDS_PER_UNIT) + 1
        return [step / _THRESHOLDS_PER_UNIT for step in range(first, last + 1)]

    @functools.cached_property
    def profiles(self) -> dict[str, list[Estimate]]:
        """For each role that ran in all ``scaled_envs``, the share of its runs above each of ``thresholds``."""
        if not self.has_several_runs:
            return {}
        return {role: performance_profile(scores, self.thresholds) for role, scores in self._normalised.items()}

    @functools.cached_property
    def improvements(self) -> dict[Pair, Estimate]:
        """The probability that one role improves on another, among those that ran in all ``pooled_envs``."""
        if not self.has_several_runs:
            return {}
        if len(self.envs) == 1:
            return self.envs[0].improvements
        scores = _scores_by_role(self.pooled_envs, EnvResults.comparable_scores)
        ranking = self.overall or sorted(scores, key=self._mean_place)
        return improvements_among({role: scores[role] for role in ranking})

    def _mean_place(self, role: str) -> float:
        return statistics.fmean(env.ranked().index(env.by_role()[role]) for env in self.envs)

    @property
    def warnings(self) -> list[dict[str, Any]]:
        """Each warning, with the environment, the agent and the seeds that it is about."""
        return [
            {"env": env.name, "agent": agent.label, "seeds": seeds, "warning": warning}
            for env in self.envs
            for agent in env.agents
            for warning, seeds in agent.warnings.items()
        ]

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """What ``--json`` prints. An agent with no finished run has no row."""
        document = {
            "rows": [row for env in self.envs for row in _json_rows(env)],
            "failed": [dict(failure) for failure in self.failed],
        }
        left_out = [
            {"env": env.name, "agent": label, "extra": extra}
            for env in self.envs
            for label, extra in env.left_out.items()
        ]
        if left_out:
            document["left_out"] = left_out
        if self.warnings:
            document["warnings"] = self.warnings
        return document


def _scores_by_role(
    envs: Sequence[EnvResults], scores_of: Callable[[EnvResults, AgentResults], list[float]]
) -> dict[str, Strata]:
    """The scores in each environment, for the roles that have some in all of them."""
    strata: dict[str, list[list[float]]] = {}
    for env in envs:
        for role, agent in env.by_role().items():
            strata.setdefault(role, []).append(scores_of(env, agent))
    return {role: scores for role, scores in strata.items() if len(scores) == len(envs) and all(scores)}


def _json_rows(env: EnvResults) -> list[dict[str, Any]]:
    rows = []
    for agent in env.agents:
        score = env.score_of(agent)
        if score is None:
            continue
        reference = env.reference_of(agent)
        rows.append(
            {
                "env": env.name,
                "agent": agent.label,
                "seeds": len(agent.values("score")),
                "score": score.mean,
                "low": score.low,
                "high": score.high,
                "reference": reference.value if reference else None,
                "reference_kind": reference.kind if reference else None,
            }
        )
    return rows


def summarise(store: Store) -> Summary:
    """Read a comparison's manifest, and the results that it names."""
    reader = ResultReader(store)
    manifest = reader.manifest
    envs = [reader.read_env(env) for env in manifest["envs"]]
    return Summary(manifest["title"], manifest["seeds"], envs, reader.failed, reader.versions)
