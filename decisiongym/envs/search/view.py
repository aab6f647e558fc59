"""The picture of a search: the scores on a line, and what has been spent. Lengths are in pixels."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from decisiongym.envs.search.informed import Costs
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, WHITE, Canvas, Colour, Point, blend

_LEFT = 40
_WIDTH = 560
_AXIS_Y = 236
_ROW_HEIGHT = 9
_MOST_ROWS = 15
_COLUMNS = 62
_BAR_LEFT = 150
_BAR_WIDTH = 400

_POOL = blend(WHITE, BLUE, 0.6)


class SearchView:
    """Unverified candidates pile up above the line by score, and verified ones stand below it."""

    def __init__(self, costs: Costs, informed_costs: Callable[[np.ndarray], np.ndarray]) -> None:
        self._costs = costs
        self._informed_costs = informed_costs

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """An RGB frame, from the lane's state after each step of the episode so far."""
        lane = trail[-1]
        informed_cost = float(self._informed_costs(np.array([lane]))[0])
        canvas = Canvas(640, 400)
        title = f"Step {lane['steps']:,}: passed" if lane["solved"] else f"Step {lane['steps']:,}"
        canvas.header(title, f"Cost {lane['cost']:,.6g}", 1.0 if lane["solved"] else 0.0)
        self._draw_scores(canvas, trail)
        self._draw_costs(canvas, lane, informed_cost)
        return canvas.pixels()

    def _draw_scores(self, canvas: Canvas, trail: Sequence[np.void]) -> None:
        lane = trail[-1]
        seen = [past["last_score"] for past in trail if past["steps"]] or [0.0]
        margin = 0.05 * (max(seen) - min(seen)) or 1.0
        limits = (min(seen) - margin, max(seen) + margin)

        def x_of(score: float) -> float:
            return float(np.interp(score, limits, (_LEFT, _LEFT + _WIDTH)))

        canvas.text(f"Unverified candidates by score: {lane['pool_size']:,}", (20, 76), 12, MUTED)
        canvas.line([(_LEFT, _AXIS_Y), (_LEFT + _WIDTH, _AXIS_Y)], INK)
        for score in np.linspace(min(seen), max(seen), 5):
            canvas.line([(x_of(score), _AXIS_Y), (x_of(score), _AXIS_Y + 4)], INK)
            canvas.text(f"{score:.3g}", (x_of(score), _AXIS_Y + 13), 10, MUTED, "center")

        pool = lane["scores"][: lane["pool_size"]]
        heights = np.zeros(_COLUMNS + 1, int)
        for place, score in enumerate(pool):
            column = int((x_of(score) - _LEFT) / _WIDTH * _COLUMNS)
            heights[column] = min(heights[column] + 1, _MOST_ROWS)
            is_best = place == len(pool) - 1
            canvas.disc((x_of(score), _AXIS_Y - _ROW_HEIGHT * heights[column]), 4, ORANGE if is_best else _POOL)

        canvas.text("Verified", (20, _AXIS_Y + 34), 12, MUTED)
        for before, after in itertools.pairwise(trail):
            centre = (x_of(after["last_score"]), _AXIS_Y + 52)
            if after["solved"]:
                canvas.disc(centre, 8, GREEN)
            elif after["verified"] > before["verified"]:
                _draw_cross(canvas, centre)

    def _draw_costs(self, canvas: Canvas, lane: np.void, informed_cost: float) -> None:
        canvas.line([(20, 310), (620, 310)], FAINT)
        bars: list[tuple[str, float, Colour]] = [
            (f"Generated {lane['generated']:,}", lane["generated"] * self._costs.generate, BLUE),
            (f"Verified {lane['verified']:,}", lane["verified"] * self._costs.verify, RED),
            ("Informed searcher", informed_cost, MUTED),
        ]
        longest = max(cost for _, cost, _ in bars)
        for row, (label, cost, colour) in enumerate(bars):
            y = 330 + 23 * row
            length = _BAR_WIDTH * cost / longest
            canvas.text(label, (20, y), 12)
            canvas.box((_BAR_LEFT, y - 7), (length, 14), colour, 2)
            canvas.text(f"{cost:,.4g}", (_BAR_LEFT + length + 6, y), 12, MUTED)


def _draw_cross(canvas: Canvas, centre: Point) -> None:
    x, y = centre
    canvas.line([(x - 5, y - 5), (x + 5, y + 5)], RED, 2)
    canvas.line([(x - 5, y + 5), (x + 5, y - 5)], RED, 2)
