"""What a comparison's stored results add up to."""

import functools
import itertools
import math
import statistics
from dataclasses import dataclass
from typing import Any, TypedDict, cast

from decisiongym.core.reference import Reference
from decisiongym.evaluation.statistics import Estimate, across_environments, can_tell_apart, estimate
from decisiongym.experiments.execution.records import (
    AgentManifest,
    EnvManifest,
    ReferenceResult,
    Result,
    RunResult,
    TuningResult,
)
from decisiongym.experiments.execution.store import Store

_NOT_FINISHED = "not finished, or its file is damaged: run compare again"
_KINDS_FROM_STRONGEST = ("optimum", "bound", "best-known")
_LEAST_RELATIVE_SCALE = 1e-6


class FailedRun(TypedDict):
    """A job that gave no result. A reference's has the agent "reference" and no seed."""

    env: str
    agent: str
    seed: int | None
    error: str
    traceback: str


@dataclass(frozen=True)
class AgentResults:
    """The results of one agent in one environment."""

    label: str
    settings: dict[str, Any]
    runs: dict[int, RunResult]
    """The finished runs, by seed."""
    tuning: TuningResult | None = None
    """The result of its search, if it had one."""

    def values(self, metric: str) -> dict[int, float]:
        """A metric by seed, for the seeds where it is defined."""
        found = {seed: run["metrics"].get(metric, math.nan) for seed, run in self.runs.items()}
        return {seed: value for seed, value in found.items() if math.isfinite(value)}

    def estimate(self, metric: str = "score") -> Estimate | None:
        """A metric's mean and interval over the seeds, or None if no run has it."""
        values = list(self.values(metric).values())
        return estimate(values) if values else None

    @property
    def privileged(self) -> bool:
        """Whether it used what the problem hides."""
        return any(run.get("privileged") for run in self.runs.values())

    @property
    def uses_model(self) -> bool:
        """Whether it planned with the task's model."""
        return any(run.get("uses_model") for run in self.runs.values())

    @property
    def was_resumed(self) -> bool:
        """Whether a run went on from a checkpoint."""
        return any(run.get("resumed_from") for run in self.runs.values())

    @property
    def is_exact(self) -> bool:
        """Whether its score was computed rather than sampled, and is the same for every seed."""
        scores = set(self.values("score").values())
        return len(scores) == 1 and any(run.get("exact") for run in self.runs.values())

    @property
    def notes(self) -> dict[str, list[int]]:
        """Each note that the agent left, with the seeds of the runs that left it."""
        seeds_by_note: dict[str, list[int]] = {}
        for seed, run in self.runs.items():
            if run.get("note"):
                seeds_by_note.setdefault(run["note"], []).append(seed)
        return seeds_by_note

    @property
    def animated_run(self) -> RunResult | None:
        """The run that drew an episode, if any."""
        return next((run for run in self.runs.values() if run.get("animation")), None)

    @property
    def mean_steps(self) -> float:
        """The steps that a run learned for."""
        return sum(run["steps"] for run in self.runs.values()) / max(len(self.runs), 1)

    @property
    def mean_learning_seconds(self) -> float:
        """The time that a run learned for."""
        return sum(run["learning_seconds"] for run in self.runs.values()) / max(len(self.runs), 1)


@dataclass(frozen=True)
class EnvResults:
    """The results of all agents in one environment."""

    manifest: EnvManifest
    reference: Reference | None
    random_score: float | None
    """The score of random play."""
    agents: list[AgentResults]

    @property
    def name(self) -> str:
        """What the experiment calls the environment."""
        return self.manifest["name"]

    @property
    def left_out(self) -> dict[str, str]:
        """The labels of agents that could not run, each with the extra that it needs."""
        return self.manifest.get("left_out", {})

    @property
    def has_scale(self) -> bool:
        """Whether its scores can be normalised."""
        return self.normalised(0) is not None

    def normalised(self, score: float) -> float | None:
        """The score on a scale with random play at 0 and the reference at 1. None unless the reference is higher."""
        if self.reference is None or self.random_score is None:
            return None
        scale = self.reference.value - self.random_score
        if scale > _LEAST_RELATIVE_SCALE * max(abs(self.random_score), 1):
            return (score - self.random_score) / scale
        return None

    def by_role(self) -> dict[str, AgentResults]:
        """Its agents as the summary across environments knows them: by their roles, or with none by their labels."""
        by_label = {agent.label: agent for agent in self.agents}
        roles = self.manifest.get("roles")
        if not roles:
            return by_label
        return {role: by_label[label] for role, label in roles.items() if label in by_label}

    def ranked(self) -> list[AgentResults]:
        """Its agents with the best score first, and those with no finished run last."""

        def rank(agent: AgentResults) -> float:
            score = agent.estimate()
            return -score.mean if score else math.inf

        return sorted(self.agents, key=rank)

    def undecided(self) -> list[tuple[str, str]]:
        """The labels of neighbours in the ranking whose order these seeds do not settle."""
        scored = [agent for agent in self.ranked() if agent.estimate()]
        return [
            (better.label, worse.label)
            for better, worse in itertools.pairwise(scored)
            if can_tell_apart(better.values("score"), worse.values("score")) is False
        ]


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

    @functools.cached_property
    def overall(self) -> dict[str, Estimate]:
        """Normalised scores across ``scaled_envs`` by role, the best first, for the roles that ran in all of them."""
        envs = self.scaled_envs
        if len(envs) < 2:
            return {}
        strata: dict[str, list[list[float]]] = {}
        for env in envs:
            for role, agent in env.by_role().items():
                normalised = [env.normalised(score) for score in agent.values("score").values()]
                scores = [score for score in normalised if score is not None]
                if scores:
                    strata.setdefault(role, []).append(scores)
        estimates = {role: across_environments(scores) for role, scores in strata.items() if len(scores) == len(envs)}
        return dict(sorted(estimates.items(), key=lambda item: -item[1].mean))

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
        return document


