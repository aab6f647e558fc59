"""What a scripted cook works out from the layout alone: routes, handover counters, and what pots need."""

import functools

import numpy as np

from decisiongym.agents.kitchen.style import PLACES, ROUTES
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.grid import MOST_CELLS, MOST_POTS
from decisiongym.envs.kitchen.layout import Layout

START = 3
"""A pot's need beside ``ONION`` and ``TOMATO``: it has all its ingredients, and only has to be started."""


class Plan(Record):
    """A layout as a cook's kernels read it.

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
    station_count: int = stored(np.int64)
    stations: np.ndarray = stored(np.uint16, MOST_CELLS)
    """The cells that a cook can face, other than floor."""
    pot_count: int = stored(np.int64)
    pots: np.ndarray = stored(np.uint16, MOST_POTS)
    """The pots among the stations."""
    step_costs: np.ndarray = stored(np.uint16, len(ROUTES), MOST_CELLS, codes.DIRECTION_COUNT)
    """What a step costs, by route, cell and move."""
    pot_allowed: np.ndarray = stored(np.uint8, len(PLACES), MOST_CELLS)
    """Whether a cell is a pot that the cook uses, by place in ``PLACES`` and cell."""
    is_handover: np.ndarray = stored(np.uint8, len(PLACES), MOST_CELLS)
    """Whether a cell is a counter that the cook hands things over on, by place in ``PLACES`` and cell."""
    needs: np.ndarray = stored(np.int64, codes.POT_SIZE + 1, codes.POT_SIZE + 1, START + 1)
    """How much a pot needs, by its onions, its tomatoes, and ``ONION``, ``TOMATO`` or ``START``."""
    divided: bool = stored(np.bool_)
    """Whether the cooks are walled apart, and one lacks some kind of station. Neither can then keep to one job."""
    automatic: bool = stored(np.bool_)
    """Whether a full pot starts by itself."""


@functools.lru_cache(maxsize=16)
def plan_for(layout: Layout, automatic: bool) -> np.ndarray:
    """Return an array of one ``Plan``, for a layout under a cooking rule. It is the same for every style."""
    first_region, second_region = (_region(layout, cell) for cell in layout.start.cells)
    first_reach = layout.borders(first_region)
    second_reach = layout.borders(second_region)
    stations = np.flatnonzero((first_reach | second_reach) & (layout.tiles != codes.FLOOR))
    pots = stations[layout.tiles[stations] == codes.POT]
    counters = stations[layout.tiles[stations] == codes.COUNTER]
    station_tiles = set(layout.tiles[stations]) - {codes.COUNTER}

    if np.array_equal(first_region, second_region):
        handovers = _island_counters(layout, counters, first_region)
        divided = False
    else:
        handovers = counters[first_reach[counters] & second_reach[counters]]
        divided = any(station_tiles - set(layout.tiles[reach]) for reach in (first_reach, second_reach))

    plans = np.zeros(1, Plan.dtype())
    plan = plans[0]
    cell_count = len(layout.tiles)
    plan["cell_count"] = cell_count
    plan["tiles"][:cell_count] = layout.tiles
    plan["offsets"] = layout.offsets
    plan["floor_count"] = len(layout.floor)
    plan["floor"][: len(layout.floor)] = layout.floor
    plan["station_count"] = len(stations)
    plan["stations"][: len(stations)] = stations
    plan["pot_count"] = len(pots)
    plan["pots"][: len(pots)] = pots
    plan["step_costs"][:, :cell_count] = _step_costs(layout)
    plan["pot_allowed"] = _masks_by_place(pots)
    plan["is_handover"] = _masks_by_place(handovers)
    plan["needs"] = _needs(layout, station_tiles, automatic)
    plan["divided"] = divided
    plan["automatic"] = automatic
    return plans


def _region(layout: Layout, start: int) -> np.ndarray:
    """Return the floor cells that can be walked to from ``start``, in order."""
    found = {start}
    unexplored = [start]
    while unexplored:
        for neighbour in unexplored.pop() + layout.offsets:
            if layout.tiles[neighbour] == codes.FLOOR and neighbour not in found:
                found.add(neighbour)
                unexplored.append(neighbour)
    return np.array(sorted(found))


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


def _needs(layout: Layout, station_tiles: set[int], automatic: bool) -> np.ndarray:
    """Each pot is headed for the best soup that it can still become."""
    soups = codes.FULL_SOUPS if automatic else list(codes.RECIPES)
    needs = np.zeros((codes.POT_SIZE + 1, codes.POT_SIZE + 1, START + 1), np.int64)
    for onions, tomatoes in [(0, 0), *codes.RECIPES.values()]:
        possible = [soup for soup in soups if _can_become(onions, tomatoes, soup, station_tiles)]
        if not possible:
            continue
        best = max(possible, key=functools.partial(_merit, layout))
        best_onions, best_tomatoes = codes.RECIPES[best]
        needs[onions, tomatoes, codes.ONION] = best_onions - onions
        needs[onions, tomatoes, codes.TOMATO] = best_tomatoes - tomatoes
        needs[onions, tomatoes, START] = (onions, tomatoes) == (best_onions, best_tomatoes)
    return needs


def _can_become(onions: int, tomatoes: int, soup: int, station_tiles: set[int]) -> bool:
    soup_onions, soup_tomatoes = codes.RECIPES[soup]
    onions_fit = soup_onions == onions or (soup_onions > onions and codes.ONIONS in station_tiles)
    tomatoes_fit = soup_tomatoes == tomatoes or (soup_tomatoes > tomatoes and codes.TOMATOES in station_tiles)
    return onions_fit and tomatoes_fit


def _merit(layout: Layout, soup: int) -> tuple[float, int, int, int]:
    """The best soup pays most. Among equals it is the quickest, then the smallest, then the one with most onions."""
    onions, tomatoes = codes.RECIPES[soup]
    return layout.values[soup], -layout.times[soup], -(onions + tomatoes), onions
