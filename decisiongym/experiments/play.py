"""People take seats by keyboard."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.demonstrations import SUFFIX, read_demonstrations
from decisiongym.core.errors import InputError
from decisiongym.core.simulator import STEP
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.record import Record, RecordSettings
from decisiongym.wrappers.rendering import Rendered
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from decisiongym.experiments.play_window import PlayWindow

_FOR_EVER = 2**31 - 1  # Episodes with one partner.
_OUTCOME_SECONDS = 1.0  # An episode's last frame stays this long, whatever is pressed.
_PAUSED_SECONDS = 0.1  # Between redraws of a paused game.


@dataclass
class PlaySession:
    """What came of it."""

    returns: list[float] = field(default_factory=list)
    """Of the finished episodes."""
    files: list[Path] = field(default_factory=list)
    interrupted: bool = False


def check_playable(task: Task, people: int, with_partner: bool, folder: Path | None) -> None:
    """Refuse what would fail later, before anyone has played or a partner has learned."""
    from decisiongym.viz.canvas import has_screen

    if not isinstance(task, TeamTask) or type(task).action_for_keys is TeamTask.action_for_keys:
        raise InputError(f"{task.name} cannot be played by keyboard")
    if task.team_size != task.seats:
        raise InputError(f"nobody would play {task.seat_names[-1]}")
    if people + with_partner > task.team_size:
        raise InputError(f"{task.name} has {task.team_size} seats, so {people} people leave none for a partner")
    if folder is not None and (earlier := sorted(folder.glob(f"[!.]*{SUFFIX}"))):
        try:
            read_demonstrations(earlier[0], task)
        except InputError as error:
            raise InputError(f"{error}. Record into another folder") from None
    if not has_screen():
        raise InputError("there is no display to open a window on")


def play(
    task: TeamTask,
    people: int = 1,
    partner: Any = None,
    folder: Path | None = None,
    episodes: int | None = None,
    fps: float | None = None,
    seed: int | None = None,
) -> PlaySession:
    """Play until the window is closed or ``episodes`` are over. Each is written to ``folder`` as it ends.

    The partner is kept throughout, with its memory. Without one, the task's own fill the other seats.
    """
    from decisiongym.experiments.play_window import PlayWindow

    check_playable(task, people, partner is not None, folder)
    simulator, sitting = make_simulator(_seated(task, people, partner)), PlaySession()
    if folder is not None:
        simulator = Record(simulator, RecordSettings(folder, origin="people, through decisiongym play"))
        sitting.files = simulator.files
    screen, window = Rendered(simulator, "rgb_array"), PlayWindow(task.name, people, task.button)
    with _closing_on_interrupt(window, sitting):
        screen.reset(seed=seed)
        while (earned := _episode(screen, window, 1 / (fps or task.frames_per_second), sitting)) is not None:
            sitting.returns.append(earned)
            window.show(screen.frame(), _seats(screen), f"Episode {len(sitting.returns)} earned {earned:.4g}")
            window.listen(time.monotonic() + _OUTCOME_SECONDS)
            if window.closed or len(sitting.returns) == episodes:
                break
            screen.reset()
    return sitting


def _seated(task: TeamTask, people: int, partner: Any) -> TeamTask:
    if people == task.team_size:
        return task.replace(partners=None, num_controlled=None)
    partners = [partner] if partner is not None else task.options.partners or "default"
    seat = task.options.seat or 0
    return task.replace(partners=partners, num_controlled=people, seat=seat, episodes_per_partner=_FOR_EVER)


def _seats(screen: Rendered) -> list[int]:
    return screen.seating.order[0, : screen.controlled[0].sum()].tolist()


def _episode(screen: Rendered, window: "PlayWindow", period: float, sitting: PlaySession) -> float | None:
    """The first person's return, or None if the window was closed before the end."""
    task, seats, earned, due = screen.task, _seats(screen), 0.0, time.monotonic()
    assert isinstance(task, TeamTask)
    name = f"Episode {len(sitting.returns) + 1}"
    kept = f"   ({len(sitting.files)} recorded)" if sitting.files else ""
    window.paused = True
    while True:
        window.show(screen.frame(), seats, f"{name}: press any key to play{kept}" if window.paused else name + kept)
        if window.paused:
            window.take_keys()
        # A slow step delays the next, rather than being made up for by a burst.
        due = max(due + (_PAUSED_SECONDS if window.paused else period), time.monotonic())
        window.listen(due)
        if window.closed:
            return None
        if window.paused:
            continue
        for seat, keys in zip(seats, window.take_keys(), strict=True):
            screen.actions[0, seat] = task.action_for_keys(keys, screen.states[0], seat)
        after = screen.advance(np.full(1, STEP, np.uint8))
        earned += float(after.reward[0, seats[0]])
        if after.terminated[0] or after.truncated[0]:
            return earned


@contextmanager
def _closing_on_interrupt(window: "PlayWindow", sitting: PlaySession) -> Iterator[None]:
    """Ctrl-C only asks the loop to stop, so that it cannot fall between an episode's end and its file."""

    def stop(*_: Any) -> None:
        window.closed = sitting.interrupted = True

    before = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        window.close()
