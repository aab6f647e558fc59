"""The kitchen's dynamics: interactions by seat, then movement, then cooking."""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import RUNNING, lane_type
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, IDLE, NOTHING, ONION, PER_ONION, POT_SIZE, SOUP, TOMATO
from decisiongym.envs.kitchen.layout import MOST_CELLS, MOST_POTS, Start

COOKS = 2
_EVENT_KINDS = len(codes.EVENTS)
_NO_EVENT = -1

LANE = lane_type(
    ("own_reward", np.float64, (COOKS,)),  # What each cook delivered in this step.
    ("own_shaping", np.float64, (COOKS,)),  # What shaping would pay for each cook's part in it.
    ("score", np.float64),
    ("events", np.int32, (COOKS, _EVENT_KINDS)),  # Counted since the reset.
    ("cells", np.int16, (COOKS,)),
    ("facing", np.uint8, (COOKS,)),
    ("held", np.uint8, (COOKS,)),
    ("controlled", np.uint8, (COOKS,)),  # Numba has no arrays of booleans inside a record.
    ("ticks", np.int16, (MOST_POTS,)),
    ("items", np.uint8, (MOST_CELLS,)),  # On counters and in pots.
)


class KitchenParams(NamedTuple):
    """A layout, and the options that the rules and the observations read."""

    tiles: np.ndarray
    offsets: np.ndarray
    floor_size: int
    pots: np.ndarray
    counters: np.ndarray
    ranks: np.ndarray
    """Each cell's place among the cells with its tile."""
    values: np.ndarray
    times: np.ndarray
    start: Start
    automatic: bool
    task_weight: float
    shaping_weight: float
    shaping: np.ndarray
    event_rewards: np.ndarray
    horizon: int
    backdrop: np.ndarray
    """The part of the lossless encoding that never changes, flat."""


@kernel
def onions_in(item: int) -> int:
    """Of a soup, or of an empty pot."""
    return item % SOUP // PER_ONION


@kernel
def tomatoes_in(item: int) -> int:
    """Of a soup, or of an empty pot."""
    return item % PER_ONION


@kernel
def size_of(item: int) -> int:
    """The ingredients in a soup, or in an empty pot."""
    return onions_in(item) + tomatoes_in(item)


@kernel
def reset(params: KitchenParams, lane: Any) -> None:
    start = params.start
    lane.score = 0.0
    for seat in range(COOKS):
        lane.cells[seat], lane.facing[seat], lane.held[seat] = start.cells[seat], start.facing[seat], start.held[seat]
        lane.own_reward[seat] = lane.own_shaping[seat] = 0.0
        for event in range(_EVENT_KINDS):
            lane.events[seat, event] = 0
    for cell in range(len(start.items)):
        lane.items[cell] = start.items[cell]
    for pot in range(len(start.ticks)):
        lane.ticks[pot] = start.ticks[pot]


@kernel
def _pots_under_way(params: KitchenParams, lane: Any) -> int:
    """Part-filled, cooking or ready. As in Overcooked-AI, a full pot that nobody has started does not count."""
    count = 0
    for pot in range(len(params.pots)):
        count += lane.ticks[pot] != IDLE or 0 < size_of(int64(lane.items[params.pots[pot]])) < POT_SIZE
    return count


@kernel
def _dish_is_useful(params: KitchenParams, lane: Any, pots_under_way: int) -> bool:
    for cell in params.counters:
        if lane.items[cell] == DISH:
            return False
    return int64(lane.held[0] == DISH) + int64(lane.held[1] == DISH) < pots_under_way


@kernel
def _use_counter(lane: Any, seat: int, cell: int) -> int:
    held, lying = lane.held[seat], lane.items[cell]
    if (held == NOTHING) == (lying == NOTHING):
        return _NO_EVENT
    lane.held[seat], lane.items[cell] = lying, held
    return codes.COUNTER_PICKUP if held == NOTHING else codes.COUNTER_DROP


