"""The movers and the furniture, from above. Each is drawn round the origin, faces up, and keeps to its body's outline."""

import math

from decisiongym.envs.moving_out.shapes import CIRCLE, LARGE, MIDDLE, SHAPES, SMALL, UNIT_OUTLINES
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import WHITE, Colour, darker, lighter, translucent
from decisiongym.viz.figures import skin_of

SIZE_COLOURS: tuple[Colour, ...] = ((226, 196, 146), (176, 120, 92), (122, 72, 112))
"""Cardboard, wood and upholstery. Heavier is darker, in print too."""

_SQUARE = SHAPES.index("square")
_RECTANGLE = SHAPES.index("rectangle")
_HALF_SIDE = math.sqrt(math.pi) / 2  # Of the square at scale 1.
_RIMS = (0.09, 0.055, 0.04)  # By size, so that they are about equally wide on the floor.
_LEAF: Colour = (112, 156, 84)


def draw_mover(canvas: Canvas, colour: Colour, seat: int, is_holding: bool) -> None:
    """Draw a mover with a peaked cap, on a disc of radius 1 that shows the room that it takes."""
    canvas.disc((0, 0), 1, translucent(colour, 0.16))
    for side in (-1, 1):
        hand = (0.36 * side, -0.98) if is_holding else (0.62 * side, -0.56)
        arm = [(0.68 * side, 0.16), (0.7 * side, -0.25), hand]
        canvas.line(arm, darker(colour, 0.5), 0.36)
        canvas.line(arm, colour, 0.27)
        canvas.disc(hand, 0.18, skin_of(seat), rim=0.045)
    canvas.ellipse((0, 0.22), (0.88, 0.46), colour, rim=0.045)
    canvas.shape("M -.46 -.12 Q -.58 .25 -.46 .57 M .46 -.12 Q .58 .25 .46 .57", WHITE, outline=0.09)  # The braces.
    canvas.ellipse((0, 0.08), (0.5, 0.14), skin_of(seat), rim=0.04)  # The ears.
    canvas.shape("M -.37 -.1 C -.42 -.82 .42 -.82 .37 -.1 Z", darker(colour, 0.3), rim=0.045)  # The peak.
    canvas.disc((0, 0.08), 0.42, lighter(colour, 0.3), rim=0.045)
    canvas.shape("M 0 -.32 L 0 .48 M -.35 -.12 L .35 .28 M .35 -.12 L -.35 .28", colour, outline=0.03)
    canvas.disc((0, 0.08), 0.08, WHITE)


def draw_item(canvas: Canvas, shape: int, size: int) -> None:
    """Draw an item at scale 1: a parcel or a plant if it is small, and otherwise a seat, a table or an ottoman."""
    colour = SIZE_COLOURS[size]
    draw_outline(canvas, shape, darker(colour, 0.5))
    draw_outline(canvas.at((0, 0), 1 - _RIMS[size]), shape, colour)
    if size == SMALL and shape == CIRCLE:
        _draw_plant(canvas, 0.9)
    elif size == SMALL:
        reach = 0.4 if shape == _RECTANGLE else 0.55
        canvas.at((0, 0), reach).shape("M 0 -1 L 0 1 M -1 0 L 1 0", darker(colour, 0.35), outline=0.2)  # The string.
        canvas.disc((0, 0), 0.16, WHITE, rim=0.05)
    elif shape == _RECTANGLE:
        _draw_seat(canvas, colour, _HALF_SIDE / 2, cushions=3)
    elif shape == _SQUARE:
        _draw_seat(canvas, colour, _HALF_SIDE, cushions=1)
    elif size == MIDDLE:
        draw_outline(canvas.at((0, 0), 0.76), shape, lighter(colour, 0.22))
        canvas.disc((0, 0), 0.38, lighter(colour, 0.9))
        _draw_plant(canvas, 0.33)
    elif size == LARGE:
        draw_outline(canvas.at((0, 0), 0.82), shape, lighter(colour, 0.2))
        for turn in range(5):
            tuft = canvas.at((0, 0), angle=turn * math.tau / 5)
            tuft.line([(0, 0), (0, -0.4)], colour, 0.03)
            tuft.disc((0, -0.4), 0.06, darker(colour, 0.3))
        canvas.disc((0, 0), 0.07, darker(colour, 0.3))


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
