"""The window of ``decisiongym play``: a task's view, the keys below it, and what people press."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.names import printable
from decisiongym.core.team import Keys
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import AGENT, FAINT, INK, MUTED
from decisiongym.viz.window import pygame

# The layout of the footer, in pixels.
_MARGIN = 20
_FIRST_LINE = 18
_LINE_HEIGHT = 22
_PADDING = 14
_SEAT_NAME_WIDTH = 80
_HINT_WIDTH = 190
_STATUS_SIZE = 13

_POLL_MILLISECONDS = 5


class KeySet(NamedTuple):
    """One person's keys. Scan codes are places on the keyboard, so W, A, S and D stay together in any language."""

    left: int
    right: int
    down: int
    up: int
    button: int
    moves_name: str
    button_name: str


_ARROWS = (pygame.KSCAN_LEFT, pygame.KSCAN_RIGHT, pygame.KSCAN_DOWN, pygame.KSCAN_UP)
_LETTERS = (pygame.KSCAN_A, pygame.KSCAN_D, pygame.KSCAN_S, pygame.KSCAN_W)
KEY_SETS = {
    1: [KeySet(*_ARROWS, pygame.KSCAN_SPACE, "arrows", "Space")],
    2: [
        KeySet(*_LETTERS, pygame.KSCAN_SPACE, "W A S D", "Space"),
        KeySet(*_ARROWS, pygame.KSCAN_RETURN, "arrows", "Enter"),
    ],
}
"""By the number of people, each one's keys."""


class PlayWindow:
    """A window that opens at the first ``show``, and stays until ``close``.

    Args:
        title: The window's title.
        people: How many share the keyboard.
        button: What a person's button does, or None if the task has none.
    """

    def __init__(self, title: str, people: int, button: str | None) -> None:
        pygame.display.init()
        self.closed = False
        """Whether it is closed, or a person has asked to stop."""
        self.paused = True
        self._title = title
        self._key_sets = KEY_SETS[people]
        self._button = button
        self._window: pygame.Window | None = None
        self._held: set[int] = set()
        self._pressed: set[int] = set()
        """The keys that went down since the last step, so that a tap between two steps is not lost."""

    def show(self, frame: np.ndarray, seats: Sequence[int], status: str) -> None:
        """Put the ``picture`` of these arguments in the window."""
        picture = pygame.surfarray.make_surface(self.picture(frame, seats, status).swapaxes(0, 1))
        if self._window is None:
            self._window = pygame.Window(printable(self._title), picture.get_size())
        self._window.get_surface().blit(picture, (0, 0))
        self._window.flip()

    def picture(self, frame: np.ndarray, seats: Sequence[int], status: str) -> np.ndarray:
        """Return the frame, above each person's seat and keys and a line of ``status``."""
        width = frame.shape[1]
        footer = Canvas(width, _LINE_HEIGHT * (len(seats) + 1) + _PADDING)
        footer.line([(_MARGIN, 1), (width - _MARGIN, 1)], FAINT)
        y = _FIRST_LINE
        for seat, keys in zip(seats, self._key_sets, strict=True):
            controls = f"{keys.moves_name}: move"
            if self._button:
                controls += f"      {keys.button_name}: {self._button}"
            footer.text(f"agent_{seat}", (_MARGIN, y), bold=True)
            footer.text(controls, (_MARGIN + _SEAT_NAME_WIDTH, y))
            y += _LINE_HEIGHT
        footer.text(status, (_MARGIN, y), _STATUS_SIZE, AGENT if self.paused else INK, width=width - _HINT_WIDTH)
        footer.text("P: pause      Esc: quit", (width - _MARGIN, y), _STATUS_SIZE, MUTED, "midright")
        return np.vstack([frame, footer.pixels()])

    def listen(self, until: float) -> None:
        """Take in keys up to this moment of ``time.monotonic``. Any key ends a pause."""
        while True:
            for event in pygame.event.get():
                self._handle(event)
            if self.closed or time.monotonic() >= until:
                return
            pygame.time.wait(_POLL_MILLISECONDS)

    def _handle(self, event: pygame.event.Event) -> None:
        is_escape = event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        if is_escape or event.type in (pygame.QUIT, pygame.WINDOWCLOSE):
            self.closed = True
        elif event.type == pygame.KEYDOWN:
            self.paused = event.key == pygame.K_p and not self.paused
            self._held.add(event.scancode)
            self._pressed.add(event.scancode)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.scancode)

    def take_keys(self) -> list[Keys]:
        """Each person's keys for this step. The taps since the last step are then forgotten."""
        taken = [
            Keys(self._axis(keys.left, keys.right), self._axis(keys.down, keys.up), keys.button in self._pressed)
            for keys in self._key_sets
        ]
        self._pressed = set()
        return taken

    def _axis(self, negative: int, positive: int) -> int:
        """-1, 0 or 1 from two opposite keys. One that was just pressed counts before one that is held."""
        if (negative in self._pressed) != (positive in self._pressed):
            return 1 if positive in self._pressed else -1
        down = self._pressed | self._held
        return int(positive in down) - int(negative in down)

    def close(self) -> None:
        """Take the window off the screen."""
        if self._window is not None:
            self._window.destroy()
        self._window = None
        self.closed = True
