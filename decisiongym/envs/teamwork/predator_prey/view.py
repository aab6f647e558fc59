"""Predator-prey from above: three foxes, a hare and two boulders."""

import math

import numpy as np

from decisiongym.envs.teamwork.predator_prey import world
from decisiongym.envs.teamwork.predator_prey.world import BODIES, PREDATORS, PREY
from decisiongym.envs.teamwork.view import MEADOW, TeamView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, GOAL, INK, SHADOW, STEEL, WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import draw_track
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Trail, draw_legend

_SHOWN_EXTENT = 1.1  # A body that has strayed farther along an axis is drawn at this edge, and paler.
_HALF_SIDE = 1.18
_FIGURE_SIZE = 1.25  # In radii. The animals are slimmer than the discs that collide.
_TRACK_STEPS = 14
_TUFTS = np.random.default_rng(3).uniform(-0.94, 0.94, (26, 2))


class PredatorPreyView(TeamView):
    """The unit is the world's. The ring round the prey is the range within which it is caught."""

    size = (2 * _HALF_SIDE, 2 * _HALF_SIDE)

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        canvas.box((0, 0), self.size, darker(MEADOW, 0.06))
        arena = canvas.at((_HALF_SIDE, _HALF_SIDE))
        arena.box((-1, -1), (2, 2), MEADOW, 0.04)
        for tuft in _TUFTS:
            arena.at(tuft, 0.03).shape(
                "M -.8 -.7 L -.4 0 M 0 -1 L 0 0 M .8 -.7 L .4 0", darker(MEADOW, 0.14), outline=0.22
            )
        prey = _point(lane["positions"][PREY])
        arena.disc(prey, world.CATCH_DISTANCE, translucent(GOAL, 0.4 if _is_caught(lane) else 0.1))
        arena.disc(prey, world.CATCH_DISTANCE, translucent(GOAL, 0.7), outline=0.007)

        colours = [*(cast.colour(seat) for seat in range(PREDATORS)), ADVERSARY]
        for body, colour in enumerate(colours):
            draw_track(arena, [_point(past["positions"][body]) for past in trail[-_TRACK_STEPS:]], colour, 0.02)
        for number, landmark in enumerate(lane["landmarks"]):
            arena.disc(_point(landmark) + np.array([0.012, 0.02]), world.OBSTACLE_RADIUS, SHADOW)
            _draw_boulder(arena.at(_point(landmark), world.OBSTACLE_RADIUS, 0.6 * number))
        for body in range(BODIES):
            position = lane["positions"][body]
            colour = lighter(colours[body], 0.55) if np.abs(position).max() > _SHOWN_EXTENT else colours[body]
            figure = arena.at(_point(position), _FIGURE_SIZE, _heading(lane, body))
            if body == PREY:
                _draw_hare(figure.at((0, 0), world.PREY_RADIUS), colour)
            else:
                _draw_fox(figure.at((0, 0), world.PREDATOR_RADIUS), colour)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        draw_legend(canvas, 40, {"prey": ADVERSARY, "where it is caught": lighter(GOAL, 0.5), "obstacle": STEEL})
        catches = sum(_is_caught(lane) for lane in trail)
        unit = "step" if catches == 1 else "steps"
        is_caught_now = _is_caught(trail[-1])
        canvas.text(f"Caught in {catches} {unit}", (0, 150), 15, GOAL if is_caught_now else INK, bold=is_caught_now)


def _point(position: np.ndarray) -> np.ndarray:
    """The world's y points up, and the canvas's down."""
    return position.clip(-_SHOWN_EXTENT, _SHOWN_EXTENT) * (1, -1)


def _heading(lane: np.void, body: int) -> float:
    """Return the way that a body moves, clockwise from the right. One that stands still looks at the prey."""
    velocity = lane["velocities"][body]
    x, y = velocity if velocity.any() else lane["positions"][PREY] - lane["positions"][body]
    return math.atan2(-y, x)


def _is_caught(lane: np.void) -> bool:
    return bool((lane["own_reward"][:PREDATORS] > 0).any())


def _draw_boulder(canvas: Canvas) -> None:
    canvas.disc((0, 0), 0.98, darker(STEEL, 0.12), rim=0.04)
    canvas.shape("M -.84 -.2 L -.5 -.72 .12 -.86 .62 -.5 .66 .1 .2 .56 -.5 .46 Z", STEEL)
    canvas.shape("M -.6 -.24 L -.36 -.58 .1 -.66 .34 -.34 .06 .06 -.36 .1 Z", lighter(STEEL, 0.3))
    canvas.shape("M .66 .1 L .9 .28 M .2 .56 L .26 .9 M -.5 .46 L -.68 .66", darker(STEEL, 0.3), outline=0.03)


def _draw_fox(canvas: Canvas, colour: Colour) -> None:
    """It runs to the right, and its body has about the radius 1."""
    rim = 0.07
    canvas.shape("M -.8 0 C -1.1 -.55 -1.7 -.5 -2.15 0 C -1.7 .5 -1.1 .55 -.8 0 Z", colour, rim=rim)
    canvas.shape("M -1.7 -.32 Q -1.94 -.2 -2.1 0 Q -1.94 .2 -1.7 .32 L -1.56 .12 -1.68 0 -1.56 -.12 Z", WHITE)
    for side in (-1, 1):
        canvas.segments(
            [[(0.1, 0.4 * side), (0.3, 0.72 * side)], [(-0.55, 0.3 * side), (-0.85, 0.66 * side)]],
            darker(colour, 0.55),
            0.24,
        )
    canvas.ellipse((-0.25, 0), (0.78, 0.52), colour, rim=rim)
    for side in (-1, 1):
        canvas.polygon([(0.55, 0.5 * side), (-0.12, 0.74 * side), (0.16, 0.14 * side)], darker(colour, 0.3), rim=rim)
    canvas.shape(
        "M 1.36 0 Q .95 -.28 .62 -.56 C -.06 -.6 -.06 .6 .62 .56 Q .95 .28 1.36 0 Z", lighter(colour, 0.15), rim=rim
    )
    canvas.shape("M 1.32 0 Q .95 -.25 .64 -.5 Q .72 -.14 1.1 0 Q .72 .14 .64 .5 Q .95 .25 1.32 0 Z", WHITE)
    for y in (-0.22, 0.22):
        canvas.disc((0.66, y), 0.08, INK)
    canvas.disc((1.32, 0), 0.11, INK)


def _draw_hare(canvas: Canvas, colour: Colour) -> None:
    """It runs to the right, and its body has about the radius 1."""
    rim = 0.1
    canvas.disc((-1.3, 0), 0.34, WHITE, rim=rim)
    canvas.ellipse((-0.3, 0), (0.95, 0.74), colour, rim=rim)
    for side in (-1, 1):
        ear = canvas.at((0.6, 0.22 * side), angle=-0.6 * side)
        ear.ellipse((-0.8, 0), (0.82, 0.26), colour, rim=rim)
        ear.ellipse((-0.88, 0), (0.55, 0.11), lighter(colour, 0.7))
    canvas.ellipse((0.82, 0), (0.62, 0.5), lighter(colour, 0.15), rim=rim)
    for y in (-0.24, 0.24):
        canvas.disc((0.98, y), 0.1, INK)
    canvas.disc((1.38, 0), 0.11, WHITE)
