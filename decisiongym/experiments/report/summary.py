"""What a comparison's stored results add up to."""

import functools
import itertools
import math
import statistics
from dataclasses import dataclass
from typing import Any

from decisiongym.core.reference import Reference
from decisiongym.evaluation.statistics import Estimate, across_environments, can_tell_apart, estimate
from decisiongym.experiments.execution.store import Store

_NOT_FINISHED = "not finished, or its file is damaged: run compare again"


@dataclass(frozen=True)
class AgentResults:
    """One agent in one environment."""

    label: str
    settings: dict[str, Any]
    runs: dict[int, dict[str, Any]]
    """The finished runs' results, by seed."""
    tuning: dict[str, Any] | None = None
    """The result of its search, if it had one."""

    def values(self, metric: str) -> dict[int, float]:
        """By seed, where the metric is defined."""
        found = {seed: run["metrics"].get(metric, math.nan) for seed, run in self.runs.items()}
        return {seed: value for seed, value in found.items() if math.isfinite(value)}

    def estimate(self, metric: str = "score") -> Estimate | None:
        """Over the seeds, or None with no finished run."""
        values = list(self.values(metric).values())
        return estimate(values) if values else None

    def first(self, field: str) -> Any:
        """A field of the first run that has it."""
        return next((run[field] for run in self.runs.values() if run.get(field)), None)

    def mean(self, field: str) -> float:
        """The mean of a field over the runs."""
        return sum(run[field] for run in self.runs.values()) / max(len(self.runs), 1)


@dataclass(frozen=True)
class EnvResults:
    """One environment."""

    about: dict[str, Any]
    """Its entry in the manifest."""
    reference: Reference | None
    random: float | None
    agents: list[AgentResults]

    @property
    def name(self) -> str:
        """As the experiment calls it."""
        return self.about["name"]

    def normalised(self, score: float) -> float | None:
        """0 at random play and 1 at the reference. None where the two cannot be told apart."""
        if self.reference is None or self.random is None:
            return None
        distance = self.reference.value - self.random
        return (score - self.random) / distance if distance > 1e-6 * max(abs(self.random), 1) else None

    def by_role(self) -> dict[str, AgentResults]:
        """Its agents as the summary across environments knows them: by their roles, or with none by their labels."""
        by_label = {agent.label: agent for agent in self.agents}
        roles = self.about.get("roles")
        return {role: by_label[label] for role, label in roles.items() if label in by_label} if roles else by_label

    def ranked(self) -> list[AgentResults]:
        """The best score first, and agents with no finished run last."""
        return sorted(self.agents, key=lambda agent: -score.mean if (score := agent.estimate()) else math.inf)

    def undecided(self) -> list[tuple[str, str]]:
        """Neighbours in the ranking whose order these seeds do not settle."""
        scored = [agent for agent in self.ranked() if agent.estimate()]
        return [
            (better.label, worse.label)
            for better, worse in itertools.pairwise(scored)
            if can_tell_apart(better.values("score"), worse.values("score")) is False
        ]


@dataclass(frozen=True)
class Summary:
    """A whole comparison."""

    title: str
    seeds: list[int]
    envs: list[EnvResults]
    failed: list[dict[str, Any]]
    versions: dict[str, list[str]]

    @functools.cached_property
    def overall(self) -> dict[str, Estimate]:
        """Normalised scores across ``scaled_envs``, best first, for the agents that ran in all of them."""
        strata: dict[str, list[Any]] = {}
        for env in self.scaled_envs:
            for role, agent in env.by_role().items():
                if scores := [env.normalised(score) for score in agent.values("score").values()]:
                    strata.setdefault(role, []).append(scores)
        count = len(self.scaled_envs)
        found = {label: across_environments(scores) for label, scores in strata.items() if len(scores) == count > 1}
        return dict(sorted(found.items(), key=lambda item: -item[1].mean))

    @property
    def scaled_envs(self) -> list[EnvResults]:
        """Those whose scores can be normalised."""
        return [env for env in self.envs if env.normalised(0) is not None]

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """What ``--json`` prints. An agent with no finished run has no row."""
        rows = [
            {
                "env": env.name,
                "agent": agent.label,
                "seeds": len(agent.values("score")),
                "score": score.mean,
                "low": score.low,
                "high": score.high,
                "reference": env.reference.value if env.reference else None,
                "reference_kind": env.reference.kind if env.reference else None,
            }
            for env in self.envs
            for agent in env.agents
            if (score := agent.estimate())
        ]
        left_out = [
            {"env": env.name, "agent": label, "extra": extra}
            for env in self.envs
            for label, extra in env.about.get("left_out", {}).items()
        ]
        return {"rows": rows, "failed": self.failed} | ({"left_out": left_out} if left_out else {})


def summarise(store: Store) -> Summary:
    """Read the manifest and the results that it names."""
    manifest = store.read_manifest()
    failed: list[dict[str, Any]] = []
    versions: dict[str, list[str]] = {}

    def finished(name: str, **which: Any) -> dict[str, Any] | None:
        result = store.read(name) or {"error": _NOT_FINISHED}
        if "error" in result:
            failed.append({**which, "error": result["error"], "traceback": result.get("traceback", "")})
            return None
        for package, version in result["versions"].items():
            versions[package] = sorted({*versions.get(package, ()), version})
        return result

    envs = []
    for about in manifest["envs"]:
        names = [about["reference"], *about.get("other_references", ())]
        scales = [finished(name, env=about["name"], agent="reference", seed=None) or {} for name in names]
        agents = []
        for agent in about["agents"]:
            runs = {
                seed: result
                for seed, name in zip(manifest["seeds"], agent["runs"], strict=True)
                if (result := finished(name, env=about["name"], agent=agent["label"], seed=seed))
            }
            tuning = store.read(agent["tuned"]) if "tuned" in agent else None
            tuning = tuning if tuning and "error" not in tuning else None
            settings = agent["settings"] | (tuning["trials"][0]["settings"] if tuning else {})
            agents.append(AgentResults(agent["label"], settings, runs, tuning))
        envs.append(EnvResults(about, *_mean_scale(scales), agents))
    return Summary(manifest["title"], manifest["seeds"], envs, failed, versions)


def _mean_scale(scales: list[dict[str, Any]]) -> tuple[Reference | None, float | None]:
    """The reference and random play's score; where each seed has its own task, their means."""
    floor = statistics.fmean(scale["random"] for scale in scales) if all(scales) else None
    if not all(scale.get("reference") for scale in scales):
        return None, floor
    references = [Reference(**scale["reference"]) for scale in scales]
    weakest = max(references, key=lambda reference: ("optimum", "bound", "best-known").index(reference.kind))
    if len(values := [reference.value for reference in references]) == values.count(weakest.value):
        return weakest, floor
    how = f"The mean over the seeds' tasks. For one of them: {weakest.how}"
    return weakest._replace(value=statistics.fmean(values), how=how), floor
