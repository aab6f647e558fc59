"""What a scripted cook works out from the layout alone: routes, duties, handover counters, and what pots need."""

import functools

import numpy as np

from decisiongym.agents.kitchen.duties import DISPENSERS, SUPPLIED, Division, Reach, best_soup, divide_work
from decisiongym.agents.kitchen.floor import Floor, floor_of
from decisiongym.agents.kitchen.style import PLACES, ROUTES
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, ONION, TOMATO
from decisiongym.envs.kitchen.grid import MOST_CELLS, MOST_POTS
from decisiongym.envs.kitchen.layout import Layout

START = 3
"""A pot's need beside ``ONION`` and ``TOMATO``: it has all its ingredients, and only has to be started."""

_MENUS: list[set[int]] = [set(), {ONION}, {TOMATO}, {ONION, TOMATO}]  # The ingredients that can be brought to a pot.
_OUT_OF_REACH = len(codes.TILE_LETTERS)  # The tile of the far end of a line of floor, which only the other cook enters.
_ENOUGH_COUNTERS = 3  # One each for an onion, a tomato and a dish.
_MOST_RELAYED_POTS = 2  # With more, what is handed over in advance can take up every counter.


class Plan(Record):
    """A layout as the kernels of the cook on one side read it.

    It is one record, since a tuple of arrays takes longer to pass than a few cooks take to act. Its arrays are
    therefore sized for the largest layout, and a list of cells has its length beside it.
    """

    cell_count: int = stored(np.int64)
    tiles: np.ndarray = stored(np.uint8, MOST_CELLS)
    """The tile of each cell."""
    offsets: np.ndarray = stored(np.int64, codes.DIRECTION_COUNT)
    """What each move adds to a cell's number."""
    floor_count: int = stored(np.int64)
    floor: np.ndarray = stored(np.uint16, MOST_CELLS)
    """The floor cells."""
    ranks: np.ndarray = stored(np.uint16, MOST_CELLS)
    """By cell: a number that is greater for the cook on side 1 than for the other."""
    station_count: int = stored(np.int64)
    stations: np.ndarray = stored(np.uint16, MOST_CELLS)
    """The cells that either cook can face, other than floor."""
    pot_count: int = stored(np.int64)
    pots: np.ndarray = stored(np.uint16, MOST_POTS)
    """The pots that either cook uses."""
    step_costs: np.ndarray = stored(np.uint16, len(ROUTES), MOST_CELLS, codes.DIRECTION_COUNT)
    """What a step costs, by route, cell and move."""
    pot_allowed: np.ndarray = stored(np.uint8, len(PLACES), MOST_CELLS)
    """Whether a cell is a pot that the cook uses, by place in ``PLACES`` and cell."""
    is_handover: np.ndarray = stored(np.uint8, len(PLACES), MOST_CELLS)
    """Whether a cell is a counter that the cook hands things over on, by place in ``PLACES`` and cell."""
    menus: np.ndarray = stored(np.uint8, MOST_CELLS)
    """By a pot's cell: a number for the ingredients that can be brought to it."""
    needs: np.ndarray = stored(np.int64, len(_MENUS), codes.POT_SIZE + 1, codes.POT_SIZE + 1, START + 1)
    """How much a pot needs, by its menu, its onions, its tomatoes, and ``ONION``, ``TOMATO`` or ``START``."""
    begins_with_onion: bool = stored(np.bool_)
    """Whether an empty pot needs an onion."""
    divided: bool = stored(np.bool_)
    """Whether one side lacks some kind of station that the other has. Neither can then keep to one job."""
    automatic: bool = stored(np.bool_)
    """Whether a full pot starts by itself."""

    is_narrow: bool = stored(np.bool_)
    """Whether one cook may have to back a long way to let the other by."""
    junction_distances: np.ndarray = stored(np.uint16, MOST_CELLS, codes.DIRECTION_COUNT)
    """By cell and move: the steps to the nearest junction for a cook that backs away from that direction."""

    has_duties: bool = stored(np.bool_)
    """Whether the kitchen forgives no waste. The fields below are filled only if so."""
    duties: np.ndarray = stored(np.uint8, MOST_CELLS, DISH + 1)
    """By a pot's cell and an item: the cook's duty."""
    has_supplies: bool = stored(np.bool_)
    """Whether ingredients or dishes have to be handed over."""
    has_soup_counters: bool = stored(np.bool_)
    """Whether soups have to be."""
    is_soup_counter: np.ndarray = stored(np.uint8, MOST_CELLS)
    """Whether a cell is a counter that soups are handed over on."""
    is_spare: np.ndarray = stored(np.uint8, MOST_CELLS)
    """Whether a cell is a counter that no duty needs."""
    lacks_counters: bool = stored(np.bool_)
    """Whether a cook has too few spare counters to put down whatever it may take in vain."""


