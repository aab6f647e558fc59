"""The solver for discounted problems without a horizon."""

import json
import math
import signal
import tracemalloc

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.cyclic_graph import merged_graph
from decisiongym.agents.mepomdp.discounted.blocks import split_into_blocks
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.benchmarks.mepomdp.evaluation import WorstStart
from decisiongym.cli.main import main
from decisiongym.envs.mepomdp import Model, read_model, rock_sample, write_model
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from tests.oracles import all_payoffs, dense_of, game_value, random_dense
from tests.public_data import POMDP, needs_data, records

TIGER = dg.make_task("decisiongym/Tiger-v0").model
HARD = random_dense(8, states=24, actions=4, symbols=5, starts=3).model(discount=0.95)
REFERENCE = records(POMDP / "discounted_values.json")
CASES = [{}]
if isinstance(REFERENCE, dict):
    CASES = [{"file": name, **entry} for name, entry in REFERENCE["files"].items()] + REFERENCE["robust"]


def tiger_optimum(discount):
    """Listen until one side leads by two growls. V is linear in three unknowns: a lead of 0, of 1 right, of 1 wrong."""
    right, wrong = 0.85, 0.15
    system = np.eye(3) - discount * np.array(
        [[0, right, wrong], [wrong + right * discount, 0, 0], [right + wrong * discount, 0, 0]]
    )
    return np.linalg.solve(system, [-1, -1 + discount * right * 10, -1 - discount * wrong * 100])[0]


def with_known_parts(seed):
    """A random model times a position that is always observed, so that it has several blocks."""
    dense = random_dense(seed, states=3, symbols=2)
    rng = np.random.default_rng(seed)
    moves = np.eye(3)[rng.integers(3, size=(len(dense.T), 3))]
    transitions = [np.kron(move, matrix) for move, matrix in zip(moves, dense.T, strict=True)]
    emissions = [np.kron(np.eye(3), matrix) for matrix in dense.O]
    return Model(transitions, emissions, rng.normal(size=(len(dense.T), 9)), np.kron([[1, 0, 0]], dense.starts))


def test_tiger_has_its_closed_form():
    found = solve(TIGER, math.inf, 0.95, precision=1e-8)
    assert (found.method, found.optimal, found.stopped) == ("point-based", True, None)
    assert found.lower - 1e-10 <= tiger_optimum(0.95) <= found.upper + 1e-10 <= found.lower + 2e-8


@pytest.mark.parametrize("seed", range(60))
def test_the_bounds_enclose_the_exact_solvers_value_at_a_long_horizon(seed):
    model = with_known_parts(seed) if seed % 3 == 0 else random_dense(seed).model()
    discount, horizon = [(0.3, 10), (0.5, 12), (0.0, 1), (0.1, 6)][seed % 4]
    exact = solve(model, horizon, discount, work_limit=0.2)  # Too little work for the point-based solver to join in.
    found = solve(model, "inf", discount, precision=1e-6, work_limit=0.3)
    tails = discount**horizon / (1 - discount) * model.tables.reward
    assert found.lower <= exact.upper + tails.max() + 1e-9
    assert found.upper >= exact.lower + tails.min() - 1e-9
    assert found.upper - found.lower < 1e-4


@pytest.mark.parametrize("seed", range(40))
def test_no_upper_bound_falls_below_what_a_policy_earns_and_each_policy_earns_its_values(seed):
    model = with_known_parts(seed) if seed % 2 else random_dense(seed, states=7, actions=3, symbols=3).model()
    discount = [0.9, 0.95, 0.99][seed % 3]
    uppers = []
    found = solve(model, "inf", discount, work_limit=0.05, precision=1e-5, progress=lambda _, up: uppers.append(up))
    earned = found.policy.exact_values(found.policy.task)
    assert (earned >= found.values - 1e-9).all() and earned == pytest.approx(found.values, abs=1e-4)
    assert min([*uppers, found.upper]) >= earned.min() - 1e-9
    # Against the adversary's distribution, even the best response stays below the bound.
    against = solve(model.with_starts(found.worst_case @ model.starts), "inf", discount, work_limit=0.05)
    assert against.policy.exact_values(against.policy.task)[0] <= found.upper + 1e-9


@pytest.mark.parametrize("scale", [1e-6, 1, 1e40])
def test_randomising_matters_at_any_scale(scale):
    guess = Model([np.eye(3)] * 3, np.ones((3, 3, 1)), scale * np.diag([1, 2, 4]), np.eye(3))
    found = solve(guess, "inf", 0.5, precision=scale * 1e-6)
    assert found.optimal and found.value == pytest.approx(2 * scale * 4 / 7, rel=1e-5)
    assert found.worst_case == pytest.approx(np.array([4, 2, 1]) / 7, abs=1e-3)


