"""Worker processes, which keep each job from spoiling another and can be ended at any moment."""

import json
import math
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress

import psutil

from decisiongym.experiments.config.file_bundles import remove_unpacked_files
from decisiongym.experiments.execution.requests import Reply, Request, failed
from decisiongym.experiments.execution.worker_main import READY, serve

# A new interpreter, and not multiprocessing: torch hangs in a forked child, a spawned one runs the user's script
# again, and Dask's workers may have neither.
_PROGRAM = (
    f"import json, sys; sys.path[:], sys.argv = json.loads(sys.argv[1]); from {serve.__module__} import serve; serve()"
)
_ATTEMPTS = 2
_WAKE_SECONDS = 0.1


def available_cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Worker:
    """Has one job at a time performed in another process.

    Starting a process takes seconds, so one serves job after job while only our own code has run in it. After a
    user's code, or a failure, it is ended with all that it started.

    Args:
        is_cancelled: Asked several times a second during a job, which is ended if it says so.
    """

    def __init__(self, is_cancelled: Callable[[], bool]) -> None:
        self._is_cancelled = is_cancelled
        self._process: _Process | None = None

    def perform(self, request: Request, time_limit: float | None) -> Reply:
        """Run a job for at most so many seconds. If its process dies, it is tried once more.

        Raises:
            CancelledError: Nobody waits for the job any more.
        """
        for _ in range(_ATTEMPTS):
            reply = None
            try:
                reply = self._attempt(request, time_limit)
            finally:
                if reply is None or "error" in reply.result or request.is_foreign or reply.footprint.modules:
                    self.close()
            if reply is not None:
                return reply
        return failed(BrokenProcessPool("its worker died twice, perhaps for lack of memory"))

    def _attempt(self, request: Request, time_limit: float | None) -> Reply | None:
        """The reply, or None if the process died."""
        if self._process is None:
            self._process = _Process()
        process = self._process
        process.requests.put(request)
        deadline = math.inf
        while True:
            with suppress(queue.Empty):
                return process.replies.get(timeout=_WAKE_SECONDS)
            if self._is_cancelled():
                raise CancelledError
            if process.has_died():
                return None
            if time_limit is not None and process.is_ready:  # The process's own start is not the job's time.
                deadline = min(deadline, time.monotonic() + time_limit)
            if time.monotonic() > deadline:
                return failed(TimeoutError(f"it was ended at the time limit of {time_limit:g} s"))

    def close(self) -> None:
        """End the process, if there is one."""
        if self._process is not None:
            self._process.kill()
            self._process = None


class _Process:
    """A worker process, with a thread that does all waiting on its pipes."""

    def __init__(self) -> None:
        self.requests: queue.SimpleQueue[Request | None] = queue.SimpleQueue()
        self.replies: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        """None follows the last."""
        self.is_ready = False
        started: Future[psutil.Popen] = Future()
        threading.Thread(target=self._run, args=(started,), name="decisiongym-pipes", daemon=True).start()
        self._popen = started.result()

    def _run(self, started: "Future[psutil.Popen]") -> None:
        if hasattr(signal, "pthread_sigmask"):  # The process inherits the mask, so Ctrl-C cannot hit its start.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            popen = psutil.Popen(_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=_environment())
        except Exception as error:
            started.set_exception(error)
            return
        started.set_result(popen)
        with suppress(OSError, EOFError, pickle.UnpicklingError), popen:
            self.is_ready = any(line.endswith(READY) for line in popen.stdout)
            for request in iter(self.requests.get, None):
                pickle.dump(request, popen.stdin)
                popen.stdin.flush()
                self.replies.put(pickle.load(popen.stdout))
        self.replies.put(None)

    def has_died(self) -> bool:
        """Whether it is gone. Its pipes may not show that, since a process that a job forked holds them too."""
        return self._popen.poll() is not None

    def kill(self) -> None:
        """End it at once, with the processes that it has started."""
        family = [self._popen]
        with suppress(psutil.Error):
            family += self._popen.children(recursive=True)
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        self.requests.put(None)
        remove_unpacked_files(self._popen.pid)


def _command() -> list[str]:
    flags = ["-P", "-B"] if sys.dont_write_bytecode else ["-P"]
    return [sys.executable, *flags, "-c", _PROGRAM, json.dumps([sys.path, sys.argv], default=os.fspath)]


def _environment() -> dict[str, str]:
    variables = os.environ | {"OMP_NUM_THREADS": "1"}
    variables.pop("MALLOC_TRIM_THRESHOLD_", None)  # Dask sets it, and every large array then costs page faults.
    return variables
