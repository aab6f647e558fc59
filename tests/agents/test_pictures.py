"""Learners read pictures with a CNN. ``scripts/learn_from_pixels.py`` measures how well they learn."""

import numpy as np
import pytest

import decisiongym as dg

FORAGING = "decisiongym/Foraging-v0"


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("fast-ppo", {"n_steps": 2}),
        ("ppo", {"n_steps": 2, "n_epochs": 1}),
        ("recurrent-ppo", {"n_steps": 2, "n_epochs": 1}),
        ("dqn", {"buffer_size": 8, "learning_starts": 0, "batch_size": 2}),
    ],
)
def test_a_learner_trains_convolutions_on_the_tasks_pixels(name, settings):
    task = dg.make_task(FORAGING, observation="pixels")
    agent = dg.make_agent(name, task, lanes=2, **settings)
    before = {name: array.copy() for name, array in agent.parameters()["weights"].items() if array.ndim == 4}
    after = agent.learn(4).parameters()["weights"]
    assert any((after[name] != array).any() for name, array in before.items())
    env = dg.make(task)
    assert agent.predict(env.reset(seed=0)[0])[0] in env.action_space


def test_poam_says_why_it_cannot_read_pictures():
    with pytest.raises(dg.InputError, match="joins an embedding"):
        dg.make_agent("poam", FORAGING, observation="pixels")


def test_a_saved_cnn_acts_as_it_did(tmp_path):
    agent = dg.make_agent("fast-ppo", FORAGING, network="cnn", lanes=2, n_steps=2).learn(4)
    agent.save(tmp_path / "agent.zip")
    pictures, _ = dg.make_vec(FORAGING, 16, observation="pixels").reset(seed=0)
    twin = dg.load_agent(tmp_path / "agent.zip")
    assert np.array_equal(*(one.predict(pictures, deterministic=True)[0] for one in (agent, twin)))


@pytest.mark.parametrize(
    ("env_id", "options", "settings", "form", "network"),
    [
        ("decisiongym/Kitchen-v0", {}, {"network": "cnn"}, "lossless", "cnn"),
        ("decisiongym/Kitchen-v0", {"observation": "compact"}, {"network": "cnn"}, "lossless", "cnn"),
        ("decisiongym/Kitchen-v0", {"observation": "pixels"}, {}, "pixels", "cnn"),
        (FORAGING, {}, {"observation": "pixels"}, "pixels", "cnn"),
        (FORAGING, {"observation": "pixels"}, {"network": "mlp"}, "pixels", "mlp"),
        (FORAGING, {"observation": "pixels"}, {"observation": "list"}, "list", "mlp"),
        (FORAGING, {}, {}, "relative", "mlp"),
    ],
)
def test_the_form_and_the_network_follow_each_other_unless_given(env_id, options, settings, form, network):
    agent = dg.make_agent("ippo", dg.make_task(env_id, **options), **settings)
    assert (agent.observation, agent.settings.network) == (form, network)
