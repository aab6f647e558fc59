"""The view of Tiger."""

import numpy as np

from decisiongym.envs.mepomdp.views.belief import BeliefView, Trail
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, RED, WHITE, Canvas, Point

_LISTEN = 0
_OPEN_LEFT = 1

_DOOR_COLOUR = (214, 190, 158)
_DOOR_WIDTH = 130
_DOOR_HEIGHT = 190
_GEM_OUTLINE = ((-20, -22), (20, -22), (34, -6), (0, 32), (-34, -6))


class TigerView(BeliefView):
    """Two doors. After an opening it shows what was behind them, before the tiger was placed anew."""

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        lane = trail[-1]
        tiger_side = int(lane["state"])
        heard_side = None
        opened_side = None
        if lane["steps"] and lane["action"] == _LISTEN:
            heard_side = int(lane["symbol"])
        elif lane["steps"]:
            opened_side = int(lane["action"]) - _OPEN_LEFT
            if len(trail) > 1:
                tiger_side = int(trail[-2]["state"])
        for side, chance in enumerate(belief):
            left = 50 + 170 * side
            middle = left + _DOOR_WIDTH / 2
            _draw_door(canvas, left, is_open=side == opened_side, has_tiger=side == tiger_side)
            if side == heard_side:
                canvas.text("growl heard", (middle, 84), 13, INK, "center", bold=True)
            canvas.box((left, 304), (_DOOR_WIDTH, 14), FAINT, 2)
            canvas.box((left, 304), (_DOOR_WIDTH * chance, 14), BLUE, 2)
            canvas.text(f"P(tiger) = {chance:.2f}", (middle, 334), 12, MUTED, "center")


def _draw_door(canvas: Canvas, left: float, is_open: bool, has_tiger: bool) -> None:
    """The tiger is drawn even behind a closed door, since the view shows the truth."""
    middle = left + _DOOR_WIDTH / 2
    canvas.box((left, 100), (_DOOR_WIDTH, _DOOR_HEIGHT), WHITE if is_open else _DOOR_COLOUR, 6)
    canvas.box((left, 100), (_DOOR_WIDTH, _DOOR_HEIGHT), INK, 6, outline=2)
    if not is_open:
        canvas.disc((left + 117, 200), 4, INK)  # The handle.
    elif has_tiger:
        canvas.text("mauled", (middle, 265), 15, RED, "center", bold=True)
    else:
        canvas.text("treasure", (middle, 265), 15, GREEN, "center", bold=True)
        canvas.polygon([(middle + right, 185 + down) for right, down in _GEM_OUTLINE], GREEN)
    if has_tiger:
        _draw_tiger(canvas, (middle, 185))


def _draw_tiger(canvas: Canvas, centre: Point) -> None:
    x, y = centre
    for side in (-1, 1):  # The ears.
        canvas.disc((x + 27 * side, y - 29), 12, ORANGE)
        canvas.disc((x + 28 * side, y - 30), 6, INK)
    canvas.disc(centre, 38, ORANGE)
    canvas.disc((x, y + 17), 15, WHITE)  # The muzzle.
    for side in (-1, 1):  # The eyes, and the stripes on the cheeks.
        canvas.disc((x + 14 * side, y - 7), 4, INK)
        for stripe_y in (y - 2, y + 11):
            edge_x = x + 37 * side
            canvas.polygon([(edge_x, stripe_y - 4), (edge_x, stripe_y + 3), (x + 21 * side, stripe_y)], INK)
    canvas.polygon([(x - 4, y - 38), (x + 4, y - 38), (x, y - 18)], INK)  # The stripe on the forehead.
    canvas.polygon([(x - 7, y + 7), (x + 7, y + 7), (x, y + 16)], INK)  # The nose.
