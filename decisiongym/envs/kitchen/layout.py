"""A layout: a floor plan with its recipes and its start state, checked."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.options import checked
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.grid import COOK_LETTERS, checked_rows
from decisiongym.envs.kitchen.recipes import MENU_KEYS, Reward, read_menu, read_soup

# The floor plans of Carroll et al. (2019), from Overcooked-AI (MIT licence).
CLASSICS = {
    "cramped_room": ("XXPXX", "O  2O", "X1  X", "XDXSX"),
    "asymmetric_advantages": ("XXXXXXXXX", "O XSXOX S", "X   P 1 X", "X2  P   X", "XXXDXDXXX"),
    "coordination_ring": ("XXXPX", "X 1 P", "D2X X", "O   X", "XOSXX"),
    "forced_coordination": ("XXXPX", "O X1P", "O2X X", "D X X", "XXXSX"),
    "counter_circuit_o_1order": ("XXXPPXXX", "X  2   X", "D XXXX S", "X  1   X", "XXXOOXXX"),
}

_TERRAIN_KEYS = ("random_terrain", "valid_grid")  # One file of ZSC-Eval has them. The second only serves the first.
_KEYS = ("grid", "layout_name", "start_state", "rew_shaping_params", "old_dynamics", *MENU_KEYS, *_TERRAIN_KEYS)
# For each of Overcooked-AI's shaping keys, the event that it pays for and its default amount.
_SHAPING = {
    "PLACEMENT_IN_POT_REW": (codes.POTTING, 3),
    "DISH_PICKUP_REWARD": (codes.USEFUL_DISH, 3),
    "SOUP_PICKUP_REWARD": (codes.SOUP_PICKUP, 5),
}
_LOOSE_ITEMS = {"onion": codes.ONION, "tomato": codes.TOMATO, "dish": codes.DISH}


class Start(NamedTuple):
    """How an episode begins."""

    cells: np.ndarray
    """The cell of each cook."""
    facing: np.ndarray
    """The direction that each cook faces."""
    held: np.ndarray
    """The item that each cook holds."""
    items: np.ndarray
    """The item on each cell."""
    ticks: np.ndarray
    """How long each pot has cooked, or ``IDLE``."""


class Layout:
    """A kitchen's floor plan, recipes and start state. The cell at (x, y) has the number x·height + y.

    Args:
        table: What a ``.layout`` file holds.

    Raises:
        InputError: A key is unknown, or its value is wrong.
    """

    def __init__(self, table: Mapping[str, Any]) -> None:
        for key in table:
            if key not in _KEYS:
                raise InputError(unknown_name("key", key, _KEYS))
        self.rows = checked_rows(table.get("grid"))
        if checked(bool | None, table.get("random_terrain"), "random_terrain"):
            raise InputError("random_terrain asks for tiles that are drawn at random, but a kitchen keeps its grid")
        self.table = {**table, "grid": list(self.rows)}
        self.name = str(table.get("layout_name", "kitchen"))
        self.width = len(self.rows[0])
        self.height = len(self.rows)
        letters = [row[x] for x in range(self.width) for row in self.rows]
        self.tiles = np.array([_tile_of(letter) for letter in letters], np.uint8)
        """The tile of each cell."""
        self.offsets = np.array([x * self.height + y for x, y in codes.DIRECTIONS])
        """What each move adds to a cell's number."""
        self.floor = self.cells_of(codes.FLOOR)
        self.pots = self.cells_of(codes.POT)
        menu = read_menu(table)
        self.values = menu.values
        """What each soup pays, by its item code."""
        self.times = menu.times
        """How many ticks each soup cooks, by its item code."""
        self.shaping = _read_shaping(table.get("rew_shaping_params"))
        """What shaping pays for each event."""
        self.start = Start(
            cells=np.array([letters.index(cook) for cook in COOK_LETTERS]),
            facing=np.full(codes.COOKS, codes.NORTH),
            held=np.full(codes.COOKS, codes.NOTHING),
            items=np.zeros(len(letters), np.uint8),
            ticks=np.full(len(self.pots), codes.IDLE),
        )
        if table.get("start_state") is not None:
            self._read_start_state(table["start_state"])

    def cells_of(self, tile: int) -> np.ndarray:
        """Return the cells that have this tile, column by column from the left."""
        return np.flatnonzero(self.tiles == tile)

    def borders(self, cells: np.ndarray) -> np.ndarray:
        """Return, for every cell, whether it is next to one of these floor cells."""
        neighbours = cells[:, None] + self.offsets
        return np.isin(np.arange(len(self.tiles)), neighbours)

    @functools.cached_property
    def counters(self) -> np.ndarray:
        """The counters that a cook can face, and any that starts with an item."""
        in_play = self.borders(self.floor) | (self.start.items != codes.NOTHING)
        return np.flatnonzero((self.tiles == codes.COUNTER) & in_play)

    def to_record(self) -> str | dict[str, Any]:
        """Return what the option ``layout`` takes: the name of a built-in layout, and otherwise the table."""
        is_built_in = self.name in CLASSICS and self.table == classic(self.name, CLASSICS[self.name]).table
        return self.name if is_built_in else self.table

    def _read_start_state(self, state: Mapping[str, Any]) -> None:
        try:
            self._place_cooks(state["players"])
            self._place_objects(state.get("objects", ()))
        except InputError as error:
            raise InputError(f"start_state: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"start_state: not a state of Overcooked-AI ({error!r})") from None

    def _place_cooks(self, cooks: Sequence[Mapping[str, Any]]) -> None:
        if len(cooks) != codes.COOKS:
            raise InputError(f"a kitchen has two cooks, not {len(cooks)}")
        for seat, cook in enumerate(cooks):
            self.start.cells[seat] = self._cell_at(cook["position"], [codes.FLOOR])
            self.start.facing[seat] = codes.DIRECTIONS.index(tuple(cook["orientation"]))
            if cook.get("held_object"):
                self.start.held[seat] = _read_item(cook["held_object"])
        if self.start.cells[0] == self.start.cells[1]:
            raise InputError("both cooks stand on one cell")

    def _place_objects(self, objects: Sequence[Mapping[str, Any]]) -> None:
        for entry in objects:
            item = _read_item(entry)
            allowed_tiles = [codes.COUNTER, codes.POT] if item >= codes.SOUP else [codes.COUNTER]
            cell = self._cell_at(entry["position"], allowed_tiles)
            self.start.items[cell] = item
            if self.tiles[cell] == codes.POT:
                given_tick = entry.get("cooking_tick", entry.get("_cooking_tick", codes.IDLE))
                tick = checked(int, given_tick, "cooking_tick")
                self.start.ticks[self.pots == cell] = min(max(tick, codes.IDLE), self.times[item])

    def _cell_at(self, position: Any, allowed_tiles: Sequence[int]) -> int:
        x, y = checked(tuple[int, int], position, "position")
        cell = x * self.height + y
        is_inside = 0 <= x < self.width and 0 <= y < self.height
        if not is_inside or self.tiles[cell] not in allowed_tiles:
            raise InputError(f"nothing of this kind can be at {position}")
        return cell


def classic(name: str, rows: Sequence[str]) -> Layout:
    """Return a floor plan under the rules of 2019: three onions cook for 20 ticks and pay 20."""
    orders = [{"ingredients": ["onion"] * codes.POT_SIZE}]
    return Layout({"layout_name": name, "grid": rows, "start_all_orders": orders})


def _tile_of(letter: str) -> int:
    return codes.FLOOR if letter in COOK_LETTERS else codes.TILE_LETTERS.index(letter)


def _read_item(entry: Mapping[str, Any]) -> int:
    if entry["name"] == "soup":
        return read_soup([ingredient["name"] for ingredient in entry["_ingredients"]])
    return _LOOSE_ITEMS[entry["name"]]


def _read_shaping(given: Any) -> np.ndarray:
    """Return what shaping pays for each event. Overcooked-AI lists rewards for distances too, and never pays them."""
    given = checked(dict[str, Reward] | None, given, "rew_shaping_params") or {}
    for key in given:
        if key not in _SHAPING and not key.endswith("_DISTANCE_REW"):
            raise InputError(f"rew_shaping_params: {unknown_name('key', key, _SHAPING)}")
    amounts = np.zeros(len(codes.EVENTS))
    for key, (event, default) in _SHAPING.items():
        amounts[event] = given.get(key, default)
    return amounts
