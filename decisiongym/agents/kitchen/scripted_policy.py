"""A scripted cook's choice of action: its errand, changed to get past the other cook, and then by chance."""

import numpy as np

from decisiongym.agents.kitchen.duty_errands import duty_action
from decisiongym.agents.kitchen.errands import errand_action, job_of
from decisiongym.agents.kitchen.scene import find_cooks, read_scene
from decisiongym.agents.kitchen.style import ANY_JOB
from decisiongym.agents.kitchen.traffic import LAST_STEP_SIZE, avoid_other_cook, forget, pass_in_narrows, remember
from decisiongym.core.streams import draw
from decisiongym.envs.kitchen import codes
from decisiongym.envs.kitchen.codes import STAY
from decisiongym.loading.seat_policies import SKIPPED_ROW

_STREAM_SIZE = 2  # A key and a counter.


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
) -> bool:
    """Write one action for each row. This is compiled, and Python calls it.

    Args:
        plans: A ``Plan`` for each side, which is what the cook knows of the layout.
        styles: An array of ``StyleRecord``.
        style_by_row: Each row's place in ``styles``, or ``SKIPPED_ROW``.
        observations: Lossless encodings, as (rows, cells, channels).
        episode_start: Whether each row begins an episode.
        streams: Each row's random stream.
        last_steps: What each row remembers of its last step. It is updated.
        scratch: One ``Scene``, as working memory.
        actions: Where the actions are written.

    Returns:
        False if the arrays' sizes do not fit each other, or a row's style is not among ``styles``.
    """
    rows = len(actions)
    memory_fits = streams.shape == (rows, _STREAM_SIZE) and last_steps.shape == (rows, LAST_STEP_SIZE)
    if not (memory_fits and len(style_by_row) == len(episode_start) == rows):
        return False
    scene = scratch[0]
    for row in range(rows):
        if style_by_row[row] == SKIPPED_ROW:
            continue
        if not 0 <= style_by_row[row] < len(styles):
            return False
        style = styles[style_by_row[row]]
        last_step = last_steps[row]
        if episode_start[row]:
            forget(last_step)
        # Every step takes three draws, so that cooks of different styles meet the same chances.
        lapse_draw = draw(streams[row])
        give_way_draw = draw(streams[row])
        action_draw = draw(streams[row])

        observation = observations[row]
        find_cooks(plans[0], observation, scene)
        ranks = plans[0].ranks
        plan = plans[1 if ranks[scene.cell] > ranks[scene.other_cell] else 0]
        read_scene(plan, style, observation, scene)
        if plan.has_duties and job_of(plan, style) == ANY_JOB:
            action = duty_action(plan, style, observation, scene)
        else:
            action = errand_action(plan, style, observation, scene)
        if plan.is_narrow:
            action = pass_in_narrows(plan, observation, scene, action, last_step, give_way_draw, action_draw)
        else:
            action = avoid_other_cook(plan, style, scene, action, last_step, give_way_draw, action_draw)
        if lapse_draw < style.idle:
            action = STAY
        elif lapse_draw < style.idle + style.noise:
            action = int(action_draw * codes.ACTION_COUNT)
        remember(plan, scene, action, last_step)
        actions[row] = action
    return True
