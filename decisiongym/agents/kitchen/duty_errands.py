"""What a cook with no set job does next, in a kitchen that forgives no waste.

It fetches only what a pot lacks and nobody is bringing, and hands over only what a counter has room for. So it never
holds something that it cannot be rid of. Each station gets a rank, and the cook walks to the nearest of the best rank.
"""

import numpy as np

from decisiongym.agents.kitchen.duties import DUTY_COUNT, NOBODYS, OTHERS, OWN, RECEIVED, SHARED, SUPPLIED
from decisiongym.agents.kitchen.errands import NOWHERE, SOON
from decisiongym.agents.kitchen.plan import START, Plan
from decisiongym.agents.kitchen.scene import DETOUR, INFINITE, Scene, is_started, item_at, pot_need, time_left
from decisiongym.agents.kitchen.style import ANY_PLACE, StyleRecord
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, INTERACT, NOTHING, ONION, SOUP, STAY
from decisiongym.envs.kitchen.rules import dispensed_item

_RANK = 1 << 20  # More than any path costs.
# The order of errands with empty hands. They are two ranks apart, since a dispenser comes one after a counter.
_FINISH_SOUP, _FETCH_DUE_DISH, _FETCH_SUPPLY, _FETCH_INGREDIENT, _FETCH_EARLY_DISH, _CLEAR_COUNTER = range(
    0, 12 * _RANK, 2 * _RANK
)
# The order of places for the item in hand. ``_count_work`` relies on own pots coming before shared ones.
_HANDOVER, _OWN_POT, _SHARED_POT, _SPARE_COUNTER, _ANY_COUNTER = range(0, 5 * _RANK, _RANK)


