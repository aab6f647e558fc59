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
    kind: "type[np.generic] | type[Record]"
    shape: tuple[int, ...]


def stored(kind: "type[np.generic] | type[Record]", *shape: int) -> Any:
    """Declare a field of a lane, as in ``wheels: np.ndarray = stored(np.float64, 4)``.

    Args:
        kind: A NumPy scalar type, or another record class. An array cannot be of ``np.bool_``: use ``np.uint8``.
        *shape: The axes of an array. With none, the field is a single value.

    Returns:
        The declaration, from which the class's ``dtype`` is built.
    """
    return _Field(kind, shape)


class Record:
    """A group of fields that kernels read and write by name. A subclass declares each with ``stored``."""

    @classmethod
    def dtype(cls, **shapes: tuple[int, ...]) -> np.dtype:
        """Give the structured dtype that holds the declared fields.

        Args:
            **shapes: Other shapes for the fields whose size depends on a task's options.

        Returns:
            An aligned dtype, with the fields in the order of their declaration, a base class's first.
        """
        fields: dict[str, _Field] = {}
        for base in reversed(cls.__mro__):
            fields |= {name: value for name, value in vars(base).items() if isinstance(value, _Field)}
        for name, shape in shapes.items():
            fields[name] = fields[name]._replace(shape=shape)
        layout: list[tuple[Any, ...]] = []
        for name, field in fields.items():
            element = field.kind.dtype() if issubclass(field.kind, Record) else field.kind
            layout.append((name, element, field.shape))
        return np.dtype(layout, align=True)


class Stream(Record):
    """A random stream, which ``uniform`` and ``below`` draw from."""

    key: np.uint64 = stored(np.uint64)
    """What tells this stream from every other."""
    counter: np.uint64 = stored(np.uint64)
    """How many numbers have been drawn."""


class Lane(Stream):
    """The state of one episode. The simulator keeps these fields, and a task's subclass adds its own with ``stored``.

    A kernel is handed a NumPy record, never an instance. The subclass's ``dtype()`` goes into the task's ``Rules``,
    and as an annotation it tells a reader and mypy what the record holds.
    """

    steps: int = stored(np.int32)
    """Steps taken in this episode, the one being played included."""
    status: int = stored(np.int32)
    """``UNSTARTED``, ``RUNNING``, ``TERMINATED`` or ``TRUNCATED``."""


def lane_type(*fields: tuple[Any, ...]) -> np.dtype:
    """Give the dtype of a lane without declaring a class for it. A subclass of ``Lane`` lets mypy check the fields.

    Args:
        *fields: NumPy's ``(name, type)`` or ``(name, type, shape)`` for each of the task's own fields.

    Returns:
        An aligned dtype with the fields of ``Lane``, and then these.
    """
    base = Lane.dtype()
    base_fields = [(name, base[name]) for name in base.names or ()]
    return np.dtype([*base_fields, *fields], align=True)
