"""Where an agent's settings come from.

Each of these overrides the ones before it:

1. the defaults of the agent's ``Settings`` class;
2. the values tuned for the task, which ``Task.agent_defaults`` gives by an agent's name;
3. the recipe that the setting ``recipe`` names, and then the task's values for ``"name/recipe"``;
4. what the user gave.

An agent also gets the values tuned for the classes that it inherits from, wherever it has such a setting.
"""

import dataclasses
from collections.abc import Mapping
from typing import Any

from decisiongym.core.options import parse
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task

Tuned = dict[str, dict[str, Any]]
"""A benchmark's settings for one task, by the name of an agent or by ``"name/recipe"``."""


def resolve_settings(kind: Any, task: Task, given: Mapping[str, Any]) -> Any:
    """The checked ``Settings`` of an agent class on a task.

    Raises:
        InputError: A setting is unknown, or its value does not fit.
    """
    tuned = _tuned(kind, task, "")
    recipe = given.get("recipe", tuned.get("recipe", getattr(kind.Settings, "recipe", None)))
    if isinstance(recipe, str):
        tuned |= _known(kind, kind.recipes.get(recipe, {}))
        tuned |= _tuned(kind, task, f"/{recipe}")
    return parse(kind.Settings, {**tuned, **given}, f"agent {name_of_agent(kind)!r}")


def _tuned(kind: Any, task: Task, suffix: str) -> dict[str, Any]:
    """The task's values for the class's ancestors, the most distant first, and then for the class itself."""
    values: dict[str, Any] = {}
    for ancestor in reversed(kind.__mro__[1:]):
        name = name_of_agent(ancestor)
        if hasattr(ancestor, "Settings") and not _is_unregistered_base(name):
            values |= _known(kind, task.agent_defaults(name + suffix))
    own = task.agent_defaults(name_of_agent(kind) + suffix)
    return values | (_known(kind, own) if suffix else own)


def _is_unregistered_base(name: str) -> bool:
    return name.startswith("decisiongym.")


def _known(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    names = {field.name for field in dataclasses.fields(kind.Settings)}
    return {name: value for name, value in values.items() if name in names}
