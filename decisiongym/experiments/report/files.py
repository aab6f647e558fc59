"""Writing a report's files."""

import base64
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decisiongym.core.io.files import write_file
from decisiongym.evaluation.scoring import evaluation_class
from decisiongym.experiments.execution.schedule import slug
from decisiongym.experiments.report import exports, tables
from decisiongym.experiments.report.summary import EnvResults, Summary

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE = "report.html"


def write_report(summary: Summary, folder: Path) -> None:
    """``report.html``, ``results.csv``, ``curves.csv``, ``table.tex`` and ``figures/*.pdf``."""
    import jinja2

    from decisiongym.experiments.report.figures import learning_curves, overall_scores
    from decisiongym.viz.charts import figure_bytes

    write_file(folder / "results.csv", exports.results_csv(summary))
    write_file(folder / "curves.csv", exports.curves_csv(summary))
    write_file(folder / "table.tex", exports.latex(tables.all_tables(summary)))

    def publish(name: str, figure: "Figure | None") -> str | None:
        """Write the PDF, and return the same figure for the page."""
        path = folder / "figures" / f"{name}.pdf"
        if figure is None:
            path.unlink(missing_ok=True)
            return None
        write_file(path, figure_bytes(figure, "pdf"))
        return base64.b64encode(figure_bytes(figure, "svg")).decode()

    sections, stems = [], set()
    for number, env in enumerate(summary.envs, 1):
        stem = slug(env.name) if slug(env.name) not in stems else f"{slug(env.name)}.{number}"
        stems.add(stem)
        drawn = _own_plots(env) | {"learning": learning_curves(env)}
        figures = {name: publish(f"{stem}-{name}", figure) for name, figure in drawn.items()}
        sections.append({"env": env, "table": tables.env_table(env), "figures": figures})
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["assignments"] = _assignments
    page = templates.get_template("page.html").render(
        summary=summary,
        sections=sections,
        overall=tables.overall_table(summary),
        overall_figure=publish("overall", overall_scores(summary)),
    )
    write_file(folder / PAGE, page)


def _own_plots(env: EnvResults) -> dict[str, "Figure | None"]:
    metrics = {agent.label: [run["metrics"] for run in agent.runs.values()] for agent in env.agents}
    return evaluation_class(env.about["setting"]).plots(env.reference, metrics)


def _assignments(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items() if value is not None
    )
