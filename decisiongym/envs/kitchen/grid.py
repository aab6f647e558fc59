"""Checking the rows of letters that draw a floor plan."""

import itertools
from collections.abc import Sequence
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.envs.kitchen import codes

MOST_CELLS = 512
MOST_POTS = 16
COOK_LETTERS = "12"
"""These mark the floor cells on which the cooks start."""

_WALKABLE_LETTERS = " " + COOK_LETTERS
# A grid needs one of each key's letters.
_REQUIRED_TILES = {"P": "pot", "OT": "onions or tomatoes", "D": "dishes", "S": "serving hatch"}


class RowError(InputError):
    """Something is wrong with one row of a grid, counted from 0. A reader adds the line of its file."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


def checked_rows(grid: Any) -> tuple[str, ...]:
    """Return the rows of a grid, which is given as text or as a list of rows, in capital letters.

    Raises:
        InputError: The grid is no closed kitchen with two cooks, or it is over a limit.
    """
    if isinstance(grid, str):
        grid = [row.strip() for row in grid.strip().split("\n")]
    try:
        first_rows = itertools.islice(grid, MOST_CELLS + 1)
        rows = tuple("".join(row).replace("\xa0", " ").upper() for row in first_rows)
    except TypeError:
        raise InputError(f"a layout needs a grid, which is text or a list of rows, not {grid!r:.60}") from None
    letters = "".join(rows)
    if not letters:
        raise InputError("the grid is empty")
    if len(rows) > MOST_CELLS:
        raise InputError(f"the grid has over {MOST_CELLS} rows, and the limit is {MOST_CELLS} cells")
    if len(letters) > MOST_CELLS:
        raise InputError(f"the grid has {len(letters):,} cells, and the limit is {MOST_CELLS}")
    for y in range(len(rows)):
        _check_row(rows, y)
    _check_counts(letters)
    return rows


def _check_row(rows: Sequence[str], y: int) -> None:
    row = rows[y]
    for x, letter in enumerate(row):
        where = f"in row {y + 1}, column {x + 1}"
        if letter in "3456789":
            raise RowError(f"cook {letter} {where}: a kitchen has two cooks, 1 and 2", y)
        if letter not in codes.TILE_LETTERS + COOK_LETTERS:
            raise RowError(f"unknown tile {letter!r} {where}. Valid: X, P, O, T, D, S, 1, 2 and a space", y)
    if len(row) != len(rows[0]):
        raise RowError(f"the grid is ragged: row {y + 1} has {len(row)} tiles, but the first has {len(rows[0])}", y)
    is_outer_row = y in (0, len(rows) - 1)
    border = row if is_outer_row else row[:1] + row[-1:]
    if any(letter in _WALKABLE_LETTERS for letter in border):
        raise RowError(f"row {y + 1} has floor on the border, where a cook could walk out", y)


def _check_counts(letters: str) -> None:
    for cook in COOK_LETTERS:
        count = letters.count(cook)
        if count == 0:
            raise InputError(f"cook {cook} is missing: a kitchen has two cooks, 1 and 2")
        if count > 1:
            raise InputError(f"cook {cook} stands in the grid {count} times")
    for tiles, name in _REQUIRED_TILES.items():
        if not any(tile in letters for tile in tiles):
            raise InputError(f"the grid has no {name} ({' or '.join(tiles)})")
    pots = letters.count("P")
    if pots > MOST_POTS:
        raise InputError(f"the grid has {pots} pots, and the limit is {MOST_POTS}")
