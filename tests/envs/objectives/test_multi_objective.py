import itertools
import json

import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from scipy import stats
from scipy.sparse import csr_array

import decisiongym as dg
from decisiongym.envs.objectives import Model, attribute, coverage_set
from decisiongym.envs.objectives.planning import conflict_among
from tests.public_data import DATA, needs_data

ID = "decisiongym/MultiObjective-v0"
PEERS = {
    "deep-sea": "deep-sea-treasure-v0",
    "deep-sea-concave": "deep-sea-treasure-concave-v0",
    "resources": "resource-gathering-v0",
    "fruit-tree": "fruit-tree-v0",
}
peer_warnings = pytest.mark.filterwarnings("ignore:.*precision lowered", "ignore:.*pkg_resources")


def stored(name):
    return json.loads((DATA / "objectives" / "objectives.json").read_text())[name]


def random_arrays(seed, states=3, actions=2, objectives=2):
    """A model whose rows lack some of 1, and whose rewards depend on the next state."""
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.ones(states + 1), (states, actions))[..., :states]
    return transitions, rng.normal(size=(states, actions, states, objectives)), rng.dirichlet(np.ones(states))


def every_return(arrays, discount, horizon):
    """The return vector of each deterministic policy, which may depend on the step."""
    transitions, rewards, start = arrays
    states = np.arange(len(start))
    found = []
    for choices in itertools.product(range(transitions.shape[1]), repeat=horizon * len(start)):
        present = start
        total = 0
        for step, actions in enumerate(np.reshape(choices, (horizon, -1))):
            flow = present[:, None] * transitions[states, actions]
            total = total + discount**step * np.tensordot(flow, rewards[states, actions])
            present = flow.sum(axis=0)
        found.append(total)
    return np.array(found)


def assert_same_rows(found, expected):
    assert len(found) == len(expected)
    assert np.abs(found[:, None] - np.array(expected)).max(axis=2).min(axis=0).max() < 1e-7


def conflict_at_the_worst_step(task):
    flows = np.array([task.planner.optimal_flows(objective) for objective in range(len(task.model.objectives))])
    return max(conflict_among(at_step.reshape(len(flows), -1)) for at_step in flows.swapaxes(0, 1))


def state_of(preset, seen):
    if preset == "resources":
        return ((seen[0] * 5 + seen[1]) * 2 + seen[2]) * 2 + seen[3]
    return 2 ** seen[0] - 1 + seen[1] if preset == "fruit-tree" else seen[0] * 11 + seen[1]


class Dice:
    """Gives the peer's enemies the luck that ours had."""

    attacks = False

    def random(self):
        return 0.0 if self.attacks else 1.0


@peer_warnings
@pytest.mark.parametrize("preset", PEERS)
def test_a_preset_steps_as_mo_gymnasiums_does(preset):
    peer = pytest.importorskip("mo_gymnasium").make(PEERS[preset])
    env = dg.make(ID, model=preset, vector_reward=True)
    dice = peer.unwrapped.np_random = Dice()
    rng = np.random.default_rng(0)
    rewards_seen = set()
    env.reset(seed=0)
    for _ in range(150):
        assert env.reset()[0]["state"] == state_of(preset, peer.reset()[0])
        odds = rng.dirichlet(np.full(env.action_space.n, 3))  # A drift takes some episodes far from the start.
        ended = False
        while not ended:
            action = rng.choice(len(odds), p=odds)
            observation, reward, terminated, truncated, _ = env.step(action)
            dice.attacks = preset == "resources" and reward[0] == -1
            seen, peer_reward, *peer_ending, _ = peer.step(action)
            np.testing.assert_allclose(reward, peer_reward, rtol=1e-6)
            # The peer's time limit also marks an episode that terminates in its last step.
            assert (terminated, terminated or truncated) == (peer_ending[0], any(peer_ending))
            assert dice.attacks or observation["state"] == state_of(preset, seen)
            rewards_seen.add(tuple(reward))
            ended = terminated or truncated
    assert len(rewards_seen) >= 4


@peer_warnings
@pytest.mark.parametrize("preset", PEERS)
def test_the_optimum_is_the_best_of_mo_gymnasiums_front(preset):
    task = dg.make_task(ID, model=preset)
    front = np.array(pytest.importorskip("mo_gymnasium").make(PEERS[preset]).unwrapped.pareto_front(task.discount))
    best = (task.scored_weights @ front.T).max(axis=1).mean()
    assert dg.evaluate(dg.make_agent("exact", task), task)["score"] == pytest.approx(best)


