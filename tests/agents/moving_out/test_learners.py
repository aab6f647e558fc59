"""The diffusion policy and BASS."""

import copy
import functools
import math

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.agents.imitation.demonstrators import demonstrate
from decisiongym.agents.moving_out.augmentation import Augmenter, ConsistentAugmenter
from decisiongym.agents.moving_out.chunks import decode, encode, windows_of
from decisiongym.agents.moving_out.futures import restore
from decisiongym.agents.moving_out.selection import JointSelection, Unselected
from decisiongym.envs.moving_out import columns

ID = "decisiongym/MovingOut-v0"
SMALL = {"width": 64, "batch_size": 128, "seats": "all", "learning_rate": 0.01}


@pytest.fixture(scope="module")
def task():
    return dg.make_task(ID, map="corner", horizon=150)


@pytest.fixture(scope="module")
def demonstrations(task):
    return demonstrate(task, None, 24, 0, ["scene"])


@pytest.fixture(scope="module")
def make_small(task, demonstrations):
    """Builds a small agent, by name, that learns from the shared demonstrations."""
    return functools.partial(dg.make_agent, task=task, demonstrations=demonstrations, **SMALL)


@pytest.fixture(scope="module")
def trained_bass(make_small):
    return make_small("bass").learn(100_000)


def weights_of(agent):
    return agent.parameters()["weights"]


def test_the_action_code_gives_back_the_actions(demonstrations):
    episode = demonstrations.episodes[0]
    rows = episode.observations["scene"][:-1]
    actions = episode.actions
    again = decode(encode(actions, rows), rows[..., columns.HOLDING] > 0)
    assert actions[..., 2].sum() >= 2
    assert (again[..., [0, 2]] == actions[..., [0, 2]]).all()
    assert np.exp(1j * math.pi * again[..., 1]) == pytest.approx(np.exp(1j * math.pi * actions[..., 1]), abs=1e-5)


def test_a_restored_row_shows_the_partners_view(task, demonstrations):
    rows = demonstrations.episodes[0].observations["scene"]
    assert restore(task, rows[:, 1]) == pytest.approx(rows[:, ::-1], abs=1e-5)


@pytest.mark.parametrize("kind", [Augmenter, ConsistentAugmenter])
def test_augmentation_changes_the_partner_alone(task, demonstrations, kind):
    windows = windows_of(demonstrations, "scene", True, 8, columns.ITEMS + columns.ITEM_WIDTH)
    chosen = np.arange(len(windows.first))
    plain = windows.rows[windows.first]
    generator = np.random.RandomState(0)
    noisy = kind(windows, task.map.arena, noise=0.03, swap=0)(chosen, generator)
    swapped = kind(windows, task.map.arena, noise=0, swap=1)(chosen, generator)
    for rows in (noisy, swapped):
        assert (rows[:, :8] == plain[:, :8]).all()
        assert rows[:, 16:18] == pytest.approx(rows[:, 8:10] - rows[:, :2], abs=1e-6)
        assert rows[:, -2:] == pytest.approx(rows[:, 19:21] - rows[:, :2], abs=1e-6)
    assert (noisy - plain)[:, 8:10].std() == pytest.approx(0.03, rel=0.05)

    def cells(window):
        return np.floor((windows.rows[[windows.first[window], windows.last[window]], :2] + 1.2) / 0.05).tolist()

    changed = np.flatnonzero((swapped != plain)[:, 8:16].any(axis=1))
    assert len(changed) > 100
    for window in changed[::20]:
        donors = np.flatnonzero((plain[:, 8:16] == swapped[window, 8:16]).all(axis=1))
        assert cells(window) in map(cells, donors)


def test_the_papers_recipe_blurs_seven_numbers_and_swaps_whatever_is_held(task, demonstrations):
    windows = windows_of(demonstrations, "scene", True, 8, columns.ITEMS + columns.ITEM_WIDTH)
    chosen = np.arange(len(windows.first))
    plain = windows.rows[windows.first]

    def changes(**settings):
        augment = dg.make_agent("bass", task, **settings).observation_source(windows)
        return augment(chosen, np.random.RandomState(0)) - plain

    assert changes(recipe="paper", swap=0)[:, 8:16].std(axis=0) == pytest.approx([0.1] * 7 + [0], abs=0.005)
    partners_hold = columns.PARTNER + columns.HOLDING
    assert changes(recipe="paper", pose_noise=0)[:, partners_hold].any()
    assert not changes(swap=1)[:, partners_hold].any()


