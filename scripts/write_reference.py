"""Write each environment's page in docs/reference, and copy the example task into its guide.

python scripts/write_reference.py [ID ...]    with ids, only their pages

A page comes from the registry and from the docstring of the task's class. The tests fail when one is out of date.
What concerns several settings at once is not stored: scripts/docs_hooks.py generates it while the site is built.
"""

import functools
import inspect
import re
import sys
import textwrap
from collections.abc import Iterable, Sequence
from pathlib import Path

from gymnasium import spaces

import decisiongym as dg
from decisiongym import benchmarks
from decisiongym.benchmarks.shared.manual import Manual
from decisiongym.core import registry
from decisiongym.core.options import describe
from decisiongym.core.task import Task

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py, from the registry and the task's docstring. -->"
LONGEST_SPACE = 70  # A space that prints longer is shown without its bounds.

# A Google-style section: a word and a colon, and then lines that are indented or empty.
SECTION = re.compile(r"^(?P<heading>\w+):\n(?P<body>(?:(?: .*)?\n)+)", re.MULTILINE)

ONE_SEAT_EXAMPLE = """\
import decisiongym as dg

env = dg.make("{env_id}")
observation, info = env.reset(seed=0)
action = env.action_space.sample()
observation, reward, terminated, truncated, info = env.step(action)"""
TEAM_EXAMPLE = """\
import decisiongym as dg

env = dg.parallel_env("{env_id}")
observations, infos = env.reset(seed=0)
actions = {{seat: env.action_space(seat).sample() for seat in env.agents}}
observations, rewards, terminations, truncations, infos = env.step(actions)"""


def manuals() -> dict[str, Manual]:
    """The manual of each setting that has one, by the name of its folders."""
    with_pages = [benchmark for benchmark in benchmarks.scan() if hasattr(benchmark, "MANUAL")]
    return {benchmark.__name__.rpartition(".")[2]: benchmark.MANUAL for benchmark in with_pages}


def ids_of(setting: str) -> list[str]:
    """The ids whose tasks are in the setting's folder under ``envs``."""
    package = f"decisiongym.envs.{setting}."
    return [env_id for env_id, entry in registry.environments.items() if entry.task.startswith(package)]


def page_name(env_id: str) -> str:
    """The id without its namespace, which names its page and its picture."""
    return env_id.partition("/")[2]


def summary(documented: object) -> str:
    """The first line of the docstring of a class or module."""
    return (inspect.getdoc(documented) or "").partition("\n")[0]


def docstring_sections(kind: type) -> dict[str, str]:
    """The sections of a class's own docstring, by heading."""
    docstring = inspect.cleandoc(kind.__doc__ or "") + "\n"
    return {match["heading"]: textwrap.dedent(match["body"]).strip() for match in SECTION.finditer(docstring)}


@functools.cache
def fitting_agents(env_id: str) -> list[str]:
    """The agents that can be built for it. Some are offered to a whole setting, but refuse one of its tasks."""
    task = dg.make_task(env_id)
    fitting = []
    for name in dg.list_agents(env_id):
        try:
            dg.make_agent(name, task)
        except dg.InputError as error:
            if not isinstance(error, ImportError):  # A missing extra does not count against it.
                continue
        fitting.append(name)
    return fitting


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table in Markdown."""
    rule = ["---"] * len(headings)
    return "\n".join("| " + " | ".join(row) + " |" for row in [headings, rule, *rows])


def space_text(space: spaces.Space) -> str:
    """A space as it prints, but without long lists of bounds."""
    if isinstance(space, spaces.Dict):
        return "A `Dict` of " + ", ".join(f"`{key}`: {space_text(part)}" for key, part in space.items())
    text = " ".join(str(space).split())
    if len(text) < LONGEST_SPACE:
        return f"`{text}`"
    return f"`{type(space).__name__}` of shape {space.shape}"


def forms_table(task: Task) -> str:
    """Each observation form with its space."""
    rows = []
    for name, form in task.forms.items():
        label = f"`{name}`"
        if name == task.options.observation:
            label += ", the default"
        rows.append([label, space_text(form.space), "Yes" if form.privileged else "No"])
    return table(["Form (the option `observation`)", "Space, with the default options", "Privileged"], rows)


def options_table(task: Task) -> str:
    """Each option with its default and meaning."""
    rows = [[f"`{option['name']}`", f"`{option['default']!r}`", option["doc"]] for option in describe(task.Options)]
    return table(["Option", "Default", "Meaning"], rows)


def rules_link(env_id: str, manual: Manual) -> str:
    """The section of the setting's pages that is headed by the id, or else its main page."""
    heading = re.compile(rf"^#+ `{re.escape(env_id)}`$", re.MULTILINE)
    for page in manual.pages:
        if heading.search((DOCS / page).read_text(encoding="utf-8")):
            anchor = env_id.lower().replace("/", "")
            return f"../{page}#{anchor}"
    return f"../{manual.pages[0]}"


