"""What changes a simulator while partners are trained in it: their rewards, and their teammates' lapses."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.events import Bias
from decisiongym.core.jit.kernels import compiled
from decisiongym.core.simulator import STEP, Buffers, Seating, Simulator, Wrapper
from decisiongym.core.spaces import bounds, by_row
from decisiongym.core.streams import derive_keys, draw, new_streams
from decisiongym.core.team import TeamTask

BURST_CHANCE = 0.02  # In each step.
_LONGEST_BURST = 15


def longest_burst(horizon: int) -> int:
    """Return the most steps that a burst of random actions lasts: 15, or a quarter of a short episode."""
    return max(min(_LONGEST_BURST, horizon // 4), 1)


class BiasRewards(Wrapper):
    """Pays the seats that ``biased`` marks for their own events. Its lanes must all step or all not step in a call."""

    training_only = True
    task: TeamTask

    def __init__(self, inner: Simulator, bias: Bias, biased: np.ndarray) -> None:
        super().__init__(inner)
        self._counter = self.task.event_counter()
        for name in bias:
            if name not in self._counter.names:
                raise InputError(unknown_name("event", name, self._counter.names))
        self._amounts = np.array([bias.get(name, 0) for name in self._counter.names], np.float32)
        self._biased = biased
        self._is_paying = False

    def begin_paying(self) -> None:
        """Pay the bias from the next step on. Until then the wrapper changes nothing."""
        self._counter.count(self.states, self.actions)  # So that the episode's earlier events are not paid.
        self._is_paying = True

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        if operations[0] != STEP or not self._is_paying:
            return after
        earned = by_row(self._counter.count(self.states, self.actions)) @ self._amounts
        return after._replace(reward=after.reward + earned.reshape(self._biased.shape) * self._biased)


class RandomBursts(Wrapper):
    """Now and then takes over the seats that ``erratic`` marks, and plays them at random for some steps.

    Their teammates so learn to cope with a player that does the unexpected. Meanwhile a seat counts as not controlled,
    so that nothing is learned from actions that it did not choose.
    """

    training_only = True

    def __init__(self, inner: Simulator, erratic: np.ndarray, seed: int) -> None:
        super().__init__(inner)
        self.seating = Seating(*(array.copy() for array in inner.seating))
        self._rows = np.flatnonzero(erratic)
        self._steps_left = np.zeros(len(self._rows), np.int64)
        self._streams = new_streams(derive_keys(seed, "bursts", len(self._rows)))
        self.memory = (self._steps_left, self._streams, self.controlled)
        self._longest = longest_burst(self.task.horizon)
        low, high = bounds(self.action_space)
        self._low = low.astype(np.float64)
        is_discrete = self.actions.dtype.kind != "f"
        self._span = (high - self._low) + is_discrete
        self._is_discrete = is_discrete

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        _play_bursts(
            operations.repeat(self.task.seats),
            self._rows,
            self._steps_left,
            self._streams,
            self._longest,
            self._low,
            self._span,
            self._is_discrete,
            self.actions.reshape(self.controlled.size, -1),
            self.controlled.ravel(),
        )
        return self.inner.advance(operations, options)


@compiled
def _play_bursts(
    operations: np.ndarray,
    rows: np.ndarray,
    steps_left: np.ndarray,
    streams: np.ndarray,
    longest: int,
    low: np.ndarray,
    span: np.ndarray,
    is_discrete: bool,
    actions: np.ndarray,
    controlled: np.ndarray,
) -> None:
    """Replace the action of each row that is in a burst, and settle whether it is in one at its next step."""
    for index in range(len(rows)):
        row = rows[index]
        if operations[row] != STEP:
            continue
        if steps_left[index] > 0:
            steps_left[index] -= 1
            for component in range(len(low)):
                value = low[component] + span[component] * draw(streams[index])
                actions[row, component] = np.floor(value) if is_discrete else value
        elif draw(streams[index]) < BURST_CHANCE:
            steps_left[index] = 1 + int(draw(streams[index]) * longest)
        controlled[row] = steps_left[index] == 0
