"""The view of Friend or Foe."""

import numpy as np

from decisiongym.envs.mepomdp.aircraft import (
    AIRCRAFT,
    BASE_LOST,
    DISTANCES,
    ENDINGS,
    FIRST_REPORT,
    KINDS,
    VISIBILITIES,
    Aircraft,
)
from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import (
    ADVERSARY,
    AGENT,
    BELIEF,
    FAINT,
    GOAL,
    INK,
    MUTED,
    PARTNER,
    WHITE,
    Colour,
    darker,
    lighter,
)
from decisiongym.viz.figures import draw_verdict
from decisiongym.viz.views import Trail

_NEAREST = 100
_SPACING = 27
_FLIGHT_LEVEL = 70
_GROUND = 160
_BAR_BOTTOMS = (240, 292)  # Of a friend, and of a foe.
_BAR_HEIGHT = 44
_SKY: Colour = (228, 240, 248)
_EARTH: Colour = (206, 200, 176)

_ENDING_TEXTS = ("The base is safe", "The base is lost", "A foe is shot down", "A friend is shot down")
_ENDING_COLOURS = (GOAL, ADVERSARY, GOAL, ADVERSARY)


class FriendOrFoeView(BeliefView):
    """The base and the aircraft, above the belief in each kind and distance."""

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        state = int(trail[-1]["state"])
        flown = [AIRCRAFT[lane["state"] - len(ENDINGS)] for lane in trail if lane["state"] >= len(ENDINGS)]
        self._draw_landscape(canvas)
        _draw_base(canvas.at((40, _GROUND)), flown[-1].visibility if flown else 0, is_lost=state == BASE_LOST)
        if state < len(ENDINGS):
            canvas.text(_ENDING_TEXTS[state], (230, _FLIGHT_LEVEL), 16, _ENDING_COLOURS[state], "center", bold=True)
        else:
            _draw_aircraft(canvas, flown[-1])
        _draw_belief(canvas, belief[len(ENDINGS) :].reshape(2, DISTANCES, VISIBILITIES).sum(axis=2))
        kind, distance = divmod(int(trail[-1]["symbol"]) - FIRST_REPORT, DISTANCES)
        if 0 <= kind < len(KINDS):
            marker = canvas.at((_x(distance), _GROUND))
            marker.shape("M 0 -1 L -5 -9 5 -9 Z", INK)
            marker.text("report:", (0, -31), 11, INK, "center")
            marker.text(KINDS[kind], (0, -18), 11, INK, "center")

    def _draw_landscape(self, canvas: Canvas) -> None:
        canvas.box((0, 0), (self.size[0], _GROUND), _SKY)
        for place in ((130, 28), (310, 38)):
            canvas.at(place).shape("M -26 8 C -36 -4 -20 -10 -13 -5 C -10 -20 12 -20 14 -5 C 30 -10 36 8 24 8 Z", WHITE)
        canvas.box((0, _GROUND), (self.size[0], 24), _EARTH)
        canvas.text("distance", (8, _GROUND + 12), 11)
        for distance in range(DISTANCES):
            canvas.text(str(distance), (_x(distance), _GROUND + 12), 11, INK, "center")


def _x(distance: int) -> float:
    return _NEAREST + _SPACING * distance


def _draw_base(canvas: Canvas, visibility: int, is_lost: bool) -> None:
    """Draw a radar station, with a wave for each level of its visibility."""
    canvas.shape("M -8 -24 L -2 -52 4 -52 10 -24 Z", darker(AGENT, 0.3))
    canvas.box((-26, -26), (52, 26), AGENT, 3, rim=1)
    for x in (-19, -5, 9):
        canvas.box((x, -19), (10, 8), lighter(AGENT, 0.75), 1)
    dish = canvas.at((2, -56), angle=-0.5)
    dish.shape("M 6 -20 C -12 -14 -12 14 6 20 Z", WHITE, rim=1.2)
    dish.line([(6, 0), (14, 0)], INK, 2)
    for level in range(1, VISIBILITIES):
        wave = dish.at((10, 0), 4 + 6 * level)
        wave.shape("M .8 -.6 Q 1.2 0 .8 .6", AGENT if level <= visibility else WHITE, outline=2 / (4 + 6 * level))
    if is_lost:
        draw_verdict(canvas, (0, -30), 16, is_good=False)


def _draw_aircraft(canvas: Canvas, aircraft: Aircraft) -> None:
    colour = ADVERSARY if aircraft.is_foe else PARTNER
    plane = canvas.at((_x(aircraft.distance), _FLIGHT_LEVEL))
    plane.shape("M 12 -2 L 22 -17 27 -17 24 0 Z", darker(colour, 0.15), rim=1)
    plane.shape("M -18 -4 Q -11 -13 -1 -5 Z", WHITE, rim=1)
    plane.shape("M -30 2 Q -20 -6 -4 -6 L 26 -3 26 3 Q -6 10 -30 2 Z", colour, rim=1)
    plane.shape("M -8 1 L 10 17 17 17 9 1 Z", darker(colour, 0.15), rim=1)
    plane.text(KINDS[aircraft.is_foe], (0, -28), 13, INK, "center", bold=True)


def _draw_belief(canvas: Canvas, by_kind_and_distance: np.ndarray) -> None:
    for kind, bottom, by_distance in zip(KINDS, _BAR_BOTTOMS, by_kind_and_distance, strict=True):
        canvas.text(f"P({kind})", (8, bottom - 30), 12, MUTED)
        canvas.text(f"{by_distance.sum():.0%}", (8, bottom - 13), 13)
        for distance, probability in enumerate(by_distance):
            left = _x(distance) - 10
            canvas.box((left, bottom - _BAR_HEIGHT), (20, _BAR_HEIGHT), FAINT, 2)
            canvas.box((left, bottom - _BAR_HEIGHT * probability), (20, _BAR_HEIGHT * probability), BELIEF, 2)
