"""Rendering an agent's episodes."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from decisiongym.core.agent import Predictor
from decisiongym.core.errors import InputError
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.io.files import check_writable, replacing, write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.lookup import make_task
from decisiongym.core.options import Count, Positive, checked
from decisiongym.core.streams import derive_seed
from decisiongym.core.task import Task
from decisiongym.episodes.runner import EpisodeRunner, episode_keys
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.wrappers.rendering import Rendered
from decisiongym.wrappers.stack import Wrap

_OUTCOME_SECONDS = 1.5  # An episode's last frame stays this much longer.

Frame = tuple[np.ndarray, float]
"""A picture, and the seconds that it is shown for."""


def frames_of(
    runner: EpisodeRunner,
    seed: int,
    episodes: int,
    rate: float,
    options: Mapping[str, Any] | None,
    returns: list[float],
    most_steps: int | None = None,
) -> Iterator[Frame]:
    """Play and draw the episodes one after another. Each one's undiscounted return is added to ``returns``."""
    simulator = Rendered(runner.simulator(1), "rgb_array")
    with seeded_globals(derive_seed(seed, "rollout globals")):
        for keys in episode_keys(seed, "rollout", episodes):
            returns.append(0.0)
            for step, after in enumerate(itertools.islice(runner.play(simulator, keys[None], options), most_steps)):
                returns[-1] += float(after.reward[0, 0].sum())
                ended = bool(after.terminated[0] | after.truncated[0])
                if ended or runner.task.is_filmed(step):
                    yield simulator.frame(), 1 / rate + _OUTCOME_SECONDS * ended


def gif_bytes(frames: Iterable[Frame]) -> bytes:
    """An animation that loops."""
    from PIL import Image

    images, milliseconds = [], []
    for pixels, seconds in frames:
        images.append(Image.fromarray(pixels).quantize(128, Image.Quantize.MEDIANCUT))
        milliseconds.append(max(round(1000 * seconds), 20))  # Browsers slow down anything shorter.
    buffer = io.BytesIO()
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], duration=milliseconds, loop=0)
    return buffer.getvalue()


def _write_mp4(frames: Iterator[Frame], path: FilePath, rate: float) -> None:
    import imageio_ffmpeg

    first = next(frames)
    with replacing(path) as partial:
        writer = imageio_ffmpeg.write_frames(
            str(partial), first[0].shape[1::-1], fps=rate, macro_block_size=2, quality=8
        )
        writer.send(None)
        try:
            for pixels, seconds in itertools.chain([first], frames):
                for _ in range(round(seconds * rate)):
                    writer.send(pixels)
        finally:
            writer.close()


def _show(frames: Iterator[Frame], title: str, rate: float) -> None:
    from decisiongym.viz.canvas import Window

    window = Window(title, rate)
    try:
        for pixels, seconds in frames:
            for _ in range(round(seconds * rate)):
                window.show(pixels)
            if window.closed:
                return
    finally:
        window.close()


def check_destination(out: FilePath | None) -> None:
    """Refuse a place that ``rollout`` could not write to, or a window where there is no screen."""
    if out is None:
        from decisiongym.viz.canvas import has_screen

        if not has_screen():
            raise InputError("there is no display to open a window on: write a .gif or an .mp4 instead")
    elif Path(out).suffix.lower() in (".gif", ".mp4"):
        check_writable(out)
    else:
        raise InputError(f"{out}: a rollout's name must end in .gif or .mp4")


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
    """Render episodes to a GIF or an MP4, or without ``out`` to a window. Returns their undiscounted returns.

    ``options`` are reset options, such as ``{"start": 1}``. ``wrap`` is as in ``evaluate``.
    """
    check_destination(out)
    task = make_task(task)
    runner, returns = EpisodeRunner(agent, task, wrap, evaluation_class(task.setting).greedy), list[float]()
    rate = runner.task.frames_per_second if fps is None else checked(Positive, fps, "fps")
    frames = frames_of(runner, seed, checked(Count, episodes, "episodes"), rate, options, returns)
    if out is None:
        _show(frames, runner.task.name, rate)
    elif Path(out).suffix.lower() == ".gif":
        write_file(out, gif_bytes(frames))
    else:
        _write_mp4(frames, out, rate)
    return returns
