"""An agent entry of an experiment."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

from decisiongym.core import lookup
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
    """The values that its results depend on. The runner adds its code, and the files that they name."""
    learns: bool = False
    """Whether its class has a ``learn`` of its own, so that each run trains it."""
    learns_once: bool = False
    """Whether its learning is the same for every seed, and so is done once."""
    search: Search | None = None
    paths: list[Path] = field(default_factory=list)
    """What its ``file_settings`` name, at any depth, and in its search too."""
    bundled_paths: dict[str, dict[Path, BundledPath]] = field(default_factory=dict)
    """Once it is ``portable``, those files and folders, by setting and then by path."""

    def build(self, task: Task, seed: int, changes: Mapping[str, Any] | None = None) -> Predictor:
        """Open the saved agent, or else make a new one, with ``changes`` to its settings."""
        settings = self.settings | dict(changes or {})
        for name in self.bundled_paths.keys() & settings.keys():
            settings[name] = _with_unpacked_paths(settings[name], self.bundled_paths[name])
        return build_agent(self.source, task, seed, settings, self.label)

    def given(self) -> list[object]:
        """The values through which a user's code or files may reach it."""
        return [self.source, self.identity.get("settings"), self.search, self.paths]

    def portable(self, task: Task) -> Self:
        """A copy with all that a worker on another machine needs, but for the user's modules."""
        if isinstance(self.source, bytes):
            return self
        kind = agent_class(self.source, task)
        bundled_paths = {}
        for name, paths in _declared_paths(kind, self.settings, self.search).items():
            found = [path for path in paths if os.path.exists(locate(path))]
            bundled_paths[name] = {path: BundledPath(locate(path).resolve().name, bundle_path(path)) for path in found}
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
    paths = [path for named in _declared_paths(kind, settings, search).values() for path in named]
    return AgentSpec(label, name, source, settings, steps, identity, learns, learns_once, search, paths)


def _resolved_settings(kind: type, is_ours: bool, task: Task, settings: dict[str, Any]) -> dict[str, Any]:
    """Check the settings, and return them with their defaults where those can be known.

    They cannot for a user's class with a constructor of its own, which may do anything with its arguments.
    """
    check_arguments(kind, task, settings)
    if issubclass(kind, Agent) and (is_ours or kind.__init__ is Agent.__init__):
        return values_of(kind.resolve_settings(task, settings))
    return settings


def _declared_paths(kind: type, settings: Mapping[str, Any], search: Search | None) -> dict[str, list[Path]]:
    """The paths that are given or searched for each of the class's ``file_settings``."""
    values = {**settings, **(search.space if search else {})}
    return {name: list(_paths_in(values.get(name))) for name in getattr(kind, "file_settings", ())}


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, str | os.PathLike) and value != "":
        yield Path(value)
    elif isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _paths_in(item)


def _with_unpacked_paths(value: object, bundled: Mapping[Path, BundledPath]) -> object:
    """A setting's value, with each path that came along replaced by its place on this machine."""
    if isinstance(value, Mapping):
        return {key: _with_unpacked_paths(item, bundled) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_unpacked_paths(item, bundled) for item in value]
    if isinstance(value, str | os.PathLike) and Path(value) in bundled:
        return bundled[Path(value)].unpacked()
    return value