@kernel
def _use_pot(params: KitchenParams, lane: Any, seat: int, cell: int) -> int:
    held, inside, pot = lane.held[seat], int64(lane.items[cell]), params.ranks[cell]
    idle = lane.ticks[pot] == IDLE
    if held == NOTHING and idle and inside != NOTHING and not params.automatic:
        lane.ticks[pot] = 0
    elif held == DISH and not idle and lane.ticks[pot] >= params.times[inside]:
        lane.held[seat], lane.items[cell], lane.ticks[pot] = inside, NOTHING, IDLE
        return codes.SOUP_PICKUP
    elif ONION <= held <= TOMATO and idle and size_of(inside) < POT_SIZE:
        lane.held[seat], lane.items[cell] = NOTHING, max(inside, SOUP) + (PER_ONION if held == ONION else 1)
        return codes.POTTING
    return _NO_EVENT


@kernel
def _interact(params: KitchenParams, lane: Any, seat: int, cell: int) -> int:
    """Use the faced cell, and return the event."""
    tile, held = params.tiles[cell], lane.held[seat]
    if tile == codes.COUNTER:
        return _use_counter(lane, seat, cell)
    if tile == codes.POT:
        return _use_pot(params, lane, seat, cell)
    if tile == codes.SERVING and held >= SOUP:
        lane.held[seat], lane.own_reward[seat] = NOTHING, params.values[held]
        return codes.DELIVERY
    if codes.ONIONS <= tile <= codes.DISHES and held == NOTHING:
        # Dispensers, their items and their events are numbered in the same order.
        lane.held[seat] = ONION + tile - codes.ONIONS
        return codes.ONION_PICKUP + tile - codes.ONIONS
    return _NO_EVENT


@kernel
def _count(params: KitchenParams, lane: Any, seat: int, event: int, rewards: np.ndarray) -> None:
    lane.events[seat, event] += 1
    lane.own_shaping[seat] += params.shaping[event]
    rewards[seat] += params.event_rewards[event]


@kernel
def _turn(params: KitchenParams, lane: Any, seat: int, action: int) -> int:
    """Face the way of a move, and return the cell that it leads to."""
    cell = int64(lane.cells[seat])
    if action >= codes.STAY:
        return cell
    lane.facing[seat] = action
    ahead = cell + params.offsets[action]
    return ahead if params.tiles[ahead] == codes.FLOOR else cell


@kernel
def _move(params: KitchenParams, lane: Any, actions: np.ndarray) -> None:
    first, second = _turn(params, lane, int64(0), actions[0]), _turn(params, lane, int64(1), actions[1])
    if first != second and not (first == lane.cells[1] and second == lane.cells[0]):
        lane.cells[0], lane.cells[1] = first, second


@kernel
def _cook(params: KitchenParams, lane: Any) -> None:
    for pot in range(len(params.pots)):
        inside = int64(lane.items[params.pots[pot]])
        if params.automatic and lane.ticks[pot] == IDLE and size_of(inside) == POT_SIZE:
            lane.ticks[pot] = 0
        if IDLE < lane.ticks[pot] < params.times[inside]:
            lane.ticks[pot] += 1


@kernel
def step(params: KitchenParams, lane: Any, actions: np.ndarray, rewards: np.ndarray) -> int:
    pots_under_way = _pots_under_way(params, lane)  # Before either cook acts.
    for seat in range(COOKS):
        lane.own_reward[seat] = lane.own_shaping[seat] = 0.0
        event = codes.STAYING if actions[seat] == codes.STAY else _NO_EVENT
        if actions[seat] == codes.INTERACT:
            cell = lane.cells[seat] + params.offsets[lane.facing[seat]]
            takes_dish = params.tiles[cell] == codes.DISHES and lane.held[seat] == NOTHING
            if takes_dish and _dish_is_useful(params, lane, pots_under_way):
                _count(params, lane, seat, int64(codes.USEFUL_DISH), rewards)
            event = _interact(params, lane, seat, cell)
        if event != _NO_EVENT:
            _count(params, lane, seat, event, rewards)
    _move(params, lane, actions)
    _cook(params, lane)
    delivered, shaped = lane.own_reward[0] + lane.own_reward[1], lane.own_shaping[0] + lane.own_shaping[1]
    lane.score += delivered
    for seat in range(COOKS):
        rewards[seat] += params.task_weight * delivered + params.shaping_weight * shaped
    return RUNNING
