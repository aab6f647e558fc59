"""The tables of what is registered. An entry is an import path, which is loaded when it is first used."""

import functools
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from decisiongym.core.importing import path_of

_ENTRY_POINTS = "decisiongym.agents"


class Environment(NamedTuple):
    """A registered task."""

    task: str
    expected_warnings: Mapping[str, str]
    """What other libraries' checkers say of it (a pattern), each with the reason why that is right."""


environments: dict[str, Environment] = {}
"""By id."""
wrappers: dict[str, str] = {}
"""By the name that ``wrap`` takes."""
agents: dict[str | None, dict[str, str]] = {None: {}}
"""By the setting or family of tasks that they serve, and then by name. Those under None serve every task."""
evaluations: dict[str, str] = {}
"""By setting."""
hyperparameters: dict[str, str] = {}
"""By setting: a function from a task to the agents' settings that are tuned for it."""
external_tasks: dict[str, str] = {}
"""By library: the task class that stands for any of that library's own environments."""
suites: dict[str, Path] = {}
"""The bundled experiment files, by name."""
commands: dict[str, str] = {}
"""The settings' own commands: by name, a module with ``add_arguments(parser)`` and ``run(arguments)``."""


def register_agents(classes: Mapping[str, str], setting: str | None = None) -> None:
    """Name agent classes for one setting or family of tasks, or for all."""
    agents.setdefault(setting, {}).update(classes)


@functools.cache
def installed_agents() -> dict[str, str]:
    """The agents that other packages offer as entry points, by name."""
    return {point.name.lower(): point.value for point in metadata.entry_points(group=_ENTRY_POINTS)}


def list_environments() -> list[str]:
    """The registered ids."""
    return list(environments)


def name_of_task(kind: type) -> str:
    """The id of a task class, or its import path if it has none."""
    path = path_of(kind)
    return next((env_id for env_id, entry in environments.items() if entry.task == path), path)


def name_of_agent(kind: type) -> str:
    """The registered name of an agent class, or its import path if it has none."""
    path = path_of(kind)
    return next((name for names in agents.values() for name, entry in names.items() if entry == path), path)
