"""The form ``pixels``: a player's view of the field, with all that ``list`` holds and nothing more."""

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common import raster
from decisiongym.envs.teamwork.foraging.observations import in_sight, in_view, listed_player, view_corner
from decisiongym.envs.teamwork.foraging.rules import COLUMN, LEVEL, ROW, ForagingLane, ForagingParams
from decisiongym.viz.colours import GOAL, WHITE

_PIPS_IN_A_ROW = 3


@kernel
def cells_across(params: ForagingParams) -> int:
    """Return the number of rows, and of columns, in a player's view."""
    return min(params.size, 2 * params.sight + 1)


@kernel
def observe(params: ForagingParams, lane: ForagingLane, out: np.ndarray) -> None:
    """Draw each seat's view: food as squares and players as discs, each with a white pip for every level."""
    side = float(raster.SIDE // cells_across(params))
    for seat in range(params.players):
        raster.clear(out[seat])
        _draw_food(params, lane, seat, side, out[seat])
        _draw_players(params, lane, seat, side, out[seat])


@kernel
def _draw_food(params: ForagingParams, lane: ForagingLane, seat: int, side: float, image: np.ndarray) -> None:
    top, left = view_corner(lane, seat, params.sight)
    for item in range(params.food):
        row = lane.food[item, ROW]
        column = lane.food[item, COLUMN]
        level = int64(lane.food[item, LEVEL])
        if level > 0 and in_sight(row - lane.positions[seat, ROW], column - lane.positions[seat, COLUMN], params.sight):
            x = side * (column - left + 0.5)
            y = side * (row - top + 0.5)
            raster.square(image, x, y, side, GOAL)
            _draw_pips(image, x, y, side, level)


@kernel
def _draw_players(params: ForagingParams, lane: ForagingLane, seat: int, side: float, image: np.ndarray) -> None:
    """Players that share a cell are drawn smaller, along its diagonal."""
    top, left = view_corner(lane, seat, params.sight)
    entry = 0  # Colours go by the entry in the list, which does not say which seat a player has.
    for order in range(params.players):
        player = listed_player(seat, order)
        row = lane.positions[player, ROW] - top
        column = lane.positions[player, COLUMN] - left
        if in_view(row, column, params.sight):
            sharers = _listed_on_cell(lane, seat, player, params.players)
            inset = (_listed_on_cell(lane, seat, player, order) + 0.5) / sharers
            x = side * (column + inset)
            y = side * (row + inset)
            raster.disc(image, x, y, side / sharers / 2, raster.teammate_colour(int64(0), entry, params.players))
            _draw_pips(image, x, y, side / sharers, int64(lane.levels[player]))
            entry += 1


@kernel
def _listed_on_cell(lane: ForagingLane, seat: int, player: int, entries: int) -> int:
    """Count those among the first ``entries`` players of a seat's list who stand on this player's cell."""
    count = 0
    for order in range(entries):
        other = listed_player(seat, order)
        same_row = lane.positions[other, ROW] == lane.positions[player, ROW]
        count += same_row and lane.positions[other, COLUMN] == lane.positions[player, COLUMN]
    return count


@kernel
def _draw_pips(image: np.ndarray, x: float, y: float, side: float, count: int) -> None:
    """Draw ``count`` pips about the centre of something with this side."""
    spacing = 0.3 * side
    left = x - spacing * (min(count, _PIPS_IN_A_ROW) - 1) / 2
    top = y - spacing * ((count - 1) // _PIPS_IN_A_ROW) / 2
    for pip in range(count):
        row, column = divmod(pip, _PIPS_IN_A_ROW)
        raster.square(image, left + spacing * column, top + spacing * row, 0.2 * side, WHITE)
