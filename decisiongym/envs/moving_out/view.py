"""The arena from above, with a list of the items beside it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.moving_out.maps import Box
from decisiongym.envs.moving_out.shapes import CIRCLE, SIZES, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOVER_RADIUS, NOTHING, WALL_SKIN
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, Colour, Point, blend

if TYPE_CHECKING:
    from decisiongym.envs.moving_out.task import MovingOut

_CENTRE, _HALF_SIDE, _PANEL = (200, 200), 186, 408
_SEAT_COLOURS = (BLUE, ORANGE)
_SIZE_COLOURS = ((240, 228, 150), (214, 150, 186), (126, 92, 166))  # Heavier is darker, in print too.
_WALL, _FLOOR, _GOAL = (74, 80, 94), (245, 243, 238), blend(WHITE, GREEN, 0.18)
_CARRIERS = ("one carries it", "two, or one slowly", "only two move it")
_TRAIL_STEPS = 40


def _tick(canvas: Canvas, at: Point, radius: float) -> None:
    points = [(at[0] + radius * x, at[1] + radius * y) for x, y in ((-0.5, 0.0), (-0.15, 0.4), (0.5, -0.4))]
    canvas.disc(at, radius + 1, WHITE)
    canvas.disc(at, radius, GREEN)
    canvas.line(points, WHITE, 1.5)


def _draw_shape(canvas: Canvas, item: Any, at: Point, scale: float, angle: float, rim: Colour, width: float) -> None:
    """The rim lies inside the outline, so that bodies that touch are drawn touching."""
    cos, sin = math.cos(angle), math.sin(angle)
    corners = scale * UNIT_OUTLINES[item["shape"]] @ [[cos, -sin], [-sin, -cos]]
    fill = _SIZE_COLOURS[item["size"]]
    if item["shape"] == CIRCLE:
        canvas.disc(at, scale, rim)
        canvas.disc(at, scale - width, fill)
        return
    edges = corners - np.roll(corners, 1, axis=0)
    inward = edges[:, ::-1] * (1, -1) / np.hypot(*edges.T)[:, None]
    following = np.roll(inward, -1, axis=0)
    mitres = (inward + following) / (1 + (inward * following).sum(axis=1, keepdims=True))
    canvas.polygon((corners + at).tolist(), rim)
    canvas.polygon((corners + at + width * mitres).tolist(), fill)


class MovingOutView:
    """Colour gives an item's size, a rim in a mover's colour its holder, and a green tick its delivery."""

    def __init__(self, task: "MovingOut") -> None:
        self._task, self._map = task, task.map
        self._zoom = _HALF_SIDE / max(task.map.arena)

    def _at(self, x: float, y: float) -> Point:
        return _CENTRE[0] + self._zoom * x, _CENTRE[1] - self._zoom * y

    def _box(self, canvas: Canvas, box: Box, colour: Colour, grown: float = 0.0, outline: float = 0) -> None:
        half_width, half_height = self._map.arena
        left, top = self._at(max(box.left - grown, -half_width), min(box.top + grown, half_height))
        right, bottom = self._at(min(box.right + grown, half_width), max(box.bottom - grown, -half_height))
        if right > left and bottom > top:
            canvas.box((left, top), (right - left, bottom - top), colour, outline=outline)

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        canvas, lane = Canvas(640, 400), trail[-1]
        self._draw_floor(canvas)
        for seat, colour in enumerate(_SEAT_COLOURS):
            path = [self._at(past["bodies"][seat]["x"], past["bodies"][seat]["y"]) for past in trail[-_TRAIL_STEPS:]]
            canvas.line(path, blend(_FLOOR, colour, 0.4), 2)
        for index in range(FIRST_ITEM, FIRST_ITEM + lane["item_count"]):
            self._draw_item(canvas, lane, index)
        for seat in range(2):
            self._draw_mover(canvas, lane, seat)
        self._draw_panel(canvas, lane)
        return canvas.pixels()

    def _draw_floor(self, canvas: Canvas) -> None:
        half_width, half_height = self._map.arena
        left, top = self._at(-half_width, half_height)
        canvas.box((left - 4, top - 4), (2 * (_CENTRE[0] - left + 4), 2 * (_CENTRE[1] - top + 4)), _WALL, 3)
        self._box(canvas, Box(-half_width, -half_height, half_width, half_height), _FLOOR)
        for goal in self._map.goals:
            self._box(canvas, goal, _GOAL)
            self._box(canvas, goal, GREEN, outline=1.5)
            x, y = self._at((goal.left + goal.right) / 2, min(goal.top, half_height))
            canvas.text("GOAL", (x, y + 11), 12, blend(_GOAL, GREEN, 0.7), "center", bold=True)
        for wall in self._map.walls:
            self._box(canvas, wall, _WALL, WALL_SKIN)

    def _draw_item(self, canvas: Canvas, lane: Any, index: int) -> None:
        item, holders = lane["bodies"][index], np.flatnonzero(lane["movers"]["held"] == index)
        at, scale = self._at(item["x"], item["y"]), item["scale"] * self._zoom
        rim = _SEAT_COLOURS[holders[0]] if len(holders) == 1 else INK
        _draw_shape(canvas, item, at, scale, item["angle"], rim, min(2.5 if len(holders) else 1.0, scale / 4))
        for seat in holders:
            mover = lane["bodies"][seat]
            canvas.line([self._at(mover["x"], mover["y"]), at], _SEAT_COLOURS[seat], 4)
        if item["delivered"]:
            _tick(canvas, at, 5 if scale < 12 else 7)
        elif len(holders):
            canvas.disc(at, 3.5, rim)

    def _draw_mover(self, canvas: Canvas, lane: Any, seat: int) -> None:
        body, colour, radius = lane["bodies"][seat], _SEAT_COLOURS[seat], MOVER_RADIUS * self._zoom

        def point(ahead: float, aside: float) -> Point:
            x, y = aside * body["cos"] - ahead * body["sin"], aside * body["sin"] + ahead * body["cos"]
            return self._at(body["x"] + MOVER_RADIUS * x, body["y"] + MOVER_RADIUS * y)

        canvas.disc(point(0, 0), radius, colour)
        canvas.polygon([point(0.92, 0), point(0.5, 0.36), point(0.5, -0.36)], WHITE)
        canvas.text(str(seat), point(-0.1, 0), max(round(0.75 * radius), 6), WHITE, "center", bold=True)

    def _draw_panel(self, canvas: Canvas, lane: Any) -> None:
        items = lane["bodies"][FIRST_ITEM : FIRST_ITEM + lane["item_count"]]
        over, width = lane["status"] != RUNNING, 620 - _PANEL
        canvas.text(f"{items['delivered'].sum()} of {len(items)} delivered", (_PANEL, 24), 17, bold=True)
        canvas.box((_PANEL, 42), (width, 5), FAINT, 2)
        canvas.box((_PANEL, 42), (width * lane["steps"] / self._task.horizon, 5), MUTED, 2)
        canvas.text(f"Step {lane['steps']} of {self._task.horizon}", (_PANEL, 60), 12, MUTED, bold=bool(over))
        for seat, colour in enumerate(_SEAT_COLOURS):
            y, partnered = 88 + 22 * seat, lane["controlled"].sum() == 1 and not lane["controlled"][seat]
            canvas.disc((_PANEL + 9, y), 9, colour)
            canvas.text(str(seat), (_PANEL + 9, y), 11, WHITE, "center", bold=True)
            canvas.text("partner" if partnered else f"agent_{seat}", (_PANEL + 26, y), 13)
            canvas.text(self._doing(lane, seat), (620, y), 12, MUTED, "midright")
        for row, item in enumerate(items):
            y, holders = 144 + 22 * row, np.flatnonzero(lane["movers"]["held"] == FIRST_ITEM + row)
            _draw_shape(canvas, item, (_PANEL + 9, y), 5.5 + 1.5 * item["size"], 0.0, INK, 1)
            canvas.text(SIZES[item["size"]], (_PANEL + 26, y), 13)
            for place, holder in enumerate(holders):
                canvas.disc((_PANEL + 86 + 13 * place, y), 5, _SEAT_COLOURS[holder])
            if item["delivered"]:
                _tick(canvas, (612, y), 7)
            else:
                canvas.text(f"{item['distance']:.1f} to go", (620, y), 12, MUTED, "midright")
        canvas.line([(_PANEL, 320), (620, 320)], FAINT)
        for size, name in enumerate(SIZES):
            y = 338 + 20 * size
            canvas.box((_PANEL + 2, y - 7), (14, 14), _SIZE_COLOURS[size], 3)
            canvas.text(f"{name}: {_CARRIERS[size]}", (_PANEL + 26, y), 12, MUTED)

    @staticmethod
    def _doing(lane: Any, seat: int) -> str:
        held = lane["movers"]["held"]
        if held[seat] == NOTHING:
            return "hands free"
        if held[0] == held[1]:
            return "carries together"
        return ("carries", "drags alone", "waits for help")[lane["bodies"][held[seat]]["size"]]
