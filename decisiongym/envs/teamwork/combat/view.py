"""The battle from above."""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.envs.teamwork.combat import world
from decisiongym.envs.teamwork.combat.world import FIELD_SIZE, NOBODY, direction_of, target_of
from decisiongym.envs.teamwork.view import TeamView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, FLOOR, INK, MUTED, SHADOW, WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import draw_chequers, draw_cross, draw_track
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Trail, draw_bar

# In the field's units.
_LEAST_SHOWN = 9
_MARGIN = 1.4
_SQUARE_SIDE = 2  # Of the ground's pattern, by which the eye can follow the camera.

_TRACK_STEPS = 4
_FLASH: Colour = (255, 214, 90)


class _Camera(NamedTuple):
    """The square of the field that is shown."""

    corner: np.ndarray
    side: float


class CombatView(TeamView):
    """The part of the field where the units are, with each unit's health, its recent track and its attack."""

    size = (1, 1)

    def __init__(self, units: np.ndarray, team_size: int, horizon: int) -> None:
        super().__init__(horizon)
        self._units = units
        self._team_size = team_size

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        recent = trail[-_TRACK_STEPS:]
        tracks = _points(np.array([past["positions"] for past in recent]))
        points = tracks[-1]
        were_alive = recent[0]["health"] > 0
        camera = _camera_on(points[were_alive] if were_alive.any() else points)
        field = canvas.at(-camera.corner / camera.side, 1 / camera.side)
        squares = round(FIELD_SIZE / _SQUARE_SIDE)
        draw_chequers(field.at((0, 0), _SQUARE_SIDE), squares, squares, FLOOR, contrast=0.025)
        canvas.box((0, 0), self.size, darker(FLOOR, 0.25), outline=0.008)
        field.box((0, 0), (FIELD_SIZE, FIELD_SIZE), INK, outline=0.3)  # The deadly border.

        colours = self._colours(cast)
        living = np.flatnonzero(lane["health"] > 0).tolist()
        for unit in np.flatnonzero(lane["health"] == 0):
            draw_cross(field, points[unit], 0.2, lighter(colours[unit], 0.55))
        for unit in living:
            draw_track(field, tracks[:, unit], lighter(colours[unit], 0.6), 0.2)
        targets = {unit: self._target_in_range(lane, unit) for unit in living}
        for unit, target in targets.items():
            if target != NOBODY:
                field.line(points[[unit, target]], translucent(colours[unit], 0.55), 0.04)
        for unit, target in targets.items():
            x, y = self._aim(lane, unit, target)
            figure = field.at(points[unit], self._units["radius"][unit], math.atan2(-y, x))
            figure.disc((0, 0), 1.1, SHADOW)
            _FIGURES[self._units["kind"][unit]](figure, colours[unit], target != NOBODY)
        for unit in living:
            bar = field.at(points[unit]).at((-0.35, -self._units["radius"][unit] - 0.22))
            bar.box((-0.02, -0.02), (0.74, 0.14), WHITE, 0.05)
            draw_bar(bar, (0, 0), (0.7, 0.1), lane["health"][unit] / self._units["health"][unit], colours[unit])

    def _colours(self, cast: Cast) -> list[Colour]:
        return [cast.colour(unit) if unit < self._team_size else ADVERSARY for unit in range(len(self._units))]

    def _target_in_range(self, lane: np.void, unit: int) -> int:
        target = target_of(self._team_size, unit, lane["actions"][unit])
        if target == NOBODY or math.dist(*lane["positions"][[unit, target]]) >= self._units["range"][unit]:
            return NOBODY
        return target

    def _aim(self, lane: np.void, unit: int, target: int) -> tuple[float, float]:
        """A unit faces its target, or else the way that it moves, or else the side on which its enemies start."""
        if target != NOBODY:
            x, y = lane["positions"][target] - lane["positions"][unit]
            return x, y
        if lane["steps"] and lane["actions"][unit] < world.STOP:
            return direction_of(int(lane["actions"][unit]))
        return (1, 0) if unit < self._team_size else (-1, 0)

    def draw_panel(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        canvas.text("Team's health", (0, 20), 12)
        canvas.text("Enemies' health", (110, 20), 12)
        shares = trail[-1]["health"] / self._units["health"]
        for unit, colour in enumerate(self._colours(cast)):
            is_enemy = unit >= self._team_size
            number = unit - self._team_size if is_enemy else unit
            row = canvas.at((110 if is_enemy else 0, 46 + 21 * number))
            row.text(str(number), (14, 0), 11, MUTED, "midright")
            draw_bar(row, (20, -5), (78, 10), shares[unit], colour)


def _points(positions: np.ndarray) -> np.ndarray:
    """North is up, and the canvas's y points down."""
    return positions * (1, -1) + (0, FIELD_SIZE)


def _camera_on(points: np.ndarray) -> _Camera:
    """Return a camera on a square of the field that holds these points."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    side = np.clip((high - low).max() + 2 * _MARGIN, _LEAST_SHOWN, FIELD_SIZE)
    return _Camera(np.clip((low + high - side) / 2, 0, FIELD_SIZE - side), side)


# The figures face right, and have about the radius 1.


def _draw_soldier(canvas: Canvas, colour: Colour) -> None:
    canvas.box((-0.85, -0.45), (0.5, 0.9), darker(colour, 0.45), 0.12)
    canvas.ellipse((-0.1, 0), (0.52, 0.98), colour, rim=0.08)
    canvas.disc((0, 0), 0.5, lighter(colour, 0.35), rim=0.08)
    canvas.shape("M .2 -.3 Q .48 0 .2 .3", INK, outline=0.17)  # The visor.


def _draw_marine(canvas: Canvas, colour: Colour, is_attacking: bool) -> None:
    if is_attacking:
        _draw_flash(canvas.at((1.6, 0.3)))
    canvas.shape("M 0 -.72 L .6 -.45 .95 .25 M 0 .75 L .5 .5", darker(colour, 0.25), outline=0.32)
    canvas.shape("M .2 .34 L 1.55 .3", INK, outline=0.22)
    _draw_soldier(canvas, colour)


def _draw_zealot(canvas: Canvas, colour: Colour, is_attacking: bool) -> None:
    for side in (-1, 1):
        arm = canvas.at((0, 0.72 * side), angle=-0.35 * side if is_attacking else 0.15 * side)
        arm.shape("M .5 -.17 L 1.6 0 .5 .17 Z", _FLASH if is_attacking else WHITE, rim=0.06)
        arm.line([(0, 0), (0.5, 0)], darker(colour, 0.25), 0.34)
    _draw_soldier(canvas, colour)


def _draw_stalker(canvas: Canvas, colour: Colour, is_attacking: bool) -> None:
    if is_attacking:
        _draw_flash(canvas.at((1.1, 0), 0.7))
    for turn in range(4):
        canvas.at((0, 0), angle=(turn + 0.5) * math.pi / 2).shape(
            "M .2 -.14 L .75 -.18 1.2 0 .75 .18 .2 .14 Z", darker(colour, 0.4)
        )
    canvas.shape("M .4 0 L 1.05 0", INK, outline=0.18)
    canvas.shape("M .75 0 Q .3 -.7 -.6 -.45 Q -.8 0 -.6 .45 Q .3 .7 .75 0 Z", colour, rim=0.06)
    canvas.ellipse((0.05, 0), (0.32, 0.22), lighter(colour, 0.6), rim=0.04)


def _draw_flash(canvas: Canvas) -> None:
    canvas.shape("M 0 0 L .2 -.34 .34 -.12 .85 0 .34 .12 .2 .34 Z", _FLASH, rim=0.03)


_FIGURES = {world.MARINE[0]: _draw_marine, world.STALKER[0]: _draw_stalker, world.ZEALOT[0]: _draw_zealot}
"""By the kind of a unit."""
