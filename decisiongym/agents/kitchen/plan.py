"""What a scripted cook works out from the layout alone: ways round, counters to hand over on, and what pots need."""

import functools
from typing import NamedTuple

import numpy as np

from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.layout import Layout

ROUTES = ("shortest", "clockwise", "anticlockwise")
PLACES = ("any", "first", "middle", "last")
"""Which of a layout's pots, or of its counters for handing over, a cook keeps to."""
START = 3
"""In ``Plan.needs``: the pot has all that it should have."""


class Plan(NamedTuple):
    """A layout as a cook's kernel reads it."""

    tiles: np.ndarray
    offsets: np.ndarray
    floor: np.ndarray
    stations: np.ndarray
    """The cells that a cook can face, other than floor."""
    pots: np.ndarray
    step_costs: np.ndarray
    """By route, cell and move."""
    pot_allowed: np.ndarray
    """By place in ``PLACES`` and cell."""
    passes: np.ndarray
    """Whether a cell is a counter to hand things over on, by place in ``PLACES`` and cell."""
    needs: np.ndarray
    """By a pot's onions and tomatoes: the ``ONION`` and ``TOMATO`` that it lacks, and whether to ``START``."""
    divided: bool
    """Whether the cooks are apart, and one lacks something. Neither can then keep to one job."""
    automatic: bool


@functools.lru_cache(maxsize=16)
def plan_for(layout: Layout, automatic: bool) -> Plan:
    """The same for every style."""
    cells = np.arange(len(layout.tiles))
    first, second = (_region(layout, cell) for cell in layout.start.cells)
    in_reach = [np.isin(cells, region[:, None] + layout.offsets) for region in (first, second)]
    apart = first[0] != second[0]
    stations = np.flatnonzero((in_reach[0] | in_reach[1]) & (layout.tiles != codes.FLOOR))
    counters = stations[layout.tiles[stations] == codes.COUNTER]
    if apart:
        passes = counters[(in_reach[0] & in_reach[1])[counters]]
    else:
        around = np.isin(counters[:, None] + layout.offsets, first)
        across = (around[:, codes.NORTH] & around[:, codes.SOUTH]) | (around[:, codes.EAST] & around[:, codes.WEST])
        passes = counters[across] if across.any() else counters
    pots = stations[layout.tiles[stations] == codes.POT]
    kinds = set(layout.tiles[stations]) - {codes.COUNTER}
    return Plan(
        tiles=layout.tiles,
        offsets=layout.offsets,
        floor=layout.floor,
        stations=stations,
        pots=pots,
        step_costs=_step_costs(layout),
        pot_allowed=_by_place(cells, pots),
        passes=_by_place(cells, passes),
        needs=_needs(layout, kinds, automatic),
        divided=bool(apart and any(kinds - set(layout.tiles[reach]) for reach in in_reach)),
        automatic=automatic,
    )


def _region(layout: Layout, start: int) -> np.ndarray:
    found = [start]
    for cell in found:
        found += [ahead for ahead in cell + layout.offsets if layout.tiles[ahead] == codes.FLOOR and ahead not in found]
    return np.sort(found)


def _by_place(cells: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    middle = len(chosen) // 2
    return np.array([np.isin(cells, part) for part in (chosen, chosen[:1], chosen[middle : middle + 1], chosen[-1:])])


def _step_costs(layout: Layout) -> np.ndarray:
    """A step the wrong way round the floor's centre costs as much as a walk over the whole floor, and more."""
    places = np.stack(np.divmod(np.arange(len(layout.tiles)), layout.height), axis=1)
    outward, moves = places - places[layout.floor].mean(axis=0), np.array(codes.DIRECTIONS)
    clockwise = outward[:, :1] * moves[:, 1] - outward[:, 1:] * moves[:, 0]
    against = np.array([np.zeros_like(clockwise, bool), clockwise < -1e-9, clockwise > 1e-9])
    return 1 + 2 * len(layout.floor) * against


def _needs(layout: Layout, kinds: set[int], automatic: bool) -> np.ndarray:
    """Each pot is headed for the best-paid soup that it can still become."""
    needs = np.zeros((codes.POT_SIZE + 1, codes.POT_SIZE + 1, START + 1), np.int64)
    for onions, tomatoes in [(0, 0), *codes.RECIPES.values()]:
        possible = [
            (layout.values[soup], -layout.times[soup], -sum(parts), parts[0] - onions, parts[1] - tomatoes)
            for soup, parts in codes.RECIPES.items()
            if (parts[0] == onions or (parts[0] > onions and codes.ONIONS in kinds))
            and (parts[1] == tomatoes or (parts[1] > tomatoes and codes.TOMATOES in kinds))
            and (sum(parts) == codes.POT_SIZE or not automatic)
        ]
        if possible:
            more = max(possible)[-2:]
            needs[onions, tomatoes, [codes.ONION, codes.TOMATO, START]] = *more, not any(more)
    return needs
