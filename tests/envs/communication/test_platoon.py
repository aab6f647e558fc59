import json

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import decisiongym as dg
from decisiongym.core.lanes import TERMINATED
from decisiongym.envs.communication.platoon import bound
from decisiongym.envs.communication.platoon.task import SCORED_FACTORS
from tests.public_data import DATA, needs_data


@pytest.fixture(scope="module")
def recorded():
    return json.loads((DATA / "communication" / "communication.json").read_text())["platoon"]


def drive(gains, factor, **options):
    """Yield each step of one episode, in which ``gains(decision)`` gives the cars' actions, and the lane after it."""
    env = dg.parallel_env("Platoon-v0", range=0, **options)
    env.reset(options={"factor": factor})
    while env.agents:
        lane = env.simulator.states[0]
        _, rewards, *_ = env.step(dict(zip(env.agents, gains(int(lane["steps"])), strict=True)))
        yield rewards["agent_0"], lane.copy()


def both_gains(decision):
    return [3] * 8


def gap_gain_alone(decision):
    return [1] * 8


@needs_data
@pytest.mark.parametrize("number", range(5))
def test_the_authors_episodes_replay(recorded, number):
    episode = recorded["episodes"][number]
    held = episode["actions_each_held_10_steps"]
    steps = drive(lambda step: map(int, held[step // 10]), episode["factor"], scenario=episode["scenario"], hold=1)
    lanes = [lane for _, lane in steps]
    assert len(lanes) == episode["checkpoints"][-1]["step"]
    assert (lanes[-1]["status"] == TERMINATED) == episode["crashed"]
    for expected in episode["checkpoints"]:
        lane = lanes[expected["step"] - 1]
        np.testing.assert_allclose(lane["gaps"], expected["gaps"], atol=1e-8, rtol=0)
        np.testing.assert_allclose(lane["speeds"], expected["speeds"], atol=1e-8, rtol=0)
        np.testing.assert_allclose(lane["features"], expected["observation"], atol=1e-6, rtol=0)
        if lane["status"] != TERMINATED:
            assert lane["team_return"] == pytest.approx(expected["return"], abs=1e-5)


@needs_data
def test_the_bounds_and_plain_cruise_control_are_the_reference_datas(recorded):
    for row in recorded["bounds"]:
        bounds = bound.reward_bounds(8, row["scenario"] == "slow-down", SCORED_FACTORS)
        assert bounds[SCORED_FACTORS.index(row["factor"])] == pytest.approx(row["bound"], abs=1e-4)
        rewards = [reward for reward, _ in drive(both_gains, row["factor"], scenario=row["scenario"])]
        assert sum(rewards) / 600 == pytest.approx(row["both_gains"], abs=1e-4)


@pytest.mark.parametrize(("slows_down", "factor"), [(False, 1.8), (True, 1.8), (True, 2.4)])
def test_the_bound_is_the_least_squares_optimum_of_a_short_drive(monkeypatch, slows_down, factor):
    steps = 40
    cars = 3

    def errors(accelerations):
        gaps = np.array([20 if slows_down else 20 * factor, 20, 20], float)
        speeds = np.full(cars + 1, 15 * factor if slows_down else 15.0)  # The lead vehicle's comes first.
        terms = []
        for row in accelerations.reshape(steps, cars):
            after = speeds + np.array([15 * (1 - factor) / 299 if slows_down else 0, *0.1 * row])
            gaps = gaps - 0.05 * np.diff(speeds + after)
            speeds = after
            terms += [gaps - 20, speeds[1:] - 15, 0.1**0.5 * row]
        return np.concatenate(terms)

    coasting = errors(np.zeros(steps * cars))
    effects = np.transpose([errors(unit) - coasting for unit in np.eye(steps * cars)])
    if factor > 2:  # The cars start at 36 m/s, and in so short a drive the cut to 30 is the better start.
        coasting = coasting - 60 * effects[:, :cars].sum(axis=1)
        effects = effects[:, cars:]
    least = 2 * lsq_linear(effects, -coasting, (-2.5, 2.5), method="bvls").cost
    monkeypatch.setattr(bound, "STEPS", steps)
    assert bound.reward_bounds.__wrapped__(cars, slows_down, (factor,)) == pytest.approx([-least / steps], rel=1e-6)


def test_a_held_decision_is_its_steps_one_by_one():
    *_, (_, held) = drive(both_gains, 2.2, hold=7)
    *_, (_, single) = drive(both_gains, 2.2, hold=1)
    assert (held["steps"], held["time"]) == (86, 600)
    assert held["team_return"] == pytest.approx(single["team_return"])
    assert (held["gaps"] == single["gaps"]).all()


def test_a_crash_is_charged_for_every_step_that_is_left():
    *earlier, (charge, lane) = drive(gap_gain_alone, 2.4, hold=1)
    assert lane["gaps"].min() < 1 <= earlier[-1][1]["gaps"].min()
    assert charge == -1000 * 8 * (600 - len(earlier))
    *_, (limited, _) = drive(gap_gain_alone, 2.4, hold=1, crash_limit=50)
    assert limited == -50


def test_a_factor_holds_for_one_episode_and_is_otherwise_drawn():
    simulator = dg.make_simulator("Platoon-v0", 200)
    simulator.reset(seed=0, options={"factor": 2})
    assert (simulator.states["gaps"][:, 0] == 40).all()
    simulator.reset()
    gaps = simulator.states["gaps"][:, 0]
    assert 30 <= gaps.min() < 31 and 49 < gaps.max() <= 50


@pytest.mark.parametrize("factor", [0, 3, float("nan"), "far", [2, 2]])
def test_a_wrong_factor_is_refused(factor):
    with pytest.raises(dg.InputError, match="factor"):
        dg.make("Platoon-v0").reset(options={"factor": factor})
