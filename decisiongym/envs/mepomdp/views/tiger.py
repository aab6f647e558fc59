"""The view of Tiger."""

import numpy as np

from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import (
    ADVERSARY,
    AGENT,
    BELIEF,
    FLOOR,
    INK,
    MUTED,
    WALL,
    WHITE,
    WOOD,
    blend,
    darker,
    lighter,
)
from decisiongym.viz.figures import BACK, Person, draw_gem
from decisiongym.viz.views import Trail, draw_bar

_LISTEN = 0
_OPEN_LEFT = 1

_DOOR_MIDDLES = (80, 290)
_FLOOR_TOP = 236
_FUR = blend(ADVERSARY, (255, 150, 60), 0.45)


class TigerView(BeliefView):
    """Two doors, whose windows show the truth. An opened one shows what was there before the tiger was placed anew."""

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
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
        canvas.box((0, 0), self.size, FLOOR)
        canvas.box((0, _FLOOR_TOP), self.size, darker(FLOOR, 0.1))
        for side, middle in enumerate(_DOOR_MIDDLES):
            _draw_door(canvas.at((middle, _FLOOR_TOP)), is_open=side == opened_side, has_tiger=side == tiger_side)
            canvas.text(f"P(tiger) = {belief[side]:.2f}", (middle, 18), 13, INK, "center")
            draw_bar(canvas, (middle - 56, 31), (112, 10), belief[side], BELIEF)
        if heard_side is not None:
            growl = canvas.at((185, 150), mirrored=heard_side == 0)
            growl.shape("M 40 -18 Q 33 -11 40 -2 M 33 -25 Q 20 -10 33 5 M 26 -32 Q 7 -10 26 12", MUTED, outline=2.5)
        faced_side = opened_side if heard_side is None else heard_side
        facing = BACK if faced_side is None else (2 * faced_side - 1, 0)
        Person(canvas.at((185, 224), 140), AGENT, facing).draw()


def _draw_door(canvas: Canvas, is_open: bool, has_tiger: bool) -> None:
    """The origin is the middle of its threshold."""
    canvas.box((-62, -182), (124, 182), darker(WOOD, 0.35), 3)
    canvas.box((-54, -174), (108, 174), WALL if is_open else WOOD, rim=1)
    if is_open:
        inside = canvas.at((8, -80), 80)
        canvas.polygon([(-54, -174), (-70, -166), (-70, 14), (-54, 0)], WOOD, rim=1)
    else:
        inside = canvas.at((0, -118), 62)
        canvas.box((-40, -158), (80, 80), WALL, 6, rim=2)
        canvas.box((-40, -56), (80, 42), darker(WOOD, 0.2), 3, outline=2)
        canvas.disc((45, -67), 4.5, INK)
    if has_tiger:
        _draw_tiger(inside)
    else:
        draw_gem(inside.at((0, 0), 0.85))


def _draw_tiger(canvas: Canvas) -> None:
    halves = [canvas, canvas.at((0, 0), mirrored=True)]
    for half in halves:
        half.disc((0.33, -0.34), 0.15, _FUR, rim=0.02)
        half.disc((0.34, -0.35), 0.08, lighter(_FUR, 0.75))
    canvas.shape(
        "M 0 -.42 C .36 -.42 .46 -.16 .52 .14 C .4 .56 -.4 .56 -.52 .14 C -.46 -.16 -.36 -.42 0 -.42 Z", _FUR, rim=0.02
    )
    canvas.ellipse((0, 0.36), (0.13, 0.1), WHITE)
    for half in halves:
        half.ellipse((0.11, 0.23), (0.15, 0.12), WHITE)
        half.shape("M .08 -.03 L .3 -.12 Q .26 .06 .08 -.03 Z", WHITE, rim=0.015)
        half.disc((0.19, -0.05), 0.035, INK)
        half.shape("M .48 -.04 L .3 .06 .5 .05 Z M .51 .14 L .31 .17 .46 .24 Z", INK)  # The cheek's stripes.
        half.shape("M 0 -.35 L .2 -.32 0 -.28 Z M 0 -.24 L .14 -.21 0 -.17 Z", INK)  # The forehead's.
        half.shape("M 0 .2 Q .02 .34 .16 .3", INK, outline=0.02)
    canvas.shape("M -.08 .11 L .08 .11 0 .21 Z", INK)
