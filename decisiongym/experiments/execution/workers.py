"""Local worker processes that survive one another's death, and do not outlive their parent."""

import functools
import multiprocessing
import os
import signal
import sys
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
T = TypeVar("T")

# Never fork: torch hangs in a forked child.
_CONTEXT = multiprocessing.get_context("spawn")
_starting = threading.Lock()


def available_cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class LocalWorkers(Executor):
    """An executor in which a job whose worker dies is tried once more, in a new worker.

    A killed worker breaks the whole pool that it is in. So each worker has a pool to itself, and a slot: a thread of
    this process that hands it one job at a time.
    """

    def __init__(self, workers: int) -> None:
        self._slots = ThreadPoolExecutor(workers, "decisiongym-slot")
        self._slot = threading.local()
        self._pools: list[ProcessPoolExecutor] = []
        # Nothing is ever sent. Workers exit when our end closes, as it does when this process dies.
        self._lifeline, self._our_end = _CONTEXT.Pipe(duplex=False)

    def submit(
        self, function: Callable[Arguments, T], /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Future[T]:
        """Call the function in the next free worker."""
        return self._slots.submit(self._run, functools.partial(function, *args, **kwargs))

    def _run(self, call: Callable[[], T]) -> T:
        try:
            return self._pool().submit(call).result()
        except BrokenProcessPool:
            self._slot.pool = None
        try:
            return self._pool().submit(call).result()
        except BrokenProcessPool:
            self._slot.pool = None
            raise BrokenProcessPool("its worker died twice, perhaps for lack of memory") from None

    def _pool(self) -> ProcessPoolExecutor:
        """The calling slot's pool, which is started when it is first needed."""
        if getattr(self._slot, "pool", None) is None:
            self._slot.pool = self._start_pool()
        return self._slot.pool

    def _start_pool(self) -> ProcessPoolExecutor:
        with _starting, _main_hidden():
            if self._our_end.closed:
                raise RuntimeError("the workers have been shut down")
            pool = ProcessPoolExecutor(1, _CONTEXT, _begin_worker, (self._lifeline,))
            if hasattr(signal, "pthread_sigmask"):  # The worker inherits the mask, so Ctrl-C cannot hit its start-up.
                signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
            pool.submit(int)  # Any call starts the process.
            self._pools.append(pool)
        return pool

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers. With ``cancel_futures``, running jobs are abandoned too."""
        self._slots.shutdown(wait and not cancel_futures, cancel_futures=cancel_futures)
        with _starting:
            self._our_end.close()
        self._slots.shutdown()
        for pool in self._pools:
            pool.shutdown()
        self._lifeline.close()


@contextmanager
def _main_hidden() -> Iterator[None]:
    """Hide where ``__main__`` came from, since otherwise each new worker would run the user's script again."""
    main = sys.modules["__main__"]
    stand_in = types.ModuleType("__main__")
    vars(stand_in).update(vars(main), __spec__=None, __file__=None)
    sys.modules["__main__"] = stand_in
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _begin_worker(lifeline: Connection) -> None:
    """Prepare a new worker process."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ["OMP_NUM_THREADS"] = "1"  # For a torch that a job has yet to import.
    os.dup2(2, 1)  # What an agent prints must stay out of ``--json`` output.

    def exit_with_parent() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
