"""``compare``: from an experiment to its report."""

import dataclasses
from collections.abc import Collection, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any, NamedTuple

from decisiongym.core.errors import InputError, require_extra
from decisiongym.core.io.text import FilePath
from decisiongym.core.options import NonNegative, checked
from decisiongym.experiments.config.experiment import load_experiment
from decisiongym.experiments.execution.agent_files import AgentFiles
from decisiongym.experiments.execution.execute import execute
from decisiongym.experiments.execution.jobs import RunJob
from decisiongym.experiments.execution.schedule import ScheduledJob, schedule
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.file_names import slug
from decisiongym.experiments.report.files import write_report
from decisiongym.experiments.report.summary import Summary, summarise
from decisiongym.experiments.training import RunOutputs


class Execution(NamedTuple):
    """Where the jobs run, and what they write meanwhile. ``compare`` explains the fields."""

    executor: Executor | None
    scheduler: str | None
    workers: int | None
    checkpoint_every: float
    tensorboard: bool
    save_agents: bool
    time_limit: float | None

    @property
    def is_local(self) -> bool:
        """Whether the workers are our own processes, and so share this disk."""
        return self.executor is None and self.scheduler is None

    def check(self) -> None:
        """Refuse choices that do not go together."""
        if self.tensorboard:
            require_extra("train", "a TensorBoard log", "tensorboard")
            if not self.is_local:
                raise InputError("only local workers write TensorBoard logs. The report has the learning curves")
        checked(NonNegative, self.checkpoint_every, "the seconds between checkpoints")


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
    save_agents: bool = True,
    time_limit: float | None = None,
) -> dict[str, list[dict[str, Any]]]:
    """Train and score every agent in every environment with every seed, and write a report.

    Runs that the folder ``out`` already holds are skipped. A run that fails does not stop the others.

    Args:
        experiment: A suite's name, a TOML file, or the same tables as a dict.
        out: The folder for the results and the report.
        executor: Any process-based executor. By default, local processes.
        seeds: How many seeds, or which, in place of the experiment's own.
        workers: How many jobs run at a time. By default, one for each core.
        force: Labels of agents or partners, or names of environments, to run again with all that stands on them.
        progress: Whether to show progress on standard error.
        scheduler: The address of a Dask scheduler, in place of an executor.
        checkpoint_every: The seconds between the checkpoints of a run on local workers.
        tensorboard: Whether local workers write logs to ``out/tensorboard``.
        save_agents: Whether each trained agent is saved, as ``out/agents/ENV/LABEL/seed-N.zip``.
        time_limit: The seconds after which a job, or one trial of a search, is ended and counts as failed.

    Returns:
        What ``decisiongym compare --json`` prints: ``rows``, with each agent's score in each environment, and
        ``failed``, with each run that gave no result. If agents were left out for lack of an extra, ``left_out``
        names them.

    Raises:
        InputError: The experiment or an argument is wrong, the folder cannot be written, another comparison is
            running in it, or the scheduler is lost.
    """
    execution = Execution(executor, scheduler, workers, checkpoint_every, tensorboard, save_agents, time_limit)
    return run_comparison(experiment, out, seeds, force, progress, execution).to_json()


def run_comparison(
    source: FilePath | Mapping[str, Any],
    out: FilePath,
    seeds: int | Sequence[int] | None,
    force: Collection[str],
    progress: bool,
    execution: Execution,
) -> Summary:
    """Do what ``compare`` does, and return the whole summary."""
    execution.check()
    experiment = load_experiment(source, seeds)
    jobs, manifest = schedule(experiment if execution.is_local else experiment.portable(), execution.save_agents)
    store = Store(out)
    if execution.is_local:
        _assign_outputs(jobs.values(), store, execution)
    agent_files = AgentFiles(manifest, store, execution.save_agents)
    with ExitStack() as until_reported:

        def on_start() -> None:
            until_reported.enter_context(store.claimed())
            store.write_manifest(manifest)
            agent_files.update_all()

        execute(
            jobs,
            store,
            workers=execution.workers,
            executor=execution.executor,
            scheduler=execution.scheduler,
            time_limit=execution.time_limit,
            force=force,
            progress=progress,
            folder=experiment.folder,
            on_start=on_start,
            on_result=agent_files.update,
        )
        return rebuild_report(store)


def _assign_outputs(jobs: Iterable[ScheduledJob], store: Store, execution: Execution) -> None:
    """Tell each run where its checkpoint and its logs go."""
    for scheduled in jobs:
        if not isinstance(scheduled.job, RunJob):
            continue
        logs = None
        if execution.tensorboard:
            # The end of the digest keeps apart runs whose titles give the same slug.
            logs = store.folder.absolute() / "tensorboard" / f"{slug(scheduled.title)}-{scheduled.name[-6:]}"
        outputs = RunOutputs(store.checkpoint(scheduled.name), execution.checkpoint_every, logs)
        scheduled.job = dataclasses.replace(scheduled.job, outputs=outputs)


def rebuild_report(store: Store) -> Summary:
    """Write the report from the stored results alone, and return their summary."""
    summary = summarise(store)
    write_report(summary, store.folder)
    return summary
