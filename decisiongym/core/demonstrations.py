"""Recorded episodes, and the file that holds them."""

import dataclasses
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from decisiongym.core.engine import Engine
from decisiongym.core.errors import InputError, listed
from decisiongym.core.io import archive
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath, locate
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.records import check_format, digest, to_json
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.task import Task
from decisiongym.core.team import TeamOptions
from decisiongym.core.version import __version__

FORMAT, FORMAT_VERSION = "decisiongym demonstrations", 1
SUFFIX = ".zip"

# These say who plays and what they are shown, which leaves the problem as it is.
_SEATING = frozenset(field.name for field in dataclasses.fields(TeamOptions))


class Episode(NamedTuple):
    """One whole episode. Its arrays have the step first and then the seat."""

    observations: dict[str, np.ndarray]
    """By form. There is one more than there are actions: the last is what the episode ended in."""
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool
    demonstrated: np.ndarray
    """Which seats are there to be learned from. The others were partners'."""


@dataclass(frozen=True)
class Demonstrations:
    """Episodes of one task."""

    task: dict[str, Any]
    """Its ``id`` and ``options``."""
    conditions: dict[str, Any]
    """What another task must share for these episodes to be of use in it."""
    episodes: list[Episode] = dataclasses.field(repr=False)
    origin: str = ""
    """Who played, for the reader."""

    @classmethod
    def of(cls, task: Task, episodes: Iterable[Episode], origin: str = "") -> Self:
        """Episodes that were played in this task."""
        return cls({"id": task.name, "options": _problem_options(task)}, conditions_of(task), list(episodes), origin)

    @property
    def steps(self) -> int:
        """Joint steps in all."""
        return sum(len(episode.actions) for episode in self.episodes)

    def check(self, task: Task, forms: Iterable[str] = (), source: object = "the demonstrations") -> None:
        """Refuse a task that these episodes would mislead in, or a form that they were not recorded in."""
        self._check_conditions(task.name, conditions_of(task), source, "the task")
        low, high = bounds(task.action_space)
        for episode in self.episodes:
            fits = episode.actions.shape[1:] == (task.seats, *shape_of(task.action_space))
            actions = episode.actions.reshape(-1, len(low)) if fits else low
            if not (fits and ((actions >= low) & (actions <= high)).all()):
                raise InputError(f"{source}: the actions are not those of {task.seats} seats in {task.action_space}")
            for form in forms:
                if form not in episode.observations:
                    raise InputError(f"{source}: recorded in the forms {listed(episode.observations)}, not {form!r}")
                if episode.observations[form].shape[2:] != shape_of(space := task.forms[form].space):
                    raise InputError(f"{source}: the {form!r} observations are not from {space}")

    def _check_conditions(self, env_id: str, conditions: dict[str, Any], source: object, other: object) -> None:
        if env_id != self.task["id"]:
            raise InputError(f"{source}: recorded in {self.task['id']}, but {other} is of {env_id}")
        # A condition that only one side knows was added or dropped by a release, and cannot be compared.
        for name in (name for name in conditions if name in self.conditions):
            if to_json(ours := self.conditions[name]) != to_json(theirs := conditions[name]):
                raise InputError(f"{source}: recorded with {name} = {ours!r:.200}, but {other} has {theirs!r:.200}")

    def to_record(self) -> dict[str, Any]:
        """The content of a file, in which the episodes stand end to end."""
        episodes = self.episodes
        if not episodes:
            raise InputError("there are no episodes to store")
        forms = [form for form in episodes[0].observations if all(form in one.observations for one in episodes)]
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "origin": self.origin,
            "task": self.task,
            "conditions": self.conditions,
            "lengths": np.array([len(one.actions) for one in episodes]),
            "terminated": np.array([one.terminated for one in episodes]),
            "demonstrated": np.array([one.demonstrated for one in episodes]),
            "actions": np.concatenate([one.actions for one in episodes]),
            "rewards": np.concatenate([one.rewards for one in episodes]),
            "observations": {form: np.concatenate([one.observations[form] for one in episodes]) for form in forms},
        }

    def save(self, path: FilePath) -> None:
        """Write one file, at exactly this path."""
        write_file(path, archive.pack(self))