def test_bass_with_every_part_off_is_diffusion(make_small):
    plain = weights_of(make_small("diffusion").learn(1000))
    np.testing.assert_equal(weights_of(make_small("bass", pose_noise=0, swap=0, candidates=1).learn(1000)), plain)
    augmented = weights_of(make_small("bass").learn(1000))
    assert not (augmented["policy.embed.weight"] == plain["policy.embed.weight"]).all()


def test_neither_the_model_nor_a_callback_changes_what_the_policy_learns(make_small):
    import torch

    def draw_from_the_global_generators(steps):
        np.random.random()
        torch.rand(1)

    alone = weights_of(make_small("bass", candidates=1).learn(1000))
    beside_model = weights_of(make_small("bass").learn(1000, draw_from_the_global_generators))
    assert len(beside_model) > len(alone)
    np.testing.assert_equal({name: beside_model[name] for name in alone}, alone)


class KilledError(Exception):
    pass


def kill_at(last_steps):
    def callback(steps):
        if steps >= last_steps:
            raise KilledError

    return callback


def updates_by_network(agent):
    """How many steps the optimiser has taken with each network's parameters."""
    names = [name for name, _ in agent.network.named_parameters()]
    moments = agent.training_state()["optimiser"]
    return {(names[int(index)].split(".")[0], int(entry["step"])) for index, entry in moments.items()}


@pytest.mark.parametrize(
    ("name", "halfway", "at_the_end"),
    [
        ("diffusion", {("policy", 5)}, {("policy", 10)}),
        ("bass-exact", {("policy", 5)}, {("policy", 10)}),
        ("bass", {("policy", 5), ("model", 3)}, {("policy", 10), ("model", 5)}),
    ],
)
def test_a_killed_run_goes_on_from_its_checkpoint_with_its_moments(make_small, tmp_path, name, halfway, at_the_end):
    path = tmp_path / "run.checkpoint"
    killed = make_small(name)
    with pytest.raises(KilledError):
        dg.train(killed, 1280, kill_at(640), checkpoint=path, every=0)
    assert updates_by_network(killed) == halfway

    resumed = make_small(name)
    gradient_step = resumed.gradient_step
    before_each_step = []

    def noting_gradient_step(loss, clip):
        before_each_step.append(copy.deepcopy((weights_of(resumed), resumed.training_state())))
        gradient_step(loss, clip)

    resumed.gradient_step = noting_gradient_step
    reported = []
    dg.train(resumed, 1280, reported.append, checkpoint=path)
    np.testing.assert_equal(before_each_step[0], (weights_of(killed), killed.training_state()))
    assert reported == [768, 896, 1024, 1152, 1280]
    assert updates_by_network(resumed) == at_the_end
    assert resumed.steps == 1280
    assert not path.exists()


def test_bass_learns_the_corner_and_is_saved(task, trained_bass, tmp_path):
    trained_bass.save(tmp_path / "bass.zip")
    beside_planner = task.replace(partners="planner")
    metrics = dg.evaluate(trained_bass, beside_planner, episodes=8)
    assert metrics["score"] >= 0.6
    assert dg.evaluate(dg.load_agent(tmp_path / "bass.zip"), beside_planner, episodes=8) == metrics


