"""Checks of one Gymnasium environment."""

import copy
import pickle
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import check_env

from decisiongym.conformance.case import (
    Case,
    NotApplicableError,
    actions_for,
    expect,
    has_ended,
    need_unseen_windows,
    plain,
    play,
    refused,
    windows_are_unseen,
)
from decisiongym.core.spaces import export
from decisiongym.wrappers.stack import declares_option

_MOST_FRAMES = 30


def gymnasium_checks_the_registered_id(case: Case) -> None:
    env = gymnasium.make(case.need_id(), **case.options)
    env.reset(seed=0)
    play(env, actions_for(env, 3))
    check_env(env.unwrapped, skip_render_check=not (case.task.has_view and windows_are_unseen()))


def gymnasiums_checker_passes(case: Case) -> None:
    check_env(case.make(), skip_render_check=True)


def sb3s_checker_passes(case: Case) -> None:
    case.need_sb3()
    from stable_baselines3.common.env_checker import check_env as sb3_check_env

    sb3_check_env(case.make())


def observations_lie_in_their_space_in_every_form(case: Case) -> None:
    forms = case.task.forms
    expect("state" in forms and forms["state"].privileged, "there is no privileged form called 'state'")
    for form in [case.task.options.observation] if case.wrap else forms:
        env = case.make(observation=form)
        for observation, *_ in [env.reset(seed=1), *play(env, actions_for(env, 60))]:
            expect(observation in env.observation_space, f"{observation} is not in the space of the form {form!r}")


def what_was_returned_never_changes(case: Case) -> None:
    env = case.make()
    kept = [env.reset(seed=2)]
    copies = plain(kept)
    for action in actions_for(env, 30):
        latest = play(env, [action])
        kept += latest
        copies += plain(latest)
    expect(plain(kept) == copies, "a later step changed what an earlier one returned")


def a_used_env_reset_with_a_seed_equals_a_fresh_one(case: Case) -> None:
    used = case.make()
    fresh = case.make()
    used.reset(seed=9)
    play(used, actions_for(used, 13, seed=9))
    actions = actions_for(fresh, 80)
    expected = plain([fresh.reset(seed=3), *play(fresh, actions)])
    expect(plain([used.reset(seed=3), *play(used, actions)]) == expected, "something outlives a seeded reset")


def a_reset_clears_the_episode_before(case: Case) -> None:
    """With the stream put back, an unseeded reset after some play must repeat the first episode."""
    simulator = case.task.engine(1, 1)
    space = copy.deepcopy(case.task.action_space)

    def episode(seed: int | None) -> list[Any]:
        simulator.reset(seed)
        space.seed(0)
        history = [export(simulator.observe("state"))]
        for _ in range(min(case.task.horizon, 50)):
            step = simulator.step([[space.sample() for _ in range(case.task.seats)]])
            history += [step.reward, export(simulator.observe("state"))]
        return plain(history)

    first = episode(10)
    simulator.states["counter"] = 0
    expect(episode(None) == first, "the reset kernel leaves part of the last episode's state")


def copies_and_snapshots_continue_identically(case: Case) -> None:
    env = case.make()
    restored = case.make()
    env.reset(seed=5)
    play(env, actions_for(env, 3))
    snapshot = env.snapshot()
    restored.restore(pickle.loads(pickle.dumps(snapshot)))
    twins = {"deep copy": copy.deepcopy(env), "pickle": pickle.loads(pickle.dumps(env)), "snapshot": restored}
    actions = actions_for(env, 40, seed=1)
    expected = plain(play(env, actions))
    env.restore(snapshot)
    twins["restored original"] = env
    for name, twin in twins.items():
        expect(plain(play(twin, actions)) == expected, f"the {name} goes on differently")


def a_wrong_action_is_refused_and_changes_nothing(case: Case) -> None:
    env = case.make()
    twin = case.make()
    env.reset(seed=6)
    twin.reset(seed=6)
    for action in _wrong_actions(env.action_space):
        with refused(f"the action {action!r}", "action"):
            env.step(action)
    actions = actions_for(env, 20)
    expect(plain(play(env, actions)) == plain(play(twin, actions)), "a refused action changed the state")


