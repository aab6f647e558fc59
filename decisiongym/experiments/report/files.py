"""Writing a report's files. Matplotlib and Jinja are slow to import, so they load only when one is written."""

import base64
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from decisiongym.core.io.files import write_file
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.file_names import slug
from decisiongym.experiments.report import exports, latex, tables
from decisiongym.experiments.report.results import EnvResults
from decisiongym.experiments.report.summary import Summary
from decisiongym.experiments.seeds import agent_seed

if TYPE_CHECKING:
    from jinja2 import Template
    from matplotlib.figure import Figure

PAGE = "report.html"


class _Section(NamedTuple):
    """One environment's part of the page."""

    env: EnvResults
    table: tables.Table
    pairs: tables.Table
    figures: dict[str, str | None]
    """Each figure as an SVG in base64, by name. None for one with nothing to show."""


def write_report(summary: Summary, folder: Path) -> None:
    """Write ``report.html``, the CSV files, ``table.tex`` and ``figures/*.pdf``."""
    from decisiongym.experiments.report.figures import (
        improvement_chart,
        leaders_chart,
        overall_scores,
        performance_profiles,
    )

    write_file(folder / "results.csv", exports.results_csv(summary))
    write_file(folder / "curves.csv", exports.curves_csv(summary))
    write_file(folder / "warnings.csv", exports.warnings_csv(summary))
    write_file(folder / "profiles.csv", exports.profiles_csv(summary))
    write_file(folder / "improvements.csv", exports.improvements_csv(summary))
    write_file(folder / "table.tex", latex.document(tables.all_tables(summary)))
    sections = [_section(env, stem, folder) for env, stem in zip(summary.envs, _file_stems(summary), strict=True)]
    figures = {
        "leaders": leaders_chart(summary),
        "overall": overall_scores(summary),
        "profiles": performance_profiles(summary),
        "improvements": improvement_chart(summary),
    }
    warned = [role for env in summary.envs for role, agent in env.by_role().items() if agent.warnings]
    page = _page_template().render(
        summary=summary,
        sections=sections,
        leaders=tables.leaders_table(summary),
        overall=tables.overall_table(summary),
        improvements=tables.improvement_table(summary),
        figures={name: _publish(figure, folder, name, warned) for name, figure in figures.items()},
    )
    write_file(folder / PAGE, page)


def _file_stems(summary: Summary) -> list[str]:
    """What the file names of each environment's figures begin with. No two are the same."""
    stems = []
    for number, env in enumerate(summary.envs, 1):
        stem = slug(env.name)
        if stem in stems:
            stem = f"{stem}.{number}"
        stems.append(stem)
    return stems


def _section(env: EnvResults, stem: str, folder: Path) -> _Section:
    """Draw the figures of the environment's own Evaluation and those that every one gets, and write them."""
    from decisiongym.experiments.report.figures import agents_cross_play, learning_curves

    metrics = {agent.label: [run["metrics"] for run in agent.runs.values()] for agent in env.agents}
    figures = evaluation_class(env.manifest["setting"]).plots(env.reference, metrics)
    figures = figures | {"learning": learning_curves(env), "pairings": agents_cross_play(env)}
    warned = [agent.label for agent in env.agents if agent.warnings]
    published = {name: _publish(figure, folder, f"{stem}-{name}", warned) for name, figure in figures.items()}
    return _Section(env, tables.env_table(env), tables.pairs_table(env), published)


def _publish(figure: "Figure | None", folder: Path, name: str, warned: Sequence[str]) -> str | None:
    """Write a figure's PDF, and return its SVG in base64. With no figure, delete the PDF of an earlier report.

    ``warned`` has the labels of the agents that have warnings, which the figure then names.
    """
    from decisiongym.experiments.report.figures import mark_warned
    from decisiongym.viz.charts import figure_bytes

    path = folder / "figures" / f"{name}.pdf"
    if figure is None:
        path.unlink(missing_ok=True)
        return None
    if warned:
        mark_warned(figure, list(dict.fromkeys(warned)))
    write_file(path, figure_bytes(figure, "pdf"))
    return base64.b64encode(figure_bytes(figure, "svg")).decode()


def _page_template() -> "Template":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["assignments"] = _assignments
    templates.filters["agent_seed"] = agent_seed
    return templates.get_template("page.html")


def _assignments(values: Mapping[str, object]) -> str:
    """Options or settings as ``name = value``, without those that are None."""
    return ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value is not None
    )
