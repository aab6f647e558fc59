"""The ``record`` wrapper, and the files that it writes."""

import copy

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core.io.archive import pack
from tests.public_data import ROOT

KITCHEN, WALK = "decisiongym/Kitchen-v0", "tests.toy_tasks:Walk"
STORED = ROOT / "tests" / "stored" / "demonstrations-v1.zip"


def record(folder, env_id=KITCHEN, steps=5, **options):
    """Random play in one seat. Returns each observation, action and reward."""
    env = dg.make(env_id, wrap={"name": "record", "folder": folder}, **options)
    env.action_space.seed(0)
    seen, actions, rewards = [env.reset(seed=0)[0]], [], []
    for _ in range(steps):
        actions.append(env.action_space.sample())
        observation, reward, *_ = env.step(actions[-1])
        seen.append(observation)
        rewards.append(reward)
    return seen, actions, rewards


def test_an_episode_is_stored_as_it_was_played_with_the_partners_actions(tmp_path):
    seen, actions, rewards = record(tmp_path, steps=30, horizon=30, seat=1, partners="cook", shaping=True)
    stored = dg.read_demonstrations(tmp_path)
    (episode,) = stored.episodes
    assert np.array_equal(episode.observations["lossless"][:, 1], seen)
    assert (episode.actions[:, 1].tolist(), episode.rewards[:, 1].tolist()) == (actions, rewards)
    assert (episode.demonstrated.tolist(), episode.terminated, sum(rewards) > 0) == ([False, True], False, True)
    replay = dg.make_simulator(stored.task["id"], observation="compact", **stored.task["options"])
    replay.reset(seed=0)
    again = [replay.step(joint[None]).final_observation[0] for joint in episode.actions]
    assert np.array_equal(episode.observations["compact"][1:], again)


@pytest.mark.parametrize(
    ("observation", "forms", "stored"),
    [
        ("compact", None, ["lossless", "compact", "state"]),
        ("compact", ["pixels"], ["pixels"]),
        ("pixels", None, ["lossless", "compact", "state", "pixels"]),
    ],
)
def test_pixels_are_stored_only_where_they_are_named(tmp_path, observation, forms, stored):
    env = dg.make(
        KITCHEN, horizon=1, observation=observation, wrap={"name": "record", "folder": tmp_path, "forms": forms}
    )
    env.reset(seed=0)
    env.step(0)
    assert list(dg.read_demonstrations(tmp_path).episodes[0].observations) == stored


def test_another_librarys_environment_is_refused(tmp_path):
    with pytest.raises(dg.InputError, match="another library's"):
        record(tmp_path, "CartPole-v1")


def test_lanes_that_end_at_different_steps_each_give_their_own_episodes(tmp_path):
    simulator = dg.make_simulator(WALK, 8, wrap={"name": "record", "folder": tmp_path})
    simulator.reset(seed=0)
    pushes, returns, expected = np.linspace(0, 1, 8)[:, None], np.zeros(8), []
    for _ in range(25):
        step = simulator.step(pushes)
        returns += step.reward[:, 0]
        for lane in np.flatnonzero(step.terminated | step.truncated):
            expected.append((pytest.approx(returns[lane]), step.terminated[lane], step.final_observation["side"][lane]))
            returns[lane] = 0
    episodes = dg.read_demonstrations(tmp_path, dg.make_task(WALK), ["parts", "state"]).episodes
    assert [(one.rewards.sum(), one.terminated, one.observations["parts"]["side"][-1]) for one in episodes] == expected
    assert len({len(one.actions) for one in episodes}) > 3


def test_an_episode_that_is_cut_off_is_not_written_but_a_copy_goes_on(tmp_path):
    env = dg.make(KITCHEN, horizon=2, wrap={"name": "record", "folder": tmp_path})
    env.reset(seed=0)
    env.step(0)
    twin = copy.deepcopy(env)
    env.restore(env.snapshot())
    env.step(0)
    env.reset()
    env.step(0)
    env.reset()
    assert not list(tmp_path.iterdir())
    twin.step(1)
    assert dg.read_demonstrations(tmp_path).steps == 2


def test_a_mismatch_is_an_error_that_names_the_option(tmp_path):
    record(tmp_path / "auto", horizon=5)
    record(tmp_path / "manual", horizon=5, cooking="manual")
    assert dg.read_demonstrations(tmp_path / "auto", dg.make_task(KITCHEN, shaping=True, split="test")).steps == 5
    for task, message in [
        (dg.make_task(KITCHEN, cooking="manual"), "recorded with cooking = 'auto', but the task has 'manual'"),
        (dg.make_task(KITCHEN, layout="coordination_ring"), "recorded with layout = "),
        (dg.make_task(WALK), "recorded in decisiongym/Kitchen-v0, but the task is of tests.toy_tasks:Walk"),
    ]:
        with pytest.raises(dg.InputError, match=f"auto.*zip: {message}"):
            dg.read_demonstrations(tmp_path / "auto", task)
    with pytest.raises(dg.InputError, match=r"manual.*cooking = 'manual', but .*auto.*zip has 'auto'"):
        dg.read_demonstrations([tmp_path / "auto", tmp_path / "manual"])


def test_without_conditions_of_its_own_a_task_must_share_its_options(tmp_path):
    record(tmp_path, "decisiongym/BitGame-v0", horizon=5)
    dg.read_demonstrations(tmp_path, dg.make_task("decisiongym/BitGame-v0", horizon=9, partners="random"))
    simulator = dg.make_simulator(WALK, wrap={"name": "record", "folder": tmp_path / "walk"})
    simulator.reset(seed=0)
    for _ in range(3):
        simulator.step([[1.0]])
    with pytest.raises(dg.InputError, match="vector_reward = False, but the task has True"):
        dg.read_demonstrations(tmp_path / "walk", dg.make_task(WALK, vector_reward=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"format": "decisiongym agent"}, "not a decisiongym demonstrations file"),
        ({"lengths": np.array([3])}, "damaged"),
        ({"rewards": None}, "damaged"),
        ({"actions": np.full((40, 2), 6)}, "the actions are not those of 2 seats"),
        ({"observations": {}}, "recorded in the forms none, not 'compact'"),
    ],
)
def test_a_wrong_file_is_refused(write, change, message):
    path = write(pack(dg.read_demonstrations(STORED).to_record() | change), "wrong.zip")
    with pytest.raises(dg.InputError, match=f"wrong.zip: .*{message}"):
        dg.read_demonstrations(path, dg.make_task(KITCHEN), ["compact"])


def test_missing_files_and_unwritable_folders_are_refused(write, tmp_path):
    for path, message in [(tmp_path, "has no .zip files"), (tmp_path / "absent.zip", "No such file")]:
        with pytest.raises(dg.InputError, match=message):
            dg.read_demonstrations(path)
    with pytest.raises(dg.InputError, match="damaged"):
        dg.read_demonstrations(write(STORED.read_bytes()[:-40], "cut.zip"))
    with pytest.raises(dg.InputError, match="cannot write"):
        dg.make(KITCHEN, wrap={"name": "record", "folder": tmp_path / "cut.zip"})


def test_the_stored_example_of_version_1_opens():
    stored = dg.read_demonstrations(STORED, dg.make_task(KITCHEN), ["lossless", "compact", "state"])
    (episode,) = stored.episodes
    assert (stored.origin, stored.steps, episode.rewards.sum(axis=0).tolist()) == ("two scripted cooks", 40, [20, 20])