def environment_page(env_id: str, manual: Manual) -> str:
    """The page of one id. A section that its docstring lacks has only what the task itself tells."""
    task = dg.make_task(env_id)
    name = page_name(env_id)
    described = docstring_sections(type(task))
    example = TEAM_EXAMPLE if task.seats > 1 else ONE_SEAT_EXAMPLE
    if task.seats > 1:
        action_space = f"With the default options there are {task.seats} seats, each with the space"
    else:
        action_space = "With the default options, the space is"

    paragraphs = [
        f"# {name}",
        NOTICE,
        f"{summary(type(task))} See [its rules, results and sources]({rules_link(env_id, manual)}), "
        "and [the glossary](../glossary.md) for terms such as seat, form and privileged.",
    ]
    if task.has_view:
        paragraphs.append(f"![{name}](../images/{name}.png)")
    paragraphs.append("To create the environment and take one random step:")
    paragraphs.append(f"```python\n{example.format(env_id=env_id)}\n```")

    agents = ", ".join(f"`{agent}`" for agent in fitting_agents(env_id))
    sections = {
        "Observation": [described.get("Observation"), forms_table(task)],
        "Actions": [described.get("Actions"), f"{action_space} {space_text(task.action_space)}."],
        "Reward": [described.get("Reward")],
        "Ending": [described.get("Ending"), f"With the default options, the horizon is {task.horizon:,} steps."],
        "Options": [options_table(task)],
        "Agents": [f"These [agents](../agents.md) run on it: {agents}."],
        "How it was verified": [described.get("Verified")],
        "Departures": [described.get("Departures")],
    }
    for heading, parts in sections.items():
        if any(parts):
            paragraphs.append(f"## {heading}")
            paragraphs += [part for part in parts if part]
    return "\n\n".join(paragraphs) + "\n"


def guide_page(guide: Path) -> str:
    """The guide, with scripts/custom_task.py as its first block of code."""
    example = (ROOT / "scripts" / "custom_task.py").read_text(encoding="utf-8")
    before, _, rest = guide.read_text(encoding="utf-8").partition("```py\n")
    _, _, after = rest.partition("```")
    return f"{before}```py\n{example}```{after}"


def pages(only: Sequence[str] = ()) -> dict[Path, str]:
    """Each generated file with its text. With ``only``, just the pages of those ids."""
    texts = {}
    for setting, manual in manuals().items():
        for env_id in ids_of(setting):
            if not only or env_id in only:
                texts[DOCS / "reference" / f"{page_name(env_id)}.md"] = environment_page(env_id, manual)
    if not only:
        guide = DOCS / "your-own-task.md"
        texts[guide] = guide_page(guide)
    return texts


def main(env_ids: Sequence[str]) -> None:
    """Write the pages of these ids, or all pages."""
    unknown = [env_id for env_id in env_ids if env_id not in registry.environments]
    if unknown:
        sys.exit(f"Not an id: {', '.join(unknown)}\n\n{__doc__}")
    for path, text in pages(env_ids).items():
        path.write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
