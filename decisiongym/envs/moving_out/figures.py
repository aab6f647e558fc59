"""The movers and the furniture, from above. Each is drawn round the origin, facing up, in its body's outline."""

import math

from decisiongym.envs.moving_out.shapes import CIRCLE, LARGE, MIDDLE, SHAPES, SMALL, UNIT_OUTLINES
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import FAINT, INK, WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import skin_of

SIZE_COLOURS: tuple[Colour, ...] = ((218, 184, 128), (176, 120, 92), (122, 72, 112))
"""By size. Heavier is darker, in print too."""

_SQUARE = SHAPES.index("square")
_RECTANGLE = SHAPES.index("rectangle")
_HALF_SIDE = math.sqrt(math.pi) / 2  # Of the square at scale 1.
_RIMS = (0.09, 0.055, 0.04)  # By size, so that they are about equally wide on the floor.
_LEAF: Colour = (112, 156, 84)


def draw_mover(canvas: Canvas, colour: Colour, seat: int, is_holding: bool) -> None:
    """Draw a mover with a cap, on a disc of radius 1 that shows the room that it takes."""
    canvas.disc((0, 0), 1, translucent(colour, 0.16))
    for side in (-1, 1):
        hand = (0.36 * side, -0.98) if is_holding else (0.62 * side, -0.56)
        arm = [(0.68 * side, 0.16), (0.7 * side, -0.25), hand]
        canvas.line(arm, darker(colour, 0.5), 0.36)
        canvas.line(arm, colour, 0.27)
        canvas.disc(hand, 0.18, skin_of(seat), rim=0.045)
    canvas.ellipse((0, 0.3), (0.9, 0.48), colour, rim=0.045)
    canvas.shape("M -.6 0 Q -.7 .3 -.56 .6 M .6 0 Q .7 .3 .56 .6", WHITE, outline=0.09)  # The braces.
    canvas.disc((0, -0.64), 0.11, skin_of(seat), rim=0.045)  # The nose.
    canvas.disc((0, -0.08), 0.54, skin_of(seat), rim=0.045)
    for x in (-0.2, 0.2):
        canvas.disc((x, -0.36), 0.125, WHITE)
        canvas.disc((x, -0.39), 0.08, INK)
    canvas.shape("M -.56 -.08 Q 0 -.26 .56 -.08 C .6 .72 -.6 .72 -.56 -.08 Z", lighter(colour, 0.25), rim=0.045)
    canvas.disc((0, 0.18), 0.07, WHITE)


def draw_item(canvas: Canvas, shape: int, size: int) -> None:
    """Draw an item at scale 1: a parcel or a plant if it is small, and otherwise a seat, a bed or a table."""
    colour = SIZE_COLOURS[size]
    draw_outline(canvas, shape, darker(colour, 0.5))
    draw_outline(canvas.at((0, 0), 1 - _RIMS[size]), shape, colour)
    if size == SMALL and shape == CIRCLE:
        _draw_plant(canvas, 0.9)
    elif size == SMALL:
        reach = 0.4 if shape == _RECTANGLE else 0.58
        canvas.box((-0.17, -reach), (0.34, 2 * reach), lighter(colour, 0.55))  # The tape.
        canvas.line([(0, -reach), (0, reach)], darker(colour, 0.4), 0.05)
    elif shape == _RECTANGLE:
        _draw_seat(canvas, colour, _HALF_SIDE / 2, cushions=3)
    elif shape == _SQUARE and size == LARGE:
        _draw_bed(canvas, colour)
    elif shape == _SQUARE:
        _draw_seat(canvas, colour, _HALF_SIDE, cushions=1)
    else:
        draw_outline(canvas.at((0, 0), 0.84), shape, lighter(colour, 0.2))
        _lay_table(canvas, places=5 if size == LARGE else 0)


def draw_outline(canvas: Canvas, shape: int, colour: Colour) -> None:
    """Fill the outline of a shape at scale 1."""
    if shape == CIRCLE:
        canvas.disc((0, 0), 1, colour)
    else:
        canvas.polygon(UNIT_OUTLINES[shape] * (1, -1), colour)


def _draw_plant(canvas: Canvas, radius: float) -> None:
    canvas.disc((0, 0), 0.7 * radius, darker(SIZE_COLOURS[MIDDLE], 0.4))
    for turn in range(7):
        leaf = canvas.at((0, 0), radius, turn * math.tau / 7)
        leaf.shape("M 0 0 Q .46 -.55 0 -1 Q -.46 -.55 0 0 Z", _LEAF, rim=0.05)


def _lay_table(canvas: Canvas, places: int) -> None:
    """Draw a plant in the middle of a table, and any plates round it."""
    for place in range(places):
        plate = canvas.at((0, 0), angle=place * math.tau / places).at((0, -0.46))
        plate.disc((0, 0), 0.15, WHITE)
        plate.disc((0, 0), 0.09, FAINT)
    _draw_plant(canvas, 0.24 if places else 0.45)


def _draw_bed(canvas: Canvas, colour: Colour) -> None:
    canvas.box((-0.8, -0.74), (1.6, 1.54), lighter(colour, 0.88), 0.06)
    for left in (-0.68, 0.06):
        canvas.box((left, -0.66), (0.62, 0.34), WHITE, 0.1, rim=0.02)
    canvas.box((-0.82, -0.22), (1.64, 1.04), lighter(colour, 0.15), 0.06, rim=0.02)
    canvas.box((-0.82, -0.22), (1.64, 0.22), lighter(colour, 0.5), 0.06, rim=0.02)


def _draw_seat(canvas: Canvas, colour: Colour, half_depth: float, cushions: int) -> None:
    """Draw the back, the arms and the cushions of a sofa or an armchair."""
    right = _HALF_SIDE - 0.04
    front = half_depth - 0.04
    arm = 0.44 * half_depth
    width = 2 * (right - arm) / cushions
    for cushion in range(cushions):
        corner = (arm - right + cushion * width, arm - front)
        canvas.box(corner, (width, 2 * front - arm), lighter(colour, 0.3), 0.07, rim=0.02)
    canvas.box((-right, -front), (2 * right, 1.2 * arm), colour, 0.08, rim=0.02)
    for left in (-right, right - arm):
        canvas.box((left, -front), (arm, 2 * front), lighter(colour, 0.1), 0.08, rim=0.02)
