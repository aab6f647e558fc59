"""A window on the screen."""

import os

import numpy as np

from decisiongym.core.names import printable

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # It would land in ``--json`` output.
import pygame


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
