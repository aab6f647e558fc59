"""The platoon from the side, with each car's range as an arc, above a chart of the gaps."""

import numpy as np

from decisiongym.envs.communication.platoon.rules import CRASH_GAP, STEP_SECONDS, STEPS, TARGET_GAP, lead_speed
from decisiongym.envs.communication.view import ARC_POINTS, CommunicationView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, FAINT, INK, MUTED, STEEL, WALL, WHITE, Colour, lighter, translucent
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Header, Trail

_LEFT = 44
_RIGHT = 572
_ROAD = 104
_HIGHEST_ARC = 78
_MOST_LABELLED_CARS = 12
_CHART_TOP = 180
_CHART_BOTTOM = 290
_LEAST_CHARTED_METRES = 50


class PlatoonView(CommunicationView):
    """The cars drive to the right, and the picture moves with the lead vehicle. Those further back are paler."""

    size = (600, 300)
    has_panel = False

    def __init__(self, slows_down: bool, budget: float) -> None:
        super().__init__(budget)
        self._slows_down = slows_down

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        has_crashed = lane["gaps"].min() < CRASH_GAP
        title = f"{'Crash at ' if has_crashed else ''}{lane['time'] * STEP_SECONDS:.1f} s"
        return Header(title, f"team return {lane['team_return']:,.0f}", 1 if has_crashed else lane["time"] / STEPS)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        cars = len(trail[-1]["gaps"])
        colours = [lighter(cast.colour(car), 0.55 * car / cars) for car in range(cars)]
        self._draw_road(canvas, trail[-1], colours)
        _draw_gaps(canvas, trail, colours)

    def _draw_road(self, canvas: Canvas, lane: np.void, colours: list[Colour]) -> None:
        cars = len(colours)
        distances = np.cumsum(lane["gaps"])
        shown_metres = max(distances[-1], (cars + 1.5) * TARGET_GAP)
        places = _RIGHT - (_RIGHT - _LEFT) * distances / shown_metres
        length = min(40, 300 / cars)
        canvas.box((0, _ROAD - 8), (self.size[0], 26), WALL)
        canvas.segments([[(x, _ROAD + 10), (x + 12, _ROAD + 10)] for x in range(6, 600, 30)], WHITE, 1.2)
        for car, hops in enumerate(lane["reach"]):
            for heard in {max(car - hops, 0), min(car + hops, cars - 1)} - {car}:
                _draw_arc(canvas, places[car], places[heard], _ROAD - 0.42 * length, colours[car])

        shown = [ADVERSARY if gap < CRASH_GAP else colour for gap, colour in zip(lane["gaps"], colours, strict=True)]
        speeds = [lead_speed(self._slows_down, lane["factor"], lane["time"]), *lane["speeds"]]
        for x, speed, colour in zip([_RIGHT, *places], speeds, [STEEL, *shown], strict=True):
            _draw_car(canvas.at((x, _ROAD), length), colour)
            if cars <= _MOST_LABELLED_CARS and colour != ADVERSARY:  # A crashed car's label would cover the next.
                canvas.text(f"{speed:.1f}", (x, _ROAD + 30), 11, MUTED, "center")
        canvas.text("lead", (_RIGHT, _ROAD - 28), 11, MUTED, "center")
        canvas.text("Speeds in m/s. A car's arcs reach the farthest cars that it hears.", (2, 9), 12, MUTED)


def _draw_car(canvas: Canvas, colour: Colour) -> None:
    """It is one unit long, and stands on the origin."""
    body = "M -.5 -.08 L -.5 -.22 -.38 -.25 -.26 -.41 .1 -.41 .26 -.26 Q .5 -.24 .5 -.14 L .5 -.08 Z"
    canvas.shape(body, colour, rim=0.02)
    canvas.shape("M -.31 -.26 L -.23 -.37 -.1 -.37 -.1 -.26 Z M -.06 -.26 L -.06 -.37 .08 -.37 .19 -.26 Z", WHITE)
    for x in (-0.29, 0.29):
        canvas.disc((x, -0.06), 0.11, INK)
        canvas.disc((x, -0.06), 0.05, FAINT)


def _draw_arc(canvas: Canvas, start: float, end: float, foot: float, colour: Colour) -> None:
    """Draw an arc above the road, with a dot at the listener's end."""
    shares = np.linspace(0, 1, ARC_POINTS)
    height = min(_HIGHEST_ARC * np.sqrt(abs(end - start) / (_RIGHT - _LEFT)), foot - 20)
    heights = foot - height * np.sin(np.pi * shares)
    canvas.line(np.column_stack([start + (end - start) * shares, heights]), translucent(colour, 0.7), 1.4)
    canvas.disc((start, foot), 2.5, colour)


def _draw_gaps(canvas: Canvas, trail: Trail, colours: list[Colour]) -> None:
    """Chart each car's gap over the episode so far."""
    gaps = np.array([lane["gaps"] for lane in trail])
    metres = (0, max(gaps.max(), _LEAST_CHARTED_METRES))
    pixels = (_CHART_BOTTOM, _CHART_TOP)
    canvas.text("Gaps over the 60 s", (2, _CHART_TOP - 14), 12, MUTED)
    for gap in (0, TARGET_GAP, 2 * TARGET_GAP):
        y = float(np.interp(gap, metres, pixels))
        canvas.line([(_LEFT, y), (_RIGHT, y)], FAINT)
        canvas.text(f"{gap:g} m", (_LEFT - 8, y), 11, MUTED, "midright")
    times = np.interp([lane["time"] for lane in trail], (0, STEPS), (_LEFT, _RIGHT))
    heights = np.interp(gaps.T, metres, pixels)
    for curve, colour in zip(heights, colours, strict=True):
        canvas.line(np.column_stack([times, curve]), colour, 1.5)
