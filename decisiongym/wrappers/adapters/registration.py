"""Giving a task an id, here and in the registries of Gymnasium and PettingZoo."""

from collections.abc import Mapping

import gymnasium
import pettingzoo

from decisiongym.core import registry
from decisiongym.core.errors import InputError
from decisiongym.core.importing import path_of


def register_environment(
    env_id: str,
    task: str,
    expected_warnings: Mapping[str, str] | None = None,
    vector_rewards: bool = False,
    team: bool = False,
) -> None:
    """Make the task class at an import path known here and to Gymnasium.

    Args:
        env_id: The id, such as ``decisiongym/Tiger-v0``.
        task: The import path of the class, which is not imported until it is used.
        expected_warnings: Patterns of what other libraries' checkers say of it, each with why that is right.
        vector_rewards: Whether some option makes the reward a vector. Gymnasium's passive checker would object to
            that, so it is turned off.
        team: Whether it is for a team, and so joins PettingZoo's registries too.
    """
    registry.environments[env_id] = registry.Environment(task, expected_warnings or {})
    gymnasium.register(
        env_id,
        entry_point=f"{__package__}.gym_env:TaskEnv",
        vector_entry_point=f"{__package__}.gym_vector:TaskVectorEnv",
        disable_env_checker=vector_rewards,
        kwargs={"task": env_id},
    )
    if team:
        for kind in ("parallel", "aec"):
            pettingzoo.register(kind, env_id, f"{__package__}.constructors:{kind}_env", kwargs={"env_id": env_id})


def register_task(env_id: str, task: type) -> None:
    """Give a task class of your own an id, here and in Gymnasium; and if it is for a team, in PettingZoo.

    Registering the same class under the same id again does no harm.

    Args:
        env_id: An id in Gymnasium's form, such as ``mine/Maze-v0``.
        task: A subclass of ``Task``.

    Raises:
        InputError: The class is no Task, or another class has the id.
    """
    # Imported here, so that importing the package stays quick.
    from decisiongym.core.task import Task
    from decisiongym.core.team import TeamTask

    if not (isinstance(task, type) and issubclass(task, Task)):
        raise InputError(f"{task!r:.60} is not a Task class")
    if env_id not in registry.environments:
        register_environment(env_id, path_of(task), team=issubclass(task, TeamTask))
    elif registry.environments[env_id].task != path_of(task):
        raise InputError(f"the id {env_id} is taken by {registry.environments[env_id].task}")
