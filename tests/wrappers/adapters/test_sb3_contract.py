"""What users of Stable-Baselines3 expect of a ``VecEnv``. Its ``DummyVecEnv`` gives the answers."""

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

import decisiongym as dg
from decisiongym.conformance.case import plain

TIGER = "decisiongym/Tiger-v0"


def both_vectors(env_id, **options):
    theirs = DummyVecEnv([lambda: Monitor(gym.make(env_id, **options))] * 3)
    vectors = dg.make_sb3(env_id, 3, **options), theirs
    for envs in vectors:
        envs.seed(2)
        envs.reset()
    return vectors


def steps_of(envs, count):
    """What the steps return, but for the clock's time."""
    actions = np.random.default_rng(0).integers(envs.action_space.n, size=(count, envs.num_envs))
    steps = plain([envs.step(action) for action in actions])
    for *_, infos in steps:
        for info in infos:
            info.get("episode", {}).pop("t", None)
    return steps


@pytest.mark.parametrize("limit", [None, 2, 4])
def test_episodes_are_counted_as_by_a_monitor(limit):
    ours, theirs = both_vectors(TIGER, horizon=4, max_episode_steps=limit)
    for _ in range(2):
        assert steps_of(ours, 9) == steps_of(theirs, 9)
        assert plain(ours.reset()) == plain(theirs.reset())


def test_a_snapshot_holds_the_returns_so_far():
    envs, _ = both_vectors(TIGER, horizon=4)
    steps_of(envs, 2)
    snapshot = envs.snapshot()
    expected = steps_of(envs, 3)
    envs.restore(snapshot)
    assert steps_of(envs, 3) == expected


def test_a_model_logs_its_episodes():
    model = PPO("MlpPolicy", dg.make_sb3(TIGER, 2, horizon=4), n_steps=8, batch_size=16, n_epochs=1).learn(16)
    assert [episode["l"] for episode in model.ep_info_buffer] == [4] * 4


def test_indices_address_only_those_environments():
    def answers(envs):
        envs.set_attr("level", 0)
        envs.set_attr("level", 1, indices=[1])
        envs.set_attr("level", 2, indices=-1)
        envs.set_attr("only_here", 5, indices=[0])
        found = [envs.get_attr("level"), envs.get_attr("level", [2, 0]), envs.get_attr("only_here", 0)]
        found += [
            envs.has_attr("only_here"),
            envs.has_attr("action_masks"),
            envs.env_method("get_wrapper_attr", "level"),
        ]
        found += [envs.env_method("action_masks", indices=[2, 1]), envs.get_attr("action_masks", 1)[0]()]
        found += [envs.env_method("reset", seed=9, indices=[1]), steps_of(envs, 4)]
        with pytest.raises(IndexError):
            envs.get_attr("level", 3)
        return plain(found)

    ours, theirs = both_vectors("decisiongym/StageGraph-v0", masks=True)
    assert answers(ours) == answers(theirs)


def test_what_all_environments_share_is_refused_for_some():
    envs, _ = both_vectors(TIGER)
    (snapshot,) = envs.env_method("snapshot", indices=0)
    with pytest.raises(dg.InputError, match="share their task"):
        envs.set_attr("task", None, indices=[1])
    with pytest.raises(dg.InputError, match="restore acts on all 3"):
        envs.env_method("restore", snapshot, indices=[1])
    assert envs.env_method("restore", snapshot) == [None] * 3


def test_it_renders_in_a_window_and_as_one_frame_for_each_environment():
    envs = dg.make_sb3(TIGER, 2, render_mode="human")
    envs.reset()
    assert envs.render() is None
    assert envs.rendered.is_open
    envs.close()
    assert not envs.rendered.is_open

    ours, theirs = both_vectors(TIGER, render_mode="rgb_array")
    assert steps_of(ours, 1) == steps_of(theirs, 1)
    assert np.array_equal(ours.env_method("render", indices=[2]), theirs.env_method("render", indices=[2]))
    assert np.array_equal(ours.render(), theirs.render())
