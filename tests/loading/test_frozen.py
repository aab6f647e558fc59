"""Trained partners' networks, against the PPO that they came from and against NumPy."""

import numpy as np
import pytest
from scipy.special import softmax

import decisiongym as dg
from decisiongym.agents.population.freezing import freezable, freeze
from decisiongym.agents.ppo import PPO
from decisiongym.core.network import Network
from decisiongym.core.partner import Partner
from decisiongym.loading.frozen import FrozenPolicy
from decisiongym.wrappers.partners import partners_in
from decisiongym.wrappers.pool_players import BatchedPlayers, SeparatePlayers

FORAGING = dg.make_task("Foraging-v1")
FEATURES = 15
WIDTH = 64


def random_network(seed, width=WIDTH):
    size = (1 + FEATURES) * width + (1 + width) * width + (1 + width) * 6
    return Network("list", width, None, np.random.default_rng(seed).normal(0, 0.15, size).astype(np.float16))


def logits_by_numpy(network, observations):
    weights = network.weights.astype(float)
    values = observations
    for layer, outputs in enumerate((network.width, network.width, 6)):
        used = (1 + values.shape[1]) * outputs
        table = weights[:used].reshape(-1, outputs)
        weights = weights[used:]
        values = table[0] + (np.maximum(values, 0) if layer else values) @ table[1:]
    return values


def test_it_picks_and_samples_as_its_logits_say():
    network = random_network(0)
    agent = FrozenPolicy(FORAGING, network)
    observations = dg.make_simulator(FORAGING, 200).reset(seed=0)[:, 0]
    logits = logits_by_numpy(network, observations)
    assert np.array_equal(agent.predict(observations, deterministic=True)[0], logits.argmax(axis=1))
    actions, _ = agent.predict(observations[[3] * 40_000])
    np.testing.assert_allclose(np.bincount(actions, minlength=6) / 40_000, softmax(logits[3]), atol=0.01)


@pytest.mark.parametrize("env_id", ["Kitchen-v0", "BitGame-v0", "MovingOut-v0"])
def test_a_frozen_network_acts_as_the_ppo_that_it_came_from(env_id):
    task = dg.make_task(env_id, partners="random")
    agent = PPO(task, **freezable(PPO, task, {"lanes": 16})).learn(3000)
    simulator = dg.make_simulator(task.replace(observation=agent.observation), 128)
    observations = simulator.reset(seed=0)
    simulator.action_space.seed(0)
    for _ in range(5):
        actions = [[simulator.action_space.sample() for _ in range(task.seats)] for _ in range(128)]
        observations = simulator.step(actions).observation
    expected, _ = agent.predict(observations[:, 0], deterministic=True)
    played, _ = FrozenPolicy(task, freeze(agent)).predict(observations[:, 0], deterministic=True)
    assert played.dtype == expected.dtype
    assert (played == expected).mean() > 0.97  # Half precision may turn a near tie.


def test_a_pool_plays_the_same_in_one_call_as_member_by_member():
    networks = [random_network(seed) for seed in range(5)]
    batched = dg.make_simulator(FORAGING, 32, partners=[Partner(str(id(net)), net) for net in networks])
    separate = dg.make_simulator(FORAGING, 32, partners=[FrozenPolicy(FORAGING, net) for net in networks])
    assert isinstance(partners_in(batched)._players, BatchedPlayers)
    assert isinstance(partners_in(separate)._players, SeparatePlayers)
    assert np.array_equal(batched.reset(seed=0), separate.reset(seed=0))
    for actions in np.random.default_rng(0).integers(6, size=(40, 32, 2)):
        assert np.array_equal(batched.step(actions).observation, separate.step(actions).observation)


def test_networks_of_different_sizes_share_a_pool():
    pool = [Partner("wide", random_network(0)), Partner("narrow", random_network(1, width=8))]
    assert dg.cross_play(["forager"], FORAGING, pool, episodes=4).shape == (1, 2)


def test_weights_that_do_not_fit_the_task_are_refused():
    with pytest.raises(dg.InputError, match="weights do not fit 18 features"):
        FrozenPolicy(FORAGING.replace(players=3), random_network(0))
    with pytest.raises(dg.InputError, match="observation form"):
        FrozenPolicy(dg.make_task("Kitchen-v1"), random_network(0))
