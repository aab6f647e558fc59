"""A pool of trained partners, and the files that hold it. ``docs/formats.md`` describes the formats."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io import archive
from decisiongym.core.io.files import write_file
from decisiongym.core.network import Network, TaskConditions
from decisiongym.core.records import check_format
from decisiongym.core.version import __version__

FORMAT = "decisiongym pool"
FORMAT_VERSION = 1
FILE_NAME = "pool.zip"
TEAMMATES_FORMAT = "decisiongym teammates"
TEAMMATES_FORMAT_VERSION = 1
TEAMMATES_FILE_NAME = "teammates.zip"
SPLITS = ("train", "validation", "test")


class BestResponse(NamedTuple):
    """The best teammate that is known for one partner."""

    agent: Network | dict[str, Any]
    """A network, or the table of a scripted agent."""
    origin: str
    """How it was found."""
    horizon: int
    """The horizon at which ``returns`` were measured."""
    returns: np.ndarray
    """Its mean return, as (its own seat, number of seats that it holds − 1)."""


class Member(NamedTuple):
    """One trained partner."""

    label: str
    network: Network
    response: BestResponse | None
    """Held-out members have one."""
    facts: dict[str, Any]
    """Its seed and bias, and what it measured in the tests that it had to pass."""


@dataclass(frozen=True, eq=False)
class TrainedPool:
    """Members by split, with how they were made."""

    task: dict[str, Any]
    """The ``id`` and ``options`` of the task that they were trained on."""
    conditions: TaskConditions
    recipe: dict[str, Any]
    members: dict[str, list[Member]]
    findings: dict[str, Any]
    """What was measured on the whole pool, such as its headroom."""
    teammates: dict[str, Network] = field(default_factory=dict)
    """The network that was trained beside each training member, by the digest of that member's network."""

    def to_record(self) -> dict[str, Any]:
        """Return the content of ``pool.zip``."""
        return {
            "format": FORMAT,
            "version": FORMAT_VERSION,
            "written_by": __version__,
            "task": self.task,
            "conditions": self.conditions._asdict(),
            "recipe": self.recipe,
            "members": {split: list(map(member_record, members)) for split, members in self.members.items()},
            "findings": self.findings,
        }

    def save(self, folder: Path) -> None:
        """Write it to ``teammates.zip`` and ``pool.zip`` in the folder. The second marks the pool as finished."""
        teammates = {"format": TEAMMATES_FORMAT, "version": TEAMMATES_FORMAT_VERSION, "teammates": self.teammates}
        write_file(folder / TEAMMATES_FILE_NAME, archive.pack(teammates))
        write_file(folder / FILE_NAME, archive.pack(self))


def member_record(member: Member) -> dict[str, Any]:
    """Return the member as it is stored."""
    response = member.response
    stored = None if response is None else response._asdict() | {"returns": response.returns.tolist()}
    return member._asdict() | {"response": stored}


def member_from(record: Mapping[str, Any]) -> Member:
    """Take back what ``member_record`` gave."""
    response = None if record["response"] is None else _response_from(record["response"])
    return Member(str(record["label"]), Network.from_record(record["network"]), response, dict(record["facts"]))


def _response_from(record: Mapping[str, Any]) -> BestResponse:
    agent = dict(record["agent"]) if "name" in record["agent"] else Network.from_record(record["agent"])
    returns = np.array(record["returns"], float)
    if returns.ndim != 2 or not np.isfinite(returns).all():
        raise InputError("a best response's returns are not a table of finite numbers")
    return BestResponse(agent, str(record["origin"]), int(record["horizon"]), returns)


def names_a_pool(path: Path) -> bool:
    """Return whether a path that is given for partners stands for a pool, rather than for one saved agent."""
    return path.name == FILE_NAME or (path.is_dir() and not path.with_name(f"{path.name}.zip").is_file())


def read_pool(path: Path) -> TrainedPool:
    """Open a pool's folder, or the ``pool.zip`` in it. A ``teammates.zip`` beside that file is read too.

    Raises:
        InputError: There is no finished pool, it is damaged, or a later release wrote it.
    """
    if path.is_dir():
        if not (path / FILE_NAME).is_file():
            raise InputError(f"{path} holds no {FILE_NAME}. If `decisiongym pool` did not finish there, run it again")
        path = path / FILE_NAME
    record = archive.unpack(archive.read_archive(path), path)
    check_format(record, FORMAT, FORMAT_VERSION, path)
    teammates = _read_teammates(path.with_name(TEAMMATES_FILE_NAME))
    try:
        members = {split: list(map(member_from, record["members"][split])) for split in SPLITS}
        conditions = TaskConditions(str(record["conditions"]["game"]), dict(record["conditions"]["values"]))
        findings = dict(record["findings"])
        pool = TrainedPool(dict(record["task"]), conditions, dict(record["recipe"]), members, findings, teammates)
    except InputError as error:
        raise InputError(f"{path}: damaged ({error})") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error!r})") from None
    for split in SPLITS:
        if not members[split]:
            raise InputError(f"{path}: damaged (it has no {split} partners)")
    return pool


def _read_teammates(path: Path) -> dict[str, Network]:
    """Only agents that imitate the teammates need them, so a pool may come without this file."""
    if not path.is_file():
        return {}
    record = archive.unpack(archive.read_archive(path), path)
    check_format(record, TEAMMATES_FORMAT, TEAMMATES_FORMAT_VERSION, path)
    try:
        return {member: Network.from_record(network) for member, network in dict(record["teammates"]).items()}
    except (InputError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: damaged ({error!r})") from None


read_shipped_pool = functools.cache(read_pool)
"""``read_pool`` for the package's own files, which never change."""
