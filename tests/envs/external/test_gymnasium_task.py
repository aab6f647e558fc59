import gymnasium as gym
import numpy as np
import pytest

import decisiongym as dg


@pytest.mark.parametrize("env_id", ["Pendulum-v1", "FrozenLake-v1", "Blackjack-v1", "gymnasium.envs:Taxi-v4"])
def test_a_lane_plays_as_the_environment_itself(env_id, tmp_path):
    simulator = dg.make_simulator(env_id, 2)
    env = gym.make(env_id)
    if "Blackjack" in env_id:
        env = gym.wrappers.FlattenObservation(env)
    simulator.reseed(np.array([5 << 33, 7 << 33], np.uint64), np.ones(2, bool))
    assert np.array_equal(simulator.reset()[1, 0], env.reset(seed=7)[0])
    env.action_space.seed(0)
    for _ in range(250):
        action = env.action_space.sample()
        ours = simulator.step([action] * 2)
        observation, reward, terminated, truncated, _ = env.step(action)
        assert np.array_equal(ours.final_observation[1, 0], observation)
        assert ours.reward[1, 0] == reward
        assert ours.terminated[1] == terminated
        assert ours.truncated[1] == (truncated and not terminated)
        if terminated or truncated:
            env.reset()
    dg.make_agent("ppo", env_id).save(tmp_path / "agent.zip")
    assert dg.load_agent(tmp_path / "agent.zip").task.name == env_id


def test_a_wrong_gymnasium_id_or_option_is_a_clear_error():
    with pytest.raises(dg.InputError, match="Did you mean 'CartPole-v"):
        dg.make_task("cartpole")
    with pytest.raises(dg.InputError, match="colour"):
        dg.make_task("CartPole-v1", colour=3)
