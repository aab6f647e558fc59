"""The picture of a search: the candidates along a line of scores, and what has been spent."""

import itertools
from collections.abc import Callable, Iterable

import numpy as np

from decisiongym.envs.search.informed import Costs
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, AGENT, FLOOR, INK, MUTED, lighter
from decisiongym.viz.figures import draw_cross, draw_verdict
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail, draw_bar

_LEFT = 16
_WIDTH = 338
_AXIS_Y = 186
_VERIFIED_TOP = 214
_COLUMNS = 30
_PITCH = _WIDTH / _COLUMNS
_MOST_UNVERIFIED_ROWS = 14
_MOST_VERIFIED_ROWS = 5


class SearchView(SceneView):
    """Unverified candidates pile up above the line by score, with the best one darker. Verified ones hang below it."""

    size = (370, 300)

    def __init__(self, costs: Costs, informed_costs: Callable[[np.ndarray], np.ndarray]) -> None:
        self._costs = costs
        self._informed_costs = informed_costs

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        title = f"Step {lane['steps']:,}: passed" if lane["solved"] else f"Step {lane['steps']:,}"
        return Header(title, f"Cost {lane['cost']:,.6g}", 1.0 if lane["solved"] else 0.0)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        seen = [past["last_score"] for past in trail if past["steps"]] or [0.0]
        margin = 0.05 * (max(seen) - min(seen)) or 1.0
        limits = (min(seen) - margin, max(seen) + margin)
        canvas.text(f"Unverified candidates by score: {lane['pool_size']:,}", (8, 12), 12, MUTED)
        canvas.line([(_LEFT, _AXIS_Y), (_LEFT + _WIDTH, _AXIS_Y)], INK)
        for score in np.linspace(min(seen), max(seen), 5):
            x = float(np.interp(score, limits, (_LEFT, _LEFT + _WIDTH)))
            canvas.line([(x, _AXIS_Y), (x, _AXIS_Y + 4)], INK)
            canvas.text(f"{score:.3g}", (x, _AXIS_Y + 14), 10, MUTED, "center")

        pool = _piled(lane["scores"][: lane["pool_size"]], limits, _MOST_UNVERIFIED_ROWS)
        for x, height in dict.fromkeys(pool):
            canvas.disc((x, _AXIS_Y - height), 0.43 * _PITCH, lighter(AGENT, 0.55))
        for x, height in pool[-1:]:
            canvas.disc((x, _AXIS_Y - height), 0.5 * _PITCH, AGENT)

        canvas.box((0, _VERIFIED_TOP), (self.size[0], self.size[1] - _VERIFIED_TOP), FLOOR, 6)
        canvas.text(f"Verified: {lane['verified']:,}", (8, 288), 12, MUTED)
        pairs = itertools.pairwise(trail)
        scores = [after["last_score"] for before, after in pairs if after["verified"] > before["verified"]]
        verified = _piled(scores, limits, _MOST_VERIFIED_ROWS)
        for x, depth in dict.fromkeys(verified):
            draw_cross(canvas, (x, _VERIFIED_TOP + 6 + depth), 3, ADVERSARY)
        if lane["solved"] and verified:
            x, depth = verified[-1]
            draw_verdict(canvas, (x, _VERIFIED_TOP + 6 + depth), 8)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        bars = [
            (f"Generating {lane['generated']:,}", lane["generated"] * self._costs.generate, AGENT),
            (f"Verifying {lane['verified']:,}", lane["verified"] * self._costs.verify, AGENT),
            ("An informed searcher", float(self._informed_costs(np.array([lane]))[0]), MUTED),
        ]
        longest = max(cost for _, cost, _ in bars)
        canvas.text("Costs", (0, 12), 12, MUTED)
        for row, (label, cost, colour) in enumerate(bars):
            y = 48 + 54 * row
            canvas.text(label, (0, y), 12)
            canvas.text(f"{cost:,.4g}", (PANEL_WIDTH, y), 12, MUTED, "midright")
            draw_bar(canvas, (0, y + 12), (PANEL_WIDTH, 12), cost / longest, colour)


def _piled(scores: Iterable[float], limits: tuple[float, float], most_rows: int) -> list[tuple[float, float]]:
    """Return the x of each score's column, and how far from the foot of that column's pile it lies."""
    counts = [0] * _COLUMNS
    places = []
    for score in scores:
        column = min(int(np.interp(score, limits, (0, _COLUMNS))), _COLUMNS - 1)
        counts[column] = min(counts[column] + 1, most_rows)
        places.append((_LEFT + _PITCH * (column + 0.5), _PITCH * (counts[column] - 0.4)))
    return places
