"""The three ways to see a kitchen. Each puts the observing cook first."""

from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.task import Form
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, IDLE, NOTHING, ONION, POT_SIZE, SOUP
from decisiongym.envs.kitchen.layout import Layout
from decisiongym.envs.kitchen.rules import COOKS, KitchenParams, onions_in, size_of, tomatoes_in

# The channels of Overcooked-AI's lossless encoding. A cook has one for its place, and four for the way it faces.
PLACES, FACINGS = 0, 2
_TILE_CHANNELS = {codes.POT: 10, codes.COUNTER: 11, codes.ONIONS: 12, codes.TOMATOES: 13, codes.DISHES: 14}
_TILE_CHANNELS |= {codes.SERVING: 15}
IDLE_ONIONS, IDLE_TOMATOES, SOUP_ONIONS, SOUP_TOMATOES, TIME_LEFT, SOUP_DONE = range(16, 22)
LOOSE_DISH, LOOSE_ONION, LOOSE_TOMATO, URGENCY, CHANNELS = range(22, 27)
_URGENT_STEPS = 40

# The sizes of the compact form's parts.
_WAYS, _ITEM_KINDS, _TILE_KINDS = 4, 4, len(codes.TILE_LETTERS)
_POT_FEATURES = POT_SIZE + 4
_STATE_PER_COOK = 3


def backdrop(layout: Layout) -> np.ndarray:
    """The tiles' channels of the lossless encoding, flat."""
    planes = np.zeros((len(layout.tiles), CHANNELS), np.uint8)
    for tile, channel in _TILE_CHANNELS.items():
        planes[layout.tiles == tile, channel] = 1
    return planes.reshape(-1)


@kernel
def _mark_item(flat: Any, at: int, item: int) -> None:
    if item >= SOUP:
        flat[at + SOUP_ONIONS], flat[at + SOUP_TOMATOES], flat[at + SOUP_DONE] = onions_in(item), tomatoes_in(item), 1
    elif item != NOTHING:
        flat[at + (LOOSE_DISH if item == DISH else LOOSE_ONION if item == ONION else LOOSE_TOMATO)] = 1


@kernel
def observe_lossless(params: KitchenParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(COOKS):
        flat = out[seat].flat
        for index in range(np.uint64(len(params.backdrop))):  # Unsigned, so that it compiles to a block copy.
            flat[index] = params.backdrop[index]
        for cook in range(COOKS):
            at, order = int64(lane.cells[cook]) * CHANNELS, cook ^ seat
            flat[at + PLACES + order] = flat[at + FACINGS + _WAYS * order + lane.facing[cook]] = 1
            _mark_item(flat, at, int64(lane.held[cook]))
        for cell in params.counters:
            _mark_item(flat, cell * CHANNELS, int64(lane.items[cell]))
        for pot in range(len(params.pots)):
            at, inside = params.pots[pot] * CHANNELS, int64(lane.items[params.pots[pot]])
            if lane.ticks[pot] == IDLE:
                flat[at + IDLE_ONIONS], flat[at + IDLE_TOMATOES] = onions_in(inside), tomatoes_in(inside)
            else:
                left = params.times[inside] - lane.ticks[pot]
                _mark_item(flat, at, inside)
                flat[at + TIME_LEFT], flat[at + SOUP_DONE] = left, left == 0
        if params.horizon - lane.steps < _URGENT_STEPS:
            for cell in range(len(params.tiles)):
                flat[cell * CHANNELS + URGENCY] = 1


@kernel
def _mark_kind(row: np.ndarray, at: int, item: int) -> int:
    """One of onion, tomato, dish and soup, or none. Returns where the next part begins."""
    if item != NOTHING:
        row[at + min(item, _ITEM_KINDS) - 1] = 1
    return at + _ITEM_KINDS


@kernel
def observe_compact(params: KitchenParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(COOKS):
        row, at = out[seat], 0
        for index in range(np.uint64(len(row))):
            row[index] = 0
        for order in range(COOKS):
            cook = seat ^ order
            row[at + params.ranks[lane.cells[cook]]] = row[at + params.floor_size + lane.facing[cook]] = 1
            at = _mark_kind(row, at + params.floor_size + _WAYS, int64(lane.held[cook]))
        for way in range(_WAYS):
            row[at + way] = lane.cells[seat] + params.offsets[way] == lane.cells[1 - seat]
        faced = lane.cells[seat] + params.offsets[lane.facing[seat]]
        row[at + _WAYS + params.tiles[faced]] = 1
        at = _mark_kind(row, at + _WAYS + _TILE_KINDS, int64(lane.items[faced]))
        for pot in range(len(params.pots)):
            inside, tick = int64(lane.items[params.pots[pot]]), lane.ticks[pot]
            for count in range(POT_SIZE):
                row[at + count] = size_of(inside) > count
            at += POT_SIZE
            row[at] = tomatoes_in(inside) / POT_SIZE
            if tick != IDLE:
                row[at + 1], row[at + 2], row[at + 3] = 1, tick / params.times[inside], tick == params.times[inside]
            at += _POT_FEATURES - POT_SIZE
        for cell in params.counters:
            at = _mark_kind(row, at, int64(lane.items[cell]))


@kernel
def observe_state(params: KitchenParams, lane: Any, out: np.ndarray) -> None:
    for seat in range(COOKS):
        row = out[seat]
        for order in range(COOKS):
            cook, at = seat ^ order, _STATE_PER_COOK * order
            row[at], row[at + 1], row[at + 2] = lane.cells[cook], lane.facing[cook], lane.held[cook]
        at = _STATE_PER_COOK * COOKS
        for pot in range(len(params.pots)):
            row[at], row[at + 1] = lane.items[params.pots[pot]], lane.ticks[pot]
            at += 2
        for cell in params.counters:
            row[at] = lane.items[cell]
            at += 1
        row[at], row[at + 1] = seat, params.horizon - lane.steps


def forms(layout: Layout, horizon: int) -> dict[str, Form]:
    """The forms by name, each with its true bounds."""
    longest, pots, counters = int(layout.times.max()), len(layout.pots), len(layout.counters)
    planes = np.ones((layout.width, layout.height, CHANNELS), np.uint8)
    planes[..., IDLE_ONIONS:TIME_LEFT], planes[..., TIME_LEFT] = POT_SIZE, longest
    cooks = COOKS * (len(layout.floor) + _WAYS + _ITEM_KINDS)
    features = cooks + _WAYS + _TILE_KINDS + _ITEM_KINDS + pots * _POT_FEATURES + counters * _ITEM_KINDS
    item = codes.ITEM_CODES - 1
    high = [len(layout.tiles) - 1, _WAYS - 1, item] * COOKS + [item, longest] * pots + [item] * counters + [1, horizon]
    low = [0] * _STATE_PER_COOK * COOKS + [0, IDLE] * pots + [0] * (counters + 2)
    return {
        "lossless": Form(spaces.Box(np.zeros_like(planes), planes, dtype=np.uint8), observe_lossless),
        "compact": Form(spaces.Box(0, 1, (features,), np.float32), observe_compact),
        "state": Form(spaces.Box(np.array(low), np.array(high), dtype=np.int32), observe_state, privileged=True),
    }