@needs_data
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.get('file')}-{case.get('initial_states')}")
def test_the_public_models_meet_their_intervals(case):
    if "file" in case:
        model = read_model(POMDP / case["file"], case.get("initial_states"))
    else:
        model = rock_sample(**case["rock_sample"])
    found = solve(model, math.inf, case["discount"], precision=1e-3, work_limit=3 if case["converged"] else 0.4)
    assert found.lower <= case["upper"] + 1e-6 and found.upper >= case["lower"] - 1e-6
    assert found.optimal or not case["converged"]


def test_the_policy_earns_its_lower_bound_in_the_environment_and_after_saving(tmp_path):
    found = solve(HARD, "inf", work_limit=0.2)
    found.policy.save(tmp_path / "policy.zip")
    policy = dg.load_agent(tmp_path / "policy.zip")
    episodes = 3000
    starts = {"start": np.arange(3 * episodes) % 3}
    returns = sample_returns(EpisodeRunner(policy, policy.task), 0, 3 * episodes, 0.95, starts).reshape(-1, 3)
    tail = 1e-3 * np.abs(found.values)
    assert (np.abs(returns.mean(axis=0) - found.values) <= 4.5 * returns.std(axis=0) / episodes**0.5 + tail).all()
    assert dg.evaluate(policy, policy.task)["score"] == pytest.approx(found.lower, abs=1e-4)


def test_a_work_limit_stops_at_the_same_point():
    first, second = (solve(HARD, "inf", work_limit=0.1) for _ in range(2))
    assert first.stopped == "work" and (first.lower, first.upper) == (second.lower, second.upper)
    np.testing.assert_array_equal(first.policy.plans.cells, second.policy.plans.cells)


@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"time_limit": 0}, "time"),
        ({"time_limit": 0.05}, "time"),
        ({"work_limit": 0}, "work"),
        ({"memory_limit": 1}, "memory"),
        ({"memory_limit": 3e5}, "memory"),
        ({"memory_limit": 3e6}, "memory"),
        ({"progress": lambda *_: signal.raise_signal(signal.SIGINT)}, "interrupt"),
    ],
)
def test_every_stop_leaves_a_policy_and_true_bounds(limit, reason):
    better = solve(HARD, "inf", work_limit=0.1)
    found = solve(HARD, "inf", precision=0, **{"work_limit": 20} | limit)
    assert found.stopped == reason and not found.optimal
    assert found.upper >= better.lower and found.lower <= better.upper
    assert (found.policy.exact_values(found.policy.task) >= found.values - 1e-9).all()


def test_the_search_stays_under_its_memory_limit():
    solve(HARD, "inf", work_limit=0.01)
    tracemalloc.start()
    found = solve(HARD, "inf", precision=0, memory_limit=8e6)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found.stopped == "memory" and peak < 8.5e6


@pytest.mark.parametrize("seed", range(8))
def test_a_precision_past_floating_point_ends_by_itself(seed):
    model = random_dense(seed, starts=4).model() if seed else TIGER
    found = solve(model, "inf", 0.2, precision=0, work_limit=5)
    assert found.stopped in ("rounding", None) and found.upper - found.lower < 1e-8


def test_a_known_position_splits_the_states_and_unreachable_ones_are_dropped():
    rocks = split_into_blocks(rock_sample(3, [(1, 1), (2, 2)], 1), Budget())
    assert sorted(np.diff(rocks.first_state).tolist())[-1] == 3
    apart = Model([np.eye(4)], np.ones((1, 4, 1)), np.zeros((1, 4)), initial_states=[0, 2])
    assert split_into_blocks(apart, Budget()).first_state.tolist() == [0, 2, 4]


def test_a_corridor_whose_block_grows_by_one_state_at_a_time_is_solved():
    states = 600
    forward = np.eye(states, k=1)
    forward[-1, -1] = 1
    rewards = np.arange(states)[None] % 2
    model = Model([forward], np.ones((1, states, 1)), rewards, np.eye(states)[:2].mean(axis=0))
    assert solve(model, "inf", 0.5).value == pytest.approx(1, abs=1e-3)


def test_a_long_horizon_that_cannot_be_finished_gets_the_bounds_widened_by_the_tail():
    endless = solve(HARD, "inf", work_limit=0.3)
    found = solve(HARD, 200, work_limit=0.6)
    assert found.stopped == "work" and found.upper - found.lower < 2 * (endless.upper - endless.lower)
    assert found.lower < endless.upper + 0.01 and found.upper > endless.lower - 0.01
    assert found.policy.exact_values(found.policy.task).min() >= found.lower


@pytest.mark.parametrize("seed", range(6))
def test_the_widened_bounds_hold_against_brute_force(seed, monkeypatch):
    monkeypatch.setattr("decisiongym.agents.mepomdp.discounted.long_horizon._HEAD_START", -1e7)
    dense = random_dense(seed, states=4, symbols=2, starts=2)
    dense = dense._replace(R=dense.R + [5, -5][seed % 2])
    found = solve(dense.model(), 3, 0.2, work_limit=0)
    assert found.lower - 1e-9 <= game_value(all_payoffs(dense, 3, 0.2)) <= found.upper + 1e-9
    assert found.upper - found.lower < 0.1


