"""People take seats by keyboard. pygame loads only once a game is checked or played."""

import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import TYPE_CHECKING

import numpy as np

from decisiongym.core.agent import Predictor
from decisiongym.core.demonstrations import SUFFIX, read_demonstrations
from decisiongym.core.errors import InputError
from decisiongym.core.limits import MOST_COUNT
from decisiongym.core.simulator import STEP
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.record import Record, RecordSettings
from decisiongym.wrappers.rendering import Rendered
from decisiongym.wrappers.stack import make_simulator

if TYPE_CHECKING:
    from decisiongym.experiments.play_window import PlayWindow

_EPISODES_PER_PARTNER = MOST_COUNT  # So many that the partner is never replaced.
_OUTCOME_SECONDS = 1.0  # An episode's last frame stays this long, whatever is pressed.
_PAUSED_SECONDS = 0.1  # Between redraws of a paused game.


@dataclass
class PlaySession:
    """What came of a session at the keyboard."""

    returns: list[float] = field(default_factory=list)
    """The first person's return in each finished episode."""
    files: list[Path] = field(default_factory=list)
    """The demonstrations that were written."""
    interrupted: bool = False
    """Whether Ctrl-C ended it."""


def check_playable(task: Task, people: int, with_partner: bool, folder: Path | None) -> TeamTask:
    """Refuse what would fail later, before anyone has played or a partner has learned. Returns the task.

    Raises:
        InputError: The task has no keys, too few seats or a seat that nobody plays; the folder holds demonstrations
            of another task; or there is no display.
    """
    from decisiongym.viz.window import has_screen

    if not isinstance(task, TeamTask) or type(task).action_for_keys is TeamTask.action_for_keys:
        raise InputError(f"{task.name} cannot be played by keyboard")
    if task.team_size != task.seats and task.given_opponents is None:
        raise InputError(f"nobody would play {task.seat_names[-1]}: name its agent in the option opponents")
    seats_needed = people + 1 if with_partner else people
    if seats_needed > task.team_size:
        raise InputError(f"{task.name} has {task.team_size} seats, so {people} people leave none for a partner")
    if folder is not None:
        _check_earlier_demonstrations(folder, task)
    if not has_screen():
        raise InputError("there is no display to open a window on")
    return task


def _check_earlier_demonstrations(folder: Path, task: Task) -> None:
    earlier = sorted(folder.glob(f"[!.]*{SUFFIX}"))
    if not earlier:
        return
    try:
        read_demonstrations(earlier[0], task)
    except InputError as error:
        raise InputError(f"{error}. Record into another folder") from None


def play(
    task: TeamTask,
    people: int = 1,
    partner: Predictor | None = None,
    folder: Path | None = None,
    episodes: int | None = None,
    fps: float | None = None,
    seed: int | None = None,
) -> PlaySession:
    """Let people play in a window.

    Args:
        task: A task that defines ``action_for_keys``.
        people: How many share the keyboard: 1 or 2.
        partner: Takes the other seats, and keeps its memory throughout. By default, one of the task's own does.
        folder: Where each episode is written as it ends. None records nothing.
        episodes: How many to play. By default, play goes on until the window is closed.
        fps: Steps a second. By default, the task's.
        seed: Seeds the first episode.

    Raises:
        InputError: See ``check_playable``.
    """
    from decisiongym.experiments.play_window import PlayWindow

    check_playable(task, people, partner is not None, folder)
    task = _with_seats_for(people, partner, task)
    simulator = make_simulator(task)
    session = PlaySession()
    if folder is not None:
        simulator = Record(simulator, RecordSettings(folder, origin="people, through decisiongym play"))
        session.files = simulator.files
    window = PlayWindow(task.name, people, task.button)
    game = _Game(task, Rendered(simulator, "rgb_array"), window, 1 / (fps or task.frames_per_second), session)
    with _closing_on_interrupt(window, session):
        game.run(episodes, seed)
    return session


def _with_seats_for(people: int, partner: Predictor | None, task: TeamTask) -> TeamTask:
    """The task with one controlled seat for each person, and partners in the others."""
    if people == task.team_size:
        return task.replace(partners=None, num_controlled=None)
    return task.replace(
        partners=(task.options.partners or "default") if partner is None else [partner],
        num_controlled=people,
        seat=task.options.seat or 0,
        episodes_per_partner=_EPISODES_PER_PARTNER,
    )


@dataclass
class _Game:
    """The loop that shows a simulator of one lane in the window, and steps it with the people's keys."""

    task: TeamTask
    simulator: Rendered
    window: "PlayWindow"
    step_seconds: float
    session: PlaySession

    def run(self, episodes: int | None, seed: int | None) -> None:
        """Play until the window is closed or the episodes are over."""
        returns = self.session.returns
        self.simulator.reset(seed=seed)
        while True:
            episode_return = self._play_episode()
            if episode_return is None:
                return
            returns.append(episode_return)
            self._show(f"Episode {len(returns)} earned {episode_return:.4g}")
            self.window.listen(time.monotonic() + _OUTCOME_SECONDS)
            if self.window.closed or len(returns) == episodes:
                return
            self.simulator.reset()

    def _play_episode(self) -> float | None:
        """The first person's return, or None if the window was closed before the end."""
        window = self.window
        window.paused = True
        episode_return = 0.0
        due = time.monotonic()
        while True:
            self._show(self._status())
            if window.paused:
                window.take_keys()  # What was pressed before the pause is no move.
            interval = _PAUSED_SECONDS if window.paused else self.step_seconds
            # A slow step delays the next, rather than being made up for by a burst.
            due = max(due + interval, time.monotonic())
            window.listen(due)
            if window.closed:
                return None
            if window.paused:
                continue
            reward, ended = self._step()
            episode_return += reward
            if ended:
                return episode_return

    def _step(self) -> tuple[float, bool]:
        """Play the people's keys. Returns the first person's reward, and whether the episode has ended."""
        simulator = self.simulator
        seats = self._peoples_seats()
        for seat, keys in zip(seats, self.window.take_keys(), strict=True):
            simulator.actions[0, seat] = self.task.action_for_keys(keys, simulator.states[0], seat)
        after = simulator.advance(np.full(1, STEP, np.uint8))
        reward = float(after.reward[0, seats[0]].sum())  # A vector's objectives are summed, as in a rollout.
        return reward, bool(after.terminated[0] or after.truncated[0])

    def _peoples_seats(self) -> list[int]:
        people = self.simulator.controlled[0].sum()
        return self.simulator.seating.order[0, :people].tolist()

    def _status(self) -> str:
        status = f"Episode {len(self.session.returns) + 1}"
        if self.window.paused:
            status += ": press any key to play"
        if self.session.files:
            status += f"   ({len(self.session.files)} recorded)"
        return status

    def _show(self, status: str) -> None:
        self.window.show(self.simulator.frame(), self._peoples_seats(), status)


@contextmanager
def _closing_on_interrupt(window: "PlayWindow", session: PlaySession) -> Iterator[None]:
    """Ctrl-C only asks the loop to stop, so that it cannot fall between an episode's end and its file."""

    def stop(signal_number: int, frame: FrameType | None) -> None:
        window.closed = True
        session.interrupted = True

    previous_handler = signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        window.close()