def _wrong_actions(space: Any) -> list[object]:
    """Actions that are out of range, of another type, or of another shape."""
    wrong: list[object]
    if isinstance(space, gymnasium.spaces.Discrete):
        end = space.start + space.n
        wrong = [space.start - 1, end, int(end), 2**32, 2**64, np.uint64(2**63), 0.5, True, [0], [0, 0]]
    elif isinstance(space, gymnasium.spaces.MultiDiscrete):
        wrong = [space.start - 1, space.start + space.nvec, space.start + 0.5, np.tile(space.start, 2)]
    else:
        wrong = [space.high + 0.01, space.low - 0.01, space.low * np.nan, np.tile(space.low, 2)]
    return [*wrong, np.nan, None, "left", [[0], [0, 1]]]


def no_episode_passes_the_horizon_and_none_is_stepped_after_its_end(case: Case) -> None:
    env = case.make()
    actions = actions_for(env, case.task.horizon)
    with refused("a step before the first reset", kind=gymnasium.error.ResetNeeded):
        env.step(actions[0])
    env.reset(seed=7)
    terminated = truncated = False
    for action in actions:
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            break
    expect(terminated != truncated, "an episode must end by the horizon, either terminated or truncated")
    with refused("a step after the episode's end", kind=gymnasium.error.ResetNeeded):
        env.step(actions[0])


def frames_follow_the_episode_and_do_not_depend_on_earlier_renders(case: Case) -> None:
    case.need_view()
    drawn_at_each_step = case.make(render_mode="rgb_array")
    drawn_once = case.make(render_mode="rgb_array")
    drawn_at_each_step.reset(seed=8)
    drawn_once.reset(seed=8)
    frames = [drawn_at_each_step.render()]
    snapshots = [drawn_at_each_step.snapshot()]
    for action in actions_for(drawn_at_each_step, min(case.task.horizon, _MOST_FRAMES)):
        drawn_once.step(action)
        ended = has_ended(drawn_at_each_step.step(action))
        frames.append(drawn_at_each_step.render())
        snapshots.append(drawn_at_each_step.snapshot())
        if ended:
            expect((frames[-1] != frames[-2]).any(), "the last frame does not show the outcome")
            break
    height, width = frames[0].shape[:2]
    for frame in frames:
        expect(frame.dtype == np.uint8 and frame.shape == (height, width, 3), "frames are RGB bytes of one size")
    expect((drawn_once.render() == frames[-1]).all(), "a frame depends on those drawn before")
    expect((copy.deepcopy(drawn_at_each_step).render() == frames[-1]).all(), "a copy draws another frame")
    drawn_at_each_step.restore(snapshots[1])
    expect((drawn_at_each_step.render() == frames[1]).all(), "a restored state draws another frame")


def both_styles_are_drawn_at_any_size(case: Case) -> None:
    case.need_view()
    if declares_option(case.task, "render_style") or declares_option(case.task, "render_size"):
        raise NotApplicableError("the task has an option of its own for the style or the size")
    for style, (width, height) in (("scene", (97, 160)), ("scene", (16, 16)), ("dashboard", (211, 90))):
        env = case.make(render_mode="rgb_array", render_style=style, render_size=(width, height))
        env.reset(seed=8)
        frame = env.render()
        has_size = frame.dtype == np.uint8 and frame.shape == (height, width, 3)
        expect(has_size, f"the {style} is not RGB bytes of {width} × {height} pixels")


def the_window_opens_and_closes(case: Case) -> None:
    case.need_view()
    need_unseen_windows()
    env = case.make(render_mode="human")
    env.reset(seed=0)
    expect(env.render() is None and env.rendered.is_open, "no window opened")
    env.close()
    env.close()
    expect(not env.rendered.is_open, "the window stayed open")


CHECKS = (
    gymnasium_checks_the_registered_id,
    gymnasiums_checker_passes,
    sb3s_checker_passes,
    observations_lie_in_their_space_in_every_form,
    what_was_returned_never_changes,
    a_used_env_reset_with_a_seed_equals_a_fresh_one,
    a_reset_clears_the_episode_before,
    copies_and_snapshots_continue_identically,
    a_wrong_action_is_refused_and_changes_nothing,
    no_episode_passes_the_horizon_and_none_is_stepped_after_its_end,
    frames_follow_the_episode_and_do_not_depend_on_earlier_renders,
    both_styles_are_drawn_at_any_size,
    the_window_opens_and_closes,
)
