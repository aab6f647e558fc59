"""The tables of what is registered. An entry is an import path, which is loaded when it is first used."""

import functools
import re
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.importing import is_bundled, path_of, remember

ANY_TEAM = "any team"
"""The group of the agents that serve every task for a team."""
SEVERAL_SEATS = "several seats"
"""The group of the agents that serve any task with more than one seat, a team's or not."""
_ENTRY_POINTS = "decisiongym.agents"
_AGENT_NAME = re.compile(r"\w[\w.-]*")
_RESERVED_AGENT_NAME = "default"  # In a pool of partners it stands for the task's own.


class Environment(NamedTuple):
    """A registered task."""

    task: str
    """The import path of its class."""
    expected_warnings: Mapping[str, str]
    """What other libraries' checkers say of it (a pattern), each with the reason why that is right."""


environments: dict[str, Environment] = {}
"""By id."""
wrappers: dict[str, str] = {}
"""By the name that ``wrap`` takes."""
task_wrappers: dict[str, str] = {}
"""By the name that a task's ``own_wrappers`` gives. Users do not ask for these, so they are not listed."""
agents: dict[str | None, dict[str, str]] = {None: {}}
"""By the setting or family of tasks that they serve, and then by name. Those under None serve every task."""
evaluations: dict[str, str] = {}
"""By setting."""
hyperparameters: dict[str, str] = {}
"""By setting: a function from a task to the agents' settings that are tuned for it."""
external_tasks: dict[str, str] = {}
"""By library: the task class that stands for any of that library's own environments."""
exporters: dict[str, str] = {}
"""By library: the function that writes demonstrations in that library's format."""
suites: dict[str, Path] = {}
"""The bundled experiment files, by name."""
shipped_pools: dict[str, Path] = {}
"""The files of the trained pools, by names such as ``Kitchen-v1/cramped_room``."""
shipped_agents: dict[str, Path] = {}
"""The files of the trained baselines, by names such as ``Kitchen-v1/cramped_room/mep``."""
commands: dict[str, str] = {}
"""The settings' own commands: by name, a module with ``add_arguments(parser)`` and ``run(arguments)``."""


def register_agents(classes: Mapping[str, str], setting: str | None = None) -> None:
    """Name agent classes for one setting or family of tasks, or for all."""
    agents.setdefault(setting, {}).update(classes)


def register_users_agent(name: str, kind: type) -> None:
    """Name a user's agent class for every task. A name stands for one class, and a class has one name."""
    if not isinstance(name, str) or not _AGENT_NAME.fullmatch(name):
        raise InputError(f"an agent's name has letters, digits, '-', '_' and '.' only, unlike {name!r:.60}")
    name = name.lower()
    path = path_of(kind)
    if name == _RESERVED_AGENT_NAME:
        raise InputError(f"the name {name!r} is taken: it stands for a task's own partners")
    holder = all_agents().get(name)
    if holder is not None and (holder != path or is_bundled(holder)):
        raise InputError(f"the name {name!r} is taken by {holder}")
    if name_of_agent(kind) not in (name, path):
        raise InputError(f"{path} is registered as {name_of_agent(kind)!r} already. A subclass may have another name")
    agents[None][name] = remember(kind)


def register_users_evaluation(setting: str, kind: type) -> None:
    """Give a setting of the user's its Evaluation class."""
    if not isinstance(setting, str) or not setting:
        raise InputError(f"a setting is named by text, as a task's attribute 'setting' is, not by {setting!r:.60}")
    path = path_of(kind)
    holder = evaluations.get(setting, path)
    if holder != path:
        raise InputError(f"the setting {setting!r} is taken: it is scored by {holder}")
    evaluations[setting] = remember(kind)


def all_agents() -> dict[str, str]:
    """The import path of every agent by name: those registered, and then those that other packages offer."""
    paths: dict[str, str] = {}
    for table in [*agents.values(), installed_agents()]:
        for name, path in table.items():
            paths.setdefault(name, path)
    return paths


@functools.cache
def installed_agents() -> dict[str, str]:
    """The agents that other packages offer as entry points, by name."""
    return {point.name.lower(): point.value for point in metadata.entry_points(group=_ENTRY_POINTS)}


def list_environments() -> list[str]:
    """List the registered environments.

    Returns:
        Their ids, such as ``"decisiongym/Tiger-v0"``: the bundled ones, and then those from ``register_task``.
    """
    return list(environments)


def name_of_task(kind: type) -> str:
    """The id of a task class, or its import path if it has none."""
    path = path_of(kind)
    for env_id, entry in environments.items():
        if entry.task == path:
            return env_id
    return path


def name_of_agent(kind: type) -> str:
    """The registered name of an agent class, or its import path if it has none."""
    path = path_of(kind)
    for table in agents.values():
        for name, registered_path in table.items():
            if registered_path == path:
                return name
    return path
