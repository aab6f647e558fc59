"""The ways to train partners, and the methods that learn beside a population."""

import numpy as np
import pytest
from scipy.special import softmax

import decisiongym as dg
from decisiongym.agents.population.trainers import BestResponseDiversity, BiasedPair, MaximumEntropy, Trainer
from decisiongym.agents.population.wrappers import BiasRewards, RandomBursts
from decisiongym.agents.ppo import PPO
from decisiongym.agents.ppo.minibatches import samples_of
from decisiongym.core.partner import Partner
from decisiongym.envs.kitchen import codes
from decisiongym.wrappers.partners import partners_in
from tests.conformance.cases import TEAM_IDS

BITS = dg.make_task("BitGame-v0")
FORAGING = dg.make_task("Foraging-v1")
METHODS = ["fcp", "mep", "hsp", "brdiv"]


def first_rollout(agent):
    return agent._start_collecting(0).collect(np.random.default_rng(0), agent.settings.gamma)[0]


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("env_id", [env_id for env_id in TEAM_IDS if env_id.endswith("v0")])
def test_each_method_trains_on_any_team_within_its_budget(name, env_id):
    agent = dg.make_agent(name, env_id, population=2, checkpoints=2, lanes=8, n_steps=4, population_share=0.5)
    progress = []
    pool = agent.learn(256, progress.append).training_task().pool
    assert len({partner.digest for partner in pool}) == 4
    assert (progress == sorted(progress), agent.steps) == (True, 256)


def test_a_method_refuses_what_it_cannot_train():
    with pytest.raises(dg.InputError, match="9 lanes or more where there are 8"):
        dg.make_agent("brdiv", FORAGING, population=3, lanes=8)
    with pytest.raises(dg.InputError, match="unknown option 'nonsense'"):
        dg.make_agent("hsp", FORAGING, member_settings={"nonsense": 1})


def test_each_seat_and_each_count_of_seats_is_the_responses_equally_often():
    is_response = Trainer(dg.make_task("PredatorPrey-v0"), lanes=60)._is_response
    assert np.bincount(is_response.sum(axis=1)).tolist() == [0, 30, 30]
    assert is_response.sum(axis=0).tolist() == [30, 30, 30]


def test_a_bias_is_paid_to_its_seats_alone_as_the_kitchen_would_pay_it():
    bias = {"onion_pickup": 2.0, "stay": -0.5, "counter_drop": 1.0}
    task = dg.make_task("Kitchen-v1", horizon=30)
    wrapped = BiasRewards(dg.make_simulator(task, 16), bias, np.tile([False, True], (16, 1)))
    by_seat = dg.make_simulator(task.replace(event_rewards=[{}, bias]), 16)
    wrapped.reset(seed=0)
    by_seat.reset(seed=0)
    wrapped.begin_paying()
    paid = []
    for actions in np.random.default_rng(0).integers(6, size=(100, 16, 2)):
        paid.append(by_seat.step(actions).reward)
        np.testing.assert_allclose(wrapped.step(actions).reward, paid[-1])
    assert set(np.unique(np.array(paid)[..., 1])) >= {2, -0.5, 1}
    assert not np.array(paid)[..., 0].any()


def test_foragings_events_tell_in_which_order_the_food_went():
    simulator = dg.make_simulator(FORAGING, 1)
    food = [[1, 1, 2], [3, 3, 2], [5, 1, 2]]
    simulator.reset(seed=0, options={"positions": [[3, 2], [3, 4]], "levels": [1, 1], "food": food})
    simulator.step([[5, 5]])
    counter = FORAGING.event_counter()
    events = dict(zip(counter.names, counter.count(simulator.states, simulator.actions)[0, 0], strict=True))
    # The others lie to the north-west and the south-west, so it is the farthest along bearings from 45° to 135°.
    assert [name for name, count in events.items() if count] == [
        "loaded",
        *(f"farthest_{n}" for n in range(47, 135, 5)),
    ]


def test_bursts_take_the_share_of_steps_that_their_chance_and_length_give():
    erratic = np.tile([True, False], (256, 1))
    simulator = RandomBursts(dg.make_simulator("Kitchen-v1", 256), erratic, seed=0)
    simulator.reset(seed=0)
    taken = []
    for _ in range(400):
        free = simulator.controlled.copy()
        simulator.step(np.full((256, 2), codes.STAY))
        assert (simulator.actions[free] == codes.STAY).all()
        taken += simulator.actions[~free].tolist()
        assert free[:, 1].all()
    assert len(taken) / (400 * 256) == pytest.approx(8 / (8 + 50), abs=0.012)  # 8 steps on average, after 50 free ones.
    np.testing.assert_allclose(np.bincount(taken) / len(taken), 1 / 6, atol=0.015)


