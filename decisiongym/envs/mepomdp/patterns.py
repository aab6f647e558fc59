"""A table given by statements with wildcards, in which the last statement wins, cell by cell.

Statements are kept as they were written and never spread over the table, so the work grows with the
file and with the cells that end up nonzero, not with the declared size.
"""

import functools
from array import array
from collections.abc import Sequence

import numpy as np

from decisiongym.envs.common.tabular.limits import check_entries
from decisiongym.envs.common.tabular.sparse import spread

ANY = -1


class Patterns:
    """Call ``set`` for each statement in order, then read."""

    def __init__(self, name: str, shape: Sequence[int]) -> None:
        self.name, self.shape = name, tuple(shape)
        self._keys, self._values, self._lines = array("q"), array("d"), array("q")
        self._amendments: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._amended = 0
        # A key is the cell's indices plus one, in mixed radix, so that a wildcard is the digit 0.
        self._radices = tuple(size + 1 for size in shape)

    def set(self, cell: Sequence[int], value: float, line: int) -> None:
        """Give ``value`` to every cell that matches."""
        key = 0
        for index, radix in zip(cell, self._radices, strict=True):
            key = key * radix + index + 1
        self._keys.append(key)
        self._values.append(value)
        self._lines.append(line)

    def last_statement(self) -> int:
        """A handle on the latest ``set``, for ``amend``."""
        return len(self._keys) - 1

    def amend(self, statement: int, cells: Sequence[np.ndarray | int], values: np.ndarray) -> None:
        """Set many cells, given as an array or one index for each axis, as if right after ``statement``."""
        self._amended += len(values)
        check_entries(len(self._keys) + self._amended, self.name)
        self._amendments.append((self._key_of(cells), values, np.full(len(values), statement)))

    def _key_of(self, cells: Sequence[np.ndarray | int]) -> np.ndarray:
        key = np.zeros((), np.int64)
        for index, radix in zip(cells, self._radices, strict=True):
            key = key * radix + index + 1
        return key

    def _cells_of(self, keys: np.ndarray) -> list[np.ndarray]:
        cells = []
        for radix in reversed(self._radices):
            keys, digit = np.divmod(keys, radix)
            cells.append(digit - 1)
        return cells[::-1]

    @functools.cached_property
    def _in_order(self) -> tuple[np.ndarray, np.ndarray]:
        """The key and the value of every statement, amendments in their places."""
        written = (np.array(self._keys, np.int64), np.array(self._values), np.arange(len(self._keys)))
        keys, values, places = map(np.concatenate, zip(written, *self._amendments, strict=True))
        order = np.argsort(places, kind="stable")
        return keys[order], values[order]

    @functools.cached_property
    def _latest(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The distinct keys, the last statement with each, and the arrangements of wildcards in use."""
        every_key = self._in_order[0]
        keys, from_end = np.unique(every_key[::-1], return_index=True)
        masks = sum((index == ANY) << axis for axis, index in enumerate(self._cells_of(keys)))
        return keys, len(every_key) - 1 - from_end, np.flatnonzero(np.bincount(masks))

    def _winners(self, cells: Sequence[np.ndarray | int]) -> np.ndarray:
        """The last statement that covers each cell or pattern, or -1."""
        keys, statements, masks = self._latest
        winners = np.full(np.broadcast(*cells).shape, -1)
        for mask in masks:
            wanted = self._key_of([ANY if mask >> axis & 1 else index for axis, index in enumerate(cells)])
            place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            winners = np.maximum(winners, np.where(keys[place] == wanted, statements[place], -1))
        return winners

    def at(self, cells: Sequence[np.ndarray | int]) -> np.ndarray:
        """The value of each cell. It is 0 where no statement reaches."""
        return np.append(self._in_order[1], 0.0)[self._winners(cells)]

    def names_axis(self, axis: int) -> bool:
        """Whether any statement picks out one index on this axis."""
        return bool((self._cells_of(self._latest[0])[axis] != ANY).any())

    def nonzero(self) -> tuple[list[np.ndarray], np.ndarray]:
        """The nonzero cells, as one array for each axis, and their values."""
        keys, statements, _ = self._latest
        live = (self._in_order[1][statements] != 0) & (self._winners(self._cells_of(keys)) == statements)
        cells = self._cells_of(keys[live])
        widths = [np.where(index == ANY, size, 1) for index, size in zip(cells, self.shape, strict=True)]
        check_entries(int(np.prod(widths, axis=0, dtype=np.float64).sum()), self.name)
        for axis, size in enumerate(self.shape):
            if (wild := cells[axis] == ANY).any():
                origin, place = spread(np.where(wild, size, 1))
                cells = [index[origin] for index in cells]
                cells[axis] = np.where(wild[origin], place, cells[axis])
        keys = np.sort(self._key_of(cells))
        cells = self._cells_of(keys[np.diff(keys, prepend=-1) != 0])
        values = self.at(cells)
        return [index[values != 0] for index in cells], values[values != 0]

    def last_line(self, *row: int) -> int | None:
        """The line of the last statement that touched the row with these leading indices."""
        cells = self._cells_of(np.array(self._keys, np.int64))
        touching = np.all([(index == ANY) | (index == own) for index, own in zip(cells, row, strict=False)], axis=0)
        return self._lines[np.flatnonzero(touching)[-1]] if touching.any() else None
