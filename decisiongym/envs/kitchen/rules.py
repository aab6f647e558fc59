"""The kitchen's dynamics: interactions by seat, then movement, then cooking."""

from typing import NamedTuple

import numpy as np

from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import RUNNING, Lane, stored
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import COOKS, DISH, IDLE, NOTHING, ONION, PER_ONION, POT_SIZE, SOUP, TOMATO
from decisiongym.envs.kitchen.grid import MOST_CELLS, MOST_POTS
from decisiongym.envs.kitchen.layout import Start

_EVENT_COUNT = len(codes.EVENTS)
_NO_EVENT = -1


class KitchenLane(Lane):
    """The state of one kitchen. Items, events and directions are the numbers of ``codes``."""

    own_reward: np.ndarray = stored(np.float64, COOKS)
    """The value of the soup that each cook delivered in this step."""
    own_shaping: np.ndarray = stored(np.float64, COOKS)
    """What shaping would pay for each cook's events in this step."""
    score: float = stored(np.float64)
    """The value of all the soups delivered since the reset."""
    events: np.ndarray = stored(np.int32, COOKS, _EVENT_COUNT)
    """How often each cook has had each event since the reset."""
    cells: np.ndarray = stored(np.int16, COOKS)
    """The cell on which each cook stands."""
    facing: np.ndarray = stored(np.uint8, COOKS)
    """The direction that each cook faces."""
    held: np.ndarray = stored(np.uint8, COOKS)
    """The item that each cook holds."""
    controlled: np.ndarray = stored(np.uint8, COOKS)
    """1 for each seat that no partner holds. The partners wrapper writes it, for the view."""
    ticks: np.ndarray = stored(np.int16, MOST_POTS)
    """How long each pot has cooked, or ``IDLE``."""
    items: np.ndarray = stored(np.uint8, MOST_CELLS)
    """The item on each counter and in each pot, by cell."""


class KitchenParams(NamedTuple):
    """A layout, and the options that the rules and the observations read."""

    tiles: np.ndarray
    """The tile of each cell."""
    offsets: np.ndarray
    """What each move adds to a cell's number."""
    floor_size: int
    """The number of floor cells."""
    pots: np.ndarray
    """The cell of each pot."""
    counters: np.ndarray
    """The cells of the counters that can hold an item."""
    ranks: np.ndarray
    """For a floor cell or a pot, its place among the cells with its tile."""
    values: np.ndarray
    """What each soup pays, by item code."""
    times: np.ndarray
    """How many ticks each soup cooks, by item code."""
    start: Start
    automatic: bool
    """Whether a full pot starts by itself."""
    task_weight: float
    shaping_weight: float
    shaping: np.ndarray
    """What shaping pays the team for each event, before ``shaping_weight``."""
    event_rewards: np.ndarray
    """What a cook alone is paid for each event: one list for both cooks, or one after the other."""
    horizon: int
    backdrop: np.ndarray
    """The part of the lossless encoding that never changes, flat."""


@kernel
def onions_in(item: int) -> int:
    """Count the onions of a soup. An empty pot has none."""
    return item % SOUP // PER_ONION


@kernel
def tomatoes_in(item: int) -> int:
    """Count the tomatoes of a soup. An empty pot has none."""
    return item % PER_ONION


@kernel
def size_of(item: int) -> int:
    """Count the ingredients of a soup. An empty pot has none."""
    return onions_in(item) + tomatoes_in(item)


@kernel
def dispensed_item(tile: int) -> int:
    """Return the item that a dispenser gives. Dispensers and their items are numbered in the same order."""
    return ONION + tile - codes.ONIONS


@kernel
def pot_content(params: KitchenParams, lane: KitchenLane, pot: int) -> int:
    """Return the item in the pot with this number."""
    return int64(lane.items[params.pots[pot]])


@kernel
def faced_cell(params: KitchenParams, lane: KitchenLane, seat: int) -> int:
    """Return the cell in front of a cook."""
    return lane.cells[seat] + params.offsets[lane.facing[seat]]


@kernel
def reset(params: KitchenParams, lane: KitchenLane) -> None:
    """Put the kitchen in its layout's start state."""
    start = params.start
    lane.score = 0.0
    for seat in range(COOKS):
        lane.cells[seat] = start.cells[seat]
        lane.facing[seat] = start.facing[seat]
        lane.held[seat] = start.held[seat]
        lane.own_reward[seat] = 0.0
        lane.own_shaping[seat] = 0.0
        for event in range(_EVENT_COUNT):
            lane.events[seat, event] = 0
    for cell in range(len(start.items)):
        lane.items[cell] = start.items[cell]
    for pot in range(len(start.ticks)):
        lane.ticks[pot] = start.ticks[pot]


@kernel
def step(params: KitchenParams, lane: KitchenLane, actions: np.ndarray, rewards: np.ndarray) -> int:
    """Play one joint action. An episode never terminates: it is truncated at the horizon."""
    active_pots = _count_active_pots(params, lane)  # Before either cook acts.
    for seat in range(COOKS):
        lane.own_reward[seat] = 0.0
        lane.own_shaping[seat] = 0.0
        event = _NO_EVENT
        if actions[seat] == codes.STAY:
            event = codes.STAYING
        elif actions[seat] == codes.INTERACT:
            cell = faced_cell(params, lane, seat)
            takes_dish = params.tiles[cell] == codes.DISHES and lane.held[seat] == NOTHING
            if takes_dish and _dish_is_useful(params, lane, active_pots):
                _record_event(params, lane, seat, int64(codes.USEFUL_DISH), rewards)
            event = _interact(params, lane, seat, cell)
        if event != _NO_EVENT:
            _record_event(params, lane, seat, event, rewards)
    _move_cooks(params, lane, actions)
    _cook_soups(params, lane)
    _pay_team(params, lane, rewards)
    return RUNNING