@kernel
def duty_action(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> int:
    """Return the first action on the path to the station where the cook is most needed."""
    _count_needs(plan, style, observation, scene)
    _count_work(plan, style, observation, scene)
    target = NOWHERE
    least_cost = INFINITE
    for station in plan.stations[: plan.station_count]:
        cell = int64(station)
        if scene.held == NOTHING:
            cost = _cost_with_empty_hands(plan, style, observation, scene, cell)
        else:
            cost = _cost_with_item(plan, style, observation, scene, cell)
        if scene.costs[cell] + cost < least_cost:
            target = cell
            least_cost = scene.costs[cell] + cost
    if target == NOWHERE:
        return STAY
    action = scene.first_moves[target]
    return STAY if action == INTERACT and time_left(observation, target) > 0 else action


@kernel
def _duty(plan: Plan, style: StyleRecord, pot: int, item: int) -> int:
    """Return the cook's duty for one item at a pot. It has none at a pot that its style avoids."""
    duty = int64(plan.duties[pot, item])
    return duty if duty == OTHERS or plan.pot_allowed[style.pot, pot] else NOBODYS


@kernel
def _need(plan: Plan, observation: np.ndarray, pot: int, item: int) -> int:
    """Return how many of an item a pot lacks. One that has been started lacks a dish."""
    return int64(is_started(observation, pot)) if item == DISH else pot_need(plan, observation, pot, item)


@kernel
def _count_needs(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> None:
    for item in range(ONION, DISH + 1):
        for duty in range(DUTY_COUNT):
            scene.needed[duty, item] = 0
        for station in plan.pots[: plan.pot_count]:
            pot = int64(station)
            scene.needed[_duty(plan, style, pot, item), item] += _need(plan, observation, pot, item)


@kernel
def _count_work(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> None:
    """Work out what the cook should yet bring and hand over, and whether the counters have room."""
    for item in range(ONION, DISH + 1):
        # The other cook serves its own pots first, so its item goes to a shared one only if those lack none.
        helps = scene.needed[OTHERS, item] == 0 and _other_brings(plan, observation, scene, item)
        shared = max(scene.needed[SHARED, item] - int64(helps), 0)
        scene.to_bring[item] = scene.needed[OWN, item] + scene.needed[RECEIVED, item] + shared
        scene.to_supply[item] = scene.needed[SUPPLIED, item] - int64(scene.other_held == item)
        scene.surplus[item] = -scene.needed[SUPPLIED, item] - scene.needed[RECEIVED, item]

    scene.can_supply = False
    scene.can_put_away = False
    supplies_have_room = not plan.has_supplies
    soups_have_room = not plan.has_soup_counters
    for station in plan.stations[: plan.station_count]:
        cell = int64(station)
        if plan.tiles[cell] != codes.COUNTER:
            continue
        lying = item_at(observation, cell)
        if lying == NOTHING:
            is_kept_for_soup = plan.is_soup_counter[cell] and scene.other_held == SOUP and scene.reaches_hatch
            scene.can_supply |= plan.is_handover[style.counter, cell] != 0 and not is_kept_for_soup
            scene.can_put_away |= plan.is_spare[cell] != 0 and scene.costs[cell] < INFINITE
            supplies_have_room |= plan.is_handover[ANY_PLACE, cell] != 0
            soups_have_room |= plan.is_soup_counter[cell] != 0
        elif lying != SOUP:
            if plan.is_handover[style.counter, cell] or scene.costs[cell] == INFINITE:
                scene.to_supply[lying] -= 1
            if not plan.is_spare[cell]:
                scene.surplus[lying] += 1
    scene.is_clogged = not (supplies_have_room and soups_have_room)


@kernel
def _other_brings(plan: Plan, observation: np.ndarray, scene: Scene, item: int) -> bool:
    """Whether the other cook holds this item, or has the first turn at taking it.

    Two cooks may take the last item in the same step. Where one too many could not be put down, they take turns.
    """
    if scene.other_held != NOTHING or not plan.lacks_counters or scene.other_cell > scene.cell:
        return scene.other_held == item
    return _offered_item(plan, observation, scene.other_cell + plan.offsets[scene.other_facing]) == item


@kernel
def _offered_item(plan: Plan, observation: np.ndarray, cell: int) -> int:
    """Return the item that empty hands would take from a cell."""
    tile = int64(plan.tiles[cell])
    if codes.ONIONS <= tile <= codes.DISHES:
        return dispensed_item(tile)
    return item_at(observation, cell) if tile == codes.COUNTER else NOTHING


@kernel
def _cost_with_empty_hands(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene, cell: int) -> int:
    if plan.tiles[cell] == codes.POT:
        is_cooks_to_start = plan.pot_allowed[style.pot, cell] and not plan.automatic
        return _FINISH_SOUP if is_cooks_to_start and pot_need(plan, observation, cell, int64(START)) else INFINITE
    item = _offered_item(plan, observation, cell)
    if item == NOTHING:
        return INFINITE
    if item == SOUP:
        is_to_hand_over = plan.has_soup_counters and plan.is_spare[cell]
        return _FINISH_SOUP if scene.reaches_hatch or is_to_hand_over else INFINITE

    is_supply = scene.to_supply[item] > 0 and scene.can_supply
    rank = _FETCH_SUPPLY if is_supply else _FETCH_INGREDIENT
    if item == DISH:
        rank = _FETCH_DUE_DISH if scene.soonest <= SOON else _FETCH_EARLY_DISH
    is_wanted = scene.to_bring[item] > 0 or is_supply
    if plan.tiles[cell] != codes.COUNTER:
        return rank + _RANK if is_wanted else INFINITE
    if plan.is_spare[cell]:
        return rank if is_wanted else INFINITE
    is_overlooked = plan.is_handover[ANY_PLACE, cell] and not plan.is_handover[style.counter, cell]
    is_for_other = scene.needed[SUPPLIED, item] > 0 and plan.is_handover[ANY_PLACE, cell]
    if scene.to_bring[item] > 0 and not is_overlooked and not is_for_other:
        return rank
    is_in_the_way = scene.is_clogged and (scene.surplus[item] > 0 or not plan.is_handover[ANY_PLACE, cell])
    return _CLEAR_COUNTER if is_in_the_way and scene.can_put_away else INFINITE


@kernel
def _cost_with_item(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene, cell: int) -> int:
    tile = plan.tiles[cell]
    held = scene.held
    is_free_counter = tile == codes.COUNTER and item_at(observation, cell) == NOTHING
    if held == SOUP:
        if scene.reaches_hatch or not is_free_counter:
            return 0 if tile == codes.SERVING else INFINITE
        if plan.has_soup_counters:
            return _HANDOVER if plan.is_soup_counter[cell] else INFINITE
        return _HANDOVER if plan.is_handover[ANY_PLACE, cell] else _ANY_COUNTER  # It began the episode with this soup.
    if tile == codes.POT:
        duty = _duty(plan, style, cell, held)
        need = _need(plan, observation, cell, held)
        if need == 0 or duty in (NOBODYS, OTHERS, SUPPLIED):
            return INFINITE
        rank = _SHARED_POT if duty == SHARED else _OWN_POT
        return rank + (time_left(observation, cell) if held == DISH else DETOUR * need)  # The fullest comes first.
    if not is_free_counter:
        return INFINITE
    if plan.is_handover[style.counter, cell] and scene.to_supply[held] > 0:
        return _HANDOVER
    if plan.is_spare[cell]:
        return _SPARE_COUNTER
    return INFINITE if plan.is_soup_counter[cell] else _ANY_COUNTER
