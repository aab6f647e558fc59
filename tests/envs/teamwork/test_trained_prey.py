import gymnasium as gym
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.records import digest
from decisiongym.envs.teamwork.predator_prey import PredatorPrey, PredatorPreyV1
from decisiongym.envs.teamwork.predator_prey.trained_prey import shipped_network
from tests.public_data import TEAMWORK, needs_data

CHASERS = [{}, {"lead": 0.4}, {"lead": 0.3, "spread": 0.8}]


class NumPyPrey:
    """A perceptron with ReLU units that takes its most probable action."""

    observation_space = gym.spaces.Box(-1e5, 1e5, (14,))

    def __init__(self, layers):
        self.layers = layers

    def logits(self, observation):
        hidden = observation.astype(np.float64)
        for weight, bias in self.layers[:-1]:
            hidden = np.maximum(hidden @ weight + bias, 0)
        weight, bias = self.layers[-1]
        return hidden @ weight + bias

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return self.logits(observation).argmax(axis=1), None


def hunt(task, team, episodes):
    """Return the team's mean return, and the share of the steps in which the prey is in or just outside the arena."""
    simulator = dg.make_simulator(task, episodes)
    observation = simulator.reset(seed=0)
    total = 0.0
    extents = []
    for _ in range(99):
        actions, _ = team.predict(observation.reshape(-1, 16))
        observation, reward, *_ = simulator.step(actions.reshape(episodes, 3))
        total += reward[:, 0].mean()
        extents.append(np.abs(simulator.states["positions"][:, 3]).max(axis=1))
    return total, (np.array(extents) < 1.2).mean()


def test_the_prey_acts_as_a_numpy_forward_pass_in_the_physics_of_v0():
    prey = NumPyPrey([(layer[:-1], layer[-1]) for layer in shipped_network()])
    trained = dg.make_simulator(PredatorPreyV1(), 50)
    seated = dg.make_simulator(PredatorPrey(prey="seat"), 50)
    trained.reset(seed=1)
    seated.reset(seed=1)
    rng = np.random.default_rng(0)
    taken = set()
    for _ in range(60):
        logits = prey.logits(seated.observe("prey")[:, 0])
        actions = rng.integers(5, size=(50, 3))
        observation, reward, *_ = trained.step(actions)
        assert trained.states["prey_logits"] == pytest.approx(logits, abs=1e-3)
        assert np.array_equal(trained.states["prey_action"], trained.states["prey_logits"].argmax(axis=1))
        expected, expected_reward, *_ = seated.step(np.column_stack([actions, trained.states["prey_action"]]))
        assert np.array_equal(observation, expected[:, :3])
        assert np.array_equal(reward, expected_reward[:, :3])
        taken.update(trained.states["prey_action"].tolist())
    assert taken >= {1, 2, 3, 4}


def test_the_weights_are_frozen():
    assert digest(shipped_network())[:16] == "483d572f08be8615"


def test_any_other_prey_gives_the_rules_of_v0():
    assert PredatorPreyV1(prey="Trained").rules_digest == PredatorPreyV1().rules_digest != PredatorPrey().rules_digest
    for prey in ("evader", "seat", "random"):
        assert PredatorPreyV1(prey=prey).rules_digest == PredatorPrey(prey=prey).rules_digest
    with pytest.raises(dg.InputError, match="trained"):
        dg.make_simulator(PredatorPrey(prey="trained"), 1)


def test_the_prey_keeps_to_the_arena_and_escapes_the_chasers_that_catch_the_evader():
    team = dg.make_agent("chaser", PredatorPrey(), lead=0.4)
    earned, near_the_arena = hunt(PredatorPreyV1(), team, 200)
    assert earned < 0.2 * hunt(PredatorPrey(), team, 200)[0]
    assert near_the_arena > 0.9


@needs_data
@pytest.mark.parametrize("style", CHASERS, ids=str)
def test_the_prey_is_as_hard_as_the_authors(style):
    with np.load(TEAMWORK / "naht_prey.npz") as stored:
        theirs = NumPyPrey([(stored[f"w{layer}"].T, stored[f"b{layer}"]) for layer in (1, 2, 3)])
    team = dg.make_agent("chaser", PredatorPrey(), **style)
    our_return, our_share = hunt(PredatorPreyV1(), team, 300)
    their_return, their_share = hunt(PredatorPrey(prey=theirs), team, 300)
    assert our_return < their_return + 1
    assert our_share > their_share - 0.05
