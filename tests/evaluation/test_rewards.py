"""Scores where the reward is not one number that all seats share."""

import numpy as np
import pytest

import decisiongym as dg
from tests.toy_tasks import Heads, Tails

PLAIN, TEAM, FIXED, COIN = (
    f"tests.toy_tasks:{name}" for name in ("Pennies", "TeamPennies", "FixedVector", "CoinVector")
)


@pytest.mark.parametrize("pennies", [PLAIN, TEAM])
def test_the_score_is_the_agents_own_return_against_its_opponents(pennies):
    agent = Heads(pennies)
    assert dg.evaluate(agent, pennies, opponents=Heads) == {"score": 4, "standard_error": 0}
    assert dg.evaluate(agent, pennies, opponents=Tails) == {"score": -4, "standard_error": 0}
    against_random = dg.evaluate(agent, pennies, episodes=2500, opponents="random" if pennies == PLAIN else None)
    assert against_random["standard_error"] == pytest.approx(2 / 50, rel=0.05)
    assert against_random["score"] == pytest.approx(0, abs=4 * 2 / 50)


def test_without_opponents_a_plain_task_is_scored_in_self_play():
    assert dg.evaluate(Heads(PLAIN), PLAIN)["score"] == 4


def test_the_second_seat_is_scored_by_its_own_reward():
    assert dg.evaluate(Heads(PLAIN), PLAIN, opponents=Heads, seat=1)["score"] == -4


@pytest.mark.parametrize("pennies", [PLAIN, TEAM])
def test_each_split_has_its_own_opponents_and_test_is_the_default(pennies):
    pools = {"train": [Heads, Tails], "validation": Heads, "test": Tails}
    agent = Heads(pennies)
    assert dg.evaluate(agent, pennies, opponents=pools)["score"] == -4
    assert dg.evaluate(agent, pennies, opponents=pools, split="validation")["score"] == 4
    assert dg.evaluate(agent, pennies, opponents=pools, split="train")["score"] == pytest.approx(0, abs=0.5)
    with pytest.raises(dg.InputError, match="split = 'dev'"):
        dg.evaluate(agent, pennies, split="dev")


def test_a_fixed_vector_reward_is_reported_by_objective_with_no_error():
    env = dg.make(FIXED)
    env.reset(seed=0)
    assert env.step(0)[1].tolist() == [10, -10]
    assert dg.evaluate(Heads(FIXED), FIXED) == {
        "score": 0,
        "standard_error": 0,
        "return_objective_0": 10,
        "standard_error_objective_0": 0,
        "return_objective_1": -10,
        "standard_error_objective_1": 0,
    }
    assert dg.evaluate(Heads(FIXED), FIXED, weights=[1, 0.25])["score"] == 7.5


def test_the_standard_error_allows_for_correlated_objectives():
    agent = dg.make_agent("random", COIN)
    coin_error = 0.5 / np.sqrt(2500)
    metrics = dg.evaluate(agent, COIN, episodes=2500)
    errors = [metrics[f"standard_error{name}"] for name in ("", "_objective_0", "_objective_1")]
    assert errors == pytest.approx([2 * coin_error, coin_error, 3 * coin_error], rel=0.01)
    assert metrics["score"] == pytest.approx(1, abs=4 * errors[0])
    assert dg.evaluate(agent, COIN, weights=[3, -1])["standard_error"] == 0


@pytest.mark.parametrize(("task", "cause"), [(FIXED, "has 2 objectives"), (PLAIN, "has a single reward")])
def test_weights_that_do_not_fit_are_refused(task, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.evaluate(Heads(task), task, weights=[1, 2, 3])


def test_a_comparison_scores_opposed_seats_and_vector_rewards(tmp_path):
    envs = [
        {"name": "plain", "id": PLAIN},
        {"name": "team", "id": TEAM, "options": {"opponents": "tests.toy_tasks:Tails"}},
        {"name": "vector", "id": FIXED, "evaluation": {"weights": [1, 0.25]}},
    ]
    experiment = {"seeds": 2, "env": [env | {"agents": ["tests.toy_tasks:Heads"]} for env in envs]}
    result = dg.compare(experiment, tmp_path, workers=1)
    assert not result["failed"]
    assert [row["score"] for row in result["rows"]] == [4, -4, 7.5]
    report = (tmp_path / "report.html").read_text()
    for stated in ("plays every seat", "Tails playing agent_1", "the weights 1, 0.25", "Objective 1"):
        assert stated in report
