"""Who hears whom, and at what cost, on both tasks."""

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.authoring import check_conformance

HOPS = {
    "Sensors-v0": lambda seat, other: min((seat - other) % 9, (other - seat) % 9),
    "Platoon-v0": lambda seat, other: abs(seat - other),
}
both_tasks = pytest.mark.parametrize("env_id", HOPS)


def rows_of(task, observation):
    """The other seats' features and flags in one seat's observation."""
    width = task.feature_space.shape[0] + 1
    return observation[-width * (task.seats - 1) :].reshape(task.seats - 1, width)


@both_tasks
def test_a_seat_hears_and_pays_for_exactly_those_within_its_range(env_id):
    simulator = dg.make_simulator(env_id)
    task = simulator.task
    seats = task.seats
    width = task.feature_space.shape[0]
    rng = np.random.default_rng(0)
    (listening,) = simulator.reset(seed=0)
    for _ in range(6):
        assert not listening[:, 0].any()
        assert not any(rows_of(task, seen).any() for seen in listening)
        features = listening[:, 1 : 1 + width]
        actions = rng.integers(task.action_space.nvec, size=(1, seats, 2))
        step = simulator.step(actions)
        assert not step.reward.any()
        for seat, seen in enumerate(step.observation[0]):
            reach = task.options.ranges[actions[0, seat, 0]]
            others = [(seat + offset) % seats for offset in range(1, seats)]
            heard = np.array([HOPS[env_id](seat, other) <= reach for other in others])
            assert seen[: 1 + width].tolist() == [1, *features[seat]]
            assert (rows_of(task, seen) == np.column_stack([features[others] * heard[:, None], heard])).all()
            assert (rows_of(task, simulator.observe("state")[0, seat, :-1])[:, :-1] == features[others]).all()
            assert step.info["cost"][0, seat] == pytest.approx(heard.mean())
        acted = simulator.step(rng.integers(task.action_space.nvec, size=(1, seats, 2)))
        assert (acted.info["cost"] == step.info["cost"]).all()
        (listening,) = acted.observation


@both_tasks
def test_a_fixed_range_is_the_adaptive_task_without_its_listening_steps(env_id):
    adaptive = dg.make_simulator(env_id, 4)
    fixed = dg.make_simulator(env_id, 4, range=2)
    rng = np.random.default_rng(1)
    adaptive.reset(seed=3)
    seen = fixed.reset(seed=3)
    for _ in range(25):
        ignored = rng.integers(adaptive.action_space.nvec, size=adaptive.actions.shape)
        actions = rng.integers(fixed.action_space.n, size=fixed.actions.shape)
        assert (adaptive.step(np.dstack([np.full_like(actions, 2), ignored[..., 1]])).observation == seen).all()
        twin = adaptive.step(np.dstack([ignored[..., 0], actions]))
        step = fixed.step(actions)
        assert (twin.reward == step.reward).all()
        assert (twin.truncated == step.truncated).all()
        assert (twin.info["cost"] == step.info["cost"]).all()
        seen = step.observation


def test_a_fixed_range_conforms_too():
    assert set(check_conformance("Sensors-v0", range=1, rounds=9).values()) == {"passed"}


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        ("Sensors-v0", {"range": "far"}, "range = 'far'"),
        ("Sensors-v0", {"ranges": (2, 1)}, "greater than the one before"),
        ("Sensors-v0", {"ranges": ()}, "at least 1"),
        ("Sensors-v0", {"budget": 2}, "budget"),
        ("Sensors-v0", {"seats": 65}, "64"),
        ("Sensors-v0", {"shares": (0.5, 0.4)}, "sum to 0.9"),
        ("Sensors-v0", {"shares": (1,)}, "2 accuracies and 1 shares"),
        ("Sensors-v0", {"accuracies": (0.6, 1)}, "less than 1"),
        ("Sensors-v0", {"accuracies": (0.6,) * 6, "shares": (1 / 6,) * 6}, "too large"),
        ("Platoon-v0", {"cars": 1}, "cars"),
        ("Platoon-v0", {"hold": 0}, "hold"),
        ("Platoon-v0", {"scenario": "stop"}, "catch-up"),
    ],
)
def test_wrong_options_are_refused_with_the_cause(env_id, options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(env_id, **options)
