"""``bc`` and ``bc-gru``."""

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.demonstrations import Demonstrations, Episode
from decisiongym.core.records import digest
from decisiongym.experiments.config.experiment import load_experiment

KITCHEN = "decisiongym/Kitchen-v0"
WALK = "tests.toy_tasks:Walk"
SMALL = {"width": 32, "batch_size": 128, "learning_rate": 0.01}


class Homing(dg.Agent):
    """Walks to +1."""

    def __init__(self, task, seed=0):
        super().__init__(dg.make_task(task, observation="state"), seed)

    def act(self, observation, memory, episode_start, deterministic):
        return np.clip(1 - observation, -1, 1)


def walk_demonstrations(positions, actions):
    """Demonstrations in the walk, from arrays of (episodes, steps)."""
    episodes = [
        Episode(
            {"state": np.append(episode_positions, 0).reshape(-1, 1, 1)},
            episode_actions.reshape(-1, 1, 1),
            np.zeros((len(episode_actions), 1), np.float32),
            False,
            np.ones(1, bool),
        )
        for episode_positions, episode_actions in zip(
            positions.astype(np.float32), actions.astype(np.float32), strict=True
        )
    ]
    return Demonstrations.of(dg.make_task(WALK), episodes)


@pytest.mark.parametrize("name", ["bc", "bc-gru"])
def test_it_clones_a_demonstrator_with_box_actions_from_dict_observations(name, tmp_path):
    task = dg.make_task(WALK)
    agent = dg.make_agent(name, task, demonstrators=Homing(task), slips=0.2, **SMALL).learn(15_000)
    agent.save(tmp_path / "agent.zip")
    scores = [
        dg.evaluate(scored, task, episodes=50)["score"]
        for scored in (agent, dg.load_agent(tmp_path / "agent.zip"), Homing(task))
    ]
    assert scores[0] == scores[1] > scores[2] - 0.6
    assert agent.steps == 15_000


def test_a_mixture_keeps_two_modes_apart_where_the_squared_error_averages_them():
    two_modes = walk_demonstrations(np.zeros((40, 10)), np.resize([0.8, 0.8, 0.8, -0.8], (40, 10)))
    mixture, mean = (
        dg.make_agent("bc", WALK, demonstrations=two_modes, observation="state", modes=modes, **SMALL).learn(30_000)
        for modes in (5, 1)
    )
    actions = mixture.predict(np.zeros((1000, 1)))[0]
    assert np.isclose(np.abs(actions), 0.8, atol=0.05).mean() > 0.98
    assert (actions > 0).mean() == pytest.approx(0.75, abs=0.06)
    assert mean.predict(np.zeros(1))[0] == pytest.approx(0.4, abs=0.05)


def test_the_gru_remembers_past_its_window_and_forgets_at_an_episodes_start():
    cues = np.resize([0.5, -0.5], 20)
    positions = np.zeros((20, 8))
    positions[:, 0] = cues
    settings = {
        "demonstrations": walk_demonstrations(positions, np.repeat(cues[:, None], 8, 1)),
        "observation": "state",
        **SMALL,
    }
    agent = dg.make_agent("bc-gru", WALK, window=3, modes=1, **settings).learn(25_000)
    memory = None
    for step in range(8):
        actions, memory = agent.predict(positions[:2, step, None], memory)
    assert actions[:, 0] == pytest.approx([0.5, -0.5], abs=0.1)
    restarted = agent.predict(np.zeros((2, 1)), memory, episode_start=[True, True])[0]
    assert restarted[0] == restarted[1]


def test_it_learns_from_the_recorded_seat_alone_and_once_saved_needs_no_files(tmp_path):
    env = dg.make(KITCHEN, horizon=20, partners="cook", wrap={"name": "record", "folder": tmp_path / "games"})
    observation, _ = env.reset(seed=0)
    for _ in range(20):
        env.step(1)
    agents = [
        dg.make_agent(
            "bc", env.task, demonstrations=tmp_path / "games", observation="lossless", seats=seats, **SMALL
        ).learn(10_000)
        for seats in ("demonstrated", "all")
    ]
    (episode,) = dg.read_demonstrations(tmp_path / "games").episodes
    (partner_seat,) = np.flatnonzero(~episode.demonstrated)
    partner_saw = episode.observations["lossless"][:20, partner_seat]
    partner_did = episode.actions[:20, partner_seat]
    assert (agents[0].predict(partner_saw, deterministic=True)[0] == 1).all()
    assert (agents[1].predict(partner_saw, deterministic=True)[0] == partner_did).mean() > 0.7
    with pytest.raises(dg.InputError, match="cooking = 'auto'"):
        dg.make_agent("bc", env.task.replace(cooking="manual"), demonstrations=tmp_path / "games").learn(10)
    agents[0].save(tmp_path / "clone.zip")
    (tmp_path / "games").rename(tmp_path / "moved")
    assert dg.load_agent(tmp_path / "clone.zip").predict(observation, deterministic=True)[0] == 1
    dg.make(KITCHEN, partners=tmp_path / "clone.zip").reset(seed=0)


def test_by_default_it_imitates_the_training_partners():
    agent = dg.make_agent("bc", "decisiongym/BitGame-v0", **SMALL).learn(10_000)
    observation, _ = dg.make(agent.task).reset(seed=0)
    actions, _ = agent.predict(np.tile(observation, (2000, 1)))
    assert actions.mean() == pytest.approx(1 / 3, abs=0.1)
    with pytest.raises(dg.InputError, match="give the setting demonstrations"):
        dg.make_agent("bc", WALK).learn(10)


def test_a_comparison_knows_demonstrations_by_their_content(write, tmp_path):
    file = write(f'[[env]]\nid = "{WALK}"\nagents = [{{ name = "bc", demonstrations = "shown.zip" }}]', "e.toml")
    with pytest.raises(dg.InputError, match=r"shown\.zip"):
        load_experiment(file)
    identities = []
    for action in (0.1, 0.1, 0.2):
        walk_demonstrations(np.zeros((1, 3)), np.full((1, 3), action)).save(tmp_path / "shown.zip")
        identities.append(digest(load_experiment(file).envs[0].agents[0].identity))
    assert identities[0] == identities[1] != identities[2]


def test_scripted_episodes_are_played_once_for_agents_that_ask_for_the_same():
    first, same, other = (
        dg.make_agent(name, "decisiongym/BitGame-v0", seed).demonstrations(100)
        for name, seed in (("bc", 0), ("bc-gru", 0), ("bc", 1))
    )
    assert first is same
    assert not np.array_equal(first.episodes[0].actions, other.episodes[0].actions)
