"""The file in which a long run keeps its progress."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from decisiongym.core.agent import CHECKPOINT_FORMAT, CHECKPOINT_VERSION, Agent
from decisiongym.core.errors import InputError
from decisiongym.core.io import archive
from decisiongym.core.io.files import write_file
from decisiongym.core.io.text import FilePath
from decisiongym.core.options import values_of
from decisiongym.core.partner import Partner, members_of
from decisiongym.core.records import check_format, digest, to_json
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask

_LONGEST_VALUE_SHOWN = 200  # Characters. A longer value is the content of a file, which nobody would type.


@dataclass
class Progress:
    """How far a run has come."""

    steps: int = 0
    seconds: float = 0.0
    """The time spent learning, without scoring and saving."""
    curve: list[tuple[int, float]] = field(default_factory=list)
    """The learning curve, as pairs of steps and a score."""


class Inputs(Protocol):
    """The modules and files that a run depends on."""

    def record(self) -> Any:
        """What they are now, as JSON values."""

    def still_holds(self, record: Any) -> bool:
        """Whether they are as they were when the record was made."""


class Checkpoint:
    """The checkpoint of one run: one agent, with its seed, settings, task and budget, and any ``inputs``."""

    def __init__(self, path: FilePath, agent: Agent, budget: int | None, inputs: Inputs | None = None) -> None:
        self.path = Path(os.path.expanduser(path))
        self._agent = agent
        self._budget = budget
        self._inputs = inputs

    def save(self, progress: Progress) -> None:
        """Write the agent and its progress, replacing the file atomically.

        Raises:
            InputError: The file cannot be written.
        """
        record = {
            "format": CHECKPOINT_FORMAT,
            "version": CHECKPOINT_VERSION,
            "run": self._digests(),
            "agent": self._agent,
            "steps": progress.steps,
            "seconds": progress.seconds,
            "curve": progress.curve,
            "training": self._agent.training_state(),
        }
        if self._inputs is not None:
            record["inputs"] = self._inputs.record()
        write_file(self.path, archive.pack(record))

    def restore(self) -> Progress:
        """Put the agent into the stored state, and return the stored progress.

        Raises:
            InputError: The file is damaged, or it belongs to another run.
        """
        record = archive.unpack(archive.read_archive(self.path), self.path)
        check_format(record, CHECKPOINT_FORMAT, CHECKPOINT_VERSION, self.path)
        try:
            self._check_same_run(record)
            self._agent.set_parameters(record["agent"]["parameters"])
            self._agent.resume(record["training"], record["steps"])
            curve = [(steps, score) for steps, score in record["curve"]]
            return Progress(record["steps"], record["seconds"], curve)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{self.path}: damaged ({error!r})") from None

    def delete(self) -> None:
        """Remove the file, if there is one."""
        self.path.unlink(missing_ok=True)

    def _digests(self) -> dict[str, str]:
        """A digest of each part of the run. They are kept apart, so that a later release may add settings."""
        agent = self._agent
        parts = _run_parts(name_of_agent(type(agent)), agent.seed, values_of(agent.settings), agent.task.to_record())
        parts["budget"] = self._budget
        parts["pool"] = [member.digest for member in _partners_and_opponents(agent.task)]
        return {name: digest(value) for name, value in parts.items()}

    def _check_same_run(self, record: Mapping[str, Any]) -> None:
        if self._inputs is not None and not self._inputs.still_holds(record["inputs"]):
            raise InputError("a module or a file that its run depends on has changed")
        stored = dict(record["run"])
        current = self._digests()
        changed = [name for name in stored if stored[name] != current.get(name)]
        if not changed:
            return
        for name in ("agent", "task"):
            if name in changed:  # Most settings or options then differ too, and listing them would not help.
                changed = [name]
        values = _stored_values(record)
        differences = [f"another {name} ({values[name]})" if name in values else f"another {name}" for name in changed]
        advice = "Give the same to go on, or delete it to begin afresh"
        raise InputError(f"it is of a run with {' and '.join(differences)}. {advice}")


def _partners_and_opponents(task: Task) -> list[Partner]:
    """Those that the user named. The task's record lacks the saved agents among them."""
    if not isinstance(task, TeamTask):
        return []
    return task.given_partners() + members_of(task.given_opponents)


def _run_parts(agent: str, seed: int, settings: Mapping[str, Any], task: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a run that an agent's record holds, under the names that checkpoints store."""
    parts = {"agent": agent, "seed": seed, "task": task["id"]}
    for name, value in settings.items():
        if name != "device":  # A run may go on on other hardware.
            parts[f"setting {name}"] = value
    for name, value in task["options"].items():
        parts[f"option {name}"] = value
    return parts


def _stored_values(record: Mapping[str, Any]) -> dict[str, str]:
    """Words such as ``it has lanes=8``, for each part of a checkpoint's run whose value can be told."""
    agent = record["agent"]
    words = {}
    for name, value in _run_parts(agent["agent"], agent["seed"], agent["settings"], agent["task"]).items():
        text = value if isinstance(value, str) else json.dumps(to_json(value))
        if len(text) <= _LONGEST_VALUE_SHOWN:
            key = name.partition(" ")[2]
            words[name] = f"it has {key}={text}" if key else f"it has {text}"
    if record["run"].get("budget") == digest(None):  # A budget that was given is stored only as a digest.
        words["budget"] = "it has the agent's default"
    return words
