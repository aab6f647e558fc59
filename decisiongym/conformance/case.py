"""What a check is given, and what the checks share."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import numpy as np

from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters import constructors


class NotApplicableError(Exception):
    """Why a check is skipped."""


class Case:
    """A task, with the wrappers to check it behind."""

    def __init__(self, env_id: str | Task, options: dict[str, Any]) -> None:
        self.wrap = options.get("wrap", ())
        self.options = {name: value for name, value in options.items() if name != "wrap"}
        self.task = lookup.make_task(env_id, **self.options)

    def make(self, **more: Any) -> Any:
        """A Gymnasium environment."""
        return constructors.make(self._for_one_seat(), wrap=self.wrap, **more)

    def make_vec(self, lanes: int, **more: Any) -> Any:
        """A Gymnasium vector environment."""
        return constructors.make_vec(self._for_one_seat(), lanes, wrap=self.wrap, **more)

    def make_sb3(self, lanes: int) -> Any:
        """A Stable-Baselines3 one."""
        self.need_sb3()
        return constructors.make_sb3(self._for_one_seat(), lanes, wrap=self.wrap)

    def _for_one_seat(self) -> Task:
        task = self.task
        if isinstance(task, TeamTask) and (task.team_size < task.seats or task.options.num_controlled not in (None, 1)):
            raise NotApplicableError("the user has several seats")
        return task

    def need_sb3(self) -> None:
        """Skip without it."""
        if not find_spec("stable_baselines3"):
            raise NotApplicableError("Stable-Baselines3 is not installed")

    def need_id(self) -> str:
        """Skip unless the task is registered, and there are no wrappers to check."""
        if self.task.name not in registry.environments or self.wrap:
            raise NotApplicableError("it checks a registered id, without wrappers")
        self._for_one_seat()
        return self.task.name

    def need_view(self) -> None:
        """Skip unless the task has one, and there are no wrappers to check."""
        if not self.task.has_view or self.wrap:
            raise NotApplicableError("it checks a view, without wrappers")


def windows_are_unseen() -> bool:
    """Whether a window can be opened without appearing on anyone's screen."""
    return os.environ.get("SDL_VIDEODRIVER") in ("dummy", "offscreen")


def need_unseen_windows() -> None:
    """Skip otherwise."""
    if not windows_are_unseen():
        raise NotApplicableError("it would open a window: set SDL_VIDEODRIVER=dummy")


def expect(holds: Any, otherwise: str) -> None:
    """Unlike ``assert``, it also works under ``python -O``."""
    if not holds:
        raise AssertionError(otherwise)


@contextmanager
def refused(what: str, naming: str = "", kind: type[Exception] = InputError) -> Iterator[None]:
    """The block must raise an error with ``naming`` in its message."""
    try:
        yield
    except kind as error:
        expect(naming in str(error), f"the error for {what} does not say {naming!r}: {error}")
    else:
        raise AssertionError(f"{what} was not refused")


def actions_for(env: Any, count: int, seed: int = 0) -> list[Any]:
    """Random ones."""
    env.action_space.seed(seed)
    return [env.action_space.sample() for _ in range(count)]


def play(env: Any, actions: Sequence[Any]) -> list[Any]:
    """Everything that a single environment returns, with a reset after each episode."""
    seen = []
    for action in actions:
        seen.append(env.step(action))
        if seen[-1][2] or seen[-1][3]:
            seen.append(env.reset())
    return seen


def plain(value: Any) -> Any:
    """Lists and Python numbers, which compare whatever their NumPy types. NaN becomes None, to equal itself."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.names:  # By field, since the padding between fields differs from copy to copy.
            record: Any = value
            return {name: plain(record[name]) for name in value.dtype.names}
        unusual = value.dtype == object or (value.dtype.kind == "f" and np.isnan(value).any())
        return plain(value.tolist()) if unusual else value.tolist()
    return None if value != value else value
