"""``decisiongym list``."""

import argparse
import inspect
import json
from typing import Any

from rich.text import Text

from decisiongym.console.output import Outcome, table
from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``list``."""
    parser.add_argument("name", nargs="?", help="an environment, agent or wrapper, to explain its options")


def catalogue() -> dict[str, list[dict[str, Any]]]:
    """Everything that is registered or bundled, with its options."""
    from decisiongym.core.agent import NoSettings
    from decisiongym.core.options import describe
    from decisiongym.experiments.config.experiment import read_toml, suites

    def entry(name: str, path: str, schema: str) -> dict[str, Any]:
        kind = load_object(path)
        about = (inspect.getdoc(kind) or "").partition("\n")[0]
        return {"name": name, "about": about, "options": describe(getattr(kind, schema, NoSettings))}

    agents: dict[str, str] = {}
    for env_id in registry.environments:
        agents |= lookup.agents_of(lookup.task_class(env_id))
    return {
        "environments": [
            entry(env_id, found.task, "Options") | {"agents": lookup.list_agents(env_id)}
            for env_id, found in registry.environments.items()
        ],
        "agents": [entry(name, agents[name], "Settings") for name in lookup.list_agents() if name in agents],
        "wrappers": [entry(name, path, "Settings") for name, path in registry.wrappers.items()],
        "suites": [{"name": name, "about": read_toml(path)["title"], "options": []} for name, path in suites().items()],
    }


def list_all(arguments: argparse.Namespace) -> Outcome:
    """List environments, agents and wrappers with their options, and suites."""
    everything = catalogue()
    if arguments.name:
        return _explain(arguments.name, [item for items in everything.values() for item in items])
    shown: list[Any] = []
    for kind, items in everything.items():
        shown.append(Text(kind.capitalize(), "bold underline"))
        for item in items:
            defaults = ", ".join(f"{one['name']}={json.dumps(one['default'])}" for one in item["options"])
            shown.append(
                Text.assemble(
                    (item["name"], "bold"), "  ", item["about"], (f"\n    {defaults}" * bool(defaults), "dim")
                )
            )
        shown.append("")
    return Outcome(everything, [*shown, "'decisiongym list NAME' explains the options."])


def _explain(name: str, items: list[dict[str, Any]]) -> Outcome:
    for item in items:
        if name.lower() in (item["name"].lower(), item["name"].lower().partition("/")[2]):
            rows = [[one["name"], json.dumps(one["default"]), one["doc"]] for one in item["options"]]
            shown = [
                Text.assemble((item["name"], "bold"), "  ", item["about"]),
                table(["Option", "Default", "Meaning"], rows),
            ]
            agents = [f"Agents: {', '.join(item['agents'])}"] if "agents" in item else []
            return Outcome(item, [*shown[: 1 + bool(rows)], *agents])
    raise InputError(unknown_name("name", name, [item["name"] for item in items]))
