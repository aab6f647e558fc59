"""A scripted cook's choice of action, from the lossless encoding."""

from typing import Any

import numpy as np

from decisiongym.agents.kitchen.plan import START, Plan
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.streams import draw
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen import observations as channels
from decisiongym.envs.kitchen.codes import DISH, INTERACT, NOTHING, ONION, SOUP, STAY, TOMATO
from decisiongym.envs.kitchen.layout import MOST_CELLS

JOBS = ("any", "fill", "serve", "pass", "take")
_ANY, _FILL, _SERVE, _PASS, _TAKE = range(len(JOBS))
STYLE = np.dtype(
    [(name, np.int64) for name in ("job", "pot", "route", "counter")] + [("idle", float), ("noise", float)]
)
AIM, LAST_CELL, RETREATING, NOTES = range(4)
"""What a cook remembers of the last step: the floor cell that it tried to enter, where it stood, and if it gave way."""

_WAYS, _NOWHERE, _FAR = 4, 0, 1 << 30  # Cell 0 is a corner, which no cook can use.
_DETOUR = 5  # The steps that a cook adds to its way to avoid the other.
_SOON = 6  # Ticks. A cook with both jobs fetches a dish once a pot is this near to ready.
_GIVE_WAY = 0.6  # The chance that a blocked cook does not push on. Below 1, so that two alike do not dance for ever.
_HESITATE = 0.5  # The chance that it waits before it turns back, for the same reason.
_RETREAT = 0.6  # The chance that it gives way for one more step while the other follows, which clears a corridor.
# What a cook may want to do next.
_FETCH, _TO_POT, _TO_PASS, _PUT_AWAY, _TO_HATCH, _TO_START, _WAIT = range(7)

SCENE = np.dtype(
    [
        *[(name, np.int64) for name in ("cell", "facing", "held", "other", "other_facing", "other_held")],
        ("costs", np.int64, (MOST_CELLS,)),  # Of walking to a floor cell, or of coming to face a station.
        ("first_moves", np.int64, (MOST_CELLS,)),
        ("queue", np.int64, (MOST_CELLS,)),
        ("queued", np.uint8, (MOST_CELLS,)),
        ("missing", np.int64, (DISH + 1,)),  # The onions, tomatoes and dishes that the cook's pots lack.
        ("soonest", np.int64),  # Ticks until one of them is ready.
        ("to_start", np.bool_),
        ("reaches_pot", np.bool_),
        ("reaches_hatch", np.bool_),
        ("reaches_ingredients", np.bool_),
        ("soup_waits", np.bool_),
    ],
    align=True,
)


@kernel
def _item_at(seen: np.ndarray, cell: int) -> int:
    """On a counter or in a cook's hands. Every soup is SOUP."""
    at = seen[cell]
    loose = ONION * at[channels.LOOSE_ONION] + TOMATO * at[channels.LOOSE_TOMATO] + DISH * at[channels.LOOSE_DISH]
    return int64(SOUP if at[channels.SOUP_DONE] else loose)


@kernel
def _is_started(seen: np.ndarray, pot: int) -> bool:
    return seen[pot, channels.SOUP_ONIONS] + seen[pot, channels.SOUP_TOMATOES] > 0


@kernel
def _need(plan: Plan, seen: np.ndarray, pot: int, what: int) -> int:
    if _is_started(seen, pot):
        return 0
    onions, tomatoes = seen[pot, channels.IDLE_ONIONS], seen[pot, channels.IDLE_TOMATOES]
    return plan.needs[min(onions, codes.POT_SIZE), min(tomatoes, codes.POT_SIZE), what]


@kernel
def _find_cooks(plan: Plan, seen: np.ndarray, scene: Any) -> None:
    scene.cell, scene.other, scene.facing, scene.other_facing = plan.floor[0], plan.floor[-1], 0, 0
    for cell in plan.floor:
        for way in range(_WAYS):
            if seen[cell, channels.FACINGS + way]:
                scene.cell, scene.facing = cell, way
            if seen[cell, channels.FACINGS + _WAYS + way]:
                scene.other, scene.other_facing = cell, way
    scene.held, scene.other_held = _item_at(seen, scene.cell), _item_at(seen, scene.other)


@kernel
def _find_ways(plan: Plan, style: Any, scene: Any) -> None:
    """The cheapest way to every cell, by Bellman and Ford's method with a queue."""
    for cell in range(len(plan.tiles)):
        scene.costs[cell] = _FAR
    scene.costs[scene.cell], scene.queue[0] = 0, scene.cell
    taken, added = 0, 1
    while taken < added:
        cell = scene.queue[taken % MOST_CELLS]
        scene.queued[cell] = False
        taken += 1
        for way in range(_WAYS):
            ahead, cost, move = cell + plan.offsets[way], scene.costs[cell] + 1, way
            is_floor = plan.tiles[ahead] == codes.FLOOR
            if is_floor:
                cost += plan.step_costs[style.route, cell, way] - 1 + _DETOUR * (ahead == scene.other)
            elif cell == scene.cell and way == scene.facing:
                cost, move = 0, INTERACT
            if cost < scene.costs[ahead]:
                scene.costs[ahead] = cost
                scene.first_moves[ahead] = move if cell == scene.cell else scene.first_moves[cell]
                if is_floor and not scene.queued[ahead]:
                    scene.queue[added % MOST_CELLS], scene.queued[ahead] = ahead, True
                    added += 1


