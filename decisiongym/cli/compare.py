"""``decisiongym compare`` and ``decisiongym report``."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.text import Text

from decisiongym.console.arguments import add_env_options, parse_assignments
from decisiongym.console.output import Outcome, table
from decisiongym.core.errors import InputError

if TYPE_CHECKING:
    from decisiongym.experiments.report.summary import Summary

_MOST_FAILURES_SHOWN = 10


def add_compare_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``compare``."""
    parser.add_argument("experiment", nargs="?", metavar="SUITE or FILE.toml", help="default: the tour")
    parser.add_argument("--out", metavar="DIR", help="for results and the report (default: runs/NAME)")
    parser.add_argument("--env", metavar="ID", help="the short form: one environment, in place of a file")
    add_env_options(parser)
    parser.add_argument(
        "--agents", nargs="+", action="extend", metavar="AGENT", help="names, module:Class, or saved agents"
    )
    parser.add_argument("--steps", type=int, help="the training budget of every agent in the short form")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="N", help="how many; or, given several numbers, which")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask scheduler's workers")
    parser.add_argument("--checkpoint-every", type=float, default=600, metavar="SECONDS", help="default: 600")
    parser.add_argument("--tensorboard", action="store_true", help="write logs to DIR/tensorboard")
    parser.add_argument(
        "--force", nargs="+", action="extend", default=[], metavar="LABEL", help="run this agent or environment again"
    )


def compare(arguments: argparse.Namespace) -> Outcome:
    """Run agents × environments × seeds, to a table and a report."""
    from decisiongym.core.partner import is_saved_agent
    from decisiongym.experiments.comparison import Execution, run_comparison
    from decisiongym.experiments.execution.schedule import slug

    source: Any = arguments.experiment or "tour"
    if arguments.env or arguments.agents or arguments.set or arguments.steps is not None:
        if arguments.experiment:
            raise InputError("give either a suite or file, or the short form (--env, --set, --agents, --steps)")
        if not (arguments.env and arguments.agents):
            raise InputError("the short form needs both --env ID and --agents A B ...")
        agents = [
            {"name": name, "steps": None if is_saved_agent(name) else arguments.steps} for name in arguments.agents
        ]
        source = {"env": [{"id": arguments.env, "options": parse_assignments(arguments.set), "agents": agents}]}
    out = arguments.out or Path("runs", slug(arguments.env or Path(source).stem))
    seeds = arguments.seeds[0] if arguments.seeds and len(arguments.seeds) == 1 else arguments.seeds
    how = Execution(None, arguments.scheduler, arguments.workers, arguments.checkpoint_every, arguments.tensorboard)
    return _outcome(run_comparison(source, out, seeds, arguments.force, True, how), Path(out))


def add_report_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``report``."""
    parser.add_argument("folder", metavar="DIR", help="the --out of a comparison")


def report(arguments: argparse.Namespace) -> Outcome:
    """Rebuild the report from stored results."""
    from decisiongym.experiments.comparison import rebuild_report
    from decisiongym.experiments.execution.store import Store

    return _outcome(rebuild_report(Store(arguments.folder)), Path(arguments.folder))


def _outcome(summary: "Summary", folder: Path) -> Outcome:
    from decisiongym.experiments.report.files import PAGE
    from decisiongym.experiments.report.tables import all_tables

    shown: list[Any] = []
    for one in all_tables(summary):
        rows = [
            [f"{label} (privileged)" if tag == "privileged" else label, *cells]
            for (label, *cells), tag in zip(one.rows, one.tags, strict=True)
        ]
        shown += [
            Text.assemble((one.title, "bold"), "\n", one.caption),
            table(one.headings, rows, figures=True),
            *one.notes,
            "",
        ]
    for failure in summary.failed[:_MOST_FAILURES_SHOWN]:
        seed = "" if failure["seed"] is None else f", seed {failure['seed']}"
        shown.append(Text(f"No result for {failure['env']}: {failure['agent']}{seed}: {failure['error']}", "red"))
    if len(summary.failed) > _MOST_FAILURES_SHOWN:
        shown.append(f"... and {len(summary.failed) - _MOST_FAILURES_SHOWN} more, which the report lists")
    return Outcome(summary.to_json(), [*shown, f"Report: {folder / PAGE}"], int(bool(summary.failed)))
