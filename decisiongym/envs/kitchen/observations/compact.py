"""The form ``compact``: a short vector of features in [0, 1], for fast learners.

It describes the observing cook, the other cook, the observer's surroundings, each pot and each counter. Each kernel
that writes such a part is given the index at which it starts, and returns the index at which the next one does.
"""

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.task import Form
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import COOKS, DIRECTION_COUNT, POT_SIZE
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import KitchenLane, KitchenParams, faced_cell, pot_content, size_of, tomatoes_in

_ITEM_KINDS = 4  # Onion, tomato, dish and soup.
_TILE_KINDS = len(codes.TILE_LETTERS)
# A pot has a flag for each ingredient that it holds, and then these.
_TOMATO_SHARE, _STARTED, _PROGRESS, _READY = range(POT_SIZE, POT_SIZE + 4)
_POT_FEATURES = _READY + 1


def form(layout: Layout) -> Form:
    """Return the form for a layout."""
    cooks = COOKS * (len(layout.floor) + DIRECTION_COUNT + _ITEM_KINDS)
    surroundings = DIRECTION_COUNT + _TILE_KINDS + _ITEM_KINDS
    pots = len(layout.pots) * _POT_FEATURES
    counters = len(layout.counters) * _ITEM_KINDS
    return Form(spaces.Box(0, 1, (cooks + surroundings + pots + counters,), np.float32), observe)


@kernel
def observe(params: KitchenParams, lane: KitchenLane, out: np.ndarray) -> None:
    """Write each seat's features."""
    size = np.uint64(out.shape[1])  # Unsigned, so that the loops up to it compile to block fills and copies.
    start = int64(0)
    for seat in range(COOKS):
        features = out[seat]
        for index in range(size):
            features[index] = 0
        start = _write_cook(params, lane, seat, features, int64(0))
        start = _write_cook(params, lane, 1 - seat, features, start)
        start = _write_surroundings(params, lane, seat, features, start)
    # The rest is the same for both seats.
    _write_stations(params, lane, out[0], start)
    for index in range(np.uint64(start), size):
        out[1, index] = out[0, index]


@kernel
def _write_stations(params: KitchenParams, lane: KitchenLane, features: np.ndarray, start: int) -> None:
    for pot in range(len(params.pots)):
        start = _write_pot(params, lane, pot, features, start)
    for cell in params.counters:
        start = _write_item(int64(lane.items[cell]), features, start)


@kernel
def _write_item(item: int, features: np.ndarray, start: int) -> int:
    """Write the kind of an item, one-hot. All soups are one kind, and no flag is set for nothing."""
    if item != codes.NOTHING:
        features[start + min(item, _ITEM_KINDS) - 1] = 1
    return start + _ITEM_KINDS


@kernel
def _write_cook(params: KitchenParams, lane: KitchenLane, cook: int, features: np.ndarray, start: int) -> int:
    """Write a cook's floor cell, direction and item, each one-hot."""
    features[start + params.ranks[lane.cells[cook]]] = 1
    start += params.floor_size
    features[start + lane.facing[cook]] = 1
    start += DIRECTION_COUNT
    return _write_item(int64(lane.held[cook]), features, start)


@kernel
def _write_surroundings(params: KitchenParams, lane: KitchenLane, seat: int, features: np.ndarray, start: int) -> int:
    """Write on which side the other cook stands, if on any, and the tile and the item in front."""
    for direction in range(DIRECTION_COUNT):
        features[start + direction] = lane.cells[seat] + params.offsets[direction] == lane.cells[1 - seat]
    start += DIRECTION_COUNT
    faced = faced_cell(params, lane, seat)
    features[start + params.tiles[faced]] = 1
    start += _TILE_KINDS
    return _write_item(int64(lane.items[faced]), features, start)


@kernel
def _write_pot(params: KitchenParams, lane: KitchenLane, pot: int, features: np.ndarray, start: int) -> int:
    content = pot_content(params, lane, pot)
    tick = lane.ticks[pot]
    for count in range(POT_SIZE):
        features[start + count] = size_of(content) > count
    features[start + _TOMATO_SHARE] = tomatoes_in(content) / POT_SIZE
    if tick != codes.IDLE:
        features[start + _STARTED] = 1
        features[start + _PROGRESS] = tick / params.times[content]
        features[start + _READY] = tick == params.times[content]
    return start + _POT_FEATURES
