"""What a scripted cook reads from one observation: where the cooks are, the paths to stations, and what pots lack.

In these kernels ``observation`` is one seat's lossless encoding, as (cells, channels).
"""

from collections.abc import Callable
from typing import cast

import numpy as np

from decisiongym.agents.kitchen.duties import DUTY_COUNT
from decisiongym.agents.kitchen.plan import START, Plan
from decisiongym.agents.kitchen.style import StyleRecord
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DIRECTION_COUNT, DISH, INTERACT, ONION, SOUP, TOMATO
from decisiongym.envs.kitchen.grid import MOST_CELLS
from decisiongym.envs.kitchen.observations import lossless

INFINITE = 1 << 30
"""The cost of what cannot be reached or is of no use."""
DETOUR = 5
"""The steps that a cook adds to its path to avoid the other."""

_unsigned = cast("Callable[[int], int]", np.uint16)  # An index of this type is not tested for counting from the end.


class Scene(Record):
    """Working memory for one choice of action. Nothing in it is carried to the next."""

    cell: int = stored(np.int64)
    facing: int = stored(np.int64)
    held: int = stored(np.int64)
    """The cook's item. Every soup is ``SOUP``."""
    other_cell: int = stored(np.int64)
    other_facing: int = stored(np.int64)
    other_held: int = stored(np.int64)

    costs: np.ndarray = stored(np.int64, MOST_CELLS)
    """By cell: the cost of walking to it if it is floor, and otherwise of coming to face it."""
    first_moves: np.ndarray = stored(np.int64, MOST_CELLS)
    """By cell: the action with which the cheapest path to it begins."""
    queue: np.ndarray = stored(np.uint16, MOST_CELLS)
    """The path search's ring of cells to visit."""
    queued: np.ndarray = stored(np.uint8, MOST_CELLS)
    """By cell: whether it is in that ring."""

    missing: np.ndarray = stored(np.int64, DISH + 1)
    """By item: the onions, tomatoes and dishes that the cook's pots lack."""
    soonest: int = stored(np.int64)
    """The ticks until one of the cook's pots is ready."""
    pot_to_start: bool = stored(np.bool_)
    """Whether one of the cook's pots waits to be started by hand."""
    reaches_pot: bool = stored(np.bool_)
    reaches_hatch: bool = stored(np.bool_)
    reaches_ingredients: bool = stored(np.bool_)
    soup_waits: bool = stored(np.bool_)
    """Whether a soup lies on a counter that the cook can reach."""

    # Only ``duty_action`` fills and reads the rest.
    needed: np.ndarray = stored(np.int64, DUTY_COUNT, DISH + 1)
    """By the cook's duty and item: what the pots lack."""
    to_bring: np.ndarray = stored(np.int64, DISH + 1)
    """By item: how many the cook has yet to take to pots."""
    to_supply: np.ndarray = stored(np.int64, DISH + 1)
    """By item: how many it has yet to hand over."""
    surplus: np.ndarray = stored(np.int64, DISH + 1)
    """By item: how many more lie on the counters for handing over than the pots need from there."""
    can_supply: bool = stored(np.bool_)
    """Whether a counter is free for an ingredient or a dish that it hands over."""
    can_put_away: bool = stored(np.bool_)
    """Whether a spare counter is free."""
    is_clogged: bool = stored(np.bool_)
    """Whether all the counters for supplies are taken, or all those for soups."""


@kernel
def item_at(observation: np.ndarray, cell: int) -> int:
    """Return the item on a counter or in a cook's hands. Every soup is ``SOUP``."""
    channels = observation[cell]
    if channels[lossless.SOUP_DONE]:
        return int64(SOUP)
    item = (
        ONION * channels[lossless.LOOSE_ONION]
        + TOMATO * channels[lossless.LOOSE_TOMATO]
        + DISH * channels[lossless.LOOSE_DISH]
    )
    return min(int64(item), DISH)  # A made-up observation may set several flags, and the item is used as an index.


@kernel
def is_started(observation: np.ndarray, pot: int) -> bool:
    """Return whether the pot on this cell is cooking or ready."""
    return observation[pot, lossless.SOUP_ONIONS] + observation[pot, lossless.SOUP_TOMATOES] > 0


@kernel
def time_left(observation: np.ndarray, pot: int) -> int:
    """Return the ticks that the pot on this cell has yet to cook. It is 0 for any other cell."""
    return int64(observation[pot, lossless.TIME_LEFT])


@kernel
def pot_need(plan: Plan, observation: np.ndarray, pot: int, need: int) -> int:
    """Return how much the pot on this cell has of one need: ``ONION``, ``TOMATO`` or ``START``."""
    if is_started(observation, pot):
        return 0
    # An observation may come from anywhere, so its counts are clipped before they index.
    onions = min(observation[pot, lossless.IDLE_ONIONS], codes.POT_SIZE)
    tomatoes = min(observation[pot, lossless.IDLE_TOMATOES], codes.POT_SIZE)
    return plan.needs[plan.menus[pot], onions, tomatoes, need]


