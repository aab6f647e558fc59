"""The view of Tiger."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, WHITE, Canvas, Point

_DOOR = (214, 190, 158)


class TigerView(BeliefView):
    """Two doors. After an opening it shows what was behind them, before the tiger was placed anew."""

    def scene(self, canvas: Canvas, trail: Sequence[Any], joint: np.ndarray) -> None:
        lane = trail[-1]
        opened = int(lane["action"]) - 1 if lane["steps"] else -1
        tiger = int(trail[-2]["state"] if opened >= 0 and len(trail) > 1 else lane["state"])
        for side, chance in enumerate(joint.sum(axis=0)):
            left = 50 + 170 * side
            middle = left + 65
            canvas.box((left, 100), (130, 190), WHITE if side == opened else _DOOR, 6)
            canvas.box((left, 100), (130, 190), INK, 6, outline=2)
            if side == opened:
                found, colour = ("mauled", RED) if side == tiger else ("treasure", GREEN)
                canvas.text(found, (middle, 265), 15, colour, "center", bold=True)
            else:
                canvas.disc((left + 117, 200), 4, INK)
            if side == tiger:
                _tiger(canvas, (middle, 185))
            elif side == opened:
                canvas.polygon(
                    [(middle + x, 185 + y) for x, y in ((-20, -22), (20, -22), (34, -6), (0, 32), (-34, -6))], GREEN
                )
            if lane["steps"] and opened < 0 and lane["symbol"] == side:
                canvas.text("growl heard", (middle, 84), 13, INK, "center", bold=True)
            canvas.box((left, 304), (130, 14), FAINT, 2)
            canvas.box((left, 304), (130 * chance, 14), BLUE, 2)
            canvas.text(f"P(tiger) = {chance:.2f}", (middle, 334), 12, MUTED, "center")


def _tiger(canvas: Canvas, centre: Point) -> None:
    x, y = centre
    for side in (-1, 1):
        canvas.disc((x + 27 * side, y - 29), 12, ORANGE)
        canvas.disc((x + 28 * side, y - 30), 6, INK)
    canvas.disc(centre, 38, ORANGE)
    canvas.disc((x, y + 17), 15, WHITE)
    for side in (-1, 1):
        canvas.disc((x + 14 * side, y - 7), 4, INK)
        for height in (-2, 11):
            canvas.polygon(
                [(x + 37 * side, y + height - 4), (x + 37 * side, y + height + 3), (x + 21 * side, y + height)], INK
            )
    canvas.polygon([(x - 4, y - 38), (x + 4, y - 38), (x, y - 18)], INK)
    canvas.polygon([(x - 7, y + 7), (x + 7, y + 7), (x, y + 16)], INK)
