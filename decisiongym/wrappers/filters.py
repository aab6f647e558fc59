"""Filters: per-seat summaries of an episode, which run as wrappers or inside an agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.guards import require_within
from decisiongym.core.simulator import RESET, STEP, Buffers, Simulator, Wrapper
from decisiongym.core.spaces import allocate, bounds, by_row, export
from decisiongym.core.task import Task

_MOST_FEATURES = 2**28


class Filter(ABC):
    """Turns one seat's actions and observations so far into features. A row is one seat of one lane.

    A subclass sets ``space`` and defines ``update``.

    Args:
        task: The task that is played.
        observed: The space of the observations that it is given.
        settings: An instance of its ``Settings``.
    """

    Settings: ClassVar[type[Any]] = NoSettings
    """A frozen dataclass, which its entry in ``wrap`` is checked against."""
    space: spaces.Box
    """The space of the features."""

    def __init__(self, task: Task, observed: spaces.Space, settings: object) -> None:
        self.task = task
        self.observed = observed
        self.settings = settings

    def initial_state(self, rows: int) -> Memory:
        """Return each row's features and its count of steps. A subclass may add arrays after these two."""
        if rows * self.space.shape[0] > _MOST_FEATURES:
            raise InputError(
                f"{type(self).__name__.lower()} has {self.space.shape[0]:,} features here, too many for "
                f"{rows:,} lanes (the limit is {_MOST_FEATURES:,} in all). Use fewer lanes"
            )
        features = np.zeros((rows, *self.space.shape), np.float32)
        steps = np.zeros(rows, np.int64)
        return features, steps

    @abstractmethod
    def update(
        self, memory: Memory, operations: np.ndarray, action: np.ndarray, reward: np.ndarray, observation: np.ndarray
    ) -> None:
        """Bring ``memory`` up to date, in place, for the rows whose operation is ``STEP`` or ``RESET``."""

    def guard_memory(self, memory: Memory) -> None:
        """Raise an ``InputError`` for memory of the right layout that ``update`` could not safely read."""
        return

    def count_steps(self, memory: Memory, stepped: np.ndarray, reset: np.ndarray) -> None:
        """Count each row's steps, and keep the share of the horizon that is left in its last feature."""
        features, steps = memory[:2]
        steps += stepped
        steps[reset] = 0
        features[:, -1] = np.maximum(1 - steps / self.task.horizon, 0)


def features_of(memory: Memory) -> np.ndarray:
    """Return the features in a filter's memory."""
    return memory[0]


class Filtered(Wrapper):
    """A simulator whose observations are a filter's features."""

    def __init__(self, inner: Simulator, summary: Filter) -> None:
        super().__init__(inner)
        self.filter = summary
        self.observation_space = summary.space
        self.memory = summary.initial_state(self.lanes * self.task.seats)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        seats = self.task.seats
        self.filter.update(
            self.memory, operations.repeat(seats), by_row(self.actions), by_row(after.reward), by_row(after.observation)
        )
        return after._replace(observation=features_of(self.memory).reshape(self.lanes, seats, -1))


class _LastStep(NamedTuple):
    """The arrays with which a ``FilterChain``'s memory begins."""

    has_acted: np.ndarray
    action: np.ndarray
    reward: np.ndarray


_LAST_STEP_ARRAYS = len(_LastStep._fields)


def _last_step(memory: Memory) -> _LastStep:
    return _LastStep._make(memory[:_LAST_STEP_ARRAYS])


class FilterChain:
    """Filters one after another inside an agent, with the last action and reward that they need.

    Args:
        task: The task that is played.
        filters: Each filter's class and settings, innermost first.
    """

    def __init__(self, task: Task, filters: Sequence[tuple[type[Filter], object]]) -> None:
        self._task = task
        self._filters: list[tuple[Filter, slice]] = []
        """Each filter, with the part of the memory that is its own."""
        self.arrays = _LAST_STEP_ARRAYS
        """How many arrays of an agent's memory are the chain's."""
        space = task.observation_space
        for kind, settings in filters:
            summary = kind(task, space, settings)
            part = slice(self.arrays, self.arrays + len(summary.initial_state(0)))
            self._filters.append((summary, part))
            self.arrays = part.stop
            space = summary.space
        self.space = space
        """The space of the last filter's features, or without filters the task's own."""

    def initial_state(self, lanes: int) -> Memory:
        """Return whether each lane has acted, its last action and reward, and then each filter's memory."""
        reward_space = self._task.reward_space
        last_step = _LastStep(
            has_acted=np.zeros(lanes, bool),
            action=allocate(self._task.action_space, lanes),
            reward=np.zeros(lanes) if reward_space is None else allocate(reward_space, lanes),
        )
        memory: Memory = tuple(last_step)
        for summary, _ in self._filters:
            memory += summary.initial_state(lanes)
        return memory

    def guard_memory(self, memory: Memory) -> None:
        """Raise an ``InputError`` for memory of the right layout that the filters could not safely read."""
        last = _last_step(memory)
        space = self._task.action_space
        if self._filters and not isinstance(space, spaces.Box):
            low, high = bounds(space)
            require_within(last.action[last.has_acted].reshape(-1, len(low)), low, high, "last actions")
        for summary, part in self._filters:
            summary.guard_memory(memory[part])

    def observe(self, memory: Memory, observation: np.ndarray, episode_start: np.ndarray) -> Any:
        """Update ``memory`` in place, and return the last filter's features, or with no filters the observation."""
        last = _last_step(memory)
        operations = np.where(episode_start | ~last.has_acted, RESET, STEP)
        for summary, part in self._filters:
            summary.update(memory[part], operations, last.action, last.reward, observation)
            observation = features_of(memory[part])
        return export(observation)

    def note_action(self, memory: Memory, action: np.ndarray) -> None:
        """Remember the action, in place. Its reward is 0 until ``with_reward`` says otherwise."""
        last = _last_step(memory)
        last.has_acted[...] = True
        last.action[...] = action
        last.reward[...] = 0

    def with_reward(self, memory: Memory, reward: np.ndarray | float) -> Memory:
        """Return the memory with the last action's reward."""
        last = _last_step(memory)
        rewards = np.array(reward, last.reward.dtype).reshape(last.reward.shape)
        return last._replace(reward=rewards) + tuple(memory[_LAST_STEP_ARRAYS:])
