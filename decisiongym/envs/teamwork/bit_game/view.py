"""The bit game as a score sheet."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.teamwork.bit_game.rules import PRIZE, SEATS
from decisiongym.envs.teamwork.view import draw_legend, seat_colour, team_canvas
from decisiongym.viz.canvas import FAINT, GREEN, MUTED, WHITE, Canvas, Colour, Point

_MOST_COLUMNS = 25
_REWARD_ROW = SEATS  # Below the seats' rows.

# In pixels.
_LEFT = 95
_TOP = 110
_COLUMN_WIDTH = 21
_ROW_HEIGHT = 52
_BOX_SIZE = (18, 36)
_BOX_RADIUS = 4


class BitView:
    """A column for each of the latest steps, with a row for each seat's bit and one for the reward."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        canvas = team_canvas(trail[-1], self._horizon)
        for row in range(_REWARD_ROW + 1):
            label = "reward" if row == _REWARD_ROW else f"seat {row}"
            canvas.text(label, (20, _TOP + row * _ROW_HEIGHT + 18), 15, bold=row == _REWARD_ROW)
        played = [lane for lane in trail if lane["steps"] > 0][-_MOST_COLUMNS:]
        for column, lane in enumerate(played):
            _draw_step(canvas, lane, column)
        for column in range(len(played), min(self._horizon, _MOST_COLUMNS)):
            for row in range(_REWARD_ROW + 1):
                canvas.box(_corner(row, column), _BOX_SIZE, FAINT, _BOX_RADIUS, outline=1)
        draw_legend(canvas, trail[-1], (_LEFT + 6, 350), (130, 0), {"exactly one picked 1": GREEN})
        return canvas.pixels()


def _corner(row: int, column: int) -> Point:
    return _LEFT + column * _COLUMN_WIDTH, _TOP + row * _ROW_HEIGHT


def _draw_step(canvas: Canvas, lane: np.void, column: int) -> None:
    for seat in range(SEATS):
        colour = seat_colour(lane, seat)
        _draw_number(canvas, _corner(seat, column), int(lane["bits"][seat]), colour, zero_colour=colour)
    reward = int(PRIZE) if lane["bits"].sum() == 1 else 0
    _draw_number(canvas, _corner(_REWARD_ROW, column), reward, GREEN, zero_colour=MUTED)


def _draw_number(canvas: Canvas, corner: Point, number: int, colour: Colour, zero_colour: Colour) -> None:
    """A zero is written on a faint box, and any other number in white on a coloured one."""
    canvas.box(corner, _BOX_SIZE, colour if number else FAINT, _BOX_RADIUS)
    centre = (corner[0] + _BOX_SIZE[0] / 2, corner[1] + _BOX_SIZE[1] / 2)
    canvas.text(str(number), centre, 14, WHITE if number else zero_colour, "center", bold=True)