def test_the_exact_future_is_the_episodes_and_the_learned_one_is_near_it(task, demonstrations, trained_bass):
    windows = windows_of(demonstrations, "scene", True, 8, columns.SCENE_WIDTH)
    rows = windows.rows[windows.first][:200]
    chunks = windows.chunks[:200, None]
    partner_chunks = windows.partner_chunks[:200, None]
    present, future = np.zeros((2, 200), task.rules.lane)
    restore(task, rows, present)
    restore(task, windows.rows[windows.last][:200], future)

    exact = dg.make_agent("bass-exact", task)
    assert exact.privileged
    assert exact.observation == "state"
    assert exact.predict_outcome(rows, chunks, partner_chunks)[:, 0] == pytest.approx(future["distance"], abs=1e-3)
    error = np.abs(trained_bass.predict_outcome(rows, chunks, partner_chunks)[:, 0] - future["distance"]).mean()
    assert error < np.abs(present["distance"] - future["distance"]).mean() / 3


def test_selection_runs_the_chunk_that_brings_the_item_nearest(task, demonstrations, monkeypatch):
    agent = dg.make_agent("bass-exact", task, candidates=3)
    rows = demonstrations.episodes[0].observations["scene"][:, 0]
    both_hold = (rows[:, columns.HOLDING] > 0) & (rows[:, columns.PARTNER + columns.HOLDING] > 0)
    row = rows[both_hold.argmax()]
    up, still, down = (np.tile((cos, 0, throttle, 1), (8, 1)) for cos, throttle in ((1, 1), (1, 0), (-1, 1)))
    monkeypatch.setattr(
        agent, "sample", lambda rows, streams, count: np.array([[up, still, down][-count:]], np.float32)
    )
    action, _ = agent.predict(np.append(row, 0))
    assert action in task.action_space
    assert np.abs(action).tolist() == [1, 1, 0]


def test_without_selection_bass_acts_as_with_one_candidate(task, demonstrations, make_small):
    rows = demonstrations.episodes[0].observations["scene"][:, 0]
    selecting = make_small("bass", margin=0).learn(1000)
    agents = (Unselected(selecting), make_small("bass", candidates=1).learn(1000), selecting)
    unselected, single, selected = (
        agent.predict(rows, agent.initial_state(np.arange(len(rows))))[0] for agent in agents
    )
    assert (unselected == single).all()
    assert (unselected != selected).any()


def test_joint_selection_steers_both_movers_with_the_best_pair(task, demonstrations, monkeypatch):
    views = demonstrations.episodes[0].observations["scene"]
    both_hold = (views[:, :, columns.HOLDING] > 0).all(axis=1)
    rows = views[both_hold.argmax()]

    def sampler(*steps):
        chunks = np.array([[np.tile((cos, 0, throttle, 1), (8, 1)) for cos, throttle in steps]], np.float32)
        return lambda rows, streams, count: chunks

    # The goal lies below. Only the third pair goes down together, and no mover's chunk alone shows that.
    partner = dg.make_agent("diffusion", task)
    joint = JointSelection(dg.make_agent("diffusion", task), partner)
    monkeypatch.setattr(joint, "sample", sampler((1, 1), (-1, 1), (-1, 0.75), (1, 1)))
    monkeypatch.setattr(partner, "sample", sampler((1, 1), (1, 1), (-1, 0.5), (-1, 1)))
    actions, _ = joint.predict(rows)
    assert joint.privileged
    assert np.abs(actions).tolist() == [[0.75, 1, 0], [0.5, 1, 0]]


def test_egocentric_reads_bearings_in_the_movers_own_frame(task):
    import torch

    agent = dg.make_agent("egocentric", task)
    row = torch.zeros(1, agent.inputs)
    row[0, columns.SIN] = 1  # It faces −x, so +y is on its right.
    row[0, columns.PARTNER_OFFSET + 1] = 0.3
    row[0, columns.ITEMS + columns.OFFSET_X] = -0.4
    added = agent.build_standardiser()(row)[0, agent.inputs :]
    x, y, to_the_right, ahead = [0, -1], [1, 0], [1, 0], [0, 1]  # Of the partner, and of the item.
    nearness = np.exp(np.array([0.3, 0.4, 0.5]) / -0.25)
    assert added.tolist() == pytest.approx([*x, *y, *to_the_right, *ahead, *nearness], abs=1e-5)


@pytest.mark.parametrize(("settings", "cause"), [({"executed": 9}, "more than"), ({"observation": "original"}, "form")])
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_agent("bass", ID, **settings)
