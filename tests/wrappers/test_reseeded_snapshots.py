"""``restore(snapshot, seed=...)``: the same present, and another future."""

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.simulator import Wrapper


def future(env, snapshot, seed, action, steps=25):
    env.restore(snapshot, seed=seed)
    return repr([np.asarray(env.step(action)[0]).tolist() for _ in range(steps)])


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("Tiger-v0", {"horizon": 99}),
        ("Tiger-v0", {"horizon": 99, "wrap": ["adversary", "belief"], "render_mode": "rgb_array"}),
        # In these the rules draw nothing after the reset, and the partners or the prey do.
        ("Kitchen-v0", {"partners": "random", "observation": "compact"}),
        ("Kitchen-v0", {"partners": ["random", "cook"], "observation": "compact", "episodes_per_partner": 9}),
        ("PredatorPrey-v1", {}),
        ("PredatorPrey-v0", {"prey": "random", "partners": "chaser"}),
        ("FrozenLake-v1", {"desc": ["SFFF", "FFFF", "FFFF"]}),
    ],
)
def test_a_seed_gives_another_future_and_the_same_seed_the_same(env_id, options):
    env = dg.make(env_id, **options).unwrapped
    env.reset(seed=2)
    action = 1 if env_id.startswith("Frozen") else 0
    env.step(action)
    snapshot = env.snapshot()
    real = future(env, snapshot, None, action)
    others = [future(env, snapshot, seed, action) for seed in range(6)]
    assert len({real, *others}) > 2
    assert future(env, snapshot, 3, action) == others[3]
    assert future(env, snapshot, None, action) == real


def test_the_reseeded_futures_follow_the_model_from_the_snapshots_state():
    envs = dg.make_vec("Tiger-v0", 4000)
    envs.reset(seed=0, options={"start": 1})
    snapshot = envs.snapshot()
    listen = np.zeros(4000, int)
    real = envs.step(listen)[0]
    envs.restore(snapshot, seed=10_000)
    other = envs.step(listen)[0]
    assert other.mean() == pytest.approx(0.85, abs=0.025)
    assert (other == real).mean() == pytest.approx(0.85**2 + 0.15**2, abs=0.03)


def test_every_adapter_and_simulator_takes_a_seed_for_each_lane():
    simulator = dg.make_simulator(dg.make_task("Tiger-v0", horizon=99), 2, wrap="belief")
    simulator.reset(seed=0)
    snapshot = simulator.snapshot()
    keys = simulator.states["key"].copy()
    simulator.restore(snapshot, seed=[None, 5])
    assert (simulator.states["key"] == keys).tolist() == [True, False]
    team = dg.parallel_env("BitGame-v0")
    team.reset(seed=0)
    for env in (team, dg.make_sb3("Tiger-v0", 2)):
        env.reset()
        keys = env.simulator.states["key"].copy()
        env.restore(env.snapshot(), seed=77)
        assert (env.simulator.states["key"] != keys).all()


def test_a_wrong_seed_changes_nothing():
    env = dg.make("Tiger-v0").unwrapped
    env.reset(seed=0)
    snapshot = env.snapshot()
    env.step(0)
    with pytest.raises(dg.InputError, match="seed"):
        env.restore(snapshot, seed=-1)
    assert env.simulator.states["steps"] == 1


def test_a_users_wrapper_need_not_take_the_seed():
    class Mine(Wrapper):
        def restore(self, snapshot):
            super().restore(snapshot)

    env = dg.make("Tiger-v0", horizon=99).unwrapped
    env.simulator = Mine(env.simulator)
    env.reset(seed=0)
    snapshot = env.snapshot()
    assert future(env, snapshot, 1, 0) != future(env, snapshot, 2, 0)
