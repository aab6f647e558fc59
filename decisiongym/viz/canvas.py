"""The drawing kit of every view: a smooth canvas that needs no display."""

import functools
import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

import numpy as np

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


def blend(low: Colour, high: Colour, share: float) -> Colour:
    """The colour that lies ``share`` of the way from ``low`` to ``high``."""
    red, green, blue = (round(a + (b - a) * min(max(share, 0), 1)) for a, b in zip(low, high, strict=True))
    return red, green, blue


@functools.cache
def _font_file(bold: bool) -> Path | None:
    """Matplotlib's DejaVu, which covers far more of users' names than pygame's own font."""
    spec = find_spec("matplotlib")
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    file = Path(spec.origin).parent / "mpl-data/fonts/ttf" / name if spec and spec.origin else None
    return file if file and file.is_file() else None


class Canvas:
    """One frame. Coordinates are pixels from the top left."""

    def __init__(self, width: int, height: int) -> None:
        pygame.font.init()
        self.width, self.height = width, height
        self._surface = pygame.Surface(self._scaled((width, height)), depth=32)
        self._surface.fill(PAPER)
        # Kept per canvas, because a font dies with any later ``pygame.quit()``.
        self._fonts: dict[tuple[int, bool], pygame.font.Font] = {}

    @staticmethod
    def _scaled(values: Sequence[float]) -> list[int]:
        return [round(value * _SUPERSAMPLING) for value in values]

    def box(self, corner: Point, size: Point, colour: Colour, radius: float = 0, outline: float = 0) -> None:
        """A rectangle, filled unless ``outline`` gives a line width."""
        line, rounding = self._scaled((outline, radius))
        pygame.draw.rect(self._surface, colour, self._scaled((*corner, *size)), line, rounding)

    def disc(self, centre: Point, radius: float, colour: Colour, outline: float = 0) -> None:
        """A circle, filled unless ``outline`` gives a line width."""
        reach, line = self._scaled((radius, outline))
        pygame.draw.circle(self._surface, colour, self._scaled(centre), reach, line)

    def polygon(self, points: Sequence[Point], colour: Colour) -> None:
        """A filled polygon."""
        pygame.draw.polygon(self._surface, colour, [self._scaled(point) for point in points])

    def line(self, points: Sequence[Point], colour: Colour, width: float = 1) -> None:
        """An open line through the points."""
        if len(points) > 1:
            scaled = [self._scaled(point) for point in points]
            pygame.draw.lines(self._surface, colour, False, scaled, round(width * _SUPERSAMPLING))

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
        font, shown = self._fonts[size, bold], words
        half = min(len(words), 200) // 2
        while width is not None and half > 1 and font.size(shown)[0] > width * _SUPERSAMPLING:
            half -= 1
            shown = f"{words[:half]}…{words[-half:]}"
        image = font.render(shown, True, colour)
        self._surface.blit(image, image.get_rect(**{anchor: self._scaled(at)}))

    def header(self, left: str, right: str, progress: float) -> None:
        """The strip at the top of every view. The text on the right is bold once the episode is over."""
        self.text(left, (20, 26), 17, bold=True)
        self.text(right, (self.width - 20, 26), 17, INK, "midright", progress >= 1, self.width / 2 - 30)
        self.box((20, 48), (self.width - 40, 5), FAINT, 2)
        self.box((20, 48), ((self.width - 40) * progress, 5), BLUE, 2)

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
        self._title, self._rate = title, frames_per_second
        self._clock = pygame.time.Clock()
        self._window: pygame.Window | None = None
        self.closed = False

    def show(self, frame: np.ndarray) -> None:
        """Open the window if need be, and wait until the frame is due. Does nothing once it is closed."""
        if self.closed:
            return
        if self._window is None:
            pygame.display.init()
            self._window = pygame.Window(self._title, (frame.shape[1], frame.shape[0]))
        self._window.get_surface().blit(pygame.surfarray.make_surface(frame.swapaxes(0, 1)), (0, 0))
        self._window.flip()
        self._clock.tick(self._rate)
        if any(event.type in (pygame.QUIT, pygame.WINDOWCLOSE) for event in pygame.event.get()):
            self.close()

    def close(self) -> None:
        """Take the window off the screen."""
        if self._window is not None:
            self._window.destroy()
        self._window, self.closed = None, True
