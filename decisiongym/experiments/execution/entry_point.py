"""The function that an executor calls for each job, and the executor whose threads call it in this process."""

import functools
import os
import threading
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Any, NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.version import __version__
from decisiongym.experiments.execution.cluster import dask_task_is_cancelled
from decisiongym.experiments.execution.inputs.watch import Footprint
from decisiongym.experiments.execution.jobs import Plan
from decisiongym.experiments.execution.requests import Reply, Request, failed, perform
from decisiongym.experiments.execution.workers import Worker

_TOKEN = uuid.uuid4().hex
_thread = threading.local()
"""Its ``worker`` is the one that this thread hands its jobs to."""


def this_process() -> str:
    """A name that no other process has, on any machine."""
    return f"{_TOKEN}-{os.getpid()}"


class Assignment(NamedTuple):
    """A job, with how it is to be run."""

    request: Request
    plan: Plan | None
    time_limit: float | None
    """The seconds that the job may take, or each part of one that has a plan."""
    sender: str
    """What ``this_process`` gives in the process that runs the comparison."""
    release: str
    """Its version of decisiongym."""


def run_job(assignment: Assignment) -> Reply:
    """Have a job run in a worker process that belongs to the calling thread.

    An executor that calls this in the comparison's own process gets no isolation, unless there is a time limit.
    """
    if assignment.release != __version__:
        versions = f"the worker has decisiongym {__version__}, but the comparison runs {assignment.release}"
        return failed(InputError(versions))
    if assignment.sender == this_process():  # The user's modules are at hand, and need no copy.
        assignment = assignment._replace(request=assignment.request._replace(modules=None))
    elif not hasattr(_thread, "worker"):
        _thread.worker = Worker(dask_task_is_cancelled)
    if hasattr(_thread, "worker"):
        return _carry_out(assignment, functools.partial(_thread.worker.perform, time_limit=assignment.time_limit))
    if assignment.time_limit is None:
        return _carry_out(assignment, perform)
    with closing(Worker(dask_task_is_cancelled)) as worker:
        return _carry_out(assignment, functools.partial(worker.perform, time_limit=assignment.time_limit))


def _carry_out(assignment: Assignment, answer: Callable[[Request], Reply]) -> Reply:
    """Ask for the whole job, or for each part that its plan wants."""
    if assignment.plan is None:
        return answer(assignment.request)
    footprint = Footprint()
    versions = {}

    def run_part(part: Mapping[str, Any]) -> Mapping[str, Any]:
        reply = answer(assignment.request._replace(part=part))
        footprint.add(reply.footprint)
        versions.update(reply.result.get("versions", {}))
        return reply.result

    result = assignment.plan(run_part)
    return Reply({**result, "versions": versions}, footprint)


class LocalWorkers(ThreadPoolExecutor):
    """The executor for ``run_job`` on this machine: so many threads, each with a worker process of its own."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers, "decisiongym-slot", initializer=self._begin_thread)
        self._workers: list[Worker] = []
        self._cancelled = threading.Event()

    def _begin_thread(self) -> None:
        _thread.worker = Worker(self._cancelled.is_set)
        self._workers.append(_thread.worker)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers, and always wait for that. With ``cancel_futures``, running jobs are ended too."""
        if cancel_futures:
            self._cancelled.set()
        super().shutdown(cancel_futures=cancel_futures)
        for worker in self._workers:
            worker.close()
