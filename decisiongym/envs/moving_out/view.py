"""The arena from above, with a list of the items beside it."""

import math
from collections.abc import Sequence

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.moving_out.maps import Box, Map
from decisiongym.envs.moving_out.shapes import CIRCLE, SIZES, UNIT_OUTLINES
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOVER_RADIUS, NOTHING, WALL_SKIN
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, Colour, Point, blend

# Positions and lengths on the canvas, in pixels.
_WIDTH = 640
_HEIGHT = 400
_CENTRE_X = 200
_CENTRE_Y = 200
_HALF_SIDE = 186
_BORDER = 4
_PANEL_LEFT = 408
_PANEL_RIGHT = 620
_ICON_X = _PANEL_LEFT + 9
_LABEL_X = _PANEL_LEFT + 26

_SEAT_COLOURS = (BLUE, ORANGE)
_SIZE_COLOURS = ((240, 228, 150), (214, 150, 186), (126, 92, 166))  # Heavier is darker, in print too.
_WALL_COLOUR = (74, 80, 94)
_FLOOR_COLOUR = (245, 243, 238)
_GOAL_COLOUR = blend(WHITE, GREEN, 0.18)

# By the size of an item.
_WHO_MOVES_IT = ("one carries it", "two, or one slowly", "only two move it")
_LONE_HOLDER_ACTIVITIES = ("carries", "drags alone", "waits for help")

_TRAIL_STEPS = 40


class MovingOutView:
    """Colour gives an item's size, a rim in a mover's colour its holder, and a green tick its delivery."""

    def __init__(self, layout: Map, horizon: int) -> None:
        self._map = layout
        self._horizon = horizon
        self._zoom = _HALF_SIDE / max(layout.arena)

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """An RGB frame of the last state, with the movers' recent paths."""
        canvas = Canvas(_WIDTH, _HEIGHT)
        lane = trail[-1]
        self._draw_floor(canvas)
        for seat, colour in enumerate(_SEAT_COLOURS):
            path = [self._centre_of(past["bodies"][seat]) for past in trail[-_TRAIL_STEPS:]]
            canvas.line(path, blend(_FLOOR_COLOUR, colour, 0.4), 2)
        for index in range(FIRST_ITEM, FIRST_ITEM + lane["item_count"]):
            self._draw_item(canvas, lane, index)
        for seat in range(2):
            self._draw_mover(canvas, lane["bodies"][seat], seat)
        _draw_progress(canvas, lane, self._horizon)
        _list_movers(canvas, lane)
        _list_items(canvas, lane)
        _draw_legend(canvas)
        return canvas.pixels()

    def _to_pixels(self, x: float, y: float) -> Point:
        return _CENTRE_X + self._zoom * x, _CENTRE_Y - self._zoom * y

    def _centre_of(self, body: np.void) -> Point:
        return self._to_pixels(body["x"], body["y"])

    def _draw_box(self, canvas: Canvas, box: Box, colour: Colour, grown: float = 0.0, outline: float = 0) -> None:
        """Draw the part of a box that lies inside the arena."""
        half_width, half_height = self._map.arena
        left, top = self._to_pixels(max(box.left - grown, -half_width), min(box.top + grown, half_height))
        right, bottom = self._to_pixels(min(box.right + grown, half_width), max(box.bottom - grown, -half_height))
        if right > left and bottom > top:
            canvas.box((left, top), (right - left, bottom - top), colour, outline=outline)

    def _draw_floor(self, canvas: Canvas) -> None:
        half_width, half_height = self._map.arena
        left, top = self._to_pixels(-half_width, half_height)
        outer_size = (2 * (_CENTRE_X - left + _BORDER), 2 * (_CENTRE_Y - top + _BORDER))
        canvas.box((left - _BORDER, top - _BORDER), outer_size, _WALL_COLOUR, 3)
        self._draw_box(canvas, Box(-half_width, -half_height, half_width, half_height), _FLOOR_COLOUR)
        for goal in self._map.goals:
            self._draw_box(canvas, goal, _GOAL_COLOUR)
            self._draw_box(canvas, goal, GREEN, outline=1.5)
            x, y = self._to_pixels((goal.left + goal.right) / 2, min(goal.top, half_height))
            canvas.text("GOAL", (x, y + 11), 12, blend(_GOAL_COLOUR, GREEN, 0.7), "center", bold=True)
        for wall in self._map.walls:
            self._draw_box(canvas, wall, _WALL_COLOUR, grown=WALL_SKIN)

    def _draw_item(self, canvas: Canvas, lane: np.void, index: int) -> None:
        item = lane["bodies"][index]
        holders = _holders_of(lane, index)
        centre = self._centre_of(item)
        scale = item["scale"] * self._zoom
        rim_colour = _SEAT_COLOURS[holders[0]] if len(holders) == 1 else INK
        rim_width = min(2.5 if holders else 1.0, scale / 4)
        _draw_shape(canvas, item, centre, scale, item["angle"], rim_colour, rim_width)
        for seat in holders:
            canvas.line([self._centre_of(lane["bodies"][seat]), centre], _SEAT_COLOURS[seat], 4)
        if item["delivered"]:
            _draw_tick(canvas, centre, 5 if scale < 12 else 7)
        elif holders:
            canvas.disc(centre, 3.5, rim_colour)

    def _draw_mover(self, canvas: Canvas, body: np.void, seat: int) -> None:
        def point(ahead: float, aside: float) -> Point:
            """A point in the mover's own frame, in units of its radius."""
            x = aside * body["cos"] - ahead * body["sin"]
            y = aside * body["sin"] + ahead * body["cos"]
            return self._to_pixels(body["x"] + MOVER_RADIUS * x, body["y"] + MOVER_RADIUS * y)

        radius = MOVER_RADIUS * self._zoom
        canvas.disc(point(0, 0), radius, _SEAT_COLOURS[seat])
        canvas.polygon([point(0.92, 0), point(0.5, 0.36), point(0.5, -0.36)], WHITE)
        canvas.text(str(seat), point(-0.1, 0), max(round(0.75 * radius), 6), WHITE, "center", bold=True)


