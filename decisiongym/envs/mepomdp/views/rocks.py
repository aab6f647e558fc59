"""The view of RockSample."""

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.rock_field import FIRST_CHECK, GOOD, RockField
from decisiongym.envs.mepomdp.views.belief import BeliefView, Trail, fit_grid
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, WHITE, Canvas, Point, blend

_ROCK_OUTLINE = ((-1.0, 0.55), (-0.8, -0.35), (-0.2, -0.8), (0.6, -0.6), (1.0, 0.1), (0.8, 0.55))


class RockView(BeliefView):
    """The grid. A green rock is truly good; the bar under it is the belief that it is."""

    def __init__(self, model: Model, horizon: int, discount: float, field: RockField) -> None:
        super().__init__(model, horizon, discount)
        self.field = field
        self._grid = fit_grid(field.size, field.size + 1)  # The last column is the exit.

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        field = self.field
        lane = trail[-1]
        has_left = lane["state"] == field.exit
        # A trail that begins after the rover has left holds no state on the grid.
        states_on_grid = [int(past["state"]) for past in trail if past["state"] != field.exit] or [0]
        self._draw_ground(canvas)

        path = self._path(states_on_grid, has_left)
        rover = path[-1]
        canvas.line(path, blend(WHITE, ORANGE, 0.5), 3)
        if lane["action"] >= FIRST_CHECK and not has_left:
            row, column = field.rocks[int(lane["action"]) - FIRST_CHECK]
            canvas.line([rover, self._centre(row, column)], GREEN if lane["symbol"] == GOOD else RED, 2)

        is_good = field.is_good[states_on_grid[-1] % len(field.goods)]
        by_cell_and_subset = belief[: field.exit].reshape(-1, len(field.goods))
        chance_of_good = by_cell_and_subset.sum(axis=0) @ field.is_good
        for rock in range(len(field.rocks)):
            self._draw_rock(canvas, rock, is_good[rock], None if has_left else chance_of_good[rock])

        radius = max(self._grid.side / 6, 2)
        canvas.disc(rover, radius, ORANGE)
        canvas.disc(rover, radius, INK, outline=1.5)

    def _centre(self, row: float, column: float) -> Point:
        return self._grid.point(column + 0.5, row + 0.5)

    def _path(self, states: list[int], has_left: bool) -> list[Point]:
        """Where the rover has been. It keeps to the upper left of each cell, clear of any rock."""
        field = self.field
        cells = [divmod(state // len(field.goods), field.size) for state in states]
        if has_left:
            last_row, _ = cells[-1]
            cells.append((last_row, field.size))
        return [self._centre(row - 0.22, column - 0.24) for row, column in cells]

    def _draw_ground(self, canvas: Canvas) -> None:
        side, left, top = self._grid
        size = self.field.size
        length = side * size
        canvas.box((left, top), (length, length), WHITE)
        canvas.box((left + length, top), (side, length), blend(WHITE, GREEN, 0.15))
        exit_middle, _ = self._centre(0, size)
        canvas.text("exit", (exit_middle, top + 10), 11, GREEN, "center", bold=True)
        for offset in np.arange(size + 1) * side:
            canvas.line([(left + offset, top), (left + offset, top + length)], FAINT)
            canvas.line([(left, top + offset), (left + length, top + offset)], FAINT)

    def _draw_rock(self, canvas: Canvas, rock: int, is_good: bool, chance_of_good: float | None) -> None:
        side = self._grid.side
        row, column = self.field.rocks[rock]
        x, y = self._centre(row + 0.06, column + 0.1)
        outline = [(x + right * side / 4, y + down * side / 4) for right, down in _ROCK_OUTLINE]
        canvas.polygon(outline, GREEN if is_good else MUTED)
        canvas.text(str(rock), (x, y - side / 40), max(int(side / 6), 8), WHITE, "center", bold=True)
        if chance_of_good is not None:
            bar_corner = (x - side / 4, y + side / 5)
            canvas.box(bar_corner, (side / 2, side / 12), FAINT)
            canvas.box(bar_corner, (side / 2 * chance_of_good, side / 12), BLUE)
