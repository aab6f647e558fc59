"""The arena from above, with a list of the items beside it."""

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.moving_out import figures
from decisiongym.envs.moving_out.maps import Box, Map
from decisiongym.envs.moving_out.shapes import SIZES
from decisiongym.envs.moving_out.state import FIRST_ITEM, MOVER_RADIUS, NOTHING, WALL_SKIN
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import FLOOR, GOAL, MUTED, SHADOW, WALL, Colour, darker, translucent
from decisiongym.viz.figures import draw_flag, draw_track, draw_verdict
from decisiongym.viz.look import Cast
from decisiongym.viz.views import PANEL_WIDTH, Header, SceneView, Trail, draw_legend

# As shares of the arena's longer half side.
_BORDER = 0.035
_PLANK_WIDTH = 0.125
_PLANKS_TO_A_LENGTH = 6

_SHADOW_OFFSET = (0.01, 0.016)
_TRACK_STEPS = 40

# By the size of an item.
_WHO_MOVES_IT = ("one carries it", "two, or one slowly", "only two move it")
_LONE_HOLDER_ACTIVITIES = ("carries", "drags alone", "waits for help")


class MovingOutView(SceneView):
    """The unit is the arena's. An item's material gives its size, and a green tick its delivery."""

    def __init__(self, layout: Map, horizon: int) -> None:
        self._map = layout
        self._horizon = horizon
        border = _BORDER * max(layout.arena)
        self.size = (2 * (layout.arena[0] + border), 2 * (layout.arena[1] + border))

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        items = _items_of(lane)
        progress = lane["steps"] / self._horizon if lane["status"] == RUNNING else 1
        delivered = f"{items['delivered'].sum()} of {len(items)} delivered"
        return Header(f"Step {lane['steps']} of {self._horizon}", delivered, progress)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        half_width, half_height = self._map.arena
        canvas.box((0, 0), self.size, WALL)
        corner = (self.size[0] / 2 - half_width, self.size[1] / 2 - half_height)
        floor = canvas.at(corner).clipped((2 * half_width, 2 * half_height))
        self._draw_planks(floor)
        arena = floor.at(self._map.arena)
        self._draw_map(arena)
        colours = cast.pair_colours()
        for seat, colour in enumerate(colours):
            draw_track(arena, [_centre(past["bodies"][seat]) for past in trail[-_TRACK_STEPS:]], colour, 0.022)
        for item in _items_of(lane):
            figures.draw_outline(_on_body(arena.at(_SHADOW_OFFSET), item, item["scale"]), item["shape"], SHADOW)
            figures.draw_item(_on_body(arena, item, item["scale"]), item["shape"], item["size"])
        for seat, colour in enumerate(colours):
            is_holding = lane["movers"]["held"][seat] != NOTHING
            figures.draw_mover(_on_body(arena, lane["bodies"][seat], MOVER_RADIUS), colour, seat, is_holding)
        for item in _items_of(lane):
            if item["delivered"]:
                x, y = _centre(item)
                draw_verdict(arena, (x + 0.7 * item["scale"], y - 0.7 * item["scale"]), 0.034)

    def _draw_planks(self, floor: Canvas) -> None:
        width, height = 2 * np.array(self._map.arena)
        plank = _PLANK_WIDTH * max(self._map.arena)
        length = _PLANKS_TO_A_LENGTH * plank
        floor.box((0, 0), (width, height), FLOOR)
        joints = []
        for row, y in enumerate(np.arange(0, height, plank)):
            joints.append([(0, y), (width, y)])
            joints += [[(x, y), (x, y + plank)] for x in np.arange(row * 0.4 % 1 * length, width, length)]
        floor.segments(joints, darker(FLOOR, 0.06), 0.04 * plank)

    def _draw_map(self, arena: Canvas) -> None:
        half_width, half_height = self._map.arena
        for goal in self._map.goals:
            _draw_box(arena, goal, translucent(GOAL, 0.2))
            _draw_box(arena, goal, GOAL, grown=-0.006, outline=0.012)
            draw_flag(arena.at((max(goal.left, -half_width) + 0.09, 0.1 - min(goal.top, half_height)), 0.13))
        for wall in self._map.walls:
            _draw_box(arena.at(_SHADOW_OFFSET), wall, SHADOW, grown=WALL_SKIN)
        for wall in self._map.walls:
            _draw_box(arena, wall, WALL, grown=WALL_SKIN)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        colours = cast.pair_colours()
        for seat, colour in enumerate(colours):
            y = 10 + 24 * seat
            figures.draw_mover(canvas.at((9, y), 10), colour, seat, is_holding=False)
            canvas.text(cast.name(seat), (26, y))
            canvas.text(_activity(lane, seat), (PANEL_WIDTH, y), 12, MUTED, "midright")
        for number, item in enumerate(_items_of(lane)):
            y = 66 + 21 * number
            figures.draw_item(canvas.at((9, y), 6 + 1.5 * item["size"]), item["shape"], item["size"])
            canvas.text(SIZES[item["size"]], (26, y))
            for place, seat in enumerate(np.flatnonzero(lane["movers"]["held"] == FIRST_ITEM + number)):
                canvas.disc((86 + 13 * place, y), 5, colours[seat])
            if item["delivered"]:
                draw_verdict(canvas, (PANEL_WIDTH - 8, y), 7)
            else:
                canvas.text(f"{item['distance']:.1f} to go", (PANEL_WIDTH, y), 12, MUTED, "midright")
        meanings = [f"{name}: {movers}" for name, movers in zip(SIZES, _WHO_MOVES_IT, strict=True)]
        draw_legend(canvas, 244, dict(zip(meanings, figures.SIZE_COLOURS, strict=True)))


def _centre(body: np.void) -> Point:
    """The arena's y points up, and the canvas's down."""
    return body["x"], -body["y"]


def _on_body(arena: Canvas, body: np.void, scale: float) -> Canvas:
    return arena.at(_centre(body), scale, -body["angle"])


def _draw_box(arena: Canvas, box: Box, colour: Colour, grown: float = 0, outline: float = 0) -> None:
    size = (box.right - box.left + 2 * grown, box.top - box.bottom + 2 * grown)
    arena.box((box.left - grown, -box.top - grown), size, colour, outline=outline)


def _items_of(lane: np.void) -> np.ndarray:
    return lane["bodies"][FIRST_ITEM : FIRST_ITEM + lane["item_count"]]


def _activity(lane: np.void, seat: int) -> str:
    held = lane["movers"]["held"]
    if held[seat] == NOTHING:
        return "hands free"
    if held[0] == held[1]:
        return "carries together"
    item = lane["bodies"][held[seat]]
    return _LONE_HOLDER_ACTIVITIES[item["size"]]
