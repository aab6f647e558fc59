import functools
import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.benchmarks.causal.bayes_regret import BayesRegret
from decisiongym.envs.causal.bayes_optimum import BayesOptimum, count_states
from tests.public_data import DATA, needs_data

BAYES = "decisiongym/BayesBandit-v0"


def by_recursion(arms, rounds):
    """The optimal regret, and the number of states, from a plain recursion over sorted counts."""

    @functools.cache
    def value(state):
        if sum(map(sum, state)) == rounds:
            return 0.0
        best = 0.0
        for arm, (wins, losses) in enumerate(state):
            others = state[:arm] + state[arm + 1 :]
            chance = (wins + 1) / (wins + losses + 2)
            after_win = value(tuple(sorted((*others, (wins + 1, losses)))))
            after_loss = value(tuple(sorted((*others, (wins, losses + 1)))))
            best = max(best, chance * (1 + after_win) + (1 - chance) * after_loss)
        return best

    return rounds * arms / (arms + 1) - value(((0, 0),) * arms), value.cache_info().currsize


@pytest.mark.parametrize(("arms", "rounds"), [(1, 6), (2, 1), (2, 12), (3, 8), (4, 7), (9, 4)])
def test_the_optimum_and_the_count_of_states_agree_with_a_plain_recursion(arms, rounds):
    regret, states = by_recursion(arms, rounds)
    assert BayesOptimum(arms, rounds).regret == pytest.approx(regret, abs=1e-12)
    assert count_states(arms, rounds) == pytest.approx(states)


@needs_data
def test_the_optimum_has_the_stored_regrets():
    cases = json.loads((DATA / "online-decisions" / "online_decisions.json").read_text())["bayes_regret"]
    found = [BayesRegret(dg.make_task(BAYES, arms=case["arms"], rounds=case["rounds"])).reference() for case in cases]
    assert [-reference.value for reference in found] == pytest.approx([case["regret"] for case in cases], abs=1e-8)


@pytest.mark.parametrize(("arms", "rounds"), [(3, 25), (12, 6)])
def test_sampled_regrets_meet_the_optimum_and_the_closed_form_of_random_play(arms, rounds):
    task = dg.make_task(BAYES, arms=arms, rounds=rounds)
    expected = {"bayes": BayesRegret(task).reference().value, "random": -rounds * (arms / (arms + 1) - 0.5)}
    for name, score in expected.items():
        metrics = dg.evaluate(dg.make_agent(name, task), task, episodes=20_000)
        assert metrics["score"] == pytest.approx(score, abs=3.5 * metrics["standard_error"])


@pytest.mark.parametrize("options", [{"rounds": 100}, {"arms": 64}, {"rounds": 10**9}])
def test_past_the_limit_the_reference_is_the_bound_0(options):
    task = dg.make_task(BAYES, **options)
    assert BayesRegret(task).reference()[:2] == (0, "bound")
    with pytest.raises(dg.InputError, match="over 2,000,000 states"):
        dg.make_agent("bayes", task)


def test_given_means_hold_for_one_episode_and_the_counts_follow_the_pulls():
    env = dg.make(BAYES, rounds=4, observation="counts")
    env.reset(seed=0, options={"means": [1, 0, 0.25]})
    steps = [env.step(arm) for arm in (0, 1, 1, 0)]
    assert [step[1] for step in steps] == [1, 0, 0, 1]
    assert steps[2][0].tolist() == [1, 0, 0, 0, 2, 0, 1]
    assert (steps[3][2], steps[3][4]["regret"]) == (True, 2)

    simulator = dg.make_simulator(dg.make_task(BAYES, observation="state"), 2)
    given = [[0.1, 0.2, 0.3], [0.4, 0.5, 0.6]]
    assert simulator.reset(seed=0, options={"means": given})["means"][:, 0].tolist() == given
    assert not np.isin(simulator.reset()["means"], given).any()


@pytest.mark.parametrize("means", [[0.5, 0.5], [0, 0, 2], [0, 0, np.nan], 0.5])
def test_wrong_means_are_refused(means):
    with pytest.raises(dg.InputError, match="give 3 numbers from 0 to 1"):
        dg.make(BAYES).reset(options={"means": means})


def test_means_that_are_no_numbers_are_refused():
    with pytest.raises(dg.InputError, match="means must be a rectangular array of numbers"):
        dg.make(BAYES).reset(options={"means": "high"})
