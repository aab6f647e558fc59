"""The views: the path on the model's board, beside a row for each objective."""

import math
from collections.abc import Sequence

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.objectives.model import Model
from decisiongym.envs.objectives.presets import Board
from decisiongym.viz.canvas import BLUE, FAINT, INK, MUTED, ORANGE, WHITE, Canvas, Point, blend

_MOST_DRAWN_STATES = 900
_MOST_NUMBERED_STATES = 100
_PATH_STEPS = 100

# In pixels.
_BOARD_CORNER = (20, 66)
_BOARD_SIZE = 320
_TABLE_LEFT = 362
_TABLE_TOP = 82
_TABLE_HEIGHT = 288
_BAR_LEFT = 445
_BAR_WIDTH = 80
_TABLE_RIGHT = 620
_MOST_ROW_HEIGHT = 36


class BoardView:
    """What both views draw. A user's model has its states in rows, in the order of their indices."""

    def __init__(self, model: Model, board: Board, horizon: int) -> None:
        self._model = model
        self._horizon = horizon
        self._board = board if board.places else _board_by_index(model.state_count)
        rows, columns = np.max([(0, 0), *self._board.places], axis=0) + 1
        self._cell_width = _BOARD_SIZE / columns
        self._cell_height = _BOARD_SIZE / rows

    def frame_with_board(self, trail: Sequence[np.void], summary: str) -> Canvas:
        """Begin a frame with the header, the board and the path."""
        lane = trail[-1]
        canvas = Canvas(640, 400)
        progress = lane["steps"] / self._horizon if lane["status"] == RUNNING else 1
        canvas.header(f"Step {lane['steps']}", summary, progress)
        if not self._board.places:
            middle = (_BOARD_CORNER[0] + _BOARD_SIZE / 2, _BOARD_CORNER[1] + _BOARD_SIZE / 2)
            canvas.text(f"State {lane['state']:,} of {self._model.state_count:,}", middle, 17, anchor="center")
            return canvas

        places = self._board.places
        for first, second in self._board.links:
            canvas.line([self._centre(places[first]), self._centre(places[second])], blend(FAINT, MUTED, 0.3))
        self._draw_tiles(canvas)
        path = [self._centre(places[past["state"]]) for past in trail[-_PATH_STEPS:]]
        canvas.line(path, BLUE, 2.5)
        radius = np.clip(self._cell_width / 4, 5, 11)
        canvas.disc(path[0], radius / 2, BLUE)
        canvas.disc(path[-1], radius + 1.5, WHITE)
        canvas.disc(path[-1], radius, BLUE)
        self._draw_labels(canvas)
        return canvas

    def _centre(self, place: tuple[float, float]) -> Point:
        row, column = place
        return _BOARD_CORNER[0] + (column + 0.5) * self._cell_width, _BOARD_CORNER[1] + (row + 0.5) * self._cell_height

    def _draw_tiles(self, canvas: Canvas) -> None:
        size = min(self._cell_width, self._cell_height) - 2
        colours = dict.fromkeys(self._board.places, blend(FAINT, MUTED, 0.6) if self._board.links else FAINT)
        colours.update(dict.fromkeys(self._board.walls, MUTED))
        if len(self._board.labels) < len(colours):
            colours.update(dict.fromkeys(self._board.labels, blend(WHITE, ORANGE, 0.45)))
        for place, colour in colours.items():
            x, y = self._centre(place)
            canvas.box((x - size / 2, y - size / 2), (size, size), colour, radius=size / 10)

    def _draw_labels(self, canvas: Canvas) -> None:
        """Labels stand at the top of their cells, clear of the path."""
        size = 12 if self._cell_width > 40 else 9
        for cell, label in self._board.labels.items():
            x, y = self._centre(cell)
            at = (x, y - self._cell_height / 2 + size * 0.8)
            canvas.text(label, at, size, INK, "center", width=self._cell_width)

    def draw_table(self, canvas: Canvas, headings: tuple[str, str], shares: np.ndarray, values: np.ndarray) -> None:
        """For each objective, its name, a bar with its number, and another number."""
        canvas.text(headings[0], (_BAR_LEFT, _TABLE_TOP), 13, MUTED)
        canvas.text(headings[1], (_TABLE_RIGHT, _TABLE_TOP), 13, MUTED, "midright")
        row_height = min(_TABLE_HEIGHT / len(shares), _MOST_ROW_HEIGHT)
        longest = max(np.abs(shares).max(), 1)
        for index, name in enumerate(self._model.objectives):
            y = _TABLE_TOP + (index + 1) * row_height
            canvas.text(name, (_TABLE_LEFT, y), 12, width=_BAR_LEFT - _TABLE_LEFT - 4)
            canvas.box((_BAR_LEFT, y - 6), (_BAR_WIDTH, 12), FAINT, radius=2)
            canvas.box((_BAR_LEFT, y - 6), (_BAR_WIDTH * abs(shares[index]) / longest, 12), BLUE, radius=2)
            canvas.text(f"{shares[index]:.2f}", (_BAR_LEFT + _BAR_WIDTH + 5, y), 11, MUTED)
            canvas.text(f"{values[index]:.2f}", (_TABLE_RIGHT, y), 13, anchor="midright")


class UtilityView(BoardView):
    """Shows each objective's weight, and its discounted return so far."""

    def __init__(self, model: Model, board: Board, horizon: int, discount: float) -> None:
        super().__init__(model, board, horizon)
        self._discount = discount

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        weights = trail[-1]["weights"]
        returns = np.zeros(len(weights))
        for lane in trail[1:]:
            returns += self._discount ** (lane["steps"] - 1) * lane["vector_reward"]
        canvas = self.frame_with_board(trail, f"utility {weights @ returns:.2f}")
        self.draw_table(canvas, ("weight", "return"), weights, returns)
        return canvas.pixels()


class ContestView(BoardView):
    """Shows each feature's mean so far, and what a unit of it gains over the rival."""

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        margins = trail[-1]["weights"]
        means = np.sum([lane["vector_reward"] for lane in trail], axis=0) / max(trail[-1]["steps"], 1)
        canvas = self.frame_with_board(trail, f"margin over the rival {margins @ means:.2f}")
        self.draw_table(canvas, ("mean", "margin"), means, margins)
        return canvas.pixels()


def _board_by_index(states: int) -> Board:
    """A square of tiles, or no board if they would be too small to see."""
    if states > _MOST_DRAWN_STATES:
        return Board(places=())
    columns = math.ceil(math.sqrt(states))
    cells = [divmod(state, columns) for state in range(states)]
    labels = {cell: str(state) for state, cell in enumerate(cells)}
    return Board(cells, labels if states <= _MOST_NUMBERED_STATES else {})
