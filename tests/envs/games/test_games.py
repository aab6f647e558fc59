import functools
import itertools
import json

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.authoring import check_conformance
from decisiongym.envs.games.harmonic import potential_of
from tests.public_data import DATA, needs_data

ID = "decisiongym/MatrixGame-v0"
STORED = ["curved", "disconnected", "2x2x2", "3x3", "3x3x3", "2x2x2x2"]


def stored(name):
    return json.loads((DATA / "games" / "games.json").read_text())[name]


def profiles(payoffs):
    return itertools.product(range(payoffs.shape[1]), repeat=len(payoffs))


def deviated(profile, seat, action):
    return (*profile[:seat], action, *profile[seat + 1 :])


def imbalance(payoffs, weights):
    """The largest breach of the definition of a harmonic game."""
    worst = 0
    for profile in profiles(payoffs):
        total = 0
        for (seat, action), weight in np.ndenumerate(weights):
            total += weight * (payoffs[seat][profile] - payoffs[seat][deviated(profile, seat, action)])
        worst = max(worst, abs(total))
    return worst


def payoff_vectors(payoffs, strategies):
    vectors = np.zeros(strategies.shape)
    for profile in profiles(payoffs):
        chances = strategies[np.arange(len(profile)), profile]
        for seat, action in enumerate(profile):
            vectors[seat, action] += payoffs[seat][profile] * np.delete(chances, seat).prod()
    return vectors


@pytest.mark.parametrize(("seats", "actions"), [(3, 2), (2, 3)])
def test_a_round_pays_and_shows_the_sums_over_all_profiles(seats, actions):
    rng = np.random.default_rng(seats)
    payoffs = rng.normal(size=(seats, *[actions] * seats))
    simulator = dg.make_simulator(ID, game=payoffs.tolist(), observation="state", rounds=3)
    assert not simulator.reset(seed=0).any()
    regrets = 0
    for _ in range(2):
        played = rng.uniform(-1, 1, (seats, actions))
        played[0] = -1
        strategies = np.vstack([np.ones(actions), played[1:] + 1])
        strategies /= strategies.sum(axis=1, keepdims=True)
        vectors = payoff_vectors(payoffs, strategies)
        earned = (strategies * vectors).sum(axis=1)
        regrets += vectors - earned[:, None]
        step = simulator.step(played[None])
        np.testing.assert_allclose(step.reward[0], earned)
        others = [np.delete(strategies, seat, axis=0).ravel() for seat in range(seats)]
        np.testing.assert_allclose(step.observation[0], np.hstack([strategies, vectors, others]), rtol=1e-6)
        gap = (vectors.max(axis=1) - earned).sum()
        assert (simulator.states["gap"][0], simulator.task.nash_gap(strategies)) == pytest.approx((gap, gap))
    np.testing.assert_allclose(simulator.states["regrets"][0], regrets)
    assert simulator.step(played[None]).terminated[0]


def test_bandit_feedback_shows_a_seat_only_its_action_and_its_payoff():
    simulator = dg.make_simulator(ID, 8, feedback="bandit")
    simulator.reset(seed=0)
    every_profile = np.array(list(profiles(simulator.task.payoffs)))
    step = simulator.step(every_profile)
    paid = simulator.task.payoffs.reshape(3, 8).T
    np.testing.assert_array_equal(step.reward, paid)
    np.testing.assert_allclose(step.observation, np.dstack([np.eye(2)[every_profile], paid]), rtol=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        *({"game": name} for name in ("curved", "disconnected", "pennies", "rock-paper-scissors")),
        *({"game": "random", "players": seats, "actions": count} for seats, count in [(2, 5), (3, 3), (5, 2)]),
    ],
    ids=str,
)
def test_every_preset_is_harmonic_with_an_equilibrium_at_its_centre(options):
    task = dg.make_task(ID, scale=7, **options)
    assert np.abs(task.payoffs).max() == 7
    assert imbalance(task.payoffs, task._weights) < 1e-11
    assert task.nash_gap(task.centre) < 1e-12
    own = dg.make_task(ID, game=task.payoffs)
    assert own.nash_gap(own.centre) < 1e-7


