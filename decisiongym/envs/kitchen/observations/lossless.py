"""The form ``lossless``: Overcooked-AI's encoding, with 26 channels for each cell."""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.task import Form
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import COOKS, DIRECTION_COUNT
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import KitchenLane, KitchenParams, onions_in, pot_content, tomatoes_in

# Each cook has one channel for its position, and four for the direction that it faces.
POSITIONS = 0
FACINGS = 2
_TILE_CHANNELS = {
    codes.POT: 10,
    codes.COUNTER: 11,
    codes.ONIONS: 12,
    codes.TOMATOES: 13,
    codes.DISHES: 14,
    codes.SERVING: 15,
}
IDLE_ONIONS, IDLE_TOMATOES, SOUP_ONIONS, SOUP_TOMATOES, TIME_LEFT, SOUP_DONE = range(16, 22)
LOOSE_DISH, LOOSE_ONION, LOOSE_TOMATO, URGENCY = range(22, 26)
CHANNELS = 26

URGENT_STEPS = 40
"""The urgency channel is on when fewer steps than this are left."""


def form(layout: Layout) -> Form:
    """Return the form for a layout, with each channel's true bound."""
    high = np.ones((layout.width, layout.height, CHANNELS), np.uint8)
    high[..., [IDLE_ONIONS, IDLE_TOMATOES, SOUP_ONIONS, SOUP_TOMATOES]] = codes.POT_SIZE
    high[..., TIME_LEFT] = layout.times.max()
    return Form(spaces.Box(np.zeros_like(high), high, dtype=np.uint8), observe)


def backdrop(layout: Layout) -> np.ndarray:
    """Return the flat encoding of a layout's tiles, which never change."""
    encoding = np.zeros((len(layout.tiles), CHANNELS), np.uint8)
    for tile, channel in _TILE_CHANNELS.items():
        encoding[layout.tiles == tile, channel] = 1
    return encoding.reshape(-1)


@kernel
def observe(params: KitchenParams, lane: KitchenLane, out: np.ndarray) -> None:
    """Write each seat's encoding. In its flat view, a cell's channels begin at cell·CHANNELS."""
    first = out[0].flat
    second = out[1].flat
    size = np.uint64(len(params.backdrop))  # Unsigned, so that the loops over it compile to block copies.
    for index in range(size):
        first[index] = params.backdrop[index]
    _mark_stations(params, lane, first)
    if params.horizon - lane.steps < URGENT_STEPS:
        for cell in range(len(params.tiles)):
            first[cell * CHANNELS + URGENCY] = 1
    # The seats' encodings differ only in the order of the cooks.
    for index in range(size):
        second[index] = first[index]
    for seat in range(COOKS):
        _mark_cooks(lane, seat, out[seat].flat)


@kernel
def _mark_stations(params: KitchenParams, lane: KitchenLane, flat: np.flatiter) -> None:
    for cell in params.counters:
        _mark_item(flat, cell * CHANNELS, int64(lane.items[cell]))
    for pot in range(len(params.pots)):
        _mark_pot(params, lane, pot, flat)


@kernel
def _mark_cooks(lane: KitchenLane, seat: int, flat: np.flatiter) -> None:
    for cook in range(COOKS):
        start = int64(lane.cells[cook]) * CHANNELS
        order = 0 if cook == seat else 1
        flat[start + POSITIONS + order] = 1
        flat[start + FACINGS + DIRECTION_COUNT * order + lane.facing[cook]] = 1
        _mark_item(flat, start, int64(lane.held[cook]))


@kernel
def _mark_item(flat: np.flatiter, start: int, item: int) -> None:
    if item == codes.NOTHING:
        return
    if item == codes.ONION:
        flat[start + LOOSE_ONION] = 1
    elif item == codes.TOMATO:
        flat[start + LOOSE_TOMATO] = 1
    elif item == codes.DISH:
        flat[start + LOOSE_DISH] = 1
    else:
        flat[start + SOUP_ONIONS] = onions_in(item)
        flat[start + SOUP_TOMATOES] = tomatoes_in(item)
        flat[start + SOUP_DONE] = 1


@kernel
def _mark_pot(params: KitchenParams, lane: KitchenLane, pot: int, flat: np.flatiter) -> None:
    start = params.pots[pot] * CHANNELS
    content = pot_content(params, lane, pot)
    if lane.ticks[pot] == codes.IDLE:
        flat[start + IDLE_ONIONS] = onions_in(content)
        flat[start + IDLE_TOMATOES] = tomatoes_in(content)
    else:
        time_left = params.times[content] - lane.ticks[pot]
        flat[start + SOUP_ONIONS] = onions_in(content)
        flat[start + SOUP_TOMATOES] = tomatoes_in(content)
        flat[start + TIME_LEFT] = time_left
        flat[start + SOUP_DONE] = time_left == 0
