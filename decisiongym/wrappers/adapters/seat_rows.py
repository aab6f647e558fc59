"""A simulator with several seats, for libraries that know only one."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import Buffers, Seeds, Simulator, Snapshot
from decisiongym.core.spaces import allocate, by_row
from decisiongym.core.team import TeamTask


class SeatRows(Simulator):
    """Shows each controlled seat as a lane of its own, called a row. The inner simulator's lanes are the games.

    Each game has ``rows`` rows, which lie side by side.
    """

    def __init__(self, inner: Simulator, rows: int) -> None:
        self.inner = inner
        self.task = inner.task
        self.lanes = inner.lanes * rows
        self.observation_space = inner.observation_space
        self.action_space = inner.action_space
        self.actions = allocate(self.action_space, self.lanes, 1).astype(inner.actions.dtype)
        self.seating = inner.seating
        self._rows_per_game = rows
        self._games = np.arange(inner.lanes).repeat(rows)
        """The game of each row."""
        self._seat_info_fields = self.task.seat_info_fields if isinstance(self.task, TeamTask) else ()

    @property
    def states(self) -> np.ndarray:  # type: ignore[override]
        """A copy of the state of each row's game."""
        return self.inner.states[self._games]

    def _seats(self) -> np.ndarray:
        """Return the seat of each row, which may change at a reset."""
        return self.inner.seating.order[:, : self._rows_per_game].reshape(-1)

    def _inner_rows(self) -> np.ndarray:
        """Return each row's index into ``by_row`` of an inner array."""
        return self._games * self.task.seats + self._seats()

    def _by_game(self, values: np.ndarray) -> np.ndarray:
        """Return one value for each game, from values for the rows that agree within each game."""
        step = self._rows_per_game
        if step > 1 and (values != values[::step].repeat(step)).any():
            raise InputError(f"each {step} neighbouring rows share a game, so they can only be reset together")
        return values[::step]

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        by_row(self.inner.actions)[self._inner_rows()] = self.actions[:, 0]
        after = self.inner.advance(self._by_game(operations), options)
        inner_rows = self._inner_rows()
        info = {}
        for name, values in after.info.items():
            info[name] = values[self._games, self._seats()] if name in self._seat_info_fields else values[self._games]
        return Buffers(
            observation=_take_rows(after.observation, inner_rows),
            reward=_take_rows(after.reward, inner_rows),
            terminated=after.terminated.take(self._games),
            truncated=after.truncated.take(self._games),
            info=info,
        )

    def observe(self, form: str) -> np.ndarray:
        return _take_rows(self.inner.observe(form), self._inner_rows())

    def action_masks(self) -> np.ndarray | None:
        masks = self.inner.action_masks()
        return None if masks is None else _take_rows(masks, self._inner_rows())

    def check_options(self, chosen: np.ndarray, options: Mapping[str, Any] | None) -> None:
        if options and options.get("num_controlled", self._rows_per_game) != self._rows_per_game:
            raise InputError(f"num_controlled is fixed at {self._rows_per_game} here")
        self.inner.check_options(self._by_game(chosen), options)

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.reseed(*self._keys_by_game(keys, chosen))

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self.inner.rekey(*self._keys_by_game(keys, chosen))

    def _keys_by_game(self, keys: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give each chosen game the key of its first row."""
        key_by_row = np.zeros(self.lanes, np.uint64)
        key_by_row[chosen] = keys
        first_rows = slice(None, None, self._rows_per_game)
        chosen_games = chosen[first_rows]
        return key_by_row[first_rows][chosen_games], chosen_games

    def unseeded(self) -> np.ndarray:
        return self.inner.unseeded()[self._games]

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot()

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        with self.new_streams_after(seed):
            self.inner.restore(snapshot)


def _take_rows(batch: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pick rows out of a batch of (games, seats, ...), as a batch of (rows, 1, ...)."""
    return by_row(batch).take(rows, axis=0)[:, None]
