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
from decisiongym.envs.mepomdp.views.belief import BeliefView, Trail
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, Canvas

# All in pixels.
_NEAREST = 112
_SPACING = 28
_FLIGHT_LEVEL = 140
_GROUND = 196
_BAR_BOTTOMS = (280, 330)  # Of a friend, and of a foe.
_BAR_HEIGHT = 42
_HALF_OF_PLANE = ((-20, 0), (-15, 3), (-6, 3), (4, 19), (9, 19), (4, 3), (13, 2), (17, 9), (20, 9), (18, 0))

_ENDING_TEXTS = ("The base is safe", "The base is lost", "A foe is shot down", "A friend is shot down")
_ENDING_COLOURS = (GREEN, RED, GREEN, RED)


class FriendOrFoeView(BeliefView):
    """The base and the aircraft, above the belief in each kind and distance."""

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        state = int(trail[-1]["state"])
        flown = [AIRCRAFT[lane["state"] - len(ENDINGS)] for lane in trail if lane["state"] >= len(ENDINGS)]
        _draw_base(canvas, flown[-1].visibility if flown else 0, is_lost=state == BASE_LOST)
        if state < len(ENDINGS):
            canvas.text(_ENDING_TEXTS[state], (240, _FLIGHT_LEVEL), 16, _ENDING_COLOURS[state], "center", bold=True)
        else:
            _draw_aircraft(canvas, flown[-1])
        _draw_belief(canvas, belief[len(ENDINGS) :].reshape(2, DISTANCES, VISIBILITIES).sum(axis=2))
        kind, distance = divmod(int(trail[-1]["symbol"]) - FIRST_REPORT, DISTANCES)
        if 0 <= kind < len(KINDS):
            canvas.text(f"report: {KINDS[kind]}", (_x(distance), _GROUND - 12), 11, INK, "center")


def _x(distance: int) -> float:
    return _NEAREST + _SPACING * distance


def _draw_base(canvas: Canvas, visibility: int, is_lost: bool) -> None:
    canvas.line([(20, _GROUND), (380, _GROUND)], MUTED)
    canvas.box((28, _GROUND - 28), (44, 28), RED if is_lost else INK, 2)
    canvas.box((47, _GROUND - 48), (6, 22), RED if is_lost else INK)
    canvas.text("visibility", (20, 92), 11, MUTED)
    for level in range(1, VISIBILITIES):
        canvas.box((7 + 13 * level, 104), (10, 10), ORANGE if level <= visibility else FAINT, 2)
    canvas.text("distance", (20, _GROUND + 14), 11, MUTED)
    for distance in range(DISTANCES):
        canvas.text(str(distance), (_x(distance), _GROUND + 14), 11, MUTED, "center")


def _draw_aircraft(canvas: Canvas, aircraft: Aircraft) -> None:
    x = _x(aircraft.distance)
    outline = [*_HALF_OF_PLANE, *((right, -down) for right, down in reversed(_HALF_OF_PLANE))]
    canvas.polygon([(x + right, _FLIGHT_LEVEL + down) for right, down in outline], ORANGE)
    canvas.text(KINDS[aircraft.is_foe], (x, _FLIGHT_LEVEL - 32), 13, INK, "center", bold=True)


def _draw_belief(canvas: Canvas, by_kind_and_distance: np.ndarray) -> None:
    for kind, bottom, by_distance in zip(KINDS, _BAR_BOTTOMS, by_kind_and_distance, strict=True):
        canvas.text(f"{kind} {by_distance.sum():.0%}", (20, bottom - _BAR_HEIGHT / 2), 12, INK)
        for distance, probability in enumerate(by_distance):
            left = _x(distance) - 10
            canvas.box((left, bottom - _BAR_HEIGHT), (20, _BAR_HEIGHT), FAINT, 2)
            canvas.box((left, bottom - _BAR_HEIGHT * probability), (20, _BAR_HEIGHT * probability), BLUE, 2)
