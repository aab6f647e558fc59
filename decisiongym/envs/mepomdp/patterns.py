"""A table given by statements with wildcards, in which the last statement wins, cell by cell.

Statements are kept as they were written and never spread over the table, so the work grows with the
file and with the cells that end up nonzero, not with the declared size.

A pattern has an index or ``ANY`` for each axis. Its key is one integer: its indices plus one, in mixed radix, so
that a wildcard is the digit 0.
"""

import functools
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.envs.common.tabular.limits import check_entries
from decisiongym.envs.common.tabular.sparse import groups_and_offsets

ANY = -1

Cells = Sequence[np.ndarray | int]
"""Many cells or patterns: for each axis an array of indices, or one index that all share."""

_NO_STATEMENT = -1


class _Statements(NamedTuple):
    """Statements as parallel arrays."""

    keys: np.ndarray
    values: np.ndarray


class _Lookup(NamedTuple):
    """What finds the last statement with a pattern."""

    keys: np.ndarray
    """The distinct keys, sorted."""
    statements: np.ndarray
    """The last statement with each key."""
    wildcard_masks: np.ndarray
    """The sets of axes on which some statement has its wildcards, each with one bit for an axis."""


class Patterns:
    """A table with this name and shape. Call ``set`` for each statement in order, and only then read."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        self.name = name
        self.shape = tuple(shape)
        self._radices = tuple(size + 1 for size in shape)
        self._keys = array("q")
        self._values = array("d")
        self._lines = array("q")
        self._amendments: list[tuple[int, _Statements]] = []
        """Each with the written statement that it follows."""
        self._amended_cells = 0

    def set(self, pattern: Sequence[int], value: float, line: int) -> None:
        """Give ``value`` to every cell that matches. ``line`` is where the file says so."""
        # This runs for every number in a file, and plain integers are much faster here than ``_keys_of``.
        key = 0
        for index, radix in zip(pattern, self._radices, strict=True):
            key = key * radix + index + 1
        self._keys.append(key)
        self._values.append(value)
        self._lines.append(line)

    def last_statement(self) -> int:
        """A handle on the latest ``set``, for ``amend``."""
        return len(self._keys) - 1

    def amend(self, statement: int, cells: Cells, values: np.ndarray) -> None:
        """Set many cells, as if right after ``statement``."""
        self._amended_cells += len(values)
        check_entries(len(self._keys) + self._amended_cells, self.name)
        self._amendments.append((statement, _Statements(self._keys_of(cells), values)))

    def values_at(self, cells: Cells) -> np.ndarray:
        """The value of each cell. It is 0 where no statement reaches."""
        values_then_zero = np.append(self._statements.values, 0.0)  # ``_NO_STATEMENT`` indexes the zero.
        return values_then_zero[self._last_covering(cells)]

    def depends_on(self, axis: int) -> bool:
        """Whether any statement picks out one index on this axis."""
        return bool((self._cells_of(self._lookup.keys)[axis] != ANY).any())

    def nonzero(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The nonzero cells in order, as one array for each axis, and their values."""
        keys = self._lookup.keys
        statements = self._lookup.statements
        is_nonzero = self._statements.values[statements] != 0
        is_overridden = self._last_covering(self._cells_of(keys)) != statements
        candidates = self._expand_wildcards(self._cells_of(keys[is_nonzero & ~is_overridden]))
        cells = self._cells_of(distinct_of_sorted(np.sort(self._keys_of(candidates))))
        values = self.values_at(cells)
        kept = values != 0
        return [indices[kept] for indices in cells], values[kept]

    def last_line(self, action: int, state: int) -> int | None:
        """The line of the last statement that touched the row with these two leading indices."""
        actions, states, *_ = self._cells_of(np.array(self._keys, np.int64))
        touching = np.flatnonzero(np.isin(actions, (ANY, action)) & np.isin(states, (ANY, state)))
        return self._lines[touching[-1]] if len(touching) else None

    def _keys_of(self, cells: Cells) -> np.ndarray:
        keys = np.zeros((), np.int64)
        for indices, radix in zip(cells, self._radices, strict=True):
            keys = keys * radix + indices + 1
        return keys

    def _cells_of(self, keys: np.ndarray) -> list[np.ndarray]:
        cells = []
        for radix in reversed(self._radices):
            keys, digits = np.divmod(keys, radix)
            cells.append(digits - 1)
        return cells[::-1]

    @functools.cached_property
    def _statements(self) -> _Statements:
        """Every statement in order, with the amendments in their places."""
        keys = [np.array(self._keys, np.int64)]
        values = [np.array(self._values)]
        ranks = [np.arange(len(self._keys))]
        for statement, amendment in self._amendments:
            keys.append(amendment.keys)
            values.append(amendment.values)
            ranks.append(np.full(len(amendment.values), statement))
        order = np.argsort(np.concatenate(ranks), kind="stable")
        return _Statements(np.concatenate(keys)[order], np.concatenate(values)[order])

    @functools.cached_property
    def _lookup(self) -> _Lookup:
        all_keys = self._statements.keys
        keys, distance_from_end = np.unique(all_keys[::-1], return_index=True)
        masks = np.zeros(len(keys), np.int64)
        for axis, indices in enumerate(self._cells_of(keys)):
            masks[indices == ANY] += 1 << axis
        return _Lookup(keys, len(all_keys) - 1 - distance_from_end, np.flatnonzero(np.bincount(masks)))

    def _last_covering(self, cells: Cells) -> np.ndarray:
        """The last statement that covers each cell or pattern, or ``_NO_STATEMENT``."""
        keys, statements, wildcard_masks = self._lookup
        last = np.full(np.broadcast(*cells).shape, _NO_STATEMENT)
        for mask in wildcard_masks:
            patterns = [ANY if mask & (1 << axis) else indices for axis, indices in enumerate(cells)]
            wanted = self._keys_of(patterns)
            position = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            last = np.maximum(last, np.where(keys[position] == wanted, statements[position], _NO_STATEMENT))
        return last

    def _expand_wildcards(self, patterns: list[np.ndarray]) -> list[np.ndarray]:
        """Every cell that each pattern matches. Too many are refused before they are written out."""
        widths = [np.where(indices == ANY, size, 1) for indices, size in zip(patterns, self.shape, strict=True)]
        check_entries(int(np.prod(widths, axis=0, dtype=np.float64).sum()), self.name)
        for axis, size in enumerate(self.shape):
            is_wild = patterns[axis] == ANY
            if is_wild.any():
                source, offset = groups_and_offsets(np.where(is_wild, size, 1))
                patterns = [indices[source] for indices in patterns]
                patterns[axis] = np.where(is_wild[source], offset, patterns[axis])
        return patterns


def distinct_of_sorted(values: np.ndarray) -> np.ndarray:
    """Sorted integers from 0 up without their repeats. Unlike ``np.unique``, it takes one pass."""
    return values[np.diff(values, prepend=-1) != 0]
