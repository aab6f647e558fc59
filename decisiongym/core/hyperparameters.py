"""Where an agent's settings come from.

Each of these overrides the ones before it:

1. the defaults of the agent's ``Settings`` class;
2. the values that ``Task.agent_defaults`` gives, which are the benchmark's unless the task overrides that method;
3. the recipe that the setting ``recipe`` names, and then the benchmark's values for ``"name/recipe"``;
4. what the user gave.

``agent_defaults`` is asked about a bundled agent once, by its name. For a user's subclass it is asked about the
nearest bundled ancestor, and then about each of the user's classes, by its registered name or else its import path.
"""

from collections.abc import Mapping
from typing import Any

from decisiongym.core.importing import is_bundled, path_of
from decisiongym.core.options import parse
from decisiongym.core.registry import name_of_agent
from decisiongym.core.task import Task
from decisiongym.core.tuned import known_settings, tuned_settings

Tuned = dict[str, dict[str, Any]]
"""A benchmark's settings for one task, by the name of an agent or by ``"name/recipe"``."""


def resolve_settings(
    kind: type, schema: type, recipes: Mapping[str, Mapping[str, Any]], task: Task, given: Mapping[str, Any]
) -> object:
    """The settings of the agent class ``kind`` on a task, as a checked instance of its dataclass ``schema``.

    Raises:
        InputError: A setting is unknown, or its value does not fit.
    """
    name = name_of_agent(kind)
    ancestors = _ancestor_names(kind)
    values: dict[str, Any] = {}
    for ancestor in ancestors:
        values |= known_settings(kind, task.agent_defaults(ancestor))
    values |= task.agent_defaults(name)  # Not filtered, so that a misspelt setting is refused.

    recipe = given.get("recipe", values.get("recipe", getattr(schema, "recipe", None)))
    if isinstance(recipe, str):
        values |= known_settings(kind, recipes.get(recipe, {}))
        for agent in [*ancestors, name]:
            values |= known_settings(kind, tuned_settings(task, task.setting, agent, recipe))
    return parse(schema, {**values, **given}, f"agent {name!r}")


def _ancestor_names(kind: type) -> list[str]:
    """The ancestors whose values a class takes, the most distant first.

    The list ends at the nearest bundled agent, since a benchmark's values for that one include its ancestors'.
    """
    names = []
    for base in kind.__mro__:
        name = name_of_agent(base)
        path = path_of(base)
        if is_bundled(path) and name != path:
            names.append(name)
            break
        if not is_bundled(path) and hasattr(base, "Settings"):
            names.append(name)
    return [name for name in reversed(names) if name != name_of_agent(kind)]
