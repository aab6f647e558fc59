"""Running the jobs that a store lacks."""

from collections import deque
from collections.abc import Callable, Collection
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from pathlib import Path
from typing import Any

import cloudpickle

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.experiments.jobs import perform
from decisiongym.experiments.schedule import Entry
from decisiongym.experiments.store import Store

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


def run_jobs(due: list[Entry], store: Store, executor: Executor, width: int, folder: Path, watch: Watcher) -> None:
    """Keep ``width`` jobs with the executor, and store each result as it arrives."""
    waiting: dict[str, list[Entry]] = {entry.name: [] for entry in due}
    lacking = {entry.name: waiting.keys() & entry.needs.values() for entry in due}
    ready = deque(entry for entry in due if not lacking[entry.name])
    for entry in due:
        for name in lacking[entry.name]:
            waiting[name].append(entry)
    running: dict[Future, Entry] = {}
    finished = 0
    try:
        while ready or running:
            while ready and len(running) < width:
                entry = ready.popleft()
                running[_submit(entry, store, executor, folder)] = entry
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
    finally:
        for future in running:
            future.cancel()


def _submit(entry: Entry, store: Store, executor: Executor, folder: Path) -> Future:
    settled: Future = Future()
    results = {role: store.read(name) or {"error": f"{name} has vanished"} for role, name in entry.needs.items()}
    if failed := next((result for result in results.values() if "error" in result), None):
        settled.set_result({name: failed.get(name, "") for name in ("error", "traceback")})
        return settled
    try:
        job = entry.job.given(results)
        return executor.submit(perform, str(folder), cloudpickle.dumps(job))
    except Exception as error:  # A job that cannot be pickled, or an executor that has broken.
        settled.set_exception(error)
        return settled


def _outcome(future: Future) -> dict[str, Any]:
    try:
        return future.result()
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}", "traceback": ""}
