"""``compare``: from an experiment to its report."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any, NamedTuple

from decisiongym.console.progress import progress_bar
from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.io.text import FilePath
from decisiongym.core.options import Count, NonNegative, checked
from decisiongym.experiments.config.experiment import load_experiment
from decisiongym.experiments.config.file_bundles import users_modules
from decisiongym.experiments.execution.cluster import dask_executor
from decisiongym.experiments.execution.jobs import RunJob
from decisiongym.experiments.execution.runner import WorkerPool, check_force, due_jobs, run_jobs
from decisiongym.experiments.execution.schedule import Entry, schedule, slug
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.execution.workers import LocalWorkers, available_cores
from decisiongym.experiments.report.files import write_report
from decisiongym.experiments.report.summary import Summary, summarise
from decisiongym.experiments.training import RunOutputs

_JOBS_WITH_AN_OUTSIDE_EXECUTOR = 256


class Execution(NamedTuple):
    """Where the jobs run, and what they write meanwhile. ``compare`` explains the fields."""

    executor: Executor | None
    scheduler: str | None
    workers: int | None
    checkpoint_every: float
    tensorboard: bool

    @property
    def is_local(self) -> bool:
        """Whether the workers are ours, and so share this disk."""
        return self.executor is None and self.scheduler is None


def compare(
    experiment: FilePath | Mapping[str, Any] = "tour",
    out: FilePath = "runs/compare",
    executor: Executor | None = None,
    *,
    seeds: int | Sequence[int] | None = None,
    workers: int | None = None,
    force: Collection[str] = (),
    progress: bool = True,
    scheduler: str | None = None,
    checkpoint_every: float = 600,
    tensorboard: bool = False,
) -> dict[str, list[dict[str, Any]]]:
    """Run agents × environments × seeds, and write the report to the folder ``out``.

    Runs that the folder already holds are skipped. Returns ``{"rows": [...], "failed": [...]}``.

    Args:
        experiment: A suite's name, a TOML file, or the same tables as a dict.
        executor: Any process-based executor. By default, local processes.
        seeds: How many, or which, in place of the experiment's own.
        workers: Jobs at a time. By default, one for each core.
        force: Labels of agents, or names of environments, to run again.
        scheduler: The address of a Dask scheduler, in place of an executor.
        checkpoint_every: Seconds between the checkpoints of a run on local workers.
        tensorboard: Whether local workers write logs to ``out/tensorboard``.
    """
    how = Execution(executor, scheduler, workers, checkpoint_every, tensorboard)
    return run_comparison(experiment, out, seeds, force, progress, how).to_json()


def run_comparison(
    source: FilePath | Mapping[str, Any],
    out: FilePath,
    seeds: int | Sequence[int] | None,
    force: Collection[str],
    progress: bool,
    how: Execution,
) -> Summary:
    """``compare``, with the whole summary as its result."""
    width = _check(how) or (available_cores() if how.is_local else _JOBS_WITH_AN_OUTSIDE_EXECUTOR)
    experiment, store = load_experiment(source, seeds), Store(out)
    entries, manifest = schedule(experiment if how.is_local else experiment.portable())
    force = [force] if isinstance(force, str) else force
    check_force(entries, force)
    with ExitStack() as while_running:
        executor = while_running.enter_context(dask_executor(how.scheduler)) if how.scheduler else how.executor
        with store.claimed():
            store.write_manifest(manifest)
            due = due_jobs(entries, store, force)
            kept = len(entries) - len(due)
            if executor is None:
                executor = LocalWorkers(width)
                while_running.callback(executor.shutdown, cancel_futures=True)
                _give_logbooks(due, store, how)
            workforce = WorkerPool(executor, width, experiment.folder, None if how.is_local else users_modules())
            with while_running, store.room_reserved(), progress_bar("Jobs", len(entries), progress) as show:
                run_jobs(due, store, workforce, lambda done, titles: show(kept + done, "; ".join(titles[:4])))
            return rebuild_report(store)


def _check(how: Execution) -> int | None:
    """The number of workers, if one was given."""
    if how.executor is not None and how.scheduler is not None:
        raise InputError("give either an executor or a scheduler")
    if how.tensorboard:
        require_extra("train", "a TensorBoard log", "tensorboard")
        if not how.is_local:
            raise InputError("only local workers write TensorBoard logs. The report has the learning curves")
    checked(NonNegative, how.checkpoint_every, "the seconds between checkpoints")
    return checked(Count | None, how.workers, "workers")


def _give_logbooks(due: list[Entry], store: Store, how: Execution) -> None:
    for entry in due:
        if isinstance(entry.job, RunJob):
            logs = store.folder.absolute() / "tensorboard" / f"{slug(entry.title)}-{entry.name[-6:]}"
            logbook = RunOutputs(store.checkpoint(entry.name), how.checkpoint_every, logs if how.tensorboard else None)
            entry.job = dataclasses.replace(entry.job, logbook=logbook)


def rebuild_report(store: Store) -> Summary:
    """Write the report from the stored results alone."""
    summary = summarise(store)
    write_report(summary, store.folder)
    return summary
