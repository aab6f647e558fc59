import types

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.ppo import PPO

SENSORS = "decisiongym/Sensors-v0"
PLATOON = "decisiongym/Platoon-v0"


def test_it_keeps_the_budget_and_beats_every_fixed_range_of_that_cost():
    agent = dg.make_agent("acr-ppo", SENSORS).learn()
    assert isinstance(agent, PPO)
    metrics = dg.evaluate(agent, SENSORS)
    assert metrics["cost"] == pytest.approx(0.25, abs=0.02)
    assert metrics["score"] > dg.make_task(SENSORS, range=1).reference().value + 0.01

    dull, sharp = np.zeros((2, 500, 27), np.float32)
    dull[:, 1] = sharp[:, 2] = 1
    assert agent.predict(dull)[0][:, 0].mean() > 1 > 0.3 > agent.predict(sharp)[0][:, 0].mean()


@pytest.mark.parametrize(("hops", "cost"), [(0, 0), (2, 0.5)])
@pytest.mark.parametrize(
    "settings", [{}, {"backend": "torch"}, {"share_parameters": False, "wrap": "history"}], ids=str
)
def test_its_setting_range_fixes_the_choice(hops, cost, settings):
    agent = dg.make_agent("acr-ppo", SENSORS, range=hops, lanes=8, n_steps=5, **settings).learn(200)
    assert agent.statistics["cost"] == cost
    assert dg.evaluate(agent, SENSORS, episodes=5)["cost"] == pytest.approx(cost)


def test_each_phase_trains_its_own_actor_on_its_own_component():
    agent = dg.make_agent("acr-ppo", SENSORS, lanes=8)
    before = [network.weights["actor.last.weight"].copy() for network in agent.policy.networks]
    agent.learn(500)
    after = [network.weights["actor.last.weight"] for network in agent.policy.networks]
    moved = [(old != new).any(axis=1).tolist() for old, new in zip(before, after, strict=True)]
    assert moved == [[True] * 5 + [False] * 2, [False] * 5 + [True] * 2]


def rollout_of(rewards, choices):
    """Two decisions in two lanes of the sensors, all of whose values are 0. The second lane is a step ahead."""
    shape = (4, 2, 9)
    phases = np.broadcast_to(np.array([[0, 1], [1, 0], [0, 1], [1, 0]])[..., None], shape)
    actions = np.zeros((*shape, 2), np.float32)
    actions[..., 0] = choices
    zeros = np.zeros(shape, np.float32)
    ended = np.zeros(shape[:2], bool)
    paid = (rewards * phases).astype(np.float32)
    return types.SimpleNamespace(
        phases=phases, actions=actions, rewards=paid, values=zeros, next_values=zeros, ended=ended
    )


def test_returns_are_discounted_once_for_each_decision():
    agent = dg.make_agent("acr-ppo", SENSORS, gamma=0.5, gae_lambda=1)
    returns = agent.estimate_returns(rollout_of(1, 0)).returns
    assert returns[..., 0].T.tolist() == [[1.5, 1.5, 1, 1], [1.5, 1, 1, 0]]


def test_the_multiplier_follows_the_overspending_and_charges_the_range_actor_alone():
    agent = dg.make_agent("acr-ppo", SENSORS, integral_gain=0.1, proportional_gain=2)
    choices = np.arange(9) % 3 * 2  # They cost 0, 0.5 and 1, so the budget is passed by 0.25.
    rollout = rollout_of(0, choices)
    for integral in (0.025, 0.05):
        advantages = agent.estimate_returns(rollout).advantages
        expected = np.where(rollout.phases == 0, -(integral + 0.5) * (choices / 4 - 0.5), 0)
        np.testing.assert_allclose(advantages, expected, atol=1e-6)
    for _ in range(3):
        agent.estimate_returns(rollout_of(0, 0))
    assert agent.integral == 0


@pytest.mark.parametrize(
    ("name", "task", "settings", "cause"),
    [
        ("acr-ppo", (SENSORS, {"range": 1}), {}, "'adaptive'"),
        ("acr-ppo", (PLATOON, {}), {"range": 3}, "0, 1, 2, 4, 7"),
        ("acr-ppo", (SENSORS, {}), {"action_logits": (0, 0, 1)}, "3 numbers, for 2 actions"),
        ("acr-ppo", (SENSORS, {}), {"network": "gru"}, "mlp"),
        ("cruise", (SENSORS, {}), {}, "plays the platoon"),
        ("bayes", (PLATOON, {}), {}, "plays the sensors"),
    ],
)
def test_an_agent_that_does_not_fit_is_refused(name, task, settings, cause):
    env_id, options = task
    with pytest.raises(dg.InputError, match=cause):
        dg.make_agent(name, dg.make_task(env_id, **options), **settings)


@pytest.mark.parametrize("hops", ["adaptive", 1])
@pytest.mark.parametrize("env_id", [SENSORS, PLATOON])
@pytest.mark.parametrize("name", ["ippo", "ppo"])
def test_the_general_learners_run(name, env_id, hops):
    task = dg.make_task(env_id, range=hops)
    agent = dg.make_agent(name, task, lanes=8, n_steps=8, batch_size=64).learn(64)
    assert dg.evaluate(agent, task, episodes=3)["score"] < task.reference().value
