import signal
import tracemalloc

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.solvers import budget, column_generation, memo
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.search import Search
from decisiongym.core.jit.kernels import compiled
from decisiongym.envs.mepomdp import Model, read_model, rock_sample
from decisiongym.episodes.runner import EpisodeRunner, sample_returns
from tests.oracles import all_payoffs, game_value, random_dense
from tests.public_data import POMDP, needs_data, records

METHODS = ["column-generation", "frontier", "ab-hsvi"]
every_method = pytest.mark.parametrize("method", METHODS)

TIGER = dg.make_task("decisiongym/Tiger-v0").model
SEVEN_ROCKS = rock_sample(3, [(1, 2), (1, 1), (2, 2), (2, 1), (2, 0), (0, 2), (0, 1)], 4)


@pytest.mark.parametrize("seed", range(120))
def test_every_method_agrees_with_brute_force(seed):
    dense = random_dense(seed)
    discount = [1.0, 0.9, 0.3, 1.0, 0.0][seed % 5]
    horizon = 1 + seed % 3 if dense.O.shape[2] > 1 else 1 + seed % 6
    payoffs = all_payoffs(dense, horizon, discount)
    value = game_value(payoffs)
    for method in METHODS:
        found = solve(dense.model(), horizon, discount, method)
        assert found.optimal
        assert found.lower - 1e-9 <= value <= found.upper + 1e-9
        assert found.upper - found.lower <= 1e-7
        assert found.value == found.lower == found.values.min()
        assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values, abs=1e-10)
        assert found.worst_case.sum() == pytest.approx(1)
        assert (payoffs @ found.worst_case).max() == pytest.approx(value, abs=2e-7)
    pure = solve(dense.model(), horizon, discount, deterministic=True)
    assert pure.optimal
    assert pure.value == pytest.approx(payoffs.min(axis=1).max(), abs=1e-8)
    assert np.abs(payoffs - pure.values).max(axis=1).min() < 1e-10


@pytest.mark.parametrize("seed", range(25))
def test_the_methods_agree_beyond_brute_force(seed):
    model = random_dense(1000 + seed, states=5, actions=3, symbols=2, starts=2 + seed % 2).model()
    found = [solve(model, 5, method=method) for method in METHODS]
    assert all(solution.optimal for solution in found)
    assert np.ptp([solution.value for solution in found]) <= 1e-7


@every_method
@pytest.mark.parametrize("seed", range(4))
def test_the_policy_earns_its_values_in_the_environment(method, seed):
    model = random_dense(200 + seed, states=4, symbols=2, starts=3).model()
    episodes = 20_000
    found = solve(model, 4, 0.9, method)
    starts = {"start": np.arange(3 * episodes) % 3}
    runner = EpisodeRunner(found.policy, found.policy.task)
    returns = sample_returns(runner, seed, 3 * episodes, 0.9, starts).reshape(-1, 3)
    assert (np.abs(returns.mean(axis=0) - found.values) <= 4.5 * returns.std(axis=0) / episodes**0.5 + 1e-9).all()


@every_method
@pytest.mark.parametrize("scale", [1e-4, 1, 1e9])
def test_randomising_matters_at_any_scale(method, scale):
    guess = Model([np.eye(3)] * 3, np.ones((3, 3, 1)), scale * np.diag([1, 2, 4]), np.eye(3))
    found = solve(guess, 2, method=method)
    assert found.optimal
    assert found.value == pytest.approx(2 * scale * 4 / 7)
    assert found.worst_case == pytest.approx(np.array([4, 2, 1]) / 7, abs=1e-3)
    assert solve(guess, 2, deterministic=True).value == 0


@needs_data
@pytest.mark.parametrize(
    "case", records(POMDP / "values.json"), ids=lambda case: f"{case.get('file')}-{case.get('horizon')}"
)
def test_the_reference_values_of_public_files(case):
    model = read_model(POMDP / case["file"], case["initial_states"])
    for method in METHODS if case["horizon"] <= 5 else ["column-generation", "ab-hsvi"]:
        found = solve(model, case["horizon"], case["discount"], method)
        assert found.optimal
        assert found.value == pytest.approx(case["value"], abs=case["tolerance"])
    if case["deterministic_value"] is not None:
        pure = solve(model, case["horizon"], case["discount"], deterministic=True)
        assert pure.value == pytest.approx(case["deterministic_value"], abs=case["tolerance"])


@needs_data
def test_the_published_rock_sample_values_and_the_cases_that_timed_out():
    cases = records(POMDP / "rock_sample_values.json")
    assert sum(case["value"] is None for case in cases) == 6
    for case in cases:
        model = rock_sample(case["size"], case["rocks"], case["good"])
        found = [solve(model, case["horizon"], method=m) for m in METHODS if m != "frontier" or case["horizon"] <= 4]
        assert all(solution.optimal for solution in found)
        expected = found[-1].value if case["value"] is None else case["value"]
        assert [solution.value for solution in found] == pytest.approx([expected] * len(found), abs=1e-6)


def tiger_by_counting(horizon):
    """Tiger's belief is fixed by how many more growls came from the left, so a small table solves it."""
    lead = np.arange(-30, 31)
    left = 1 / (1 + (0.15 / 0.85) ** lead)
    hear_left = 0.85 * left + 0.15 * (1 - left)
    value = np.zeros(len(lead))
    for _ in range(horizon):
        listen = -1 + hear_left * np.append(value[1:], value[-1]) + (1 - hear_left) * np.append(value[0], value[:-1])
        value = np.maximum(listen, 110 * np.maximum(left, 1 - left) - 100 + value[30])
    return value[30]