def _holders_of(lane: np.void, index: int) -> list[int]:
    """The seats that hold the body of this index."""
    return np.flatnonzero(lane["movers"]["held"] == index).tolist()


def _items_of(lane: np.void) -> np.ndarray:
    return lane["bodies"][FIRST_ITEM : FIRST_ITEM + lane["item_count"]]


def _draw_tick(canvas: Canvas, centre: Point, radius: float) -> None:
    x, y = centre
    stroke = [(x + radius * dx, y + radius * dy) for dx, dy in ((-0.5, 0.0), (-0.15, 0.4), (0.5, -0.4))]
    canvas.disc(centre, radius + 1, WHITE)
    canvas.disc(centre, radius, GREEN)
    canvas.line(stroke, WHITE, 1.5)


def _draw_shape(
    canvas: Canvas, item: np.void, centre: Point, scale: float, angle: float, rim_colour: Colour, rim_width: float
) -> None:
    """Draw an item's shape. The rim lies inside the outline, so that bodies that touch are drawn touching."""
    fill = _SIZE_COLOURS[item["size"]]
    if item["shape"] == CIRCLE:
        canvas.disc(centre, scale, rim_colour)
        canvas.disc(centre, scale - rim_width, fill)
        return
    cos, sin = math.cos(angle), math.sin(angle)
    corners = scale * UNIT_OUTLINES[item["shape"]] @ [[cos, -sin], [-sin, -cos]]  # The canvas has y down.
    edges = corners - np.roll(corners, 1, axis=0)
    inward = edges[:, ::-1] * (1, -1) / np.hypot(*edges.T)[:, None]
    next_inward = np.roll(inward, -1, axis=0)
    mitres = (inward + next_inward) / (1 + (inward * next_inward).sum(axis=1, keepdims=True))
    canvas.polygon((corners + centre).tolist(), rim_colour)
    canvas.polygon((corners + centre + rim_width * mitres).tolist(), fill)


def _draw_progress(canvas: Canvas, lane: np.void, horizon: int) -> None:
    items = _items_of(lane)
    width = _PANEL_RIGHT - _PANEL_LEFT
    has_ended = bool(lane["status"] != RUNNING)
    canvas.text(f"{items['delivered'].sum()} of {len(items)} delivered", (_PANEL_LEFT, 24), 17, bold=True)
    canvas.box((_PANEL_LEFT, 42), (width, 5), FAINT, 2)
    canvas.box((_PANEL_LEFT, 42), (width * lane["steps"] / horizon, 5), MUTED, 2)
    canvas.text(f"Step {lane['steps']} of {horizon}", (_PANEL_LEFT, 60), 12, MUTED, bold=has_ended)


def _activity(lane: np.void, seat: int) -> str:
    held = lane["movers"]["held"]
    if held[seat] == NOTHING:
        return "hands free"
    if held[0] == held[1]:
        return "carries together"
    item = lane["bodies"][held[seat]]
    return _LONE_HOLDER_ACTIVITIES[item["size"]]


def _list_movers(canvas: Canvas, lane: np.void) -> None:
    for seat, colour in enumerate(_SEAT_COLOURS):
        y = 88 + 22 * seat
        is_partner = lane["controlled"].sum() == 1 and not lane["controlled"][seat]
        canvas.disc((_ICON_X, y), 9, colour)
        canvas.text(str(seat), (_ICON_X, y), 11, WHITE, "center", bold=True)
        canvas.text("partner" if is_partner else f"agent_{seat}", (_LABEL_X, y), 13)
        canvas.text(_activity(lane, seat), (_PANEL_RIGHT, y), 12, MUTED, "midright")


def _list_items(canvas: Canvas, lane: np.void) -> None:
    for number, item in enumerate(_items_of(lane)):
        y = 144 + 22 * number
        _draw_shape(canvas, item, (_ICON_X, y), 5.5 + 1.5 * item["size"], angle=0.0, rim_colour=INK, rim_width=1)
        canvas.text(SIZES[item["size"]], (_LABEL_X, y), 13)
        for position, seat in enumerate(_holders_of(lane, FIRST_ITEM + number)):
            canvas.disc((_PANEL_LEFT + 86 + 13 * position, y), 5, _SEAT_COLOURS[seat])
        if item["delivered"]:
            _draw_tick(canvas, (_PANEL_RIGHT - 8, y), 7)
        else:
            canvas.text(f"{item['distance']:.1f} to go", (_PANEL_RIGHT, y), 12, MUTED, "midright")


def _draw_legend(canvas: Canvas) -> None:
    canvas.line([(_PANEL_LEFT, 320), (_PANEL_RIGHT, 320)], FAINT)
    for size, name in enumerate(SIZES):
        y = 338 + 20 * size
        canvas.box((_PANEL_LEFT + 2, y - 7), (14, 14), _SIZE_COLOURS[size], 3)
        canvas.text(f"{name}: {_WHO_MOVES_IT[size]}", (_LABEL_X, y), 12, MUTED)
