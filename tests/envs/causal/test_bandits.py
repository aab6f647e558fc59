import itertools
import math

import gymnasium as gym
import numpy as np
import pytest
from scipy import stats

import decisiongym as dg
from decisiongym.envs.causal import CausalGraph, Model, random_model
from tests.public_data import CAUSAL, needs_data, records

BANDIT, QUERIES = "decisiongym/CausalBandit-v0", "decisiongym/QueryBandit-v0"
SACHS = {"model": CAUSAL / "sachs.bif", "rewards": {"Akt": "LOW", "Erk": "HIGH"}, "manipulable": ["PKC", "Raf", "Mek"]}


def joint(model, do):
    """The probability of every assignment, by the truncated product."""
    table = np.zeros([len(states) for states in model.states.values()])
    for cell in np.ndindex(table.shape):
        at = dict(zip(model.variables, cell, strict=True))
        table[cell] = math.prod(
            at[name] == do[name]
            if name in do
            else model.tables[name][tuple(at[one] for one in (*model.parents[name], name))]
            for name in model.variables
        )
    return table


@pytest.mark.parametrize("seed", range(8))
def test_means_and_samples_follow_the_truncated_product(seed):
    model, lanes = random_model(seed=seed, nodes=4, states=2 + seed % 2, edge_probability=0.7, confounding=0.3), 20_000
    task = dg.make_task(
        BANDIT, model=model, rewards={"Y2": {0: -1, 1: 2.5}, "Y1": [0]}, arms="all", weights=[1, 3], observation="state"
    )
    simulator = dg.make_simulator(task, lanes)
    simulator.reseed(np.arange(lanes, dtype=np.uint64), np.ones(lanes, bool))
    simulator.reset()
    for index, arm in enumerate(task.arms):
        expected = joint(model, arm)
        first, second = (expected.sum(axis=tuple(set(range(expected.ndim)) - {axis})) for axis in (3, 2))
        assert task.means[index] == pytest.approx([2.5 * first[1] - first[0], second[0]])
        assert model.probability("Y2", 1, arm) == pytest.approx(first[1])
        after = simulator.step(np.full(lanes, index))
        values, rewards = after.observation["variables"][:, 0], after.observation["rewards"][:, 0]
        assert (rewards == np.column_stack([np.array([-1, 2.5, 0])[values[:, 3]], values[:, 2] == 0])).all()
        assert (after.reward[:, 0] == rewards @ [1, 3]).all()
        counts = np.bincount(np.ravel_multi_index(values.T, expected.shape), minlength=expected.size)
        wanted = lanes * expected.ravel()
        assert not counts[wanted == 0].any()
        assert stats.chi2.sf(((counts - wanted)[wanted > 5] ** 2 / wanted[wanted > 5]).sum(), (wanted > 5).sum()) > 1e-5


def test_the_presets_are_as_described():
    mixture = dg.make_task(BANDIT)
    assert mixture.arms == [{"A": a, "B": b} for a in (0, 1) for b in (0, 1)]
    assert mixture.means == pytest.approx(np.array([(0.9, 0.1), (0.1, 0.9), (0.4, 0.4), (0.2, 0.2)]))
    assert (mixture.gaps, mixture.frontier) == (pytest.approx([0, 0, 0.1, 0.3]), [[0], [1]])
    assert [len(dg.make_task(BANDIT, model="crossed", arms=kind).arms) for kind in ("ppomis", "joint-territory")] == [
        4,
        9,
    ]
    assert [len(dg.make_task(BANDIT, model="lee-3", arms=kind).arms) for kind in ("ppomis", "mis", "all")] == [
        16,
        75,
        243,
    ]
    instrument = dg.make_task(BANDIT, model="instrument")
    assert instrument.graph == CausalGraph(directed=[("Z", "X"), ("X", "Y1"), ("X", "Y2")], bidirected=[("X", "Y1")])
    assert instrument.means[instrument.arms.index({"Z": 0})] == pytest.approx([0.82, 0.5])
    assert len(instrument.observation_space["variables"]) == 4  # Without the hidden one.


@needs_data
def test_lees_means_and_the_arms_of_sachs():
    tasks = {name: dg.make_task(BANDIT, model=name, arms="all") for name in ("lee-1", "lee-2", "lee-3")}
    for case in records(CAUSAL / "lee_means.json"):
        task = tasks[case["preset"]]
        assert task.means[task.arms.index(case["do"]), 0] == pytest.approx(case["mean"], abs=1e-12)
    assert [len(dg.make_task(BANDIT, arms=kind, **SACHS).arms) for kind in ("all", "ppomis")] == [64, 21]
    envs = dg.make_vec(BANDIT, 21, vector_reward=True, **SACHS)
    envs.reset(seed=0)
    assert np.mean([envs.step(np.arange(21))[1] for _ in range(5000)], axis=0) == pytest.approx(
        envs.task.means, abs=0.03
    )


def test_functions_may_give_a_state_a_chance_or_a_table():
    model = Model.from_functions(
        {
            "Sky": {"clear": 0.75, "rain": 0.25},
            "Wet": lambda Sky: 0.8 if Sky == "rain" else False,
            "Road": lambda Wet: ["dry", "slick"][Wet],
        },
        states={"Sky": ["clear", "rain"], "Road": ["dry", "slick"]},
    )
    assert (model.probability("Road", "slick"), model.probability("Road", "slick", {"Sky": "rain"})) == pytest.approx(
        (0.2, 0.8)
    )