@kernel
def _take_stock(plan: Plan, style: Any, seen: np.ndarray, scene: Any) -> None:
    scene.reaches_pot = scene.reaches_hatch = scene.soup_waits = scene.to_start = False
    scene.missing[ONION] = scene.missing[TOMATO] = scene.missing[DISH] = 0
    scene.soonest = _FAR
    for pot in plan.pots:
        if plan.pot_allowed[style.pot, pot]:
            scene.reaches_pot |= scene.costs[pot] < _FAR
            for item in range(ONION, TOMATO + 1):
                scene.missing[item] += _need(plan, seen, pot, item)
            scene.to_start |= _need(plan, seen, pot, int64(START)) > 0 and not plan.automatic
            if _is_started(seen, pot):
                scene.missing[DISH] += 1
                scene.soonest = min(scene.soonest, int64(seen[pot, channels.TIME_LEFT]))
    scene.reaches_ingredients = scene.reaches_pot  # By the other's hands, if not from a crate.
    for cell in plan.stations:
        if scene.costs[cell] < _FAR:
            scene.reaches_ingredients |= codes.ONIONS <= plan.tiles[cell] <= codes.TOMATOES
            scene.reaches_hatch |= plan.tiles[cell] == codes.SERVING
            scene.soup_waits |= plan.tiles[cell] == codes.COUNTER and _item_at(seen, cell) == SOUP


@kernel
def _next_item(plan: Plan, style: Any, seen: np.ndarray, scene: Any, job: int) -> int:
    """What empty hands should fetch, given what is already on its way to the pots."""
    if ONION <= scene.other_held <= DISH:
        scene.missing[scene.other_held] -= 1
    if not scene.reaches_pot:
        for cell in plan.stations:
            if plan.passes[style.counter, cell] and ONION <= _item_at(seen, cell) <= DISH:
                scene.missing[_item_at(seen, cell)] -= 1
    ingredient = ONION if scene.missing[ONION] >= scene.missing[TOMATO] else TOMATO
    if scene.missing[ingredient] <= 0:
        ingredient = ONION if plan.needs[0, 0, ONION] else TOMATO
    if not scene.reaches_ingredients:
        return DISH if scene.missing[DISH] > 0 else NOTHING
    if job == _SERVE:
        return DISH
    if job == _FILL or job == _PASS:  # noqa: SIM109
        return ingredient
    if scene.missing[DISH] > 0 and (scene.soonest <= _SOON or scene.missing[ingredient] <= 0):
        return DISH
    return ingredient if scene.missing[ingredient] > 0 or scene.other_held == DISH else NOTHING


@kernel
def _choose_errand(plan: Plan, style: Any, seen: np.ndarray, scene: Any) -> tuple[int, int]:
    """The errand, and the item that it is about."""
    job, held = _ANY if plan.divided else style.job, scene.held
    fills, serves = job != _SERVE, job != _FILL and job != _PASS
    if held == SOUP:
        return (_TO_HATCH if scene.reaches_hatch else _TO_PASS), held
    if held == NOTHING:
        if scene.to_start and scene.reaches_pot:
            return _TO_START, held
        if scene.soup_waits and scene.reaches_hatch and serves:
            return _FETCH, int64(SOUP)
        wanted = _next_item(plan, style, seen, scene, job)
        return (_FETCH if wanted != NOTHING else _WAIT), wanted
    if not (serves if held == DISH else fills):
        return _PUT_AWAY, held
    if job == _PASS:
        return _TO_PASS, held
    if scene.missing[held] > 0:
        return (_TO_POT if scene.reaches_pot else _TO_PASS), held
    # Nothing needs what it holds. It frees its hands when the pots wait for something that nobody is bringing.
    if held == DISH:
        neglected = fills and not ONION <= scene.other_held <= TOMATO
    else:
        other_ingredient = scene.missing[ONION + TOMATO - held] > 0
        neglected = other_ingredient or (serves and scene.soonest <= _SOON and scene.other_held != DISH)
    return (_PUT_AWAY if neglected or scene.to_start else _WAIT), held


