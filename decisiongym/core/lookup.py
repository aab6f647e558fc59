"""Finding a task by its id, and the agents that serve it."""

from typing import Any

import gymnasium

from decisiongym.core import registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object, path_of
from decisiongym.core.task import Task

_NAMESPACE = "decisiongym"


def agents_of(task: Task | type[Task]) -> dict[str, str]:
    """The import paths of the shared agents, the task's family's and setting's, and installed ones, by name."""
    own = registry.agents[None] | registry.agents.get(task.family, {}) | registry.agents.get(task.setting, {})
    return own | {name: path for name, path in registry.installed_agents().items() if name not in own}


def list_agents(env_id: str | Task | None = None) -> list[str]:
    """The names of the agents for an id or a task; with neither, of all agents."""
    if env_id is None:
        tables = [*registry.agents.values(), registry.installed_agents()]
        return list(dict.fromkeys(name for names in tables for name in names))
    return list(agents_of(task_class(env_id) if isinstance(env_id, str) else env_id))


def task_class(env_id: str) -> type[Task]:
    """The class behind an id or an import path. An id's namespace and letter case are optional."""
    if _is_gymnasiums(env_id):
        return load_object(registry.external_tasks["gymnasium"])
    module, _, name = env_id.rpartition(":")
    wanted = (name if module == _NAMESPACE or "-" in name else env_id).lower()
    for known, entry in registry.environments.items():
        if known.lower() in (wanted, f"{_NAMESPACE}/{wanted}"):
            return load_object(entry.task)
    if ":" not in wanted:
        unversioned = wanted.partition("-v")[0]
        others = [known for known in gymnasium.registry if known.lower().partition("-v")[0] == unversioned]
        message = unknown_name("environment", env_id, dict.fromkeys([*registry.environments, *others]))
        raise InputError(f"{message}; or Gymnasium's ids")
    found = load_object(env_id)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InputError(f"{env_id} is not a Task class")
    return found


def _is_gymnasiums(env_id: str) -> bool:
    """Whether it is an id of Gymnasium's, perhaps after the ``module:`` that registers it."""
    module, _, name = env_id.rpartition(":")
    if module and module != _NAMESPACE and "-" in name:  # No class has a hyphen in its name.
        load_object(f"{module}:__name__")
    return name in gymnasium.registry and name not in registry.environments


def make_task(env_id: str | Task, **options: Any) -> Task:
    """The task with this id and these options. A task in place of the id gets the options changed."""
    if isinstance(env_id, str):
        kind = task_class(env_id)
        if path_of(kind) in registry.external_tasks.values():
            return kind(id=env_id, **options)
        return kind(**options)
    if not isinstance(env_id, Task):
        raise InputError(f"expected an environment id or a task (env.unwrapped.task), not {env_id!r:.80}")
    return env_id.replace(**options)
