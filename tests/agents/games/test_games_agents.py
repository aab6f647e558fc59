import json

import numpy as np
import pytest
from scipy import stats
from scipy.special import softmax

import decisiongym as dg
from decisiongym.benchmarks.games.evaluation import NashGap
from tests.public_data import DATA, needs_data

ID = "decisiongym/MatrixGame-v0"
CURVED = dg.make_task(ID)


class Outside:
    """Hides an agent's kernel, so that it is scored through ``predict``."""

    def __init__(self, agent):
        self.predict = agent.predict
        self.initial_state = agent.initial_state


class Steady:
    """Always plays one action."""

    def __init__(self, action):
        self.action = np.asarray(action)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.broadcast_to(self.action, (len(observation), *self.action.shape)), state


def self_play(agent, rounds):
    """The strategies and the payoff vectors of each round."""
    simulator = dg.make_simulator(agent.task)
    observation = simulator.reset(seed=0)[0]
    memory = None
    seen = []
    for _ in range(rounds):
        actions, memory = agent.predict(observation, memory)
        observation = simulator.step(actions[None]).observation[0]
        seen.append(observation)
    return np.split(np.array(seen, float), 2, axis=2)


def evaluate(name, task, **settings):
    return dg.evaluate(dg.make_agent(name, task, **settings), task)


@needs_data
@pytest.mark.parametrize("name", ["curved", "disconnected", "2x2x2", "3x3", "3x3x3", "2x2x2x2"])
@pytest.mark.parametrize(("lookahead", "rounds"), [(0.0, 20), (0.5, 40)])
def test_ftrl_plus_has_the_stored_strategies_in_its_twentieth_iteration(name, lookahead, rounds):
    game = json.loads((DATA / "games" / "games.json").read_text())[name]
    task = dg.make_task(ID, game=game["payoffs"])
    agent = dg.make_agent("ftrl-plus", task, lookahead=lookahead, first_scores=game["first_scores"][0])
    strategies, _ = self_play(agent, rounds)
    np.testing.assert_allclose(strategies[-1], game["ftrl_plus_iteration_20"][str(lookahead)], atol=1e-5)


@pytest.mark.parametrize("name", ["ftrl", "ftrl-plus"])
@pytest.mark.parametrize("rate", [None, 0.3])
def test_each_round_follows_the_formula(name, rate):
    task = dg.make_task(ID, game="rock-paper-scissors", scale=3)
    strategies, vectors = self_play(dg.make_agent(name, task, rate=rate, first_scores=[0, 1, 0.2]), 30)
    scores = np.array([0, 1, 0.2])
    guess = np.zeros((2, 3))
    errors = np.zeros((2, 1))
    for played, (strategy, vector) in enumerate(zip(strategies, vectors, strict=True)):
        if name == "ftrl":
            logits = (rate or 1 / np.sqrt(played + 1)) * scores * np.ones((2, 1))
        else:
            logits = (rate or 1 / np.sqrt(1 + errors)) * (scores + guess)
        np.testing.assert_allclose(strategy, softmax(logits, axis=1), atol=1e-6)
        scores = scores + vector
        errors += np.ptp(vector - guess, axis=1, keepdims=True) ** 2
        guess = vector


def test_the_first_scores_are_standard_normal_and_drawn_anew_in_each_episode():
    agent = dg.make_agent("ftrl-plus", CURVED)
    observation = np.zeros((2000, 4))
    _, memory = agent.predict(observation)
    assert stats.kstest(memory[2].ravel(), "norm").pvalue > 0.001
    _, later = agent.predict(observation, memory, episode_start=np.arange(2000) < 1000)
    assert ((later[2] != memory[2]).all(axis=1) == (np.arange(2000) < 1000)).all()


@pytest.mark.parametrize(("name", "settings"), [("ftrl", {}), ("ftrl-plus", {"lookahead": 0.5})], ids=str)
def test_the_joined_loop_gives_what_predict_gives(name, settings):
    task = CURVED.replace(rounds=150)
    agent = dg.make_agent(name, task, **settings)
    assert dg.evaluate(agent, task) == dg.evaluate(Outside(agent), task)


