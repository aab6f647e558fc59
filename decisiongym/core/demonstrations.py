"""Recorded episodes, and the file that holds them."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core import registry
from decisiongym.core.engine import Engine
from decisiongym.core.errors import InputError, listed, require_extra
from decisiongym.core.importing import load_object
from decisiongym.core.io import archive
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath, locate
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.records import check_format, digest, to_json
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.task import Task
from decisiongym.core.team import TeamOptions
from decisiongym.core.version import __version__

if TYPE_CHECKING:
    from minari import MinariDataset

FORMAT = "decisiongym demonstrations"
FORMAT_VERSION = 1
SUFFIX = ".zip"

# These say who plays and what they are shown, which leaves the problem as it is.
_SEATING_OPTIONS = frozenset(field.name for field in dataclasses.fields(TeamOptions))


class Episode(NamedTuple):
    """One whole episode. Its arrays have the step first and then the seat."""

    observations: dict[str, np.ndarray]
    """The observations by form. There is one more than there are actions: the last is what the episode ended in."""
    actions: np.ndarray
    rewards: np.ndarray
    terminated: bool
    """Whether the rules ended it, rather than the horizon."""
    demonstrated: np.ndarray
    """Which seats are there to be learned from. The others were partners'."""


@dataclass(frozen=True)
class Demonstrations:
    """Episodes of one task."""

    task: dict[str, Any]
    """The task's ``id`` and ``options``."""
    conditions: dict[str, Any]
    """What another task must share for these episodes to be of use in it."""
    episodes: list[Episode] = dataclasses.field(repr=False)
    origin: str = ""
    """Who played, for the reader."""

    @classmethod
    def of(cls, task: Task, episodes: Iterable[Episode], origin: str = "") -> Self:
        """Gather episodes that were played in this task."""
        description = {"id": task.name, "options": _problem_options(task)}
        return cls(description, conditions_of(task), list(episodes), origin)

    @property
    def steps(self) -> int:
        """The number of joint steps in all episodes."""
        return sum(len(episode.actions) for episode in self.episodes)

    def check(self, task: Task, forms: Iterable[str] = (), source: object = "the demonstrations") -> None:
        """Refuse a task that these episodes would mislead in, or a form that they were not recorded in."""
        self._check_conditions(task.name, conditions_of(task), source, "the task")
        for episode in self.episodes:
            if not _actions_fit(episode.actions, task):
                raise InputError(f"{source}: the actions are not those of {task.seats} seats in {task.action_space}")
            for form in forms:
                if form not in episode.observations:
                    raise InputError(f"{source}: recorded in the forms {listed(episode.observations)}, not {form!r}")
                space = task.forms[form].space
                if episode.observations[form].shape[2:] != shape_of(space):
                    raise InputError(f"{source}: the {form!r} observations are not from {space}")

    def _check_conditions(self, env_id: str, conditions: dict[str, Any], source: object, other: object) -> None:
        if env_id != self.task["id"]:
            raise InputError(f"{source}: recorded in {self.task['id']}, but {other} is of {env_id}")
        # A condition that only one side knows was added or dropped by a release, and cannot be compared.
        for name, wanted in conditions.items():
            if name not in self.conditions:
                continue
            recorded = self.conditions[name]
            if to_json(recorded) != to_json(wanted):
                raise InputError(f"{source}: recorded with {name} = {recorded!r:.200}, but {other} has {wanted!r:.200}")

    def to_record(self) -> dict[str, Any]:
        """The content of a file, in which the episodes stand end to end."""
        episodes = self.episodes
        if not episodes:
            raise InputError("there are no episodes to store")
        observations = {
            form: np.concatenate([episode.observations[form] for episode in episodes])
            for form in episodes[0].observations
            if all(form in episode.observations for episode in episodes)
        }
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "origin": self.origin,
            "task": self.task,
            "conditions": self.conditions,
            "lengths": np.array([len(episode.actions) for episode in episodes]),
            "terminated": np.array([episode.terminated for episode in episodes]),
            "demonstrated": np.array([episode.demonstrated for episode in episodes]),
            "actions": np.concatenate([episode.actions for episode in episodes]),
            "rewards": np.concatenate([episode.rewards for episode in episodes]),
            "observations": observations,
        }

    def save(self, path: FilePath) -> None:
        """Write one file, at exactly this path."""
        write_file(path, archive.pack(self))

    def to_minari(
        self,
        dataset_id: str,
        observation: str | None = None,
        options: Mapping[str, Any] | None = None,
        **metadata: Any,
    ) -> "MinariDataset":
        """Write a Minari dataset, with one of its episodes for each demonstrated seat of each of these.

        Args:
            dataset_id: Minari's name for it, such as ``"lab/kitchen-v0"``.
            observation: The observation form to store. None: the id's default form.
            options: Options for the environment that ``recover_environment()`` gives, beside the recorded ones.
                Demonstrations do not say who the partners were, so name ``partners`` here.
            **metadata: What ``minari.create_dataset_from_buffers`` takes, such as ``author`` and ``description``.

        Returns:
            The dataset. It lies where ``minari.load_dataset`` finds it.

        Raises:
            InputError: The ``offline`` extra is not installed, the id is malformed or taken, the form was not
                recorded, or the options do not fit the episodes.
        """
        require_extra("offline", "to_minari")
        options = dict(options or {})
        if observation is not None:
            options["observation"] = observation
        return load_object(registry.exporters["minari"])(self, dataset_id, options, metadata)


