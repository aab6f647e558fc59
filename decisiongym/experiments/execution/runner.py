"""Running the jobs whose results a store lacks."""

import graphlib
from collections import deque
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from pathlib import Path
from typing import NamedTuple

from decisiongym.core import pickling
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.version import __version__
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.execution.entry_point import Assignment, run_job, this_process
from decisiongym.experiments.execution.freshness import Freshness
from decisiongym.experiments.execution.inputs.watch import Footprint
from decisiongym.experiments.execution.records import ATTACHMENT
from decisiongym.experiments.execution.requests import Reply, Request, failed
from decisiongym.experiments.execution.schedule import ScheduledJob
from decisiongym.experiments.execution.store import Store

ProgressCallback = Callable[[int, list[str]], object]
"""Called with the number of finished jobs, and the titles of those that are running."""

JobFuture = Future[Reply]

_WAKE_SECONDS = 0.5  # On Windows an endless wait cannot be interrupted.


class WorkerPool(NamedTuple):
    """An executor, with what its workers need beside their jobs."""

    executor: Executor
    jobs_at_a_time: int
    folder: Path
    """Where the experiment's relative paths start."""
    modules: FileBundle | None
    """The user's modules, for workers that may be on other machines."""
    time_limit: float | None = None
    """The seconds after which a job is ended."""
    check_connection: Callable[[], None] = lambda: None
    """Raises an ``InputError`` if the workers are out of reach, which is no failure of any job."""


def check_force(jobs: Mapping[str, ScheduledJob], force: Collection[str]) -> None:
    """Refuse a label that names no job."""
    known = sorted({label for scheduled in jobs.values() for label in scheduled.labels})
    for label in force:
        if label not in known:
            raise InputError(f"--force: {unknown_name('label', label, known)}")


def due_jobs(
    jobs: Mapping[str, ScheduledJob], store: Store, force: Collection[str], freshness: Freshness | None = None
) -> list[ScheduledJob]:
    """The jobs with no result that still counts, and those that stand on them.

    The results of forced jobs, and of all that stand on those, are discarded. Others that are in doubt are set aside.
    """
    freshness = freshness or Freshness(store, Path.cwd())
    earlier = {name: jobs.keys() & scheduled.dependencies.values() for name, scheduled in jobs.items()}
    forced: set[str] = set()
    due: set[str] = set()
    for name in graphlib.TopologicalSorter(earlier).static_order():
        if jobs[name].labels.intersection(force) or earlier[name] & forced:
            forced.add(name)
            store.discard(name)
        if earlier[name] & due:
            store.set_aside(name)
            due.add(name)
        elif not freshness.is_done(jobs[name]):
            due.add(name)
    return [scheduled for name, scheduled in jobs.items() if name in due]


class _JobQueue:
    """Hands out each job once the jobs that it depends on have finished."""

    def __init__(self, jobs: list[ScheduledJob]) -> None:
        self.ready: deque[ScheduledJob] = deque()
        self.finished = 0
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
        self.finished += 1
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
    freshness: Freshness | None = None,
) -> None:
    """Keep the workers busy, and store each result as it arrives.

    A job is spared if those that it waited for have given the same results as before.

    Raises:
        InputError: The workers are out of reach. Or the disk filled up: then the jobs that were running are stored,
            and no further one was begun.
    """
    freshness = freshness or Freshness(store, pool.folder)
    is_foreign = {scheduled.name: freshness.survey(scheduled).is_foreign for scheduled in due}
    by_name = {scheduled.name: scheduled for scheduled in due}
    queue = _JobQueue(due)
    running: dict[JobFuture, ScheduledJob] = {}

    def finish(scheduled: ScheduledJob) -> None:
        on_result(scheduled.name)
        queue.mark_finished(scheduled.name)

    try:
        while running or (queue.ready and not store.full):
            while queue.ready and len(running) < pool.jobs_at_a_time and not store.full:
                scheduled = queue.ready.popleft()
                if scheduled.dependencies and freshness.is_done(scheduled):
                    finish(scheduled)
                else:
                    running[_submit(scheduled, is_foreign[scheduled.name], store, pool)] = scheduled
            on_progress(queue.finished, [scheduled.title for scheduled in running.values()])
            done = wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done
            replies = {running.pop(future).name: _reply_of(future) for future in done}
            # Results come first, so that all are stored before a lost connection ends the loop.
            for name, reply in sorted(replies.items(), key=lambda item: "error" in item[1].result):
                if "error" in reply.result:
                    pool.check_connection()
                store.write(name, freshness.stamped(by_name[name], *reply))
                finish(by_name[name])
            if running:
                pool.check_connection()
        on_progress(queue.finished, [])
        if store.full:
            raise store.full_disk()
    finally:
        for future in running:
            future.cancel()


def _submit(scheduled: ScheduledJob, is_foreign: bool, store: Store, pool: WorkerPool) -> JobFuture:
    """Hand a job to the executor. If a job that it needs has failed, it fails with the same error."""
    results = {}
    for role, name in scheduled.dependencies.items():
        result = store.read(name) or {"error": f"{name} has vanished"}
        if "error" in result and scheduled.job.can_do_without(role):
            continue
        if "error" in result:
            failure = {"error": result["error"], "traceback": result.get("traceback", "")}
            return _finished_future(Reply(failure, Footprint()))
        if ATTACHMENT in result:
            file = store.attachment(name, result)
            result[ATTACHMENT] = file.read_bytes() if file else None
        results[role] = result
    try:
        job = scheduled.job.with_results(results)
        pickled_job = pickling.dumps_with_registrations(job, with_classes=is_foreign)
        request = Request(pickled_job, str(pool.folder), pool.modules, is_foreign)
        assignment = Assignment(request, job.plan(), pool.time_limit, this_process(), __version__)
        return pool.executor.submit(run_job, assignment)
    except Exception as error:  # The job cannot be pickled, or the executor has broken.
        return _finished_future(failed(error))


def _finished_future(reply: Reply) -> JobFuture:
    future: JobFuture = Future()
    future.set_result(reply)
    return future


def _reply_of(future: JobFuture) -> Reply:
    try:
        return future.result()
    except CancelledError:
        return failed(CancelledError("the executor dropped the job. Run the same command again"))
    except Exception as error:  # The executor's worker died. An error of the job's own comes back as its result.
        return failed(error)
