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

    Where an option gives ``vector_rewards``, Gymnasium's passive checker is turned off, since it would object.
    A ``team`` task joins PettingZoo's registries too.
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
    """Give a task class of your own an id, here and in Gymnasium; and if it is a team's, in PettingZoo."""
    from decisiongym.core.task import Task
    from decisiongym.core.team import TeamTask

    if not (isinstance(task, type) and issubclass(task, Task)):
        raise InputError(f"{task!r:.60} is not a Task class")
    if env_id not in registry.environments:
        register_environment(env_id, path_of(task), team=issubclass(task, TeamTask))
    elif registry.environments[env_id].task != path_of(task):
        raise InputError(f"the id {env_id} is taken by {registry.environments[env_id].task}")