@functools.lru_cache(maxsize=16)
def plan_for(layout: Layout, automatic: bool) -> np.ndarray:
    """Return a ``Plan`` for each side of a layout, under a cooking rule. They are the same for every style."""
    floor = floor_of(layout)
    reaches = [_reach(layout, side) for side in floor.sides]
    stations = np.array(sorted(reaches[0].cells | reaches[1].cells))
    pots = stations[layout.tiles[stations] == codes.POT]
    counters = stations[layout.tiles[stations] == codes.COUNTER]
    shared_counters = counters[np.isin(counters, list(reaches[0].cells & reaches[1].cells))]
    handovers = shared_counters if floor.is_walled else _island_counters(layout, counters, np.union1d(*floor.sides))
    station_tiles = reaches[0].tiles | reaches[1].tiles
    ingredients = {item for item in (ONION, TOMATO) if DISPENSERS[item] in station_tiles}
    needs = np.array([_needs(layout, automatic, menu) for menu in _MENUS])

    plans = np.zeros(codes.COOKS, Plan.dtype())
    _describe_floor(plans, layout, floor)
    plans["station_count"] = len(stations)
    plans["stations"][:, : len(stations)] = stations
    plans["pot_count"] = len(pots)
    plans["pots"][:, : len(pots)] = pots
    plans["pot_allowed"] = _masks_by_place(pots)
    plans["is_handover"] = _masks_by_place(handovers)
    plans["menus"] = _MENUS.index(ingredients)
    plans["needs"] = needs
    plans["begins_with_onion"] = needs[_MENUS.index(ingredients), 0, 0, ONION] > 0
    plans["divided"] = reaches[0].tiles != reaches[1].tiles
    plans["automatic"] = automatic
    if not _is_forgiving(layout, floor, reaches, needs[_MENUS.index(ingredients), 0, 0]):
        division = divide_work(layout, automatic, reaches, shared_counters.tolist())
        _assign_duties(plans, division, reaches, counters)
    return plans


def _reach(layout: Layout, side: np.ndarray) -> Reach:
    cells = np.flatnonzero(layout.borders(side) & (layout.tiles != codes.FLOOR))
    return Reach(set(cells.tolist()), set(layout.tiles[cells].tolist()) - {codes.COUNTER})


def _describe_floor(plans: np.ndarray, layout: Layout, floor: Floor) -> None:
    cell_count = len(layout.tiles)
    plans["cell_count"] = cell_count
    plans["tiles"][:, :cell_count] = layout.tiles
    for side, cells in enumerate(floor.sides):
        if not floor.is_walled:
            plans["tiles"][side, np.setdiff1d(floor.sides[1 - side], cells)] = _OUT_OF_REACH
    plans["offsets"] = layout.offsets
    plans["floor_count"] = len(layout.floor)
    plans["floor"][:, : len(layout.floor)] = layout.floor
    plans["ranks"][:, :cell_count] = floor.ranks
    plans["step_costs"][:, :, :cell_count] = _step_costs(layout)
    plans["junction_distances"][:, :cell_count] = floor.junction_distances
    plans["is_narrow"] = floor.is_narrow


