"""The window of ``decisiongym play``: a task's view, the keys below it, and what people press."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.team import Keys
from decisiongym.viz.canvas import BLUE, FAINT, INK, MUTED, Canvas, pygame

_LINE_HEIGHT, _MARGIN = 22, 20
_POLL_MILLISECONDS = 5


class KeySet(NamedTuple):
    """Scan codes are places on the keyboard, so W, A, S and D stay together in any language."""

    left: int
    right: int
    down: int
    up: int
    button: int
    moves_name: str
    button_name: str


_ARROWS = (pygame.KSCAN_LEFT, pygame.KSCAN_RIGHT, pygame.KSCAN_DOWN, pygame.KSCAN_UP)
_LETTERS = (pygame.KSCAN_A, pygame.KSCAN_D, pygame.KSCAN_S, pygame.KSCAN_W)
# By the number of people, each one's keys.
KEY_SETS = {
    1: [KeySet(*_ARROWS, pygame.KSCAN_SPACE, "arrows", "Space")],
    2: [
        KeySet(*_LETTERS, pygame.KSCAN_SPACE, "W A S D", "Space"),
        KeySet(*_ARROWS, pygame.KSCAN_RETURN, "arrows", "Enter"),
    ],
}


class PlayWindow:
    """Open until ``close``. ``closed`` also turns true when a person asks to stop."""

    def __init__(self, title: str, people: int, button: str | None) -> None:
        pygame.display.init()
        self._title, self._sets, self._button = title, KEY_SETS[people], button
        self._window: pygame.Window | None = None
        self._held: set[int] = set()
        self._pressed: set[int] = set()
        """Since the last step, so that a tap between two steps is not lost."""
        self.closed, self.paused = False, True

    def show(self, frame: np.ndarray, seats: Sequence[int], status: str) -> None:
        """The frame, above each person's keys and a line of ``status``."""
        footer = Canvas(frame.shape[1], _LINE_HEIGHT * (len(seats) + 1) + 14)
        footer.line([(_MARGIN, 1), (footer.width - _MARGIN, 1)], FAINT)
        for line, (seat, keys) in enumerate(zip(seats, self._sets, strict=True)):
            button = f"      {keys.button_name}: {self._button}" if self._button else ""
            footer.text(f"agent_{seat}", (_MARGIN, 18 + _LINE_HEIGHT * line), bold=True)
            footer.text(f"{keys.moves_name}: move{button}", (_MARGIN + 80, 18 + _LINE_HEIGHT * line))
        last = 18 + _LINE_HEIGHT * len(seats)
        footer.text(status, (_MARGIN, last), 13, BLUE if self.paused else INK, width=footer.width - 190)
        footer.text("P: pause      Esc: quit", (footer.width - _MARGIN, last), 13, MUTED, "midright")
        picture = pygame.surfarray.make_surface(np.vstack([frame, footer.pixels()]).swapaxes(0, 1))
        self._window = self._window or pygame.Window(self._title, picture.get_size())
        self._window.get_surface().blit(picture, (0, 0))
        self._window.flip()

    def listen(self, until: float) -> None:
        """Take in keys up to this moment of ``time.monotonic``. Any key ends a pause."""
        while True:
            for event in pygame.event.get():
                self._note(event)
            if self.closed or time.monotonic() >= until:
                return
            pygame.time.wait(_POLL_MILLISECONDS)

    def _note(self, event: pygame.event.Event) -> None:
        if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or (
            event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE
        ):
            self.closed = True
        elif event.type == pygame.KEYDOWN:
            self.paused = event.key == pygame.K_p and not self.paused
            self._held.add(event.scancode)
            self._pressed.add(event.scancode)
        elif event.type == pygame.KEYUP:
            self._held.discard(event.scancode)

    def take_keys(self) -> list[Keys]:
        """What each person says for this step."""
        pressed, down = self._pressed, self._pressed | self._held
        self._pressed = set()

        def axis(less: int, more: int) -> int:
            # Of two opposite keys, the one that was just pressed counts.
            return (more in pressed) - (less in pressed) or (more in down) - (less in down)

        return [
            Keys(axis(keys.left, keys.right), axis(keys.down, keys.up), keys.button in pressed) for keys in self._sets
        ]

    def close(self) -> None:
        """Take the window off the screen."""
        if self._window is not None:
            self._window.destroy()
        self._window, self.closed = None, True
