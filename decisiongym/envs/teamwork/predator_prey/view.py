"""Predator-prey from above."""

from collections.abc import Sequence

import numpy as np

from decisiongym.envs.teamwork.predator_prey import world
from decisiongym.envs.teamwork.predator_prey.world import BODIES, PREDATORS, PREY
from decisiongym.envs.teamwork.view import draw_legend, seat_colour, team_canvas
from decisiongym.viz.canvas import FAINT, GREEN, INK, MUTED, PAPER, RED, WHITE, Canvas, Colour, Point, blend

_CENTRE = np.array([230, 228])  # The pixel of the arena's centre.
_SCALE = 136  # Pixels for each unit of length.
_SHOWN_EXTENT = 1.2  # A body that has strayed farther along an axis is drawn at this edge, as a ring.
_TRACK_STEPS = 10
_OBSTACLE_COLOUR = blend(PAPER, MUTED, 0.6)


class PredatorPreyView:
    """The arena, with each body's recent track."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        canvas = team_canvas(lane, self._horizon)
        _draw_arena(canvas, lane)
        for body in range(BODIES):
            track = [_point(past["positions"][body]) for past in trail[-_TRACK_STEPS:]]
            canvas.line(track, blend(PAPER, _body_colour(lane, body), 0.5), 2)
        for body in range(BODIES):
            _draw_body(canvas, lane, body)
        draw_legend(canvas, lane, (440, 110), (0, 26), {"prey, and its range": GREEN, "obstacle": _OBSTACLE_COLOUR})
        _draw_catches(canvas, trail)
        return canvas.pixels()


def _point(position: np.ndarray) -> Point:
    """Return the pixel of a position. The world's y points up, and the canvas's down."""
    x, y = _CENTRE + _SCALE * np.clip(position, -_SHOWN_EXTENT, _SHOWN_EXTENT) * [1, -1]
    return x, y


def _is_caught(lane: np.void) -> bool:
    return bool((lane["own_reward"][:PREDATORS] > 0).any())


def _body_colour(lane: np.void, body: int) -> Colour:
    return GREEN if body == PREY else seat_colour(lane, body)


def _draw_arena(canvas: Canvas, lane: np.void) -> None:
    """Draw the floor, the range within which predators are near the prey, and the obstacles."""
    top_left = _point(np.array([-1, 1]))
    canvas.box(top_left, (2 * _SCALE, 2 * _SCALE), blend(PAPER, FAINT, 0.5), 6)
    range_colour = blend(PAPER, RED, 0.35) if _is_caught(lane) else blend(PAPER, GREEN, 0.14)
    canvas.disc(_point(lane["positions"][PREY]), _SCALE * world.CATCH_DISTANCE, range_colour)
    for landmark in lane["landmarks"]:
        canvas.disc(_point(landmark), _SCALE * world.OBSTACLE_RADIUS, _OBSTACLE_COLOUR)


def _draw_body(canvas: Canvas, lane: np.void, body: int) -> None:
    position = lane["positions"][body]
    colour = _body_colour(lane, body)
    radius = world.PREY_RADIUS if body == PREY else world.PREDATOR_RADIUS
    has_strayed = np.abs(position).max() > _SHOWN_EXTENT
    canvas.disc(_point(position), _SCALE * radius, colour, outline=2 if has_strayed else 0)
    if body != PREY:
        canvas.text(str(body), _point(position), 11, colour if has_strayed else WHITE, "center", bold=True)


def _draw_catches(canvas: Canvas, trail: Sequence[np.void]) -> None:
    catches = sum(_is_caught(lane) for lane in trail)
    unit = "step" if catches == 1 else "steps"
    is_caught_now = _is_caught(trail[-1])
    canvas.text(f"Caught in {catches} {unit}", (434, 250), 15, RED if is_caught_now else INK, bold=is_caught_now)
