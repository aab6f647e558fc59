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
    paths = dict(registry.agents[None])
    has_one_seat = task.seats == 1 and not task.family  # A team's class may leave its seats to the options.
    for group in (None if has_one_seat else registry.SEVERAL_SEATS, task.family, task.setting):
        paths |= registry.agents.get(group, {})
    for name, path in registry.installed_agents().items():
        paths.setdefault(name, path)
    return paths


def list_agents(env_id: str | Task | None = None) -> list[str]:
    """List the names that ``make_agent`` and ``compare`` take.

    Args:
        env_id: An id or a task, to list only the agents that serve it.

    Returns:
        The names, with those of the agents that serve every task first.

    Raises:
        InputError: The id is unknown.
    """
    if env_id is None:
        return list(registry.all_agents())
    return list(agents_of(task_class(env_id) if isinstance(env_id, str) else env_id))


def make_task(env_id: str | Task, **options: Any) -> Task:
    """Build a task.

    Args:
        env_id: A registered id, whose namespace and letter case are optional; any id of Gymnasium's; the import path
            of a task class, as ``module:Class`` or ``file.py:Class``; or a task, to get it with ``options`` changed.
        **options: The task's options, which ``decisiongym list ID`` shows.

    Returns:
        The task, which never changes afterwards.

    Raises:
        InputError: The id or an option is unknown, or a value does not fit.
    """
    if isinstance(env_id, Task):
        return env_id.replace(**options)
    if not isinstance(env_id, str):
        raise InputError(f"expected an environment id or a task (env.unwrapped.task), not {env_id!r:.80}")
    kind = task_class(env_id)
    if path_of(kind) in registry.external_tasks.values():
        return kind(id=env_id, **options)
    return kind(**options)


def task_class(env_id: str) -> type[Task]:
    """The class behind an id or an import path. An id's namespace and letter case are optional."""
    name = _without_module(env_id)
    if name in gymnasium.registry and name not in registry.environments:
        return load_object(registry.external_tasks["gymnasium"])
    for known, entry in registry.environments.items():
        if known.lower() in (name.lower(), f"{_NAMESPACE}/{name.lower()}"):
            return load_object(entry.task)
    if ":" not in name:
        raise _unknown_environment(env_id, name)
    found = load_object(env_id)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InputError(f"{env_id} is not a Task class")
    return found


def _without_module(env_id: str) -> str:
    """The id in Gymnasium's ``module:id``, after importing the module that registers it. Other text is unchanged."""
    module, _, name = env_id.rpartition(":")
    if module in ("", _NAMESPACE):
        return name
    if "-" in name:  # No class has a hyphen in its name.
        load_object(f"{module}:__name__")
        return name
    return name if name in gymnasium.registry and name not in registry.environments else env_id


def _unknown_environment(env_id: str, name: str) -> InputError:
    unversioned = name.lower().partition("-v")[0]
    other_versions = [known for known in gymnasium.registry if known.lower().partition("-v")[0] == unversioned]
    message = unknown_name("environment", env_id, dict.fromkeys([*registry.environments, *other_versions]))
    return InputError(f"{message}; or Gymnasium's ids")
