"""The bit game as a score sheet."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.teamwork.bit_game import SEATS
from decisiongym.envs.teamwork.views.team import draw_key, seat_colour, team_canvas
from decisiongym.viz import canvas as drawing

_COLUMNS, _LEFT, _TOP, _CELL, _ROW = 25, 95, 110, 21, 52


class BitView:
    """A column for each of the latest steps."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The frame of the last state."""
        canvas, shown = team_canvas(trail[-1], self._horizon), [lane for lane in trail if lane["steps"]][-_COLUMNS:]
        for row, name in enumerate([*(f"seat {seat}" for seat in range(SEATS)), "reward"]):
            canvas.text(name, (20, _TOP + row * _ROW + 18), 15, bold=row == SEATS)
            for column in range(min(self._horizon, _COLUMNS)):
                corner = (_LEFT + column * _CELL, _TOP + row * _ROW)
                canvas.box(corner, (_CELL - 3, 36), drawing.FAINT, 4, 0 if column < len(shown) else 1)
                if column < len(shown):
                    bits = shown[column]["bits"]
                    value = int(bits[row]) if row < SEATS else 3 * int(bits.sum() == 1)
                    colour = seat_colour(shown[column], row) if row < SEATS else drawing.GREEN
                    if value:
                        canvas.box(corner, (_CELL - 3, 36), colour, 4)
                    ink = drawing.WHITE if value else colour if row < SEATS else drawing.MUTED
                    canvas.text(str(value), (corner[0] + 9, corner[1] + 18), 14, ink, "center", True)
        draw_key(canvas, trail[-1], (_LEFT + 6, 350), (130, 0), ("exactly one picked 1", drawing.GREEN))
        return canvas.pixels()
