"""The form ``pixels``: the kitchen from above, with all that ``lossless`` holds."""

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.common import raster
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import COOKS
from decisiongym.envs.kitchen.observations.lossless import URGENT_STEPS
from decisiongym.envs.kitchen.rules import KitchenLane, KitchenParams, dispensed_item, onions_in, size_of
from decisiongym.viz.colours import GOAL, MUTED, WHITE, Colour

_COUNTER: Colour = (96, 76, 56)
_CRATE: Colour = (150, 120, 86)
_ONION: Colour = (250, 226, 70)
_TOMATO: Colour = (226, 40, 90)

# Where the ingredients of a soup lie, as (x, y) in radii of the heap.
_HEAP_SPOTS = np.array([(0, -0.5), (-0.48, 0.32), (0.48, 0.32)])
_DIRECTIONS = np.array(codes.DIRECTIONS)


@kernel
def observe(params: KitchenParams, lane: KitchenLane, out: np.ndarray) -> None:
    """Draw the kitchen for each seat. The images differ only in the colours of the cooks."""
    image = out[0]
    raster.clear(image)
    if params.horizon - lane.steps < URGENT_STEPS:
        raster.box(image, 0.0, 0.0, float(raster.SIDE), float(raster.SIDE), raster.GREY)
    for cell in range(len(params.tiles)):
        if params.tiles[cell] != codes.FLOOR:
            _draw_station(params, lane, cell, image)
    raster.copy_to_other_seats(out)
    for seat in range(COOKS):
        for cook in range(COOKS):
            _draw_cook(params, lane, cook, raster.teammate_colour(seat, cook, COOKS), out[seat])


@kernel
def _cell_square(params: KitchenParams, cell: int) -> tuple[float, float, float]:
    """Return the x and y of a cell's centre, and its side. Cells are whole pixels, and the plan is centred."""
    height = params.offsets[codes.EAST]
    width = len(params.tiles) // height
    side = raster.SIDE // max(width, height)
    left = (raster.SIDE - side * width) // 2
    top = (raster.SIDE - side * height) // 2
    return left + side * (cell // height + 0.5), top + side * (cell % height + 0.5), float(side)


@kernel
def _draw_station(params: KitchenParams, lane: KitchenLane, cell: int, image: np.ndarray) -> None:
    x, y, side = _cell_square(params, cell)
    tile = int64(params.tiles[cell])
    item = int64(lane.items[cell])
    raster.square(image, x, y, side, _tile_colour(tile))
    if tile == codes.POT:
        _draw_ingredients(image, x, y - 0.08 * side, 0.38 * side, item)
        tick = lane.ticks[params.ranks[cell]]
        if tick != codes.IDLE:
            progress = tick / params.times[item]
            colour = GOAL if progress == 1 else WHITE
            raster.gauge(image, x - side / 2, y + 0.3 * side, side, 0.2 * side, progress, colour)
    else:
        is_dispenser = codes.ONIONS <= tile <= codes.DISHES
        _draw_item(image, x, y, 0.34 * side, dispensed_item(tile) if is_dispenser else item)


@kernel
def _tile_colour(tile: int) -> Colour:
    if tile == codes.COUNTER:
        return _COUNTER
    if tile == codes.POT:
        return MUTED
    return GOAL if tile == codes.SERVING else _CRATE


@kernel
def _draw_cook(params: KitchenParams, lane: KitchenLane, cook: int, colour: Colour, image: np.ndarray) -> None:
    """A cook reaches out on the side that it faces, and holds its item there."""
    x, y, side = _cell_square(params, int64(lane.cells[cook]))
    across = side * _DIRECTIONS[lane.facing[cook], 0]
    down = side * _DIRECTIONS[lane.facing[cook], 1]
    raster.disc(image, x - 0.12 * across, y - 0.12 * down, 0.36 * side, colour)
    raster.square(image, x + 0.32 * across, y + 0.32 * down, 0.3 * side, colour)
    _draw_item(image, x + 0.22 * across, y + 0.22 * down, 0.27 * side, int64(lane.held[cook]))


@kernel
def _draw_item(image: np.ndarray, x: float, y: float, radius: float, item: int) -> None:
    """A soup is a dish with its ingredients on it."""
    if item == codes.NOTHING:
        return
    colour = WHITE
    if item in (codes.ONION, codes.TOMATO):
        colour = _ONION if item == codes.ONION else _TOMATO
    raster.disc(image, x, y, radius, colour)
    if item >= codes.SOUP:
        _draw_ingredients(image, x, y, radius, item)


@kernel
def _draw_ingredients(image: np.ndarray, x: float, y: float, radius: float, soup: int) -> None:
    for spot in range(size_of(soup)):
        colour = _ONION if spot < onions_in(soup) else _TOMATO
        raster.disc(image, x + radius * _HEAP_SPOTS[spot, 0], y + radius * _HEAP_SPOTS[spot, 1], 0.42 * radius, colour)
