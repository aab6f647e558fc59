"""Checking the tables of an experiment file."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from decisiongym.core.errors import InputError, unknown_name


@contextmanager
def errors_within(place: str) -> Iterator[None]:
    """Begin the message of any ``InputError`` raised inside with ``place``."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def as_table(value: object, name: str, known_keys: Sequence[str] | None = None) -> dict[str, Any]:
    """A copy of a table with its keys in lower case. Errors call it ``name``.

    Raises:
        InputError: It is not a table, it has a key twice, or it has one that is not among ``known_keys``.
    """
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a table, not {value!r:.60}")
    refuse_repeats([str(key).lower() for key in value], f" among the keys of {name}, in different letter case")
    table = {str(key).lower(): item for key, item in value.items()}
    for key in table:
        if known_keys is not None and key not in known_keys:
            raise InputError(unknown_name("key", key, known_keys))
    return table


def refuse_repeats(values: Iterable[Hashable], advice: str) -> None:
    """Raise an ``InputError`` if a value occurs twice. ``advice`` ends its message."""
    earlier = set()
    for value in values:
        if value in earlier:
            raise InputError(f"{value!r} occurs twice{advice}")
        earlier.add(value)
