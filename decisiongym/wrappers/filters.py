"""Filters: per-seat summaries of an episode, which run as wrappers or inside an agent."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Memory, NoSettings
from decisiongym.core.errors import InputError
from decisiongym.core.simulator import RESET, STEP, Buffers, Simulator, Wrapper
from decisiongym.core.spaces import allocate, by_row, export
from decisiongym.core.task import Task

_MOST_FEATURES = 2**28


class Filter(ABC):
    """Turns one seat's actions and observations so far into features. A row is one seat of one lane."""

    Settings: ClassVar[type[Any]] = NoSettings
    space: spaces.Box
    """Of the features."""

    def __init__(self, task: Task, observed: spaces.Space, settings: Any) -> None:
        self.task, self.observed, self.settings = task, observed, settings

    def initial_state(self, rows: int) -> Memory:
        """The features of each row, then any other memory that the filter needs."""
        if rows * self.space.shape[0] > _MOST_FEATURES:
            raise InputError(
                f"{type(self).__name__.lower()} has {self.space.shape[0]:,} features here, too many for "
                f"{rows:,} lanes (the limit is {_MOST_FEATURES:,} in all). Use fewer lanes"
            )
        return np.zeros((rows, *self.space.shape), np.float32), np.zeros(rows, np.int64)

    @abstractmethod
    def update(
        self, memory: Memory, operations: np.ndarray, action: np.ndarray, reward: np.ndarray, observation: np.ndarray
    ) -> None:
        """Bring ``memory`` up to date, in place, for the rows that stepped or were reset."""

    def count_steps(self, memory: Memory, stepped: np.ndarray, reset: np.ndarray) -> None:
        """Keep the share of the horizon that is left in the last feature."""
        features, steps = memory[:2]
        steps += stepped
        steps[reset] = 0
        features[:, -1] = np.maximum(1 - steps / self.task.horizon, 0)


class Filtered(Wrapper):
    """A simulator that observes a filter's features."""

    def __init__(self, inner: Simulator, summary: Filter) -> None:
        super().__init__(inner)
        self.filter, self.observation_space = summary, summary.space
        self.memory = summary.initial_state(self.lanes * self.task.seats)

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        rows = map(by_row, (self.actions, after.reward, after.observation))
        self.filter.update(self.memory, np.repeat(operations, self.task.seats), *rows)
        return after._replace(observation=self.memory[0].reshape(self.lanes, self.task.seats, -1))


class FilterChain:
    """Filters one after another inside an agent, with the last action and reward that they need."""

    def __init__(self, task: Task, filters: Sequence[tuple[type[Filter], Any]]) -> None:
        self._task, space = task, task.observation_space
        self._filters: list[tuple[Filter, slice]] = []
        self.arrays = 3
        """How many arrays of an agent's memory are the chain's."""
        for kind, settings in filters:
            summary = kind(task, space, settings)
            own = slice(self.arrays, self.arrays + len(summary.initial_state(0)))
            self._filters.append((summary, own))
            space, self.arrays = summary.space, own.stop

    def initial_state(self, lanes: int) -> Memory:
        """Whether each lane has acted, its last action and reward, then each filter's memory."""
        rewards = allocate(self._task.reward_space, lanes) if self._task.reward_space else np.zeros(lanes)
        own = [array for summary, _ in self._filters for array in summary.initial_state(lanes)]
        return np.zeros(lanes, bool), allocate(self._task.action_space, lanes), rewards, *own

    def observe(self, memory: Memory, observation: np.ndarray, episode_start: np.ndarray) -> Any:
        """Update ``memory`` in place, and return the last filter's features."""
        has_acted, action, reward = memory[:3]
        operations = np.where(episode_start | ~has_acted, RESET, STEP)
        for summary, own in self._filters:
            summary.update(memory[own], operations, action, reward, observation)
            observation = memory[own][0]
        return export(observation)

    def note_action(self, memory: Memory, action: np.ndarray) -> None:
        """Remember the action, in place. Its reward is 0 until ``with_reward`` says otherwise."""
        memory[0][...], memory[1][...], memory[2][...] = True, action, 0

    def with_reward(self, memory: Memory, reward: Any) -> Memory:
        """The memory with the last action's reward."""
        return *memory[:2], np.array(reward, memory[2].dtype).reshape(memory[2].shape), *memory[3:]
