"""A scripted cook's choice of action: its errand, changed to get past the other cook, and then by chance."""

import numpy as np

from decisiongym.agents.kitchen.errands import NOWHERE, errand_action
from decisiongym.agents.kitchen.plan import Plan
from decisiongym.agents.kitchen.scene import INFINITE, Scene, read_scene
from decisiongym.agents.kitchen.style import StyleRecord
from decisiongym.core.jit.kernels import kernel
from decisiongym.core.streams import draw
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import DIRECTION_COUNT, STAY
from decisiongym.loading.seat_policies import SKIPPED_ROW

# What a cook remembers of its last step: the floor cell that it tried to enter, where it stood, and if it gave way.
_TRIED_CELL, _LAST_CELL, _GAVE_WAY = range(3)
LAST_STEP_SIZE = 3

_GIVE_WAY = 0.6  # The chance that a blocked cook does not push on. Below 1, so that two alike do not dance for ever.
_HESITATE = 0.5  # The chance that it waits before it turns back, for the same reason.
_RETREAT = 0.6  # The chance that it gives way for one more step while the other follows, which clears a corridor.


def choose_actions(
    plans: np.ndarray,
    styles: np.ndarray,
    style_by_row: np.ndarray,
    observations: np.ndarray,
    episode_start: np.ndarray,
    streams: np.ndarray,
    last_steps: np.ndarray,
    scratch: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Write one action for each row. This is compiled, and Python calls it.

    Args:
        plans: One ``Plan``, which is what the cook knows of the layout.
        styles: An array of ``StyleRecord``.
        style_by_row: Each row's place in ``styles``, or ``SKIPPED_ROW``.
        observations: Lossless encodings, as (rows, cells, channels).
        episode_start: Whether each row begins an episode.
        streams: Each row's random stream.
        last_steps: What each row remembers of its last step. It is updated.
        scratch: One ``Scene``, as working memory.
        actions: Where the actions are written.
    """
    plan = plans[0]
    scene = scratch[0]
    for row in range(len(actions)):
        if style_by_row[row] == SKIPPED_ROW:
            continue
        style = styles[style_by_row[row]]
        last_step = last_steps[row]
        if episode_start[row]:
            last_step[_TRIED_CELL] = NOWHERE
            last_step[_LAST_CELL] = NOWHERE
            last_step[_GAVE_WAY] = False
        # Every step takes three draws, so that cooks of different styles meet the same chances.
        lapse_draw = draw(streams[row])
        give_way_draw = draw(streams[row])
        action_draw = draw(streams[row])

        read_scene(plan, style, observations[row], scene)
        action = errand_action(plan, style, observations[row], scene)
        action = _avoid_other_cook(plan, style, scene, action, last_step, give_way_draw, action_draw)
        if lapse_draw < style.idle:
            action = STAY
        elif lapse_draw < style.idle + style.noise:
            action = int(action_draw * codes.ACTION_COUNT)
        _remember(plan, scene, action, last_step)
        actions[row] = action


@kernel
def _cell_ahead(plan: Plan, scene: Scene, action: int) -> int:
    """Return the cell towards which a move leads. For any other action it is the cook's own."""
    return scene.cell + plan.offsets[action] if action < STAY else scene.cell


@kernel
def _avoid_other_cook(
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
def _step_aside(plan: Plan, style: StyleRecord, scene: Scene, avoided: int, action_draw: float) -> int:
    """Return a move to a free cell, along the cook's route if one is. From a dead end it pushes back instead."""
    first_move = int(action_draw * DIRECTION_COUNT)  # It breaks ties.
    best_action = STAY
    least_cost = INFINITE
    for turn in range(DIRECTION_COUNT):
        move = (first_move + turn) % DIRECTION_COUNT
        ahead = scene.cell + plan.offsets[move]
        cost = plan.step_costs[style.route, scene.cell, move]
        if ahead == scene.other_cell:
            cost += INFINITE // 2
        if plan.tiles[ahead] == codes.FLOOR and ahead != avoided and cost < least_cost:
            best_action = move
            least_cost = cost
    return best_action


@kernel
def _remember(plan: Plan, scene: Scene, action: int, last_step: np.ndarray) -> None:
    ahead = _cell_ahead(plan, scene, action)
    tries_to_walk = action < STAY and plan.tiles[ahead] == codes.FLOOR
    last_step[_TRIED_CELL] = ahead if tries_to_walk else NOWHERE
    last_step[_LAST_CELL] = scene.cell