@pytest.mark.parametrize("options", [{}, {"scale": 100}, {"game": "disconnected"}], ids=str)
def test_ftrl_plus_converges_where_ftrl_does_not(options):
    task = dg.make_task(ID, **options)
    assert evaluate("ftrl-plus", task)["median_nash_gap"] < 1e-5 * task.options.scale
    assert evaluate("ftrl", task, rate=1)["median_nash_gap"] > 0.01 * task.options.scale


def test_the_score_of_steady_play_is_its_gap_and_its_regret_grows_with_the_rounds():
    task = CURVED.replace(rounds=50)
    uniform = dg.evaluate(Steady([0.0, 0.0]), task)
    assert -uniform["score"] == pytest.approx(task.nash_gap(np.full((3, 2), 0.5)))
    bandit = dg.evaluate(Steady(0), task.replace(feedback="bandit"))
    gains = np.array([5, -14, 8]) / 15  # Of each seat, from leaving the profile (0, 0, 0).
    assert (bandit["nash_gap"], bandit["regret"]) == pytest.approx((gains.clip(0).sum(), 50 * gains.max()))


def test_beside_partners_the_score_is_the_regret_of_the_agents_own_seat():
    task = dg.make_task(ID, game="pennies", feedback="bandit", rounds=10, partners=[Steady(0)])
    assert [dg.evaluate(Steady(0), task, seat=seat)["score"] for seat in (0, 1)] == [0, -20]
    assert NashGap(task).reference() is None


def test_against_a_coin_the_regret_is_that_of_a_random_walk():
    task = dg.make_task(ID, game="pennies", rounds=400, partners="random-pure")
    metrics = dg.evaluate(dg.make_agent("ftrl-plus", task), task, episodes=1000)
    assert metrics["regret_per_root_round"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.06)


def test_cross_play_gives_each_agent_its_own_seats_return():
    task = dg.make_task(ID, game="pennies", feedback="bandit", rounds=5, seat=1)
    assert dg.cross_play([Steady(0), Steady(1)], task, episodes=2).tolist() == [[-5, 5], [5, -5]]


@pytest.mark.parametrize("feedback", ["full", "bandit"])
@pytest.mark.parametrize("name", ["ippo", "ppo"])
def test_policy_gradients_find_dominant_actions(name, feedback):
    """Under ippo the seats' best actions differ, so each needs its own network."""
    if name == "ppo":
        pytest.importorskip("stable_baselines3")
    payoffs = np.indices((2, 2))
    if name == "ippo":
        payoffs[1] = 1 - payoffs[1]
    task = dg.make_task(ID, game=payoffs, feedback=feedback, rounds=20)
    assert dg.evaluate(dg.make_agent(name, task).learn(30_000), task)["nash_gap"] < 0.5  # Uniform play: 1.


@pytest.mark.parametrize(
    ("name", "options", "settings", "message"),
    [
        ("shapley-ippo", {}, {}, "each seat has its own"),
        ("ftrl-plus", {"feedback": "bandit"}, {}, "feedback='full'"),
        ("ftrl", {}, {"first_scores": [1, 2, 3]}, "2 actions"),
    ],
)
def test_an_agent_refuses_what_it_cannot_play(name, options, settings, message):
    with pytest.raises(dg.InputError, match=message):
        dg.make_agent(name, dg.make_task(ID, **options), **settings)


def test_the_report_draws_the_gap_only_in_self_play():
    task = CURVED.replace(rounds=30)
    alone = NashGap.plots(None, {"ftrl": [evaluate("ftrl", task)], "failed": []})
    beside = NashGap.plots(None, {"ftrl": [evaluate("ftrl", task.replace(partners="random"))]})
    assert [figure is not None for figure in (*alone.values(), *beside.values())] == [True, True, False, True]