def _is_forgiving(layout: Layout, floor: Floor, reaches: list[Reach], recipe: np.ndarray) -> bool:
    """Whether cooks get by without duties: either can do all the work, or they form a plain relay.

    In a plain relay one cook has only pots and a hatch, and the other hands it dishes and the soup's one ingredient.
    """
    shared_counters = reaches[0].cells.intersection(reaches[1].cells, layout.counters.tolist())
    pots = [reach.cells.intersection(layout.pots.tolist()) for reach in reaches]
    if reaches[0].tiles == reaches[1].tiles:
        return pots[0] == pots[1]
    at_pots, supplier = reaches if pots[0] else reaches[::-1]
    return (
        floor.is_walled
        and at_pots.tiles == {codes.POT, codes.SERVING}
        and codes.POT not in supplier.tiles
        and len(pots[0] | pots[1]) <= _MOST_RELAYED_POTS
        and len(shared_counters) >= _ENOUGH_COUNTERS
        and not (recipe[ONION] and recipe[TOMATO])
    )


def _assign_duties(plans: np.ndarray, division: Division, reaches: list[Reach], counters: np.ndarray) -> None:
    pots = [pot.cell for pot in division.pots]
    spare = set(counters.tolist()).difference(division.supply_counters, division.soup_counters)
    plans["has_duties"] = True
    plans["pot_count"] = len(pots)
    plans["pots"][:, : len(pots)] = pots
    for pot in division.pots:
        plans["duties"][:, pot.cell] = pot.duties
        plans["menus"][:, pot.cell] = _MENUS.index(pot.ingredients)
    for side, reach in enumerate(reaches):
        tended = [pot.cell for pot in division.pots if pot.cell in reach.cells or SUPPLIED in pot.duties[side]]
        plans["pot_allowed"][side] = _masks_by_place(np.array(tended))
    if division.supply_counters:
        plans["is_handover"] = _masks_by_place(np.array(division.supply_counters))
    plans["has_supplies"] = bool(division.supply_counters)
    plans["is_soup_counter"][:, division.soup_counters] = True
    plans["has_soup_counters"] = bool(division.soup_counters)
    plans["is_spare"][:, list(spare)] = True
    plans["lacks_counters"] = any(len(spare & reach.cells) < _ENOUGH_COUNTERS for reach in reaches)


def _island_counters(layout: Layout, counters: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the counters that have floor on two opposite sides, or all of them if none has."""
    has_floor = np.isin(counters[:, None] + layout.offsets, floor)
    above_and_below = has_floor[:, codes.NORTH] & has_floor[:, codes.SOUTH]
    left_and_right = has_floor[:, codes.EAST] & has_floor[:, codes.WEST]
    is_island = above_and_below | left_and_right
    return counters[is_island] if is_island.any() else counters


def _masks_by_place(cells: np.ndarray) -> np.ndarray:
    """Return a mask over the layout for each of ``PLACES``: all these cells, the first, the middle and the last."""
    middle = len(cells) // 2
    selections = (cells, cells[:1], cells[middle : middle + 1], cells[-1:])
    return np.array([np.isin(np.arange(MOST_CELLS), selection) for selection in selections])


def _step_costs(layout: Layout) -> np.ndarray:
    """A step costs 1. One the wrong way round the floor's centre costs more than a walk over the whole floor."""
    positions = np.stack(np.divmod(np.arange(len(layout.tiles)), layout.height), axis=1)
    outward = positions - positions[layout.floor].mean(axis=0)
    moves = np.array(codes.DIRECTIONS)
    # The cross product is positive for a clockwise move, since y points down.
    turning = outward[:, :1] * moves[:, 1] - outward[:, 1:] * moves[:, 0]
    never = np.zeros_like(turning, bool)
    is_against_route = np.array([never, turning < -1e-9, turning > 1e-9])
    return 1 + 2 * len(layout.floor) * is_against_route


def _needs(layout: Layout, automatic: bool, ingredients: set[int]) -> np.ndarray:
    """Each pot is headed for the best soup that it can still become."""
    needs = np.zeros((codes.POT_SIZE + 1, codes.POT_SIZE + 1, START + 1), np.int64)
    for onions, tomatoes in [(0, 0), *codes.RECIPES.values()]:
        best = best_soup(layout, automatic, (onions, tomatoes), ingredients)
        if best is None:
            continue
        best_onions, best_tomatoes = codes.RECIPES[best]
        needs[onions, tomatoes, ONION] = best_onions - onions
        needs[onions, tomatoes, TOMATO] = best_tomatoes - tomatoes
        needs[onions, tomatoes, START] = (onions, tomatoes) == (best_onions, best_tomatoes)
    return needs