@kernel
def read_scene(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> None:
    """Fill the rest of ``scene`` from an observation, after ``find_cooks``."""
    _find_paths(plan, style, scene)
    _survey_pots(plan, style, observation, scene)
    _survey_stations(plan, observation, scene)


@kernel
def find_cooks(plan: Plan, observation: np.ndarray, scene: Scene) -> None:
    """Put both cooks' cells, directions and items in ``scene``. Either side's plan will do."""
    # The default cells stand if the observation shows no cook, so that every index stays within the layout.
    own_facings = int64(lossless.FACINGS)
    other_facings = own_facings + DIRECTION_COUNT
    scene.cell, scene.facing = _find_cook(plan, observation, own_facings, plan.floor[0])
    last_floor = plan.floor[plan.floor_count - 1]
    scene.other_cell, scene.other_facing = _find_cook(plan, observation, other_facings, last_floor)
    scene.held = item_at(observation, scene.cell)
    scene.other_held = item_at(observation, scene.other_cell)


@kernel
def _find_cook(plan: Plan, observation: np.ndarray, first_channel: int, default_cell: int) -> tuple[int, int]:
    """Return the cell and the direction of the cook whose four channels for facing begin at ``first_channel``."""
    found = default_cell
    for cell in plan.floor[: plan.floor_count]:
        flags = 0
        for direction in range(DIRECTION_COUNT):
            flags |= observation[cell, first_channel + direction]
        found = cell if flags else found
    facing = codes.NORTH
    for direction in range(DIRECTION_COUNT):
        facing = direction if observation[found, first_channel + direction] else facing
    return int64(found), facing


@kernel
def _find_paths(plan: Plan, style: StyleRecord, scene: Scene) -> None:
    """Find the cheapest path to every cell, by Bellman and Ford's method with a queue."""
    for cell in range(plan.cell_count):
        scene.costs[cell] = INFINITE
    scene.costs[scene.cell] = 0
    scene.queue[0] = scene.cell
    taken = 0
    added = 1
    while taken < added:
        cell = scene.queue[taken % MOST_CELLS]
        scene.queued[cell] = False
        taken += 1
        for move in range(DIRECTION_COUNT):
            ahead = _unsigned(cell + plan.offsets[move])
            improved = _relax(plan, style, scene, cell, move, ahead)
            if improved and plan.tiles[ahead] == codes.FLOOR and not scene.queued[ahead]:
                scene.queue[added % MOST_CELLS] = ahead
                scene.queued[ahead] = True
                added += 1


@kernel
def _relax(plan: Plan, style: StyleRecord, scene: Scene, cell: int, move: int, ahead: int) -> bool:
    """Take the path through ``cell`` to its neighbour ``ahead`` if it is cheaper. Return whether it was."""
    action = move
    if plan.tiles[ahead] == codes.FLOOR:
        cost = scene.costs[cell] + plan.step_costs[style.route, cell, move]
        if ahead == scene.other_cell:
            cost += DETOUR
    elif cell == scene.cell and move == scene.facing:
        cost = 0
        action = INTERACT
    else:
        cost = scene.costs[cell] + 1  # For turning to face it.
    if cost >= scene.costs[ahead]:
        return False
    scene.costs[ahead] = cost
    scene.first_moves[ahead] = action if cell == scene.cell else scene.first_moves[cell]
    return True


@kernel
def _survey_pots(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> None:
    scene.reaches_pot = False
    scene.pot_to_start = False
    scene.soonest = INFINITE
    for item in range(ONION, DISH + 1):
        scene.missing[item] = 0
    for pot in plan.pots[: plan.pot_count]:
        if not plan.pot_allowed[style.pot, pot]:
            continue
        if scene.costs[pot] < INFINITE:
            scene.reaches_pot = True
        for ingredient in range(ONION, TOMATO + 1):
            scene.missing[ingredient] += pot_need(plan, observation, pot, ingredient)
        if not plan.automatic and pot_need(plan, observation, pot, int64(START)) > 0:
            scene.pot_to_start = True
        if is_started(observation, pot):
            scene.missing[DISH] += 1
            scene.soonest = min(scene.soonest, time_left(observation, pot))


@kernel
def _survey_stations(plan: Plan, observation: np.ndarray, scene: Scene) -> None:
    # A cook at a pot can get ingredients from the other's hands, if not from a dispenser.
    scene.reaches_ingredients = scene.reaches_pot
    scene.reaches_hatch = False
    scene.soup_waits = False
    for cell in plan.stations[: plan.station_count]:
        if scene.costs[cell] < INFINITE:
            tile = plan.tiles[cell]
            scene.reaches_ingredients |= codes.ONIONS <= tile <= codes.TOMATOES
            scene.reaches_hatch |= tile == codes.SERVING
            scene.soup_waits |= tile == codes.COUNTER and item_at(observation, cell) == SOUP
