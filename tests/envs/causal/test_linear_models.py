import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.causal import LinearModel, read_model, write_model
from tests.causal_models import random_linear_model
from tests.public_data import CAUSAL, needs_data, records

BANDIT = "decisiongym/CausalBandit-v0"
MODEL = LinearModel(
    {"U": {}, "X": {"U": 1.0}, "Y1": {"X": 2.0, "U": -1.0}, "Y2": {"X": -0.5}},
    intercepts={"Y1": 0.3},
    noise={"Y1": 0.5},
    hidden=["U"],
)
OPTIONS = {"model": MODEL, "rewards": {"Y1": 1, "Y2": -2}, "values": {"X": [0, 1.5]}}


def joint_normal(model, do):
    """The means and the covariance, by inverting the cut model's matrix."""
    names = model.variables
    weights = [[0 if name in do else model.weights[name].get(parent, 0) for parent in names] for name in names]
    spread = np.linalg.inv(np.eye(len(names)) - weights)
    means = spread @ [do.get(name, model.intercepts[name]) for name in names]
    noise = spread * [0 if name in do else model.noise[name] for name in names]
    return means, noise @ noise.T


def played(task, arm, lanes=20_000):
    simulator = dg.make_simulator(task, lanes)
    simulator.reset(seed=0)
    return simulator.step(np.full((lanes, 1), arm))


def assert_moments(samples, means, covariance):
    deviations = np.sqrt(np.diag(covariance))
    error = 4.5 / np.sqrt(len(samples))
    assert (np.abs(samples.mean(axis=0) - means) <= error * deviations + 1e-9).all()
    assert (np.abs(np.cov(samples.T) - covariance) <= 1.5 * error * np.outer(deviations, deviations) + 1e-9).all()


def test_an_intervention_cuts_the_hidden_cause():
    assert MODEL.mean("Y1", do={"X": 1.0}) == pytest.approx(2.3)
    assert MODEL.variance("Y1", do={"X": 1.0}) == pytest.approx(1.25)
    assert MODEL.variance("Y1") == pytest.approx(5.25)
    assert (MODEL.mean("X", do={"x": 4}), MODEL.variance("X", do={"X": 4})) == (4, 0)
    assert MODEL.graph.bidirected == (("X", "Y1"),)
    assert list(MODEL.sample(3)) == ["X", "Y1", "Y2"]


@pytest.mark.parametrize("seed", range(6))
def test_moments_and_both_samplers_agree_with_the_joint_normal(seed):
    model = random_linear_model(seed)
    arms = [{}, {"V2": -1.5, "V0": 2.0}]
    task = dg.make_task(BANDIT, model=model, rewards={"Y1": 3, "Y2": -1}, arms=arms, observation="state")
    observed = [model.variables.index(name) for name in model.graph.nodes]
    rewards = [model.variables.index(name) for name in ("Y1", "Y2")]
    deviations = []
    for arm, do in enumerate(arms):
        means, covariance = joint_normal(model, do)
        np.testing.assert_allclose([model.mean(name, do) for name in model.variables], means, atol=1e-9)
        np.testing.assert_allclose(
            [model.variance(name, do) for name in model.variables], np.diag(covariance), atol=1e-9
        )
        np.testing.assert_allclose(task.means[arm], means[rewards] * [3, -1], atol=1e-9)
        deviations.append(np.sqrt(np.diag(covariance))[rewards] * [3, 1])

        columns = np.column_stack(list(model.sample(20_000, do, seed).values()))
        assert_moments(columns, means[observed], covariance[np.ix_(observed, observed)])
        seen = played(task, arm).observation
        assert_moments(seen["variables"][:, 0], means, covariance)
        np.testing.assert_allclose(seen["rewards"][:, 0], seen["variables"][:, 0, rewards] * [3, -1])
    np.testing.assert_allclose(task.reward_scale, np.max(deviations, axis=0))


