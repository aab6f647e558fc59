"""The observation forms of foraging.

Each is a list of entries: one for each item of food, then the observing player's, then one for each other player.
What is loaded or out of sight is left out, and empty entries of level 0 take its place at the end of its part.
"""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import kernel
from decisiongym.core.task import Form
from decisiongym.envs.teamwork.foraging.rules import COLUMN, HIGHEST_LEVEL, LEVEL, ROW, ForagingLane, ForagingParams

ENTRY_SIZE = 3
"""An entry of the forms ``list`` and ``state`` is a row, a column and a level."""

# The numbers of an entry of the form "relative".
_DOWN, _RIGHT, _DOWN_SIGN, _RIGHT_SIGN, _RELATIVE_LEVEL, _IS_ADJACENT = range(6)
_RELATIVE_SIZE = 6


def forms(params: ForagingParams, highest_food_level: int) -> dict[str, Form]:
    """Return the forms by name, each with its true bounds."""
    edge = params.size - 1
    levels = [highest_food_level] * params.food + [HIGHEST_LEVEL] * params.players
    plain = _box([-1, -1, 0], [[edge, edge, level] for level in levels])
    relative = _box([-edge, -edge, -1, -1, 0, 0], [[edge, edge, 1, 1, level, 1] for level in levels])
    return {
        "list": Form(plain, observe_list),
        "relative": Form(relative, observe_relative),
        "state": Form(plain, observe_state, privileged=True),
    }


def _box(entry_low: list[int], entry_highs: list[list[int]]) -> spaces.Box:
    low = np.array(entry_low * len(entry_highs), np.float32)
    return spaces.Box(low, np.array(entry_highs, np.float32).reshape(-1))


@kernel
def observe_list(params: ForagingParams, lane: ForagingLane, out: np.ndarray) -> None:
    """Write lbforaging's observation for each seat."""
    for seat in range(params.players):
        _write_list(params, lane, seat, params.sight, out[seat])


@kernel
def observe_state(params: ForagingParams, lane: ForagingLane, out: np.ndarray) -> None:
    """Write the same with the whole field in sight."""
    for seat in range(params.players):
        _write_list(params, lane, seat, params.size, out[seat])


@kernel
def observe_relative(params: ForagingParams, lane: ForagingLane, out: np.ndarray) -> None:
    """Write what ``list`` shows as offsets from the player, with the nearest food first."""
    for seat in range(params.players):
        features = out[seat]
        for index in range(np.uint64(len(features))):  # Unsigned, so that it compiles to a block fill.
            features[index] = 0
        _write_relative_food(params, lane, seat, features)
        _write_relative_players(params, lane, seat, features)


@kernel
def in_sight(down: int, right: int, sight: int) -> bool:
    """Return whether food is seen at this offset from a player."""
    return max(abs(down), abs(right)) <= sight


@kernel
def view_corner(lane: ForagingLane, seat: int, sight: int) -> tuple[int, int]:
    """Return the top row and the left column of a player's view."""
    return max(lane.positions[seat, ROW] - sight, 0), max(lane.positions[seat, COLUMN] - sight, 0)


@kernel
def in_view(row: int, column: int, sight: int) -> bool:
    """Return whether a player is seen at this row and column, which are counted from the view's corner.

    As in lbforaging, players are seen in a full square from that corner, even where the border has shifted it.
    """
    return min(row, column) >= 0 and max(row, column) <= 2 * sight


@kernel
def listed_player(seat: int, order: int) -> int:
    """Return the player at this place in a seat's list: itself first, and then the others by seat."""
    if order == 0:
        return seat
    return order - 1 if order <= seat else order


@kernel
def _write_list(params: ForagingParams, lane: ForagingLane, seat: int, sight: int, features: np.ndarray) -> None:
    """Rows and columns are counted from the corner of the view."""
    own_row = lane.positions[seat, ROW]
    own_column = lane.positions[seat, COLUMN]
    top, left = view_corner(lane, seat, sight)
    for entry in range(params.food + params.players):
        _write_entry(features, ENTRY_SIZE * entry, -1, -1, 0)
    start = 0
    for item in range(params.food):
        row = lane.food[item, ROW]
        column = lane.food[item, COLUMN]
        level = lane.food[item, LEVEL]
        if level > 0 and in_sight(row - own_row, column - own_column, sight):
            _write_entry(features, start, row - top, column - left, level)
            start += ENTRY_SIZE
    start = ENTRY_SIZE * params.food
    for order in range(params.players):
        player = listed_player(seat, order)
        row = lane.positions[player, ROW] - top
        column = lane.positions[player, COLUMN] - left
        if in_view(row, column, sight):
            _write_entry(features, start, row, column, lane.levels[player])
            start += ENTRY_SIZE


@kernel
def _write_entry(features: np.ndarray, start: int, row: int, column: int, level: int) -> None:
    features[np.uint64(start + ROW)] = row  # Unsigned, so that no lookup tests for a negative index.
    features[np.uint64(start + COLUMN)] = column
    features[np.uint64(start + LEVEL)] = level


@kernel
def _write_relative_food(params: ForagingParams, lane: ForagingLane, seat: int, features: np.ndarray) -> None:
    """Each item is inserted before the farther ones, so that equally near ones stay in row-major order."""
    written = 0
    for item in range(params.food):
        down = lane.food[item, ROW] - lane.positions[seat, ROW]
        right = lane.food[item, COLUMN] - lane.positions[seat, COLUMN]
        if lane.food[item, LEVEL] == 0 or not in_sight(down, right, params.sight):
            continue
        start = _RELATIVE_SIZE * written
        while start > 0 and abs(down) + abs(right) < _entry_distance(features, start - _RELATIVE_SIZE):
            for index in range(start, start + _RELATIVE_SIZE):
                features[index] = features[index - _RELATIVE_SIZE]
            start -= _RELATIVE_SIZE
        _write_relative_entry(features, start, down, right, lane.food[item, LEVEL])
        written += 1


@kernel
def _write_relative_players(params: ForagingParams, lane: ForagingLane, seat: int, features: np.ndarray) -> None:
    top, left = view_corner(lane, seat, params.sight)
    start = _RELATIVE_SIZE * params.food
    for order in range(params.players):
        player = listed_player(seat, order)
        row = lane.positions[player, ROW]
        column = lane.positions[player, COLUMN]
        if in_view(row - top, column - left, params.sight):
            down = row - lane.positions[seat, ROW]
            right = column - lane.positions[seat, COLUMN]
            _write_relative_entry(features, start, down, right, lane.levels[player])
            start += _RELATIVE_SIZE


@kernel
def _write_relative_entry(features: np.ndarray, start: int, down: int, right: int, level: int) -> None:
    features[start + _DOWN] = down
    features[start + _RIGHT] = right
    features[start + _DOWN_SIGN] = (down > 0) - (down < 0)
    features[start + _RIGHT_SIGN] = (right > 0) - (right < 0)
    features[start + _RELATIVE_LEVEL] = level
    features[start + _IS_ADJACENT] = abs(down) + abs(right) == 1


@kernel
def _entry_distance(features: np.ndarray, start: int) -> float:
    return abs(features[start + _DOWN]) + abs(features[start + _RIGHT])
