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
    """A check does not apply to a task, and is skipped. The message says why."""


class Case:
    """A task, with the wrappers to check it behind."""

    def __init__(self, env_id: str | Task, options: dict[str, Any]) -> None:
        self.wrap = options.get("wrap", ())
        self.options = {name: value for name, value in options.items() if name != "wrap"}
        self.task = lookup.make_task(env_id, **self.options)

    def make(self, **arguments: Any) -> Any:
        """Build a Gymnasium environment."""
        return constructors.make(self._for_one_seat(), wrap=self.wrap, **arguments)

    def make_vec(self, lanes: int, **arguments: Any) -> Any:
        """Build a Gymnasium vector environment."""
        return constructors.make_vec(self._for_one_seat(), lanes, wrap=self.wrap, **arguments)

    def make_sb3(self, lanes: int) -> Any:
        """Build a Stable-Baselines3 vector environment."""
        self.need_sb3()
        return constructors.make_sb3(self._for_one_seat(), lanes, wrap=self.wrap)

    def _for_one_seat(self) -> Task:
        """The task, if the user has one seat in it, as Gymnasium's interface needs."""
        task = self.task
        if isinstance(task, TeamTask):
            has_opponents = task.team_size < task.seats
            if has_opponents or task.options.num_controlled not in (None, 1):
                raise NotApplicableError("the user has several seats")
        return task

    def need_sb3(self) -> None:
        """Skip the check unless Stable-Baselines3 is installed, and takes the task's reward."""
        if self.task.reward_space is not None:
            raise NotApplicableError("Stable-Baselines3 takes no vector reward")
        if not find_spec("stable_baselines3"):
            raise NotApplicableError("Stable-Baselines3 is not installed")

    def need_id(self) -> str:
        """The task's id. Skip the check if it has none, or if there are wrappers to check."""
        if self.task.name not in registry.environments or self.wrap:
            raise NotApplicableError("it checks a registered id, without wrappers")
        self._for_one_seat()
        return self.task.name

    def need_view(self) -> None:
        """Skip the check unless the task has a view, and there are no wrappers to check."""
        if not self.task.has_view or self.wrap:
            raise NotApplicableError("it checks a view, without wrappers")


def windows_are_unseen() -> bool:
    """Whether a window can be opened without appearing on anyone's screen."""
    return os.environ.get("SDL_VIDEODRIVER") in ("dummy", "offscreen")


def need_unseen_windows() -> None:
    """Skip the check if a window would appear on someone's screen."""
    if not windows_are_unseen():
        raise NotApplicableError("it would open a window: set SDL_VIDEODRIVER=dummy")


def expect(holds: object, otherwise: str) -> None:
    """Fail with the message ``otherwise`` unless the condition holds. ``python -O`` would remove an ``assert``."""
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
    """Random actions from the environment's space, which are the same for the same seed."""
    env.action_space.seed(seed)
    return [env.action_space.sample() for _ in range(count)]


def play(env: Any, actions: Sequence[Any]) -> list[Any]:
    """Everything that a single environment returns, with a reset after each episode."""
    results = []
    for action in actions:
        result = env.step(action)
        results.append(result)
        if has_ended(result):
            results.append(env.reset())
    return results


def has_ended(step_result: tuple[Any, ...]) -> Any:
    """Whether what Gymnasium's ``step`` returned is an episode's end: one truth value, or one for each lane."""
    _, _, terminated, truncated, _ = step_result
    return terminated | truncated


def plain(value: object) -> Any:
    """The value in lists and Python numbers, which compare whatever their NumPy types. NaN becomes None."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return _plain_array(np.asarray(value))
    is_nan = value != value
    return None if is_nan else value


def _plain_array(array: np.ndarray) -> Any:
    if array.dtype.names:  # By field, since the padding between fields differs from copy to copy.
        return {name: plain(array[name]) for name in array.dtype.names}
    has_nan = array.dtype.kind == "f" and np.isnan(array).any()
    if has_nan or array.dtype == object:
        return plain(array.tolist())
    return array.tolist()
