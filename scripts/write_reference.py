"""Write the pages that come from the registry: one for each environment, and the table of agents.

The tests fail when they are out of date.
"""

import json
import re
from pathlib import Path

import decisiongym as dg
from decisiongym.cli.listing import catalogue

ROOT = Path(__file__).parent.parent
DOCS = ROOT / "docs"
NOTICE = "<!-- Written by scripts/write_reference.py. -->"


def rules_link(env_id: str) -> str:
    """The section that is headed by the id."""
    heading = re.compile(rf"^#+ `{env_id}`$", re.M)
    page = next(page for page in sorted(DOCS.glob("*.md")) if heading.search(page.read_text(encoding="utf-8")))
    return f"../{page.name}#{env_id.lower().replace('/', '')}"


def table(headings: list[str], rows: list[list[str]]) -> str:
    """In Markdown."""
    return "\n".join("| " + " | ".join(row) + " |" for row in [headings, ["---"] * len(headings), *rows])


def brief(space: object) -> str:
    """A space without its long lists of bounds."""
    text = " ".join(str(space).split())
    return f"`{text}`" if len(text) < 70 else f"`{type(space).__name__}` {getattr(space, 'shape', None) or ''}".strip()


def environment_page(entry: dict) -> str:
    """Its picture, spaces, options and agents."""
    task, name = dg.make_task(entry["name"]), entry["name"].partition("/")[2]
    facts = [
        ["Seats", str(task.seats)],
        ["Action", brief(task.action_space)],
        *([f"Observation `{form}`", brief(found.space)] for form, found in task.forms.items()),
        ["Horizon", f"{task.horizon:,}"],
        ["Agents", ", ".join(f"`{agent}`" for agent in entry["agents"])],
    ]
    options = [[f"`{one['name']}`", f"`{json.dumps(one['default'])}`", one["doc"]] for one in entry["options"]]
    make = "dg.parallel_env" if task.seats > 1 else "dg.make"
    parts = [
        f"# {name}",
        NOTICE,
        f"{entry['about']} See [its rules, results and sources]({rules_link(entry['name'])}).",
        f"![{name}](../images/{name}.png)",
        f'```py\nimport decisiongym as dg\n\nenv = {make}("{entry["name"]}")\nenv.reset(seed=0)\n```',
        table(["With the default options", ""], facts),
        table(["Option", "Default", "Meaning"], options),
    ]
    return "\n\n".join(parts) + "\n"


def agents_page(everything: dict) -> str:
    """Environments that have the same agents share a column."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for entry in everything["environments"]:
        name = entry["name"].partition("/")[2]
        groups.setdefault(tuple(entry["agents"]), []).append(f"[{name.rpartition('-')[0]}]({name}.md)")

    def fits(agent: str, agents: tuple[str, ...]) -> str:
        """Some are offered to a whole setting, but refuse a task of it."""
        ids = [entry["name"] for entry in everything["environments"] if tuple(entry["agents"]) == agents]
        taken = [env_id for env_id in ids if agent in agents and accepts(agent, env_id)]
        return "✓" if taken == ids else ", ".join(env_id.partition("/")[2].rpartition("-")[0] for env_id in taken)

    rows = [
        [f"`{one['name']}`", *(fits(one["name"], agents) for agents in groups), one["about"]]
        for one in everything["agents"]
    ]
    lead = "With each environment's default options. `decisiongym list NAME` explains an agent's settings."
    return (
        "\n\n".join(
            [
                "# Agents by environment",
                NOTICE,
                lead,
                table(["Agent", *map(", ".join, groups.values()), "What it is"], rows),
            ]
        )
        + "\n"
    )


def accepts(agent: str, env_id: str) -> bool:
    """Whether the agent can be built for it. A missing extra does not count."""
    try:
        dg.make_agent(agent, env_id)
    except dg.InputError as error:
        return isinstance(error, ImportError)
    return True


def pages() -> dict[Path, str]:
    """Each file with its text."""
    everything, guide = catalogue(), DOCS / "your-own-task.md"
    example = (ROOT / "scripts" / "custom_task.py").read_text(encoding="utf-8")
    return {
        **{
            DOCS / "reference" / f"{one['name'].partition('/')[2]}.md": environment_page(one)
            for one in everything["environments"]
        },
        DOCS / "reference" / "agents.md": agents_page(everything),
        guide: re.sub(
            r"(?s)```py\n.*?```", lambda _: f"```py\n{example}```", guide.read_text(encoding="utf-8"), count=1
        ),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
