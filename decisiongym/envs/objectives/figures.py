"""What stands on the boards. A cell is one unit wide, and a figure is drawn round the origin."""

from collections.abc import Sequence

from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import (
    ADVERSARY,
    AGENT,
    GOAL,
    INK,
    WHITE,
    WOOD,
    Colour,
    blend,
    darker,
    lighter,
    translucent,
)
from decisiongym.viz.figures import RIM, Person, draw_flag, draw_gem

_SHALLOW: Colour = (232, 245, 250)
_DEEP: Colour = (160, 202, 224)
_SEABED: Colour = (176, 160, 138)
_GOLD: Colour = (244, 208, 84)


def draw_sea(canvas: Canvas, size: Point, rocks: Sequence[tuple[int, int]]) -> None:
    """Draw water that darkens with depth from the origin down, and the seabed in the cells of the rocks."""
    width, depth = size
    for row in range(int(depth)):
        canvas.box((0, row), size, blend(_SHALLOW, _DEEP, row / depth))
    canvas.segments([[(x, 0), (x, depth)] for x in range(1, int(width))], translucent(WHITE, 0.35), 0.03)
    for row, column in rocks:
        canvas.box((column - 0.02, row - 0.02), (1.04, 1.04), _SEABED)
    for row, column in rocks:
        canvas.ellipse(
            (column + 0.25 + row * 0.37 % 0.5, row + 0.3 + column * 0.29 % 0.4), (0.13, 0.08), darker(_SEABED, 0.12)
        )


def draw_treasure(canvas: Canvas, worth: str) -> None:
    """Draw a chest, with its worth on the rock below."""
    canvas.shape("M -.34 .46 L -.34 .06 C -.34 -.22 .34 -.22 .34 .06 L .34 .46 Z", GOAL, rim=0.03)
    canvas.shape("M -.32 .13 L .32 .13 M -.2 -.08 L -.2 .43 M .2 -.08 L .2 .43", _GOLD, outline=0.05)
    canvas.box((-0.07, 0.08), (0.14, 0.18), _GOLD, 0.03, rim=0.02)
    canvas.box((-0.44, -0.52), (0.88, 0.36), translucent(WHITE, 0.8), 0.1)
    canvas.text(worth, (0, -0.34), 0.31, INK, "center", bold=True)


def draw_submarine(canvas: Canvas) -> None:
    """Draw the agent of the sea."""
    canvas.shape("M .02 -.2 L .02 -.36 .13 -.36", darker(AGENT, 0.5), outline=0.05)
    canvas.box((-0.12, -0.25), (0.24, 0.2), AGENT, 0.05, rim=RIM)
    canvas.shape("M -.3 .06 L -.46 -.1 -.46 .22 Z", darker(AGENT, 0.3), rim=RIM)
    canvas.ellipse((0.03, 0.06), (0.4, 0.2), AGENT, rim=RIM)
    for x in (-0.14, 0.04, 0.22):
        canvas.disc((x, 0.05), 0.06, WHITE)


def draw_landmark(canvas: Canvas, label: str) -> None:
    """Draw what a cell's label names. Any label that has no figure of its own is a goal."""
    figure = canvas.at((0, -0.08), 0.62)
    if label == "enemy":
        Person(figure.at((0, -0.05), 1.2), ADVERSARY, seat=2).draw()
    elif label == "home":
        figure.box((-0.34, -0.06), (0.68, 0.5), WHITE, rim=0.03)
        figure.box((-0.09, 0.14), (0.18, 0.3), darker(WOOD, 0.3))
        figure.shape("M -.48 -.04 L 0 -.46 .48 -.04 Z", AGENT, rim=0.03)
    else:
        canvas.box((-0.46, -0.46), (0.92, 0.92), lighter(GOAL, 0.8), 0.08)
        _PRIZES.get(label, draw_flag)(figure)
    canvas.text(label, (0, 0.35), 0.17, INK, "center", bold=True, width=0.9)


def _draw_gold(canvas: Canvas) -> None:
    for place in ((-0.24, 0.2), (0.24, 0.2), (0, -0.06)):
        canvas.at(place).shape("M -.16 -.12 L .16 -.12 .23 .13 -.23 .13 Z", _GOLD, rim=0.03)


_PRIZES = {"gold": _draw_gold, "gem": draw_gem}
