"""What a scripted cook does next, and at which station."""

import numpy as np

from decisiongym.agents.kitchen.plan import START, Plan
from decisiongym.agents.kitchen.scene import DETOUR, INFINITE, Scene, is_started, item_at, pot_need, time_left
from decisiongym.agents.kitchen.style import ANY_JOB, ANY_PLACE, FILL, PASS, SERVE, TAKE, StyleRecord
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DISH, INTERACT, NOTHING, ONION, SOUP, STAY, TOMATO
from decisiongym.envs.kitchen.rules import dispensed_item

NOWHERE = 0
"""Stands for no cell. Cell 0 is a corner, which no cook can use."""
SOON = 6
"""In ticks. A cook that both fills and serves fetches a dish once a pot is this near to ready."""

# The errands. Each is about one item: the one to fetch, or the one in hand.
_FETCH, _TAKE_TO_POT, _HAND_OVER, _PUT_AWAY, _DELIVER, _START_POT, _WAIT = range(7)


@kernel
def errand_action(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> int:
    """Choose an errand, and return the first action on the path to the station that is cheapest for it."""
    errand, item = _choose_errand(plan, style, observation, scene)
    if errand == _WAIT:
        return STAY
    target = NOWHERE
    least_cost = INFINITE
    for cell in plan.stations[: plan.station_count]:
        if scene.costs[cell] >= least_cost:
            continue
        cost = scene.costs[cell] + _station_cost(plan, style, observation, scene, errand, item, cell)
        if cost < least_cost:
            target = cell
            least_cost = cost
    if target == NOWHERE:
        return STAY
    action = scene.first_moves[target]
    waits_for_soup = action == INTERACT and errand == _TAKE_TO_POT and time_left(observation, target) > 0
    return STAY if waits_for_soup else action


@kernel
def job_of(plan: Plan, style: StyleRecord) -> int:
    """Return the job that the cook keeps to in this kitchen."""
    return ANY_JOB if plan.divided else style.job


@kernel
def _fills(job: int) -> bool:
    return job != SERVE


@kernel
def _serves(job: int) -> bool:
    return job != FILL and job != PASS


@kernel
def _choose_errand(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> tuple[int, int]:
    """Return the errand, and the item that it is about."""
    job = job_of(plan, style)
    if scene.held != NOTHING:
        return _errand_with_item(scene, job), scene.held
    if scene.pot_to_start and scene.reaches_pot:
        return _START_POT, scene.held
    if scene.soup_waits and scene.reaches_hatch and _serves(job):
        return _FETCH, int64(SOUP)
    _discount_items_under_way(plan, style, observation, scene)
    wanted = _item_to_fetch(plan, scene, job)
    return (_WAIT if wanted == NOTHING else _FETCH), wanted


@kernel
def _errand_with_item(scene: Scene, job: int) -> int:
    held = scene.held
    if held == SOUP:
        return _DELIVER if scene.reaches_hatch else _HAND_OVER
    suits_job = _serves(job) if held == DISH else _fills(job)
    if not suits_job:
        return _PUT_AWAY
    if job == PASS:
        return _HAND_OVER
    if scene.missing[held] > 0:
        return _TAKE_TO_POT if scene.reaches_pot else _HAND_OVER
    return _PUT_AWAY if scene.pot_to_start or _pots_are_neglected(scene, job) else _WAIT


@kernel
def _pots_are_neglected(scene: Scene, job: int) -> bool:
    """Whether the pots, which do not need the item in hand, wait for another that the cook could bring."""
    if scene.held == DISH:
        other_has_ingredient = ONION <= scene.other_held <= TOMATO
        return _fills(job) and not other_has_ingredient
    other_ingredient = TOMATO if scene.held == ONION else ONION
    dish_is_due = _serves(job) and scene.soonest <= SOON and scene.other_held != DISH
    return scene.missing[other_ingredient] > 0 or dish_is_due


@kernel
def _discount_items_under_way(plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene) -> None:
    """The pots do not miss what the other cook holds, nor what a cook without a pot has already handed over."""
    if ONION <= scene.other_held <= DISH:
        scene.missing[scene.other_held] -= 1
    if scene.reaches_pot:
        return
    for cell in plan.stations[: plan.station_count]:
        if plan.is_handover[style.counter, cell]:
            item = item_at(observation, cell)
            if ONION <= item <= DISH:
                scene.missing[item] -= 1


@kernel
def _item_to_fetch(plan: Plan, scene: Scene, job: int) -> int:
    ingredient = ONION if scene.missing[ONION] >= scene.missing[TOMATO] else TOMATO
    if scene.missing[ingredient] <= 0:
        ingredient = ONION if plan.begins_with_onion else TOMATO  # What the next empty pot will need.
    needs_ingredient = scene.missing[ingredient] > 0
    needs_dish = scene.missing[DISH] > 0
    if not scene.reaches_ingredients:
        return DISH if needs_dish else NOTHING
    if not _fills(job):
        return DISH
    if not _serves(job):
        return ingredient
    if needs_dish and (scene.soonest <= SOON or not needs_ingredient):
        return DISH
    return ingredient if needs_ingredient or scene.other_held == DISH else NOTHING


@kernel
def _station_cost(
    plan: Plan, style: StyleRecord, observation: np.ndarray, scene: Scene, errand: int, item: int, cell: int
) -> int:
    """Return what is added to the cost of the path to a station, or ``INFINITE`` if it is of no use for the errand."""
    tile = plan.tiles[cell]
    if tile == codes.COUNTER:
        return _counter_cost(plan, style, scene, errand, item, cell, item_at(observation, cell))
    if tile == codes.POT:
        return _pot_cost(plan, style, observation, errand, item, cell)
    if tile == codes.SERVING:
        return 0 if errand == _DELIVER else INFINITE
    if job_of(plan, style) == TAKE and tile != codes.DISHES:
        return INFINITE
    # A dispenser costs 1, so that an item on a counter as near is taken first.
    return 1 if errand == _FETCH and item == dispensed_item(tile) else INFINITE


@kernel
def _counter_cost(plan: Plan, style: StyleRecord, scene: Scene, errand: int, item: int, cell: int, lying: int) -> int:
    if errand == _FETCH and lying == item:
        if item == SOUP or not plan.is_handover[ANY_PLACE, cell]:
            return 0
        # A cook that hands things over leaves them for the other, and any cook overlooks counters that are not its own.
        hands_over = not scene.reaches_pot or job_of(plan, style) == PASS
        return 0 if plan.is_handover[style.counter, cell] and not hands_over else INFINITE
    if errand == _PUT_AWAY and lying == NOTHING:
        return DETOUR if plan.is_handover[ANY_PLACE, cell] else 0
    if errand == _HAND_OVER and lying == NOTHING and plan.is_handover[style.counter, cell]:
        return 0
    return INFINITE


@kernel
def _pot_cost(plan: Plan, style: StyleRecord, observation: np.ndarray, errand: int, item: int, cell: int) -> int:
    if not plan.pot_allowed[style.pot, cell]:
        return INFINITE
    if errand == _START_POT:
        need = pot_need(plan, observation, cell, int64(START))
    elif errand != _TAKE_TO_POT:
        return INFINITE
    elif item == DISH:
        return time_left(observation, cell) if is_started(observation, cell) else INFINITE
    else:
        need = pot_need(plan, observation, cell, item)
    return DETOUR * need if need else INFINITE  # The fullest pot comes first.
