"""Foraging from above."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.teamwork.foraging.rules import ForagingParams
from decisiongym.envs.teamwork.view import draw_legend, seat_colour, team_canvas
from decisiongym.viz.canvas import FAINT, GREEN, MUTED, WHITE, Canvas, Point

# In pixels.
_FIELD_LEFT = 70
_FIELD_TOP = 70
_FIELD_SIDE = 316


class ForagingView:
    """Players are discs and food is squares, each with its level."""

    def __init__(self, params: ForagingParams, horizon: int) -> None:
        self._params = params
        self._horizon = horizon
        self._cell_side = _FIELD_SIDE / params.size
        self._font_size = max(round(0.42 * self._cell_side), 6)

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        canvas = team_canvas(lane, self._horizon)
        self._draw_grid(canvas)
        for item in range(self._params.food):
            self._draw_food(canvas, lane, item)
        for player in range(self._params.players):
            self._draw_player(canvas, lane, player)
        draw_legend(canvas, lane, (440, 110), (0, 26), {"food": GREEN})
        canvas.text("Numbers are levels", (434, 210), 13, MUTED)
        return canvas.pixels()

    def _point(self, row: float, column: float) -> Point:
        """Return the pixel of a position. Whole numbers are the centres of cells."""
        return _FIELD_LEFT + self._cell_side * (column + 0.5), _FIELD_TOP + self._cell_side * (row + 0.5)

    def _draw_grid(self, canvas: Canvas) -> None:
        first = -0.5
        last = self._params.size - 0.5
        for line in np.arange(self._params.size + 1) - 0.5:
            canvas.line([self._point(line, first), self._point(line, last)], FAINT)
            canvas.line([self._point(first, line), self._point(last, line)], FAINT)

    def _draw_food(self, canvas: Canvas, lane: np.void, item: int) -> None:
        """Draw an item with a line to each player that tried to load it. A loaded item leaves its outline."""
        row, column, level = lane["food"][item]
        if row < 0:  # It found no room on the field.
            return
        side = self._cell_side
        centre = self._point(row, column)
        loaders = np.flatnonzero(lane["loading"][: self._params.players] == item)
        for player in loaders:
            canvas.line([centre, self._point(*lane["positions"][player])], MUTED if level else GREEN, 0.12 * side)
        corner = self._point(row - 0.36, column - 0.36)
        size = (0.72 * side, 0.72 * side)
        if level:
            canvas.box(corner, size, GREEN, 0.14 * side)
            canvas.text(str(level), centre, self._font_size, WHITE, "center", bold=True)
        else:
            canvas.box(corner, size, GREEN if len(loaders) else FAINT, 0.14 * side, outline=2)

    def _draw_player(self, canvas: Canvas, lane: np.void, player: int) -> None:
        """Players that share a cell are drawn smaller, along its diagonal."""
        positions = lane["positions"][: self._params.players]
        sharing = np.flatnonzero((positions == positions[player]).all(axis=1)).tolist()
        shift = 0.3 * (sharing.index(player) - (len(sharing) - 1) / 2)
        row, column = positions[player] + shift
        centre = self._point(row, column)
        radius = self._cell_side * (0.4 if len(sharing) == 1 else 0.3)
        canvas.disc(centre, radius, seat_colour(lane, player))
        canvas.text(str(lane["levels"][player]), centre, self._font_size, WHITE, "center", bold=True)
