"""MkDocs hooks that generate what concerns several settings at once, so that a new setting edits no shared file.

They fill the empty sections of the navigation in mkdocs.yml, add the API reference, and replace the text between
``<!-- generated: NAME -->`` and ``<!-- end -->`` in a page. What stands between those marks is for readers on GitHub.
"""

import importlib
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from write_reference import fitting_agents, ids_of, manuals, page_name, summary, table

import decisiongym as dg
from decisiongym.core import lookup
from decisiongym.core.importing import load_object

PACKAGE = Path(dg.__file__).parent
GENERATED = re.compile(r"<!-- generated: (?P<name>\w+) -->.*?<!-- end -->", re.DOTALL)


def public_modules() -> list[str]:
    """The modules that have an ``__all__``, the outermost first."""
    names = []
    for path in PACKAGE.rglob("*.py"):
        if re.search(r"^__all__\b", path.read_text(encoding="utf-8"), re.MULTILINE):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            names.append(".".join(parts).removesuffix(".__init__"))
    return sorted(names, key=lambda name: (name.count("."), name))


def api_page(module_name: str) -> str:
    """A module's docstring, and an instruction to mkdocstrings for each of its public names."""
    module = importlib.import_module(module_name)
    instructions = [f"::: {module_name}.{name}" for name in module.__all__]
    return "\n\n".join([f"# `{module_name}`", module.__doc__ or "", *instructions]) + "\n"


def modules_table() -> str:
    """The public modules, with links to their pages."""
    rows = [[f"[`{name}`](api/{name}.md)", summary(importlib.import_module(name))] for name in public_modules()]
    return table(["Module", "What it has"], rows)


def short_name(env_id: str) -> str:
    """``Tiger`` for ``decisiongym/Tiger-v0``. A later version keeps its number."""
    return page_name(env_id).removesuffix("-v0")


def environment_links(env_ids: list[str], folder: str = "") -> str:
    """Links to the ids' pages, which the linking page finds in ``folder``."""
    return ", ".join(f"[{short_name(env_id)}]({folder}{page_name(env_id)}.md)" for env_id in env_ids)


def settings_table() -> str:
    """The settings with their questions and environments, for the index."""
    rows = [
        [f"[{manual.title}]({manual.pages[0]})", manual.question, environment_links(ids_of(setting), "reference/")]
        for setting, manual in manuals().items()
    ]
    return table(["Setting", "The question", "Environments"], rows)


def agents_table() -> str:
    """Which agent runs where. Environments that are offered the same agents share a column."""
    columns: dict[tuple[str, ...], list[str]] = {}
    paths: dict[str, str] = {}
    for env_id in dg.list_environments():
        offered = lookup.agents_of(lookup.task_class(env_id))
        columns.setdefault(tuple(offered), []).append(env_id)
        paths |= offered

    def cell(agent: str, env_ids: list[str]) -> str:
        fitted = [env_id for env_id in env_ids if agent in fitting_agents(env_id)]
        return "✓" if fitted == env_ids else ", ".join(short_name(env_id) for env_id in fitted)

    rows = []
    for agent, path in paths.items():
        cells = [cell(agent, env_ids) for env_ids in columns.values()]
        rows.append([f"`{agent}`", *cells, summary(load_object(path))])
    headings = [environment_links(env_ids) for env_ids in columns.values()]
    return table(["Agent", *headings, "What it is"], rows)


def on_config(config: MkDocsConfig) -> None:
    """Fill the sections of the navigation that mkdocs.yml leaves empty."""
    env_ids = [env_id for setting in manuals() for env_id in ids_of(setting)]
    sections = {
        "Settings": [page for manual in manuals().values() for page in manual.pages],
        "Each environment": [f"reference/{page_name(env_id)}.md" for env_id in env_ids],
        "API": ["api.md", *({name: f"api/{name}.md"} for name in public_modules())],
    }
    for entry in config.nav:
        if isinstance(entry, dict):
            for title in entry.keys() & sections.keys():
                entry[title] = sections[title]


def on_files(files: Files, config: MkDocsConfig) -> None:
    """Add a page for each public module."""
    for name in public_modules():
        files.append(File.generated(config, f"api/{name}.md", content=api_page(name)))


def on_page_markdown(markdown: str, **_: object) -> str:
    """Put the generated tables into a page."""
    tables = {"settings": settings_table, "agents": agents_table, "modules": modules_table}
    return GENERATED.sub(lambda match: tables[match["name"]](), markdown)
