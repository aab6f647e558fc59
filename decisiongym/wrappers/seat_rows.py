"""A team's simulator for libraries that know only one seat."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import RESET, Buffers, Simulator, Snapshot
from decisiongym.core.spaces import allocate


class SeatRows(Simulator):
    """Each of a game's controlled seats is a lane of its own, and a game's lanes lie side by side."""

    def __init__(self, inner: Simulator, rows: int) -> None:
        self.inner, self.task, self.lanes, self._rows = inner, inner.task, inner.lanes * rows, rows
        self.observation_space, self.action_space = inner.observation_space, inner.action_space
        self.actions = allocate(self.action_space, self.lanes, 1).astype(inner.actions.dtype)
        self._games = np.arange(inner.lanes).repeat(rows)
        self._split = getattr(self.task, "seat_info_fields", ())

    @property
    def states(self) -> np.ndarray:  # type: ignore[override]
        """A copy of each row's game."""
        return self.inner.states[self._games]

    def _own(self) -> tuple[np.ndarray, np.ndarray]:
        return self._games, self.inner.seating.order[:, : self._rows].reshape(-1)

    def _by_game(self, values: np.ndarray) -> np.ndarray:
        if self._rows > 1 and (values != values[:: self._rows].repeat(self._rows)).any():
            raise InputError(f"each {self._rows} neighbouring rows share a game, so they can only be reset together")
        return values[:: self._rows]

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        operations, own = self._by_game(operations), self._own()
        self.inner.actions[own] = self.actions[:, 0]
        after = self.inner.advance(operations, options)
        if (operations == RESET).any():
            own = self._own()
        info = {name: values[own if name in self._split else self._games] for name, values in after.info.items()}
        ends = after.terminated[self._games], after.truncated[self._games]
        return Buffers(after.observation[own][:, None], after.reward[own][:, None], *ends, info)

    def observe(self, form: str) -> np.ndarray:
        return self.inner.observe(form)[self._own()][:, None]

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
