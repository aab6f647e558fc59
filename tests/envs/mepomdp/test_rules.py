import itertools

import numpy as np
import pytest
from scipy import stats

import decisiongym as dg
from decisiongym.envs.mepomdp import read_model, rock_sample
from scripts.speed.plain_rock_sample import PlainRockSample
from tests.oracles import dense_of, random_dense
from tests.public_data import POMDP, needs_data


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_steps_are_drawn_from_the_model_with_the_sampled_reward(seed):
    dense = random_dense(seed, states=7, symbols=5, starts=3)
    lanes = 60_000
    simulator = dg.make_simulator("decisiongym/MEPOMDP-v0", lanes, model=dense.model(), discount=0.5)
    simulator.reseed(np.arange(lanes, dtype=np.uint64), np.ones(lanes, bool))
    assert (simulator.reset() == 5).all()
    before = simulator.states.copy()
    actions = np.random.default_rng(seed).integers(len(dense.T), size=lanes)
    after = simulator.step(actions)
    outcome = (actions, before["state"], simulator.states["state"], after.observation[:, 0])
    assert (after.reward[:, 0] == dense.R[outcome]).all()
    expected = np.einsum("ks,ast,ato->kasto", dense.starts, dense.T, dense.O) * lanes / (3 * len(dense.T))
    counts = np.zeros_like(expected)
    np.add.at(counts, (before["start"], *outcome), 1)
    assert not counts[expected == 0].any()
    common = expected > 5
    assert stats.chi2.sf(((counts - expected)[common] ** 2 / expected[common]).sum(), common.sum()) > 1e-4


def test_the_horizon_terminates_and_a_start_can_be_chosen():
    env = dg.make("decisiongym/MEPOMDP-v0", initial_states=["tiger-right", 0], horizon=3, observation="state")
    for start in (0, 1, 1, 0):
        assert env.reset(options={"start": start, "unknown": 1}) == (1 - start, {"start": start})
        assert [env.step(0)[2:4] for _ in range(3)] == [(False, False), (False, False), (True, False)]
    assert {env.reset()[1]["start"] for _ in range(60)} == {0, 1}
    for wrong in (2, -1, "tiger-left", 0.5, [0, 1]):
        with pytest.raises(dg.InputError, match="start"):
            env.reset(options={"start": wrong})
    envs = dg.make_vec("decisiongym/Tiger-v0", 3)
    assert envs.reset(options={"start": [1, 0, 1]})[1]["start"].tolist() == [1, 0, 1]
    sb3 = dg.make_sb3("decisiongym/Tiger-v0", 3, observation="state")
    sb3.set_options([{"start": 1}, {"start": 0}, {"start": 1}])
    assert sb3.reset().tolist() == [1, 0, 1]


@needs_data
def test_tiger_is_the_classic_file():
    ours = dense_of(dg.make_task("decisiongym/Tiger-v0").model)
    classic = dense_of(read_model(POMDP / "tiger.95.POMDP", [0, 1]))
    for our_table, classic_table in zip(ours, classic, strict=True):
        assert our_table == pytest.approx(classic_table)


def test_rock_sample_follows_the_plain_python_rules():
    options = {"size": 4, "rocks": [(0, 1), (1, 1), (2, 3)], "good": 2, "horizon": 25}
    ours = dg.make("decisiongym/RockSample-v0", **options)
    plain = PlainRockSample(**options)
    rng = np.random.default_rng(0)
    readings = np.zeros((2, 3, 3))
    rewards = set()
    for seed, (start, good) in itertools.product(range(400), enumerate(itertools.combinations(options["rocks"], 2))):
        assert ours.reset(seed=3 * seed + start, options={"start": start})[0] == plain.reset(seed=3 * seed + start)[0]
        plain.good = set(good)
        for action in rng.integers(8, size=25):
            symbol, reward, terminated, truncated, _ = ours.step(action)
            plain_symbol, *plain_outcome, _ = plain.step(action)
            assert [reward, terminated, truncated] == plain_outcome
            assert (symbol == 0) == (plain_symbol == 0)
            rewards.add(reward)
            if action > 4:
                readings[[0, 1], action - 5, [symbol, plain_symbol]] += 1
    assert rewards == {-10, 0, 10}
    assert readings[0] == pytest.approx(readings[1], rel=0.06)


def test_a_check_is_as_accurate_as_the_formula_says():
    model = rock_sample(5, [(3, 4), (0, 0)], 1)
    emissions = dense_of(model).O[:, model.states.index("r0c0-Gb")]
    assert emissions[model.actions.index("check-0")] == pytest.approx([0, 0.588388, 0.411612], abs=1e-12)
    assert emissions[model.actions.index("check-1")].tolist() == [0, 0, 1]


