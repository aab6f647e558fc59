"""The view of Bird."""

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.views.belief import SCENE_LEFT, SCENE_TOP, BeliefView, Trail
from decisiongym.viz.canvas import BLUE, INK, MUTED, ORANGE, WHITE, Canvas, blend

# The chart, in pixels.
_LEFT = 50
_TOP = 96
_WIDTH = 270
_HEIGHT = 226
_BELIEF_MIDDLE = _LEFT + _WIDTH + 35
_ACTIONS_MIDDLE = _TOP + _HEIGHT + 13
_LEAST_LABELLED_BAND = 14

_MOST_LABELLED_STEPS = 25
_WINGS = ((-14, -16), (-7, -20), (0, -12), (7, -20), (14, -16))


class BirdView(BeliefView):
    """The true population over time, with the belief in each level beside it."""

    def __init__(self, model: Model, horizon: int, discount: float, levels: int) -> None:
        super().__init__(model, horizon, discount)
        self.levels = levels
        self._band_height = _HEIGHT / levels

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        canvas.text("Population level over time", (SCENE_LEFT, SCENE_TOP), 12, MUTED)
        canvas.text("belief", (_BELIEF_MIDDLE, SCENE_TOP), 12, MUTED, "center")
        by_expert_and_level = belief.reshape(-1, self.levels)
        for level, chance in enumerate(by_expert_and_level.sum(axis=0)):
            self._draw_level(canvas, level, chance)
        self._draw_population(canvas, trail)

    def _draw_level(self, canvas: Canvas, level: int, chance: float) -> None:
        height = self._band_height
        top = _TOP + _HEIGHT - (level + 1) * height
        canvas.box((_LEFT, top), (_WIDTH, height), blend(WHITE, MUTED, 0.05 + 0.06 * (level % 2)))
        canvas.box((_LEFT + _WIDTH + 12, top), (46, height), blend(WHITE, BLUE, 0.05 + 0.95 * chance))
        if height >= _LEAST_LABELLED_BAND:
            middle = top + height / 2
            canvas.text(str(level), (_LEFT - 10, middle), 12, MUTED, "midright")
            canvas.text(f"{chance:.0%}", (_BELIEF_MIDDLE, middle), 11, WHITE if chance > 0.55 else INK, "center")

    def _draw_population(self, canvas: Canvas, trail: Trail) -> None:
        """The true level at each step, with the action under it, and a bird over the latest."""
        points = []
        for lane in trail:
            level = lane["state"] % self.levels
            x = _LEFT + 18 + (_WIDTH - 36) * lane["steps"] / self.horizon
            y = _TOP + _HEIGHT - (level + 0.5) * self._band_height
            points.append((x, y))
        canvas.line(points, ORANGE, 2.5)
        for lane, (x, y) in zip(trail, points, strict=True):
            canvas.disc((x, y), 4, ORANGE)
            if lane["steps"] and self.horizon <= _MOST_LABELLED_STEPS:
                canvas.text(str(lane["action"] or "–"), (x, _ACTIONS_MIDDLE), 11, INK, "center")
        canvas.text("measure", (SCENE_LEFT, _ACTIONS_MIDDLE), 11, MUTED)
        x, y = points[-1]
        canvas.line([(x + right, y + down) for right, down in _WINGS], INK, 2)
