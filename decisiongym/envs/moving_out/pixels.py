"""The form ``pixels``: the arena from above, with all that ``scene`` holds but the velocities."""

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common import raster
from decisiongym.envs.moving_out.geometry import gap_to, item_at_hand
from decisiongym.envs.moving_out.shapes import USUAL_MASS
from decisiongym.envs.moving_out.state import (
    FIRST_ITEM,
    HAND_OFFSET,
    HAND_RANGE,
    MOVER_RADIUS,
    NOTHING,
    Body,
    Bounds,
    MovingOutLane,
    MovingOutParams,
)
from decisiongym.viz.colours import GOAL, MUTED, WHITE, Colour

_CENTRE = raster.SIDE / 2
_SIZE_COLOURS = ((255, 245, 160), (255, 170, 220), (175, 125, 255))
_MOST_DARKENING = 0.5  # Of an item that is far heavier than is usual for its size.
_GOAL_TINT = 0.45
_DELIVERED_TINT = 0.5
_DOT_RADIUS = 0.8  # In pixels.
_LINK_DOTS = 8


@kernel
def observe(params: MovingOutParams, lane: MovingOutLane, out: np.ndarray) -> None:
    """Draw the arena for each seat. The images differ only in the movers."""
    zoom = _CENTRE / max(lane.half_width, lane.half_height)
    image = out[0]
    _draw_floor(lane, zoom, image)
    for index in range(FIRST_ITEM, FIRST_ITEM + lane.item_count):
        _draw_item(lane.bodies[index], zoom, image)
    raster.copy_to_other_seats(out)
    for seat in range(2):
        for mover in range(2):
            _draw_mover(lane, mover, zoom, raster.teammate_colour(seat, mover, int64(2)), out[seat])


@kernel
def _draw_floor(lane: MovingOutLane, zoom: float, image: np.ndarray) -> None:
    """Draw the goals and the walls, and then what lies beyond the arena's shorter sides."""
    raster.clear(image)
    for goal in range(lane.goal_count):
        _draw_bounds(image, zoom, lane.goals[goal], raster.mix(raster.BLACK, GOAL, _GOAL_TINT))
    for wall in range(FIRST_ITEM + lane.item_count, lane.body_count):
        _draw_bounds(image, zoom, lane.bodies[wall], MUTED)
    side = float(raster.SIDE)
    left = _CENTRE - zoom * lane.half_width
    top = _CENTRE - zoom * lane.half_height
    raster.box(image, 0.0, 0.0, left, side, raster.GREY)
    raster.box(image, side - left, 0.0, side, side, raster.GREY)
    raster.box(image, 0.0, 0.0, side, top, raster.GREY)
    raster.box(image, 0.0, side - top, side, side, raster.GREY)


@kernel
def _draw_bounds(image: np.ndarray, zoom: float, bounds: Bounds, colour: Colour) -> None:
    left, top = _to_pixels(zoom, bounds.left, bounds.top)
    right, bottom = _to_pixels(zoom, bounds.right, bounds.bottom)
    raster.box(image, left, top, right, bottom, colour)


@kernel
def _to_pixels(zoom: float, x: float, y: float) -> tuple[float, float]:
    return _CENTRE + zoom * x, _CENTRE - zoom * y


@kernel
def _ahead_of(body: Body, zoom: float, distance: float) -> tuple[float, float]:
    """Return the pixel that lies this far in front of a body's centre."""
    return _to_pixels(zoom, body.x - distance * body.sin, body.y + distance * body.cos)


@kernel
def _draw_item(item: Body, zoom: float, image: np.ndarray) -> None:
    """Its hue tells its size. It is darker the heavier it is, and greener once delivered. A dot marks its front."""
    heaviness = item.mass / (item.mass + USUAL_MASS[item.size])
    colour = raster.mix(_SIZE_COLOURS[item.size], raster.BLACK, _MOST_DARKENING * heaviness)
    if item.delivered:
        colour = raster.mix(colour, GOAL, _DELIVERED_TINT)
    left, top = _to_pixels(zoom, item.left, item.top)
    right, bottom = _to_pixels(zoom, item.right, item.bottom)
    first_row, end_row = raster.pixels_between(top, bottom)
    first_column, end_column = raster.pixels_between(left, right)
    for row in range(first_row, end_row):
        for column in range(first_column, end_column):
            gap = gap_to(item, (column + 0.5 - _CENTRE) / zoom, (_CENTRE - row - 0.5) / zoom)
            raster.paint(image, row, column, colour, 0.5 - zoom * gap)
    x, y = _ahead_of(item, zoom, item.scale / 2)
    raster.disc(image, x, y, _DOT_RADIUS, WHITE)


@kernel
def _draw_mover(lane: MovingOutLane, mover: int, zoom: float, colour: Colour, image: np.ndarray) -> None:
    """Its hand is white where a grasp would find an item. A line in its colour leads to the item that it holds."""
    body = lane.bodies[mover]
    held = lane.movers[mover].held
    x, y = _to_pixels(zoom, body.x, body.y)
    raster.disc(image, x, y, zoom * MOVER_RADIUS, colour)
    if held != NOTHING:
        item_x, item_y = _to_pixels(zoom, lane.bodies[held].x, lane.bodies[held].y)
        for dot in range(1, _LINK_DOTS + 1):
            share = dot / _LINK_DOTS
            raster.disc(image, x + share * (item_x - x), y + share * (item_y - y), _DOT_RADIUS, colour)
    can_grasp = held == NOTHING and item_at_hand(lane, mover) != NOTHING
    hand_x, hand_y = _ahead_of(body, zoom, HAND_OFFSET)
    raster.disc(image, hand_x, hand_y, zoom * HAND_RANGE, WHITE if can_grasp else raster.mix(colour, WHITE, 0.55))
