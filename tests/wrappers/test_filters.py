import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.vec_env import VecMonitor

import decisiongym as dg
from decisiongym.conformance.case import actions_for
from decisiongym.envs.mepomdp import Model
from tests.conformance.cases import TOY
from tests.oracles import posterior, random_dense


@pytest.mark.parametrize("seed", range(10))
def test_belief_is_bayes_rule_then_the_time_left(seed):
    dense = random_dense(seed, symbols=3)
    raw, wrapped = (
        dg.make("decisiongym/MEPOMDP-v0", model=dense.model(), horizon=6, wrap=wrap) for wrap in ([], ["belief"])
    )
    for episode in range(2):
        raw.reset(seed=episode)
        seen, history = wrapped.reset(seed=episode)[0], []
        for action in actions_for(raw, 6, seed):
            assert seen == pytest.approx([*posterior(dense, history).ravel(), 1 - len(history) / 6], abs=1e-6)
            history.append((action, raw.step(action)[0]))
            seen = wrapped.step(action)[0]
        assert seen[-1] == 0


@pytest.mark.parametrize(("countdown", "flags"), [(2, 2), (9, 4)])
def test_the_countdown_flags_the_last_steps(countdown, flags):
    plain, counting = (dg.make("Tiger-v0", horizon=4, wrap={"name": "belief", "countdown": n}) for n in (0, countdown))
    pairs = [(plain.reset(seed=0)[0], counting.reset(seed=0)[0])]
    pairs += [(plain.step(0)[0], counting.step(0)[0]) for _ in range(4)]
    for steps, (features, flagged) in enumerate(pairs):
        assert flagged.tolist() == [*features, *(4 - steps == left for left in range(1, flags + 1))]


def test_history_holds_observations_and_actions_but_no_reward_where_rewards_are_hidden():
    env = dg.make("decisiongym/Tiger-v0", horizon=4, wrap=[{"name": "history", "length": 2}])
    raw = dg.make("decisiongym/Tiger-v0", horizon=4)
    raw.reset(seed=0)
    assert env.reset(seed=0)[0].tolist() == [0, 0, 1, 0, 0, 0] + [0] * 6 + [1]
    steps = []
    for action in (2, 0, 1):
        steps.insert(0, [*np.eye(3)[raw.step(action)[0]], *np.eye(3)[action]])
        seen = env.step(action)[0]
    assert seen.tolist() == [*steps[0], *steps[1], 0.25]


def test_history_holds_the_reward_elsewhere():
    env = dg.make(TOY, observation="state", wrap=[{"name": "history", "length": 1}])
    env.reset(seed=0)
    seen, reward, *_ = env.step([0.25])
    assert seen == pytest.approx([env.simulator.states["position"][0, 0], 0.25, reward, 0.9])


def test_the_adversary_moves_to_the_worst_start_and_follows_the_learner():
    guess = Model([np.eye(3)] * 3, np.ones((3, 3, 1)), 1 - np.eye(3), np.eye(3))  # Action i fails from start i.
    envs = dg.make_vec(
        "decisiongym/MEPOMDP-v0", 300, model=guess, horizon=1, wrap=["adversary"], autoreset_mode="same-step"
    )
    first = envs.reset(seed=0)[1]["start"]
    assert np.bincount(first) == pytest.approx([100] * 3, abs=30)
    for action in (2, 0):
        for _ in range(80):
            starts = envs.step(np.full(300, action))[4]["start"]
        assert 0.85 < (starts == action).mean() < 0.99
    snapshot = envs.snapshot()
    expected = envs.step(np.zeros(300, int))[4]["start"]
    envs.restore(snapshot)
    assert (envs.step(np.zeros(300, int))[4]["start"] == expected).all()
    assert (envs.reset(options={"start": 1})[1]["start"] == 1).all()
    assert (envs.reset(seed=0)[1]["start"] == first).all()


def test_stock_wrappers_work_on_top():
    envs = gym.wrappers.vector.RecordEpisodeStatistics(
        gym.make_vec("decisiongym/Tiger-v0", 4, horizon=3, wrap=["belief"])
    )
    envs.reset(seed=0)
    assert [envs.step(np.zeros(4, int))[4] for _ in range(3)][-1]["episode"]["r"].tolist() == [-3] * 4
    monitored = VecMonitor(dg.make_sb3("decisiongym/Tiger-v0", 4, horizon=3))
    monitored.reset()
    assert [monitored.step(np.zeros(4, int))[3] for _ in range(3)][-1][0]["episode"]["r"] == -3