def test_the_controller_never_ends_and_outlasts_its_plan():
    controller = solve(TIGER, "inf", 0.75).policy.start(seed=0)
    actions = [controller.step("hear-left") for _ in range(600)]
    assert not controller.done and actions[-30:].count("open-right") == 10


def test_tigers_policy_is_drawn_as_the_five_nodes_of_the_textbook():
    policy = solve(TIGER.mixed(), "inf", 0.95).policy
    merged, first = merged_graph(policy)
    assert first == {0: 1}
    assert [(policy.graph.actions[node.node], node.targets) for node in merged] == [
        (0, {0: 1, 1: 2}),
        (0, {0: 3, 1: 0}),
        (0, {0: 0, 1: 4}),
        (2, {0: 0, 1: 0}),
        (1, {0: 0, 1: 0}),
    ]


def test_the_command_writes_alpha_vectors_that_their_graph_earns(tmp_path, capsys):
    model = random_dense(4, states=3, actions=2, symbols=2, starts=1).model(discount=0.8)
    write_model(model, tmp_path / "m.pomdp")
    stem = tmp_path / "m"
    line = f"solve {stem}.pomdp --horizon inf --precision 1e-4 --alpha {stem} --plot {stem}.png --json"
    assert main(line.split()) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["horizon"], printed["optimal"]) == ("inf", True) and (tmp_path / "m.png").exists()
    alpha = np.array((tmp_path / "m.alpha").read_text().split(), float).reshape(-1, 4)
    graph = np.loadtxt(tmp_path / "m.pg", int)
    T, O, R, starts = dense_of(model)  # noqa: E741
    for node, action, *children in graph:
        future = R[action] + 0.8 * alpha[children, 1:].T
        assert alpha[node, 0] == action
        assert alpha[node, 1:] == pytest.approx(np.einsum("st,to,sto->s", T[action], O[action], future), abs=1e-9)
    assert printed["lower"] - 1e-9 <= (alpha[:, 1:] @ starts[0]).max() <= printed["upper"] + 1e-9


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"horizon": math.inf}, "needs a discount below 1"),
        ({"horizon": "inf", "discount": 1 - 1e-9}, "limit is 1,000,000"),
        ({"horizon": -math.inf, "discount": 0.9}, "horizon"),
        ({"horizon": "inf", "discount": 0.9, "method": "frontier"}, "frontier needs a finite horizon"),
        ({"horizon": "inf", "discount": 0.9, "deterministic": True}, "several starts"),
        ({"horizon": "inf", "discount": 0.9, "precision": -1}, "precision"),
        ({"horizon": 5, "method": "point-based"}, "point-based is for the horizon 'inf'"),
        ({"horizon": 5, "precision": 0.1}, "precision is for the horizon 'inf'"),
    ],
)
def test_wrong_arguments_are_refused_with_the_cause(arguments, cause):
    with pytest.raises(dg.InputError, match=cause):
        solve(TIGER, **arguments)


@pytest.mark.parametrize("name", ["MEPOMDP", "Tiger", "RockSample", "Bird", "RobotNavigation", "FriendOrFoe"])
def test_every_id_truncates_where_the_tail_is_under_a_thousandth(name):
    env = dg.make(f"{name}-v0", horizon="inf", discount=0.5)
    env.reset(seed=0)
    endings = [env.step(0)[2:4] for _ in range(10)]
    assert endings == [(False, False)] * 9 + [(False, True)]


def test_the_agents_and_the_reference_work_without_a_horizon():
    options = {"horizon": math.inf, "discount": 0.95}
    task = dg.make_task("Tiger-v0", **options)
    optimum = tiger_optimum(0.95)
    reference = WorstStart(task).reference()
    assert reference.kind == "optimum" and optimum <= reference.value <= optimum + 1e-3
    assert dg.evaluate(dg.make_agent("point-based", task), task)["score"] == pytest.approx(optimum, abs=1e-3)
    assert dg.evaluate(dg.make_agent("bayes", task), task)["mean_return"] == pytest.approx(optimum, abs=1e-3)
    # QMDP opens a door at a lead of two growls too.
    assert dg.evaluate(dg.make_agent("qmdp", task), task)["mean_return"] == pytest.approx(optimum, abs=1.5)
    with pytest.raises(dg.InputError, match="column-generation needs a finite horizon"):
        dg.make_agent("column-generation", task)


def test_the_adversary_learns_from_truncated_episodes():
    rewards = [[1, 0]]
    model = Model([np.eye(2)], np.ones((1, 2, 1)), rewards, np.eye(2), discount=0.3)
    simulator = dg.make_simulator(dg.make_task("MEPOMDP-v0", model=model, horizon="inf"), 256, wrap="adversary")
    simulator.reset(seed=0)
    for _ in range(120):
        simulator.step(np.zeros(256, int))
    assert simulator.states["start"].mean() > 0.85
