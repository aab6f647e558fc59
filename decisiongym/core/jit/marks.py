"""The mark by which the compiler tells a kernel from any other function."""

from collections.abc import Callable

_MARK = "is_kernel"


def mark_as_kernel(function: Callable[..., object]) -> None:
    """Put the mark on a function."""
    setattr(function, _MARK, True)


def is_kernel(value: object) -> bool:
    """Whether ``value`` is a function that has the mark."""
    return callable(value) and getattr(value, _MARK, False) is True
