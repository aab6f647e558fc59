"""The ``record`` wrapper."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from decisiongym.core import registry
from decisiongym.core.demonstrations import SUFFIX, Demonstrations, Episode, default_forms, episode_from_states
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import path_of
from decisiongym.core.io.files import check_writable
from decisiongym.core.options import option
from decisiongym.core.simulator import RESET, SKIP, Buffers, Seeds, Simulator, Snapshot, Wrapper


@dataclass(frozen=True)
class RecordSettings:
    """The settings of the ``record`` wrapper."""

    folder: str | Path = option("demonstrations", "Where the files go. Those already there are kept.")
    forms: tuple[str, ...] | None = option(
        None, "The observation forms to store. None: all of the task's, but `pixels` only if that is the observed form."
    )
    origin: str = option("", "Who played. It is stored for the reader.")


class Record(Wrapper):
    """Writes each episode to a file of demonstrations, in the step that ends it.

    An episode that is cut off by a reset or by ``restore`` is not written.
    """

    Settings = RecordSettings

    def __init__(self, inner: Simulator, settings: RecordSettings) -> None:
        super().__init__(inner)
        if path_of(type(self.task)) in registry.external_tasks.values():
            raise InputError(f"wrapper 'record': {self.task.name} is another library's, and its state cannot be read")
        self._folder = Path(settings.folder).expanduser().absolute()
        self._origin = settings.origin
        self._forms = settings.forms or default_forms(self.task)
        check_writable(self._folder / f"episode{SUFFIX}")
        for form in self._forms:
            if form not in self.task.forms:
                raise InputError(f"wrapper 'record': {unknown_name('observation form', form, self.task.forms)}")
            self.observe(form)  # This compiles the form now, rather than in the middle of a game.
        self._trails: dict[int, list[bytes]] = {}
        """By lane, the bytes of its rows since its reset."""
        self.files: list[Path] = []
        """The files that it has written."""

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        after = self.inner.advance(operations, options)
        rows = self._rows(after.reward)
        ended = after.terminated | after.truncated
        finished = []
        for lane in np.flatnonzero(operations != SKIP).tolist():
            if operations[lane] == RESET:
                self._trails[lane] = []
            if lane not in self._trails:
                continue  # A restore has cut off this episode's beginning.
            self._trails[lane].append(rows[lane].tobytes())
            if ended[lane]:
                finished.append(self._finish_episode(lane, rows.dtype))
        if finished:
            self._write(finished)
        return after

    def _rows(self, rewards: np.ndarray) -> np.ndarray:
        """Return one record for each lane: its state, with the actions and rewards that led to it."""
        parts = {"state": self.states, "actions": self.actions, "rewards": rewards}
        rows = np.zeros(self.lanes, [(name, part.dtype, part.shape[1:]) for name, part in parts.items()])
        for name, part in parts.items():
            rows[name] = part
        return rows

    def _finish_episode(self, lane: int, row_type: np.dtype) -> Episode:
        rows = np.frombuffer(b"".join(self._trails.pop(lane)), row_type)
        steps = rows[1:]  # The first row is the reset's.
        return episode_from_states(
            self.task, rows["state"], steps["actions"], steps["rewards"], self.controlled[lane], self._forms
        )

    def _write(self, episodes: list[Episode]) -> None:
        # The token keeps apart the files of several processes.
        file = self._folder / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}{SUFFIX}"
        Demonstrations.of(self.task, episodes, self._origin).save(file)
        self.files.append(file)

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        with self.new_streams_after(seed):
            self.inner.restore(snapshot)
        self._trails = {}

    def snapshot(self) -> Snapshot:
        return self.inner.snapshot()
