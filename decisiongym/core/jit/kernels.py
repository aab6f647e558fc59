"""The decorators that turn functions into kernels. Numba is imported only when a kernel is first run."""

import functools
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from decisiongym.core.jit.marks import mark_as_kernel

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])

_seconds_compiling = 0.0

int64 = cast("Callable[[Any], int]", np.int64)
"""Widens an index inside a kernel. A callee is compiled anew for each integer type, and for each literal."""


def kernel(function: FunctionT) -> FunctionT:
    """Let compiled code call a function.

    A kernel is compiled without numba's allocator, so it can loop and index, but it cannot create arrays or use
    array expressions.

    Args:
        function: A function of numbers, arrays, records and tuples of those. It may call other kernels.

    Returns:
        The same function, marked. Called from Python, it runs as ordinary Python.
    """
    mark_as_kernel(function)
    return function


def compiled(function: FunctionT) -> FunctionT:
    """Make a kernel that Python calls. It is compiled on first use, and kept in the disk cache.

    The result has the signature of ``function``, but takes its arguments by position only.
    """
    dispatcher = None

    @functools.wraps(function)
    def call(*arguments: object) -> object:
        nonlocal dispatcher
        if dispatcher is None:
            dispatcher = _compile(function, arguments)
        return dispatcher(*arguments)

    return cast(FunctionT, call)


def _compile(function: Callable[..., object], arguments: tuple[object, ...]) -> Callable[..., object]:
    """Compile or load ``function`` for the types of these arguments, off the working clock."""
    global _seconds_compiling
    began = time.perf_counter()
    from decisiongym.core.jit.compilation import compile_kernel, specialise

    specialise(function, *arguments)
    dispatcher = compile_kernel(function)
    _seconds_compiling += time.perf_counter() - began
    return dispatcher


def working_clock() -> float:
    """Seconds on a clock that stands still while ``compiled`` kernels are compiled or loaded."""
    return time.perf_counter() - _seconds_compiling
