"""What a researcher brings: other libraries' networks, functions, and arms picked by hand."""

import random
import warnings

import networkx
import numpy as np
import pytest
from scipy import stats

import decisiongym as dg
from decisiongym.envs.causal import LinearModel, Model, random_model, read_model

BANDIT = "decisiongym/CausalBandit-v0"


@pytest.fixture(scope="module")
def pgmpy():
    with warnings.catch_warnings(action="ignore"):
        import pgmpy.factors.discrete
        import pgmpy.inference
        import pgmpy.models
        import pgmpy.readwrite
    return pgmpy


@pytest.fixture(scope="module")
def pyagrum():
    with warnings.catch_warnings(action="ignore"):
        import pyagrum
    return pyagrum


@pytest.fixture
def agrum_network(pyagrum):
    pyagrum.initRandom(1)
    return pyagrum.fastBN("A{low|mid|high}->C{no|yes}<-B[4];C->D[3]<-A;B->D")


@pytest.mark.parametrize("seed", range(3))
def test_a_discrete_network_of_pgmpy_gives_its_answers(pgmpy, seed):
    sizes = dict(zip("ABCDE", (2, 3, 4, 2, 3), strict=True))
    network = pgmpy.models.DiscreteBayesianNetwork.get_random(
        5, edge_prob=0.7, node_names=list(sizes), n_states=sizes, seed=seed
    )
    model = Model.from_pgmpy(network, hidden=["B"])
    assert model.hidden == ("B",)
    for name in "BCDE":
        observed = pgmpy.inference.VariableElimination(network).query([name], show_progress=False)
        np.testing.assert_allclose([model.probability(name, state) for state in range(sizes[name])], observed.values)
        cut = pgmpy.inference.VariableElimination(network.do(["A"])).query([name], {"A": 1}, show_progress=False)
        np.testing.assert_allclose(
            [model.probability(name, state, {"A": 1}) for state in range(sizes[name])], cut.values
        )


def test_a_parents_states_are_matched_by_name(pgmpy):
    table = pgmpy.factors.discrete.TabularCPD
    network = pgmpy.models.DiscreteBayesianNetwork([("A", "B")], latents={"A"})
    network.add_cpds(table("A", 2, [[0.9], [0.1]], state_names={"A": ["off", "on"]}))
    with pytest.raises(dg.InputError, match="no distribution for B"):
        Model.from_pgmpy(network)
    network.add_cpds(table("B", 2, [[0.2, 1], [0.8, 0]], ["A"], [2], state_names={"A": ["on", "off"], "B": [0, 1]}))
    model = Model.from_pgmpy(network)
    assert (model.probability("B", 1), model.hidden) == (pytest.approx(0.08), ("A",))
    with pytest.raises(dg.InputError, match=r"use Model\.from_pgmpy"):
        LinearModel.from_pgmpy(network)


def test_a_gaussian_network_of_pgmpy_gives_its_answers_also_from_its_file(pgmpy, tmp_path):
    network = pgmpy.models.LinearGaussianBayesianNetwork.get_random(6, edge_prob=0.6, node_names=list("ABCDEF"), seed=0)
    network.save(tmp_path / "network.json")
    means, covariance = network.to_joint_gaussian()
    names = list(networkx.topological_sort(network))
    for model in (LinearModel.from_pgmpy(network), read_model(tmp_path / "network.json")):
        np.testing.assert_allclose([model.mean(name) for name in names], means, atol=1e-6)
        np.testing.assert_allclose([model.variance(name) for name in names], np.diag(covariance), atol=1e-6)
    with pytest.raises(dg.InputError, match=r"use LinearModel\.from_pgmpy"):
        Model.from_pgmpy(network)


def test_a_network_of_pyagrum_gives_its_answers(pyagrum, agrum_network):
    model = Model.from_pyagrum(agrum_network)
    assert model.states["A"] == ("low", "mid", "high")
    for evidence in ({}, {"A": "mid", "B": "2"}):  # Both are roots, so seeing them is setting them.
        for name in "CD":
            expected = pyagrum.getPosterior(agrum_network, target=name, evs=evidence).toarray()
            np.testing.assert_allclose(
                [model.probability(name, state, evidence) for state in model.states[name]], expected
            )


@pytest.mark.parametrize(
    ("suffix", "name"), [("bifxml", "XMLBIF"), ("net", "NET"), ("xdsl", "XDSL"), ("dsl", "DSL"), ("uai", "UAI")]
)
def test_another_format_is_refused_by_name_with_a_way_in_that_works(pyagrum, agrum_network, tmp_path, suffix, name):
    path = str(tmp_path / f"network.{suffix}")
    pyagrum.saveBN(agrum_network, path)
    with pytest.raises(dg.InputError, match=rf"this is the {name} format.*Model\.from_pyagrum"):
        read_model(path)
    model = Model.from_pyagrum(pyagrum.loadBN(path))
    last = model.order[-1]
    expected = pyagrum.getPosterior(agrum_network, target="D").toarray()
    np.testing.assert_allclose([model.probability(last, state) for state in model.states[last]], expected, atol=1e-4)