@needs_data
@pytest.mark.parametrize("preset", [*PEERS, "goals"])
def test_the_stored_answers_are_matched(preset):
    expected = stored(preset)
    task = dg.make_task(ID, model=preset)
    planner = task.planner
    assert (task.discount, task.horizon) == (expected["discount"], expected["horizon"])
    np.testing.assert_allclose(task.scored_weights, expected["weights"], atol=1e-12)
    values = [weights @ planner.optimal_returns(weights) for weights in task.scored_weights]
    np.testing.assert_allclose(values, expected["optimal_values"], atol=1e-8)
    uniform = np.full((1, task.model.state_count, task.model.action_count), 1 / task.model.action_count)
    np.testing.assert_allclose(planner.returns(uniform), expected["random_returns"], atol=1e-8)
    assert task.conflict == pytest.approx(expected["conflict"], abs=1e-6)
    assert conflict_at_the_worst_step(task) == pytest.approx(expected["conflict_by_step"], abs=1e-6)
    if preset == "goals":
        return
    vectors = coverage_set(task)
    assert_same_rows(vectors, expected["convex_coverage_set"])
    utilities = vectors @ task.scored_weights.T
    np.testing.assert_allclose((expected["peer_front"] @ task.scored_weights.T).max(axis=0), values, atol=1e-8)
    for size, value in expected["best_ensemble"].items():
        ensembles = list(itertools.combinations_with_replacement(range(len(vectors)), int(size)))
        assert utilities[ensembles].max(axis=1).mean(axis=1).max() == pytest.approx(value)


@needs_data
def test_the_stored_conflicts_of_two_goals_are_matched():
    for case in stored("separation"):
        task = dg.make_task(ID, model="goals", cells=case["cells"])
        assert task.conflict == pytest.approx(case["conflict"], abs=1e-6)
        assert conflict_at_the_worst_step(task) == pytest.approx(case["conflict_by_step"], abs=1e-6)


def test_the_scored_weights_are_frozen():
    """They come from NumPy's generator, which may change between its releases. Scores must not."""
    weights = dg.make_task(ID, model="resources").scored_weights
    np.testing.assert_allclose(weights[[0, 3]], [[0.3955, 0.593, 0.0115], [0.6482, 0.3517, 0.0001]], atol=1e-12)


@pytest.mark.parametrize(("seed", "objectives"), [(0, 1), (1, 2), (2, 2), (3, 3), (4, 3)])
def test_planning_and_the_coverage_set_equal_brute_force(seed, objectives):
    arrays = random_arrays(seed, objectives=objectives)
    task = dg.make_task(ID, model=Model(*arrays), discount=0.8, horizon=3)
    returns = every_return(arrays, 0.8, 3)
    best = (task.scored_weights @ returns.T).max(axis=1)
    assert dg.evaluate(dg.make_agent("exact", task), task)["score"] == pytest.approx(best.mean())
    weights = np.random.default_rng(seed).dirichlet(np.full(objectives, 0.5), 2000)
    vectors = coverage_set(task, tolerance=1e-10)
    np.testing.assert_allclose((weights @ vectors.T).max(axis=1), (weights @ returns.T).max(axis=1), atol=1e-8)


def test_a_budget_of_solves_gives_a_part_of_the_coverage_set():
    whole = {tuple(vector) for vector in coverage_set(ID).round(9)}
    assert {tuple(vector) for vector in coverage_set(ID, most_solves=3).round(9)} < whole


def test_steps_follow_a_users_arrays():
    transitions, rewards, start = random_arrays(5)
    simulator = dg.make_simulator(ID, 30_000, model=Model(transitions, rewards, start))
    before = simulator.reset(seed=0)
    states = before["state"][:, 0]
    actions = np.arange(len(states)) % 2
    step = simulator.step(actions)
    reached = np.where(step.terminated, 3, step.final_observation["state"][:, 0])

    chances = start[:, None, None] * np.dstack([transitions, 1 - transitions.sum(axis=2)]) / 2
    counts = np.bincount(np.ravel_multi_index((states, actions, reached), chances.shape), minlength=chances.size)
    assert stats.chisquare(counts, chances.ravel() * len(states)).pvalue > 0.001
    paid = np.where(step.terminated[:, None], 0, rewards[states, actions, reached % 3])
    np.testing.assert_array_equal(step.info["vector_reward"], paid)
    np.testing.assert_allclose(step.reward[:, 0], (paid * before["weights"][:, 0]).sum(axis=1), atol=1e-6)


