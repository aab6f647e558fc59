"""Who brings what to which pot, where the two sides of a kitchen do not reach the same stations.

Things are handed over so that two cooks can never both stand with full hands before full counters. Only one side
supplies the other. If soups travel back to that side, they have a counter of their own; and where there is only one
counter, the cooks keep to one pot, which needs one thing at a time.
"""

import math
from typing import NamedTuple

import numpy as np

from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, ONION, TOMATO
from decisiongym.envs.kitchen.layout import Layout

DUTY_COUNT = 6
NOBODYS, OWN, OTHERS, SHARED, SUPPLIED, RECEIVED = range(DUTY_COUNT)
"""What a cook has to do with one item for one pot. It brings its ``OWN`` from a dispenser, and either cook may bring a
``SHARED`` one. It puts a ``SUPPLIED`` one on a counter, and takes a ``RECEIVED`` one from there to the pot."""

DISPENSERS = {ONION: codes.ONIONS, TOMATO: codes.TOMATOES, DISH: codes.DISHES}
"""The tile that gives each item."""

_SIDES = (0, 1)


class Reach(NamedTuple):
    """The stations that one side can face."""

    cells: set[int]
    tiles: set[int]


class PotWork(NamedTuple):
    """How soup is made in one pot."""

    cell: int
    duties: np.ndarray
    """By side and item."""
    ingredients: set[int]
    """Those that can be brought to it."""
    value: float
    """What the best soup of those ingredients pays."""
    soup_is_passed: bool
    """Whether the cook that takes its soup has no hatch."""

    @property
    def is_supplied(self) -> bool:
        """Whether anything reaches it over a counter."""
        return bool((self.duties == SUPPLIED).any())


class Division(NamedTuple):
    """The pots that the cooks use, and the counters over which things travel. A list is empty if nothing does."""

    pots: list[PotWork]
    supply_counters: list[int]
    soup_counters: list[int]


def divide_work(layout: Layout, automatic: bool, reaches: list[Reach], counters: list[int]) -> Division:
    """Return the division that makes the best soup, in the most pots, with the least handing over.

    Args:
        layout: The layout.
        automatic: Whether a full pot starts by itself.
        reaches: What each side can face.
        counters: The counters that both sides can face.
    """
    suppliers = (None, *_SIDES) if counters else (None,)
    divisions = [_division(layout, automatic, reaches, counters, supplier) for supplier in suppliers]
    return max(divisions, key=lambda division: _worth(division.pots))


def best_soup(layout: Layout, automatic: bool, content: tuple[int, int], ingredients: set[int]) -> int | None:
    """Return the best soup that a pot's onions and tomatoes can become with more of these ingredients, if any.

    The best pays most. Among equals it is the quickest, then the smallest, then the one with most onions.
    """
    merits = {}
    for soup in codes.FULL_SOUPS if automatic else codes.RECIPES:
        onions, tomatoes = codes.RECIPES[soup]
        lacking = {ONION: onions - content[0], TOMATO: tomatoes - content[1]}
        if all(count == 0 or (count > 0 and item in ingredients) for item, count in lacking.items()):
            merits[soup] = (layout.values[soup], -layout.times[soup], -(onions + tomatoes), onions)
    return max(merits, key=merits.__getitem__, default=None)


def _worth(pots: list[PotWork]) -> tuple[float, float, int, int]:
    values = [pot.value for pot in pots]
    handovers = sum(int((pot.duties == SUPPLIED).sum()) + pot.soup_is_passed for pot in pots)
    return max(values, default=-math.inf), sum(values), len(pots), -handovers


def _division(
    layout: Layout, automatic: bool, reaches: list[Reach], counters: list[int], supplier: int | None
) -> Division:
    """Return the division in which only this side, if any, hands over ingredients and dishes."""
    pots = [_pot_work(layout, automatic, reaches, bool(counters), supplier, pot) for pot in layout.pots.tolist()]
    pots = [pot for pot in pots if pot.duties[:, DISH].any()]
    pots = [pot for pot in pots if pot.value > 0] or pots

    supplier_has_hatch = supplier is not None and codes.SERVING in reaches[supplier].tiles
    soups_return = supplier_has_hatch and any(pot.soup_is_passed for pot in pots)
    if soups_return and any(pot.is_supplied for pot in pots):
        if len(counters) > 1:
            soup_counter = _nearest_to_a_hatch(layout, counters)
            return Division(pots, [counter for counter in counters if counter != soup_counter], [soup_counter])
        pots = [max(pots, key=lambda pot: _worth([pot]))]
    supply_counters = counters if any(pot.is_supplied for pot in pots) else []
    soup_counters = counters if any(pot.soup_is_passed for pot in pots) else []
    return Division(pots, supply_counters, soup_counters)


def _pot_work(
    layout: Layout, automatic: bool, reaches: list[Reach], can_pass: bool, supplier: int | None, pot: int
) -> PotWork:
    with_hatch = [side for side in _SIDES if codes.SERVING in reaches[side].tiles]
    at_pot = [side for side in _SIDES if pot in reaches[side].cells]
    duties = np.full((len(_SIDES), DISH + 1), NOBODYS)
    for item, dispenser in DISPENSERS.items():
        able = at_pot
        if item == DISH:  # Whoever brings the dish must get the soup to a hatch.
            able = [side for side in at_pot if side in with_hatch or (can_pass and with_hatch)]
        bringers = [side for side in able if dispenser in reaches[side].tiles]
        if item == DISH:
            bringers = [side for side in bringers if side in with_hatch] or bringers

        if len(bringers) == len(_SIDES):
            duties[:, item] = SHARED
        elif bringers:
            duties[:, item] = OTHERS
            duties[bringers, item] = OWN
        elif supplier is not None and dispenser in reaches[supplier].tiles and 1 - supplier in able:
            duties[:, item] = RECEIVED
            duties[supplier, item] = SUPPLIED

    ingredients = {item for item in (ONION, TOMATO) if duties[:, item].any()}
    soup = best_soup(layout, automatic, (0, 0), ingredients)
    value = -math.inf if soup is None else float(layout.values[soup])
    soup_is_passed = any(duties[side, DISH] in (OWN, RECEIVED) for side in _SIDES if side not in with_hatch)
    return PotWork(pot, duties, ingredients, value, soup_is_passed)


def _nearest_to_a_hatch(layout: Layout, counters: list[int]) -> int:
    positions = np.stack(np.divmod(counters, layout.height), axis=1)
    hatches = np.stack(np.divmod(layout.cells_of(codes.SERVING), layout.height), axis=1)
    distances = np.abs(positions[:, None] - hatches).sum(axis=2).min(axis=1)
    return counters[distances.argmin()]
