"""The ring of sensors, with each seat's range as an arc."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.communication.protocol import ACT
from decisiongym.envs.communication.view import ARC_COLOUR, ARC_POINTS, draw_cost
from decisiongym.viz.canvas import FAINT, GREEN, INK, MUTED, PAPER, RED, WHITE, Canvas, Colour, Point, blend

_CENTRE = (220, 216)
_RING_RADIUS = 128
_OUTER_ARC_RADIUS = 100
_INNER_ARC_RADIUS = 44
_LARGEST_SEAT_RADIUS = 15
_LEGEND_LEFT = 430


class SensorsView:
    """Shows a round's readings and ranges, and once the seats have acted, who was right."""

    def __init__(self, accuracies: Sequence[float], rounds: int, budget: float) -> None:
        self._accuracies = accuracies
        self._rounds = rounds
        self._budget = budget

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        # The next round's readings replace a round's as soon as it is played, so those come from the state before.
        has_acted = len(trail) > 1 and trail[-2]["phase"] == ACT
        shown = trail[-2] if has_acted else lane
        canvas = Canvas(640, 400)
        title = f"Round {shown['decisions'] + 1} of {self._rounds}"
        canvas.header(title, f"team return {lane['team_return']:.2f}", lane["decisions"] / self._rounds)
        canvas.disc(_CENTRE, _RING_RADIUS, FAINT, outline=2)
        canvas.text(f"bit {shown['bit']}", _CENTRE, 17, INK, "center", bold=True)

        seats = len(lane["reach"])
        radius = min(_LARGEST_SEAT_RADIUS, 2.4 * _RING_RADIUS / seats)
        for seat, features in enumerate(shown["features"]):
            _draw_range(canvas, seat, seats, int(shown["reach"][seat]))
            sensor = int(np.abs(features).argmax())
            centre = _point(seat / seats, _RING_RADIUS)
            if has_acted:
                canvas.disc(centre, 1.3 * radius, GREEN if lane["was_right"][seat] else RED)
                canvas.disc(centre, 1.1 * radius, PAPER)
            canvas.disc(centre, radius, self._sensor_colour(sensor))
            canvas.text(str(int(features[sensor] > 0)), centre, round(radius), WHITE, "center", bold=True)
        self._draw_legend(canvas)
        draw_cost(canvas, lane, self._budget)
        return canvas.pixels()

    def _sensor_colour(self, sensor: int) -> Colour:
        return blend(blend(PAPER, MUTED, 0.5), INK, 2 * self._accuracies[sensor] - 1)

    def _draw_legend(self, canvas: Canvas) -> None:
        y = 110
        for sensor, accuracy in enumerate(self._accuracies):
            canvas.disc((_LEGEND_LEFT, y), 8, self._sensor_colour(sensor))
            canvas.text(f"reading, {accuracy:.0%} accurate", (_LEGEND_LEFT + 18, y), 13, MUTED)
            y += 26
        for label, colour in (("named the bit", GREEN), ("missed it", RED)):
            canvas.disc((_LEGEND_LEFT, y), 8, colour, outline=2.5)
            canvas.text(label, (_LEGEND_LEFT + 18, y), 13, MUTED)
            y += 26
        canvas.line([(_LEGEND_LEFT - 8, y), (_LEGEND_LEFT + 8, y)], ARC_COLOUR, 2)
        canvas.text("a seat's range", (_LEGEND_LEFT + 18, y), 13, MUTED)


def _point(turn: float, radius: float) -> Point:
    """Return the pixel at this share of a clockwise turn from the top."""
    angle = 2 * np.pi * turn
    return _CENTRE[0] + radius * np.sin(angle), _CENTRE[1] - radius * np.cos(angle)


def _draw_range(canvas: Canvas, seat: int, seats: int, hops: int) -> None:
    """Draw an arc past the seats that this one hears, on a circle of its own, and a spoke to it."""
    if not hops:
        return
    radius = np.interp(seat, (0, seats - 1), (_OUTER_ARC_RADIUS, _INNER_ARC_RADIUS))
    span = min(hops, seats / 2)
    turns = np.linspace(seat - span, seat + span, ARC_POINTS) / seats
    canvas.line([_point(turn, radius) for turn in turns], ARC_COLOUR, 2)
    canvas.line([_point(seat / seats, radius), _point(seat / seats, _RING_RADIUS)], ARC_COLOUR, 1)
    canvas.disc(_point(seat / seats, radius), 3, ARC_COLOUR)
