"""The views: the path on the model's board, beside a row for each objective."""

import math
from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.objectives import figures
from decisiongym.envs.objectives.model import Model
from decisiongym.envs.objectives.presets import Board
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import AGENT, FLOOR, GOAL, MUTED, WOOD, darker
from decisiongym.viz.figures import Person, draw_chequers, draw_track
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail, draw_bar

_MOST_DRAWN_STATES = 900
_MOST_NUMBERED_STATES = 100
_PATH_STEPS = 100
_TREE_ROW_HEIGHT = 7  # In the widths of a leaf.
_TREE_MARGIN = 2

# The panel's table.
_TABLE_HEIGHT = 278
_BAR_LEFT = 68
_BAR_WIDTH = 56
_MOST_ROW_HEIGHT = 36


class Table(NamedTuple):
    """What the dashboard says of the objectives."""

    summary: str
    headings: tuple[str, str]
    shares: np.ndarray
    """For each objective, a number that is drawn as a bar."""
    values: np.ndarray


class BoardView(SceneView):
    """What both views draw. The unit is a cell. A user's model has its states in rows, by their indices."""

    def __init__(self, model: Model, board: Board, horizon: int) -> None:
        self._model = model
        self._horizon = horizon
        self._board = board if board.places else _board_by_index(model.state_count)
        self._is_numbered = not board.places
        rows, columns = np.max([(0, 0), *self._board.places], axis=0) + 1
        self.size = (columns + 2 * _TREE_MARGIN, rows * _TREE_ROW_HEIGHT) if board.links else (columns, rows)

    @abstractmethod
    def table(self, trail: Trail) -> Table:
        """Return the figures of the episode so far."""

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        progress = lane["steps"] / self._horizon if lane["status"] == RUNNING else 1
        return Header(f"Step {lane['steps']}", self.table(trail).summary, progress)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        board = self._board
        if not board.places:
            words = f"State {trail[-1]['state']:,} of {self._model.state_count:,}"
            canvas.text(words, (0.5, 0.5), 0.06, anchor="center")
            return
        path = [self._centre(board.places[past["state"]]) for past in trail[-_PATH_STEPS:]]
        if board.links:
            self._draw_tree(canvas, path)
        elif board.is_sea:
            self._draw_sea(canvas, path)
        else:
            self._draw_grid(canvas, path)

    def _centre(self, place: tuple[float, float]) -> Point:
        row, column = place
        if self._board.links:
            return column + 0.5 + _TREE_MARGIN, (row + 0.6) * _TREE_ROW_HEIGHT
        return column + 0.5, row + 0.5

    def _draw_tree(self, canvas: Canvas, path: list[Point]) -> None:
        points = np.array([self._centre(place) for place in self._board.places])
        links = np.array(self._board.links)
        canvas.box((0, 0), self.size, FLOOR)
        canvas.segments(points[links], darker(WOOD, 0.2), 0.22)
        for leaf in np.setdiff1d(links[:, 1], links[:, 0]):
            canvas.disc(points[leaf], 0.42, GOAL)
        canvas.line(path, AGENT, 0.5)
        Person(canvas.at(path[-1], 6).at((0, -0.4)), AGENT).draw()

    def _draw_sea(self, canvas: Canvas, path: list[Point]) -> None:
        figures.draw_sea(canvas, self.size, self._board.walls)
        for cell, label in self._board.labels.items():
            figures.draw_treasure(canvas.at(self._centre(cell)), label)
        draw_track(canvas, path, AGENT, 0.12, faintest=0.3)
        figures.draw_submarine(canvas.at(path[-1], 1.15))

    def _draw_grid(self, canvas: Canvas, path: list[Point]) -> None:
        columns, rows = self.size
        draw_chequers(canvas, int(columns), int(rows), FLOOR)
        canvas.box((0, 0), self.size, darker(FLOOR, 0.25), outline=0.008 * columns)
        for cell, label in self._board.labels.items():
            tile = canvas.at(self._centre(cell))
            if self._is_numbered:
                tile.text(label, (-0.44, -0.36), 0.2, MUTED)
            else:
                figures.draw_landmark(tile, label)
        draw_track(canvas, path, AGENT, 0.07, faintest=0.2)
        Person(canvas.at(path[-1], 0.9).at((0, -0.05)), AGENT).draw()

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        """For each objective, write its name, a bar with its number, and another number."""
        _, headings, shares, values = self.table(trail)
        canvas.text(headings[0], (_BAR_LEFT, 12), 13, MUTED)
        canvas.text(headings[1], (PANEL_WIDTH, 12), 13, MUTED, "midright")
        row_height = min(_TABLE_HEIGHT / len(shares), _MOST_ROW_HEIGHT)
        longest = max(np.abs(shares).max(), 1)
        for index, name in enumerate(self._model.objectives):
            y = 12 + (index + 1) * row_height
            canvas.text(name, (0, y), 12, width=_BAR_LEFT - 4)
            draw_bar(canvas, (_BAR_LEFT, y - 6), (_BAR_WIDTH, 12), abs(shares[index]) / longest, AGENT)
            canvas.text(f"{shares[index]:.2f}", (_BAR_LEFT + _BAR_WIDTH + 5, y), 11, MUTED)
            canvas.text(f"{values[index]:.2f}", (PANEL_WIDTH, y), 13, anchor="midright")


class UtilityView(BoardView):
    """Shows each objective's weight, and its discounted return so far."""

    def __init__(self, model: Model, board: Board, horizon: int, discount: float) -> None:
        super().__init__(model, board, horizon)
        self._discount = discount

    def table(self, trail: Trail) -> Table:
        weights = trail[-1]["weights"]
        returns = np.zeros(len(weights))
        for lane in trail[1:]:
            returns += self._discount ** (lane["steps"] - 1) * lane["vector_reward"]
        return Table(f"utility {weights @ returns:.2f}", ("weight", "return"), weights, returns)


class ContestView(BoardView):
    """Shows each feature's mean so far, and what a unit of it gains over the rival."""

    def table(self, trail: Trail) -> Table:
        margins = trail[-1]["weights"]
        means = np.sum([lane["vector_reward"] for lane in trail], axis=0) / max(trail[-1]["steps"], 1)
        return Table(f"margin over the rival {margins @ means:.2f}", ("mean", "margin"), means, margins)


def _board_by_index(states: int) -> Board:
    """A square of tiles, or no board if they would be too small to see."""
    if states > _MOST_DRAWN_STATES:
        return Board(places=())
    columns = math.ceil(math.sqrt(states))
    cells = [divmod(state, columns) for state in range(states)]
    labels = {cell: str(state) for state, cell in enumerate(cells)}
    return Board(cells, labels if states <= _MOST_NUMBERED_STATES else {})
