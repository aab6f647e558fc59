import numpy as np
import pytest

import decisiongym as dg
from tests.conformance.cases import TOY


def test_a_lane_does_not_depend_on_the_batch_around_it():
    many = dg.make_simulator(TOY, 64, observation="state")
    one = dg.make_simulator(TOY, 1, observation="state")
    assert many.reset(seed=100)[37] == one.reset(seed=137)[0]
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 64, 1)):
        assert many.step(actions).observation[37] == one.step(actions[37:38]).observation[0]


def test_arrays_cover_every_seat_with_vector_rewards():
    simulator = dg.make_simulator(TOY, 4, seats=3, vector_reward=True, observation="state")
    before = simulator.reset(seed=0)
    actions = np.tile([[0.5], [0.0], [-0.25]], (4, 1, 1))
    after = simulator.step(actions)
    assert after.observation == pytest.approx(before + actions, abs=0.051)
    assert after.reward == pytest.approx(np.concatenate([after.observation, -abs(actions)], axis=2), abs=1e-6)
    actions[2, 1] = 1.5
    with pytest.raises(dg.InputError, match="agent_1 in lane 2"):
        simulator.step(actions)


def test_a_time_limit_truncates_and_the_final_observation_is_kept():
    simulator = dg.make_simulator(TOY, 2, observation="state")
    simulator.reset(seed=0)
    steps = [simulator.step([[0.0], [1.0]]) for _ in range(10)]
    assert [bool(step.truncated[0]) for step in steps] == [False] * 9 + [True]
    assert not any(step.terminated[0] or step.truncated[1] for step in steps)
    fall = next(step for step in steps if step.terminated[1])
    assert fall.final_observation[1] > 2
    assert abs(fall.observation[1]) <= 0.5


def test_vector_rewards_reach_gymnasium_under_its_names():
    env = dg.make(TOY, vector_reward=True)
    envs = dg.make_vec(TOY, 3, vector_reward=True)
    env.reset(seed=0)
    envs.reset(seed=0)
    reward = env.step([0.5])[1]
    assert reward.shape == env.reward_space.shape == (env.reward_dim,)
    assert (envs.step([[0.5]] * 3)[1][0] == reward).all()


def test_a_snapshot_of_something_else_is_refused():
    simulator = dg.make_simulator("decisiongym/Tiger-v0", 2, wrap=["belief"])
    simulator.reset(seed=0)
    for other in (
        dg.make_simulator("decisiongym/Bird-v0", 2, wrap=["belief"]),
        dg.make_simulator("decisiongym/Tiger-v0", 2, wrap=["belief"], horizon=3),
        dg.make_simulator("decisiongym/Tiger-v0", 3, wrap=["belief"]),
        dg.make_simulator("decisiongym/Tiger-v0", 2),
    ):
        with pytest.raises(dg.InputError, match="snapshot"):
            simulator.restore(other.snapshot())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: dg.make_task("decisiongym/Tiger-v0", horizn=3), "Did you mean 'horizon'"),
        (lambda: dg.make_task("decisiongym/Tigr-v0"), "Did you mean 'decisiongym/Tiger-v0'"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", horizon=0), "horizon = 0"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", horizon=2.5), "horizon = 2.5"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", horizon=True), "horizon = True"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", discount=float("nan")), "discount"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", split="dev"), "'validation'"),
        (lambda: dg.make_task("decisiongym/Tiger-v0", observation="pixels"), "symbol, state"),
        (lambda: dg.make("decisiongym/Tiger-v0", wrap=["beleif"]), "Did you mean 'belief'"),
        (lambda: dg.make("decisiongym/Tiger-v0", wrap=[{"name": "history", "lenght": 2}]), "'length'"),
        (lambda: dg.make("decisiongym/Tiger-v0", render_mode="ansi"), "rgb_array"),
        (lambda: dg.make("decisiongym/Tiger-v0").reset(seed=-1), "seed"),
        (lambda: dg.make_vec("decisiongym/Tiger-v0", 0), "lanes"),
        (lambda: dg.make_vec("decisiongym/Tiger-v0", 2, autoreset_mode="never"), "NextStep"),
        (lambda: dg.make(TOY, seats=2, seat=2), "are 0 to 1"),
        (lambda: dg.make(TOY, wrap=["belief"]), "multi-environment POMDPs"),
    ],
)
def test_a_wrong_option_is_refused_with_its_cause(call, cause):
    with pytest.raises(dg.InputError, match=cause):
        call()


def test_replace_gives_another_task_and_leaves_this_one():
    task = dg.make_task("decisiongym/RockSample-v0", rocks=3, horizon=np.int64(4))
    longer = task.replace(horizon=9)
    assert (task.horizon, longer.horizon, longer.options.rocks) == (4, 9, 3)
    assert dg.make(task, horizon=5).task.horizon == 5
