"""An agent entry of an experiment."""

import dataclasses
import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from decisiongym.core import lookup, pickling
from decisiongym.core.agent import Agent
from decisiongym.core.errors import InputError
from decisiongym.core.importing import path_of
from decisiongym.core.io.text import locate
from decisiongym.core.options import Natural, checked, values_of
from decisiongym.core.partner import is_saved_agent, read_saved_agent
from decisiongym.core.records import digest
from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.episodes.runner import EpisodeRunner
from decisiongym.experiments.config.file_bundles import FileBundle, parcel_of
from decisiongym.experiments.config.search import Search, parse_search
from decisiongym.experiments.config.tables import as_table
from decisiongym.loading.agents import agent_class, agent_from_bytes, check_arguments


@dataclass(frozen=True)
class AgentSpec:
    """An agent in one environment."""

    label: str
    name: str
    """What it is called whatever its label: a registered name, a class's name or a file's."""
    source: Any
    """A registered name, an import path, a class, or the bytes of a saved agent."""
    settings: dict[str, Any]
    steps: int | None
    identity: dict[str, Any]
    """Everything about it that its results depend on."""
    learns_once: bool = False
    search: Search | None = None
    parcels: dict[str, list[tuple[str, FileBundle]]] | None = None
    """Once it is ``portable``: the name and content of each file or folder that a setting names."""

    def portable(self, task: Task) -> Self:
        """With all that a worker on another machine needs, but for the user's modules."""
        if isinstance(self.source, bytes):
            return self
        kind, parcels = agent_class(self.source, task), {}
        for name in getattr(kind, "file_settings", ()):
            paths = self.settings.get(name)
            paths = paths if isinstance(paths, list | tuple) else [paths]
            if all(isinstance(path, str | os.PathLike) and locate(path).exists() for path in paths):
                parcels[name] = [(locate(path).resolve().name, parcel_of(path)) for path in paths]
        by_file = isinstance(self.source, str) and ".py:" in self.source
        return dataclasses.replace(self, source=path_of(kind) if by_file else self.source, parcels=parcels)

    def local_settings(self) -> dict[str, Any]:
        """Its settings, with the paths that its parcels have on this machine."""
        settings = dict(self.settings)
        for name, parcels in (self.parcels or {}).items():
            paths = [str(parcel.unpacked() / root) for root, parcel in parcels]
            settings[name] = paths if isinstance(settings[name], list | tuple) else paths[0]
        return settings


def parse_agent_spec(entry: Any, task: Task) -> AgentSpec:
    """From a name, or a table of a name and settings."""
    given = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
    # An agent of the user's may have a setting called search or trials, so only a table of ranges starts a search.
    searched = any(str(key).lower() == "search" and isinstance(value, Mapping) for key, value in given.items())
    keys = ("name", "label", "steps", *["search", "trials"] * searched)
    own = as_table({key: given.pop(key) for key in list(given) if str(key).lower() in keys}, "an agent")
    if "name" not in own:
        raise InputError(f"the agent entry {entry!r:.60} needs a name")
    source = os.fspath(own["name"]) if isinstance(own["name"], os.PathLike) else own["name"]
    steps = checked(Natural | None, own.get("steps"), "steps")
    named = isinstance(source, str) and source.lower() in lookup.agents_of(task)
    registered = named and lookup.agents_of(task)[source.lower()].startswith("decisiongym.")
    label = source.lower() if named else source.__name__ if isinstance(source, type) else source
    label = checked(str, own.get("label", label), "an agent's name or label")
    if isinstance(source, str) and is_saved_agent(source):
        if given or searched or steps is not None:
            raise InputError(f"{source} is scored as it was saved, so it takes no steps or settings")
        data = read_saved_agent(source)
        EpisodeRunner(
            agent_from_bytes(data, locate(source)), task.replace(partners=None) if isinstance(task, TeamTask) else task
        )
        return AgentSpec(label, "saved", data, {}, None, {"saved": digest(data)})
    kind = agent_class(source, task)
    if registered:
        source, given = source.lower(), as_table(given, "an agent")
        kind(task, 0, **given)  # Cheap, and it finds missing extras and wrappers that do not fit.
    check_arguments(kind, task, given)
    search = parse_search(own["search"], own.get("trials")) if searched else None
    for tried in search.extremes() if search else ():
        if both := [name for name in tried if name in given]:
            raise InputError(f"{both[0]} is both given and searched")
        check_arguments(kind, task, given | tried)
        if isinstance(kind, type) and issubclass(kind, Agent) and (registered or kind.__init__ is Agent.__init__):
            kind.resolve_settings(task, given | tried)
    if not isinstance(kind, type) or not issubclass(kind, Agent) or not (registered or kind.__init__ is Agent.__init__):
        resolved = given
    else:
        resolved = values_of(kind.resolve_settings(task, given))
    name = source if registered else kind.__name__
    identity = {
        "agent": name,
        "settings": resolved,
        "steps": steps,
        "source": None if registered else _source_digest(kind),
    }
    identity |= {"search": search} if search else {}
    digest(identity)  # Refuses settings that no result file could hold.
    return AgentSpec(label, name, source, given, steps, identity, getattr(kind, "learns_without_seed", False), search)


def _source_digest(kind: type) -> str:
    """Of the files that define a user's class and its bases. A class with no file stands for itself."""
    parts = []
    for base in kind.__mro__:
        if base.__module__.partition(".")[0] not in ("builtins", "abc", "typing", "decisiongym", "torch"):
            try:
                parts.append(Path(inspect.getfile(base)).read_bytes())
            except (OSError, TypeError):
                parts.append(pickling.dumps(base))
    return digest(parts)
