"""``decisiongym list``."""

import argparse
import inspect
import json
from typing import Any, NotRequired, TypedDict

from rich.console import RenderableType
from rich.text import Text

from decisiongym.console.output import Outcome, table
from decisiongym.core import lookup, registry
from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.importing import load_object


class CatalogueEntry(TypedDict):
    """An environment, agent, wrapper, suite, recipe or trained baseline."""

    name: str
    about: str
    """The first line of its docstring, or a suite's title."""
    options: list[dict[str, Any]]
    """The ``name``, ``default`` and ``doc`` of each option or setting."""
    agents: NotRequired[list[str]]
    """For an environment, the names of the agents that serve it."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``list``."""
    parser.add_argument("name", nargs="?", help="an environment, agent or wrapper, to explain its options")


def run(arguments: argparse.Namespace) -> Outcome:
    """List environments, agents and wrappers with their options, suites and trained baselines."""
    sections = catalogue()
    if arguments.name:
        return _explain(_find(arguments.name, sections))
    shown: list[RenderableType] = []
    for title, entries in sections.items():
        shown.append(Text(title.capitalize(), "bold underline"))
        shown += [_with_defaults(entry) for entry in entries]
        shown.append("")
    shown.append("'decisiongym list NAME' explains the options.")
    return Outcome(sections, shown)


def catalogue() -> dict[str, list[CatalogueEntry]]:
    """All the registered ``environments``, ``agents`` and ``wrappers``, and what is bundled with them."""
    from decisiongym.experiments.config.experiment import read_toml, suites

    environments = []
    agent_paths: dict[str, str] = {}
    for env_id, environment in registry.environments.items():
        entry = _describe(env_id, environment.task, "Options")
        entry["agents"] = lookup.list_agents(env_id)
        environments.append(entry)
        agent_paths |= lookup.agents_of(lookup.task_class(env_id))
    agent_names = [name for name in lookup.list_agents() if name in agent_paths]
    return {
        "environments": environments,
        "agents": [_describe(name, agent_paths[name], "Settings") for name in agent_names],
        "wrappers": [_describe(name, path, "Settings") for name, path in registry.wrappers.items()],
        "suites": [{"name": name, "about": read_toml(path)["title"], "options": []} for name, path in suites().items()],
        "recipes": [_describe_pool_recipe()],
        "baselines": [_describe_baseline(name) for name in registry.shipped_agents],
    }


def _describe_pool_recipe() -> CatalogueEntry:
    from decisiongym.core.options import describe
    from decisiongym.experiments.pools.recipe import PoolRecipe

    return {"name": "pool", "about": "How `decisiongym pool` makes trained partners.", "options": describe(PoolRecipe)}


def _describe_baseline(name: str) -> CatalogueEntry:
    method = name.rpartition("/")[2]
    return {"name": name, "about": f"A trained {method}, for load_agent, --agents and partners.", "options": []}


def _describe(name: str, path: str, schema_attribute: str) -> CatalogueEntry:
    """The entry of the class at an import path. ``schema_attribute`` names its dataclass of options or settings."""
    from decisiongym.core.options import describe

    kind = load_object(path)
    about = (inspect.getdoc(kind) or "").partition("\n")[0]
    schema = getattr(kind, schema_attribute, None)
    return {"name": name, "about": about, "options": [] if schema is None else describe(schema)}


def _find(name: str, sections: dict[str, list[CatalogueEntry]]) -> CatalogueEntry:
    """The entry with this name, in any letter case, and with or without an id's namespace."""
    entries = [entry for section in sections.values() for entry in section]
    for entry in entries:
        full_name = entry["name"].lower()
        if name.lower() in (full_name, full_name.partition("/")[2]):
            return entry
    raise InputError(unknown_name("name", name, [entry["name"] for entry in entries]))


def _heading(entry: CatalogueEntry) -> Text:
    return Text.assemble((entry["name"], "bold"), "  ", entry["about"])


def _with_defaults(entry: CatalogueEntry) -> Text:
    text = _heading(entry)
    if entry["options"]:
        defaults = ", ".join(f"{option['name']}={json.dumps(option['default'])}" for option in entry["options"])
        text.append(f"\n    {defaults}", "dim")
    return text


def _explain(entry: CatalogueEntry) -> Outcome:
    shown: list[RenderableType] = [_heading(entry)]
    if entry["options"]:
        rows = [[option["name"], json.dumps(option["default"]), option["doc"]] for option in entry["options"]]
        shown.append(table(["Option", "Default", "Meaning"], rows))
    if "agents" in entry:
        shown.append(f"Agents: {', '.join(entry['agents'])}")
    return Outcome(entry, shown)