def _actions_fit(actions: np.ndarray, task: Task) -> bool:
    if actions.shape[1:] != (task.seats, *shape_of(task.action_space)):
        return False
    low, high = bounds(task.action_space)
    rows = actions.reshape(-1, len(low))
    return bool(((rows >= low) & (rows <= high)).all())


def conditions_of(task: Task) -> dict[str, Any]:
    """What demonstrations must share with the task, as JSON values."""
    values = task.conditions()
    if values is None:
        values = {name: value for name, value in _problem_options(task).items() if name != "horizon"}
    return to_json(values, digest)


def _problem_options(task: Task) -> dict[str, Any]:
    return {name: value for name, value in task.to_record()["options"].items() if name not in _SEATING_OPTIONS}


def default_forms(task: Task) -> tuple[str, ...]:
    """The forms that are recorded unless others are named. A picture is among them only if the task observes it."""
    return tuple(name for name, form in task.forms.items() if not form.is_picture or name == task.options.observation)


def episode_from_states(
    task: Task,
    states: np.ndarray,
    actions: np.ndarray,
    rewards: np.ndarray,
    demonstrated: ArrayLike,
    forms: Iterable[str],
) -> Episode:
    """Build an episode, in the given observation forms, from a lane's state after its reset and after each step."""
    engine = Engine(task, len(states))
    engine.restore(engine.snapshot() | {"lanes": states})
    observations = {form: engine.observe(form) for form in forms}
    terminated = bool(states["status"][-1] == TERMINATED)
    actions = np.array(actions, task.action_space.dtype)
    return Episode(observations, actions, np.array(rewards), terminated, np.array(demonstrated, bool))


def files_in(paths: FilePath | Sequence[FilePath]) -> list[Path]:
    """The files that ``paths`` name. A folder stands for the .zip files in it, in the order of their names."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    files: list[Path] = []
    for path in map(locate, paths):
        files += _files_in_folder(path) if path.is_dir() else [path]
    if not files:
        raise InputError("no files of demonstrations were given")
    return files


def _files_in_folder(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.suffix.lower() == SUFFIX and not file.name.startswith(".")]
    if not files:
        raise InputError(f"{folder}: this folder has no {SUFFIX} files of demonstrations")
    return sorted(files)


def read_demonstrations(
    paths: FilePath | Sequence[FilePath], task: Task | None = None, forms: Sequence[str] = ()
) -> Demonstrations:
    """Read recorded episodes.

    Args:
        paths: A file, a folder of ``.zip`` files, or several of those.
        task: If given, the episodes must have been played under its conditions.
        forms: With a ``task``, the observation forms that every episode must have.

    Returns:
        The episodes of all the files, in order.

    Raises:
        InputError: A file is missing or damaged, or the files disagree with each other or with the task.
    """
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
        episodes = _episodes_in(record)
        task = {key: record["task"][key] for key in ("id", "options")}
        return Demonstrations(task, dict(record["conditions"]), episodes, str(record["origin"]))
    except (KeyError, TypeError, ValueError, AttributeError, IndexError) as error:
        raise InputError(f"{path}: damaged ({error!r})") from None


def _episodes_in(record: dict[str, Any]) -> list[Episode]:
    lengths = record["lengths"]
    seats = record["demonstrated"].shape[1]
    observations = {form: _split(rows, lengths + 1, seats) for form, rows in record["observations"].items()}
    actions = _split(record["actions"], lengths, seats)
    rewards = _split(record["rewards"], lengths, seats)
    if not len(lengths) == len(record["terminated"]) == len(record["demonstrated"]):
        raise ValueError("the arrays are of different numbers of episodes")
    return [
        Episode(
            observations={form: by_episode[index] for form, by_episode in observations.items()},
            actions=actions[index],
            rewards=rewards[index],
            terminated=bool(record["terminated"][index]),
            demonstrated=record["demonstrated"][index].astype(bool),
        )
        for index in range(len(lengths))
    ]


def _split(rows: np.ndarray, lengths: np.ndarray, seats: int) -> list[np.ndarray]:
    """Cut rows that stand end to end into one array for each episode."""
    if rows.shape[:2] != (lengths.sum(), seats) or lengths.min() < 1:
        raise ValueError("the arrays do not fit the episodes' lengths")
    if rows.dtype.kind == "f" and not np.isfinite(rows).all():
        raise ValueError("a number is not finite")
    return np.split(rows, np.cumsum(lengths)[:-1])
