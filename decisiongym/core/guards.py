"""Checks of the memory that a caller hands to an agent, whose kernels check no bounds."""

from collections.abc import Sequence

import numpy as np

from decisiongym.core.errors import InputError

Layout = list[tuple[tuple[int, ...], np.dtype]]
"""The shape and the type of one lane's part of each array of a memory."""

MOST_COUNTED = 2**53
"""More steps than any memory has counted. Counting on from here overflows nothing."""


def foreign_memory(cause: str) -> InputError:
    """Return the error for memory that the agent cannot have made."""
    return InputError(f"state is not what this agent's initial_state or predict gave: {cause}")


def layout_of(memory: Sequence[np.ndarray]) -> Layout:
    """Return what all memories of one agent have in common, whatever their number of lanes."""
    return [(array.shape[1:], array.dtype) for array in memory]


def require_layout(memory: Sequence[np.ndarray], layout: Layout) -> None:
    """Raise an ``InputError`` unless the memory's arrays have these shapes and types."""
    if len(memory) != len(layout):
        raise foreign_memory(f"it has {len(memory)} arrays, not {len(layout)}")
    for number, (array, (shape, dtype)) in enumerate(zip(memory, layout, strict=True)):
        if array.shape[1:] != shape or array.dtype != dtype:
            given = f"{array.dtype} of the shape {array.shape[1:]}"
            raise foreign_memory(f"its array {number} holds {given} for a lane, not {dtype} of the shape {shape}")


def is_within(values: np.ndarray, low: float | np.ndarray, high: float | np.ndarray) -> bool:
    """Return whether all values lie from ``low`` to ``high``. NaN does not."""
    return bool(((values >= low) & (values <= high)).all())


def require_within(values: np.ndarray, low: float | np.ndarray, high: float | np.ndarray, name: str) -> None:
    """Raise an ``InputError`` unless this part of a memory, which the message calls ``name``, lies within limits."""
    if not is_within(values, low, high):
        raise foreign_memory(f"a value of its {name} is out of range")
