import copy
import pickle
from dataclasses import dataclass

import gymnasium as gym
import numpy as np
import pytest

import decisiongym as dg
from decisiongym import authoring as kit
from tests.toy_tasks import Heads, Tails, TeamPennies

PLAIN = "tests.toy_tasks:Pennies"
TEAM = "tests.toy_tasks:TeamPennies"
CHASE = "decisiongym/PredatorPrey-v0"

both_kinds = pytest.mark.parametrize("pennies", [PLAIN, TEAM])


def episode_rewards(env, seed=0):
    env.reset(seed=seed)
    return [env.step(1)[1] for _ in range(4)]


@both_kinds
def test_make_gives_one_seat_against_a_named_opponent(pennies):
    assert episode_rewards(dg.make(pennies, opponents=Heads)) == [1] * 4
    env = dg.make(pennies, opponents="tests.toy_tasks:Tails")
    assert episode_rewards(env) == [-1] * 4
    assert episode_rewards(gym.make(env.spec)) == [-1] * 4


@both_kinds
def test_the_default_opponent_is_a_fair_coin_with_each_lanes_own_stream(pennies):
    envs = dg.make_vec(pennies, 2000)
    envs.reset(seed=0)
    rewards = np.array([envs.step(np.ones(2000, int))[1] for _ in range(4)])
    assert rewards.mean() == pytest.approx(0, abs=0.05)
    assert rewards.sum(axis=0).var() == pytest.approx(4, rel=0.1)
    assert episode_rewards(dg.make(pennies), seed=7) == rewards[:, 7].tolist()


@both_kinds
def test_one_member_of_the_pool_is_drawn_for_each_episode(pennies):
    envs = dg.make_sb3(pennies, 1000, opponents=[Heads, Tails])
    envs.seed(0)
    envs.reset()
    first, second = (sum(envs.step(np.ones(1000, int))[1] for _ in range(4)) for _ in range(2))
    assert set(first) == set(second) == {-4, 4}
    assert [(first > 0).mean(), (first == second).mean()] == pytest.approx([0.5, 0.5], abs=0.06)


def test_the_user_may_take_another_seat_of_a_plain_task():
    assert episode_rewards(dg.make(PLAIN, opponents=Heads, seat=1)) == [-1] * 4
    env = dg.parallel_env(PLAIN, opponents=Tails, seat=1)
    env.reset(seed=0)
    assert env.step({"agent_1": 1})[1] == {"agent_1": 1}


@both_kinds
def test_all_seats_are_the_users_in_a_simulator_and_in_pettingzoo(pennies):
    simulator = dg.make_simulator(pennies, 2)
    simulator.reset(seed=0)
    assert simulator.step([[0, 0], [0, 1]]).reward.tolist() == [[1, -1], [-1, 1]]
    assert dg.parallel_env(pennies).possible_agents == ["agent_0", "agent_1"]
    assert dg.parallel_env(pennies, opponents="random").possible_agents == ["agent_0"]


@pytest.mark.parametrize(("pennies", "options"), [(PLAIN, {}), (TEAM, {"opponents": "random"})])
def test_a_game_with_opponents_conforms(pennies, options):
    assert "passed" in kit.check_conformance(pennies, **options).values()


def test_rows_of_all_seats_leave_out_only_a_teams_opponents():
    assert dg.make_vec(PLAIN, 3, seats="all").num_envs == 6
    assert dg.make_vec(TEAM, 3, seats="all").num_envs == 3


def test_partners_and_opponents_play_in_one_game():
    simulator = dg.make_simulator(CHASE, 50, prey="seat", partners=Tails, num_controlled=1, opponents=Heads)
    simulator.reset(seed=0)
    simulator.step(np.full((50, 4), 2))
    assert (np.sort(simulator.actions[:, :3]) == [0, 0, 2]).all()
    assert (simulator.actions[:, 3] == 1).all()
    assert (simulator.controlled == (simulator.actions == 2)).all()


def test_an_opponent_is_told_its_own_seats_reward():
    told = []

    class Listener(Heads):
        def feedback(self, state, reward):
            told.extend(reward)
            return state

    assert episode_rewards(dg.make(PLAIN, opponents=Listener)) == [1] * 4
    assert told == [-1] * 4


@both_kinds
def test_snapshots_and_copies_hold_the_opponents_draws(pennies):
    envs = dg.make_vec(pennies, 20, opponents=["random", Heads])
    envs.reset(seed=0)
    snapshot = envs.snapshot()
    copies = [copy.deepcopy(envs), pickle.loads(pickle.dumps(envs))]
    expected = [envs.step(np.ones(20, int))[1].tolist() for _ in range(12)]
    envs.restore(snapshot)
    for other in (envs, *copies):
        assert [other.step(np.ones(20, int))[1].tolist() for _ in range(12)] == expected


def test_a_saved_agent_keeps_only_opponents_that_a_name_describes(tmp_path):
    for opponent, expected in [("tests.toy_tasks:Tails", [-1] * 4), (Tails, episode_rewards(dg.make(TEAM)))]:
        dg.make_agent("random", dg.make_task(TEAM, opponents=opponent)).save(tmp_path / "agent.zip")
        assert episode_rewards(dg.make(dg.load_agent(tmp_path / "agent.zip").task)) == expected


def test_a_task_may_use_the_name_opponents_for_an_option_of_its_own():
    @dataclass(frozen=True)
    class Options(kit.TeamOptions):
        opponents: int = kit.option(1, "How many there are.")

    task = type("Counted", (TeamPennies,), {"Options": Options})(opponents=3)
    assert task.to_record()["options"]["opponents"] == 3
    assert episode_rewards(dg.make(task)) == episode_rewards(dg.make(TEAM))


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        (PLAIN, {"seat": 2}, "are 0 to 1"),
        (PLAIN, {"opponents": "randm"}, "the opponent 'randm' in the seat of agent_1: .*Did you mean 'random'"),
        (PLAIN, {"opponents": "random", "wrap": "opponents"}, "given twice"),
        (TEAM, {"opponents": {"name": "ppo", "steps": 9}}, "Train it first"),
        (TEAM, {"wrap": {"name": "opponents", "seat": 1}}, "the task's own option seat"),
        (CHASE, {"opponents": "random"}, "all 3 seats"),
        ("decisiongym/Tiger-v0", {"opponents": "random"}, "no seat for an opponent"),
    ],
)
def test_wrong_opponents_are_refused(env_id, options, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make(env_id, **options)
