"""The drawing kit of the observation form ``pixels``: kernels that paint shapes into a small RGB image.

Positions are in pixels from the top left corner, with x to the right and y down. A pixel on a shape's edge gets the
share of its colour that the shape covers, so a move of much less than a pixel still shows. What lies outside the image
is cut off.
"""

import math
from collections.abc import Callable

import numpy as np
from gymnasium import spaces

from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.task import Form
from decisiongym.viz.colours import AGENT, PARTNER, WHITE, Colour

SIDE = 84
"""The width and the height of an image."""
MOST_CELLS_ACROSS = SIDE // 4
"""The largest grid that is drawn. With fewer than 4 pixels along a side, a cell cannot show what is on it."""

BLACK: Colour = (0, 0, 0)
"""The floor is black, so that most of a network's inputs are 0."""
GREY: Colour = (44, 48, 58)
"""For what lies outside the field, and for the empty part of a gauge."""

_SPACE = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)
_PALEST = 0.7  # The share of white that the colours of a group stay below.

# Places in a flat image are unsigned, so that no lookup tests for a negative one and loops compile to block writes.
_CHANNELS = np.uint64(3)
_GREEN = np.uint64(1)
_BLUE = np.uint64(2)
_BYTES = np.uint64(SIDE * SIDE * 3)


def form(observe: Callable[..., None]) -> Form:
    """Return the form whose images this kernel draws."""
    return Form(_SPACE, observe, is_picture=True)


def grid_forms(observe: Callable[..., None], cells_across: int, chosen_form: str) -> dict[str, Form]:
    """Return the form of a grid by its name, or no form if the grid is too large to draw.

    Raises:
        InputError: The grid is too large, and the task's ``chosen_form`` is this one.
    """
    if cells_across <= MOST_CELLS_ACROSS:
        return {"pixels": form(observe)}
    if chosen_form == "pixels":
        raise InputError(f"the form 'pixels' shows at most {MOST_CELLS_ACROSS} cells across, not {cells_across}")
    return {}


@kernel
def mix(low: Colour, high: Colour, share: float) -> Colour:
    """Return the colour that lies ``share`` of the way from ``low`` to ``high``."""
    red = int(low[0] + share * (high[0] - low[0]) + 0.5)
    green = int(low[1] + share * (high[1] - low[1]) + 0.5)
    blue = int(low[2] + share * (high[2] - low[2]) + 0.5)
    return red, green, blue


@kernel
def member_colour(colour: Colour, number: int, count: int) -> Colour:
    """Return the colour of one of ``count`` members of a group. Each is paler than the one before."""
    return mix(colour, WHITE, _PALEST * number / count)


@kernel
def teammate_colour(seat: int, member: int, team_size: int) -> Colour:
    """Return the colour in which a seat sees a member of its team: blue for itself, and orange for a partner."""
    if member == seat:
        return AGENT
    return member_colour(PARTNER, member if member < seat else member - 1, team_size - 1)


@kernel
def clear(image: np.ndarray) -> None:
    """Make the whole image black."""
    flat = image.flat
    for index in range(_BYTES):
        flat[index] = 0


@kernel
def copy_to_other_seats(images: np.ndarray) -> None:
    """Copy the first seat's image to all the others."""
    first = images[0].flat
    for seat in range(1, len(images)):
        other = images[seat].flat
        for index in range(_BYTES):
            other[index] = first[index]


@kernel
def pixels_between(low: float, high: float) -> tuple[int, int]:
    """Return the first of the image's rows or columns that an interval touches, and the one after the last."""
    return math.floor(min(max(low, 0.0), SIDE)), math.ceil(min(max(high, 0.0), SIDE))


@kernel
def paint(image: np.ndarray, row: int, column: int, colour: Colour, cover: float) -> None:
    """Lay a colour over the share ``cover`` of a pixel inside the image. A share is cut to between 0 and 1."""
    if cover <= 0:
        return
    flat = image.flat
    start = _CHANNELS * np.uint64(row * SIDE + column)
    if cover < 1:
        under = (int(flat[start]), int(flat[start + _GREEN]), int(flat[start + _BLUE]))
        colour = mix(under, colour, cover)
    _set_pixel(flat, start, colour)


@kernel
def _set_pixel(flat: np.flatiter, start: np.uint64, colour: Colour) -> None:
    flat[start] = colour[0]
    flat[start + _GREEN] = colour[1]
    flat[start + _BLUE] = colour[2]


@kernel
def box(image: np.ndarray, left: float, top: float, right: float, bottom: float, colour: Colour) -> None:
    """Paint a rectangle whose sides lie along the axes."""
    flat = image.flat
    first_row, end_row = pixels_between(top, bottom)
    first_column, end_column = pixels_between(left, right)
    for row in range(first_row, end_row):
        height = _overlap(row, top, bottom)
        has_whole_pixels = height == 1 and end_column - first_column > 2
        # Of such a row only the two ends can be partly covered, and the rest is filled at once.
        stride = end_column - first_column - 1 if has_whole_pixels else 1
        for column in range(first_column, end_column, stride):
            paint(image, row, column, colour, height * _overlap(column, left, right))
        if has_whole_pixels:
            for pixel in range(np.uint64(row * SIDE + first_column + 1), np.uint64(row * SIDE + end_column - 1)):
                _set_pixel(flat, _CHANNELS * pixel, colour)


@kernel
def _overlap(index: int, low: float, high: float) -> float:
    """Return how much of a row or a column lies in an interval."""
    return min(index + 1.0, high) - max(float(index), low)


@kernel
def square(image: np.ndarray, x: float, y: float, side: float, colour: Colour) -> None:
    """Paint a square about its centre."""
    box(image, x - side / 2, y - side / 2, x + side / 2, y + side / 2, colour)


@kernel
def gauge(
    image: np.ndarray, left: float, top: float, width: float, height: float, share: float, colour: Colour
) -> None:
    """Paint a bar that is filled from the left to this share of its width."""
    box(image, left, top, left + width, top + height, GREY)
    box(image, left, top, left + share * width, top + height, colour)


@kernel
def disc(image: np.ndarray, x: float, y: float, radius: float, colour: Colour) -> None:
    """Paint a disc about its centre."""
    reach = radius + 0.5  # A pixel whose centre is farther off gets none of the colour.
    first_row, end_row = pixels_between(y - radius, y + radius)
    first_column, end_column = pixels_between(x - radius, x + radius)
    for row in range(first_row, end_row):
        down = row + 0.5 - y
        for column in range(first_column, end_column):
            across = column + 0.5 - x
            paint(image, row, column, colour, reach - math.sqrt(across * across + down * down))
