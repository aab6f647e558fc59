"""Predator-prey from above."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.teamwork import particles
from decisiongym.envs.teamwork.particles import PREY
from decisiongym.envs.teamwork.views.team import draw_key, seat_colour, team_canvas
from decisiongym.viz import canvas as drawing

_CENTRE, _SCALE, _REACH, _TAIL = np.array([230, 228]), 136, 1.2, 10
_OBSTACLE = drawing.blend(drawing.PAPER, drawing.MUTED, 0.6)


def _at(position: np.ndarray) -> drawing.Point:
    """A body that has strayed is shown at the edge."""
    x, y = _CENTRE + _SCALE * np.clip(position, -_REACH, _REACH) * [1, -1]
    return x, y


class ChaseView:
    """The arena, with each body's recent track."""

    def __init__(self, horizon: int) -> None:
        self._horizon = horizon

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The frame of the last state."""
        lane = trail[-1]
        canvas, caught = team_canvas(lane, self._horizon), (lane["own_reward"][:PREY] > 0).any()
        canvas.box(
            _at(np.array([-1, 1])), (2 * _SCALE, 2 * _SCALE), drawing.blend(drawing.PAPER, drawing.FAINT, 0.5), 6
        )
        halo = drawing.blend(drawing.PAPER, drawing.RED if caught else drawing.GREEN, 0.35 if caught else 0.14)
        canvas.disc(_at(lane["positions"][PREY]), _SCALE * particles.CATCH_DISTANCE, halo)
        for landmark in lane["landmarks"]:
            canvas.disc(_at(landmark), _SCALE * particles.OBSTACLE_RADIUS, _OBSTACLE)
        colours = [*(seat_colour(lane, seat) for seat in range(PREY)), drawing.GREEN]
        for body, colour in enumerate(colours):
            track = [_at(past["positions"][body]) for past in trail[-_TAIL:]]
            canvas.line(track, drawing.blend(drawing.PAPER, colour, 0.5), 2)
        for body, colour in enumerate(colours):
            here, strayed = _at(lane["positions"][body]), np.abs(lane["positions"][body]).max() > _REACH
            radius = particles.PREY_RADIUS if body == PREY else particles.PREDATOR_RADIUS
            canvas.disc(here, _SCALE * radius, colour, 2 * strayed)
            if body != PREY:
                canvas.text(str(body), here, 11, colour if strayed else drawing.WHITE, "center", True)
        draw_key(canvas, lane, (440, 110), (0, 26), ("prey, and its range", drawing.GREEN), ("obstacle", _OBSTACLE))
        catches = sum((past["own_reward"][:PREY] > 0).any() for past in trail)
        canvas.text(
            f"Caught in {catches} step{'s' * int(catches != 1)}",
            (434, 250),
            15,
            drawing.RED if caught else drawing.INK,
            bold=caught,
        )
        return canvas.pixels()