def test_placed_rocks_follow_their_seed_and_keep_off_the_start():
    placements = [
        dg.make_task("decisiongym/RockSample-v0", rocks=7, rock_seed=seed).field.rocks for seed in (0, 0, *range(1, 20))
    ]
    assert placements[0] == placements[1] != placements[2]
    assert all(len(set(rocks)) == 7 and (0, 0) not in rocks for rocks in placements)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((3, 9, 1), "8 cells"),
        ((3, 2, 3), "good = 3"),
        ((3, [(3, 0)], 1), "off the"),
        ((3, [(1, 1), (1, 1)], 1), "two rocks"),
        ((1, 1, 1), "size"),
        ((30, 60, 30), "too large"),
    ],
)
def test_an_impossible_rock_sample_is_refused(arguments, cause):
    with pytest.raises(dg.InputError, match=cause):
        rock_sample(*arguments)


def test_birds_experts_permute_the_same_effects():
    dense = dense_of(dg.make_task("decisiongym/Bird-v0", levels=5, actions=3, experts=6).model)
    experts = [slice(5 * expert, 5 * expert + 5) for expert in range(6)]
    effects = [tuple(map(tuple, dense.T[:, states, states][:, 2, 1:4])) for states in experts]
    assert len(set(effects)) == 6
    assert all(sorted(effect) == sorted(effects[0]) for effect in effects)
    assert np.sum(effects, axis=2) == pytest.approx(np.ones((6, 3)))
    assert all(dense.O[0, states][[0, -1]].tolist() == [[1, 0], [0, 1]] for states in experts)
    assert len({dense.O[0, states][2, 0] for states in experts}) == 6
    assert np.einsum("ast,ato,asto->as", *dense[:3])[:, :5] == pytest.approx(
        5 * np.arange(5) - np.array([[0], [5], [5]])
    )
    assert dense.starts.argmax(axis=1).tolist() == list(range(0, 30, 5))


def test_the_robot_moves_senses_and_declares(write):
    plan = write(">.#\r\n#g#\r\n#^#".encode("utf-16"), "plan.txt")
    env = dg.make("decisiongym/RobotNavigation-v0", plan=plan, move_noise=0, sensor_noise=0, horizon=6)
    model = env.task.model

    def walk(start, *actions):
        env.reset(options={"start": start})
        steps = [env.step(model.actions.index(action)) for action in actions]
        return [(model.observations[step[0]], step[1]) for step in steps]

    assert walk(0, "forward", "forward", "right", "forward", "declare", "declare") == [
        ("walls-LF", 0),
        ("walls-LF", 0),
        ("walls-L", 0),
        ("walls-LR", 0),
        ("walls-none", 1),
        ("walls-none", 0),
    ]
    assert walk(1, "left", "declare") == [("walls-LF", 0), ("walls-none", -1)]
    noisy = dense_of(env.task.replace(move_noise=0.25, sensor_noise=0.1).model)
    assert noisy.T[0, model.states.index("r0c0-east"), model.states.index("r0c1-east")] == 0.75
    assert noisy.O[0, 0].max() == pytest.approx(0.9**3)


@pytest.mark.parametrize(
    ("plan", "cause"), [([">.", "G?"], "line 2: unknown tile '\\?'"), ([">."], "goal"), (["G."], "start"), (7, "rows")]
)
def test_a_wrong_floor_plan_is_refused(plan, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task("decisiongym/RobotNavigation-v0", plan=plan)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("decisiongym/RockSample-v0", {"size": 9, "rocks": 7, "good": 3}),
        ("decisiongym/RockSample-v0", {"size": 2, "rocks": [(0, 0)], "good": 0}),
        ("decisiongym/Bird-v0", {"levels": 40, "experts": 15, "horizon": 30}),
        ("decisiongym/RobotNavigation-v0", {"plan": [">G"]}),
        (
            "decisiongym/MEPOMDP-v0",
            {"model": random_dense(0, states=40).model(states=[f"{'長い名前' * 30}{i}" for i in range(40)])},
        ),
    ],
)
def test_views_cope_with_extreme_options(env_id, options):
    env = dg.make(env_id, render_mode="rgb_array", **options)
    env.reset(seed=0)
    frames = {env.render().tobytes()}
    for step in range(env.task.horizon):
        env.step((step + 2) % env.action_space.n)
        frames.add(env.render().tobytes())
    assert len(frames) == env.task.horizon + 1
