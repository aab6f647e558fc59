"""An agent entry of an experiment."""

import dataclasses
import inspect
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from decisiongym.core import lookup, pickling
from decisiongym.core.agent import Agent, Predictor
from decisiongym.core.agent_source import agent_source, default_label
from decisiongym.core.errors import InputError
from decisiongym.core.importing import is_bundled, path_of
from decisiongym.core.io.text import locate
from decisiongym.core.limits import Steps
from decisiongym.core.options import checked, values_of
from decisiongym.core.records import digest
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.experiments.config.file_bundles import FileBundle, bundle_path
from decisiongym.experiments.config.search import Search, parse_search
from decisiongym.experiments.config.tables import as_table
from decisiongym.loading.agents import agent_class, build_agent, check_arguments

_ENTRY_KEYS = ("name", "label", "steps")
_SEARCH_KEYS = ("search", "trials")
_LIBRARIES = ("builtins", "abc", "typing", "decisiongym", "torch")
"""A user's class may have bases from these. Their source is no part of its identity."""


class BundledPath(NamedTuple):
    """A file or folder that a setting names, on its way to another machine."""

    name: str
    bundle: FileBundle

    def unpacked(self) -> str:
        """Its path on this machine."""
        return str(self.bundle.unpacked() / self.name)


@dataclass(frozen=True)
class AgentSpec:
    """How to build and train one of the agents that are compared in an environment."""

    label: str
    """What the report calls it."""
    name: str
    """What its results' files are named after: a registered name, a class's name, or "saved"."""
    source: str | type | bytes
    """A registered name, an import path, a class, or the bytes of a saved agent."""
    settings: dict[str, Any]
    """The settings that the entry gives."""
    steps: int | None
    identity: dict[str, Any]
    """Everything about it that its results depend on."""
    learns: bool = False
    """Whether its class has a ``learn`` of its own, so that each run trains it."""
    learns_once: bool = False
    """Whether its learning is the same for every seed, and so is done once."""
    search: Search | None = None
    bundled_paths: dict[str, list[BundledPath]] = field(default_factory=dict)
    """Once it is ``portable``, the files and folders that its settings name, by setting."""

    def build(self, task: Task, seed: int, changes: Mapping[str, Any] | None = None) -> Predictor:
        """Open the saved agent, or else make a new one, with ``changes`` to its settings."""
        settings = dict(self.settings)
        for name, bundled in self.bundled_paths.items():
            paths = [path.unpacked() for path in bundled]
            settings[name] = paths if isinstance(settings[name], list | tuple) else paths[0]
        settings.update(changes or {})
        return build_agent(self.source, task, seed, settings, self.label)

    def portable(self, task: Task) -> Self:
        """A copy with all that a worker on another machine needs, but for the user's modules."""
        if isinstance(self.source, bytes):
            return self
        kind = agent_class(self.source, task)
        bundled_paths = {}
        for name in getattr(kind, "file_settings", ()):
            value = self.settings.get(name)
            paths: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
            if all(isinstance(path, str | os.PathLike) and locate(path).exists() for path in paths):
                bundled_paths[name] = [BundledPath(locate(path).resolve().name, bundle_path(path)) for path in paths]
        source = self.source
        if isinstance(source, str) and ".py:" in source:  # The worker has the module, but not at this path.
            source = path_of(kind)
        return dataclasses.replace(self, source=source, bundled_paths=bundled_paths)


