"""The job that searches an agent's settings."""

import functools
import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments import seeds
from decisiongym.experiments.config.search import Search
from decisiongym.experiments.execution.jobs import AgentJob, Plan, RunPart, check_finite, seeded_for
from decisiongym.experiments.execution.records import Failure, Trial, TuningResult
from decisiongym.experiments.training import Training


@dataclass(frozen=True)
class TuningJob(AgentJob):
    """Searches an agent's settings, on the validation split and with seeds that no run has.

    Each trial is a part of its own, so one that raises, hangs or kills its worker costs no other.
    """

    trial: int = 0
    trial_settings: dict[str, Any] = field(default_factory=dict)

    def plan(self) -> Plan:
        assert self.spec.search is not None
        return functools.partial(_run_trials, self.spec.search)

    def run(self) -> dict[str, float]:
        """Train and score one trial."""
        began = time.perf_counter()
        task = self.task.for_tuning()
        evaluation = evaluation_class(task.setting)(task, "validation", **self.evaluation_settings)
        seed = seeds.trial_seed(self.trial)
        with seeded_for(self.spec.source, task, seed):
            training = Training(self.spec.build(task, seed, self.trial_settings), self.spec.steps)
            training.run()
        score = evaluation.score(evaluation.runner(training.agent), seeds.VALIDATION_SEED, evaluation.episodes)["score"]
        check_finite(score)
        return {"score": float(score), "steps": training.progress.steps, "seconds": time.perf_counter() - began}


def _run_trials(search: Search, run_part: RunPart) -> TuningResult | Failure:
    """Run the search's trials. It fails only if all of them do."""
    results: list[Mapping[str, Any]] = []

    def score(settings: dict[str, Any], number: int) -> float:
        results.append(run_part({"trial": number, "trial_settings": settings}))
        return results[-1].get("score", -math.inf)

    trials: list[Trial] = []
    for tried, result in zip(search.run(score, seeds.SAMPLER_SEED), results, strict=True):
        trials.append({"settings": tried.settings, "score": tried.score})
        if "error" in result:
            trials[-1]["error"] = result["error"]
    if all("error" in result for result in results):
        error = f"every trial of its search failed, the first with {results[0]['error']}"
        return {"error": error, "traceback": results[0]["traceback"]}
    return {
        "trials": sorted(trials, key=lambda trial: -trial["score"]),
        "steps": sum(result.get("steps", 0) for result in results),
        "seconds": sum(result.get("seconds", 0) for result in results),
    }