def conditions_of(task: Task) -> dict[str, Any]:
    """What demonstrations must share with the task, as JSON values."""
    if (values := task.conditions()) is None:
        values = {name: value for name, value in _problem_options(task).items() if name != "horizon"}
    return to_json(values, digest)


def _problem_options(task: Task) -> dict[str, Any]:
    return {name: value for name, value in task.to_record()["options"].items() if name not in _SEATING}


def episode_from_states(
    task: Task, states: np.ndarray, actions: np.ndarray, rewards: np.ndarray, demonstrated: Any, forms: Iterable[str]
) -> Episode:
    """From one lane's state after its reset and after each step."""
    engine = Engine(task, len(states))
    engine.restore(engine.snapshot() | {"lanes": states})
    observations = {form: engine.observe(form) for form in forms}
    terminated = bool(states["status"][-1] == TERMINATED)
    actions = np.array(actions, task.action_space.dtype)
    return Episode(observations, actions, np.array(rewards), terminated, np.array(demonstrated, bool))


def files_in(paths: FilePath | Sequence[FilePath]) -> list[Path]:
    """The files that ``paths`` name. A folder stands for the .zip files in it, in the order of their names."""
    files = []
    for path in map(locate, [paths] if isinstance(paths, str | os.PathLike) else paths):
        inside = sorted(path.iterdir()) if path.is_dir() else None
        found = [one for one in inside or () if one.suffix.lower() == SUFFIX and not one.name.startswith(".")]
        if inside is not None and not found:
            raise InputError(f"{path}: this folder has no {SUFFIX} files of demonstrations")
        files += found or [path]
    if not files:
        raise InputError("no files of demonstrations were given")
    return files


def read_demonstrations(
    paths: FilePath | Sequence[FilePath], task: Task | None = None, forms: Sequence[str] = ()
) -> Demonstrations:
    """The episodes of files and folders. They must agree with each other, and with ``task`` if one is given."""
    files = files_in(paths)
    parts = [_read_file(file) for file in files]
    for file, part in zip(files, parts, strict=True):
        if task is not None:
            part.check(task, forms, file)
        part._check_conditions(parts[0].task["id"], parts[0].conditions, file, files[0])
    return dataclasses.replace(parts[0], episodes=[episode for part in parts for episode in part.episodes])


def _read_file(path: Path) -> Demonstrations:
    record = archive.unpack(archive.read_archive(path), path)
    check_format(record, FORMAT, FORMAT_VERSION, path)
    try:
        lengths, seats = record["lengths"], record["demonstrated"].shape[1]
        seen = {form: _split(rows, lengths + 1, seats) for form, rows in record["observations"].items()}
        parts = [_split(record[name], lengths, seats) for name in ("actions", "rewards")]
        episodes = [
            Episode({form: seen[form][index] for form in seen}, actions, rewards, bool(ended), shown.astype(bool))
            for index, (actions, rewards, ended, shown) in enumerate(
                zip(*parts, record["terminated"], record["demonstrated"], strict=True)
            )
        ]
        task = {key: record["task"][key] for key in ("id", "options")}
        return Demonstrations(task, dict(record["conditions"]), episodes, str(record["origin"]))
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"{path}: damaged ({error!r})") from None


def _split(rows: np.ndarray, lengths: np.ndarray, seats: int) -> list[np.ndarray]:
    if rows.shape[:2] != (lengths.sum(), seats) or lengths.min() < 1:
        raise ValueError("the arrays do not fit the episodes' lengths")
    if rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise ValueError("a number is not finite")
    return np.split(rows, np.cumsum(lengths)[:-1])
