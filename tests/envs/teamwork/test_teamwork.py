import json
import re
import warnings

import gymnasium as gym
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.evaluation.scoring import evaluation_class
from tests.public_data import TEAMWORK, needs_data

BITS, CHASE, FORAGING = (f"decisiongym/{name}-v0" for name in ("BitGame", "PredatorPrey", "Foraging"))


def step(env, actions):
    return env.step(dict(zip(env.agents, map(int, actions), strict=True)))


def shares(infos):
    return [info["own_reward"] for info in infos.values()]


def foraging_like(peer_id, **options):
    partial, size, players, food, together = re.match(
        r"Foraging(-2s)?-(\d+)x\d+-(\d+)p-(\d+)f(-coop)?", peer_id
    ).groups()
    sizes = {"size": int(size), "players": int(players), "food": int(food)}
    return dg.parallel_env(FORAGING, **sizes, sight=2 if partial else None, cooperative=bool(together), **options)


@needs_data
def test_the_authors_predator_prey_replays():
    catches = 0
    for episode in json.loads((TEAMWORK / "predator_prey.json").read_text())["episodes"]:
        env = dg.parallel_env(CHASE, prey="seat")
        env.reset(
            options={"positions": episode["pos"], "velocities": episode["vel"], "landmarks": episode["landmarks"]}
        )
        for recorded in episode["steps"]:
            observations, rewards, terminated, truncated, infos = step(env, recorded["actions"])
            lane = env.simulator.states[0]
            team = sum(recorded["rewards"][:3])
            assert np.abs(lane["positions"] - recorded["pos"]).max() < 1e-9
            assert np.abs(lane["velocities"] - recorded["vel"]).max() < 1e-9
            assert list(rewards.values()) == pytest.approx([team, team, team, -team], abs=1e-9)
            assert shares(infos)[:3] == pytest.approx(recorded["rewards"][:3], abs=1e-9)
            for ours, theirs in zip(observations.values(), recorded["obs"], strict=True):
                assert ours == pytest.approx(theirs, abs=2e-6)
            catches += team > 0
        assert all(truncated.values()) and not any(terminated.values())
    assert catches


@needs_data
def test_the_recorded_foraging_replays():
    for episode in json.loads((TEAMWORK / "foraging.json").read_text())["episodes"]:
        env = foraging_like(episode["id"])
        observations, _ = env.reset(
            options={"positions": episode["pos"], "levels": episode["levels"], "food": episode["food"]}
        )
        assert np.array_equal(list(observations.values()), episode["obs"])
        for recorded in episode["steps"]:
            observations, rewards, terminated, truncated, infos = step(env, recorded["actions"])
            assert np.array_equal(list(observations.values()), recorded["obs"])
            assert np.array_equal(env.simulator.states["positions"][0, : len(rewards)], recorded["pos"])
            assert shares(infos) == pytest.approx(recorded["rewards"])
            assert list(rewards.values()) == pytest.approx([sum(recorded["rewards"])] * len(rewards))
            assert terminated["agent_0"] == (not recorded["food"])
            assert (terminated["agent_0"] or truncated["agent_0"]) == recorded["terminated"]


@pytest.mark.parametrize("name", ["8x8-2p-2f-coop", "2s-9x9-4p-3f", "5x5-6p-1f", "2s-6x6-3p-2f-coop"])
def test_foraging_runs_step_for_step_beside_lbforaging(name):
    with warnings.catch_warnings(action="ignore"):
        peer = gym.make(f"lbforaging:Foraging-{name}-v3", disable_env_checker=True).unwrapped
    env = foraging_like(f"Foraging-{name}")
    rng = np.random.default_rng(0)
    loaded = 0
    assert env.observation_space("agent_0") == peer.observation_space[0]
    forager = dg.make_agent("forager", env.task, noise=0.4, convention="first")
    for seed in range(12):
        theirs, _ = peer.reset(seed=seed)
        food = [[row, column, peer.field[row, column]] for row, column in np.argwhere(peer.field)]
        positions, levels = zip(*[(player.position, player.level) for player in peer.players], strict=True)
        ours, _ = env.reset(options={"positions": positions, "levels": levels, "food": rng.permutation(food)})
        while env.agents:
            actions = forager.predict(np.array(theirs))[0]
            theirs, paid, over, *_ = peer.step(actions.tolist())
            ours, _, _, _, infos = step(env, actions)
            assert np.array_equal(list(ours.values()), theirs)
            assert shares(infos) == pytest.approx(paid)
            assert over == (not env.agents)
            loaded += sum(paid) > 0
    assert loaded > 3


@pytest.mark.parametrize("cooperative", [False, True])
def test_foraging_places_things_by_its_rules(cooperative):
    simulator = dg.make_simulator(FORAGING, 300, players=4, food=4, cooperative=cooperative)
    simulator.reset(seed=0)
    for lane in simulator.states:
        food = lane["food"][:4]
        players = lane["positions"][:4]
        crew = np.sort(lane["levels"][:4])[:3].sum()
        assert len({tuple(cell) for cell in [*food[:, :2], *players]}) == 8
        assert ((food[:, :2] >= 1) & (food[:, :2] <= 6)).all()
        assert (np.abs(food[:, None, :2] - food[:, :2]).sum(2) + 9 * np.eye(4) > 2).all()
        assert (food[:, 2] == crew).all() if cooperative else ((food[:, 2] >= 1) & (food[:, 2] <= crew)).all()
    assert set(simulator.states["levels"][:, :4].flat) == {1, 2}


