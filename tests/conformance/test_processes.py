import functools
import multiprocessing

import gymnasium as gym
import pytest
from gymnasium.vector import AsyncVectorEnv
from stable_baselines3.common.vec_env import SubprocVecEnv

import decisiongym as dg
from decisiongym.conformance.case import actions_for, plain, play
from decisiongym.conformance.vector import run, run_sb3
from tests.conformance.cases import IDS


def one_after_another(env_id):
    """What each id gives in this process. A worker costs seconds to start, so one steps them all."""
    env = gym.make(f"decisiongym:{env_id}")
    return plain([env.reset(seed=11), *play(env, actions_for(env, 25))])


class EveryId(gym.Wrapper):
    def playthroughs(self):
        return [one_after_another(env_id) for env_id in IDS]


def make_every_id():
    return EveryId(gym.make("decisiongym:decisiongym/BitGame-v0"))


@pytest.mark.filterwarnings("ignore:.*use of fork.*:DeprecationWarning")  # The test runner has threads.
@pytest.mark.parametrize("method", [m for m in ("spawn", "fork") if m in multiprocessing.get_all_start_methods()])
def test_other_processes_know_the_ids_and_agree(method):
    ours = dg.make_vec("BitGame-v0")
    expected = make_every_id().playthroughs()
    actions = actions_for(ours, 60)
    remote = AsyncVectorEnv([make_every_id], context=method)
    try:
        assert plain(run(remote, actions)) == plain(run(ours, actions))
        assert remote.call("playthroughs") == (expected,)
    finally:
        remote.close()
    # This worker has imported nothing of ours before it is given the id.
    remote = SubprocVecEnv([functools.partial(gym.make, "decisiongym:decisiongym/BitGame-v0")], start_method=method)
    try:
        assert plain(run_sb3(remote, actions)) == plain(run_sb3(dg.make_sb3("BitGame-v0"), actions))
    finally:
        remote.close()
