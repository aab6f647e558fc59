"""A floor plan with its recipes, checked."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import checked
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.recipes import MENU_KEYS, read_menu, read_soup

MOST_CELLS, MOST_POTS = 512, 16

# The floor plans of Carroll et al. (2019), from Overcooked-AI (MIT licence).
CLASSICS = {
    "cramped_room": ("XXPXX", "O  2O", "X1  X", "XDXSX"),
    "asymmetric_advantages": ("XXXXXXXXX", "O XSXOX S", "X   P 1 X", "X2  P   X", "XXXDXDXXX"),
    "coordination_ring": ("XXXPX", "X 1 P", "D2X X", "O   X", "XOSXX"),
    "forced_coordination": ("XXXPX", "O X1P", "O2X X", "D X X", "XXXSX"),
    "counter_circuit_o_1order": ("XXXPPXXX", "X  2   X", "D XXXX S", "X  1   X", "XXXOOXXX"),
}

_KEYS = ("grid", "layout_name", "start_state", "rew_shaping_params", "old_dynamics", *MENU_KEYS)
_SHAPING = {"PLACEMENT_IN_POT_REW": ("potting", 3), "DISH_PICKUP_REWARD": ("useful_dish", 3)}
_SHAPING |= {"SOUP_PICKUP_REWARD": ("soup_pickup", 5)}
_NEEDED = {"P": "pot", "OT": "onions or tomatoes", "D": "dishes", "S": "serving hatch"}
_LOOSE_ITEMS = {"onion": codes.ONION, "tomato": codes.TOMATO, "dish": codes.DISH}


class RowError(InputError):
    """Something is wrong with one row of a grid, counted from 0. A reader adds the line of its file."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


class Start(NamedTuple):
    """How an episode begins."""

    cells: np.ndarray
    facing: np.ndarray
    held: np.ndarray
    items: np.ndarray
    ticks: np.ndarray


class Layout:
    """Made from the table that a ``.layout`` file holds. The cell at (x, y) has the number x·height + y."""

    def __init__(self, table: Mapping[str, Any]) -> None:
        for key in table:
            if key not in _KEYS:
                raise InputError(unknown_name("key", key, _KEYS))
        self.rows = _checked_rows(table.get("grid"))
        self.table = {**table, "grid": list(self.rows)}
        self.name = str(table.get("layout_name", "kitchen"))
        self.width, self.height = len(self.rows[0]), len(self.rows)
        letters = "".join(map("".join, zip(*self.rows, strict=True)))
        self.tiles = np.array([max(codes.TILE_LETTERS.find(letter), codes.FLOOR) for letter in letters], np.uint8)
        self.offsets = np.array([x * self.height + y for x, y in codes.DIRECTIONS])
        """What each move adds to a cell's number."""
        self.floor, self.pots = self.cells_of(codes.FLOOR), self.cells_of(codes.POT)
        self.values, self.times = read_menu(table)
        """What each soup pays, and how long it cooks, by its item code."""
        self.shaping = _shaping(table.get("rew_shaping_params"))
        self.start = Start(
            np.array([letters.index("1"), letters.index("2")]),
            np.full(2, codes.NORTH),
            np.full(2, codes.NOTHING),
            np.zeros(len(letters), np.uint8),
            np.full(len(self.pots), codes.IDLE),
        )
        if table.get("start_state") is not None:
            try:
                self._set_start(table["start_state"])
            except (KeyError, TypeError, ValueError, AttributeError) as error:
                reason = error if isinstance(error, InputError) else f"not a state of Overcooked-AI ({error!r})"
                raise InputError(f"start_state: {reason}") from None

    def cells_of(self, tile: int) -> np.ndarray:
        """The cells with this tile, from left to right and then downwards."""
        return np.flatnonzero(self.tiles == tile)

    @functools.cached_property
    def counters(self) -> np.ndarray:
        """The counters that a cook can face, and any that starts with an item."""
        faced = np.isin(np.arange(len(self.tiles)), self.floor[:, None] + self.offsets)
        return np.flatnonzero((self.tiles == codes.COUNTER) & (faced | (self.start.items > 0)))

    def to_record(self) -> str | dict[str, Any]:
        """What the option ``layout`` takes: its name if it is built in, and otherwise its table."""
        built_in = self.name in CLASSICS and self.table == classic(self.name, CLASSICS[self.name]).table
        return self.name if built_in else self.table

    def _cell(self, position: Any, tiles: Sequence[int]) -> int:
        x, y = checked(tuple[int, int], position, "position")
        if not (0 <= x < self.width and 0 <= y < self.height and self.tiles[x * self.height + y] in tiles):
            raise InputError(f"nothing of this kind can be at {position}")
        return x * self.height + y

    def _set_start(self, state: Mapping[str, Any]) -> None:
        start = self.start
        if len(state["players"]) != 2:
            raise InputError(f"a kitchen has two cooks, not {len(state['players'])}")
        for seat, cook in enumerate(state["players"]):
            start.cells[seat] = self._cell(cook["position"], [codes.FLOOR])
            start.facing[seat] = codes.DIRECTIONS.index(tuple(cook["orientation"]))
            start.held[seat] = _item(cook["held_object"]) if cook.get("held_object") else codes.NOTHING
        if start.cells[0] == start.cells[1]:
            raise InputError("both cooks stand on one cell")
        for thing in state.get("objects", ()):
            item = _item(thing)
            cell = self._cell(thing["position"], [codes.COUNTER, codes.POT][: 1 + (item >= codes.SOUP)])
            start.items[cell] = item
            if self.tiles[cell] == codes.POT:
                tick = checked(int, thing.get("cooking_tick", thing.get("_cooking_tick", codes.IDLE)), "cooking_tick")
                start.ticks[self.pots == cell] = min(max(tick, codes.IDLE), self.times[item])


