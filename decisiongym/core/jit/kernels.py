"""Marking functions as kernels. Numba is imported only when one is first run."""

import functools
import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

_seconds_compiling = 0.0

int64 = cast("Callable[[Any], int]", np.int64)
"""Widens an index inside a kernel. A callee is compiled anew for each integer type, and for each literal."""


def kernel(function: F) -> F:
    """Let compiled code call ``function``.

    A kernel is compiled without numba's allocator, so it cannot create arrays or use array expressions.
    """
    function.__dict__["is_kernel"] = True
    return function


def is_kernel(value: object) -> bool:
    """Whether ``value`` was marked with ``kernel``."""
    return callable(value) and getattr(value, "is_kernel", False) is True


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that Python calls: compiled on first use, and kept in the disk cache."""

    dispatcher = None

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        global _seconds_compiling
        nonlocal dispatcher
        if dispatcher is None:
            began = time.perf_counter()
            from decisiongym.core.jit.compilation import compile_kernel, specialise

            specialise(function, *arguments)
            dispatcher = compile_kernel(function)
            _seconds_compiling += time.perf_counter() - began
        return dispatcher(*arguments)

    return call


def working_clock() -> float:
    """Seconds on a clock that stands still while ``compiled`` kernels are compiled or loaded."""
    return time.perf_counter() - _seconds_compiling
