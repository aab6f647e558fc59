"""Rendering an agent's episodes."""

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.io.text import FilePath
from decisiongym.core.limits import FrameRate, KeptEpisodes
from decisiongym.core.lookup import make_task
from decisiongym.core.options import checked
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.episodes.runner import EpisodeRunner, episode_keys, own_rewards
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.viz.video import Frame, check_video_path, show_video, write_video
from decisiongym.wrappers.rendering import Rendered
from decisiongym.wrappers.stack import Wrap

_OUTCOME_SECONDS = 1.5  # An episode's last frame stays this much longer.


def frames_of(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    rate: float,
    options: Mapping[str, Any] | None,
    returns: list[float],
    most_steps: int | None = None,
) -> Iterator[Frame]:
    """Play episodes one after another, and yield their frames.

    Args:
        runner: The agent and the task.
        seed: The seed of the episodes.
        episodes: How many to play.
        rate: Frames per second.
        options: Reset options.
        returns: A list to which each episode's undiscounted return is added as it is played.
        most_steps: Where an episode is cut off. The reset counts as a step.
    """
    simulator = Rendered(runner.simulator(1), "rgb_array")
    with seeded_globals(derive_seed(seed, "rollout globals")):
        for keys in episode_keys(seed, "rollout", episodes):
            returns.append(0.0)
            steps = itertools.islice(runner.play(simulator, keys[None], options), most_steps)
            for step, after in enumerate(steps):
                returns[-1] += float(own_rewards(simulator, after).sum())
                if after.terminated[0] or after.truncated[0]:
                    yield Frame(simulator.frame(), 1 / rate + _OUTCOME_SECONDS)
                elif runner.task.is_filmed(step):
                    yield Frame(simulator.frame(), 1 / rate)


def check_destination(out: FilePath | None) -> None:
    """Raise an ``InputError`` if ``rollout`` could not write there, or with None, could not open a window."""
    if out is not None:
        check_video_path(out)
        return
    from decisiongym.viz.canvas import has_screen

    if not has_screen():
        raise InputError("there is no display to open a window on: write a .gif or an .mp4 instead")


def rollout(
    agent: Predictor,
    task: Task | str,
    out: FilePath | None = None,
    *,
    seed: int = 0,
    episodes: int = 1,
    fps: float | None = None,
    options: Mapping[str, Any] | None = None,
    wrap: Wrap = (),
) -> list[float]:
    """Render an agent's episodes to a GIF, an MP4 or a window.

    Args:
        agent: Any object with Stable-Baselines3's ``predict``.
        task: A task, or its id.
        out: A file whose name ends in ``.gif`` or ``.mp4``. None: a window.
        seed: The seed of the episodes.
        episodes: How many to play, one after another.
        fps: Frames per second. None: the task's own rate.
        options: Reset options, such as ``{"start": 1}``.
        wrap: The wrappers that an outside agent was trained behind, as in ``evaluate``.

    Returns:
        The undiscounted return of the agent's own seat in each episode. A vector reward's objectives are added up.

    Raises:
        InputError: The agent does not fit, the task has no view, ``out`` cannot be written, or there is no display.
    """
    check_destination(out)
    task = make_task(task)
    runner = EpisodeRunner(agent, task, wrap, evaluation_class(task.setting).greedy)
    rate = runner.task.frames_per_second if fps is None else checked(FrameRate, fps, "fps")
    returns: list[float] = []
    frames = frames_of(runner, seed, checked(KeptEpisodes, episodes, "episodes"), rate, options, returns)
    if out is None:
        show_video(frames, runner.task.name, rate)
    else:
        write_video(frames, out, rate)
    return returns
