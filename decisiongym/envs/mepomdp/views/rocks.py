"""The view of RockSample."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.mepomdp.rocks import FIRST_CHECK, GOOD, RockSample
from decisiongym.envs.mepomdp.views.belief import BeliefView, fit_grid
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, WHITE, Canvas, Point, blend

_ROCK_OUTLINE = ((-1.0, 0.55), (-0.8, -0.35), (-0.2, -0.8), (0.6, -0.6), (1.0, 0.1), (0.8, 0.55))


class RockView(BeliefView):
    """The grid. A green rock is truly good; the bar under it is the belief that it is."""

    task: RockSample

    def scene(self, canvas: Canvas, trail: Sequence[Any], joint: np.ndarray) -> None:
        field, lane = self.task.field, trail[-1]
        side, left, top = fit_grid(field.size, field.size + 1)
        inside = [int(past["state"]) for past in trail if past["state"] != field.exit] or [0]

        def centre(row: float, column: float) -> Point:
            return left + (column + 0.5) * side, top + (row + 0.5) * side

        canvas.box((left, top), (side * field.size, side * field.size), WHITE)
        canvas.box((left + side * field.size, top), (side, side * field.size), blend(WHITE, GREEN, 0.15))
        canvas.text("exit", (centre(0, field.size)[0], top + 10), 11, GREEN, "center", bold=True)
        for offset in np.arange(field.size + 1) * side:
            canvas.line([(left + offset, top), (left + offset, top + side * field.size)], FAINT)
            canvas.line([(left, top + offset), (left + side * field.size, top + offset)], FAINT)
        cells = [divmod(state // len(field.goods), field.size) for state in inside]
        if lane["state"] == field.exit:
            cells.append((cells[-1][0], field.size))
        path = [centre(row - 0.22, column - 0.24) for row, column in cells]
        canvas.line(path, blend(WHITE, ORANGE, 0.5), 3)
        rock = int(lane["action"]) - FIRST_CHECK
        if rock >= 0 and lane["state"] != field.exit:
            canvas.line([path[-1], centre(*field.rocks[rock])], GREEN if lane["symbol"] == GOOD else RED, 2)
        chances = joint.sum(axis=0)[:-1].reshape(-1, len(field.goods)).sum(axis=0) @ field.is_good
        for rock, cell in enumerate(field.rocks):
            x, y = centre(cell[0] + 0.06, cell[1] + 0.1)
            colour = GREEN if field.is_good[inside[-1] % len(field.goods), rock] else MUTED
            canvas.polygon([(x + across * side / 4, y + down * side / 4) for across, down in _ROCK_OUTLINE], colour)
            canvas.text(str(rock), (x, y - side / 40), max(int(side / 6), 8), WHITE, "center", bold=True)
            if lane["state"] != field.exit:
                canvas.box((x - side / 4, y + side / 5), (side / 2, side / 12), FAINT)
                canvas.box((x - side / 4, y + side / 5), (side / 2 * chances[rock], side / 12), BLUE)
        canvas.disc(path[-1], max(side / 6, 2), ORANGE)
        canvas.disc(path[-1], max(side / 6, 2), INK, outline=1.5)
