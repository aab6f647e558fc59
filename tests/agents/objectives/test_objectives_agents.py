import numpy as np
import pytest

import decisiongym as dg
from decisiongym.benchmarks.objectives.exploitability import Exploitability
from decisiongym.benchmarks.objectives.utility import MeanUtility
from decisiongym.envs.objectives import Model

WEIGHTED = "decisiongym/MultiObjective-v0"
CONTEST = "decisiongym/Contest-v0"


class Outside:
    """Hides an agent's table, so that it is scored by playing."""

    def __init__(self, agent):
        self.predict = agent.predict
        self.initial_state = agent.initial_state


def score(name, task, **settings):
    return dg.evaluate(dg.make_agent(name, task, **settings).learn(), task)["score"]


@pytest.mark.parametrize("name", ["exact", "routed-q", "mo-ucbvi"])
@pytest.mark.parametrize("model", ["resources", "goals"])
def test_the_exact_utility_is_what_the_agent_earns_in_play(name, model):
    task = dg.make_task(WEIGHTED, model=model, horizon=15)
    agent = dg.make_agent(name, task).learn(10_000)
    exact = dg.evaluate(agent, task)
    played = dg.evaluate(Outside(agent), task, episodes=2048)
    assert exact["standard_error"] == 0
    assert played["score"] == pytest.approx(exact["score"], abs=4 * played["standard_error"] + 1e-9)


def test_the_exact_exploitability_is_what_the_agent_shows_in_play_even_if_asked_to_be_deterministic():
    agent = dg.make_agent("hpi", CONTEST, planning=True).learn(30)
    exact = dg.evaluate(agent, CONTEST)
    played = dg.evaluate(Outside(agent), CONTEST, episodes=8000)
    assert played["score"] == pytest.approx(exact["score"], abs=4 * played["standard_error"])
    assert played["standard_error"] < 0.01
    middle = np.full(200, 12)
    assert len(set(dg.make_agent("exact", CONTEST).predict(middle, deterministic=True)[0])) > 1


def test_a_subclass_that_acts_otherwise_is_scored_by_playing():
    class Diver(type(dg.make_agent("exact", WEIGHTED))):
        def act(self, observation, memory, episode_start, deterministic):
            return np.ones(len(observation), int)

    metrics = dg.evaluate(Diver(WEIGHTED), WEIGHTED)
    assert (metrics["return_objective_0"], metrics["return_objective_1"]) == pytest.approx((0.7, -1))


def test_routing_gives_each_objective_its_own_policy_and_uniform_assignment_does_not():
    """One step, with an action for each objective and a compromise that is best for equal weights."""
    model = Model(np.zeros((1, 3, 1)), [[[1, 0], [0, 1], [0.6, 0.6]]], [1])
    task = dg.make_task(WEIGHTED, model=model)
    best = (task.scored_weights @ model.rewards.T).max(axis=1).mean()
    assert score("routed-q", task, steps=2000) == pytest.approx(best, abs=0.005)
    assert score("routed-q", task, steps=2000, assignment="uniform") == pytest.approx(0.6)


def test_routed_q_counts_the_steps_of_all_its_policies():
    agent = dg.make_agent("routed-q", WEIGHTED).learn(3001)
    assert agent.visits.sum() == agent.steps == 3001
    assert (agent.visits.sum(axis=(1, 2)) > 0).all()


@pytest.mark.parametrize("model", ["deep-sea-concave", "fruit-tree"])
def test_ucbvi_finds_the_optimum_of_a_deterministic_model(model):
    task = dg.make_task(WEIGHTED, model=model)
    assert score("mo-ucbvi", task, steps=30_000) == pytest.approx(score("exact", task))


def test_ucbvi_estimates_the_transitions():
    task = dg.make_task(WEIGHTED, model="goals")
    agent = dg.make_agent("mo-ucbvi", task).learn(20_000)
    pair = agent.visits.argmax()
    counts = np.bincount(agent.codes, agent.counts, 100 * 25).reshape(100, 25)
    np.testing.assert_array_equal(counts.sum(axis=1), agent.visits)
    np.testing.assert_allclose(counts[pair] / agent.visits[pair], task.model.outcomes.toarray()[pair, :25], atol=0.02)


def test_the_mean_of_hedged_policy_iteration_converges_while_its_last_iterate_cycles():
    task = dg.make_task(CONTEST)
    agent = dg.make_agent("hpi", task, planning=True).learn()
    assert agent.uses_model
    assert task.exploitability(task.outcome(agent.policy)) < 0.03
    assert task.exploitability(task.outcome(agent.last_iterate)) > 0.2


def test_sampled_hedged_policy_iteration_is_far_less_exploitable_than_a_best_response():
    assert score("hpi", CONTEST) > -0.1
    assert score("best-response", CONTEST) < -0.5


@pytest.mark.parametrize("name", ["fast-ppo", "ppo"])
def test_both_ppos_learn_each_task(name):
    if name == "ppo":
        pytest.importorskip("stable_baselines3")
    goals = dg.make_task(WEIGHTED, model="goals")
    assert dg.evaluate(dg.make_agent(name, goals).learn(40_000), goals, episodes=256)["score"] > -76  # Random: −80.
    agent = dg.make_agent(name, CONTEST).learn(30_000)
    assert dg.evaluate(agent, CONTEST, episodes=500)["margin_over_rival"] > 0.1


@pytest.mark.parametrize(
    ("kind", "task", "figures"),
    [
        (MeanUtility, dg.make_task(WEIGHTED), {"front"}),
        (MeanUtility, dg.make_task(WEIGHTED, model="resources"), {"front"}),
        (MeanUtility, dg.make_task(WEIGHTED, model="fruit-tree"), set()),
        (Exploitability, dg.make_task(CONTEST), {"exploitability", "outcomes"}),
    ],
    ids=["two objectives", "three", "six", "contest"],
)
def test_the_exact_agent_meets_the_reference_and_is_drawn(kind, task, figures):
    reference = kind(task).reference()
    metrics = dg.evaluate(dg.make_agent("exact", task), task)
    assert metrics["score"] == pytest.approx(reference.value, abs=1e-9)
    assert kind.plots(reference, {"exact": [metrics], "failed": []}).keys() == figures


def test_a_saved_table_of_another_shape_is_refused():
    small = dg.make_agent("routed-q", WEIGHTED, policies=2).parameters()
    with pytest.raises(dg.InputError, match="the stored q_values have the shape"):
        dg.make_agent("routed-q", WEIGHTED).set_parameters(small)
    agent = dg.make_agent("mo-ucbvi", WEIGHTED).learn(100)
    with pytest.raises(dg.InputError, match="not one of this model's"):
        agent.set_parameters(agent.parameters() | {"codes": agent.codes + 10**6})