def test_weights_are_uniform_on_the_simplex_unless_they_are_given():
    simulator = dg.make_simulator(ID, 5000, model="resources")
    drawn = simulator.reset(seed=0)["weights"][:, 0]
    assert all(stats.kstest(column, stats.beta(1, 2).cdf).pvalue > 0.001 for column in drawn.T)

    env = dg.make(ID, weights=[0.25, 0.75])
    assert env.reset(seed=0, options={"weights": [1, 0]})[0]["weights"].tolist() == [1, 0]
    assert env.step(1)[1] == 0.7
    assert env.reset()[0]["weights"].tolist() == [0.25, 0.75]
    assert dg.evaluate(dg.make_agent("exact", env.task), env.task)["score"] == pytest.approx(
        max(0.25 * 0.7 - 0.75, 0.25 * 8.2 * 0.99**2 - 0.75 * (1 + 0.99 + 0.99**2))
    )


def test_a_users_model_goes_through_json_and_may_be_sparse():
    transitions, rewards, start = random_arrays(6)
    model = Model(transitions, rewards, start, final_states=[2], objectives=["cost", "gain"])
    env = dg.make(ID, model=model)
    twin = dg.make(ID, model=EnvSpec.from_json(env.spec.to_json()).kwargs["model"])
    sparse = Model(csr_array(transitions.reshape(6, 3)), rewards, start, final_states=[2])
    assert twin.task.rules_digest == env.task.rules_digest == dg.make_task(ID, model=sparse).rules_digest
    assert twin.task.model.objectives == ("cost", "gain")


GOOD = {"transitions": [[[0.5, 0.5]], [[0, 1]]], "rewards": np.zeros((2, 1, 2)), "start": [1, 0]}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transitions": [[[0.5, 0.5]], [[0.3, 0.9]]]}, "state 1 and action 0 sums to 1.2"),
        ({"transitions": [[[1.5, -0.5]], [[0, 1]]]}, "-0.5, which is no probability"),
        ({"transitions": [[[np.nan, 0]], [[0, 1]]]}, "nan, which is no probability"),
        ({"transitions": [[[1, 0]], [[1]]]}, "rectangular"),
        ({"transitions": np.ones((2, 1, 3)) / 3}, r"not \(S, A, S\)"),
        ({"rewards": np.zeros((2, 1))}, r"not \(2, 1, m\)"),
        ({"rewards": np.zeros((2, 1, 13))}, "13 objectives"),
        ({"rewards": np.full((2, 1, 2), np.inf)}, "finite"),
        ({"start": [0.5, 0.2]}, "start sums to 0.7"),
        ({"start": [1]}, "start has the shape"),
        ({"final_states": [2]}, "the states are 0 to 1"),
        ({"objectives": ["one"]}, "1 objective names"),
    ],
)
def test_wrong_arrays_are_refused_with_the_cause(change, message):
    with pytest.raises(dg.InputError, match=message):
        Model(**GOOD | change)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "deep-see"}, "Did you mean 'deep-sea'"),
        ({"model": [[1]]}, "a preset's name or"),
        ({"model": {"start": 1}}, "not a stored model"),
        ({"weights": [1, 1]}, "sums to 2"),
        ({"weights": [1.5, -0.5]}, "negative"),
        ({"weights": [1]}, "2 objectives"),
        ({"cells": [(0, 0)]}, "'goals' only"),
        ({"model": "goals", "cells": [(0, 5)]}, "less than 5"),
    ],
)
def test_wrong_options_are_refused_with_the_cause(options, message):
    with pytest.raises(dg.InputError, match=message):
        dg.make_task(ID, **options)


def test_attribution_is_kernel_ridge_regression_on_solved_subsets():
    cells = [(0, 0), (0, 1), (1, 0), (4, 4), (4, 3), (2, 2)]
    task = dg.make_task(ID, model="goals", cells=cells)
    found = attribute(task, "goal 0", subsets=40)
    assert len(np.unique(found.subsets, axis=0)) == 40

    subset = found.subsets[7]
    fixed = task.replace(weights=subset / subset.sum())
    assert dg.evaluate(dg.make_agent("exact", fixed), fixed)["return_objective_0"] == pytest.approx(found.returns[7])
    # The fit's residuals are the ridge times its coefficients.
    gram = np.exp(-0.1 * (found.subsets[:, None] != found.subsets).sum(axis=2))
    estimates = found.predict(found.subsets)
    np.testing.assert_allclose(gram @ (found.returns - estimates) / 0.1 + found.returns.mean(), estimates)
    # The target's neighbours help it, and the far corner harms it.
    assert min(found.influence[:3]) > 0 > max(found.influence[3:5])
    assert found.rank_correlation > 0.7


def test_attribution_takes_all_subsets_of_few_objectives_and_refuses_an_unknown_target():
    assert len(attribute(ID, 0).subsets) == 3
    assert np.isnan(attribute(dg.make_task(ID, model="goals", cells=[(2, 2)] * 3), 0).rank_correlation)
    with pytest.raises(dg.InputError, match="treasure"):
        attribute(ID, "treasures")