@pytest.mark.filterwarnings("ignore:.*(Overriding|already in registry).*")
def test_mo_gymnasiums_linear_reward_gives_the_scalar_form():
    from mo_gymnasium.wrappers import LinearReward

    weights = np.array([0.25, 0.75])
    vector, scalar = LinearReward(gym.make(BANDIT, vector_reward=True), weights), gym.make(BANDIT, weights=weights)
    vector.reset(seed=0)
    scalar.reset(seed=0)
    for action in [0, 1, 2, 3] * 10:
        observation, reward, _, _, info = vector.step(action)
        assert reward == scalar.step(action)[1]
        assert info["vector_reward"] in vector.unwrapped.reward_space
        assert (info["vector_reward"] == observation["rewards"]).all()
    envs, singles = dg.make_vec(BANDIT, 3, vector_reward=True), [dg.make(BANDIT, vector_reward=True) for _ in range(3)]
    envs.reset(seed=5)
    for seed, single in enumerate(singles, 5):
        single.reset(seed=seed)
    for _ in range(10):
        assert (envs.step([0, 1, 2])[1] == [single.step(arm)[1] for arm, single in enumerate(singles)]).all()
    assert envs.reward_dim == 2


@pytest.mark.parametrize(("noise", "best"), [("independent", 1 - 0.5 * 0.8 * 0.7), ("shared", 0.5)])
def test_a_query_plays_the_best_realised_arm_until_none_is_left(noise, best):
    simulator = dg.make_simulator(QUERIES, 20_000, means=[0.5, 0.2, 0.3], queries=1, noise=noise, observation="state")
    simulator.reset(seed=0)
    asked, wasted, pulled = (simulator.step(np.full(20_000, action)) for action in (3, 3, 1))
    paid, arm = asked.observation["paid"][:, 0], asked.observation["arm"][:, 0]
    assert (asked.reward[:, 0] == paid.max(axis=1)).all() and (paid[np.arange(20_000), arm] == paid.max(axis=1)).all()
    assert np.bincount(arm[paid.all(axis=1)]) / paid.all(axis=1).sum() == pytest.approx([1 / 3] * 3, abs=0.07)
    assert [step.reward.mean() for step in (asked, wasted, pulled)] == pytest.approx([best, 1 / 3, 0.2], abs=0.012)
    assert simulator.task.query_mean == pytest.approx(best)
    assert not wasted.observation["queries"].any()


def grid(side):
    names = {cell: f"V{cell[0]}_{cell[1]}" for cell in itertools.product(range(side), repeat=2)}
    edges = [
        (names[r, c], names[r + dr, c + dc])
        for r, c in names
        for dr, dc in ((0, 1), (1, 0))
        if (r + dr, c + dc) in names
    ]
    return random_model(CausalGraph(names.values(), edges))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rewards": {"Y3": 1}}, "unknown variable 'Y3'.*Valid: Z, A, B, Y1, Y2"),
        ({"rewards": {"Y1": "HIGH"}}, "unknown state of Y1 'HIGH'. Valid: 0, 1"),
        ({"rewards": {"Y1": {1: "much"}}}, "reward for Y1=1"),
        ({"rewards": ["Y1"]}, "the state that pays"),
        ({"model": random_model()}, "the state that pays"),
        ({"manipulable": ["Y1"]}, "never set"),
        ({"manipulable": ["A"], "hidden": ["A"]}, "hidden variable cannot"),
        ({"hidden": ["Y1"]}, "Y1 is hidden"),
        ({"arms": "pomis"}, "ppomis"),
        ({"weights": [1]}, "1 weights, for 2"),
        ({"weights": [-1, 2]}, "weights"),
        ({"constraints": {"Y2": 0.95}}, "no mixture.*Y2 0.9"),
        ({"constraints": {"Y1": 0.5}}, "first reward"),
        ({"constraints": {"A": 0.5}}, "Valid: Y1, Y2"),
        ({"model": "absent.bif"}, "no such file"),
        (
            {"model": random_model(nodes=12, confounding=0), "rewards": {"Y2": 1}, "arms": "all"},
            "177,147 arms.*fewer variables",
        ),
    ],
)
def test_wrong_options_are_refused_with_the_valid_ones(options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(BANDIT, **options)


def test_too_large_an_elimination_is_refused_with_its_size():
    with pytest.raises(dg.InputError, match=r"V29_29 needs a table of [\d,]+ entries.*sample"):
        grid(30).probability("V29_29", 1)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lee-3"},
        {
            "model": random_model(nodes=30, rewards=3, edge_probability=0.1, confounding=0.02),
            "rewards": {"Y1": 1, "Y2": 1, "Y3": 1},
            "manipulable": ["V0"],
        },
        {"manipulable": []},
        {"constraints": {"Y2": 0.5}},
    ],
)
def test_a_long_rollout_is_filmed_ever_more_sparsely(options, tmp_path):
    from PIL import Image

    task = dg.make_task(BANDIT, rounds=100, **options)
    dg.rollout(dg.make_agent("hull-thompson", task), task, out=tmp_path / "run.gif")
    with Image.open(tmp_path / "run.gif") as gif:
        assert gif.n_frames == len([0, 1, 2, 3, 4, 5, 7, 10, 15, 22, 33, 49, 73, 100])
