"""The settings that a benchmark has tuned for its agents."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from decisiongym.core import registry
from decisiongym.core.importing import load_object


def tuned_settings(task: object, setting: str | None, agent: str, recipe: str | None = None) -> dict[str, Any]:
    """What the benchmark of ``setting`` gives the named agent on this task, in general or for one ``recipe``.

    The agent also gets the values of the classes that it inherits from, wherever it has such a setting.
    """
    if setting not in registry.hyperparameters:
        return {}
    table = load_object(registry.hyperparameters[setting])(task)
    suffix = "" if recipe is None else f"/{recipe}"
    values: dict[str, Any] = {}
    path = registry.all_agents().get(agent)
    if path is not None:
        kind = load_object(path)
        for ancestor in reversed(kind.__mro__[1:]):
            values |= known_settings(kind, table.get(registry.name_of_agent(ancestor) + suffix, {}))
    return values | table.get(agent + suffix, {})


def known_settings(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the values for which the agent class has a setting."""
    schema = getattr(kind, "Settings", None)
    names = {field.name for field in dataclasses.fields(schema)} if dataclasses.is_dataclass(schema) else set()
    return {name: value for name, value in values.items() if name in names}
