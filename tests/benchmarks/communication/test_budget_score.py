import numpy as np
import pytest

import decisiongym as dg
from decisiongym.benchmarks.communication.evaluation import RewardWithinBudget


def cruise(**options):
    task = dg.make_task("Platoon-v0", **options)
    return dg.evaluate(dg.make_agent("cruise", task), task, episodes=6)


def test_the_platoon_is_scored_at_its_three_factors():
    env = dg.parallel_env("Platoon-v0", range=0)
    total = 0
    for factor in (1.6, 2, 2.4):
        env.reset(options={"factor": factor})
        while env.agents:
            total += env.step(dict.fromkeys(env.agents, 3))[1]["agent_0"]
    assert cruise() == pytest.approx({"score": total / 1800, "reward": total / 1800, "cost": 0, "standard_error": 0})


def test_only_the_cost_above_the_budget_is_charged():
    reward = cruise()["reward"]
    assert cruise(range=1, budget=0.3)["score"] == pytest.approx(reward)
    assert cruise(range=1, penalty=10)["score"] == pytest.approx(reward - 10 * 0.15)
    assert cruise(range=1)["score"] == pytest.approx(reward + dg.make_task("Platoon-v0").reference().value * 0.15)


def test_a_crash_is_scored_in_full_whatever_the_limit():
    task = dg.make_task("Platoon-v0", crash_limit=1)
    assert dg.evaluate(dg.make_agent("random", task), task, episodes=6)["reward"] < -3000


def test_the_agent_holds_every_seat_unless_it_is_given_partners():
    def cost(**options):
        task = dg.make_task("Sensors-v0", ranges=(0, 4), budget=0, **options)
        return dg.evaluate(dg.make_agent("random", task), task, episodes=50)["cost"]

    assert cost() == pytest.approx(1 / 2, abs=0.03)
    assert cost(partners="bayes", num_controlled=3) == pytest.approx(1 / 6, abs=0.03)


@pytest.mark.parametrize("env_id", ["Sensors-v0", "Platoon-v0"])
def test_the_figure_puts_each_agent_at_its_cost_and_reward(env_id):
    runs = {"two seeds": [{"cost": 0.2, "reward": 0.8}, {"cost": 0.4, "reward": 0.9}], "failed": []}
    runs["one seed"] = [{"cost": 1.0, "reward": 0.7}]
    (figure,) = RewardWithinBudget.plots(dg.make_task(env_id).reference(), runs).values()
    points = [np.array(bars[0].get_xydata())[0] for bars in figure.axes[0].containers]
    np.testing.assert_allclose(points, [(0.3, 0.85), (1, 0.7)])