@needs_data
@pytest.mark.parametrize("case", records(CAUSAL / "ecoli70_moments.json"))
def test_ecoli70_has_pgmpys_moments(case):
    model = read_model(CAUSAL / "ecoli70.json")
    genes = list(case["means"])
    means = np.array(list(case["means"].values()))
    variances = np.array([case["variances"][gene] for gene in genes])
    task = dg.make_task(BANDIT, model=model, rewards=dict.fromkeys(genes, 1), arms=[case["do"]])
    np.testing.assert_allclose(task.means[0], means, atol=1e-6)
    np.testing.assert_allclose([model.variance(gene, case["do"]) for gene in genes], variances, atol=1e-6)
    columns = model.sample(20_000, case["do"])
    for samples in (played(task, 0).observation["rewards"][:, 0], np.column_stack([columns[gene] for gene in genes])):
        assert (np.abs(samples.mean(axis=0) - means) < 4 * np.sqrt(variances / len(samples))).all()
        np.testing.assert_allclose(samples.var(axis=0), variances, rtol=0.04)


def test_values_make_the_minimal_sets_the_default_since_observing_may_beat_a_grid():
    chain = LinearModel({"X": {}, "Y": {"X": 1}}, intercepts={"X": 5})
    options = {"model": chain, "rewards": {"Y": 1}, "values": {"X": [0, 1]}}
    assert dg.make_task(BANDIT, **options).means.ravel().tolist() == [5, 0, 1]
    assert dg.make_task(BANDIT, **options, arms="ppomis").means.ravel().tolist() == [0, 1]


@pytest.mark.parametrize("name", ["model.json", "model.json.gz"])
def test_a_written_model_reads_back(tmp_path, name):
    write_model(MODEL, tmp_path / name)
    assert read_model(tmp_path / name).to_record() == MODEL.to_record()


def test_a_saved_agent_carries_its_linear_model(tmp_path):
    write_model(MODEL, tmp_path / "model.json")
    task = dg.make_task(BANDIT, **OPTIONS | {"model": tmp_path / "model.json", "rounds": 50})
    dg.make_agent("causal-thompson", task).save(tmp_path / "agent.zip")
    (tmp_path / "model.json").unlink()
    assert dg.load_agent(tmp_path / "agent.zip").task.rules_digest == task.rules_digest


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([{"A": {"B": 1}, "B": {"A": 1}}], "cycle: . -> . -> ."),
        ([{"A": {"C": 1}}], "unknown variable 'C'"),
        ([{"A": ["B"], "B": {}}], "a table of parents"),
        ([{"A": {}, "B": {"A": float("nan")}}], "weight of B on A"),
        ([{"A": {}}, {"Q": 1}], "unknown variable 'Q'"),
        ([{"A": {}}, {}, {"A": -1}], "noise of A"),
        ([{}], "at least one"),
    ],
)
def test_a_wrong_model_is_refused(arguments, cause):
    with pytest.raises(dg.InputError, match=cause):
        LinearModel(*arguments)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"values": None}, "values.*missing for X"),
        ({"values": {"X": []}}, "X needs a list"),
        ({"values": {"X": ["high"]}}, "value of X"),
        ({"values": {"X": [1e300]}}, "rescale"),
        ({"values": {"X": [1], "Y1": [1]}}, "a reward is never set"),
        ({"values": {"U": [1]}}, "hidden"),
        ({"rewards": {"Y1": "high"}}, "factor of the continuous reward Y1"),
        ({"rewards": None}, "each with a factor"),
        ({"arms": [{"X": 7}]}, r"arms\[0\].*X to 7.0, which is not among its values: 0.0, 1.5"),
    ],
)
def test_wrong_options_are_refused(changes, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(BANDIT, **OPTIONS | changes)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda file: file.pop("cpds"), "as pgmpy saves it"),
        (lambda file: file["cpds"].pop("Y2"), "lacks Y2"),
        (lambda file: file["cpds"]["X"].update(variance=[-1]), "variance of X"),
        (lambda file: file["cpds"]["X"].pop("coefficients"), "coefficients of X"),
        (lambda file: file["cpds"]["X"]["coefficients"].update(U=[1, 2]), "weight of X on U"),
        (lambda file: file["cpds"]["Y2"]["parents"].append("U"), "'parents'.*U -> Y2"),
        (lambda file: file["arcs"].pop(), "'arcs'.*X -> Y2"),
        (lambda file: file["nodes"].append("X"), "twice"),
    ],
)
def test_a_wrong_file_is_refused_by_name(tmp_path, edit, cause):
    path = tmp_path / "model.json"
    write_model(MODEL, path)
    document = json.loads(path.read_text())
    edit(document)
    path.write_text(json.dumps(document))
    with pytest.raises(dg.InputError, match=f"model.json: .*{cause}"):
        read_model(path)
