"""Checking the tables of an experiment file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from decisiongym.core.errors import InputError, unknown_name


@contextmanager
def within(place: str) -> Iterator[None]:
    """Errors inside name this place first."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place}: {error}") from None


def as_table(value: Any, what: str, known: Sequence[str] | None = None) -> dict[str, Any]:
    """A copy with its keys in lower case."""
    if not isinstance(value, Mapping):
        raise InputError(f"{what} must be a table, not {value!r:.60}")
    table = {str(key).lower(): item for key, item in value.items()}
    if len(table) < len(value):
        raise InputError(f"{what} has the same key twice, in different letter case")
    for key in table:
        if known is not None and key not in known:
            raise InputError(unknown_name("key", key, known))
    return table


def refuse_repeats(names: list[Any], advice: str) -> None:
    """``advice`` ends the message."""
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{name!r} occurs twice{advice}")
        seen.add(name)
