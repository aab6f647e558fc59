"""The view of Bird."""

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import AGENT, BELIEF, FLOOR, GOAL, INK, MUTED, WHITE, darker, lighter
from decisiongym.viz.views import Trail

# The chart.
_LEFT = 56
_TOP = 26
_WIDTH = 256
_HEIGHT = 244
_BELIEF_MIDDLE = _LEFT + _WIDTH + 32
_ACTIONS_MIDDLE = _TOP + _HEIGHT + 15
_LEAST_LABELLED_BAND = 14

_MOST_LABELLED_STEPS = 16


class BirdView(BeliefView):
    """The true population over time, with the belief in each level beside it."""

    def __init__(self, model: Model, horizon: int, discount: float, levels: int) -> None:
        super().__init__(model, horizon, discount)
        self.levels = levels
        self._band_height = _HEIGHT / levels

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        canvas.text("Population level over time", (_LEFT, 12), 12, MUTED)
        canvas.text("belief", (_BELIEF_MIDDLE, 12), 12, MUTED, "center")
        by_expert_and_level = belief.reshape(-1, self.levels)
        for level, chance in enumerate(by_expert_and_level.sum(axis=0)):
            self._draw_level(canvas, level, chance)
        self._draw_population(canvas, trail)

    def _draw_level(self, canvas: Canvas, level: int, chance: float) -> None:
        height = self._band_height
        top = _TOP + _HEIGHT - (level + 1) * height
        canvas.box((_LEFT, top), (_WIDTH, height), darker(FLOOR, 0.04 * (level % 2)))
        canvas.box((_BELIEF_MIDDLE - 23, top), (46, height), lighter(BELIEF, 0.93 * (1 - chance)))
        if height >= _LEAST_LABELLED_BAND:
            middle = top + height / 2
            canvas.text(str(level), (_LEFT - 10, middle), 12, MUTED, "midright")
            canvas.text(f"{chance:.0%}", (_BELIEF_MIDDLE, middle), 11, WHITE if chance > 0.55 else INK, "center")

    def _draw_population(self, canvas: Canvas, trail: Trail) -> None:
        """Draw the true level at each step, with the action under it, and a bird on the latest."""
        points = []
        for lane in trail:
            level = lane["state"] % self.levels
            x = _LEFT + 22 + (_WIDTH - 44) * lane["steps"] / self.horizon
            y = _TOP + _HEIGHT - (level + 0.5) * self._band_height
            points.append((x, y))
        canvas.line(points, INK, 2)
        for lane, (x, y) in zip(trail, points, strict=True):
            if self.horizon <= _MOST_LABELLED_STEPS:
                canvas.disc((x, y), 3.5, INK)
                if lane["steps"]:
                    canvas.text(str(lane["action"] or "–"), (x, _ACTIONS_MIDDLE), 12, AGENT, "center", bold=True)
        canvas.text("measure", (2, _ACTIONS_MIDDLE), 11, MUTED)
        _draw_bird(canvas.at(points[-1]))


def _draw_bird(canvas: Canvas) -> None:
    """It stands on the origin."""
    canvas.shape("M -2 0 L -2 -9 M 3 0 L 3 -9", INK, outline=1.3)
    canvas.shape("M 14 -29 L 22 -26 14 -23 Z", INK)
    canvas.shape("M -24 -13 L -8 -20 Q 0 -22 1 -28 C 4 -37 17 -34 15 -23 C 15 -6 -4 -4 -11 -12 L -23 -9 Z", GOAL, rim=1)
    canvas.shape("M 14 -21 C 13 -9 2 -6 -5 -9 Q 7 -11 14 -21 Z", lighter(GOAL, 0.75))
    canvas.shape("M -14 -14 Q -2 -25 5 -19 Q 2 -10 -14 -14 Z", darker(GOAL, 0.3))
    canvas.disc((10, -28), 1.6, INK)
