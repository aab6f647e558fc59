"""A team's simulator for libraries that know only one seat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import Buffers, Simulator, Snapshot
from decisiongym.core.spaces import allocate, by_row


class SeatRows(Simulator):
    """Each of a game's controlled seats is a lane of its own, and a game's lanes lie side by side."""

    def __init__(self, inner: Simulator, rows: int) -> None:
        self.inner, self.task, self.lanes, self._rows = inner, inner.task, inner.lanes * rows, rows
        self.observation_space, self.action_space = inner.observation_space, inner.action_space
        self.actions = allocate(self.action_space, self.lanes, 1).astype(inner.actions.dtype)
        self.seating, self._games = inner.seating, np.arange(inner.lanes).repeat(rows)
        self._split = getattr(self.task, "seat_info_fields", ())

    @property
    def states(self) -> np.ndarray:  # type: ignore[override]
        """A copy of each row's game."""
        return self.inner.states[self._games]

    def _own(self) -> np.ndarray:
        """Each lane's row among the games' seats."""
        return self._games * self.task.seats + self.inner.seating.order[:, : self._rows].reshape(-1)

    def _pick(self, batch: np.ndarray) -> np.ndarray:
        return by_row(batch).take(self._own(), axis=0)[:, None]

    def _by_game(self, values: np.ndarray) -> np.ndarray:
        if self._rows > 1 and (values != values[:: self._rows].repeat(self._rows)).any():
            raise InputError(f"each {self._rows} neighbouring rows share a game, so they can only be reset together")
        return values[:: self._rows]

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        by_row(self.inner.actions)[self._own()] = self.actions[:, 0]
        after = self.inner.advance(self._by_game(operations), options)
        own = self._games, self.inner.seating.order[:, : self._rows].reshape(-1)
        info = {name: values[own if name in self._split else self._games] for name, values in after.info.items()}
        ends = after.terminated.take(self._games), after.truncated.take(self._games)
        return Buffers(self._pick(after.observation), self._pick(after.reward), *ends, info)

    def observe(self, form: str) -> np.ndarray:
        return self._pick(self.inner.observe(form))

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        if options and options.get("num_controlled", self._rows) != self._rows:
            raise InputError(f"num_controlled is fixed at {self._rows} here")
        self.inner.check_options(self._by_game(chosen), options)

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        every = np.zeros(self.lanes, np.uint64)
        every[chosen] = keys
        self.inner.reseed(every[:: self._rows][chosen[:: self._rows]], chosen[:: self._rows])

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self.inner.restore(snapshot)
