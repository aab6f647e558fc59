"""The trail of the strategies: in a cube for three seats with two actions, and otherwise seat by seat."""

import itertools
import math
from typing import NamedTuple, Protocol

import numpy as np

from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import AGENT, FAINT, GOAL, INK, MUTED, WHITE, Colour, blend, lighter, translucent
from decisiongym.viz.figures import draw_track
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Header, SceneView, Trail

_MOST_SEATS_IN_A_ROW = 4
_SEAT_SIZE = np.array([200, 210])
_CUBE_SCENE_SIZE = (400, 306)
_CUBE_ORIGIN = np.array([60, 276])
_CUBE_EDGES = np.array([[230, 0], [90, -65], [0, -200]])
"""Where each seat's probability of its second action points."""
_CUBE_LABEL_SHIFTS = np.array([[0, 14], [14, 22], [-30, 0]])
_CUBE_BACK_FACES = np.array(
    [
        [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)],
        [(0, 0, 0), (0, 1, 0), (0, 1, 1), (0, 0, 1)],
        [(0, 1, 0), (1, 1, 0), (1, 1, 1), (0, 1, 1)],
    ]
)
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


class GameView(SceneView):
    """Under bandit feedback, it shows the frequencies of the actions so far in place of the strategies."""

    has_panel = False

    def __init__(self, game: DrawnGame) -> None:
        self._game = game
        self._is_cube = (game.seats, game.action_count) == (3, 2)
        rows = math.ceil(game.seats / _MOST_SEATS_IN_A_ROW)
        self._columns = math.ceil(game.seats / rows)
        self.size = _CUBE_SCENE_SIZE if self._is_cube else _SEAT_SIZE * (self._columns, rows)

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        gap = f"Nash gap {self._game.nash_gap(self._strategies(lane)):.2g}" if lane["steps"] else ""
        return Header(f"Round {lane['steps']:,} of {self._game.horizon:,}", gap, lane["steps"] / self._game.horizon)

    def footer(self, trail: Trail) -> str:
        shown = "Frequencies" if self._game.is_bandit else "Chances"
        words = f"{shown} of action 1" if self._is_cube else f"{shown} of the actions"
        return words if self._game.centre is None else f"{words}. Green: the centre"

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        rows = [self._strategies(past) for past in trail if past["steps"] > 0]
        path = np.reshape(rows, (len(rows), self._game.seats, self._game.action_count))
        if self._is_cube:
            self._draw_cube(canvas, path, cast)
        else:
            self._draw_seats(canvas, path, cast)

    def _strategies(self, lane: np.void) -> np.ndarray:
        return lane["strategy_sums"] / lane["steps"] if self._game.is_bandit else lane["strategies"]

    def _draw_cube(self, canvas: Canvas, path: np.ndarray, cast: Cast) -> None:
        for face in _CUBE_BACK_FACES:
            canvas.polygon(_CUBE_ORIGIN + face @ _CUBE_EDGES, translucent(MUTED, 0.07))
        for corner in itertools.product((0, 1), repeat=3):
            start = _CUBE_ORIGIN + corner @ _CUBE_EDGES
            for seat in np.flatnonzero(np.equal(corner, 0)).tolist():
                canvas.line([start.tolist(), (start + _CUBE_EDGES[seat]).tolist()], blend(FAINT, MUTED, 0.45))
        for seat, edge in enumerate(_CUBE_EDGES):
            beside = _CUBE_EDGES[0] if seat == 1 else 0  # That edge is named on the right, clear of the cube.
            at = _CUBE_ORIGIN + beside + edge / 2 + _CUBE_LABEL_SHIFTS[seat]
            canvas.text(f"seat {seat}", at, 13, cast.colour(seat), "center", bold=True)
        centre = self._game.centre
        mark = None if centre is None else _CUBE_ORIGIN + centre[:, 1] @ _CUBE_EDGES
        _draw_trail(canvas, _CUBE_ORIGIN + path[:, :, 1] @ _CUBE_EDGES, AGENT, mark)

    def _draw_seats(self, canvas: Canvas, path: np.ndarray, cast: Cast) -> None:
        game = self._game
        draw_panel = _draw_simplex if game.action_count == 3 else _draw_bars
        for seat in range(game.seats):
            row, column = divmod(seat, self._columns)
            corner = _SEAT_SIZE * (column, row)
            canvas.text(f"seat {seat}", (corner[0] + _SEAT_SIZE[0] / 2, corner[1] + 12), 13, INK, "center")
            panel = _Panel(
                corner + np.array([14, _TITLE_HEIGHT]), _SEAT_SIZE - (28, _TITLE_HEIGHT + 4), cast.colour(seat)
            )
            draw_panel(canvas, panel, path[:, seat], None if game.centre is None else game.centre[seat])


def _draw_trail(canvas: Canvas, points: np.ndarray, colour: Colour, centre: np.ndarray | None) -> None:
    """The points joined in order, the earlier ones paler, with a disc on the last and a ring on the centre."""
    draw_track(canvas, points, colour, 1.4, faintest=0.4)
    if centre is not None:
        canvas.disc(centre.tolist(), 8, GOAL, outline=2.5)
    if len(points):
        canvas.disc(points[-1].tolist(), 6, WHITE)
        canvas.disc(points[-1].tolist(), 4.5, colour)


def _draw_simplex(canvas: Canvas, panel: _Panel, path: np.ndarray, centre: np.ndarray | None) -> None:
    side = min(panel.size[0], panel.size[1] - 22)
    outwards = np.array([[-1, 0.866], [1, 0.866], [0, -0.866]])
    corners = panel.corner + panel.size / 2 + outwards * side / 2
    canvas.polygon(corners.tolist(), lighter(FAINT, 0.3))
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
        canvas.box((x, top), (width, height), lighter(FAINT, 0.3))
        if len(path):
            filled = height * path[-1, action]
            canvas.box((x, top + height - filled), (width, filled), panel.colour)
        if centre is not None:
            y = top + height * (1 - centre[action])
            canvas.line([(x, y), (x + width, y)], GOAL, 3)
