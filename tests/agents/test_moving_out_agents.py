"""The planner, the diffusion policy and BASS."""

import functools
import math

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.imitation.demonstrators import demonstrate
from decisiongym.agents.moving_out import fitting
from decisiongym.agents.moving_out.augmentation import Augmenter
from decisiongym.agents.moving_out.chunks import decode, encode, windows_of
from decisiongym.agents.moving_out.futures import restore
from decisiongym.benchmarks.moving_out.evaluation import Completion
from decisiongym.envs.moving_out import MODES
from decisiongym.envs.moving_out import observations as columns
from decisiongym.viz.charts import figure_bytes
from tests.public_data import DATA, needs_data

ID = "decisiongym/MovingOut-v0"
OWN_MAPS = [name for names in MODES.values() for name in names]
SMALL = {"width": 64, "batch_size": 128, "seats": "all", "learning_rate": 0.01}


def completion(source, episodes, **options):
    task = dg.make_task(ID, map=source, **options)
    return dg.evaluate(dg.make_agent("planner", task), task, episodes=episodes)["score"]


def test_two_planners_clear_the_built_in_maps():
    assert np.mean([completion(name, 2, num_controlled=2) for name in OWN_MAPS]) >= 0.95


def test_a_planner_works_with_held_out_styles_and_attributes():
    assert np.mean([completion(names[0], 4, randomise=True) for names in MODES.values()]) >= 0.85


@needs_data
def test_two_planners_clear_the_originals_maps():
    assert np.mean([completion(path, 2, num_controlled=2) for path in (DATA / "moving-out").glob("*_*.json")]) >= 0.85


def test_a_planner_takes_its_map_from_the_observation_and_plays_the_discrete_form():
    planner = dg.make_agent("planner", dg.make_task(ID, map="hatch", action="discrete"))
    assert dg.evaluate(planner, dg.make_task(ID, map="corner", action="discrete"), episodes=4)["score"] == 1


def test_the_splits_styles_lie_apart_on_every_axis():
    pools = dg.make_task(ID).default_partners()
    for axis in pools["train"][0].keys() - {"name", "label"}:
        values = [[style[axis] for style in pools[split]] for split in ("train", "validation", "test")]
        low, middle, high = values if values[0][0] < values[2][0] else values[::-1]
        assert max(low) < min(middle) <= max(middle) < min(high), axis


@functools.cache
def shown():
    task = dg.make_task(ID, map="corner", horizon=150)
    return task, demonstrate(task, None, 24, 0, ["scene"])


def trained(name, steps, **settings):
    task, demonstrations = shown()
    return dg.make_agent(name, task, demonstrations=demonstrations, **SMALL | settings).learn(steps)


def test_the_action_code_gives_back_the_actions():
    episode = shown()[1].episodes[0]
    rows, actions = episode.observations["scene"][:-1], episode.actions
    again = decode(encode(actions, rows), rows[..., columns.HOLDING] > 0)
    assert actions[..., 2].sum() >= 2
    assert (again[..., [0, 2]] == actions[..., [0, 2]]).all()
    assert np.exp(1j * math.pi * again[..., 1]) == pytest.approx(np.exp(1j * math.pi * actions[..., 1]), abs=1e-5)


def test_a_restored_row_shows_the_partners_view():
    task, demonstrations = shown()
    rows = demonstrations.episodes[0].observations["scene"]
    assert restore(task, rows[:, 1]) == pytest.approx(rows[:, ::-1], abs=1e-5)


def test_augmentation_changes_the_partner_alone():
    task, demonstrations = shown()
    windows = windows_of(demonstrations, "scene", True, 8, columns.ITEMS + columns.ITEM_WIDTH)
    chosen, plain = np.arange(len(windows.first)), windows.rows[windows.first]
    np.random.seed(0)
    noisy, swapped = (Augmenter(windows, task.map.arena, *parts)(chosen) for parts in ((0.03, 0), (0, 1)))
    for rows in (noisy, swapped):
        assert (rows[:, :8] == plain[:, :8]).all()
        assert rows[:, 16:18] == pytest.approx(rows[:, 8:10] - rows[:, :2], abs=1e-6)
    assert (noisy - plain)[:, 8:10].std() == pytest.approx(0.03, rel=0.05)

    def cells(window):
        return np.floor((windows.rows[[windows.first[window], windows.last[window]], :2] + 1.2) / 0.05).tolist()

    changed = np.flatnonzero((swapped != plain)[:, 8:16].any(axis=1))
    assert len(changed) > 100
    for window in changed[::20]:
        donors = np.flatnonzero((plain[:, 8:16] == swapped[window, 8:16]).all(axis=1))
        assert cells(window) in map(cells, donors)


