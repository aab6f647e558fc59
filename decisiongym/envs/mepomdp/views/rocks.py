"""The view of RockSample."""

import itertools
import math

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.rock_field import FIRST_CHECK, GOOD, RockField
from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import (
    ADVERSARY,
    AGENT,
    BELIEF,
    GOAL,
    INK,
    SHADOW,
    STEEL,
    Colour,
    darker,
    lighter,
    translucent,
)
from decisiongym.viz.figures import RIM, draw_chequers, draw_flag, draw_gem, draw_rover, draw_track
from decisiongym.viz.views import Trail, draw_bar

_SAND: Colour = (243, 226, 204)


class RockView(BeliefView):
    """The unit is a cell. A rock with a gem in it is truly good, and the bar under it is the belief that it is."""

    def __init__(self, model: Model, horizon: int, discount: float, field: RockField) -> None:
        super().__init__(model, horizon, discount)
        self.field = field
        self.size = (field.size + 1, field.size)  # The last column is the exit.

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        field = self.field
        lane = trail[-1]
        has_left = lane["state"] == field.exit
        # A trail that begins after the rover has left holds no state on the grid.
        states_on_grid = [int(past["state"]) for past in trail if past["state"] != field.exit] or [0]
        draw_chequers(canvas, field.size, field.size, _SAND)
        canvas.box((field.size, 0), (1, field.size), lighter(GOAL, 0.82))
        draw_flag(canvas.at((field.size + 0.55, field.size / 2 + 0.15), 0.5))

        path = self._path(states_on_grid, has_left)
        draw_track(canvas, path, AGENT, 0.05, faintest=0.2)
        if lane["action"] >= FIRST_CHECK and not has_left:
            beam_colour = translucent(GOAL if lane["symbol"] == GOOD else ADVERSARY, 0.3)
            _draw_beam(canvas, path[-1], self._rock_centre(int(lane["action"]) - FIRST_CHECK), beam_colour)

        is_good = field.is_good[states_on_grid[-1] % len(field.goods)]
        by_cell_and_subset = belief[: field.exit].reshape(-1, len(field.goods))
        chance_of_good = by_cell_and_subset.sum(axis=0) @ field.is_good
        for rock in range(len(field.rocks)):
            place = canvas.at(self._rock_centre(rock))
            _draw_rock(place, rock, is_good[rock])
            if not has_left:
                draw_bar(place, (-0.25, 0.24), (0.5, 0.07), chance_of_good[rock], BELIEF)
        came_from = path[max(len(path) - 2, 0)]
        draw_rover(canvas.at(path[-1], 0.46, _angle(came_from, path[-1])), AGENT)

    def _rock_centre(self, rock: int) -> Point:
        row, column = self.field.rocks[rock]
        return column + 0.62, row + 0.62

    def _path(self, states: list[int], has_left: bool) -> list[Point]:
        """Return where the rover has been. It keeps to the upper left of each cell, clear of any rock."""
        field = self.field
        visits = (divmod(state // len(field.goods), field.size) for state in states)
        cells = [cell for cell, _ in itertools.groupby(visits)]
        if has_left:
            last_row, _ = cells[-1]
            cells.append((last_row, field.size))
        return [(column + 0.29, row + 0.27) for row, column in cells]


def _angle(start: Point, end: Point) -> float:
    return math.atan2(end[1] - start[1], end[0] - start[0])


def _draw_beam(canvas: Canvas, rover: Point, rock: Point, colour: Colour) -> None:
    length = math.dist(rover, rock)
    canvas.at(rover, angle=_angle(rover, rock)).polygon([(0, 0), (length, -0.2), (length, 0.2)], colour)


def _draw_rock(canvas: Canvas, number: int, is_good: bool) -> None:
    canvas.ellipse((0.01, 0.16), (0.3, 0.06), SHADOW)
    canvas.shape("M -.27 .15 L -.22 -.08 -.06 -.21 .15 -.17 .27 .02 .23 .17 Z", darker(STEEL, 0.1), rim=RIM)
    canvas.shape("M -.21 -.07 L -.06 -.2 .14 -.16 .08 -.02 -.1 .01 Z", lighter(STEEL, 0.3))
    if is_good:
        draw_gem(canvas.at((0.09, -0.09), 0.3, 0.25))
    canvas.text(str(number), (-0.12, 0.08), 0.13, INK, "center", bold=True)