def test_the_potential_is_the_sum_over_sets_of_seats():
    rng = np.random.default_rng(0)
    payoffs = rng.normal(size=(3, 3, 3, 3))
    weights = rng.uniform(1, 4, (3, 3))
    masses = weights.sum(axis=1)

    def mean(table, seat):
        return np.average(table, seat, weights[seat], keepdims=True)

    total = sum(masses[seat] * (payoffs[seat] - mean(payoffs[seat], seat)) for seat in range(3))
    expected = 0
    for members in list(itertools.product((0, 1), repeat=3))[1:]:
        term = total
        for seat, is_member in enumerate(members):
            term = term - mean(term, seat) if is_member else mean(term, seat)
        expected = expected + term / (masses @ members)
    np.testing.assert_allclose(potential_of(payoffs, weights), expected, atol=1e-12)


def test_conflict_mixes_a_harmonic_game_with_a_potential_game():
    make = functools.partial(dg.make_task, ID, game="random", game_seed=4)
    potential = make(conflict=0).payoffs
    assert (potential == potential[0]).all()
    parts = np.column_stack([make().payoffs.ravel(), potential.ravel()])
    shares, residual, *_ = np.linalg.lstsq(parts, make(conflict=0.5).payoffs.ravel())
    assert shares.min() > 0 and residual < 1e-20
    assert make(conflict=0.5).centre is None and dg.make_task(ID, game=potential).centre is None
    assert not np.allclose(make().payoffs, make(game_seed=5).payoffs)


@needs_data
@pytest.mark.parametrize("name", STORED)
def test_the_stored_gaps_and_equilibria_are_matched(name):
    game = stored(name)
    task = dg.make_task(ID, game=game["payoffs"])
    for case in game["cases"]:
        assert task.nash_gap(case["strategies"]) == pytest.approx(case["nash_conv_by_open_spiel"], rel=1e-12)
    weights = np.array(game["measure"])
    centre = weights / weights.sum(axis=1, keepdims=True)
    assert task.nash_gap(centre) < 1e-12
    for equilibrium in game.get("equilibria_by_nashpy", []):
        np.testing.assert_allclose(task.centre, equilibrium, atol=1e-9)
    if name in ("curved", "disconnected"):
        preset = dg.make_task(ID, game=name, scale=task.largest_payoff)
        np.testing.assert_allclose(preset.payoffs, task.payoffs)
        np.testing.assert_allclose(preset.centre, centre)


def test_the_random_game_is_frozen():
    assert dg.make_task(ID, game="random").payoffs[0, 0, 0] == pytest.approx([0.179432, 0.344818, 0.591491], abs=1e-6)


def test_an_agents_task_hides_the_answers():
    hidden = dg.make_agent("ftrl", ID).task.replace(rounds=5)
    for peek in (lambda: hidden.payoffs, lambda: hidden.centre, lambda: hidden.nash_gap(np.full((3, 2), 0.5))):
        with pytest.raises(AttributeError, match="does not give away"):
            peek()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"game": [[[1, 0], [0, 1]], [[1, 0], [0]]]}, "rectangular"),
        ({"game": np.zeros((2, 2, 3))}, r"\(2, 3\) actions, but all need the same number"),
        ({"game": np.zeros((3, 2, 2))}, "an axis for each"),
        ({"game": 3}, "an axis for each"),
        ({"game": np.full((2, 2, 2), np.nan)}, "finite"),
        ({"game": np.full((2, 2, 2), 1e200)}, "the limit is 1e"),
        ({"game": np.zeros((2, 317, 317))}, "profiles, and the limit is 100,000"),
        ({"game": "random", "players": 11}, r"3\^11 profiles"),
        ({"game": "random", "players": 100_000, "actions": 100_000}, "too large"),
        ({"game": "penies"}, "Did you mean 'pennies'"),
        ({"players": 4}, "game='random' only"),
        ({"game": np.zeros((2, 2, 2)), "scale": 2}, "the presets only"),
    ],
)
def test_a_wrong_game_is_refused_with_the_cause(options, message):
    with pytest.raises(dg.InputError, match=message):
        dg.make_task(ID, **options)


@pytest.mark.parametrize(
    "options", [{"game": "rock-paper-scissors"}, {"feedback": "bandit"}, {"game": "pennies"}], ids=str
)
def test_each_kind_of_picture_follows_the_play(options):
    env = dg.make(ID, render_mode="rgb_array", **options)
    env.reset(seed=0)
    before = env.render()
    env.step(env.action_space.sample())
    assert (env.render()[60:370] != before[60:370]).any()


def test_bandit_feedback_conforms():
    assert "passed" in check_conformance(ID, feedback="bandit", rounds=9).values()