def parse_agent_spec(entry: object, task: Task) -> AgentSpec:
    """Check one entry of an experiment's ``agents``: a name, or a table of a name and settings.

    Raises:
        InputError: The entry is malformed, or its agent or a setting does not fit the task.
    """
    keys, settings = _split_entry(entry)
    given = keys["name"]
    if not isinstance(given, str | os.PathLike | type):
        raise InputError(f"an agent is given by its name, import path, class or file, not {given!r:.60}")
    steps = checked(Steps | None, keys.get("steps"), "steps")
    is_registered = isinstance(given, str) and given.lower() in lookup.agents_of(task)
    shown_name = default_label(given).lower() if is_registered else default_label(given)
    label = checked(str, keys.get("label", shown_name), "an agent's name or label")
    source = agent_source(given)
    if isinstance(source, str | type):
        search = parse_search(keys["search"], keys.get("trials")) if "search" in keys else None
        return _new_agent_spec(label, source, settings, steps, search, task)
    if settings or steps is not None or "search" in keys:
        raise InputError(f"{shown_name} is scored as it was saved, so it takes no steps or settings")
    assert isinstance(source, bytes)
    _check_fit(build_agent(source, task, label=locate(shown_name)), task)
    return AgentSpec(label, "saved", source, {}, None, {"saved": digest(source)})


def _split_entry(entry: object) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keys that the experiment reads, in lower case; and the rest, which are the agent's settings."""
    table = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    # A user's agent may have a setting called search or trials, so only a table of ranges starts a search.
    has_search = any(str(key).lower() == "search" and isinstance(value, Mapping) for key, value in table.items())
    reserved = _ENTRY_KEYS + _SEARCH_KEYS if has_search else _ENTRY_KEYS
    keys = as_table({key: value for key, value in table.items() if str(key).lower() in reserved}, "an agent")
    settings = {key: value for key, value in table.items() if str(key).lower() not in reserved}
    if "name" not in keys:
        raise InputError(f"the agent entry {entry!r:.60} needs a name")
    return keys, settings


def _check_fit(agent: Predictor, task: Task) -> None:
    """Refuse a saved agent whose spaces are not the task's. The task's partners may not have learned yet."""
    if isinstance(task, TeamTask):
        task = task.replace(partners=None)
    EpisodeRunner(agent, task)


def _new_agent_spec(
    label: str, source: str | type, settings: dict[str, Any], steps: int | None, search: Search | None, task: Task
) -> AgentSpec:
    """The spec of an agent that each run builds anew."""
    kind = agent_class(source, task)
    name = kind.__name__
    is_ours = False
    if isinstance(source, str) and is_bundled(lookup.agents_of(task).get(source.lower(), "")):
        is_ours = True
        source = name = source.lower()
        settings = as_table(settings, "an agent")
        kind(task, 0, **settings)  # Cheap, and it finds missing extras and wrappers that do not fit.
    identity = {
        "agent": name,
        "settings": _resolved_settings(kind, is_ours, task, settings),
        "steps": steps,
        "source": None if is_ours else _source_digest(kind),
    }
    if search is not None:
        identity["search"] = search
        for trial_settings in search.extremes():
            for setting in trial_settings:
                if setting in settings:
                    raise InputError(f"{setting} is both given and searched")
            _resolved_settings(kind, is_ours, task, settings | trial_settings)
    digest(identity)  # Refuses settings that no result file could hold.
    learns_once = getattr(kind, "learns_without_seed", False)
    learns = getattr(kind, "learn", Agent.learn) is not Agent.learn
    return AgentSpec(label, name, source, settings, steps, identity, learns, learns_once, search)


def _resolved_settings(kind: type, is_ours: bool, task: Task, settings: dict[str, Any]) -> dict[str, Any]:
    """Check the settings, and return them with their defaults where those can be known.

    They cannot for a user's class with a constructor of its own, which may do anything with its arguments.
    """
    check_arguments(kind, task, settings)
    if issubclass(kind, Agent) and (is_ours or kind.__init__ is Agent.__init__):
        return values_of(kind.resolve_settings(task, settings))
    return settings


def _source_digest(kind: type) -> str:
    """A digest of the files that define a user's class and its bases. A class with no file stands for itself."""
    parts = []
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] in _LIBRARIES:
            continue
        try:
            parts.append(Path(inspect.getfile(base)).read_bytes())
        except (OSError, TypeError):
            parts.append(pickling.dumps(base))
    return digest(parts)
