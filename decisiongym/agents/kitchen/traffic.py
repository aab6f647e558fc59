"""How a scripted cook gets past the other, from what it remembers of its last step."""

import numpy as np

from decisiongym.agents.kitchen.errands import NOWHERE
from decisiongym.agents.kitchen.floor import NO_JUNCTION
from decisiongym.agents.kitchen.plan import Plan
from decisiongym.agents.kitchen.scene import INFINITE, Scene, time_left
from decisiongym.agents.kitchen.style import StyleRecord
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DIRECTION_COUNT, DISH, STAY

# What a cook remembers of its last step: the floor cell that it tried to enter, where it stood, and if it gave way.
_TRIED_CELL, _LAST_CELL, _GAVE_WAY = range(3)
LAST_STEP_SIZE = 3

_GIVE_WAY = 0.6  # The chance that a blocked cook does not push on. Below 1, so that two alike do not dance for ever.
_HESITATE = 0.5  # The chance that it waits before it turns back, for the same reason.
_RETREAT = 0.6  # The chance that it gives way for one more step while the other follows, which clears a corridor.
_FALTER = 0.15  # On a narrow floor, the chance that it waits before it turns back, which it often must.
_YIELD = 0.9  # There, the chance that the cook with less to lose backs off. The other does with the rest.


@kernel
def _cell_ahead(plan: Plan, scene: Scene, action: int) -> int:
    """Return the cell towards which a move leads. For any other action it is the cook's own."""
    return scene.cell + plan.offsets[action] if action < STAY else scene.cell


@kernel
def avoid_other_cook(
    plan: Plan,
    style: StyleRecord,
    scene: Scene,
    action: int,
    last_step: np.ndarray,
    give_way_draw: float,
    action_draw: float,
) -> int:
    """Return the action, or another that gets the two cooks past each other."""
    ahead = _cell_ahead(plan, scene, action)
    last_cell = last_step[_LAST_CELL]
    is_faced = scene.other_cell + plan.offsets[scene.other_facing] == scene.cell
    is_blocked = ahead == last_step[_TRIED_CELL] and last_cell == scene.cell and action == scene.facing
    turns_back = ahead == last_cell and last_cell != scene.cell

    retreats = last_step[_GAVE_WAY] != 0 and (turns_back or action == STAY) and give_way_draw < _RETREAT
    gives_way = is_faced and (is_blocked or action == STAY) and give_way_draw < _GIVE_WAY
    last_step[_GAVE_WAY] = retreats or gives_way
    if retreats or gives_way:
        avoided = last_cell if retreats else ahead
        return _step_aside(plan, style, scene, avoided, action_draw)
    if is_blocked and ahead != scene.other_cell and give_way_draw < _GIVE_WAY:
        return STAY  # Both cooks want the same free cell.
    if turns_back and action_draw < _HESITATE:
        return STAY
    return action


@kernel
def pass_in_narrows(
    plan: Plan,
    observation: np.ndarray,
    scene: Scene,
    action: int,
    last_step: np.ndarray,
    give_way_draw: float,
    action_draw: float,
) -> int:
    """Return the action, or another that gets the two cooks past each other on a narrow floor.

    A cook that gives way backs off for as long as the other follows. One with nothing to do leaves a dead end.
    """
    waits_for_soup = scene.held == DISH and time_left(observation, _cell_ahead(plan, scene, scene.facing)) > 0
    is_idle = action == STAY
    if is_idle and not waits_for_soup:
        action = _way_out(plan, scene)
    ahead = _cell_ahead(plan, scene, action)
    last_cell = last_step[_LAST_CELL]
    is_in_the_way = action == STAY or ahead == scene.other_cell
    is_faced = scene.other_cell + plan.offsets[scene.other_facing] == scene.cell
    is_followed = last_step[_GAVE_WAY] != 0 and scene.other_cell == last_cell

    gives_way = is_in_the_way and is_faced and give_way_draw < _chance_to_yield(plan, scene, action)
    last_step[_GAVE_WAY] = is_followed or gives_way
    if is_in_the_way and (is_followed or gives_way):
        return _back_off(plan, scene, action, action_draw)
    is_blocked = ahead == last_step[_TRIED_CELL] and last_cell == scene.cell
    wants_same_cell = is_blocked and ahead != scene.other_cell
    turns_back = ahead == last_cell and last_cell != scene.cell
    hesitates = (wants_same_cell and action_draw < _HESITATE) or (turns_back and action_draw < _FALTER)
    return STAY if hesitates else action


@kernel
def _opposite(move: int) -> int:
    return move ^ 1  # North and south are 0 and 1, and east and west are 2 and 3.


@kernel
def _chance_to_yield(plan: Plan, scene: Scene, action: int) -> float:
    """Of two cooks face to face, one that stands still has less to lose, and otherwise the nearer to a junction."""
    if action == STAY:
        return _YIELD
    own_distance = plan.junction_distances[scene.cell, _opposite(scene.other_facing)]
    other_distance = plan.junction_distances[scene.other_cell, scene.other_facing]
    if own_distance == other_distance:
        return 0.5
    return _YIELD if own_distance < other_distance else 1 - _YIELD


@kernel
def _way_out(plan: Plan, scene: Scene) -> int:
    """Return the move that leads from a dead end towards a junction, or ``STAY`` anywhere else."""
    for move in range(DIRECTION_COUNT):
        ahead = scene.cell + plan.offsets[move]
        is_dead_end = plan.junction_distances[scene.cell, move] == NO_JUNCTION
        if is_dead_end and plan.junction_distances[ahead, _opposite(move)] < NO_JUNCTION:
            return move
    return STAY


@kernel
def _back_off(plan: Plan, scene: Scene, action: int, action_draw: float) -> int:
    """Return a move to any free cell, or the action if there is none."""
    first_move = int(action_draw * DIRECTION_COUNT)
    for turn in range(DIRECTION_COUNT):
        move = (first_move + turn) % DIRECTION_COUNT
        ahead = scene.cell + plan.offsets[move]
        if plan.tiles[ahead] == codes.FLOOR and ahead != scene.other_cell:
            return move
    return action


@kernel
def _step_aside(plan: Plan, style: StyleRecord, scene: Scene, avoided: int, action_draw: float) -> int:
    """Return a move to a free cell, along the cook's route if one is. From a dead end it pushes back instead."""
    first_move = int(action_draw * DIRECTION_COUNT)  # It breaks ties.
    best_action = STAY
    least_cost = INFINITE
    for turn in range(DIRECTION_COUNT):
        move = (first_move + turn) % DIRECTION_COUNT
        ahead = scene.cell + plan.offsets[move]
        cost = int64(plan.step_costs[style.route, scene.cell, move])
        if ahead == scene.other_cell:
            cost += INFINITE // 2
        if plan.tiles[ahead] == codes.FLOOR and ahead != avoided and cost < least_cost:
            best_action = move
            least_cost = cost
    return best_action


@kernel
def forget(last_step: np.ndarray) -> None:
    """Clear the memory for a new episode."""
    last_step[_TRIED_CELL] = NOWHERE
    last_step[_LAST_CELL] = NOWHERE
    last_step[_GAVE_WAY] = False


@kernel
def remember(plan: Plan, scene: Scene, action: int, last_step: np.ndarray) -> None:
    """Note where the cook stands, and which cell its action tries to enter."""
    ahead = _cell_ahead(plan, scene, action)
    tries_to_walk = action < STAY and plan.tiles[ahead] == codes.FLOOR
    last_step[_TRIED_CELL] = ahead if tries_to_walk else NOWHERE
    last_step[_LAST_CELL] = scene.cell
