"""Models that Stable-Baselines3 or SB3-Contrib trained, as agents and as partners. Their ``predict`` is the answer."""

import copy
import zipfile

import gymnasium as gym
import numpy as np
import pytest
import sb3_contrib
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

import decisiongym as dg
from decisiongym.core.agent_source import agent_source
from decisiongym.loading.agents import build_agent
from decisiongym.loading.outside import AgentAdapter
from decisiongym.loading.seat_policies import seat_policy

PRESSURE = spaces.Box(900, 1100, (2,))
LEVER = spaces.Box(-5, 3, (1,))


def small():
    return {"policy_kwargs": {"net_arch": [4]}, "seed": 0}


class Idle(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space = observations
        self.action_space = actions
        observations.seed(0)

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def batch_of(space, rows=50):
    batch = gym.vector.utils.batch_space(space, rows)
    batch.seed(1)
    return batch.sample()


def seated_actions(model, observations, deterministic=True):
    policy = seat_policy(AgentAdapter(model))
    keys = np.arange(len(observations), dtype=np.uint64)
    return policy.act(observations, policy.initial_state(keys), np.ones(len(keys), bool), deterministic)


DISCRETE_KINDS = [sb3.PPO, sb3.A2C, sb3.DQN, sb3_contrib.MaskablePPO, sb3_contrib.RecurrentPPO, sb3_contrib.QRDQN]
CONTINUOUS_KINDS = [sb3.SAC, sb3.TD3, sb3_contrib.TQC, sb3_contrib.CrossQ, sb3_contrib.TRPO, sb3_contrib.ARS]


@pytest.mark.parametrize("kind", DISCRETE_KINDS + CONTINUOUS_KINDS)
def test_an_archive_opens_as_its_own_algorithm_and_is_seated(kind, tmp_path):
    observed = spaces.Box(-3, 3, (2,))
    env = Idle(observed, spaces.Discrete(5) if kind in DISCRETE_KINDS else LEVER)
    model = kind("MlpLstmPolicy" if kind is sb3_contrib.RecurrentPPO else "MlpPolicy", env, **small())
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)
    model.save(tmp_path / "model.zip")
    opened = dg.load_agent(tmp_path / "model.zip")
    assert type(opened) is kind
    observations = batch_of(observed)
    expected, _ = model.predict(observations, deterministic=True)
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(opened.predict(observations, deterministic=True)[0], expected)
    np.testing.assert_allclose(seated_actions(opened, observations), expected)


def test_a_saved_maskable_ppo_is_scored_with_the_masks(tmp_path):
    task = dg.make_task("StageGraph-v0", masks=True)
    model = sb3_contrib.MaskablePPO("MlpPolicy", dg.make_sb3(task), **small())
    model.save(tmp_path / "model.zip")
    expected = dg.evaluate(model, task, episodes=30)
    assert dg.evaluate(dg.load_agent(tmp_path / "model.zip"), task, episodes=30) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize(
    ("kind", "actions", "settings"),
    [
        (sb3.PPO, spaces.MultiBinary(3), {}),
        (sb3_contrib.MaskablePPO, spaces.MultiDiscrete([2, 4]), {}),
        (sb3_contrib.MaskablePPO, spaces.MultiBinary(2), {}),
        (sb3.PPO, LEVER, {"use_sde": True, "policy_kwargs": {"net_arch": [4], "squash_output": True}}),
    ],
)
def test_a_seated_model_samples_as_it_does_itself(kind, actions, settings):
    model = kind("MlpPolicy", Idle(spaces.Discrete(1), actions), **(small() | settings))
    torch.nn.init.normal_(model.policy.action_net.bias)
    observations = np.zeros(3000, np.int64)
    if model.use_sde:
        model.policy.reset_noise(len(observations))
    expected, _ = model.predict(observations)
    seated = seated_actions(model, observations, deterministic=False)
    np.testing.assert_allclose(seated.mean(axis=0), expected.mean(axis=0), atol=0.1)
    np.testing.assert_allclose(seated.std(axis=0), expected.std(axis=0), atol=0.1)