def test_bass_with_every_part_off_is_diffusion_and_a_replayed_fit_is_the_fit():
    plain = trained("diffusion", 1000).parameters()["weights"]
    for _ in range(2):
        off = trained("bass", 1000, pose_noise=0, swap=0, candidates=1).parameters()["weights"]
        assert off.keys() == plain.keys()
        assert all((off[name] == plain[name]).all() for name in plain)
        fitting._fitted.clear()
    augmented = trained("bass", 1000).parameters()["weights"]
    assert not (augmented["policy.embed.weight"] == plain["policy.embed.weight"]).all()


def test_bass_learns_the_corner_and_is_saved(tmp_path):
    task, agent = shown()[0], trained("bass", 100_000)
    agent.save(tmp_path / "bass.zip")
    at_home = task.replace(partners="planner")
    metrics = dg.evaluate(agent, at_home, episodes=8)
    assert metrics["score"] >= 0.6
    assert dg.evaluate(dg.load_agent(tmp_path / "bass.zip"), at_home, episodes=8) == metrics


def test_the_exact_future_is_the_episodes_and_the_learned_one_is_near_it():
    task, demonstrations = shown()
    windows = windows_of(demonstrations, "scene", True, 8, columns.SCENE_WIDTH)
    rows, chunks = windows.rows[windows.first][:200], (windows.chunks[:200, None], windows.partner_chunks[:200, None])
    present, future = np.zeros((2, 200), task.rules.lane)
    restore(task, rows, present)
    restore(task, windows.rows[windows.last][:200], future)
    exact, learned = dg.make_agent("bass-exact", task), trained("bass", 100_000)
    assert exact.privileged and exact.observation == "state"
    assert exact.foresee(rows, *chunks)[:, 0] == pytest.approx(future["distance"], abs=1e-3)
    error = np.abs(learned.foresee(rows, *chunks)[:, 0] - future["distance"]).mean()
    assert error < np.abs(present["distance"] - future["distance"]).mean() / 3


def test_selection_runs_the_chunk_that_brings_the_item_nearest(monkeypatch):
    task, agent = shown()[0], dg.make_agent("bass-exact", shown()[0], candidates=3)
    rows = shown()[1].episodes[0].observations["scene"][:, 0]
    row = rows[rows[:, [columns.HOLDING, columns.PARTNER + columns.HOLDING]].min(axis=1).argmax()]
    up, still, down = (np.tile((cos, 0, throttle, 1), (8, 1)) for cos, throttle in ((1, 1), (1, 0), (-1, 1)))
    monkeypatch.setattr(
        agent, "sample", lambda rows, streams, count: np.array([[up, still, down][-count:]], np.float32)
    )
    action = agent.predict(np.append(row, 0))[0]
    assert action in task.action_space
    assert np.abs(action).tolist() == [1, 1, 0]


def test_the_evaluation_gives_every_metric_a_reference_and_its_plots():
    scorer = Completion(dg.make_task(ID, map="corner", horizon=200), episodes=4, seen=True)
    runs = {
        name: [scorer.score(scorer.runner(dg.make_agent(name, scorer.task)), 0, 4)] for name in ("random", "planner")
    }
    good, bad, reference = runs["planner"][0], runs["random"][0], scorer.reference()
    assert good["score"] == good["normalised_distance"] == good["completion_seen"] == good["completion_with_slow"] == 1
    assert good["action_consistency"] > 0.9 and 0 < good["waiting_time"] < 0.5
    assert bad["score"] == 0 and bad["episode_length"] == 200
    assert (reference.value, reference.kind) == (1, "best-known")
    assert [len(figure_bytes(figure, "svg")) > 5000 for figure in scorer.plots(reference, runs).values()] == [True] * 2


@pytest.mark.parametrize(("settings", "cause"), [({"executed": 9}, "more than"), ({"observation": "original"}, "form")])
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_agent("bass", ID, **settings)
