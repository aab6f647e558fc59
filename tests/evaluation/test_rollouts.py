"""Filmstrips, agents side by side, and rollouts in a notebook."""

import base64
import io
import json
import pickle
import re
from dataclasses import dataclass

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

import decisiongym as dg
from decisiongym.authoring import TaskOptions, option
from decisiongym.cli.main import main
from tests.toy_tasks import Pennies

TIGER = dg.make_task("decisiongym/Tiger-v0", horizon=4)
SMALL = {"style": "scene", "size": (120, 100)}


class Constant:
    def __init__(self, action):
        self.action = action

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.full(len(observation), self.action), state


class Counter:
    """A view with only ``draw``, which reuses its array. The top half's red is ten times the step."""

    def __init__(self):
        self.pixels = np.zeros((4, 8, 3), np.uint8)

    def draw(self, trail):
        self.pixels[:2, :, 0] = 10 * trail[-1]["steps"]
        return self.pixels


class Drawn(Pennies):
    def view(self):
        return Counter()


def places_of(frame, page):
    """Return the (top, left) of each copy of the frame on the page."""
    height, width, _ = frame.shape
    middles = np.lib.stride_tricks.sliding_window_view(page[height // 2 :, :, 0], width, axis=1)
    candidates = np.argwhere((middles == frame[height // 2, :, 0]).all(axis=2)).tolist()
    return [(y, x) for y, x in candidates if np.array_equal(page[y : y + height, x : x + width], frame)]


def inline_image(run):
    (content,) = re.findall(r'<img src="data:image/\w+;base64,([^"]+)"', run._repr_html_())
    return Image.open(io.BytesIO(base64.b64decode(content)))


def test_a_rollout_is_a_list_of_returns_that_plays_inline():
    run = dg.rollout(Constant(0), TIGER, episodes=2, show=False, **SMALL)
    assert run == json.loads(json.dumps(run)) == pickle.loads(pickle.dumps(run)) == [-4, -4]
    assert [frame.shape for frame in run.frames] == [(100, 120, 3)] * 10
    gif = inline_image(run)
    assert (gif.format, gif.size) == ("GIF", (120, 100))
    assert np.abs(np.array(gif.convert("RGB"), int) - run.frames[0]).mean() < 2


def test_a_filmstrip_has_evenly_spaced_frames_in_a_row(tmp_path):
    every_step = dg.rollout(Constant(0), Drawn(), show=False, size=(80, 40)).frames
    run = dg.rollout(Constant(0), Drawn(), tmp_path / "strip.png", frames=3, size=(80, 40))
    page = np.array(Image.open(tmp_path / "strip.png"))
    (first,), (second,), (third,) = (places_of(every_step[step], page) for step in (0, 2, 4))
    assert first[0] == second[0] == third[0] and first[1] < second[1] < third[1]
    assert np.array_equal(inline_image(run), page)


@pytest.mark.parametrize(
    ("frames", "steps"), [(None, [0, 1, 2, 3, 4]), (1, [4]), (2, [0, 4]), ([3, 1, 99], [3, 1, 4]), (range(2), [0, 1])]
)
def test_frames_chooses_the_steps(frames, steps):
    run = dg.rollout(Constant(0), Drawn(), frames=frames, show=False)
    assert [frame[0, 0, 0] // 10 for frame in run.frames] == steps


def test_a_pdf_of_a_bundled_task_holds_shapes_and_repeats(tmp_path):
    for name in ("a.pdf", "b.pdf"):
        dg.rollout(Constant(0), TIGER, tmp_path / name, frames=2, **SMALL)
    content = (tmp_path / "a.pdf").read_bytes()
    assert content.startswith(b"%PDF") and b"/Subtype /Image" not in content
    assert content == (tmp_path / "b.pdf").read_bytes()


def test_agents_side_by_side_play_what_each_would_play_alone(tmp_path):
    task = dg.make_task("decisiongym/Foraging-v0", size=5, food=1, horizon=12, cooperative=True, partners="forager")
    agents = {name: dg.make_agent(name, task) for name in ("forager", "random")}
    look = {"style": "scene", "size": (101, 109), "seed": 1}
    alone = [dg.rollout(agent, task, show=False, **look) for agent in agents.values()]
    assert len(alone[0].frames) < len(alone[1].frames)
    both = dg.rollout(agents, task, tmp_path / "pair.mp4", **look)
    assert both == alone[0] + alone[1]
    assert both.by_agent == {"forager": alone[0], "random": alone[1]}
    assert len(both.frames) == len(alone[1].frames)
    for step, page in enumerate(both.frames):
        assert np.array_equal(page[-109:, :101], alone[0].frames[min(step, len(alone[0].frames) - 1)])
        assert np.abs(page[-109:, -101:].astype(int) - alone[1].frames[step]).mean() < 0.1
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "pair.mp4")[0] > len(both.frames)


def test_the_labels_are_drawn():
    pages = [dg.rollout({label: Constant(0)}, TIGER, frames=1, show=False, **SMALL).frames[0] for label in "ab"]
    assert (pages[0][:-100] != pages[1][:-100]).any()


def test_a_view_that_gives_only_pixels_keeps_them_and_is_fitted_to_a_size():
    assert dg.rollout(Constant(0), Drawn(), show=False).frames[0].shape == (4, 8, 3)
    (frame,) = dg.rollout(Constant(0), Drawn(), frames=1, size=32, show=False).frames
    expected = np.full((32, 32, 3), 255)
    expected[8:16] = (40, 0, 0)
    expected[16:24] = 0
    assert np.array_equal(frame, expected)


def test_a_task_keeps_an_option_of_its_own_that_is_called_render_size():
    @dataclass(frozen=True)
    class SizedOptions(TaskOptions):
        render_size: int = option(3, "Its own.")

    class Sized(Drawn):
        Options = SizedOptions

    assert dg.make(Sized(), render_size=5).task.options.render_size == 5


def test_another_librarys_frames_are_its_own():
    theirs = gym.make("FrozenLake-v1", render_mode="rgb_array")
    theirs.reset(seed=0)
    (ours,) = dg.rollout(Constant(0), "FrozenLake-v1", frames=[0], style="scene", show=False).frames
    assert np.array_equal(ours, theirs.render())


@pytest.mark.parametrize(
    ("agent", "arguments", "cause"),
    [
        ({}, {}, "1 to 64 agents"),
        ({1: Constant(0)}, {}, "label"),
        (Constant(0), {"frames": 0}, "frames"),
        (Constant(0), {"frames": [-1]}, "frames"),
        (Constant(0), {"frames": 6, "size": 8192}, "32,768"),
    ],
)
def test_what_cannot_be_drawn_is_refused(tmp_path, agent, arguments, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.rollout(agent, TIGER, tmp_path / "strip.png", **arguments)
    assert not list(tmp_path.iterdir())


def test_the_command_draws_what_the_function_does(tmp_path, capsys):
    line = "rollout --env Tiger-v0 --set horizon=4 --agent best=qmdp --agent random --style scene --size 120x100"
    assert main([*line.split(), "--frames", "3", "--out", str(tmp_path / "command.png"), "--json"]) == 0
    agents = {"best": dg.make_agent("qmdp", TIGER), "random": dg.make_agent("random", TIGER)}
    run = dg.rollout(agents, TIGER, tmp_path / "function.png", frames=3, **SMALL)
    assert json.loads(capsys.readouterr().out)["by_agent"] == run.by_agent
    assert (tmp_path / "command.png").read_bytes() == (tmp_path / "function.png").read_bytes()
