"""Figures that several scenes share. One that takes no place is about a unit large, and drawn round the origin."""

import itertools
from collections.abc import Sequence

import numpy as np

from decisiongym.viz.canvas import Canvas, Point, Points
from decisiongym.viz.colours import ADVERSARY, GOAL, INK, SHADOW, STEEL, WHITE, Colour, darker, lighter, translucent

RIM = 0.018
"""The width of the line round a figure."""

# The ways that a person can face, as (x, y) with y pointing down.
FRONT = (0, 1)
BACK = (0, -1)

_SKINS = ((247, 208, 172), (176, 122, 86), (230, 180, 138), (134, 90, 62))
_HAIRS = ((110, 70, 44), (44, 36, 36), (60, 46, 40), (36, 30, 30))
_TRACK_SHADES = 6


def skin_of(seat: int) -> Colour:
    """Return the colour of the face and hands of the person in a seat."""
    return _SKINS[seat % len(_SKINS)]


class Person:
    """Someone who stands upright, seen from the front, the back or one side. A scene adds the hat and the load.

    Args:
        canvas: Where the person stands.
        colour: That of the shirt.
        facing: A step along one axis.
        seat: It decides the skin and the hair.
    """

    def __init__(self, canvas: Canvas, colour: Colour, facing: Sequence[int] = FRONT, seat: int = 0) -> None:
        self.canvas = canvas.at((0, 0), mirrored=facing[0] < 0)
        """On it, a person who is seen from the side faces right."""
        self.is_sideways = facing[0] != 0
        self.is_turned_away = facing[1] < 0
        self._colour = colour
        self._skin = skin_of(seat)
        self._hair = _HAIRS[seat % len(_HAIRS)]

    def draw(self, hands: Points = ()) -> None:
        """Draw the whole person, with the arms as in ``draw_arms``."""
        self.draw_body()
        self.draw_arms(hands)
        self.draw_head()

    def draw_body(self) -> None:
        """Draw the shadow, the legs and the shirt."""
        canvas = self.canvas
        canvas.ellipse((0, 0.41), (0.24, 0.065), SHADOW)
        stance = 0.05 if self.is_sideways else 0.08
        for x in (-stance, stance):
            canvas.box((x - 0.05, 0.25), (0.1, 0.14), darker(self._colour, 0.7))
            canvas.ellipse((x + 0.025 * self.is_sideways, 0.39), (0.07, 0.04), INK)
        half_width = 0.145 if self.is_sideways else 0.18
        canvas.box((-half_width, 0), (2 * half_width, 0.31), self._colour, 0.09, rim=RIM)

    def draw_arms(self, hands: Points = ()) -> None:
        """Draw the arms to these hands, of which one shows from the side. Without any, they hang down."""
        shoulders = [(0.0, 0.09)] if self.is_sideways else [(-0.16, 0.08), (0.16, 0.08)]
        hanging = [(0.05, 0.23)] if self.is_sideways else [(-0.23, 0.22), (0.23, 0.22)]
        for shoulder, hand in zip(shoulders, hands if len(hands) else hanging, strict=False):
            self.canvas.line([shoulder, hand], darker(self._colour, 0.5), 0.09 + RIM)
            self.canvas.line([shoulder, hand], self._colour, 0.09 - RIM)
            self.canvas.disc(hand, 0.048, self._skin, rim=RIM)

    def draw_head(self) -> None:
        """Draw the head, on which a hat sits at a height of -0.2."""
        canvas = self.canvas.at((0, -0.12))
        if self.is_sideways:
            canvas.disc((0.175, 0.035), 0.035, self._skin, rim=RIM)  # The nose.
        else:
            for x in (-0.175, 0.175):
                canvas.disc((x, 0.025), 0.038, self._skin, rim=RIM)  # An ear.
        canvas.ellipse((0, 0), (0.178, 0.168), self._skin, rim=RIM)
        crown = "M -.183 0 C -.19 -.235 .19 -.235 .183 0"
        if self.is_turned_away:
            canvas.shape(crown + " C .17 .17 -.17 .17 -.183 0 Z", self._hair)
        elif self.is_sideways:
            canvas.shape("M -.13 .12 C -.28 -.06 -.06 -.29 .165 -.085 Q 0 -.1 -.03 0 Q -.06 .1 -.13 .12 Z", self._hair)
            canvas.ellipse((0.095, 0), (0.02, 0.028), INK)
            canvas.shape("M .07 .09 Q .1 .11 .135 .095", INK, outline=0.014)
        else:
            canvas.shape(crown + " Q .14 -.09 .04 -.1 Q -.13 -.09 -.183 0 Z", self._hair)
            for x in (-0.068, 0.068):
                canvas.ellipse((x, 0.01), (0.02, 0.028), INK)
            canvas.shape("M -.045 .085 Q 0 .125 .045 .085", INK, outline=0.014)


