"""Scenes, their sizes and their colours."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from PIL import Image

import decisiongym as dg
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, AGENT, INK, PARTNER
from decisiongym.viz.look import Look
from tests.conformance.cases import TEAM_IDS, every_id

SCENE = {"render_mode": "rgb_array", "render_style": "scene"}


def started(env_id, **options):
    env = dg.make(env_id, **SCENE, **options)
    env.reset(seed=0)
    return env


def has(frame, colour):
    return (frame == colour).all(axis=2)


def resized(frame, side, method):
    return np.array(Image.fromarray(frame).resize((side, side), method), float)


def steepest_edges(frame):
    return np.sort(np.abs(np.diff(frame.astype(float), axis=1)), axis=None)[-1000:].mean()


@every_id
def test_a_large_scene_is_the_small_one_drawn_anew(env_id):
    env = started(env_id)
    env.step(env.action_space.sample() * 0)
    small, large = (env.rendered.shot().picture(Look("scene", (side, side))).pixels() for side in (200, 600))
    assert small.std() > 5
    assert np.abs(resized(large, 200, Image.Resampling.BOX) - small).mean() < 3
    assert steepest_edges(large) > 1.5 * steepest_edges(resized(small, 600, Image.Resampling.BICUBIC))


@pytest.mark.parametrize("env_id", TEAM_IDS)
def test_the_user_is_blue_in_either_seat_and_partners_are_orange(env_id):
    places = []
    for seat in (0, 1):
        env = started(env_id, seat=seat, partners="random")
        scene = env.render()[: -env.render().shape[0] // 10].astype(int)  # Without the key.
        bluish = scene[..., 2] - scene[..., 0] > 140
        assert bluish.any() and (scene[..., 0] - scene[..., 2] > 170).any()
        places.append(np.argwhere(bluish).mean(axis=0))
    assert np.linalg.norm(places[0] - places[1]) > 10


def test_the_blue_cook_stands_where_the_users_seat_does():
    for seat in (0, 1):
        env = started("Kitchen-v0", seat=seat, render_size=(500, 434))  # A cell is 100 pixels wide.
        cells = env.simulator.states[0]["cells"]
        for colour, cook in ((AGENT, seat), (PARTNER, 1 - seat)):
            row, column = np.argwhere(has(env.render()[:400], colour)).mean(axis=0) // 100
            assert column * env.task.layout.height + row == cells[cook]


@pytest.mark.parametrize("style", ["scene", "dashboard"])
def test_a_frame_names_the_partner_that_was_drawn(style):
    def frame(labels, partner):
        pool = [{"name": "random", "label": label} for label in labels]
        env = dg.make("Foraging-v0", render_mode="rgb_array", render_style=style, partners=pool)
        env.reset(seed=0, options={"partner": partner})
        return env.render()

    assert (frame(["Ada", "Bo"], "Bo") == frame(["Bo", "Cy"], "Bo")).all()
    assert (frame(["Ada", "Bo"], "Bo") != frame(["Ada", "Bo"], "Ada")).any()


def test_a_frame_names_its_opponent():
    frames = [
        started("PredatorPrey-v0", prey="seat", opponents=[{"name": "random", "label": label}]).render()
        for label in ("Ada", "Bo")
    ]
    assert (frames[0] != frames[1]).any()
    assert has(frames[0][-30:], ADVERSARY).any()


def test_every_constructor_takes_the_style_and_the_size():
    env_id = "decisiongym/Foraging-v0"
    look = {**SCENE, "render_size": (90, 61), "partners": "forager"}
    expected = started(env_id, render_size=(90, 61), partners="forager").render()
    assert expected.shape == (61, 90, 3)
    from_task = dg.make(dg.make_task(env_id), **look).spec
    singles = [gym.make(env_id, **look), gym.make(from_task), gym.make(EnvSpec.from_json(from_task.to_json()))]
    for env in [*singles, dg.parallel_env(env_id, **look), dg.aec_env(env_id, **look)]:
        env.reset(seed=0)
        assert (env.render() == expected).all()
    for envs in (gym.make_vec(env_id, 2, **look), dg.make_vec(env_id, 2, **look)):
        envs.reset(seed=0)
        assert (envs.render()[0] == expected).all()
    envs = dg.make_sb3(env_id, 2, **look)
    envs.seed(0)
    envs.reset()
    assert (envs.get_images()[0] == expected).all()


@pytest.mark.parametrize("size", [(15, 64), (64, 8193), (64,), (64, 64, 3), (64.5, 64), "large", True], ids=str)
def test_a_wrong_size_is_refused(size):
    with pytest.raises(dg.InputError, match="render_size"):
        dg.make("Tiger-v0", **SCENE, render_size=size)


def test_a_wrong_style_is_refused():
    with pytest.raises(dg.InputError, match=r"render_style.*'dashboard' or 'scene'"):
        dg.make("Tiger-v0", render_mode="rgb_array", render_style="photo")


def test_a_moved_canvas_draws_where_the_geometry_says():
    canvas = Canvas(40, 30)
    canvas.at((20, 10), scale=2, angle=np.pi / 2).box((0, 0), (5, 3), INK)
    canvas.at((10, 0), mirrored=True).clipped((4, 2)).box((0, 0), (9, 9), INK)
    expected = np.zeros((30, 40), bool)
    expected[10:20, 14:20] = True
    expected[0:2, 6:10] = True
    assert (has(canvas.pixels(), INK) == expected).all()


@pytest.mark.parametrize("words", ["", " ", "廚房", "$x^{", "caf\udce9\0", "a\nb", "x" * 5000], ids=range(7))
def test_any_text_stays_within_its_width(words):
    canvas = Canvas(200, 30)
    canvas.text(words, (0, 15), width=100)
    assert (canvas.pixels()[:, 102:] == 255).all()
