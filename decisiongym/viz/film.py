"""Recorded episodes, and the pages that are made of them: frames side by side, and filmstrips."""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from decisiongym.core.errors import InputError
from decisiongym.core.task import View
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.look import Cast, Look
from decisiongym.viz.views import Picture, Trail

_MOST_PAGE_SIDE = 32_768  # In pixels.
# As shares of a frame's mean side.
_GAP_SHARE = 0.03
_LABEL_SHARE = 0.085
_LEAST_LABEL_PIXELS = 14


class Shot(NamedTuple):
    """One moment of a recorded episode."""

    view: View
    trail: Trail
    """The episode's states, which may go on beyond this moment."""
    step: int
    cast: Cast

    def picture(self, look: Look) -> Picture:
        """Return its frame."""
        return Picture(self.view, self.trail[: self.step + 1], self.cast, look)


class Cell(NamedTuple):
    """A frame on a page, with the words above it."""

    shot: Shot
    title: str


def evenly_spaced(count: int, total: int) -> list[int]:
    """Return ``count`` indices from the first to the last of so many things. A single one is the last."""
    return np.linspace(total - 1, 0, count).round().astype(int)[::-1].tolist()


def draw_page(rows: Sequence[Sequence[Cell]], look: Look, row_labels: Sequence[str] = ()) -> Canvas:
    """Return a page with these rows of frames, each under its title. Any labels stand upright before their rows.

    Raises:
        InputError: The page would be too large.
    """
    width, height = rows[0][0].shot.picture(look).size
    look = look._replace(size=(width, height))
    gap = _even(_GAP_SHARE * (width + height) / 2)
    band = _even(max(_LABEL_SHARE * (width + height) / 2, _LEAST_LABEL_PIXELS))
    margin = band if any(row_labels) else 0
    page_width = margin + max(len(row) for row in rows) * (width + gap) - gap
    page_height = len(rows) * (band + height + gap) - gap
    if max(page_width, page_height) > _MOST_PAGE_SIDE:
        raise InputError(
            f"too large: these frames together would be {page_width:,} × {page_height:,} pixels, "
            f"and the limit is {_MOST_PAGE_SIDE:,} a side"
        )
    page = Canvas(page_width, page_height)
    text_size = 0.6 * band
    for row, cells in enumerate(rows):
        top = row * (band + height + gap) + band
        if margin:
            upright = page.at((0.4 * margin, top + height / 2), angle=-math.pi / 2)
            upright.text(row_labels[row], (0, 0), text_size, anchor="center", bold=True, width=height)
        for column, cell in enumerate(cells):
            canvas = page.at((margin + column * (width + gap), top))
            canvas.text(cell.title, (width / 2, -band / 2), text_size, anchor="center", width=width)
            cell.shot.picture(look).draw_on(canvas)
    return page


def _even(length: float) -> int:
    return 2 * max(round(length / 2), 1)


def png_bytes(pixels: np.ndarray) -> bytes:
    """Return RGB bytes as a PNG."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()
