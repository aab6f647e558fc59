"""Gymnasium environments with every kind of space, under our own agents."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

import decisiongym as dg

INFINITY = np.inf
LARGEST = np.finfo(np.float32).max
BIT = spaces.Discrete(2)


class Scored(gym.Env):
    """One step, which checks its action and pays what ``reward`` says of it."""

    def __init__(self, actions, reward=lambda action: 0.0, observations=BIT, reward_space=None, truncates=False):
        self.action_space = actions
        self.observation_space = observations
        self.reward = reward
        self.truncates = truncates
        if reward_space is not None:
            self.reward_space = reward_space
        observations.seed(0)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert action in self.action_space
        return self.observation_space.sample(), self.reward(action), not self.truncates, self.truncates, {}


@pytest.fixture
def task_of(monkeypatch):
    def task_of(*arguments, **keywords):
        spec = gym.envs.registration.EnvSpec("Scored-v0", lambda: Scored(*arguments, **keywords))
        monkeypatch.setitem(gym.registry, spec.id, spec)
        return dg.make_task(spec.id)

    return task_of


def trained(name, task, steps):
    quick = {
        "ppo": {"n_steps": 16, "batch_size": 128, "n_epochs": 4, "learning_rate": 0.04, "net_arch": [16]},
        "fast-ppo": {"n_steps": 4, "batch_size": 32, "learning_rate": 0.03},
    }
    return dg.make_agent(name, task, **quick.get(name, {})).learn(steps)


# Each has an action space, a reward whose best value is 1, and the mean reward of ``sample``.
GAMES = {
    "from -1": (spaces.Discrete(3, start=-1), lambda action: float(action == -1), 1 / 3),
    "from 5": (spaces.MultiDiscrete([[2, 2]], start=[[5, -3]]), lambda action: np.mean(action == [6, -3]), 1 / 2),
    "bits": (spaces.MultiBinary([1, 3]), lambda action: np.mean(action == [1, 0, 1]), 1 / 2),
    "unbounded": (spaces.Box(-INFINITY, INFINITY, (1,)), lambda action: float(action[0] > 1), stats.norm.sf(1)),
    "whole numbers": (spaces.Box(-1, 1, (1,), np.int64), lambda action: float(action[0] == 1), 1 / 3),
    "parts": (
        spaces.Dict(gear=spaces.Discrete(3, start=1), pair=spaces.Tuple([BIT, spaces.MultiBinary(1)])),
        lambda action: ((action["gear"] == 3) + int(action["pair"][1][0])) / 2,
        5 / 12,
    ),
    "mixed parts": (
        spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 4, ())]),
        lambda action: (int(action[0] == 2) + int(action[1] > 3)) / 2,
        7 / 24,
    ),
}


@pytest.mark.parametrize("game", GAMES)
def test_random_earns_what_sampling_the_space_earns(task_of, game):
    actions, reward, expected = GAMES[game]
    task = task_of(actions, reward)
    assert dg.evaluate(dg.make_agent("random", task), task, episodes=300)["score"] == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("name", ["fast-ppo", "ppo"])
@pytest.mark.parametrize("game", ["from -1", "from 5", "bits", "unbounded", "whole numbers"])
def test_a_learner_finds_the_best_action(task_of, game, name):
    actions, reward, _ = GAMES[game]
    task = task_of(actions, reward)
    agent = trained(name, task, 1024)
    assert dg.evaluate(agent, task, episodes=40)["score"] > 0.8


def test_random_draws_from_a_box_as_gymnasium_does(task_of):
    low = np.float32([-INFINITY, 2, -INFINITY, -3, -LARGEST])
    high = np.float32([INFINITY, INFINITY, -2, 1, LARGEST])
    actions, _ = dg.make_agent("random", task_of(spaces.Box(low, high))).predict(np.zeros(2000, int))
    normal, above, below, between, within_largest = actions.T
    laws = [(normal, "norm"), (above - 2, "expon"), (-2 - below, "expon"), ((between + 3) / 4, "uniform")]
    for values, law in [*laws, (within_largest, "norm")]:
        assert stats.kstest(values, law).pvalue > 0.001


@pytest.mark.parametrize("name", ["random", "fast-ppo", "ppo", "dqn"])
def test_it_takes_observations_of_every_kind_and_is_saved(task_of, name, tmp_path):
    observations = spaces.Dict(
        floor=spaces.Discrete(3, start=-1),
        grid=spaces.MultiDiscrete([[2, 3], [3, 2]], start=[[1, 1], [-4, 0]]),
        level=spaces.Box(0, 1, ()),
        lit=spaces.Box(0, 1, (2,), bool),
    )
    task = task_of(spaces.Discrete(2, start=7), lambda action: 1.0, observations, truncates=True)
    trained(name, task, 64).save(tmp_path / "agent.zip")
    assert dg.evaluate(dg.load_agent(tmp_path / "agent.zip"), task, episodes=4)["score"] == 1


def test_the_history_of_bits_has_one_feature_for_each(task_of):
    env = dg.make(task_of(spaces.MultiBinary(3), np.sum, spaces.Discrete(1)), wrap=[{"name": "history", "length": 1}])
    env.reset(seed=0)
    observation, *_ = env.step(np.array([True, False, True]))
    assert observation[:-1].tolist() == [1, 1, 0, 1, 2]
    env.reset()
    with pytest.raises(dg.InputError, match="action"):
        env.step(np.array([0.5, 0, 1]))


def test_a_plain_sb3_model_trains_and_is_scored_on_bits(task_of):
    from stable_baselines3 import PPO

    task = task_of(spaces.MultiBinary(2), lambda action: 1.0, spaces.MultiBinary(3))
    for env in (dg.make_sb3(task), gym.make(task.name)):
        model = PPO("MlpPolicy", env, n_steps=4, batch_size=4, n_epochs=1).learn(4)
        assert dg.evaluate(model, task, episodes=3)["score"] == 1


@pytest.mark.parametrize("name", ["fast-ppo", "ppo"])
def test_a_learner_maximises_the_weighted_objectives(task_of, name):
    payoffs = np.array([[3.0, 0.0], [2.0, 2.0], [0.0, 3.0]])
    task = task_of(spaces.Discrete(3), payoffs.__getitem__, reward_space=spaces.Box(0, 3, (2,)))
    assert trained(name, task, 1024).predict(0, deterministic=True)[0] == 1
    second_only = dg.make_agent(name, task, reward_weights=[0, 1], n_steps=8, learning_rate=0.01).learn(512)
    assert second_only.predict(0, deterministic=True)[0] == 2


def test_an_id_of_mo_gymnasium_pays_its_own_vectors():
    mo_gymnasium = pytest.importorskip("mo_gymnasium")
    ours = dg.make("mo_gymnasium:fruit-tree-v0")
    theirs = mo_gymnasium.make("fruit-tree-v0")
    assert ours.reward_space == theirs.unwrapped.reward_space
    ours.reset(seed=0)
    theirs.reset(seed=0)
    for action in (0, 1, 1, 0, 1, 0):
        reward = ours.step(action)[1]
        assert reward.tolist() == theirs.step(action)[1].tolist()
    assert reward.any()
    metrics = dg.evaluate(dg.make_agent("random", ours.task), ours.task, episodes=5)
    assert metrics["score"] == pytest.approx(np.mean([metrics[f"return_objective_{index}"] for index in range(6)]))


def test_a_reward_that_a_wrapper_has_weighed_is_a_number(task_of):
    task = task_of(BIT, lambda action: 2.0, reward_space=spaces.Box(0, 1, (2,)))
    assert task.reward_space is None


def test_what_no_array_can_hold_is_refused_by_name(task_of):
    with pytest.raises(dg.InputError, match=r"Scored-v0 has the actions Tuple.*Text"):
        task_of(spaces.Tuple([BIT, spaces.Text(3)]))
    task = task_of(BIT, lambda action: np.ones(2))
    with pytest.raises(dg.InputError, match="reward_space"):
        dg.evaluate(dg.make_agent("random", task), task, episodes=2)