def test_the_relative_form_is_the_list_as_offsets_with_the_nearest_food_first():
    simulator = dg.make_simulator(FORAGING, 40, sight=3, food=4)
    lists = simulator.reset(seed=1).reshape(-1, 7, 3)
    for plain, relative in zip(lists, simulator.observe("relative").reshape(-1, 7, 6), strict=True):
        offsets = (plain[:, :2] - plain[4, :2]) * (plain[:, 2:] > 0)
        distances = np.abs(offsets).sum(1)
        expected = np.column_stack([offsets, np.sign(offsets), plain[:, 2], distances == 1])
        order = np.argsort(np.where(plain[:4, 2] > 0, distances[:4], 99), kind="stable")
        assert np.array_equal(relative, expected[[*order, 4, 5, 6]])


def test_the_bit_game_pays_for_exactly_one_and_ends_after_25_steps():
    env = dg.parallel_env(BITS)
    rng = np.random.default_rng(0)
    assert env.reset()[0]["agent_2"].tolist() == [2, -1, -1, -1]
    for number in range(1, 26):
        bits = rng.integers(2, size=3)
        observations, rewards, terminated, truncated, infos = step(env, bits)
        assert observations["agent_1"].tolist() == [1, *bits]
        assert set(rewards.values()) == {3 * (bits.sum() == 1)} == {sum(shares(infos))}
        assert (terminated["agent_0"], truncated["agent_0"]) == (number == 25, False)


class FixedRoles:
    """Seat 0 picks 1, which is best for a pair that cannot tell who is who."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return (observation[:, 0] == 0).astype(int), None


def test_the_bit_games_scores_meet_their_closed_forms():
    task = dg.make_task(BITS)
    assert evaluation_class("teamwork")(task).reference()[:2] == (pytest.approx(75 * (4 / 9 + 2 / 3) / 2), "bound")
    metrics = dg.evaluate(FixedRoles(), task, episodes=8000)
    assert [metrics[name] for name in ("return_n1", "return_n2", "score")] == pytest.approx(
        [100 / 3, 125 / 3, 37.5], abs=0.5
    )


def test_the_prey_keeps_to_the_arena_and_is_caught_by_a_team_but_rarely_by_chance():
    caught = {}
    for name in ("random", "chaser"):
        simulator = dg.make_simulator(CHASE, 200)
        agent = dg.make_agent(name, simulator.task)
        observation = simulator.reset(seed=0)
        rewards = []
        places = []
        for _ in range(99):
            observation, reward, *_ = simulator.step(agent.predict(observation.reshape(600, 16))[0].reshape(200, 3))
            rewards.append(reward[:, 0])
            places.append(simulator.states["positions"][:, 3].copy())
        caught[name] = (np.array(rewards) > 0).any(axis=0).mean()
        assert (np.abs(places).max(axis=2) < 1.1).mean() > 0.98
    assert caught["random"] < 0.05 and caught["chaser"] > 0.7


def test_any_agent_can_be_the_prey():
    class Rightwards:
        observation_space = gym.spaces.Box(-1e5, 1e5, (14,))

        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            return np.ones(len(observation), int), None

    wrapped = dg.parallel_env(CHASE, prey=Rightwards())
    seated = dg.parallel_env(CHASE, prey="seat")
    wrapped.reset(seed=3)
    seated.reset(seed=3)
    for _ in range(20):
        assert np.array_equal(step(wrapped, [2, 3, 4])[0]["agent_0"], step(seated, [2, 3, 4, 1])[0]["agent_0"])
    assert gym.make(CHASE, prey="seat").reset(seed=3)[0].shape == (16,)  # An opponent takes the prey's seat.
    with pytest.raises(dg.InputError, match="unknown wrapper 'prey'"):
        dg.make(CHASE, wrap="prey")
    with pytest.raises(dg.InputError, match="prey_0 does not fit"):
        dg.make(CHASE, prey=dg.make_agent("random", FORAGING))


@pytest.mark.parametrize(
    ("env_id", "options", "cause"),
    [
        (CHASE, {"positions": [[0, 0]]}, r"positions .* \(4, 2\)"),
        (CHASE, {"landmarks": [[0, np.nan], [0, 0]]}, "finite"),
        (CHASE, {"positions": np.zeros((4, 2)), "velocities": np.full((4, 2), 1e9)}, "velocities"),
        (FORAGING, {"positions": [[0, 0], [0, 1], [0, 8]]}, "0 to 7"),
        (FORAGING, {"levels": [1, 1, 1.5]}, "whole numbers"),
        (FORAGING, {"food": []}, "1 to 3 items|shape"),
        (FORAGING, {"food": [[1, 1, 1], [2]]}, "shape"),
        (FORAGING, {"food": [[1, 1, 1], [1, 1, 2]]}, "share a cell"),
        (FORAGING, {"food": [[1, 1, 1]], "positions": [[1, 1], [0, 1], [0, 2]]}, "stands on food"),
    ],
)
def test_a_wrong_situation_is_refused_and_changes_nothing(env_id, options, cause):
    env = dg.parallel_env(env_id)
    env.reset(seed=0)
    before = env.simulator.states.tobytes()
    with pytest.raises(dg.InputError, match=cause):
        env.reset(seed=1, options=options)
    assert env.simulator.states.tobytes() == before


def test_the_figures_show_each_scored_agent_by_count_and_by_partner():
    metrics = dg.evaluate(dg.make_agent("forager", FORAGING), FORAGING, episodes=12)
    plots = evaluation_class("teamwork").plots
    figures = plots(None, {"failed": [], "forager": [metrics, metrics]})
    assert figures["by-count"].axes[0].get_xticks().tolist() == [1, 2]
    matrix = figures["cross-play"].axes[0]
    assert [label.get_text() for label in matrix.get_yticklabels()] == ["forager"]
    assert [label.get_text() for label in matrix.get_xticklabels()][2:4] == ["largest", "southernmost"]
    assert plots(None, {"failed": []}) == {}