@pytest.mark.parametrize("convert", [Model.from_pgmpy, Model.from_pyagrum, LinearModel.from_pgmpy])
def test_what_is_no_network_is_refused(convert):
    with pytest.raises(dg.InputError, match=r"takes a .*, not 'asia\.bif'"):
        convert("asia.bif")


def test_a_function_that_samples_is_refused():
    coin = random.Random(0)
    samplers = [lambda X: X ^ (coin.random() < 0.01), lambda X: coin.random(), lambda X: coin.choice([{0: 1}, {1: 1}])]
    for sampler in samplers:
        with pytest.raises(dg.InputError, match=r"function of Y samples.*Return the chance"):
            Model.from_functions({"X": 0.5, "Y": sampler})
    assert Model.from_functions({"X": 0.25, "Y": lambda X: 1 - X}).probability("Y", 1) == 0.75


@pytest.mark.parametrize("seed", range(4))
def test_samples_of_a_discrete_model_follow_its_probabilities(seed):
    model = random_model(seed=seed, states=3)
    columns = model.sample(20_000, do={"V1": 2}, seed=seed)
    assert list(columns) == list(model.graph.nodes)
    for name, column in columns.items():
        for state in range(3):
            chance = min(model.probability(name, state, do={"V1": 2}), 1)
            assert stats.binomtest(int((column == state).sum()), len(column), chance).pvalue > 1e-4


def test_samples_hold_the_states_names_and_repeat_with_their_seed():
    model = Model.from_functions({"Dose": {"low": 0.5, "high": 0.5}}, states={"Dose": ["low", "high"]})
    first, again, other = (model.sample(40, seed=seed)["Dose"].tolist() for seed in (1, 1, 2))
    assert first == again != other and set(first) == {"low", "high"}
    for arguments, cause in [((0,), "number of samples"), ((5, {"Dose": "mid"}), "unknown state of Dose 'mid'")]:
        with pytest.raises(dg.InputError, match=cause):
            model.sample(*arguments)


def test_arms_picked_by_hand_keep_their_order_and_their_means():
    task = dg.make_task(BANDIT, model="instrument", arms=[{}, {"X": 1}, {"Z": 0}, {"x": "0", "Z": 1}, {"X": 0}])
    assert task.arms == [{}, {"X": 1}, {"Z": 0}, {"Z": 1, "X": 0}, {"X": 0}]
    expected = [[task.model.probability(name, 1, arm) for name in ("Y1", "Y2")] for arm in task.arms]
    np.testing.assert_allclose(task.means, expected)


def test_one_arm_may_set_very_many_variables():
    causes = [f"X{index}" for index in range(70)]
    model = Model.from_functions(dict.fromkeys(causes, 0.5) | {"Y": lambda X0, X69: 0.1 + 0.3 * X0 + 0.5 * X69})
    task = dg.make_task(BANDIT, model=model, rewards={"Y": 1}, arms=[dict.fromkeys(causes, 1), {}], rounds=200)
    np.testing.assert_allclose(task.means.ravel(), [0.9, 0.5])
    assert dg.evaluate(dg.make_agent("causal-thompson", task), task)["regret"] < 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"arms": [{}, {"Y1": 1}]}, r"arms\[1\]: it sets Y1, and a reward is never set"),
        ({"arms": [{"X": 2}]}, "unknown state of X '2'"),
        ({"arms": [{"U": 1}]}, "U, which is hidden"),
        ({"arms": [{"Q": 1}]}, "unknown variable 'Q'"),
        ({"arms": [{"X": 1}], "manipulable": ["Z"]}, "not manipulable: X"),
        ({"arms": []}, "0 arms"),
        ({"arms": {"X": 1}}, "a list of arms"),
        ({"values": {"X": [5]}}, "unknown state of X '5'"),
        ({"reward_noise": -1}, "reward_noise"),
    ],
)
def test_wrong_arms_are_refused(options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(BANDIT, model="instrument", **options)


def test_reward_noise_is_normal_around_what_the_variables_pay():
    task = dg.make_task(BANDIT, reward_noise=0.5)
    simulator = dg.make_simulator(task, 20_000)
    simulator.reset(seed=0)
    step = simulator.step(np.zeros((20_000, 1), int))
    rewards = step.observation["rewards"][:, 0]
    noise = rewards - step.observation["variables"][:, 0, -2:]
    assert stats.kstest(noise.ravel(), stats.norm(0, 0.5).cdf).pvalue > 1e-3
    assert abs(np.corrcoef(noise.T)[0, 1]) < 0.03
    np.testing.assert_allclose(step.reward[:, 0], rewards.mean(axis=1), atol=1e-6)
    np.testing.assert_array_equal(task.means, dg.make_task(BANDIT).means)
    np.testing.assert_allclose(task.reward_scale, 0.5**0.5)
