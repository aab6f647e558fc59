"""Foraging from above."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.teamwork.foraging_rules import OrchardParams
from decisiongym.envs.teamwork.views.team import draw_key, seat_colour, team_canvas
from decisiongym.viz import canvas as drawing

_CORNER, _SIDE = np.array([70, 70]), 316


class OrchardView:
    """Players are discs and food is squares, each with its level."""

    def __init__(self, params: OrchardParams, horizon: int) -> None:
        self._params, self._horizon, self._cell = params, horizon, _SIDE / params.size

    def _at(self, row: float, column: float) -> drawing.Point:
        x, y = _CORNER + self._cell * (np.array([column, row]) + 0.5)
        return x, y

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The frame of the last state."""
        lane, params, cell = trail[-1], self._params, self._cell
        canvas, digits = team_canvas(lane, self._horizon), max(round(0.42 * cell), 6)
        for line in np.arange(params.size + 1) - 0.5:
            canvas.line([self._at(line, -0.5), self._at(line, params.size - 0.5)], drawing.FAINT)
            canvas.line([self._at(-0.5, line), self._at(params.size - 0.5, line)], drawing.FAINT)
        for item, (row, column, level) in enumerate(lane["food"][: params.food]):
            loaders = np.flatnonzero(lane["loading"][: params.players] == item).tolist()
            for player in loaders:
                tie = [self._at(row, column), self._at(*lane["positions"][player])]
                canvas.line(tie, drawing.MUTED if level else drawing.GREEN, 0.12 * cell)
            if row >= 0:
                colour = drawing.GREEN if level or len(loaders) else drawing.FAINT
                canvas.box(
                    self._at(row - 0.36, column - 0.36), (0.72 * cell,) * 2, colour, 0.14 * cell, 0 if level else 2
                )
            if level:
                canvas.text(str(level), self._at(row, column), digits, drawing.WHITE, "center", True)
        for player, place in enumerate(lane["positions"][: params.players]):
            sharing = np.flatnonzero((lane["positions"][: params.players] == place).all(axis=1)).tolist()
            here = self._at(*(place + 0.3 * (sharing.index(player) - (len(sharing) - 1) / 2)))
            canvas.disc(here, cell * (0.4 if len(sharing) == 1 else 0.3), seat_colour(lane, player))
            canvas.text(str(lane["levels"][player]), here, digits, drawing.WHITE, "center", True)
        draw_key(canvas, lane, (440, 110), (0, 26), ("food", drawing.GREEN))
        canvas.text("Numbers are levels", (434, 210), 13, drawing.MUTED)
        return canvas.pixels()
