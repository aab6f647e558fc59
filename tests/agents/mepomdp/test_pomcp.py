import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from tests.oracles import random_dense


@pytest.mark.parametrize("leaf", ["rollout", "mdp"])
@pytest.mark.parametrize("seed", range(5))
def test_it_nears_the_bayes_optimum_of_a_small_model(seed, leaf):
    model = random_dense(seed, states=4, actions=3, symbols=2, starts=2).model().mixed()
    task = dg.make_task("MEPOMDP-v0", model=model, horizon=3, discount=0.9)
    optimum = solve(model, 3, 0.9).value
    at_random = dg.evaluate(dg.make_agent("random", task), task, episodes=4000)["score"]
    found = dg.evaluate(dg.make_agent("pomcp", task, simulations=500, leaf=leaf), task, episodes=1500)
    assert abs(found["score"] - optimum) < 4 * found["standard_error"] + 0.05 * (optimum - at_random)


def test_it_listens_until_it_is_sure_and_counts_the_steps_that_are_left():
    agent = dg.make_agent("pomcp", dg.make_task("Tiger-v0", horizon=4), simulations=30_000)
    memory = None
    actions = []
    for observation in (2, 0, 0, 0):
        action, memory = agent.predict(observation, memory)
        actions.append(int(action))
    assert actions in ([0, 0, 0, 2], [0, 0, 2, 0])


def test_it_cannot_tell_hidden_starts_apart():
    guess = dg.make_task("Tiger-v0", horizon=1, observation="state")
    metrics = dg.evaluate(dg.make_agent("pomcp", guess), guess, episodes=50)
    assert metrics["score"] == metrics["mean_return"] == -1


def test_a_search_that_is_paused_for_ctrl_c_decides_alike(monkeypatch):
    task = dg.make_task("RockSample-v0", horizon="inf", discount=0.9)
    observations = np.full(40, 3)
    whole, _ = dg.make_agent("pomcp", task, simulations=60).predict(observations)
    monkeypatch.setattr("decisiongym.agents.mepomdp.pomcp._STEPS_PER_CALL", 300)
    paused, _ = dg.make_agent("pomcp", task, simulations=60).predict(observations)
    assert len(set(whole.tolist())) > 1
    np.testing.assert_array_equal(whole, paused)


def test_a_tree_that_is_too_large_is_refused():
    with pytest.raises(dg.InputError, match="limit is 50,000,000"):
        dg.make_agent("pomcp", "RockSample-v0", simulations=10_000_000)
