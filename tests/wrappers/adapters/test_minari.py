"""Demonstrations as Minari datasets, and Minari's own collector."""

import minari
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.conformance.case import actions_for, plain
from tests.conformance.cases import every_id, short

KITCHEN = "decisiongym/Kitchen-v0"

pytestmark = [
    pytest.mark.filterwarnings(r"ignore:`\w+` is set to None"),
    # Minari's collector leaves its scratch folder to the garbage collector.
    pytest.mark.filterwarnings("ignore:Implicitly cleaning up:ResourceWarning"),
]


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    return tmp_path / "minari"


def play_episode(env, actions=None):
    """An episode from seed 3, in the columns of Minari's episodes. Without actions they are random."""
    observations = [env.reset(seed=3)[0]]
    steps = []
    for action in actions_for(env, 100) if actions is None else actions:
        observation, reward, terminated, truncated, _ = env.step(action)
        observations.append(observation)
        steps.append((action, reward, terminated, truncated))
        if terminated or truncated:
            break
    if isinstance(observations[0], dict):
        observations = {key: [observation[key] for observation in observations] for key in observations[0]}
    return plain([observations, *map(list, zip(*steps, strict=True))])


def columns(episode):
    return plain([episode.observations, episode.actions, episode.rewards, episode.terminations, episode.truncations])


def recorded(folder, env_id, forms=None, **options):
    played = play_episode(dg.make(env_id, wrap={"name": "record", "folder": folder, "forms": forms}, **options))
    return played, dg.read_demonstrations(folder)


@every_id
def test_the_collectors_dataset_replays_in_its_recovered_environment(env_id):
    collector = minari.DataCollector(dg.make(env_id, max_episode_steps=5))
    played = play_episode(collector)
    collector.create_dataset("lab/collected-v0")
    collector.close()
    dataset = minari.load_dataset("lab/collected-v0")
    assert columns(dataset[0]) == played == play_episode(dataset.recover_environment(), dataset[0].actions)


@every_id
def test_recorded_episodes_round_trip(env_id, tmp_path):
    options = short(env_id)
    if hasattr(dg.make_task(env_id).options, "horizon") and dg.make_task(env_id, **options).horizon > 100:
        options["horizon"] = 11
    played, demonstrations = recorded(tmp_path / "games", env_id, **options)
    demonstrations.to_minari("lab/recorded-v0")
    dataset = minari.load_dataset("lab/recorded-v0")
    assert dataset.total_episodes == 1
    assert columns(dataset[0]) == played == play_episode(dataset.recover_environment(), dataset[0].actions)


def test_pixels_are_stored_without_loss_with_the_given_options_and_details(tmp_path, write):
    layout = write('{"grid": "XPODX\\nX1 2S\\nXXXXX"}', "mine.layout")
    options = {"partners": "cook", "seat": 1}
    played, demonstrations = recorded(
        tmp_path / "games", KITCHEN, layout=layout, horizon=9, observation="pixels", **options
    )
    layout.unlink()
    demonstrations.to_minari("pixels-v0", "pixels", options, author="A. Cook")
    dataset = minari.load_dataset("pixels-v0")
    assert dataset.storage.metadata["author"] == {"A. Cook"}
    assert columns(dataset[0]) == played == play_episode(dataset.recover_environment(), dataset[0].actions)


def test_each_demonstrated_seat_of_the_team_gives_an_episode(tmp_path):
    record = {"name": "record", "folder": tmp_path / "games"}
    env = dg.parallel_env("decisiongym/PredatorPrey-v0", prey="seat", horizon=1, wrap=record)
    first, _ = env.reset(seed=0)
    env.step({agent: seat for seat, agent in enumerate(env.agents)})
    dataset = dg.read_demonstrations(tmp_path / "games").to_minari("chase-v0")
    assert [episode.actions.tolist() for episode in dataset] == [[0], [1], [2]]
    assert np.array_equal(dataset[2].observations[0], first["agent_2"])


def test_what_cannot_be_written_is_refused_and_leaves_nothing(tmp_path, datasets):
    _, demonstrations = recorded(tmp_path / "games", KITCHEN, horizon=3)
    demonstrations.to_minari("taken-v0")
    for arguments, cause in [
        (["taken-v0"], "exists"),
        (["no-version"], "has the form"),
        (["../outside-v0"], "has the form"),
        (["new-v0", "pixels"], "recorded in the forms lossless, compact, state, not 'pixels'"),
        (["new-v0", None, {"cooking": "manual"}], "recorded with cooking"),
        (["new-v0", None, {"wrap": "history"}], "wrappers change it"),
        (["new-v0", None, {"partners": dg.make_agent("fast-ppo", KITCHEN)}], "JSON cannot describe"),
    ]:
        with pytest.raises(dg.InputError, match=cause):
            demonstrations.to_minari(*arguments)
    assert [path.name for path in datasets.iterdir()] == ["taken-v0"]
