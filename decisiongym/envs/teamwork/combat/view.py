"""The battle from above."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.envs.teamwork.combat.world import FIELD_SIZE, NOBODY, X, Y, target_of
from decisiongym.envs.teamwork.view import draw_legend, seat_colour, team_canvas
from decisiongym.viz.canvas import FAINT, INK, MUTED, PAPER, RED, Canvas, Colour, Point, blend

_LEFT = 20
_BOTTOM = 388
_PIXELS = 320
_LEAST_SHOWN = 16
_MARGIN = 2
_GRID_SPACING = 4
_FIELD_COLOUR = blend(PAPER, FAINT, 0.5)
_TRACK_STEPS = 4
_PANEL_LEFT = 370
_PANEL_TOP = 130
_COLUMN_WIDTH = 130
_BAR_WIDTH = 96
_BAR_SPACING = 21


class _Camera(NamedTuple):
    """The square of the field that is shown."""

    corner: np.ndarray
    size: float

    def point(self, position: np.ndarray) -> Point:
        """Return the pixel of a position. North is up."""
        x, y = _PIXELS * (position - self.corner) / self.size
        return _LEFT + x, _BOTTOM - y

    def shows(self, position: np.ndarray) -> bool:
        """Return whether a position is in the picture, or off its edge by mere rounding."""
        return bool((np.abs(position - self.corner - self.size / 2) < self.size / 2 + 1e-6).all())


class CombatView:
    """The part of the field where the units are, with each unit's recent track and its attack, and all health."""

    def __init__(self, units: np.ndarray, team_size: int, horizon: int) -> None:
        self._units = units
        self._team_size = team_size
        self._horizon = horizon

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Return the frame of the last state."""
        lane = trail[-1]
        canvas = team_canvas(lane, self._horizon)
        recent = trail[-_TRACK_STEPS:]
        points = np.concatenate([past["positions"][past["health"] > 0] for past in recent])
        camera = _camera_on(points if len(points) else lane["positions"])
        _draw_ground(canvas, camera)
        living = np.flatnonzero(lane["health"] > 0).tolist()
        for unit in np.flatnonzero(lane["health"] == 0).tolist():
            if camera.shows(lane["positions"][unit]):
                canvas.text("×", camera.point(lane["positions"][unit]), 17, self._faded(lane, unit), "center")
        for unit in living:
            canvas.line([camera.point(past["positions"][unit]) for past in recent], FAINT, 4)
        for unit in living:
            self._draw_attack(canvas, camera, lane, unit)
        for unit in living:
            radius = _PIXELS * self._units["radius"][unit] / camera.size
            canvas.disc(camera.point(lane["positions"][unit]), radius, self._colour(lane, unit))
        draw_legend(canvas, lane, (_PANEL_LEFT + 6, 76), (96, 0), {"enemy": RED})
        self._draw_health(canvas, lane)
        return canvas.pixels()

    def _colour(self, lane: np.void, unit: int) -> Colour:
        return seat_colour(lane, unit) if unit < self._team_size else RED

    def _faded(self, lane: np.void, unit: int) -> Colour:
        return blend(_FIELD_COLOUR, self._colour(lane, unit), 0.55)

    def _draw_attack(self, canvas: Canvas, camera: _Camera, lane: np.void, unit: int) -> None:
        target = target_of(self._team_size, unit, lane["actions"][unit])
        if target == NOBODY:
            return
        start, end = lane["positions"][[unit, target]]
        if camera.shows(end) and np.linalg.norm(end - start) < self._units["range"][unit]:
            canvas.line([camera.point(start), camera.point(end)], self._faded(lane, unit))

    def _draw_health(self, canvas: Canvas, lane: np.void) -> None:
        canvas.text("Team's health", (_PANEL_LEFT, _PANEL_TOP - 20), 13, INK)
        canvas.text("Enemies' health", (_PANEL_LEFT + _COLUMN_WIDTH, _PANEL_TOP - 20), 13, INK)
        for unit, share in enumerate(lane["health"] / self._units["health"]):
            is_enemy = unit >= self._team_size
            number = unit - self._team_size if is_enemy else unit
            x = _PANEL_LEFT + (_COLUMN_WIDTH if is_enemy else 0) + 20
            y = _PANEL_TOP + _BAR_SPACING * number
            canvas.text(str(number), (x - 6, y + 5), 11, MUTED, "midright")
            canvas.box((x, y), (_BAR_WIDTH, 10), FAINT, radius=2)
            canvas.box((x, y), (_BAR_WIDTH * share, 10), self._colour(lane, unit), radius=2)


def _camera_on(points: np.ndarray) -> _Camera:
    """Return a camera on a square of the field that holds these points."""
    low = points.min(axis=0)
    high = points.max(axis=0)
    size = np.clip((high - low).max() + 2 * _MARGIN, _LEAST_SHOWN, FIELD_SIZE)
    return _Camera(np.clip((low + high - size) / 2, 0, FIELD_SIZE - size), size)


def _draw_ground(canvas: Canvas, camera: _Camera) -> None:
    """Draw a grid, by which the eye can follow the camera, and any of the deadly border that is in the picture."""
    canvas.box((_LEFT, _BOTTOM - _PIXELS), (_PIXELS, _PIXELS), _FIELD_COLOUR)
    for axis in (X, Y):
        for place in np.arange(0, FIELD_SIZE + 1, _GRID_SPACING):
            ends = camera.corner + np.array([[0, 0], [camera.size, camera.size]])
            ends[:, axis] = place
            if camera.shows(ends[0]):
                is_border = place in (0, FIELD_SIZE)
                canvas.line([camera.point(end) for end in ends], INK if is_border else PAPER, 2 if is_border else 1)
