"""Running the jobs that a store lacks."""

from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from pathlib import Path
from typing import Any, NamedTuple

from decisiongym.core import pickling
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.version import __version__
from decisiongym.experiments.config.file_bundles import FileBundle
from decisiongym.experiments.execution.jobs import perform
from decisiongym.experiments.execution.schedule import Entry
from decisiongym.experiments.execution.store import Store

Watcher = Callable[[int, list[str]], object]
"""Told how many jobs are finished, and the titles of those under way."""

_WAKE_SECONDS = 0.5  # On Windows an endless wait cannot be interrupted.


def check_force(entries: dict[str, Entry], force: Collection[str]) -> None:
    """Refuse a label that names no job."""
    known = sorted({label for entry in entries.values() for label in entry.labels})
    for label in force:
        if label not in known:
            raise InputError(f"--force: {unknown_name('label', label, known)}")


def due_jobs(entries: dict[str, Entry], store: Store, force: Collection[str]) -> list[Entry]:
    """Those with no result, a damaged one, or a failure. Forced results are discarded first."""
    due = []
    for entry in entries.values():
        if entry.labels.intersection(force):
            store.discard(entry.name)
        result = store.read(entry.name)
        if result is None or "error" in result:
            due.append(entry)
    return due


class WorkerPool(NamedTuple):
    """Who does the jobs."""

    executor: Executor
    width: int
    """How many it is given at a time."""
    folder: Path
    """Where the experiment's relative paths start."""
    modules: FileBundle | None
    """The user's, for workers that may be on other machines."""


def run_jobs(due: list[Entry], store: Store, workforce: WorkerPool, watch: Watcher) -> None:
    """Keep the workers busy, and store each result as it arrives. On a full disk, no further job is begun."""
    waiting: dict[str, list[Entry]] = {entry.name: [] for entry in due}
    lacking = {entry.name: waiting.keys() & entry.needs.values() for entry in due}
    ready = deque(entry for entry in due if not lacking[entry.name])
    for entry in due:
        for name in lacking[entry.name]:
            waiting[name].append(entry)
    running: dict[Future, Entry] = {}
    finished = 0
    try:
        while running or (ready and not store.full):
            while ready and len(running) < workforce.width and not store.full:
                entry = ready.popleft()
                running[_submit(entry, store, workforce)] = entry
            watch(finished, [entry.title for entry in running.values()])
            for future in wait(running, _WAKE_SECONDS, FIRST_COMPLETED).done:
                entry = running.pop(future)
                store.write(entry.name, {"job": entry.identity, **_outcome(future)})
                for other in reversed(waiting.pop(entry.name)):
                    lacking[other.name].remove(entry.name)
                    if not lacking[other.name]:
                        ready.appendleft(other)
                finished += 1
        watch(finished, [])
        if store.full:
            raise InputError(f"the disk of {store.folder} is full. Finished runs are kept: make room, and run it again")
    finally:
        for future in running:
            future.cancel()


def _submit(entry: Entry, store: Store, workforce: WorkerPool) -> Future:
    settled: Future = Future()
    results = {role: store.read(name) or {"error": f"{name} has vanished"} for role, name in entry.needs.items()}
    if failed := next((result for result in results.values() if "error" in result), None):
        settled.set_result({name: failed.get(name, "") for name in ("error", "traceback")})
        return settled
    try:
        job = entry.job.given(results)
        return workforce.executor.submit(
            perform, str(workforce.folder), pickling.dumps(job), workforce.modules, __version__
        )
    except Exception as error:  # A job that cannot be pickled, or an executor that has broken.
        settled.set_exception(error)
        return settled


def _outcome(future: Future) -> dict[str, Any]:
    try:
        return future.result()
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}", "traceback": ""}
