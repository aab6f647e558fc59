import numpy as np
import pytest
from scipy import special, stats

import decisiongym as dg
from decisiongym.agents.bandits.posterior import log_gamma_draw
from decisiongym.agents.bandits.scalar import QueryUCB
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.lanes import Stream
from decisiongym.envs.causal import CausalGraph, LinearModel, random_model
from tests.causal_models import random_linear_model
from tests.public_data import CAUSAL, needs_data

BANDIT = "decisiongym/CausalBandit-v0"
LINEAR = LinearModel({"U": {}, "X": {"U": 1.0}, "Y": {"X": 0.3, "U": -1.0}}, intercepts={"Y": -40}, hidden=["U"])


def regret(name, task, **evaluation):
    return dg.evaluate(dg.make_agent(name, task), task, **evaluation)["regret"]


def estimates_after(task, arms, samples):
    """The posterior means after so many rounds of the given arms, in turn. The rounds are gathered from many lanes."""
    lanes = 1000
    agent = dg.make_agent("causal-thompson", task)
    simulator = dg.make_simulator(task, lanes)
    _, memory = agent.predict({name: part[:, 0] for name, part in simulator.reset(seed=0).items()})
    memory[3][:] = np.inf  # With so many pulls at the last draw, it spends no time on new draws.
    for played in np.resize(arms, (samples // lanes, lanes, 1)):
        seen = simulator.step(played).observation
        _, memory = agent.predict({name: part[:, 0] for name, part in seen.items()}, memory)
    pooled = [array[:1] for array in memory]
    pooled[-2] = memory[-2].sum(axis=0, keepdims=True)  # The statistics are sums over rounds.
    return agent.estimated_means(tuple(pooled))[0]


@pytest.mark.parametrize("seed", range(10))
def test_its_estimates_converge_on_random_confounded_models(seed):
    model = random_model(seed=seed, nodes=5, confounding=0.4, edge_probability=0.6, states=2 + seed % 2)
    task = dg.make_task(BANDIT, model=model, rewards={"Y1": 1, "Y2": {0: 0.5, 1: -0.5}}, arms="all")
    errors = [np.abs(estimates_after(task, range(len(task.arms)), n) - task.means).max() for n in (2000, 150_000)]
    assert errors[1] < min(0.03, errors[0] / 2)


@pytest.mark.parametrize("seed", range(6))
def test_its_estimates_converge_on_random_confounded_linear_models(seed):
    values = {name: [-1, 2] for name in ("V0", "V1", "V2")}
    task = dg.make_task(BANDIT, model=random_linear_model(seed), rewards={"Y1": 1, "Y2": -1}, values=values, arms="all")
    errors = [np.abs(estimates_after(task, range(len(task.arms)), n) - task.means).max() for n in (1000, 64_000)]
    assert errors[1] < min(0.08, errors[0] / 2)


def test_observing_teaches_it_what_is_identified_and_nothing_else():
    def error_from_observing(directed, bidirected):
        model = random_model(CausalGraph(directed=directed, bidirected=bidirected), seed=3)
        task = dg.make_task(BANDIT, model=model, rewards={"Y": 1}, arms=[{}, {"X": 0}, {"X": 1}])
        return estimates_after(task, [0], 50_000), task.means

    estimates, means = error_from_observing([("Z", "X"), ("Z", "Y"), ("X", "Y")], [("Z", "X")])
    np.testing.assert_allclose(estimates, means, atol=0.02)
    estimates, means = error_from_observing([("X", "Y")], [("X", "Y")])
    np.testing.assert_allclose(estimates.ravel(), [means[0, 0], 0.5, 0.5], atol=0.01)


@pytest.mark.parametrize("preset", ["instrument", "crossed", "lee-2", "lee-3"])
def test_on_the_confounded_presets_its_regret_is_sublinear_and_below_hull_thompsons(preset):
    task = dg.make_task(BANDIT, model=preset)
    metrics = dg.evaluate(dg.make_agent("causal-thompson", task), task)
    assert metrics["regret"] < regret("hull-thompson", task)
    assert metrics["regret"] < 3 * metrics["regret_after_1000"]


@needs_data
def test_it_has_a_fifth_of_hull_thompsons_regret_on_the_public_networks():
    sachs = {"rewards": {"Akt": "LOW", "Erk": "HIGH"}, "manipulable": ["PKC", "Raf", "Mek"], "arms": "all"}
    ecoli = {"rewards": {"lacZ": 1, "yheI": -1}, "values": {"eutG": [0, 2], "asnA": [-1, 1]}}
    for file, options in (("sachs.bif", sachs), ("ecoli70.json", ecoli)):
        task = dg.make_task(BANDIT, model=CAUSAL / file, **options)
        assert regret("causal-thompson", task, episodes=5) < regret("hull-thompson", task, episodes=5) / 5


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_it_tries_what_it_has_not_seen_in_any_units_also_without_noise(unit):
    model = LinearModel({"A": {}, "B": {}, "Y": {"A": unit, "B": 2 * unit}}, noise=dict.fromkeys("ABY", 0))
    task = dg.make_task(BANDIT, model=model, rewards={"Y": 1}, values={"A": [0, 1], "B": [0, 1]}, rounds=1000)
    assert regret("causal-thompson", task) < 30 * unit


def test_it_keeps_to_a_kind_of_arms():
    task = dg.make_task(BANDIT, model="crossed", arms="all", rounds=200)
    agent = dg.make_agent("causal-thompson", task, arms="ppomis")
    env = dg.make(task)
    observation, memory = env.reset(seed=0)[0], None
    for _ in range(30):
        arm, memory = agent.predict(observation, memory)
        observation = env.step(arm)[0]
        assert len(task.arms[arm]) == 2


def test_too_large_a_component_is_refused_with_a_way_out():
    names = [f"V{index}" for index in range(30)]
    edges = list(zip(names, [*names[1:], "Y"], strict=True))
    model = random_model(CausalGraph(directed=edges, bidirected=edges))
    task = dg.make_task(BANDIT, model=model, rewards={"Y": 1}, arms=[{}])
    with pytest.raises(dg.InputError, match=r"cannot learn this model: its tables would hold.*hull-thompson"):
        dg.make_agent("causal-thompson", task)


@compiled
def fill_with_log_gammas(streams, shape, out):
    for index in range(len(out)):
        out[index] = log_gamma_draw(streams[0], shape)


@pytest.mark.parametrize("shape", [1e-4, 0.3, 1.0, 40.0])
def test_gamma_draws_of_any_shape(shape):
    draws = np.zeros(50_000)
    fill_with_log_gammas(np.ones(1, Stream.dtype()), shape, draws)
    assert draws.mean() == pytest.approx(special.digamma(shape), abs=4 * draws.std() / len(draws) ** 0.5)
    if shape > 0.1:
        assert stats.kstest(np.exp(draws), stats.gamma(shape).cdf).pvalue > 1e-3


@pytest.mark.parametrize("name", ["hull-ucb", "pareto-ucb", "hull-thompson", "scalarised-ucb", "thompson", "kl-ucb"])
def test_the_other_agents_learn_from_unbounded_rewards_in_any_units(name):
    regrets = []
    for unit in (1, 1024):
        task = dg.make_task(BANDIT, model=LINEAR, rewards={"Y": unit}, values={"X": [-2, 2]})
        regrets.append(regret(name, task, episodes=5) / unit)
    assert regrets[0] == pytest.approx(regrets[1])
    assert regrets[0] < regret("random", task, episodes=5) / 1024 / 10


@pytest.mark.parametrize("name", ["constrained-ucb", "constrained-queue"])
def test_the_constrained_agents_approach_the_floor_under_noise(name):
    task = dg.make_task(BANDIT, reward_noise=0.5, constraints={"Y2": 0.5}, rounds=50_000)
    metrics = dg.evaluate(dg.make_agent(name, task), task, episodes=3)
    assert metrics["violation_per_round"] < 0.07 and abs(metrics["regret_per_round"]) < 0.07


def test_an_agent_that_needs_bounds_is_refused_by_name():
    with pytest.raises(dg.InputError, match="query-ucb needs bounded rewards"):
        QueryUCB(dg.make_task(BANDIT, reward_noise=1))
