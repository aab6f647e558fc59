"""Marking functions as kernels. Numba is imported only when one is first run."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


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

    @functools.cache
    def build() -> Callable[..., Any]:
        from decisiongym.core.compilation import compile_kernel

        return compile_kernel(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return build()(*arguments)

    return call
