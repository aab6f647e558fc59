"""``compare``: from an experiment to its report."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

from decisiongym.core.options import Count, checked
from decisiongym.core.text import FilePath
from decisiongym.experiments.experiment import load_experiment
from decisiongym.experiments.progress import progress_bar
from decisiongym.experiments.report.files import write_report
from decisiongym.experiments.runner import check_force, due_jobs, run_jobs
from decisiongym.experiments.schedule import schedule
from decisiongym.experiments.store import Store
from decisiongym.experiments.summary import Summary, summarise
from decisiongym.experiments.workers import LocalWorkers, available_cores

_JOBS_WITH_AN_OUTSIDE_EXECUTOR = 256


def compare(
    experiment: FilePath | Mapping[str, Any] = "tour",
    out: FilePath = "runs/compare",
    executor: Executor | None = None,
    *,
    seeds: int | Sequence[int] | None = None,
    workers: int | None = None,
    force: Collection[str] = (),
    progress: bool = True,
) -> dict[str, list[dict[str, Any]]]:
    """Run agents × environments × seeds, and write the report to the folder ``out``.

    Runs that the folder already holds are skipped. Returns ``{"rows": [...], "failed": [...]}``.

    Args:
        experiment: A suite's name, a TOML file, or the same tables as a dict.
        executor: Any process-based executor. By default, local processes.
        seeds: How many, or which, in place of the experiment's own.
        workers: Jobs at a time. By default, one for each core.
        force: Labels of agents, or names of environments, to run again.
    """
    return run_comparison(experiment, out, executor, seeds, workers, force, progress).to_json()


def run_comparison(
    source: FilePath | Mapping[str, Any],
    out: FilePath,
    executor: Executor | None,
    seeds: int | Sequence[int] | None,
    workers: int | None,
    force: Collection[str],
    progress: bool,
) -> Summary:
    """``compare``, with the whole summary as its result."""
    width = checked(Count | None, workers, "workers") or (
        _JOBS_WITH_AN_OUTSIDE_EXECUTOR if executor else available_cores()
    )
    experiment, store = load_experiment(source, seeds), Store(out)
    entries, manifest = schedule(experiment)
    force = [force] if isinstance(force, str) else force
    check_force(entries, force)
    with store.claimed():
        store.write_manifest(manifest)
        due = due_jobs(entries, store, force)
        kept = len(entries) - len(due)
        with progress_bar("Jobs", len(entries), progress) as show, ExitStack() as afterwards:
            if executor is None:
                executor = LocalWorkers(width)
                afterwards.callback(executor.shutdown, cancel_futures=True)
            run_jobs(
                due,
                store,
                executor,
                width,
                experiment.folder,
                lambda done, titles: show(kept + done, "; ".join(titles[:4])),
            )
        return rebuild_report(store)


def rebuild_report(store: Store) -> Summary:
    """Write the report from the stored results alone."""
    summary = summarise(store)
    write_report(summary, store.folder)
    return summary
