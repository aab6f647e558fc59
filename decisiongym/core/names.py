"""Looking up the names in a user's model."""

import functools
from collections import Counter
from collections.abc import Iterable
from typing import Any

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import is_integer

_LONGEST_INDEX = 18


class Names:
    """Finds the index that a name stands for. Unless ``numbered``, a number is a name like any other."""

    def __init__(self, kind: str, names: Iterable[str] | int, numbered: bool = True) -> None:
        self.kind, self._numbered = kind, numbered
        given = [] if isinstance(names, int) else [str(name) for name in names]
        self.count = names if isinstance(names, int) else len(given)
        self._indices = {name: index for index, name in enumerate(given)}
        if len(self._indices) < len(given):
            raise InputError(f"the {kind} {Counter(given).most_common(1)[0][0]!r} is named twice")

    def all(self) -> tuple[str, ...]:
        """Every name. Where there was only a count, they are "0", "1", ..."""
        return tuple(self._indices or map(str, range(self.count)))

    def name(self, index: int) -> str:
        """One name, without spelling out all of a large count."""
        return list(self._indices)[index] if self._indices else str(index)

    def index(self, key: Any) -> int:
        """The index of a name, of an index, or of a name in another letter case if that is unambiguous."""
        key = key if self._numbered else str(key)
        if isinstance(key, str):
            if key in self._indices:
                return self._indices[key]
            if self._numbered and key.isascii() and key.isdigit() and len(key) <= _LONGEST_INDEX:
                key = int(key)
            elif (found := self._folded.get(key.casefold())) is not None:
                return found
        if is_integer(key):
            if not 0 <= key < self.count:
                raise InputError(f"{self.kind} {key} is out of range: there are {self.count:,}, counted from 0")
            return int(key)
        raise InputError(unknown_name(self.kind, key, self._indices or [f"0 to {self.count - 1}"] * self._numbered))

    @functools.cached_property
    def _folded(self) -> dict[str, int | None]:
        folded: dict[str, int | None] = {}
        for name, index in self._indices.items():
            folded[name.casefold()] = None if name.casefold() in folded else index
        return folded


def names_for(kind: str, names: Iterable[str] | None, count: int) -> tuple[str, ...]:
    """The given names, checked; or with none, "0", "1", ..."""
    found = Names(kind, count if names is None else names)
    if found.count != count:
        raise InputError(f"{found.count} {kind} names were given, but there are {count}")
    return found.all()