def classic(name: str, rows: Sequence[str]) -> Layout:
    """A floor plan under the rules of 2019: three onions cook for 20 ticks and pay 20."""
    orders = [{"ingredients": ["onion"] * codes.POT_SIZE}]
    return Layout({"layout_name": name, "grid": rows, "start_all_orders": orders})


def _item(thing: Mapping[str, Any]) -> int:
    if thing["name"] == "soup":
        return read_soup([part["name"] for part in thing["_ingredients"]])
    return _LOOSE_ITEMS[thing["name"]]


def _shaping(given: Any) -> np.ndarray:
    """What shaping adds for each event. Overcooked-AI lists rewards for distances too, and never pays them."""
    given = checked(dict[str, float] | None, given, "rew_shaping_params") or {}
    amounts = np.zeros(len(codes.EVENTS))
    for key, (event, usual) in _SHAPING.items():
        amounts[codes.EVENTS.index(event)] = given.get(key, usual)
    if unknown := [key for key in given if key not in _SHAPING and not key.endswith("_DISTANCE_REW")]:
        raise InputError(f"rew_shaping_params: {unknown_name('key', unknown[0], _SHAPING)}")
    return amounts


def _checked_rows(grid: Any) -> tuple[str, ...]:
    if isinstance(grid, str):
        grid = [row.strip() for row in grid.strip().split("\n")]
    try:
        rows = tuple("".join(row).replace("\xa0", " ").upper() for row in grid)
    except TypeError:
        raise InputError(f"a layout needs a grid, which is text or a list of rows, not {grid!r:.60}") from None
    if not any(rows):
        raise InputError("the grid is empty")
    if (cells := sum(map(len, rows))) > MOST_CELLS:
        raise InputError(f"the grid has {cells:,} cells, and the limit is {MOST_CELLS}")
    for y, row in enumerate(rows):
        _check_row(row, y, rows)
    letters = "".join(rows)
    for cook in "12":
        if (count := letters.count(cook)) != 1:
            raise InputError(f"cook {cook} " + (f"stands in the grid {count} times" if count else "is missing"))
    for tiles, name in _NEEDED.items():
        if not any(tile in letters for tile in tiles):
            raise InputError(f"the grid has no {name} ({' or '.join(tiles)})")
    if letters.count("P") > MOST_POTS:
        raise InputError(f"the grid has {letters.count('P')} pots, and the limit is {MOST_POTS}")
    return rows


def _check_row(row: str, y: int, rows: Sequence[str]) -> None:
    for x, letter in enumerate(row):
        where = f"in row {y + 1}, column {x + 1}"
        if letter in "3456789":
            raise RowError(f"cook {letter} {where}: a kitchen has two cooks, 1 and 2", y)
        if letter not in f"{codes.TILE_LETTERS}12":
            raise RowError(f"unknown tile {letter!r} {where}. Valid: X, P, O, T, D, S, 1, 2 and a space", y)
    if len(row) != len(rows[0]):
        raise RowError(f"the grid is ragged: row {y + 1} has {len(row)} tiles, but the first has {len(rows[0])}", y)
    if any(letter in " 12" for letter in (row if y in (0, len(rows) - 1) else row[:1] + row[-1:])):
        raise RowError(f"row {y + 1} has floor on the border, where a cook could walk out", y)
