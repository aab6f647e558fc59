import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as sb3_check_env

import decisiongym as dg
from tests.conformance.cases import actions_for, every_case, every_id, only_expected_warnings, play, same, short


@every_id
def test_gymnasium_checks_the_registered_id(env_id):
    with only_expected_warnings(env_id):
        env = gym.make(env_id)
        env.reset(seed=0)
        play(env, actions_for(env, 3))
        check_env(env.unwrapped)


@every_case
def test_both_checkers_pass(env_id, options):
    with only_expected_warnings(env_id):
        check_env(dg.make(env_id, **options), skip_render_check=True)
        sb3_check_env(dg.make(env_id, **options))


@every_case
def test_observations_lie_in_their_space_in_every_form(env_id, options):
    forms = dg.make_task(env_id).forms
    assert forms["state"].privileged
    for changed in [options] if "wrap" in options else [options | {"observation": form} for form in forms]:
        env = dg.make(env_id, **changed)
        for observation, *_ in [env.reset(seed=1), *play(env, actions_for(env, 60))]:
            assert observation in env.observation_space


@every_case
def test_what_was_returned_never_changes(env_id, options):
    env = dg.make(env_id, **options)
    kept = [env.reset(seed=2)]
    copies = copy.deepcopy(kept)
    for action in actions_for(env, 30):
        kept += (latest := play(env, [action]))
        copies += copy.deepcopy(latest)
    assert same(kept, copies)


@every_case
def test_a_used_env_reset_with_a_seed_equals_a_fresh_one(env_id, options):
    used, fresh, other = (dg.make(env_id, **options) for _ in range(3))
    used.reset(seed=9)
    play(used, actions_for(used, 13, seed=9))
    actions = actions_for(fresh, 80)
    expected = [fresh.reset(seed=3), *play(fresh, actions)]
    assert same([used.reset(seed=3), *play(used, actions)], expected)
    assert not same([other.reset(seed=4), *play(other, actions)], expected)


@every_case
def test_copies_and_snapshots_continue_identically(env_id, options):
    env = dg.make(env_id, **options)
    env.reset(seed=5)
    play(env, actions_for(env, 3))
    snapshot, restored = env.snapshot(), dg.make(env_id, **options)
    restored.restore(pickle.loads(pickle.dumps(snapshot)))
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored]
    actions = actions_for(env, 40, seed=1)
    expected = play(env, actions)
    env.restore(snapshot)
    for twin in [*twins, env]:
        assert same(play(twin, actions), expected)


@every_case
def test_a_wrong_action_is_refused_and_changes_nothing(env_id, options):
    env, twin = dg.make(env_id, **options), dg.make(env_id, **options)
    env.reset(seed=6)
    twin.reset(seed=6)
    space = env.action_space
    if isinstance(space, gym.spaces.Discrete):
        wrong = [-1, space.n, int(space.n), 2**32, 2**64, np.uint64(2**64 - 1), 0.5, True, [0], [0, 0]]
    else:
        wrong = [space.high + 0.01, space.low - 0.01, space.low * np.nan, np.tile(space.low, 2)]
    for action in [*wrong, np.nan, None, "left", [[0], [0, 1]]]:
        with pytest.raises(dg.InputError, match="action"):
            env.step(action)
    actions = actions_for(env, 20)
    assert same(play(env, actions), play(twin, actions))


@every_case
def test_no_episode_passes_the_horizon_and_none_is_stepped_after_its_end(env_id, options):
    env = dg.make(env_id, **options)
    actions = actions_for(env, env.task.horizon)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(actions[0])
    env.reset(seed=7)
    terminated, truncated = next(ending for action in actions if any(ending := env.step(action)[2:4]))
    assert terminated != truncated
    with pytest.raises(gym.error.ResetNeeded):
        env.step(actions[0])


@every_id
def test_frames_follow_the_episode_and_do_not_depend_on_earlier_renders(env_id):
    watched, glanced = (gym.make(env_id, render_mode="rgb_array", **short(env_id)).unwrapped for _ in range(2))
    watched.reset(seed=8)
    glanced.reset(seed=8)
    frames, snapshots = [watched.render()], [watched.snapshot()]
    for action in actions_for(watched, watched.task.horizon):
        glanced.step(action)
        ended = any(watched.step(action)[2:4])
        frames.append(watched.render())
        snapshots.append(watched.snapshot())
        if ended:
            break
    assert all(frame.dtype == np.uint8 and frame.shape == (*frames[0].shape[:2], 3) for frame in frames)
    assert (frames[-1] != frames[-2]).any()
    assert (glanced.render() == frames[-1]).all()
    assert (copy.deepcopy(watched).render() == frames[-1]).all()
    watched.restore(snapshots[1])
    assert (watched.render() == frames[1]).all()


@every_id
def test_the_window_opens_and_closes(env_id):
    import pygame

    env = gym.make(env_id, render_mode="human")
    env.reset(seed=0)
    assert env.render() is None
    window = env.unwrapped.rendered._window._window
    assert window.size == (640, 400)
    env.close()
    env.close()
    assert env.unwrapped.rendered._window is None
    pygame.quit()  # A user's own call must not break later rendering.
