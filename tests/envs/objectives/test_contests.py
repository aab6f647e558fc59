import itertools
import json

import numpy as np
import pytest
from scipy.optimize import linprog

import decisiongym as dg
from decisiongym.envs.objectives import Model
from tests.public_data import DATA, needs_data

ID = "decisiongym/Contest-v0"
PENNIES = [[0, 1], [-1, 0]]


def stored(name):
    return json.loads((DATA / "objectives" / "contests.json").read_text())[name]


def outcome_of(name, task, **settings):
    return task.outcome(dg.make_agent(name, task, **settings).learn().policy)


def deterministic_outcomes(transitions, features, start, restart):
    """Each deterministic policy's expected features in an episode, divided by its expected length."""
    states = np.arange(len(start))
    outcomes = []
    for actions in itertools.product(range(transitions.shape[1]), repeat=len(start)):
        visits = start @ np.linalg.inv(np.eye(len(start)) - (1 - restart) * transitions[states, actions])
        outcomes.append(visits @ features[states, actions] / visits.sum())
    return np.array(outcomes)


@pytest.mark.parametrize("seed", range(20))
def test_the_linear_program_and_the_exploitability_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    states = rng.integers(1, 5)
    actions = rng.integers(2, 4)
    restart = [0.0, 0.05, 0.5][seed % 3]
    transitions = rng.dirichlet(np.full(states + 1, 0.5), (states, actions))[..., :states]
    features = rng.normal(size=(states, actions, 5))
    start = rng.dirichlet(np.ones(states))
    margin = rng.normal(size=(5, 5))
    margin -= margin.T
    task = dg.make_task(ID, model=Model(transitions, features, start), margin=margin, restart=restart)
    outcomes = deterministic_outcomes(transitions, features, start, restart)

    optimal = outcome_of("exact", task)
    assert (outcomes @ margin @ optimal).max() == pytest.approx(0, abs=1e-7)
    # It is a mixture of deterministic policies' outcomes.
    mixing = np.vstack([outcomes.T, np.ones(len(outcomes))])
    assert linprog(np.zeros(len(outcomes)), A_eq=mixing, b_eq=[*optimal, 1]).success
    for outcome in (task.rival, outcomes[0], outcomes[-1]):
        assert task.exploitability(outcome) == pytest.approx((outcomes @ margin @ outcome).max(), abs=1e-8)


@needs_data
def test_the_small_contests_have_nashpys_solutions():
    for case in stored("small"):
        model = Model(case["moves"], np.eye(6).reshape(3, 2, 6), [1, 0, 0])
        task = dg.make_task(ID, model=model, margin=case["margin"], restart=0)
        np.testing.assert_allclose(outcome_of("exact", task), case["occupancy_by_nashpy"], atol=1e-7)
        assert task.exploitability(task.rival) == pytest.approx(case["random_exploitability"])


@needs_data
def test_zones_has_its_stored_answers():
    for case in stored("zones"):
        task = dg.make_task(ID, restart=case["restart"])
        assert task.margin.tolist() == case["margin"]
        np.testing.assert_allclose(outcome_of("exact", task), case["optimal_outcome"], atol=1e-7)
        np.testing.assert_allclose(task.rival, case["random_outcome"], atol=1e-8)
        assert task.exploitability(task.rival) == pytest.approx(case["random_exploitability"])
        for run in case["hpi"]:
            outcome = outcome_of("hpi", task, planning=True, steps=run["iterations"])
            assert task.exploitability(outcome) == pytest.approx(run["exploitability"], abs=1e-6)


def test_a_step_pays_its_margin_over_the_rival_and_ends_at_the_restart_rate():
    simulator = dg.make_simulator(ID, 4000, rival=[0, 1, 0, 0], restart=0.2)
    simulator.reset(seed=0)
    simulator.step(np.zeros(4000, int))
    step = simulator.step(np.zeros(4000, int))
    in_a = step.final_observation[:, 0] == 2
    assert in_a.mean() == pytest.approx(0.8 * 0.925**2, abs=0.03)
    np.testing.assert_array_equal(step.reward[:, 0], np.where(in_a, 0.5, -0.5))
    assert step.terminated.mean() == pytest.approx(0.2, abs=0.03)


STUCK = Model(np.eye(2)[:, None], np.eye(2)[:, None], [0.5, 0.5])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": STUCK, "margin": [[0, 1], [1, 0]]}, r"not skew-symmetric: margin\[0\]\[1\] is 1"),
        ({"model": STUCK, "margin": [[1, 0], [0, 0]]}, "not skew-symmetric"),
        ({"model": STUCK, "margin": [[0, 1], [-1]]}, "rectangular"),
        ({"model": STUCK}, "needs a margin"),
        ({"model": STUCK, "margin": PENNIES, "restart": 0}, "restart above 0"),
        ({"margin": PENNIES}, "4 features"),
        ({"margin": np.full((4, 4), np.nan)}, "finite"),
        ({"rival": [1, 0]}, "4 features"),
    ],
)
def test_wrong_options_are_refused_with_the_cause(options, message):
    with pytest.raises(dg.InputError, match=message):
        dg.make_task(ID, **options)
