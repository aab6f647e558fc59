"""The drawing kit of every view: a smooth canvas that needs no display."""

import functools
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

from decisiongym.core.names import printable

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would land in ``--json`` output.
import pygame

Colour = tuple[int, int, int]
Point = tuple[float, float]

PAPER: Colour = (252, 252, 250)
INK: Colour = (33, 37, 46)
MUTED: Colour = (108, 115, 128)
FAINT: Colour = (229, 231, 235)
WHITE: Colour = (255, 255, 255)
BLUE: Colour = (0, 114, 178)
ORANGE: Colour = (230, 140, 0)
GREEN: Colour = (0, 148, 105)
RED: Colour = (204, 68, 38)

_SUPERSAMPLING = 2
_MOST_SHORTENED_CHARACTERS = 200


def blend(low: Colour, high: Colour, share: float) -> Colour:
    """The colour that lies ``share`` of the way from ``low`` to ``high``."""
    share = min(max(share, 0), 1)
    red, green, blue = (round(start + (end - start) * share) for start, end in zip(low, high, strict=True))
    return red, green, blue


@functools.cache
def _font_file(bold: bool) -> Path | None:
    """Matplotlib's DejaVu, which covers far more of users' names than pygame's own font."""
    spec = find_spec("matplotlib")
    if spec is None or spec.origin is None:
        return None
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    file = Path(spec.origin).parent / "mpl-data/fonts/ttf" / name
    return file if file.is_file() else None


def _scaled_length(length: float) -> int:
    """In pixels of the larger surface that is drawn on, and then shrunk to smooth the edges."""
    return round(length * _SUPERSAMPLING)


def _scaled(lengths: Sequence[float]) -> list[int]:
    return [_scaled_length(length) for length in lengths]


def _shortened(words: str, font: pygame.font.Font, width: float) -> str:
    """The words, with so much of their middle left out that they fit this width."""
    shown = words
    kept_at_each_end = min(len(words), _MOST_SHORTENED_CHARACTERS) // 2
    while kept_at_each_end > 1 and font.size(shown)[0] > width * _SUPERSAMPLING:
        kept_at_each_end -= 1
        shown = f"{words[:kept_at_each_end]}…{words[-kept_at_each_end:]}"
    return shown


class Canvas:
    """One frame. Coordinates are pixels from the top left."""

    def __init__(self, width: int, height: int) -> None:
        pygame.font.init()
        self.width = width
        self.height = height
        self._surface = pygame.Surface(_scaled((width, height)), depth=32)
        self._surface.fill(PAPER)
        # Kept per canvas, because a font dies with any later ``pygame.quit()``.
        self._fonts: dict[tuple[int, bool], pygame.font.Font] = {}

    def box(self, corner: Point, size: Point, colour: Colour, radius: float = 0, outline: float = 0) -> None:
        """A rectangle, filled unless ``outline`` gives a line width."""
        rectangle = _scaled((*corner, *size))
        pygame.draw.rect(self._surface, colour, rectangle, _scaled_length(outline), _scaled_length(radius))

    def disc(self, centre: Point, radius: float, colour: Colour, outline: float = 0) -> None:
        """A circle, filled unless ``outline`` gives a line width."""
        pygame.draw.circle(self._surface, colour, _scaled(centre), _scaled_length(radius), _scaled_length(outline))

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        """A filled polygon."""
        pygame.draw.polygon(self._surface, colour, [_scaled(point) for point in points])

    def line(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        """An open line through the points."""
        if len(points) > 1:
            scaled = [_scaled(point) for point in points]
            pygame.draw.lines(self._surface, colour, False, scaled, _scaled_length(width))

    def text(
        self,
        words: str,
        at: Point,
        size: int = 13,
        colour: Colour = INK,
        anchor: Literal["midleft", "center", "midright"] = "midleft",
        bold: bool = False,
        width: float | None = None,
    ) -> None:
        """One line of text, shortened in the middle if it is wider than ``width``."""
        if (size, bold) not in self._fonts:
            self._fonts[size, bold] = pygame.font.Font(_font_file(bold), size * _SUPERSAMPLING)
        font = self._fonts[size, bold]
        shown = printable(words)
        if width is not None:
            shown = _shortened(shown, font, width)
        image = font.render(shown, True, colour)
        self._surface.blit(image, image.get_rect(**{anchor: _scaled(at)}))

    def header(self, left: str, right: str, progress: float) -> None:
        """The strip at the top of every view. The text on the right is bold once the episode is over."""
        self.text(left, (20, 26), 17, bold=True)
        self.text(right, (self.width - 20, 26), 17, anchor="midright", bold=progress >= 1, width=self.width / 2 - 30)
        self.box((20, 48), (self.width - 40, 5), FAINT, radius=2)
        self.box((20, 48), ((self.width - 40) * progress, 5), BLUE, radius=2)

    def pixels(self) -> np.ndarray:
        """The frame as (height, width, 3) bytes."""
        small = pygame.transform.smoothscale(self._surface, (self.width, self.height))
        return np.ascontiguousarray(pygame.surfarray.array3d(small).swapaxes(0, 1))


def has_screen() -> bool:
    """Whether anyone could see a window. Without a display, SDL falls back to drawing into memory."""
    try:
        pygame.display.init()
    except pygame.error:
        return False
    return "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in ("offscreen", "dummy")


class Window:
    """Shows frames on the screen at a steady rate."""

    def __init__(self, title: str, frames_per_second: float) -> None:
        self._title = printable(title)
        self._frames_per_second = frames_per_second
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self.closed = False

    def show(self, frame: np.ndarray) -> None:
        """Open the window if need be, and wait until the frame is due. Does nothing once it is closed."""
        if self.closed:
            return
        if self._window is None:
            pygame.display.init()
            height, width = frame.shape[:2]
            self._window = pygame.Window(self._title, (width, height))
        self._window.get_surface().blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
        self._window.flip()
        self._clock.tick(self._frames_per_second)
        if any(event.type in (pygame.QUIT, pygame.WINDOWCLOSE) for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        """Take the window off the screen."""
        if self._window is not None:
            self._window.destroy()
        self._window = None
        self.closed = True
