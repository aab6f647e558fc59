"""The ring of sensors, with each seat's range as an arc."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.communication.protocol import ACT
from decisiongym.envs.communication.view import ARC_POINTS, CommunicationView
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import AGENT, FAINT, FLOOR, INK, MUTED, WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import draw_verdict
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Header, Trail

_CENTRE = (160, 166)
_RING_RADIUS = 128
_OUTER_ARC_RADIUS = 92
_INNER_ARC_RADIUS = 40
_LARGEST_SENSOR = 40


class SensorsView(CommunicationView):
    """Shows a round's readings and ranges, and once the seats have acted, who was right."""

    size = (320, 320)

    def __init__(self, accuracies: Sequence[float], rounds: int, budget: float) -> None:
        super().__init__(budget)
        self._accuracies = accuracies
        self._rounds = rounds

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        title = f"Round {_shown_round(trail)['decisions'] + 1} of {self._rounds}"
        return Header(title, f"team return {lane['team_return']:.2f}", lane["decisions"] / self._rounds)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        shown = _shown_round(trail)
        seats = len(shown["reach"])
        canvas.disc(_CENTRE, _RING_RADIUS, FLOOR)
        canvas.disc(_CENTRE, _RING_RADIUS, FAINT, outline=2)
        canvas.text(f"bit {shown['bit']}", _CENTRE, 17, INK, "center", bold=True)
        for seat, hops in enumerate(shown["reach"]):
            _draw_range(canvas, seat, seats, int(hops), translucent(cast.colour(seat), 0.6))
        for seat, features in enumerate(shown["features"]):
            sensor = int(np.abs(features).argmax())
            place = canvas.at(_point(seat / seats, _RING_RADIUS), min(_LARGEST_SENSOR, 5 * _RING_RADIUS / seats))
            _draw_sensor(place, cast.colour(seat), self._accuracies[sensor], str(int(features[sensor] > 0)))
            if _has_acted(trail):
                draw_verdict(place, (0.42, 0.36), 0.18, bool(trail[-1]["was_right"][seat]))

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        y = 50
        for accuracy in self._accuracies:
            _draw_sensor(canvas.at((9, y), 20), AGENT, accuracy, "1")
            canvas.text(f"reading, {accuracy:.0%} accurate", (28, y), 13, MUTED)
            y += 30
        for label, is_good in (("named the bit", True), ("missed it", False)):
            draw_verdict(canvas, (9, y), 7, is_good)
            canvas.text(label, (28, y), 13, MUTED)
            y += 26
        canvas.line([(1, y), (17, y)], translucent(AGENT, 0.6), 2)
        canvas.text("a seat's range", (28, y), 13, MUTED)


def _has_acted(trail: Trail) -> bool:
    return len(trail) > 1 and trail[-2]["phase"] == ACT


def _shown_round(trail: Trail) -> np.void:
    """The next round's readings replace a round's as soon as it is played, so those come from the state before."""
    return trail[-2] if _has_acted(trail) else trail[-1]


def _draw_sensor(canvas: Canvas, colour: Colour, accuracy: float, reading: str) -> None:
    """Draw a box with an aerial, whose display is the darker the more accurate its reading is."""
    canvas.line([(0, -0.3), (0, -0.6)], darker(colour, 0.5), 0.06)
    canvas.disc((0, -0.62), 0.07, colour, rim=0.02)
    canvas.shape("M -.17 -.75 Q -.27 -.62 -.17 -.49 M .17 -.75 Q .27 -.62 .17 -.49", colour, outline=0.04)
    canvas.box((-0.42, -0.36), (0.84, 0.76), colour, 0.14, rim=0.025)
    darkness = abs(2 * accuracy - 1)
    canvas.box((-0.3, -0.24), (0.6, 0.52), lighter(INK, 1 - darkness), 0.07)
    canvas.text(reading, (0, 0.02), 0.44, WHITE if darkness > 0.5 else INK, "center", bold=True)


def _point(turn: float, radius: float) -> Point:
    """Return the point at this share of a clockwise turn from the top."""
    angle = 2 * np.pi * turn
    return _CENTRE[0] + radius * np.sin(angle), _CENTRE[1] - radius * np.cos(angle)


def _draw_range(canvas: Canvas, seat: int, seats: int, hops: int, colour: Colour) -> None:
    """Draw an arc past the seats that this one hears, on a circle of its own, and a spoke to it."""
    if not hops:
        return
    radius = np.interp(seat, (0, seats - 1), (_OUTER_ARC_RADIUS, _INNER_ARC_RADIUS))
    span = min(hops, seats / 2)
    turns = np.linspace(seat - span, seat + span, ARC_POINTS) / seats
    canvas.line([_point(turn, radius) for turn in turns], colour, 2)
    canvas.line([_point(seat / seats, radius), _point(seat / seats, _RING_RADIUS)], colour, 1)
    canvas.disc(_point(seat / seats, radius), 3, colour)
