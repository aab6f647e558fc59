"""Running the jobs whose results a store lacks."""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from pathlib import Path
from typing import NamedTuple

from decisiongym.core import pickling
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.version import __version__
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.execution.entry_point import run_job
from decisiongym.experiments.execution.records import ATTACHMENT, Failure, Result, failure_from
from decisiongym.experiments.execution.schedule import ScheduledJob
from decisiongym.experiments.execution.store import Store

ProgressCallback = Callable[[int, list[str]], object]
"""Called with the number of finished jobs, and the titles of those that are running."""

JobFuture = Future[Mapping[str, object]]

_WAKE_SECONDS = 0.5  # On Windows an endless wait cannot be interrupted.


class WorkerPool(NamedTuple):
    """An executor, with what its workers need beside their jobs."""

    executor: Executor
    jobs_at_a_time: int
    folder: Path
    """Where the experiment's relative paths start."""
    modules: FileBundle | None
    """The user's modules, for workers that may be on other machines."""


def check_force(jobs: Mapping[str, ScheduledJob], force: Collection[str]) -> None:
    """Refuse a label that names no job."""
    known = sorted({label for scheduled in jobs.values() for label in scheduled.labels})
    for label in force:
        if label not in known:
            raise InputError(f"--force: {unknown_name('label', label, known)}")


def due_jobs(jobs: Mapping[str, ScheduledJob], store: Store, force: Collection[str]) -> list[ScheduledJob]:
    """The jobs with no result, a damaged one, or a failure. The results of forced jobs are discarded first."""
    due = []
    for scheduled in jobs.values():
        if scheduled.labels.intersection(force):
            store.discard(scheduled.name)
        result = store.read(scheduled.name)
        if result is None or "error" in result or _lacks_attachment(scheduled, result, store):
            due.append(scheduled)
    return due


def _lacks_attachment(scheduled: ScheduledJob, result: Result, store: Store) -> bool:
    has_none_to_give = ATTACHMENT in result and result[ATTACHMENT] is None
    return scheduled.job.wants_attachment and not has_none_to_give and not store.attachment(scheduled.name, result)


class _JobQueue:
    """Hands out each job once the jobs that it depends on have finished."""

    def __init__(self, jobs: list[ScheduledJob]) -> None:
        self.ready: deque[ScheduledJob] = deque()
        self._dependants: dict[str, list[ScheduledJob]] = {scheduled.name: [] for scheduled in jobs}
        self._awaited: dict[str, set[str]] = {}
        for scheduled in jobs:
            # A dependency that is not among the jobs has its result in the store already.
            awaited = {name for name in scheduled.dependencies.values() if name in self._dependants}
            self._awaited[scheduled.name] = awaited
            for name in awaited:
                self._dependants[name].append(scheduled)
            if not awaited:
                self.ready.append(scheduled)

    def mark_finished(self, name: str) -> None:
        """Put the jobs that waited only for this one at the front, in their own order."""
        for dependant in reversed(self._dependants.pop(name)):
            self._awaited[dependant.name].remove(name)
            if not self._awaited[dependant.name]:
                self.ready.appendleft(dependant)


def run_jobs(
    due: list[ScheduledJob],
    store: Store,
    pool: WorkerPool,
    on_progress: ProgressCallback,
    on_result: Callable[[str], object] = lambda name: None,
) -> None:
    """Keep the workers busy, and store each result as it arrives.

    Raises:
        InputError: The disk filled up. The jobs that were running are stored, and no further one was begun.
    """
    queue = _JobQueue(due)
    running: dict[JobFuture, ScheduledJob] = {}
    finished = 0
    try:
        while running or (queue.ready and not store.full):
            while queue.ready and len(running) < pool.jobs_at_a_time and not store.full:
                scheduled = queue.ready.popleft()
                running[_submit(scheduled, store, pool)] = scheduled
            on_progress(finished, [scheduled.title for scheduled in running.values()])
            for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                scheduled = running.pop(future)
                store.write(scheduled.name, {"job": scheduled.description, **_result_of(future)})
                on_result(scheduled.name)
                queue.mark_finished(scheduled.name)
                finished += 1
        on_progress(finished, [])
        if store.full:
            raise InputError(f"the disk of {store.folder} is full. Finished runs are kept: make room, and run it again")
    finally:
        for future in running:
            future.cancel()


def _submit(scheduled: ScheduledJob, store: Store, pool: WorkerPool) -> JobFuture:
    """Hand a job to the executor. If a job that it depends on has failed, it fails with the same error."""
    results = {}
    for role, name in scheduled.dependencies.items():
        result = store.read(name) or {"error": f"{name} has vanished"}
        if "error" in result and scheduled.job.can_do_without(role):
            continue
        if "error" in result:
            return _failed_future({"error": result["error"], "traceback": result.get("traceback", "")})
        if ATTACHMENT in result:
            file = store.attachment(name, result)
            result[ATTACHMENT] = file.read_bytes() if file else None
        results[role] = result
    try:
        pickled_job = pickling.dumps_with_registrations(scheduled.job.with_results(results))
        return pool.executor.submit(run_job, str(pool.folder), pickled_job, pool.modules, __version__)
    except Exception as error:  # The job cannot be pickled, or the executor has broken.
        return _failed_future(failure_from(error))


def _failed_future(failure: Failure) -> JobFuture:
    future: JobFuture = Future()
    future.set_result(failure)
    return future


def _result_of(future: JobFuture) -> Mapping[str, object]:
    try:
        return future.result()
    except Exception as error:  # The worker died. An error of the job's own comes back as its result.
        return failure_from(error)
