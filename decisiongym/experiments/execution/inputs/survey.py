"""Finding, at any depth of a job's options and settings, the user's code and whatever may name a file."""

import dataclasses
import hashlib
import os
import re
import sys
import types
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import gymnasium
import numpy as np

from decisiongym.core import importing, registry
from decisiongym.core.agent import Agent
from decisiongym.core.errors import InputError
from decisiongym.core.importing import is_bundled, path_of
from decisiongym.core.io import archive
from decisiongym.core.options import values_of
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.execution.inputs import constituents
from decisiongym.experiments.execution.inputs.modules import is_library

_IMPORT_PATH = re.compile(r"(?:(?P<file>.+)\.py|(?P<module>[^\W\d][\w.]*)):(?P<name>[^\W\d][\w./<>-]*)")
_POSSIBLE_PATH = re.compile(r"[^\n\0]{1,1024}")
_PATH_MARKS = re.compile(r"[./\\]")
_ZIP_MAGIC = b"PK"
_CHOICES = ("split", "observation")


@dataclass
class Survey:
    """What some values lead to."""

    is_foreign: bool = False
    """Whether they hold or name code other than ours and our libraries'."""
    code: str | None = None
    """If so, a digest that tells apart different classes, and holds the whole of any that no import can find."""
    modules: set[str] = field(default_factory=set)
    """The modules of that code. What they import in turn shows only when the job runs."""
    paths: set[str] = field(default_factory=set)
    """Texts that look like paths."""
    words: set[str] = field(default_factory=set)
    """Other texts. One may name a file, or be the name of one by chance."""


class Surveyor:
    """Surveys many jobs, and looks only once at each task and saved agent that they share."""

    def __init__(self) -> None:
        self._shared: dict[int, tuple[object, Survey]] = {}
        self._named_code = registry.all_agents() | {
            env_id.lower(): entry.task for env_id, entry in registry.environments.items()
        }

    def survey(self, values: Iterable[object]) -> Survey:
        """Walk through the values, and all that they hold."""
        return _Walk(self, list(values)).finish()

    def survey_shared(self, value: Task | bytes) -> Survey:
        """The survey of a task or of a saved agent."""
        if id(value) not in self._shared:
            self._shared[id(value)] = (value, Survey())  # A task's partner may lead back to the task.
            found = self._survey_task(value) if isinstance(value, Task) else self._survey_archive(value)
            self._shared[id(value)] = (value, found)
        return self._shared[id(value)][1]

    def import_path(self, text: str) -> str:
        """The import path of the agent or task that is registered under this name, or else the text itself."""
        return self._named_code.get(text.lower(), text)

    def _survey_task(self, task: Task) -> Survey:
        # The content of a file that the task has loaded is part of the task's own identity.
        skipped = {*_CHOICES, *task.loaded}
        options = [value for name, value in values_of(task.options).items() if name not in skipped]
        parts = [type(task), evaluation_class(task.setting), options]
        if isinstance(task, TeamTask) and not is_bundled(path_of(type(task))):
            parts.append(task.default_partners())
        if path_of(type(task)) not in registry.external_tasks.values():
            return self.survey(parts)
        # A script may register even Gymnasium's own classes with other arguments, so the digest always counts.
        walk = _Walk(self, [*parts, gymnasium.registry.get(task.name.rpartition(":")[2])])
        return dataclasses.replace(walk.finish(), code=walk.digest())

    def _survey_archive(self, data: bytes) -> Survey:
        with suppress(InputError, KeyError, TypeError):
            record = archive.unpack(data, "a saved agent")
            record = record["agent"] if "run" in record else record  # A checkpoint holds an agent's record.
            return self.survey([record["agent"], record["task"]["id"], record["settings"]])
        return Survey(is_foreign=True)  # Another library's archive holds pickle, which may run anything.


