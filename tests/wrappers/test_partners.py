import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO

import decisiongym as dg
from decisiongym.agents.teamwork.coin import Coin
from decisiongym.conformance.case import actions_for, plain, play
from decisiongym.wrappers.pool_players import BatchedPlayers, SeparatePlayers

BITS, CHASE, FORAGING = (f"decisiongym/{name}-v0" for name in ("BitGame", "PredatorPrey", "Foraging"))
ZERO, ONE = ({"name": "coin", "probability": p, "label": label} for p, label in ((0, "zero"), (1, "one")))


class Counter(dg.Agent):
    """Remembers its steps, its episodes and its rewards."""

    def initial_state(self, keys):
        return (*super().initial_state(keys), np.zeros((len(keys), 3)))

    def act(self, observation, memory, episode_start, deterministic):
        memory[1][:, 0] += 1
        memory[1][:, 1] += episode_start
        return np.zeros(len(observation), int)

    def feedback(self, state, reward):
        return state[0], state[1] + np.outer(reward, [0, 0, 1])


class Alternator:
    """An outside agent whose state is no array."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        state = {"bit": 1 - (state or {"bit": 0})["bit"]}
        return np.full(len(observation), state["bit"]), state


def test_each_reset_draws_the_count_the_partner_and_the_seats_uniformly():
    simulator = dg.make_simulator(BITS, 6000, partners=[ZERO, ONE])
    simulator.reset(seed=0)
    controlled, partner = simulator.controlled.copy(), simulator.partner.copy()
    assert np.bincount(controlled.sum(1), minlength=4) / 6000 == pytest.approx([0, 0.5, 0.5, 0], abs=0.03)
    assert [partner.mean(), *controlled.mean(0)] == pytest.approx([0.5] * 4, abs=0.03)
    assert np.unique(simulator.seating.order, axis=0, return_counts=True)[1] == pytest.approx([1000] * 6, abs=110)
    played = simulator.step(np.where(controlled, 1 - partner[:, None], 77)).observation[:, 0, 1:]
    assert np.array_equal(played, np.where(controlled, 1 - partner[:, None], partner[:, None]))


def test_pools_follow_the_split_and_reset_options_force_a_draw():
    task = dg.make_task(CHASE, partners={"test": ["default", "random"]})
    assert [one.label for one in task.replace(split="test").pool][-2:] == ["sentry", "random"]
    assert not {one.label for one in task.pool} & {one.label for one in task.replace(split="test").pool}
    simulator = dg.make_simulator(task, 2, split="test")
    simulator.reset(options={"partner": "random", "num_controlled": np.array([1, 2]), "seat": 2})
    assert simulator.partner.tolist() == [3, 3] and simulator.controlled.sum(1).tolist() == [1, 2]
    assert simulator.controlled[:, 2].all()
    with pytest.raises(dg.InputError, match="partner is a number from 0 to 3"):
        simulator.reset(options={"partner": 4})


def test_the_users_agents_keep_their_names_whichever_seats_they_hold():
    fixed, varying = (dg.parallel_env(BITS, partners=ZERO, num_controlled=count) for count in (2, [1, 2]))
    seats, teams = set(), set()
    for seed in range(40):
        observations, _ = fixed.reset(seed=seed)
        seat = int(observations["agent_1"][0])
        observations, rewards, *_ = fixed.step({"agent_0": 0, "agent_1": 1})
        assert observations["agent_0"][1:].tolist() == np.eye(3)[seat].tolist() and set(rewards.values()) == {3}
        seats.add(seat)
        teams.add(tuple(varying.reset(seed=seed)[0]))
    assert seats == {0, 1, 2} and teams == {("agent_0",), ("agent_0", "agent_1")}
    assert {gym.make(BITS, seat=1).reset(seed=seed)[0][0] for seed in range(9)} == {1}


def test_partners_keep_their_memory_for_episodes_per_partner():
    env = dg.make(BITS, partners=Counter, episodes_per_partner=2, horizon=4)
    (member,), remembered = env.simulator.inner.members, []
    for seed in (0, None, None, 5):
        env.reset(seed=seed)
        for _ in range(4):
            env.step(1)
        remembered.append(member.memory[1].tolist())
    assert remembered == [[[4, 1, 12]] * 2, [[8, 2, 24]] * 2, [[4, 1, 12]] * 2, [[4, 1, 12]] * 2]


@pytest.mark.parametrize(
    ("env_id", "form"),
    [("Kitchen-v0", "compact"), (FORAGING, "relative"), ("PredatorPrey-v0", "bodies"), (BITS, "bits")],
)
def test_a_scripted_pool_plays_as_one_batch_just_as_its_members_do_separately(env_id, form, monkeypatch):
    options = {"partners": "default", "observation": form, "horizon": 20, "episodes_per_partner": 2}
    batched = dg.make_simulator(env_id, 16, **options)
    monkeypatch.setattr("decisiongym.wrappers.partner_slot.styled_policy", lambda adapter, task: None)
    separate = dg.make_simulator(env_id, 16, **options)
    assert isinstance(batched._players, BatchedPlayers) and isinstance(separate._players, SeparatePlayers)
    rng = np.random.default_rng(0)
    batched.reset(seed=0)
    separate.reset(seed=0)
    for step in range(70):
        actions = rng.integers(batched.action_space.n, size=batched.actions.shape)
        restarted = rng.random(16) < 0.05
        for simulator in (batched, separate):
            simulator.step(actions)
            simulator.restart(restarted)
        assert np.array_equal(batched.actions, separate.actions)
        if step == 30:
            batched.reset(seed=1)
            batched.restore(separate.snapshot())
        if step == 50:
            separate.reset(seed=1)
            separate.restore(batched.snapshot())
            batched = copy.deepcopy(batched)


class StubbornCoin(Coin):
    def act(self, observation, memory, episode_start, deterministic):
        return np.ones(len(observation), np.int64)


def test_a_subclass_of_a_scripted_partner_plays_by_its_own_act():
    simulator = dg.make_simulator(BITS, 32, partners=StubbornCoin, seat=0, num_controlled=1)
    simulator.reset(seed=0)
    simulator.step(np.zeros((32, 3), int))
    assert simulator.actions.tolist() == [[0, 1, 1]] * 32


def test_an_outside_agents_own_kind_of_state_is_kept_for_each_seat():
    env = dg.make(BITS, partners=Alternator(), seat=0)
    env.reset(seed=0)
    assert [env.step(0)[0][2:].tolist() for _ in range(3)] == [[1, 1], [0, 0], [1, 1]]


def test_a_partner_gets_its_own_form_and_filters_see_what_it_played():
    listed, relative = (
        dg.make_simulator(FORAGING, 9, partners="forager", observation=form) for form in ("list", "relative")
    )
    for simulator in (listed, relative):
        simulator.reset(seed=0)
        for _ in range(20):
            simulator.step(np.zeros((9, 3), int))
    assert np.array_equal(listed.states["positions"], relative.states["positions"])
    simulator = dg.make_simulator(BITS, wrap=[{"name": "history", "length": 1}, {"name": "partners", "partners": ONE}])
    simulator.reset(seed=0)
    assert np.array_equal(simulator.step([[0, 0, 0]]).observation[0, :, 5], ~simulator.controlled[0])


@pytest.mark.parametrize(
    ("algorithm", "policy"), [(PPO, "MlpPolicy"), (RecurrentPPO, "MlpLstmPolicy"), (DQN, "MlpPolicy")]
)
def test_an_sb3_model_partners_repeatably_as_an_object_and_as_a_file(algorithm, policy, tmp_path):
    small = {"buffer_size": 100} if algorithm is DQN else {"n_steps": 32, "batch_size": 32, "n_epochs": 1}
    model = algorithm(policy, gym.make(CHASE), seed=0, **small).learn(32)
    model.save(tmp_path / "model")
    given, saved = (
        dg.make(CHASE, partners=model, horizon=9),
        dg.make(CHASE, partners=str(tmp_path / "model"), horizon=9),
    )
    check_env(given, skip_render_check=True)
    actions, seen = actions_for(given, 20), []
    for env in (given, saved, copy.deepcopy(given), pickle.loads(pickle.dumps(saved))):
        seen.append([env.reset(seed=1), *play(env, actions)])
    assert all(plain(seen[0]) == plain(other) for other in seen[1:])
    dg.make_agent("random", given.task).save(tmp_path / "agent.zip")
    assert dg.load_agent(tmp_path / "agent.zip").task.options.partners is None  # So that ours hold no pickle.


def test_a_model_trained_in_one_seat_is_a_partner_and_a_contestant(tmp_path):
    PPO("MlpPolicy", dg.make_sb3(BITS, 4), n_steps=16).learn(64).save(saved := str(tmp_path / "ppo.zip"))
    pools = {"train": saved, "test": [saved, {"name": "ippo", "steps": 500, "seed": 1, "label": "trained here"}]}
    env = {"id": BITS, "options": {"partners": pools}, "agents": [saved, {"name": "ppo", "steps": 64}]}
    result = dg.compare({"seeds": 2, "env": env | {"evaluation": {"episodes": 8}}}, tmp_path / "out", workers=1)
    assert not result["failed"] and [row["reference"] for row in result["rows"]] == [75, 75]
    assert len(list((tmp_path / "out" / "results").glob("*-partner-*"))) == 1
    assert "with trained here" in (tmp_path / "out" / "results.csv").read_text()


def test_sb3_trains_all_seats_with_shared_parameters():
    envs = dg.make_sb3(BITS, 32, seats="all")
    assert envs.num_envs == 96 and envs.reset()[:, 0].tolist() == [0, 1, 2] * 32
    model = PPO("MlpPolicy", envs, n_steps=25, batch_size=600, n_epochs=4, learning_rate=3e-3, gamma=0.5, seed=0)
    assert dg.evaluate(model.learn(60_000), dg.make_task(BITS, num_controlled=3), episodes=50)["score"] > 50


def test_rows_of_all_seats_equal_the_pettingzoo_environment():
    options = {"partners": "default", "num_controlled": 2, "horizon": 6}
    rows, game = (
        dg.make_vec(FORAGING, 3, seats="all", autoreset_mode="same-step", **options),
        dg.parallel_env(FORAGING, **options),
    )
    assert np.array_equal(rows.reset(seed=4)[0][2:4], list(game.reset(seed=6)[0].values()))
    for actions in actions_for(rows, 20):
        ours, theirs = rows.step(actions), game.step({"agent_0": actions[2], "agent_1": actions[3]})
        assert np.array_equal(ours[0][2:4], list((theirs if game.agents else game.reset())[0].values()))
        assert ours[1][2:4].tolist() == list(theirs[1].values())


def test_torchrl_collects_a_rollout():
    with warnings.catch_warnings(action="ignore"):  # It warns of every PettingZoo release but one.
        from torchrl.envs import PettingZooWrapper

        rollout = PettingZooWrapper(
            dg.parallel_env(CHASE, partners="chaser", num_controlled=2), return_state=True
        ).rollout(150)
    assert rollout["next", "agent", "observation"].shape == (100, 2, 16) and rollout["state"].shape == (100, 20)
    assert rollout["next", "agent", "truncated"][-1].all()


class Wrong:
    def __init__(self, action):
        self.action = action

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.array([self.action] * len(observation)), None


@pytest.mark.parametrize(
    ("partner", "cause"),
    [
        (lambda: dg.make_agent("random", FORAGING), "agent_1 or agent_2 observes the form 'list'"),
        (lambda: PPO("MlpPolicy", "CartPole-v1"), "agent_1 or agent_2 does not fit: its observation_space"),
        (lambda: "forager", "agent_1 or agent_2: forager plays Foraging"),
        (lambda: "chasr", "agent_1 or agent_2: .*Did you mean 'chaser'"),
        (lambda: "ippo", "agent_1 or agent_2: it has learned nothing"),
        (lambda: {"name": "ippo", "steps": 9}, "only a comparison"),
        (lambda: Wrong(0.5), "agent_1 or agent_2 gave"),
        (lambda: Wrong(9), "action 9 of agent_1 is outside"),
        (lambda: "runs/absent", "No such file"),
        (list, "empty"),
    ],
)
def test_a_partner_that_does_not_fit_gets_an_error_that_names_the_seat(partner, cause):
    with pytest.raises(dg.InputError, match=cause):
        env = dg.make(CHASE, partners=partner(), seat=0)
        env.reset()
        env.step(0)


def test_wrong_seating_is_refused():
    for make, options, cause in [
        (dg.parallel_env, {"num_controlled": 4}, "has 3 seats"),
        (dg.make, {"seat": 3}, "0 to 2"),
        (dg.make, {"num_controlled": 2}, "one seat, not 2"),
        (dg.make_vec, {"seats": "all", "num_controlled": [1, 2]}, "one number"),
        (dg.make, {"partners": {"testing": "coin"}}, "Did you mean 'test'"),
    ]:
        with pytest.raises(dg.InputError, match=cause):
            make(BITS, **options)


def test_cross_play_meets_its_closed_form():
    assert dg.cross_play([ZERO, ONE], BITS, episodes=4).tolist() == [[0, 37.5], [37.5, 0]]