def normalising_model(kind=sb3.PPO, observed=PRESSURE, **keywords):
    """A model behind a ``VecNormalize`` that has seen some steps, and that wrapper."""
    env = VecNormalize(DummyVecEnv([lambda: Idle(observed, LEVER)]), clip_obs=1.5, **keywords)
    rollout = {"n_steps": 16, "batch_size": 16, "n_epochs": 1} if kind is sb3.PPO else {"buffer_size": 32}
    model = kind("MultiInputPolicy" if isinstance(observed, spaces.Dict) else "MlpPolicy", env, **rollout, **small())
    model.learn(16)
    if kind is sb3.PPO:
        torch.nn.init.normal_(model.policy.action_net.weight)
    return model, env


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.SAC])
def test_a_model_acts_through_its_statistics_however_it_is_handed_over(kind, tmp_path):
    model, env = normalising_model(kind)
    observations = batch_of(PRESSURE)
    expected, _ = model.predict(env.normalize_obs(observations), deterministic=True)
    assert not np.allclose(expected, model.predict(observations, deterministic=True)[0], atol=0.01)

    model.save(tmp_path / "whole.zip", include=["_vec_normalize_env"])
    frozen = build_agent(agent_source(model), None)
    frozen_twice = build_agent(agent_source(frozen), None)
    for handed in (model, frozen, frozen_twice, copy.deepcopy(dg.load_agent(tmp_path / "whole.zip"))):
        np.testing.assert_allclose(AgentAdapter(handed).predict(observations, None, None, True)[0], expected)
        np.testing.assert_allclose(seated_actions(handed, observations), expected)


def test_only_the_normalised_keys_of_a_dict_change():
    observed = spaces.Dict(pressure=PRESSURE, wind=spaces.Box(-1, 1, (1,)), day=spaces.Discrete(3))
    model, env = normalising_model(observed=observed, norm_obs_keys=["pressure"])
    observations = batch_of(observed)
    expected, _ = model.predict(env.normalize_obs(observations), deterministic=True)
    np.testing.assert_allclose(AgentAdapter(model).predict(observations, None, None, True)[0], expected)


def test_a_normalising_model_is_scored_and_seated_like_one_that_normalises_by_hand():
    task = dg.make_task("PredatorPrey-v0", horizon=5)
    env = VecNormalize(dg.make_sb3(task, 4))
    model = sb3.DQN("MlpPolicy", env, buffer_size=64, **small()).learn(32)

    class ByHand:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return model.predict(env.normalize_obs(observation), deterministic=True)

    def positions(agent, partner):
        seated = task.replace(partners=[partner], num_controlled=1)
        game = dg.make_vec(seated, 8)
        game.reset(seed=0)
        observations = [game.step(np.zeros(8, int))[0] for _ in range(4)]
        return np.array(observations).tolist(), dg.evaluate(agent, seated, episodes=20)["score"]

    assert positions(model, model) == positions(ByHand(), ByHand())


@pytest.mark.parametrize("kind", [sb3.PPO, sb3.SAC])
def test_a_model_that_lost_its_statistics_is_warned_of(kind, tmp_path):
    model, _ = normalising_model(kind)
    model.save(tmp_path / "model.zip")
    opened = dg.load_agent(tmp_path / "model.zip")
    assert "VecNormalize" in opened.note
    with pytest.warns(UserWarning, match="VecNormalize"):
        AgentAdapter(opened)

    rewards_only, _ = normalising_model(kind, norm_obs=False)
    assert not AgentAdapter(build_agent(agent_source(rewards_only), None)).normalisation


def test_a_model_fits_the_images_that_sb3_transposed():
    image = spaces.Box(0, 255, (6, 5, 3), np.uint8)
    adapter = AgentAdapter(sb3.PPO("MlpPolicy", Idle(image, LEVER), **small()))
    assert adapter.mismatch(image, LEVER) is None
    assert "observation_space" in adapter.mismatch(spaces.Box(0, 255, (5, 6, 3), np.uint8), LEVER)


def test_an_archive_without_its_weights_is_refused(tmp_path):
    sb3.PPO("MlpPolicy", Idle(PRESSURE, LEVER), **small()).save(tmp_path / "model.zip")
    with zipfile.ZipFile(tmp_path / "model.zip") as whole, zipfile.ZipFile(tmp_path / "part.zip", "w") as part:
        part.writestr("data", whole.read("data"))
    with pytest.raises(dg.InputError, match=r"part\.zip: Stable-Baselines3 cannot open"):
        dg.load_agent(tmp_path / "part.zip")
