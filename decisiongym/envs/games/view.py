"""The trail of the strategies: in a cube for three seats with two actions, and otherwise seat by seat."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, Colour, blend

_TRAIL_SHADES = 8
_MOST_SEATS_IN_A_ROW = 4

# In pixels.
_AREA_CORNER = np.array([20, 64])
_AREA_SIZE = np.array([600, 300])
_LEGEND_Y = 382
_CUBE_ORIGIN = np.array([165, 340])
_CUBE_EDGES = np.array([[230, 0], [90, -65], [0, -200]])
"""Where each seat's probability of its second action points."""
_CUBE_LABEL_SHIFTS = np.array([[0, 14], [40, 6], [-32, 0]])
_TITLE_HEIGHT = 24


class DrawnGame(Protocol):
    """What the view needs of the task."""

    seats: int
    action_count: int
    horizon: int
    is_bandit: bool

    @property
    def centre(self) -> np.ndarray | None: ...

    def nash_gap(self, strategies: np.ndarray) -> float: ...


class _Panel(NamedTuple):
    """The part of the frame that shows one seat."""

    corner: np.ndarray
    size: np.ndarray
    colour: Colour


class GameView:
    """Under bandit feedback, it shows the frequencies of the actions so far in place of the strategies."""

    def __init__(self, game: DrawnGame) -> None:
        self._game = game

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        game = self._game
        lane = trail[-1]
        played = [past for past in trail if past["steps"] > 0]
        rows = [past["strategy_sums"] / past["steps"] if game.is_bandit else past["strategies"] for past in played]
        path = np.reshape(rows, (len(played), game.seats, game.action_count))

        canvas = Canvas(640, 400)
        gap = f"Nash gap {game.nash_gap(path[-1]):.2g}" if played else ""
        canvas.header(f"Round {lane['steps']:,} of {game.horizon:,}", gap, lane["steps"] / game.horizon)
        legend = {"frequencies" if game.is_bandit else "strategies": BLUE}
        if (game.seats, game.action_count) == (3, 2):
            self._draw_cube(canvas, path)
        else:
            controlled = lane["controlled"][: game.seats]
            is_partner = (controlled == 0) & controlled.any()
            self._draw_seats(canvas, path, is_partner)
            if is_partner.any():
                legend["a partner's"] = ORANGE
        if game.centre is not None:
            legend["centre"] = GREEN
        for index, (label, colour) in enumerate(legend.items()):
            canvas.disc((26 + 120 * index, _LEGEND_Y), 5, colour)
            canvas.text(label, (37 + 120 * index, _LEGEND_Y), 13, MUTED)
        return canvas.pixels()

    def _draw_cube(self, canvas: Canvas, path: np.ndarray) -> None:
        for corner in itertools.product((0, 1), repeat=3):
            start = _CUBE_ORIGIN + corner @ _CUBE_EDGES
            for seat in np.flatnonzero(np.equal(corner, 0)).tolist():
                canvas.line([start.tolist(), (start + _CUBE_EDGES[seat]).tolist()], blend(FAINT, MUTED, 0.45))
        for seat, edge in enumerate(_CUBE_EDGES):
            beside = _CUBE_EDGES[0] if seat == 1 else 0  # That edge is named on the right, clear of the cube.
            at = _CUBE_ORIGIN + beside + edge / 2 + _CUBE_LABEL_SHIFTS[seat]
            canvas.text(f"seat {seat}", at.tolist(), 13, MUTED, "center")
        canvas.text("Axes: the chance of action 1", (620, _LEGEND_Y), 13, MUTED, "midright")
        centre = self._game.centre
        mark = None if centre is None else _CUBE_ORIGIN + centre[:, 1] @ _CUBE_EDGES
        _draw_trail(canvas, _CUBE_ORIGIN + path[:, :, 1] @ _CUBE_EDGES, BLUE, mark)

    def _draw_seats(self, canvas: Canvas, path: np.ndarray, is_partner: np.ndarray) -> None:
        game = self._game
        rows = math.ceil(game.seats / _MOST_SEATS_IN_A_ROW)
        columns = math.ceil(game.seats / rows)
        size = _AREA_SIZE / (columns, rows)
        draw_panel = _draw_simplex if game.action_count == 3 else _draw_bars
        for seat in range(game.seats):
            row, column = divmod(seat, columns)
            corner = _AREA_CORNER + size * (column, row)
            canvas.text(f"seat {seat}", (corner[0] + size[0] / 2, corner[1] + 12), 13, INK, "center")
            colour = ORANGE if is_partner[seat] else BLUE
            panel = _Panel(corner + np.array([14, _TITLE_HEIGHT]), size - (28, _TITLE_HEIGHT + 4), colour)
            draw_panel(canvas, panel, path[:, seat], None if game.centre is None else game.centre[seat])


def _draw_trail(canvas: Canvas, points: np.ndarray, colour: Colour, centre: np.ndarray | None) -> None:
    """The points joined in order, the earlier ones paler, with a disc on the last and a ring on the centre."""
    edges = np.linspace(0, len(points), _TRAIL_SHADES + 1).astype(int)
    for shade, (first, last) in enumerate(itertools.pairwise(edges), 1):
        canvas.line(points[first : last + 1].tolist(), blend(WHITE, colour, 0.4 + 0.6 * shade / _TRAIL_SHADES), 1.5)
    if centre is not None:
        canvas.disc(centre.tolist(), 8, GREEN, outline=2.5)
    if len(points):
        canvas.disc(points[-1].tolist(), 6, WHITE)
        canvas.disc(points[-1].tolist(), 4.5, colour)


def _draw_simplex(canvas: Canvas, panel: _Panel, path: np.ndarray, centre: np.ndarray | None) -> None:
    side = min(panel.size[0], panel.size[1] - 20)
    outwards = np.array([[-1, 0.866], [1, 0.866], [0, -0.866]])
    corners = panel.corner + panel.size / 2 + outwards * side / 2
    canvas.polygon(corners.tolist(), blend(WHITE, FAINT, 0.7))
    for action, at in enumerate(corners + outwards * (0, 10)):
        canvas.text(str(action), at.tolist(), 11, MUTED, "center")
    _draw_trail(canvas, path @ corners, panel.colour, None if centre is None else centre @ corners)


def _draw_bars(canvas: Canvas, panel: _Panel, path: np.ndarray, centre: np.ndarray | None) -> None:
    """A bar for each action's latest probability, with a line across it at the centre's."""
    actions = path.shape[1]
    left, top = panel.corner
    pitch = panel.size[0] / actions
    width = 0.8 * pitch
    height = panel.size[1]
    for action in range(actions):
        x = left + (action + 0.1) * pitch
        canvas.box((x, top), (width, height), blend(WHITE, FAINT, 0.7))
        if len(path):
            filled = height * path[-1, action]
            canvas.box((x, top + height - filled), (width, filled), panel.colour)
        if centre is not None:
            y = top + height * (1 - centre[action])
            canvas.line([(x, y), (x + width, y)], GREEN, 3)