@kernel
def _appeal(plan: Plan, style: Any, seen: np.ndarray, scene: Any, errand: int, item: int, cell: int) -> int:
    """What is added to the cost of a station for this errand; _FAR if it is of no use."""
    tile, is_pass = plan.tiles[cell], plan.passes[0, cell]
    if tile == codes.COUNTER:
        lying = _item_at(seen, cell)
        if errand == _FETCH and lying == item:
            # What lies on a pass is for the other cook if this one put it there, and is overlooked on the wrong pass.
            gives = not scene.reaches_pot or (style.job == _PASS and not plan.divided)
            return 0 if not is_pass or item == SOUP or (plan.passes[style.counter, cell] and not gives) else _FAR
        if lying == NOTHING and errand == _PUT_AWAY:
            return _DETOUR * is_pass
        return 0 if lying == NOTHING and errand == _TO_PASS and plan.passes[style.counter, cell] else _FAR
    if tile == codes.POT:
        if not plan.pot_allowed[style.pot, cell]:
            return _FAR
        if errand == _TO_POT and item == DISH:
            return int64(seen[cell, channels.TIME_LEFT]) if _is_started(seen, cell) else _FAR
        if errand == _TO_POT or errand == _TO_START:  # noqa: SIM109
            need = _need(plan, seen, cell, item if errand == _TO_POT else START)
            return _DETOUR * need if need else _FAR  # The fullest pot comes first.
        return _FAR
    if tile == codes.SERVING:
        return 0 if errand == _TO_HATCH else _FAR
    if style.job == _TAKE and not plan.divided and tile != codes.DISHES:
        return _FAR
    return 1 if errand == _FETCH and item == ONION + tile - codes.ONIONS else _FAR


@kernel
def _step_aside(plan: Plan, style: Any, scene: Any, avoided: int, chance: float) -> int:
    """A move to a free cell, the cook's way round if there is one. From a dead end it pushes back instead."""
    best, least = STAY, _FAR
    for turn in range(_WAYS):
        way = (turn + int(chance * _WAYS)) % _WAYS
        ahead, cost = scene.cell + plan.offsets[way], plan.step_costs[style.route, scene.cell, way]
        cost += _FAR // 2 * (ahead == scene.other)
        if plan.tiles[ahead] == codes.FLOOR and ahead != avoided and cost < least:
            best, least = way, cost
    return best


@kernel
def _run_errand(plan: Plan, style: Any, seen: np.ndarray, scene: Any) -> int:
    _take_stock(plan, style, seen, scene)
    errand, item = _choose_errand(plan, style, seen, scene)
    target, least = _NOWHERE, _FAR
    for cell in plan.stations:
        cost = scene.costs[cell] + _appeal(plan, style, seen, scene, errand, item, cell)
        if cost < least:
            target, least = cell, cost
    action = STAY if target == _NOWHERE else scene.first_moves[target]
    return STAY if action == INTERACT and errand == _TO_POT and seen[target, channels.TIME_LEFT] > 0 else action


@kernel
def _mind_the_other(plan: Plan, style: Any, scene: Any, action: int, notes: np.ndarray, draws: Any) -> int:
    """The action, or another that gets two cooks past each other."""
    ahead = scene.cell + plan.offsets[action] if action < STAY else scene.cell
    pushed = scene.other + plan.offsets[scene.other_facing] == scene.cell
    blocked = ahead == notes[AIM] and notes[LAST_CELL] == scene.cell and action == scene.facing
    turns_back = ahead == notes[LAST_CELL] != scene.cell
    retreats = notes[RETREATING] and (turns_back or action == STAY) and draws[1] < _RETREAT
    notes[RETREATING] = retreats or (pushed and (blocked or action == STAY) and draws[1] < _GIVE_WAY)
    if notes[RETREATING]:
        return _step_aside(plan, style, scene, notes[LAST_CELL] if retreats else ahead, draws[2])
    if (blocked and ahead != scene.other and draws[1] < _GIVE_WAY) or (turns_back and draws[2] < _HESITATE):
        return STAY
    return action


def choose_actions(
    plan: Plan,
    styles: np.ndarray,
    observations: np.ndarray,
    episode_start: np.ndarray,
    streams: np.ndarray,
    notes: np.ndarray,
    scratch: np.ndarray,
    actions: np.ndarray,
) -> None:
    """One action for each row of ``observations``, which are (rows, cells, channels).

    ``styles`` has one entry, or one for each row.
    """
    scene = scratch[0]
    for row in range(len(actions)):
        style, seen = styles[row % len(styles)], observations[row]
        if episode_start[row]:
            notes[row, AIM] = notes[row, LAST_CELL] = notes[row, RETREATING] = 0
        # For idling and noise, for giving way, and for a random action.
        draws = draw(streams[row]), draw(streams[row]), draw(streams[row])
        _find_cooks(plan, seen, scene)
        _find_ways(plan, style, scene)
        action = _mind_the_other(plan, style, scene, _run_errand(plan, style, seen, scene), notes[row], draws)
        if draws[0] < style.idle + style.noise:
            action = STAY if draws[0] < style.idle else int(draws[2] * (INTERACT + 1))
        ahead = scene.cell + plan.offsets[min(action, _WAYS - 1)]
        actions[row], notes[row, LAST_CELL] = action, scene.cell
        notes[row, AIM] = ahead if action < STAY and plan.tiles[ahead] == codes.FLOOR else _NOWHERE
