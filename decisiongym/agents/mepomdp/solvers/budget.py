"""A solver's limits on time, work and memory."""

import math
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from decisiongym.core.jit.kernels import working_clock

DEFAULT_MEMORY_BYTES = 2_000_000_000
OPERATIONS_PER_WORK_UNIT = 300_000_000
SLICE = 2_000_000
"""Operations that a kernel does before it returns to Python: some milliseconds."""

# Why a kernel returned.
FINISHED, PAUSED, NEEDS_ROOM = 0, 1, 2


class Stop(Exception):
    """The search is over. The argument is ``time``, ``work``, ``memory``, ``interrupt`` or ``closed``."""


class Budget:
    """Hands out memory and counts work, and raises ``Stop`` when either, or the time, runs out."""

    def __init__(
        self, seconds: float | None = None, work: float | None = None, memory: float = DEFAULT_MEMORY_BYTES
    ) -> None:
        self._began = working_clock()
        self._seconds = math.inf if seconds is None else seconds
        self.operations = 0.0
        """Counted so far."""
        self._most_operations = math.inf if work is None else work * OPERATIONS_PER_WORK_UNIT
        self._bytes_left = memory
        self._interrupted = False
        self.on_slice: Callable[[], object] | None = None

    @property
    def seconds(self) -> float:
        """Spent so far, compiling left out."""
        return working_clock() - self._began

    def spend(self, operations: float) -> None:
        """Count work that has been done, and stop if there may be no more."""
        self.operations += operations
        if self.on_slice is not None:
            self.on_slice()
        if self._interrupted:
            raise Stop("interrupt")
        if self.operations > self._most_operations:
            raise Stop("work")
        if self.seconds > self._seconds:
            raise Stop("time")

    def run(self, resume: Callable[[], tuple[int, int]], make_room: Callable[[], None]) -> None:
        """Call a kernel, which returns why it stopped and its operations, until it has finished."""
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

    def zeros(self, shape: int | tuple[int, ...], dtype: Any = np.float64) -> np.ndarray:
        """A new array."""
        self.reserve((shape if isinstance(shape, int) else math.prod(shape)) * np.dtype(dtype).itemsize)
        try:
            return np.zeros(shape, dtype)
        except MemoryError:
            raise Stop("memory") from None

    def release(self, *arrays: np.ndarray) -> None:
        """Note that the caller is dropping these arrays."""
        self._bytes_left += sum(array.nbytes for array in arrays)

    def grown(self, array: np.ndarray, rows: int) -> np.ndarray:
        """``array`` if it has this many rows, else a copy with at least as many."""
        if rows <= len(array):
            return array
        row_bytes = array.itemsize * math.prod(array.shape[1:])
        # Both copies exist for a moment, so near the cap this takes what fits instead of doubling.
        wanted = max(rows, int(min(2 * rows, self._bytes_left / row_bytes, 2**31 - 1)))
        if wanted >= 2**31:
            raise Stop("memory")
        larger = self.zeros((wanted, *array.shape[1:]), array.dtype)
        # As bytes, since NumPy copies structured arrays field by field.
        larger[: len(array)].view(np.uint8)[...] = array.view(np.uint8)
        self.release(array)
        return larger

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """Inside, Ctrl-C stops the search at its next pause, where its arrays are consistent."""
        ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )

        def note(*_: object) -> None:
            if self._interrupted:  # A second one is not kept waiting.
                raise KeyboardInterrupt
            self._interrupted = True

        if ours:
            signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