@kernel
def _count_active_pots(params: KitchenParams, lane: KitchenLane) -> int:
    """Count the part-filled, cooking and ready pots. As in Overcooked-AI, a full but idle pot does not count."""
    count = 0
    for pot in range(len(params.pots)):
        is_part_filled = 0 < size_of(pot_content(params, lane, pot)) < POT_SIZE
        if lane.ticks[pot] != IDLE or is_part_filled:
            count += 1
    return count


@kernel
def _dish_is_useful(params: KitchenParams, lane: KitchenLane, active_pots: int) -> bool:
    """A new dish is useful when none lies on a counter, and the cooks hold fewer than there are active pots."""
    for cell in params.counters:
        if lane.items[cell] == DISH:
            return False
    dishes_held = int64(lane.held[0] == DISH) + int64(lane.held[1] == DISH)
    return dishes_held < active_pots


@kernel
def _record_event(params: KitchenParams, lane: KitchenLane, seat: int, event: int, rewards: np.ndarray) -> None:
    lane.events[seat, event] += 1
    lane.own_shaping[seat] += params.shaping[event]
    rewards[seat] += params.event_rewards[(seat * _EVENT_COUNT + event) % len(params.event_rewards)]


@kernel
def _interact(params: KitchenParams, lane: KitchenLane, seat: int, cell: int) -> int:
    """Use the faced cell, and return the event."""
    tile = params.tiles[cell]
    held = lane.held[seat]
    if tile == codes.COUNTER:
        return _use_counter(lane, seat, cell)
    if tile == codes.POT:
        return _use_pot(params, lane, seat, cell)
    if tile == codes.SERVING and held >= SOUP:
        lane.held[seat] = NOTHING
        lane.own_reward[seat] = params.values[held]
        return codes.DELIVERY
    if codes.ONIONS <= tile <= codes.DISHES and held == NOTHING:
        lane.held[seat] = dispensed_item(tile)
        return codes.ONION_PICKUP + tile - codes.ONIONS  # The pickups are numbered as the dispensers are.
    return _NO_EVENT


@kernel
def _use_counter(lane: KitchenLane, seat: int, cell: int) -> int:
    held = lane.held[seat]
    lying = lane.items[cell]
    if held == NOTHING and lying != NOTHING:
        lane.held[seat] = lying
        lane.items[cell] = NOTHING
        return codes.COUNTER_PICKUP
    if held != NOTHING and lying == NOTHING:
        lane.held[seat] = NOTHING
        lane.items[cell] = held
        return codes.COUNTER_DROP
    return _NO_EVENT


@kernel
def _use_pot(params: KitchenParams, lane: KitchenLane, seat: int, cell: int) -> int:
    held = lane.held[seat]
    content = int64(lane.items[cell])
    pot = params.ranks[cell]
    is_idle = lane.ticks[pot] == IDLE
    if held == NOTHING and is_idle and content != NOTHING and not params.automatic:
        lane.ticks[pot] = 0
    elif held == DISH and not is_idle and lane.ticks[pot] >= params.times[content]:
        lane.held[seat] = content
        lane.items[cell] = NOTHING
        lane.ticks[pot] = IDLE
        return codes.SOUP_PICKUP
    elif ONION <= held <= TOMATO and is_idle and size_of(content) < POT_SIZE:
        soup = SOUP if content == NOTHING else content
        lane.items[cell] = soup + (PER_ONION if held == ONION else 1)
        lane.held[seat] = NOTHING
        return codes.POTTING
    return _NO_EVENT


@kernel
def _move_cooks(params: KitchenParams, lane: KitchenLane, actions: np.ndarray) -> None:
    """Neither cook moves if both want one cell, or each wants the other's. They turn all the same."""
    first_target = _turn(params, lane, int64(0), actions[0])
    second_target = _turn(params, lane, int64(1), actions[1])
    would_swap = first_target == lane.cells[1] and second_target == lane.cells[0]
    if first_target != second_target and not would_swap:
        lane.cells[0] = first_target
        lane.cells[1] = second_target


@kernel
def _turn(params: KitchenParams, lane: KitchenLane, seat: int, action: int) -> int:
    """Face the direction of a move, and return the cell on which the action would leave the cook."""
    cell = int64(lane.cells[seat])
    if action >= codes.STAY:
        return cell
    lane.facing[seat] = action
    ahead = cell + params.offsets[action]
    return ahead if params.tiles[ahead] == codes.FLOOR else cell


@kernel
def _cook_soups(params: KitchenParams, lane: KitchenLane) -> None:
    for pot in range(len(params.pots)):
        content = pot_content(params, lane, pot)
        if params.automatic and lane.ticks[pot] == IDLE and size_of(content) == POT_SIZE:
            lane.ticks[pot] = 0
        if IDLE < lane.ticks[pot] < params.times[content]:
            lane.ticks[pot] += 1


@kernel
def _pay_team(params: KitchenParams, lane: KitchenLane, rewards: np.ndarray) -> None:
    delivered = lane.own_reward[0] + lane.own_reward[1]
    shaped = lane.own_shaping[0] + lane.own_shaping[1]
    lane.score += delivered
    for seat in range(COOKS):
        rewards[seat] += params.task_weight * delivered + params.shaping_weight * shaped
