"""The platoon from the side, with each car's range as an arc, above a chart of the gaps."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.communication.platoon.rules import CRASH_GAP, STEP_SECONDS, STEPS, TARGET_GAP, lead_speed
from decisiongym.envs.communication.view import ARC_COLOUR, ARC_POINTS, draw_cost
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, RED, Canvas, Colour, blend

_LEFT = 64
_RIGHT = 600
_ROAD = 170
_HIGHEST_ARC = 90
_MOST_LABELLED_CARS = 12
_CHART_TOP = 240
_CHART_BOTTOM = 350
_LEAST_CHARTED_METRES = 50


class PlatoonView:
    """The cars drive to the right, and the picture moves with the lead vehicle."""

    def __init__(self, slows_down: bool, budget: float) -> None:
        self._slows_down = slows_down
        self._budget = budget

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        canvas = Canvas(640, 400)
        has_crashed = lane["gaps"].min() < CRASH_GAP
        title = f"{'Crash at ' if has_crashed else ''}{lane['time'] * STEP_SECONDS:.1f} s"
        canvas.header(title, f"team return {lane['team_return']:,.0f}", 1 if has_crashed else lane["time"] / STEPS)
        self._draw_road(canvas, lane)
        _draw_gaps(canvas, trail)
        draw_cost(canvas, lane, self._budget)
        return canvas.pixels()

    def _draw_road(self, canvas: Canvas, lane: np.void) -> None:
        cars = len(lane["gaps"])
        distances = np.cumsum(lane["gaps"])
        shown_metres = max(distances[-1], (cars + 1.5) * TARGET_GAP)
        places = _RIGHT - (_RIGHT - _LEFT) * distances / shown_metres
        length = min(22, 200 / cars)
        canvas.box((20, _ROAD + 6), (canvas.width - 40, 3), FAINT)
        for car, hops in enumerate(lane["reach"]):
            if hops:
                _draw_arc(canvas, places[car], places[max(car - hops, 0)])
                _draw_arc(canvas, places[car], places[min(car + hops, cars - 1)])

        colours = [RED if gap < CRASH_GAP else _car_colour(car, cars) for car, gap in enumerate(lane["gaps"])]
        speeds = [lead_speed(self._slows_down, lane["factor"], lane["time"]), *lane["speeds"]]
        for x, speed, colour in zip([_RIGHT, *places], speeds, [INK, *colours], strict=True):
            canvas.box((x - length / 2, _ROAD - 6), (length, 11), colour, radius=3)
            if cars <= _MOST_LABELLED_CARS and colour != RED:  # A crashed car's label would cover the next.
                canvas.text(f"{speed:.1f}", (x, _ROAD + 22), 11, MUTED, "center")
        canvas.text("lead", (_RIGHT, _ROAD - 18), 11, MUTED, "center")
        canvas.text("Speeds in m/s. A car's arcs reach the farthest cars that it hears.", (20, 70), 12, MUTED)


def _car_colour(car: int, cars: int) -> Colour:
    return blend(BLUE, GREEN, car / (cars - 1))


def _draw_arc(canvas: Canvas, start: float, end: float) -> None:
    """Draw an arc above the road, with a dot near the listener's end."""
    if start == end:
        return
    shares = np.linspace(0, 1, ARC_POINTS)
    height = _HIGHEST_ARC * np.sqrt(abs(end - start) / (_RIGHT - _LEFT))
    heights = _ROAD - 9 - height * np.sin(np.pi * shares)
    canvas.line(list(zip(start + (end - start) * shares, heights, strict=True)), ARC_COLOUR, 1.5)
    canvas.disc((start, _ROAD - 10), 3, BLUE)


def _draw_gaps(canvas: Canvas, trail: Sequence[np.void]) -> None:
    """Chart each car's gap over the episode so far."""
    gaps = np.array([lane["gaps"] for lane in trail])
    metres = (0, max(gaps.max(), _LEAST_CHARTED_METRES))
    pixels = (_CHART_BOTTOM, _CHART_TOP)
    canvas.text("Gaps over the 60 s", (20, _CHART_TOP - 14), 12, MUTED)
    for gap in (0, TARGET_GAP, 2 * TARGET_GAP):
        y = float(np.interp(gap, metres, pixels))
        canvas.line([(_LEFT, y), (_RIGHT, y)], FAINT)
        canvas.text(f"{gap:g} m", (_LEFT - 8, y), 11, MUTED, "midright")
    times = np.interp([lane["time"] for lane in trail], (0, STEPS), (_LEFT, _RIGHT))
    heights = np.interp(gaps.T, metres, pixels)
    for car, curve in enumerate(heights):
        canvas.line(list(zip(times, curve, strict=True)), _car_colour(car, len(heights)), 1.5)
