"""``decisiongym report``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import RenderableType
from rich.text import Text

from decisiongym.console.output import RUN_FAILED, Outcome, table

if TYPE_CHECKING:
    from decisiongym.experiments.report.reading import FailedRun
    from decisiongym.experiments.report.summary import Summary
    from decisiongym.experiments.report.tables import Table

_MOST_FAILURES_SHOWN = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``report``."""
    parser.add_argument("folder", metavar="DIR", help="the --out of a comparison")


def run(arguments: argparse.Namespace) -> Outcome:
    """Rebuild the report from stored results."""
    from decisiongym.experiments.comparison import rebuild_report
    from decisiongym.experiments.execution.store import Store

    summary = rebuild_report(Store(arguments.folder))
    return comparison_outcome(summary, Path(arguments.folder))


def comparison_outcome(summary: "Summary", folder: Path) -> Outcome:
    """What ``compare`` and ``report`` print: the tables, the failures, and where the page is."""
    from decisiongym.experiments.report.files import PAGE
    from decisiongym.experiments.report.tables import all_tables

    shown: list[RenderableType] = []
    for scores in all_tables(summary):
        shown += _show_scores(scores)
    shown += _show_failures(summary.failed)
    shown.append(f"Report: {folder / PAGE}")
    return Outcome(summary.to_json(), shown, RUN_FAILED if summary.failed else 0)


def _show_scores(scores: "Table") -> list[RenderableType]:
    from decisiongym.experiments.report.tables import PRIVILEGED

    rows = []
    for row in scores.rows:
        label = f"{row.label} ({row.tag})" if row.tag == PRIVILEGED else row.label
        rows.append([label, *row.cells])
    heading = Text.assemble((scores.title, "bold"), "\n", scores.caption)
    warnings = [Text(warning, "yellow") for warning in scores.warnings]
    return [heading, table(scores.headings, rows, figures=True), *warnings, *scores.notes, ""]


def _show_failures(failures: "list[FailedRun]") -> list[RenderableType]:
    lines: list[RenderableType] = []
    for failure in failures[:_MOST_FAILURES_SHOWN]:
        seed = "" if failure["seed"] is None else f", seed {failure['seed']}"
        lines.append(Text(f"No result for {failure['env']}: {failure['agent']}{seed}: {failure['error']}", "red"))
    if len(failures) > _MOST_FAILURES_SHOWN:
        lines.append(f"... and {len(failures) - _MOST_FAILURES_SHOWN} more, which the report lists")
    return lines