def test_a_biased_partner_keeps_to_its_bias_and_its_response_makes_up_for_it():
    pair = BiasedPair(BITS, bias={"action_1": -5.0}, self_play_share=0.1).learn(60_000).pairs()[0]
    partner = Partner("never 1", pair.partner)
    alone = BITS.replace(num_controlled=1)
    assert dg.cross_play([partner], alone, episodes=50)[0, 0] < 5
    assert dg.cross_play([Partner("response", pair.response)], alone, [partner], episodes=50)[0, 0] > 50


def test_meps_bonus_is_minus_the_log_of_the_members_mean_probability():
    trainer = MaximumEntropy(FORAGING, size=3, lanes=6, n_steps=4, entropy_bonus=0.5).learn(240)
    rollout = first_rollout(trainer)
    rewards = rollout.rewards.copy()
    inputs = rollout.inputs.reshape(48, -1)
    probabilities = []
    for network in trainer.policy.networks:
        logits = network.actor.forward(inputs, np.zeros((48, 0), np.float32), np.zeros(48, bool))[:, :6]
        probabilities.append(softmax(logits, axis=1)[np.arange(48), rollout.actions.ravel().astype(int)])
    trainer.estimate_returns(rollout)
    expected = -0.5 * np.log(np.mean(probabilities, axis=0)) * rollout.reward_scale
    np.testing.assert_allclose((rollout.rewards - rewards).ravel(), expected, rtol=1e-3)


def test_mep_meets_partners_by_rank_the_worst_most_often():
    agent = dg.make_agent("mep", BITS, population=3, checkpoints=1, lanes=4096, n_steps=2, priority=2)
    agent.train(1, 0)  # Only clears the running rewards.
    agent._population = ("coin", {"name": "coin", "probability": 0.0}, {"name": "coin", "probability": 1.0})
    rollout = first_rollout(agent)
    rollout.rewards[...] = np.array([1.0, 3.0, 2.0])[rollout.partner][..., None]
    agent.estimate_returns(rollout)
    simulator = agent._collector.simulator
    simulator.reset()
    np.testing.assert_allclose(np.bincount(simulator.partner) / 4096, np.array([9, 1, 4]) / 14, atol=0.025)
    assert partners_in(simulator).just_drawn.all()


def test_brdiv_negates_and_weighs_the_mismatched_pairs():
    trainer = BestResponseDiversity(BITS, size=3, lanes=9, n_steps=6, cross_play_weight=0.5)
    rollout = first_rollout(trainer)
    networks = trainer._network_by_seat()
    partner = networks.min(axis=1)
    response = networks.max(axis=1) - 3
    assert sorted(zip(partner, response, strict=True)) == [(i, j) for i in range(3) for j in range(3)]
    others = np.where(networks < 3, response[:, None], partner[:, None])
    assert np.array_equal(rollout.inputs[0, ..., -3:].argmax(axis=-1), others)

    matched = (partner == response)[:, None]
    earned = rollout.rewards.copy()
    weighted = trainer.estimate_returns(rollout).advantages
    assert earned.any() and np.array_equal(rollout.rewards, np.where(matched, earned, -earned))
    plain = PPO.estimate_returns(trainer, rollout).advantages
    np.testing.assert_allclose(weighted, plain * np.where(matched, 3.0, 0.375), rtol=1e-6)


def test_kept_memory_lasts_until_the_partner_changes():
    task = dg.make_task("Foraging-v0", horizon=4, episodes_per_partner=3)
    for keep_memory, starts in ((False, list(range(0, 24, 4))), (True, [0, 12])):
        agent = dg.make_agent("fast-ppo", task, network="mingru", keep_memory=keep_memory, lanes=2, n_steps=24)
        assert np.flatnonzero(first_rollout(agent).starts[:, 0, 0]).tolist() == starts
        observation = np.ones(agent.observation_space.shape, np.float32)
        _, first = agent.predict(observation)
        _, second = agent.predict(observation, first, episode_start=True)
        assert np.array_equal(first[1], second[1]) != keep_memory


@pytest.mark.parametrize("name", ["fcp", "mep", "hsp", "brdiv"])
def test_the_critic_learns_from_the_partners_seats_as_that_of_ippo_naht_does(name, monkeypatch):
    trains_critic = []

    def noting(rollout, targets, from_partners):
        samples = samples_of(rollout, targets, from_partners)
        if (rollout.partner >= 0).all():
            trains_critic.append(samples["trains_critic"].mean())
        return samples

    monkeypatch.setattr("decisiongym.agents.ppo.learner.samples_of", noting)
    dg.make_agent(name, "Foraging-v1", lanes=16, n_steps=8, population=2).learn(1500)
    assert trains_critic and min(trains_critic) == 1
