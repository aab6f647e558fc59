"""Reading a comparison's stored results."""

import math
import re
from collections.abc import Iterable
from typing import Any, TypedDict, cast

from decisiongym.core.reference import Reference
from decisiongym.experiments.execution.records import (
    AgentManifest,
    CrossPlayResult,
    EnvManifest,
    Manifest,
    Result,
    RunResult,
    TuningResult,
)
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.report.results import AgentResults, EnvResults, Scale

_NOT_FINISHED = "not finished, or its file is damaged: run compare again"
# Control characters, and the surrogates that stand for the bytes of a name that could not be decoded.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class FailedRun(TypedDict):
    """A job that gave no result. One that is no run has the agent "reference" or "cross-play", and no seed."""

    env: str
    agent: str
    seed: int | None
    error: str
    traceback: str


class ResultReader:
    """Reads the results that a store's manifest names, and meanwhile collects the failures and the versions.

    All text comes back printable, so that no part of a report fails on a name.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.manifest: Manifest = _printable(store.read_manifest())
        self.failed: list[FailedRun] = []
        self.versions: dict[str, list[str]] = {}

    def read_env(self, env: EnvManifest) -> EnvResults:
        """The results of one environment."""
        names = [env["reference"], *env.get("other_references", ())]
        references = {name: self._read(name, env["name"], "reference", None) for name in names}
        agents = [self._read_agent(agent, env["name"]) for agent in env["agents"]]
        cross_play = self._read(env["cross_play"], env["name"], "cross-play", None) if "cross_play" in env else None
        scales = {}
        if None not in references.values():
            scales = self._scales(env, cast(dict[str, Result], references), agents)
        return EnvResults(env, scales, agents, cast(CrossPlayResult | None, cross_play), _curve_split(agents))

    def _scales(self, env: EnvManifest, references: dict[str, Result], agents: list[AgentResults]) -> dict[int, Scale]:
        """The scale of each seed's task."""
        seeds = self.manifest["seeds"]
        if len(references) == 1:
            return dict.fromkeys(seeds, _scale(references[env["reference"]], _runs_of(agents, seeds)))
        if "references_by_seed" in env:
            by_seed = dict(zip(seeds, env["references_by_seed"], strict=True))
        else:  # The first release left it to the digests of their tasks to tell which reference is a run's.
            by_task = {result["job"]["task"]: name for name, result in references.items()}
            by_seed = {run["job"]["seed"]: by_task[run["job"]["task"]] for run in _runs_of(agents, seeds)}
        return {seed: _scale(references[name], _runs_of(agents, [seed])) for seed, name in by_seed.items()}

    def _read_agent(self, agent: AgentManifest, env_name: str) -> AgentResults:
        runs = {}
        failed_seeds = []
        for seed, name in zip(self.manifest["seeds"], agent["runs"], strict=True):
            result = self._read(name, env_name, agent["label"], seed)
            if result is None:
                failed_seeds.append(seed)
            else:
                runs[seed] = cast(RunResult, result)
        settings = agent["settings"]
        tuning = None
        # A search that failed is not listed, since each of the agent's runs is, with the same error.
        search = _printable(self._store.read(agent["tuned"])) if "tuned" in agent else None
        if search is not None and "error" not in search:
            tuning = cast(TuningResult, search)
            settings = settings | tuning["trials"][0]["settings"]
        return AgentResults(agent["label"], settings, runs, tuning, tuple(failed_seeds))

    def _read(self, name: str, env_name: str, label: str, seed: int | None) -> Result | None:
        """A job's result, or None after noting that it has none."""
        result = _printable(self._store.read(name)) or {"error": _NOT_FINISHED}
        error = result["error"] if "error" in result else _not_finite(result)
        if error is not None:
            traceback = result.get("traceback", "")
            self.failed.append(FailedRun(env=env_name, agent=label, seed=seed, error=error, traceback=traceback))
            return None
        for package, version in result["versions"].items():
            self.versions[package] = sorted({*self.versions.get(package, ()), version})
        return result


def _printable(value: Any) -> Any:
    """A copy of JSON values in which each character that cannot be shown is written as its escape."""
    if isinstance(value, str):
        return _UNPRINTABLE.sub(lambda match: ascii(match[0]).strip("'"), value)
    if isinstance(value, list):
        return [_printable(item) for item in value]
    if isinstance(value, dict):
        return {_printable(key): _printable(item) for key, item in value.items()}
    return value


def _not_finite(result: Result) -> str | None:
    """The error of a run or a reference whose score is not a finite number, or None if all is well."""
    scores = {}
    if "metrics" in result:
        scores["the score"] = result["metrics"].get("score", math.nan)
    elif "random" in result:
        scores["the score of random play"] = result["random"]
        if result["reference"]:
            scores["the reference"] = result["reference"]["value"]
    for name, score in scores.items():
        if not math.isfinite(score):
            return f"{name} is {score}, and not a finite number"
    return None


def _runs_of(agents: Iterable[AgentResults], seeds: list[int]) -> list[Result]:
    return [cast(Result, agent.runs[seed]) for agent in agents for seed in seeds if seed in agent.runs]


def _scale(result: Result, runs: list[Result]) -> Scale:
    """The scale that a reference's result gives for the runs on its task.

    Random play is scored on as many episodes as a run. So its sampling error is taken to be that of the sampled run
    whose score is nearest to its own.
    """
    reference = Reference(**result["reference"]) if result["reference"] else None
    sampled = [run["metrics"] for run in runs if not run.get("exact")]
    measured = [metrics for metrics in sampled if math.isfinite(metrics.get("standard_error", math.nan))]
    if not measured:
        return Scale(reference, result["random"])
    nearest = min(measured, key=lambda metrics: abs(metrics["score"] - result["random"]))
    return Scale(reference, result["random"], nearest["standard_error"])


def _curve_split(agents: list[AgentResults]) -> str:
    """The split of the learning curves. The first release scored them on the test split, and did not note it."""
    runs = [cast(Result, run) for agent in agents for run in agent.runs.values()]
    return "validation" if all("curve" in run["job"] for run in runs) else "test"
