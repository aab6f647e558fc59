import itertools
import json
import math

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.communication.sensors.optimum import best_accuracies, best_plan
from tests.public_data import DATA, needs_data


def enumerated_accuracy(accuracies, shares, own, heard):
    """The sum over every list of sensors and readings of the likelier bit's joint probability."""
    total = 0.0
    for others in itertools.product(range(len(shares)), repeat=heard):
        for readings in itertools.product((0, 1), repeat=heard + 1):
            pairs = list(zip((own, *others), readings, strict=True))
            joint = [
                math.prod(accuracies[sensor] if reading == bit else 1 - accuracies[sensor] for sensor, reading in pairs)
                for bit in (0, 1)
            ]
            total += math.prod(shares[sensor] for sensor in others) * max(joint) / 2
    return total


@pytest.mark.parametrize("kinds", [1, 2, 3])
def test_the_best_accuracies_are_those_of_an_enumeration(kinds):
    rng = np.random.default_rng(kinds)
    accuracies = rng.uniform(0.5, 1, kinds)
    shares = rng.dirichlet(np.ones(kinds))
    counts = [0, 1, 4]
    expected = [[enumerated_accuracy(accuracies, shares, own, heard) for heard in counts] for own in range(kinds)]
    np.testing.assert_allclose(best_accuracies(accuracies, shares, counts), expected)


@pytest.mark.parametrize("seed", range(5))
def test_the_plan_earns_the_value_of_the_dual_problem(seed):
    rng = np.random.default_rng(seed)
    values = np.sort(rng.random((3, 4)))
    shares = rng.dirichlet(np.ones(3))
    costs = np.array([0, 0.2, 0.5, 1])
    budget, penalty = rng.random(2)
    plan = best_plan(values, shares, costs, budget, penalty)
    prices = np.linspace(0, penalty, 20_001)
    dual = (values - prices[:, None, None] * costs).max(axis=2) @ shares + prices * budget
    assert plan.reward - penalty * max(plan.cost - budget, 0) == pytest.approx(dual.min(), abs=1e-4)
    np.testing.assert_allclose(plan.probabilities.sum(axis=1), 1)


@needs_data
def test_the_optima_are_the_reference_datas():
    expected = json.loads((DATA / "communication" / "communication.json").read_text())["sensors"]
    task = dg.make_task("Sensors-v0", **{name: expected[name] for name in ("seats", "accuracies", "shares")})
    np.testing.assert_allclose(task.values, expected["values"], atol=1e-8)
    adaptive, blind = (np.transpose(points) for points in task.reference().details["frontiers"].values())
    for row in expected["optima"]:
        assert task.replace(budget=row["budget"]).reference().value == pytest.approx(row["adaptive"], abs=1e-8)
        assert np.interp(row["budget"], *adaptive) == pytest.approx(row["adaptive"], abs=1e-8)
        assert np.interp(row["budget"], *blind) == pytest.approx(row["blind"], abs=1e-8)


@pytest.mark.parametrize(
    "options",
    [{}, {"range": 0}, {"range": 3}, {"penalty": 0.1}, {"accuracies": (0.7, 0.8), "shares": (0.2, 0.8), "budget": 0.4}],
    ids=str,
)
def test_the_exact_policy_earns_the_optimum(options):
    task = dg.make_task("Sensors-v0", **options)
    metrics = dg.evaluate(dg.make_agent("bayes", task), task)
    assert metrics["score"] == pytest.approx(task.reference().value, abs=0.006)
    assert metrics["cost"] == pytest.approx(task.plan.cost, abs=0.003)
