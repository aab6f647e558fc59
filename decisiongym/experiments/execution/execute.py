"""``execute``: from scheduled jobs to their stored results, on whichever workers the caller chooses."""

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path

from decisiongym.console.progress import progress_bar
from decisiongym.core.errors import InputError
from decisiongym.core.limits import Workers
from decisiongym.core.options import Positive, checked
from decisiongym.experiments.config.file_bundles import bundle_users_modules
from decisiongym.experiments.execution.cluster import dask_cluster
from decisiongym.experiments.execution.entry_point import LocalWorkers
from decisiongym.experiments.execution.freshness import Freshness
from decisiongym.experiments.execution.runner import WorkerPool, check_force, due_jobs, run_jobs
from decisiongym.experiments.execution.schedule import ScheduledJob
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.execution.workers import available_cores

_JOBS_WITH_AN_OUTSIDE_EXECUTOR = 256
_MOST_TITLES_SHOWN = 4


def execute(
    jobs: Mapping[str, ScheduledJob],
    store: Store,
    *,
    workers: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    time_limit: float | None = None,
    force: Collection[str] = (),
    progress: bool = True,
    folder: Path | None = None,
    on_start: Callable[[], object] = lambda: None,
    on_result: Callable[[str], object] = lambda name: None,
) -> None:
    """Run the jobs whose results the store lacks. A job that fails leaves a ``Failure``, and stops no other.

    It claims the store meanwhile. The caller may hold that claim too, to keep it for longer.

    Args:
        jobs: The jobs, by name. A dependency that is not among them must have its result in the store.
        store: Where the results go.
        workers: How many jobs run at a time. By default, one for each core, or 256 with an executor or a scheduler.
        executor: Any process-based executor. By default, local processes.
        scheduler: The address of a Dask scheduler, in place of an executor.
        time_limit: The seconds after which a job is ended, and counts as failed. By default there is none.
        force: Labels of jobs to run again, with all that stand on them.
        progress: Whether to show progress on standard error.
        folder: Where the jobs' relative paths start. By default, the current folder.
        on_start: Called before any job begins, once the store is claimed and holds only results that still count.
        on_result: Called with a job's name, once its result or its failure is stored.

    Raises:
        InputError: An argument is wrong, the store cannot be claimed, the disk is full, or the scheduler is lost.
    """
    if executor is not None and scheduler is not None:
        raise InputError("give either an executor or a scheduler")
    is_local = executor is None and scheduler is None
    default_workers = available_cores() if is_local else _JOBS_WITH_AN_OUTSIDE_EXECUTOR
    jobs_at_a_time = checked(Workers | None, workers, "workers") or default_workers
    force = [force] if isinstance(force, str) else force
    check_force(jobs, force)
    time_limit = checked(Positive | None, time_limit, "the time limit")
    folder = folder or Path.cwd()
    with ExitStack() as stack:
        cluster = stack.enter_context(dask_cluster(scheduler)) if scheduler is not None else None
        stack.enter_context(store.claimed())
        stack.enter_context(store.room_reserved())
        freshness = Freshness(store, folder)
        due = due_jobs(jobs, store, force, freshness)
        on_start()
        executor = cluster.executor if cluster else executor
        if executor is None:
            executor = LocalWorkers(jobs_at_a_time)
            stack.callback(executor.shutdown, cancel_futures=True)
        pool = WorkerPool(executor, jobs_at_a_time, folder, None if is_local else bundle_users_modules(), time_limit)
        if cluster is not None:
            pool = pool._replace(check_connection=cluster.check_connection)
        show = stack.enter_context(progress_bar("Jobs", len(jobs), progress))

        def on_progress(finished: int, running: list[str]) -> None:
            show(len(jobs) - len(due) + finished, "; ".join(running[:_MOST_TITLES_SHOWN]))

        run_jobs(due, store, pool, on_progress, on_result, freshness)
