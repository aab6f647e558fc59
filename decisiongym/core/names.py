"""Users' names: looking them up, refusing repeats, and showing them."""

import functools
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

from decisiongym.core.errors import InputError, unknown_name

K = TypeVar("K")
V = TypeVar("V")

_MOST_INDEX_DIGITS = 18
_UNPRINTABLE = re.compile("[\0\ud800-\udfff]")


class Names:
    """Finds the index that a name stands for. Unless ``numbered``, a number is a name like any other."""

    def __init__(self, kind: str, names: Iterable[str] | int, numbered: bool = True) -> None:
        self.kind = kind
        self._numbered = numbered
        given = [] if isinstance(names, int) else [str(name) for name in names]
        self.count = names if isinstance(names, int) else len(given)
        self._indices = {name: index for index, name in enumerate(given)}
        if len(self._indices) < len(given):
            repeated, _ = Counter(given).most_common(1)[0]
            raise InputError(f"the {kind} {repeated!r} is named twice")

    def all(self) -> tuple[str, ...]:
        """Every name. Where there was only a count, they are "0", "1", ..."""
        return tuple(self._indices or map(str, range(self.count)))

    def name(self, index: int) -> str:
        """One name, without spelling out all of a large count."""
        return list(self._indices)[index] if self._indices else str(index)

    def index(self, key: object) -> int:
        """The index of a name, of an index, or of a name in another letter case if that is unambiguous."""
        if not self._numbered:
            key = str(key)
        if isinstance(key, str):
            if key in self._indices:
                return self._indices[key]
            if self._numbered and key.isascii() and key.isdigit() and len(key) <= _MOST_INDEX_DIGITS:
                return self._in_range(int(key))
            found = self._caseless_indices.get(_folded(key))
            if found is not None:
                return found
        elif isinstance(key, numbers.Integral) and not isinstance(key, bool):
            return self._in_range(int(key))
        valid = list(self._indices)
        if not valid and self._numbered:
            valid = [f"0 to {self.count - 1}"]
        raise InputError(unknown_name(self.kind, key, valid))

    def _in_range(self, index: int) -> int:
        if not 0 <= index < self.count:
            raise InputError(f"{self.kind} {index} is out of range: there are {self.count:,}, counted from 0")
        return index

    @functools.cached_property
    def _caseless_indices(self) -> dict[str, int | None]:
        """None stands for a name that differs from another in letter case alone."""
        indices: dict[str, int | None] = {}
        for name, index in self._indices.items():
            indices[_folded(name)] = None if _folded(name) in indices else index
        return indices


def _folded(name: str) -> str:
    """Without letter case, and with accents stored in one way."""
    return unicodedata.normalize("NFC", name.casefold())


def names_for(kind: str, names: Iterable[str] | None, count: int) -> tuple[str, ...]:
    """The given names, checked; or with none, "0", "1", ..."""
    found = Names(kind, count if names is None else names)
    if found.count != count:
        raise InputError(f"{found.count} {kind} names were given, but there are {count}")
    return found.all()


def table_of(pairs: Iterable[tuple[K, V]], kind: str = "key") -> dict[K, V]:
    """The pairs as a table, in which no value is lost.

    Raises:
        InputError: A key stands twice with different values. The message calls it a ``kind``.
    """
    table: dict[K, V] = {}
    for key, value in pairs:
        if key in table and not _are_equal(table[key], value):
            raise InputError(f"the {kind} {key!r} is given twice: as {table[key]!r:.60}, and as {value!r:.60}")
        table[key] = value
    return table


def _are_equal(first: object, second: object) -> bool:
    try:
        return bool(first == second)
    except ValueError:  # They hold arrays, which are compared entry by entry.
        return False


def printable(text: str) -> str:
    """The text with a backslash escape for each character that no font or encoding takes.

    Those are NUL and the surrogates, by which Python stands for undecodable bytes in a file's name or an argument.
    """
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
