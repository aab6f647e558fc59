"""Showing frames one after another: as a GIF, as an MP4, or in a window."""

import io
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.files import replacing
from decisiongym.core.io.text import FilePath
from decisiongym.core.limits import check_memory

_GIF_COLOURS = 256
_MOST_MP4_SIDE = 16_384
_SHORTEST_GIF_FRAME_MS = 20  # Browsers slow down anything shorter.


class Frame(NamedTuple):
    """One picture of a video."""

    pixels: np.ndarray
    """RGB bytes, as (height, width, 3)."""
    seconds: float
    """How long it is shown for."""


def gif_bytes(frames: Iterable[Frame]) -> bytes:
    """Return the frames as a GIF that loops."""
    from PIL import Image

    images = []
    milliseconds = []
    for frame in frames:
        images.append(Image.fromarray(frame.pixels).quantize(_GIF_COLOURS, Image.Quantize.MEDIANCUT))
        check_memory(len(images) * images[0].width * images[0].height, f"a GIF of {len(images):,} frames")
        milliseconds.append(max(round(1000 * frame.seconds), _SHORTEST_GIF_FRAME_MS))
    buffer = io.BytesIO()
    images[0].save(buffer, "GIF", save_all=True, append_images=images[1:], duration=milliseconds, loop=0)
    return buffer.getvalue()


def show_video(frames: Iterable[Frame], title: str, frames_per_second: float) -> None:
    """Play the frames in a window, until they end or the window is closed."""
    from decisiongym.viz.window import Window

    window = Window(title, frames_per_second)
    try:
        for pixels in _at_steady_rate(frames, frames_per_second):
            window.show(pixels)
            if window.closed:
                return
    finally:
        window.close()


def write_mp4(frames: Iterable[Frame], path: FilePath, frames_per_second: float) -> None:
    """Write the frames as an MP4. An odd side gets one more white line of pixels, since the format needs even ones."""
    import imageio_ffmpeg

    pictures = map(_with_even_sides, _at_steady_rate(frames, frames_per_second))
    first = next(pictures)
    height, width = first.shape[:2]
    if max(width, height) > _MOST_MP4_SIDE:
        raise InputError(f"too large: an MP4 has at most {_MOST_MP4_SIDE:,} pixels a side, not {width:,} × {height:,}")
    with replacing(path) as partial:
        writer = imageio_ffmpeg.write_frames(
            str(partial), (width, height), fps=frames_per_second, macro_block_size=2, quality=8
        )
        writer.send(None)  # This starts ffmpeg.
        try:
            for pixels in itertools.chain([first], pictures):
                writer.send(pixels)
        finally:
            writer.close()


def _with_even_sides(pixels: np.ndarray) -> np.ndarray:
    height, width = pixels.shape[:2]
    return np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), constant_values=255)


def _at_steady_rate(frames: Iterable[Frame], frames_per_second: float) -> Iterator[np.ndarray]:
    """Repeat each picture for as many ticks as it is to be shown for."""
    for frame in frames:
        yield from itertools.repeat(frame.pixels, round(frame.seconds * frames_per_second))
