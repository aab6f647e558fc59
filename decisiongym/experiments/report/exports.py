"""Results as CSV. Names from users stay text."""

import csv
import io
from collections.abc import Iterable, Sequence

from decisiongym.experiments.execution.records import RunResult
from decisiongym.experiments.report.summary import Summary

_FORMULA_BEGINNINGS = ("=", "+", "-", "@", "\t", "\r")


def results_csv(summary: Summary) -> str:
    """Every metric of every run."""
    rows = (
        (env.name, agent.label, seed, metric, value)
        for env in summary.envs
        for agent in env.agents
        for seed, run in agent.runs.items()
        for metric, value in _exported_metrics(run).items()
    )
    return _csv(("env", "agent", "seed", "metric", "value"), rows)


def _exported_metrics(run: RunResult) -> dict[str, float]:
    """A run's metrics. The number of its warnings joins them, so that this file alone does not hide those."""
    warnings = run.get("warnings")
    return {"warnings": len(warnings), **run["metrics"]} if warnings else run["metrics"]


def curves_csv(summary: Summary) -> str:
    """Every point of every learning curve."""
    rows = (
        (env.name, agent.label, seed, steps, score)
        for env in summary.envs
        for agent in env.agents
        for seed, run in agent.runs.items()
        for steps, score in run["curve"]
    )
    return _csv(("env", "agent", "seed", "steps", "score"), rows)


def warnings_csv(summary: Summary) -> str:
    """Every warning on every run."""
    rows = (
        (warning["env"], warning["agent"], seed, warning["warning"])
        for warning in summary.warnings
        for seed in warning["seeds"]
    )
    return _csv(("env", "agent", "seed", "warning"), rows)


def profiles_csv(summary: Summary) -> str:
    """Every point of every performance profile."""
    rows = (
        (role, threshold, *share)
        for role, shares in summary.profiles.items()
        for threshold, share in zip(summary.thresholds, shares, strict=True)
    )
    return _csv(("agent", "threshold", "share", "low", "high"), rows)


def improvements_csv(summary: Summary) -> str:
    """The probabilities of improvement in each environment, and then, with no ``env``, across them."""
    rows: list[Sequence[object]] = [
        (env.name, *pair, *probability, env.p_values.get(pair))
        for env in summary.envs
        for pair, probability in env.improvements.items()
    ]
    if len(summary.envs) > 1:
        rows += [(None, *pair, *probability, None) for pair, probability in summary.improvements.items()]
    return _csv(("env", "agent", "other", "probability", "low", "high", "p_value"), rows)


def _csv(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(headings)
    for row in rows:
        writer.writerow(_csv_cell(value) for value in row)
    return buffer.getvalue()


def _csv_cell(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    if isinstance(value, str) and value.startswith(_FORMULA_BEGINNINGS):
        return f"'{value}"
    return value
