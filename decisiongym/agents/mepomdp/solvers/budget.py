"""A solver's limits on time, work and memory."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import DTypeLike

from decisiongym.core.jit.kernels import working_clock

DEFAULT_MEMORY_BYTES = 2_000_000_000
OPERATIONS_PER_WORK_UNIT = 300_000_000
SLICE = 2_000_000
"""The operations that a kernel does before it returns to Python. They take some milliseconds."""

# Why a kernel returned.
FINISHED = 0
PAUSED = 1
NEEDS_ROOM = 2

_MOST_ROWS = 2**31 - 1  # Kernels hold indices in 32 bits.


class Stop(Exception):
    """The search is over. The reason is ``time``, ``work``, ``memory``, ``interrupt`` or ``closed``."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


class Budget:
    """Hands out memory and counts work, and raises ``Stop`` when either, or the time, runs out.

    Args:
        seconds: The time limit, compiling left out. None sets no limit.
        work: The work limit, in units of ``OPERATIONS_PER_WORK_UNIT``. None sets no limit.
        memory: The bytes that the search's arrays may take together.
    """

    def __init__(
        self, seconds: float | None = None, work: float | None = None, memory: float = DEFAULT_MEMORY_BYTES
    ) -> None:
        self.operations = 0.0
        """The operations counted so far."""
        self.on_slice: Callable[[], object] | None = None
        """Called whenever work is spent, to report progress."""
        self._began = working_clock()
        self._most_seconds = math.inf if seconds is None else seconds
        self._most_operations = math.inf if work is None else work * OPERATIONS_PER_WORK_UNIT
        self._bytes_left = memory
        self._interrupted = False
        self._helper: Budget | None = None

    @property
    def seconds(self) -> float:
        """The time spent so far, compiling left out."""
        return working_clock() - self._began

    @property
    def operations_left(self) -> float:
        """Under the work limit."""
        return self._most_operations - self.operations

    def for_helper(self) -> "Budget":
        """A budget for a second search, under the same time limit and Ctrl-C, with a quarter of its free memory."""
        self._helper = Budget(self._most_seconds, memory=self._bytes_left / 4)
        self._helper._began = self._began
        self._helper._interrupted = self._interrupted
        self._bytes_left *= 3 / 4
        return self._helper

    def spend(self, operations: float) -> None:
        """Count work that has been done, and stop if there may be no more."""
        self.operations += operations
        if self.on_slice is not None:
            self.on_slice()
        if self._interrupted:
            raise Stop("interrupt")
        if self.operations > self._most_operations:
            raise Stop("work")
        if self.seconds > self._most_seconds:
            raise Stop("time")

    def run(self, resume: Callable[[], tuple[int, int]], make_room: Callable[[], None]) -> None:
        """Call a kernel again and again until it has finished.

        Args:
            resume: Runs the kernel for one slice, and returns why it stopped and its operations.
            make_room: Grows the kernel's arrays, when it has stopped with ``NEEDS_ROOM``.
        """
        while True:
            status, operations = resume()
            if status == FINISHED:
                self.operations += operations
                return
            self.spend(operations)
            if status == NEEDS_ROOM:
                make_room()

    def reserve(self, size: float) -> None:
        """Count bytes that something else holds."""
        if size > self._bytes_left:
            raise Stop("memory")
        self._bytes_left -= size

    def zeros(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
        """A new array, counted against the memory limit."""
        items = shape if isinstance(shape, int) else math.prod(shape)
        self.reserve(items * np.dtype(dtype).itemsize)
        try:
            return np.zeros(shape, dtype)
        except MemoryError:
            raise Stop("memory") from None

    def release(self, array: np.ndarray) -> None:
        """Take back the bytes of an array that the caller is dropping."""
        self._bytes_left += array.nbytes

    def grown(self, array: np.ndarray, rows: int) -> np.ndarray:
        """``array`` if it has this many rows, else a copy with at least as many."""
        if rows <= len(array):
            return array
        if rows > _MOST_ROWS:
            raise Stop("memory")
        # Both copies exist for a moment, so near the cap this takes what fits instead of doubling.
        row_bytes = array.itemsize * math.prod(array.shape[1:])
        generous_rows = int(min(2 * rows, self._bytes_left / row_bytes, _MOST_ROWS))
        return self.grown_to(array, max(rows, generous_rows))

    def grown_to(self, array: np.ndarray, rows: int) -> np.ndarray:
        """``array`` if it has this many rows, else a copy with exactly as many."""
        if rows <= len(array):
            return array
        larger = self.zeros((rows, *array.shape[1:]), array.dtype)
        # As bytes, since NumPy copies structured arrays field by field.
        larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
        self.release(array)
        return larger

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Inside, Ctrl-C stops the search at its next pause, where its arrays are consistent."""
        in_main_thread = threading.current_thread() is threading.main_thread()
        if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, self._on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def _on_interrupt(self, *_: object) -> None:
        if self._interrupted:  # A second Ctrl-C is not kept waiting.
            raise KeyboardInterrupt
        self._interrupted = True
        if self._helper is not None:
            self._helper._interrupted = True
