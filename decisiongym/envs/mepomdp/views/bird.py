"""The view of Bird."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import BLUE, INK, MUTED, ORANGE, WHITE, Canvas, blend

_LEFT, _TOP, _WIDTH, _HEIGHT = 50, 96, 270, 226


class BirdView(BeliefView):
    """The true population over time, with the belief in each level beside it."""

    def scene(self, canvas: Canvas, trail: Sequence[Any], joint: np.ndarray) -> None:
        levels = self.task.options.levels
        belief, band = joint.sum(axis=0).reshape(-1, levels).sum(axis=0), _HEIGHT / levels
        canvas.text("Population level over time", (20, 78), 12, MUTED)
        canvas.text("belief", (_LEFT + _WIDTH + 35, 78), 12, MUTED, "center")
        for level, chance in enumerate(belief):
            top = _TOP + _HEIGHT - (level + 1) * band
            canvas.box((_LEFT, top), (_WIDTH, band), blend(WHITE, MUTED, 0.05 + 0.06 * (level % 2)))
            canvas.box((_LEFT + _WIDTH + 12, top), (46, band), blend(WHITE, BLUE, 0.05 + 0.95 * chance))
            if band >= 14:
                middle, ink = top + band / 2, WHITE if chance > 0.55 else INK
                canvas.text(str(level), (_LEFT - 10, middle), 12, MUTED, "midright")
                canvas.text(f"{chance:.0%}", (_LEFT + _WIDTH + 35, middle), 11, ink, "center")
        points = [
            (
                _LEFT + 18 + (_WIDTH - 36) * lane["steps"] / self.task.horizon,
                _TOP + _HEIGHT - (lane["state"] % levels + 0.5) * band,
            )
            for lane in trail
        ]
        canvas.line(points, ORANGE, 2.5)
        for lane, (x, y) in zip(trail, points, strict=True):
            canvas.disc((x, y), 4, ORANGE)
            if lane["steps"] and self.task.horizon <= 25:
                canvas.text(str(lane["action"] or "–"), (x, _TOP + _HEIGHT + 13), 11, INK, "center")
        canvas.text("measure", (20, _TOP + _HEIGHT + 13), 11, MUTED)
        x, y = points[-1]
        canvas.line([(x - 14, y - 16), (x - 7, y - 20), (x, y - 12), (x + 7, y - 20), (x + 14, y - 16)], INK, 2)