def _json_rows(env: EnvResults) -> list[dict[str, Any]]:
    rows = []
    for agent in env.agents:
        score = agent.estimate()
        if score is None:
            continue
        rows.append(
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
        )
    return rows


def summarise(store: Store) -> Summary:
    """Read a comparison's manifest, and the results that it names."""
    manifest = store.read_manifest()
    reader = _ResultReader(store, manifest["seeds"])
    envs = [reader.read_env(env) for env in manifest["envs"]]
    return Summary(manifest["title"], manifest["seeds"], envs, reader.failed, reader.versions)


class _ResultReader:
    """Reads results from a store, and meanwhile collects the failures and the packages' versions."""

    def __init__(self, store: Store, seeds: list[int]) -> None:
        self._store = store
        self._seeds = seeds
        self.failed: list[FailedRun] = []
        self.versions: dict[str, list[str]] = {}

    def read_env(self, env: EnvManifest) -> EnvResults:
        """The results of one environment. Where each seed has its own task, the ends of the scale are means."""
        names = [env["reference"], *env.get("other_references", ())]
        results = [self._read(name, env["name"], "reference", None) for name in names]
        reference = None
        random_score = None
        if None not in results:
            scales = cast(list[ReferenceResult], results)
            reference = _mean_reference(scales)
            random_score = statistics.fmean(scale["random"] for scale in scales)
        agents = [self._read_agent(agent, env["name"]) for agent in env["agents"]]
        return EnvResults(env, reference, random_score, agents)

    def _read_agent(self, agent: AgentManifest, env_name: str) -> AgentResults:
        runs = {}
        for seed, name in zip(self._seeds, agent["runs"], strict=True):
            result = self._read(name, env_name, agent["label"], seed)
            if result is not None:
                runs[seed] = cast(RunResult, result)
        # A search that failed is not listed, since each of the agent's runs is, with the same error.
        search = self._store.read(agent["tuned"]) if "tuned" in agent else None
        if search is None or "error" in search:
            return AgentResults(agent["label"], agent["settings"], runs)
        tuning = cast(TuningResult, search)
        return AgentResults(agent["label"], agent["settings"] | tuning["trials"][0]["settings"], runs, tuning)

    def _read(self, name: str, env_name: str, label: str, seed: int | None) -> Result | None:
        """A job's result, or None after noting that it has none."""
        result = self._store.read(name) or {"error": _NOT_FINISHED}
        if "error" in result:
            traceback = result.get("traceback", "")
            self.failed.append(
                FailedRun(env=env_name, agent=label, seed=seed, error=result["error"], traceback=traceback)
            )
            return None
        for package, version in result["versions"].items():
            self.versions[package] = sorted({*self.versions.get(package, ()), version})
        return result


def _mean_reference(results: list[ReferenceResult]) -> Reference | None:
    """The mean of several tasks' references. It is of the weakest kind among them, and None if a task has none."""
    references = []
    for result in results:
        if not result["reference"]:
            return None
        references.append(Reference(**result["reference"]))
    weakest = max(references, key=lambda reference: _KINDS_FROM_STRONGEST.index(reference.kind))
    values = [reference.value for reference in references]
    if len(set(values)) == 1:
        return weakest
    how = f"The mean over the seeds' tasks. For one of them: {weakest.how}"
    return weakest._replace(value=statistics.fmean(values), how=how)
