"""Declaring the state of a lane: its fields with their types and meanings, in one class.

A kernel is handed a NumPy record, never an instance. The class gives that record's dtype, and tells a reader and
mypy what the record holds::

    class CartLane(Lane):
        place: int = stored(np.int64)
        wheels: np.ndarray = stored(np.float64, 4)

    Rules(CartLane.dtype(), params, reset, step)
"""

from typing import Any, NamedTuple

import numpy as np

# The values of ``lane.status``. Zeroed memory is a lane that has not begun.
UNSTARTED = 0
RUNNING = 1
TERMINATED = 2
TRUNCATED = 3


class _Field(NamedTuple):
    kind: Any
    shape: tuple[int, ...]


def stored(kind: "type[np.generic] | type[Record]", *shape: int) -> Any:
    """Declare a field of a ``Record``: one value of a NumPy type or of another record, or an array of ``shape``."""
    return _Field(kind, shape)


class Record:
    """A group of fields that kernels read and write by name. A subclass declares each with ``stored``."""

    @classmethod
    def dtype(cls, **shapes: tuple[int, ...]) -> np.dtype:
        """The structured dtype, with the fields in the order of their declaration, a base class's first.

        ``shapes`` replaces the declared shape of fields whose size depends on a task's options.
        """
        fields = {
            name: field
            for base in reversed(cls.__mro__)
            for name, field in vars(base).items()
            if isinstance(field, _Field)
        }
        for name, shape in shapes.items():
            fields[name] = fields[name]._replace(shape=shape)
        layout = [
            (name, kind.dtype() if issubclass(kind, Record) else kind, shape) for name, (kind, shape) in fields.items()
        ]
        return np.dtype(layout, align=True)


class Stream(Record):
    """A random stream, which ``uniform`` and ``below`` draw from."""

    key: np.uint64 = stored(np.uint64)
    counter: np.uint64 = stored(np.uint64)
    """How many numbers have been drawn."""


class Lane(Stream):
    """The state of one episode. The simulator keeps these fields, and a task's subclass adds its own."""

    steps: int = stored(np.int32)
    """Steps taken in this episode, the one being played included."""
    status: int = stored(np.int32)
    """``UNSTARTED``, ``RUNNING``, ``TERMINATED`` or ``TRUNCATED``."""


def lane_type(*fields: tuple[Any, ...]) -> np.dtype:
    """The dtype of a lane that has NumPy's ``(name, type, shape)`` fields after those of ``Lane``."""
    common = Lane.dtype()
    return np.dtype([*((name, common[name]) for name in common.names or ()), *fields], align=True)
