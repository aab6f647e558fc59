import copy
import functools
import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import decisiongym as dg
from tests.conformance.cases import IDS, actions_for, every_case, every_id, plain

LANES = 5


def run(env, actions, seed=11):
    seen = [env.reset(seed=seed)]
    for action in actions:
        seen.append(env.step(action))
        if env.metadata["autoreset_mode"] == AutoresetMode.DISABLED and (ended := seen[-1][2] | seen[-1][3]).any():
            seen.append(env.reset(options={"reset_mask": ended}))
    return seen


def run_sb3(env, actions):
    env.seed(11)
    return [env.reset(), *(env.step(action) for action in actions), env.reset_infos]


@every_case
@pytest.mark.parametrize("mode", AutoresetMode)
def test_our_vector_env_equals_sync_vector_env(env_id, options, mode):
    ours = dg.make_vec(env_id, LANES, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: dg.make(env_id, **options)] * LANES, autoreset_mode=mode)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    actions = actions_for(ours, 35)
    seen = run(ours, actions)  # Compared at the end, so that a reused buffer would show.
    assert plain(seen) == plain(run(theirs, actions))
    assert all(observation in ours.observation_space for observation, *_ in seen)


@every_case
def test_our_sb3_env_equals_dummy_vec_env(env_id, options):
    actions = actions_for(dg.make_vec(env_id, LANES, **options), 35)
    seen = run_sb3(dg.make_sb3(env_id, LANES, **options), actions)
    assert plain(seen) == plain(run_sb3(DummyVecEnv([lambda: dg.make(env_id, **options)] * LANES), actions))
    assert any("terminal_observation" in info for step in seen[1:-1] for info in step[3])


@every_id
def test_gymnasium_picks_our_vector_env_with_its_own_mode(env_id):
    default, same_step = gym.make_vec(env_id, 3), gym.make_vec(env_id, 3, autoreset_mode="same-step")
    assert default.unwrapped.task.name == env_id
    assert default.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert same_step.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP


@every_case
def test_vector_copies_continue_identically_from_an_episodes_end(env_id, options):
    env = dg.make_vec(env_id, LANES, **options)
    run(env, actions_for(env, env.task.horizon))
    restored = dg.make_vec(env_id, LANES, **options)
    restored.restore(env.snapshot())
    twins, actions = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), restored], actions_for(env, 15, seed=1)
    expected = plain([env.step(action) for action in actions])
    for twin in twins:
        assert plain([twin.step(action) for action in actions]) == expected


@every_case
def test_one_wrong_action_leaves_every_lane_as_it_was(env_id, options):
    env = dg.make_vec(env_id, LANES, **options)
    env.reset(seed=0)
    before, (action,) = pickle.dumps(env.snapshot()), actions_for(env, 1)
    spoiled = action.copy()
    spoiled[-1] = 10**6
    for wrong, cause in ((spoiled, f"lane {LANES - 1}"), (action[1:], "shape"), (action * np.nan, "action")):
        with pytest.raises(dg.InputError, match=cause):
            env.step(wrong)
    assert pickle.dumps(env.snapshot()) == before


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")  # The test runner has threads.
@pytest.mark.parametrize("method", [m for m in ("spawn", "fork") if m in multiprocessing.get_all_start_methods()])
@pytest.mark.parametrize("env_id", IDS)
def test_other_processes_know_the_id_and_agree(env_id, method):
    makers = [functools.partial(gym.make, f"decisiongym:{env_id}")]
    actions = actions_for(dg.make_vec(env_id), 25)
    remote = AsyncVectorEnv(makers, context=method)
    try:
        assert plain(run(remote, actions)) == plain(run(dg.make_vec(env_id), actions))
    finally:
        remote.close()
    remote = SubprocVecEnv(makers, start_method=method)
    try:
        assert plain(run_sb3(remote, actions)) == plain(run_sb3(dg.make_sb3(env_id), actions))
    finally:
        remote.close()