def draw_rover(canvas: Canvas, colour: Colour) -> None:
    """Draw a wheeled robot from above, facing right."""
    canvas.box((-0.4, -0.33), (0.84, 0.76), SHADOW, 0.2)
    for x, y in itertools.product((-0.4, 0.08), (-0.42, 0.24)):
        canvas.box((x, y), (0.3, 0.18), INK, 0.06)
    canvas.shape("M -.42 -.28 L .26 -.28 Q .48 -.26 .48 0 Q .48 .26 .26 .28 L -.42 .28 Z", colour, rim=0.03)
    canvas.box((-0.34, -0.19), (0.32, 0.38), lighter(colour, 0.55), 0.04)
    canvas.segments([[(-0.18, -0.19), (-0.18, 0.19)], [(-0.34, 0), (-0.02, 0)]], colour, 0.025)
    for y in (-0.11, 0.11):
        canvas.disc((0.25, y), 0.1, WHITE, rim=0.02)
        canvas.disc((0.29, y), 0.048, INK)


def draw_gem(canvas: Canvas) -> None:
    """Draw a cut gem in the goal's colour."""
    canvas.shape("M -.26 -.34 L .26 -.34 L .46 -.1 L 0 .42 L -.46 -.1 Z", GOAL, rim=0.025)
    canvas.shape("M -.26 -.34 L .26 -.34 L .46 -.1 L -.46 -.1 Z", lighter(GOAL, 0.35))
    canvas.shape("M 0 -.34 L .18 -.1 L -.18 -.1 Z", lighter(GOAL, 0.7))
    canvas.shape("M -.18 -.1 L .18 -.1 L 0 .42 Z", lighter(GOAL, 0.2))


def draw_flag(canvas: Canvas) -> None:
    """Draw a flag in the goal's colour."""
    canvas.ellipse((-0.2, 0.42), (0.2, 0.06), SHADOW)
    canvas.shape(
        "M -.2 -.42 Q 0 -.5 .12 -.38 Q .26 -.28 .42 -.34 L .42 .02 Q .26 .08 .12 -.02 Q 0 -.12 -.2 -.04 Z", GOAL
    )
    canvas.line([(-0.2, -0.45), (-0.2, 0.42)], darker(STEEL, 0.6), 0.055)


def draw_verdict(canvas: Canvas, centre: Point, radius: float, is_good: bool = True) -> None:
    """Draw a tick on a disc of the goal's colour, or a cross on one of the adversary's."""
    mark = canvas.at(centre, radius)
    mark.disc((0, 0), 1.18, WHITE)
    mark.disc((0, 0), 1, GOAL if is_good else ADVERSARY)
    if is_good:
        mark.shape("M -.48 .04 L -.14 .38 L .48 -.34", WHITE, outline=0.26)
    else:
        draw_cross(mark, (0, 0), 0.36, WHITE)


def draw_cross(canvas: Canvas, centre: Point, reach: float, colour: Colour) -> None:
    """Draw a cross whose arms reach so far along each axis."""
    canvas.at(centre, reach).shape("M -1 -1 L 1 1 M -1 1 L 1 -1", colour, outline=0.6)


def draw_chequers(canvas: Canvas, columns: int, rows: int, colour: Colour, contrast: float = 0.035) -> None:
    """Draw a floor of unit squares from the origin, of which every other is a little darker."""
    canvas.box((0, 0), (columns, rows), colour)
    squares = [(x, y) for x in range(columns) for y in range(rows) if (x + y) % 2]
    commands = "".join(f"M {x} {y} L {x + 1} {y} {x + 1} {y + 1} {x} {y + 1} Z" for x, y in squares)
    if commands:
        canvas.shape(commands, darker(colour, contrast))


def draw_track(canvas: Canvas, points: Points, colour: Colour, width: float, faintest: float = 0.1) -> None:
    """Draw a path whose earlier parts fade, down to the opacity ``faintest``."""
    edges = np.linspace(0, len(points) - 1, _TRACK_SHADES + 1).astype(int)
    opacities = np.linspace(faintest, faintest + 0.45, _TRACK_SHADES)
    for opacity, (first, last) in zip(opacities, itertools.pairwise(edges), strict=True):
        canvas.line(points[first : last + 1], translucent(colour, opacity), width, round_ends=False)