class _Walk:
    """One pass over some values. It keeps a stack of its own, since they may be nested deeply."""

    def __init__(self, surveyor: Surveyor, values: list[object]) -> None:
        self._surveyor = surveyor
        self._pending: list[object] = [values]
        self._found = Survey()
        self._hash = hashlib.sha256()
        self._has_code = False
        self._visited: dict[int, tuple[int, object]] = {}
        """By id: an object's place in the walk, and the object, so that no other gets its id."""

    def finish(self) -> Survey:
        """Visit every value."""
        while self._pending:
            parts = self._visit(self._pending.pop())
            self._note(len(parts))
            self._pending += reversed(parts)
        if self._found.is_foreign or self._has_code:
            self._found.code = self.digest()
        return self._found

    def digest(self) -> str:
        """The digest of all that has been visited."""
        return self._hash.hexdigest()

    def _note(self, *facts: object) -> None:
        self._hash.update(ascii(facts).encode())

    def _visit(self, value: object) -> list[object]:
        """Take note of one value, and return what it holds."""
        if value is None or type(value) in (bool, int, float, complex):
            self._note(value)
            return []
        if isinstance(value, str | PurePath):
            return self._visit_text(value)
        if isinstance(value, bytes):
            self._hash.update(value)
            return self._visit_shared(value) if value.startswith(_ZIP_MAGIC) else []
        if isinstance(value, Task):
            return self._visit_shared(value)
        if type(value) is tuple:
            return list(value)
        if id(value) in self._visited:
            self._note("as before", self._visited[id(value)][0])
            return []
        self._visited[id(value)] = (len(self._visited), value)
        self._note(type(value).__name__)
        return self._visit_object(value)

    def _visit_object(self, value: Any) -> list[object]:
        if type(value) is list:
            return value
        if type(value) is dict:
            return list(value.items())
        if type(value) in (set, frozenset):
            return sorted(value, key=repr)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self._note(value.dtype, value.shape)
            self._hash.update(value.tobytes())
            return []
        if isinstance(value, types.CodeType):
            self._note(constituents.instructions(value))
            return []
        if isinstance(value, types.ModuleType):
            self._note(value.__name__)
            self._add_module(value.__name__)
            return []
        if isinstance(value, type | types.FunctionType):
            return self._visit_definition(value)
        if is_bundled(path_of(type(value))):
            return _of_our_object(value)
        return constituents.of_object(value)

    def _visit_definition(self, definition: type | types.FunctionType) -> list[object]:
        self._add_module(definition.__module__)
        if constituents.travels_by_name(definition):
            self._note(path_of(definition))
            self._add_defaults(definition)
            return []
        if isinstance(definition, type):
            self._found.is_foreign = True
            return constituents.of_class(definition)
        return constituents.of_function(definition)

    def _visit_shared(self, value: Task | bytes) -> list[object]:
        shared = self._surveyor.survey_shared(value)
        self._note(shared.code)
        self._has_code |= shared.code is not None
        self._found.is_foreign |= shared.is_foreign
        self._found.modules |= shared.modules
        self._found.paths |= shared.paths
        self._found.words |= shared.words
        return []

    def _visit_text(self, value: str | PurePath) -> list[object]:
        text = os.fspath(value)
        path = self._surveyor.import_path(text)
        if path in importing.remembered:
            return [importing.remembered[path]]
        match = _IMPORT_PATH.fullmatch(path)
        if match is None:
            self._note(text)
            self._add_name(value)
            return []
        module = match["module"] or PurePath(match["file"]).name
        definition = getattr(sys.modules.get(module), match["name"], None)
        if module == "__main__":
            return [definition]
        # Nothing is imported here. The digest must not depend on what has been, nor on where a file lies.
        self._note(f"{module}:{match['name']}")
        self._add_module(module)
        self._add_defaults(definition)
        return []

    def _add_module(self, name: str | None) -> None:
        if is_library(name):
            return
        self._found.is_foreign = True
        if name not in (None, "__main__"):
            self._found.modules.add(str(name))

    def _add_defaults(self, kind: object) -> None:
        """An argument of a user's class may name a file by its default."""
        if not isinstance(kind, type) or is_library(kind.__module__):
            return
        constructor = getattr(kind, "__init__", None)
        defaults = list(getattr(constructor, "__defaults__", None) or ())
        defaults += (getattr(constructor, "__kwdefaults__", None) or {}).values()
        settings = getattr(kind, "Settings", None)
        if dataclasses.is_dataclass(settings):
            defaults += [setting.default for setting in dataclasses.fields(settings)]
        for default in defaults:
            if isinstance(default, str | PurePath):
                self._add_name(default)

    def _add_name(self, value: str | PurePath) -> None:
        text = os.fspath(value)
        if _POSSIBLE_PATH.fullmatch(text):
            looks_like_a_path = isinstance(value, PurePath) or _PATH_MARKS.search(text)
            (self._found.paths if looks_like_a_path else self._found.words).add(text)


def _of_our_object(value: Any) -> list[object]:
    """The parts of one of our own objects that a user may have filled."""
    if isinstance(value, Agent):
        return [value.task, value.settings]
    if dataclasses.is_dataclass(value):
        return [part for name, part in values_of(value).items() if name != "label"]
    if hasattr(value, "to_record"):  # It is plain data, whose record is in the job's name.
        return []
    return constituents.of_object(value)
