"""Names of environments, wrappers, agents and Evaluations. Entries are import paths, loaded on use."""

import functools
from collections.abc import Mapping
from importlib import metadata
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium
import pettingzoo

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object, path_of

if TYPE_CHECKING:
    from decisiongym.core.task import Task

_NAMESPACE, _ENTRY_POINTS = "decisiongym", "decisiongym.agents"
_FOREIGN = "decisiongym.envs.foreign.task:Foreign"


class Environment(NamedTuple):
    """A registered task."""

    task: str
    expected_warnings: Mapping[str, str]
    """What other libraries' checkers say of it (a pattern), each with the reason why that is right."""


environments: dict[str, Environment] = {}
wrappers: dict[str, str] = {}
evaluations: dict[str, str] = {}
_agents: dict[str | None, dict[str, str]] = {None: {}}


def register_environment(
    env_id: str,
    task: str,
    expected_warnings: Mapping[str, str] | None = None,
    vector_rewards: bool = False,
    team: bool = False,
) -> None:
    """Make the task class at an import path known here and to Gymnasium.

    Where an option gives ``vector_rewards``, Gymnasium's passive checker is turned off, since it would object.
    A ``team`` task joins PettingZoo's registries too.
    """
    environments[env_id] = Environment(task, expected_warnings or {})
    gymnasium.register(
        env_id,
        entry_point="decisiongym.wrappers.gym_env:TaskEnv",
        vector_entry_point="decisiongym.wrappers.gym_vector:TaskVectorEnv",
        disable_env_checker=vector_rewards,
        kwargs={"task": env_id},
    )
    if team:
        for kind in ("parallel", "aec"):
            entry_point = f"decisiongym.wrappers.constructors:{kind}_env"
            pettingzoo.register(kind, env_id, entry_point, kwargs={"env_id": env_id})


def register_task(env_id: str, task: type) -> None:
    """Give a task class of your own an id, here and in Gymnasium; and if it is a team's, in PettingZoo."""
    from decisiongym.core.task import Task
    from decisiongym.core.team import TeamTask

    if not (isinstance(task, type) and issubclass(task, Task)):
        raise InputError(f"{task!r:.60} is not a Task class")
    if env_id in environments and environments[env_id].task != path_of(task):
        raise InputError(f"the id {env_id} is taken by {environments[env_id].task}")
    if env_id not in environments:
        register_environment(env_id, path_of(task), team=issubclass(task, TeamTask))


def register_agents(agents: Mapping[str, str], setting: str | None = None) -> None:
    """Name agent classes for one setting or family of tasks, or for all."""
    _agents.setdefault(setting, {}).update(agents)


def agents_of(task: "Task | type[Task]") -> dict[str, str]:
    """The import paths of the shared agents, the task's family's and setting's, and installed ones, by name."""
    own = _agents[None] | _agents.get(task.family, {}) | _agents.get(task.setting, {})
    return own | {name: path for name, path in installed_agents().items() if name not in own}


@functools.cache
def installed_agents() -> dict[str, str]:
    """Those that other packages offer as entry points, by name."""
    return {point.name.lower(): point.value for point in metadata.entry_points(group=_ENTRY_POINTS)}


def list_environments() -> list[str]:
    """The registered ids."""
    return list(environments)


def list_agents(env_id: "str | Task | None" = None) -> list[str]:
    """The names of the agents for an id or a task; with neither, of all agents."""
    if env_id is None:
        return list(dict.fromkeys(name for names in (*_agents.values(), installed_agents()) for name in names))
    return list(agents_of(task_class(env_id) if isinstance(env_id, str) else env_id))


def task_class(env_id: str) -> "type[Task]":
    """The class behind an id or an import path. An id's namespace and letter case are optional."""
    from decisiongym.core.task import Task

    if _is_foreign(env_id):
        return load_object(_FOREIGN)
    module, _, name = env_id.rpartition(":")
    wanted = (name if module == _NAMESPACE or "-" in name else env_id).lower()
    for known, entry in environments.items():
        if known.lower() in (wanted, f"{_NAMESPACE}/{wanted}"):
            return load_object(entry.task)
    if ":" not in wanted:
        others = [
            known for known in gymnasium.registry if known.lower().partition("-v")[0] == wanted.partition("-v")[0]
        ]
        raise InputError(
            f"{unknown_name('environment', env_id, dict.fromkeys([*environments, *others]))}; or Gymnasium's ids"
        )
    found = load_object(env_id)
    if not (isinstance(found, type) and issubclass(found, Task)):
        raise InputError(f"{env_id} is not a Task class")
    return found


def _is_foreign(env_id: str) -> bool:
    """Whether it is an id of Gymnasium's, perhaps after the ``module:`` that registers it."""
    module, _, name = env_id.rpartition(":")
    if module and module != _NAMESPACE and "-" in name:  # No class has a hyphen in its name.
        load_object(f"{module}:__name__")
    return name in gymnasium.registry and name not in environments


def make_task(env_id: "str | Task", **options: Any) -> "Task":
    """The task with this id and these options. A task in place of the id gets the options changed."""
    from decisiongym.core.task import Task

    if isinstance(env_id, str):
        kind = task_class(env_id)
        return kind(id=env_id, **options) if path_of(kind) == _FOREIGN else kind(**options)
    if not isinstance(env_id, Task):
        raise InputError(f"expected an environment id or a task (env.unwrapped.task), not {env_id!r:.80}")
    return env_id.replace(**options)


def name_of_task(kind: type) -> str:
    """The id of a task class, or its import path if it has none."""
    path = path_of(kind)
    return next((env_id for env_id, entry in environments.items() if entry.task == path), path)


def name_of_agent(kind: type) -> str:
    """The registered name of an agent class, or its import path if it has none."""
    path = path_of(kind)
    return next((name for names in _agents.values() for name, entry in names.items() if entry == path), path)