@pytest.mark.parametrize("horizon", [20, 200, 5000])
def test_long_horizons(horizon):
    found = solve(TIGER, horizon)
    assert found.optimal
    assert found.value == pytest.approx(tiger_by_counting(horizon), abs=1e-6)


@every_method
def test_a_deep_search_does_not_overflow_the_stack(method):
    walk = Model([[[0.5, 0.5], [0, 1]]], np.ones((1, 2, 1)), [[1, 0]], np.eye(2)[:1])
    assert solve(walk, 20_000, method=method).value == pytest.approx(2)
    stopped = solve(TIGER, 1000, method=method, work_limit=0.05)
    assert stopped.lower <= tiger_by_counting(1000) + 1e-6 <= stopped.upper + 2e-6


@every_method
@pytest.mark.parametrize(
    ("limit", "reason"),
    [
        ({"time_limit": 0}, "time"),
        ({"work_limit": 0.01}, "work"),
        ({"work_limit": 0.3}, "work"),
        ({"memory_limit": 1e3}, "memory"),
        ({"memory_limit": 1.5e6}, "memory"),
    ],
)
def test_a_limit_leaves_a_policy_and_true_bounds(method, limit, reason):
    found = solve(SEVEN_ROCKS, 8, method=method, **limit)
    assert (found.optimal, found.stopped) == (False, reason)
    assert 10 <= found.lower <= 21.101022 <= found.upper  # The optimum, which the next test finds.
    assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values)
    assert reason in found.policy.note


def test_an_infinite_time_limit_is_no_limit():
    assert solve(TIGER, 3, time_limit=np.inf).optimal


def test_two_methods_agree_where_best_responses_are_costly():
    found = solve(SEVEN_ROCKS, 8)
    assert found.optimal
    assert found.value == pytest.approx(solve(SEVEN_ROCKS, 8, method="ab-hsvi").value, abs=1e-7)
    assert found.value == pytest.approx(21.101022, abs=1e-6)
    assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values)


def test_at_the_memory_limit_old_plans_are_dropped_and_the_search_goes_on(monkeypatch):
    expected = solve(SEVEN_ROCKS, 7).value
    collect = Search.collect_garbage
    collections = []
    monkeypatch.setattr(Search, "collect_garbage", lambda *arguments: collections.append(collect(*arguments)))
    found = solve(SEVEN_ROCKS, 7, memory_limit=5e6)
    assert collections and found.optimal
    assert found.value == pytest.approx(expected, abs=1e-7)
    assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values)


@every_method
def test_the_search_stays_under_its_memory_cap(method):
    solve(SEVEN_ROCKS, 12, method=method, work_limit=0.5)  # Loads the kernels.
    tracemalloc.start()
    try:
        solve(SEVEN_ROCKS, 12, method=method, memory_limit=2e7, work_limit=2)
        assert tracemalloc.get_traced_memory()[1] < 2e7 + 1e6
    finally:
        tracemalloc.stop()


def test_a_work_limit_stops_at_the_same_point_with_a_useful_policy():
    robot = dg.make_task("decisiongym/RobotNavigation-v0").model
    first, second = (solve(robot, 12, work_limit=1) for _ in range(2))
    assert (first.lower, first.upper) == (second.lower, second.upper)
    assert 0.7 < first.lower < first.upper <= 1


@pytest.mark.parametrize("seed", range(10))
def test_trials_between_slices_do_not_disturb_the_best_response(monkeypatch, seed):
    model = random_dense(300 + seed, states=5, actions=3, symbols=3, starts=3).model()
    expected = solve(model, 6).value
    monkeypatch.setattr(column_generation, "_PATIENCE", 1)
    found = solve(model, 6)
    assert found.optimal
    assert found.value == pytest.approx(expected, abs=1e-7)
    assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values)


@every_method
def test_ctrl_c_leaves_a_policy_and_true_bounds(method):
    calls = []

    def interrupt(lower, upper):
        calls.append((lower, upper))
        if len(calls) == 20:
            signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        found = solve(SEVEN_ROCKS, 8, method=method, progress=interrupt)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert (found.stopped, len(calls)) == ("interrupt", 20)
    assert all(lower <= 21.101022 <= upper for lower, upper in calls)
    assert found.policy.exact_values(found.policy.task) == pytest.approx(found.values)


def test_the_memo_compares_beliefs_and_not_hashes_alone():
    find_or_add = compiled(memo.find_or_add)
    table = memo.empty_memo(3, budget.Budget())

    def find(steps, *entries):
        return find_or_add(table, steps, np.array(list(entries), ENTRY), 0, len(entries))

    assert find(5, (0, 0.25), (2, 0.75)) == find(5, (2, 0.75), (0, 0.25 + 1e-16)) == 0
    assert [find(4, (0, 0.25), (2, 0.75)), find(5, (0, 0.25), (2, 0.75), (1, 1e-30))] == [1, 2]
    table.entries["weight"][:2] = 0.5  # The first node now has this belief's hash, and another belief.
    assert find(5, (0, 0.25), (2, 0.75)) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"horizon": 0}, "horizon"),
        ({"discount": 2}, "discount"),
        ({"method": "hsvi"}, "ab-hsvi"),
        ({"time_limit": -1}, "time_limit"),
        ({"model": "tiger.pomdp"}, "read_model"),
    ],
)
def test_wrong_arguments_are_refused(arguments, cause):
    with pytest.raises(dg.InputError, match=cause):
        solve(**{"model": TIGER, "horizon": 3} | arguments)
