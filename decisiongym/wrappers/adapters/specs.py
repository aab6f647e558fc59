"""The ``EnvSpec`` from which Gymnasium makes one of our environments again, also by way of JSON."""

import copy
import dataclasses
import json
import os
from collections.abc import Mapping
from typing import Any

from gymnasium.envs.registration import EnvSpec

from decisiongym.core import lookup, records, registry
from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate
from decisiongym.core.task import Task
from decisiongym.viz.look import DASHBOARD, Look
from decisiongym.wrappers.stack import Wrap

_ENTRY_POINT = f"{__package__}.gym_env:TaskEnv"
_VECTOR_ENTRY_POINT = f"{__package__}.gym_vector:TaskVectorEnv"


class TaskSpec(EnvSpec):
    """A spec that holds the task itself, and so needs no file again. Its JSON has the task's id and options."""

    def to_json(self) -> str:
        """Return the spec as JSON.

        Raises:
            InputError: JSON cannot describe the task or a wrapper, as where a partner is a trained model.
        """
        task = self.kwargs["task"]
        record = json.loads(json.dumps(records.to_json(task)))
        rebuilt = lookup.make_task(record["id"], **record["options"])
        kwargs = self.kwargs | {"task": record["id"]} | record["options"]
        if records.digest(rebuilt.identity()) != records.digest(task.identity()) or not _is_json(kwargs):
            raise InputError(
                f"JSON cannot describe {task!r} with its wrappers. Give dg.make an id, and options that are numbers "
                "or text, such as the names of agents and files"
            )
        return EnvSpec.to_json(dataclasses.replace(self, kwargs=kwargs))


def spec_for(given: Mapping[str, Any], task: Task, wrap: Wrap, look: Look, most_steps: int | None) -> EnvSpec:
    """Return the spec of a single environment.

    Args:
        given: The arguments that it was made with, its id or task as ``task`` among them.
        task: The task that it plays.
        wrap: Its wrappers.
        look: The style and size of its frames.
        most_steps: Its ``max_episode_steps``.
    """
    sources = [given.get(name) for name in task.loaded]
    has_read_a_file = any(isinstance(source, str) and os.path.exists(locate(source)) for source in sources)
    if _is_json(given) and not has_read_a_file:
        kind = EnvSpec
        kwargs = copy.deepcopy(dict(given))
    else:
        kind = TaskSpec
        kwargs = {"task": task, "wrap": wrap, "render_mode": given["render_mode"]}
        if look != DASHBOARD:
            kwargs |= {"render_style": look.style, "render_size": look.size}
    return kind(
        task.name if task.name in registry.environments else type(task).__name__,
        entry_point=_ENTRY_POINT,
        vector_entry_point=_VECTOR_ENTRY_POINT,
        max_episode_steps=most_steps,
        order_enforce=False,
        disable_env_checker=True,
        kwargs=kwargs,
    )


def _is_json(value: object) -> bool:
    if isinstance(value, dict):
        return all(isinstance(key, str) and _is_json(item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_json, value))
    return value is None or isinstance(value, str | int | float)
