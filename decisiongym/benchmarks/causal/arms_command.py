"""``decisiongym arms``. What is slow to import is imported on use, since ``--help`` loads every command."""

import argparse
from typing import TYPE_CHECKING, Any

from rich.console import RenderableType

from decisiongym.console.arguments import parse_value
from decisiongym.console.output import Outcome, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable

if TYPE_CHECKING:
    from decisiongym.benchmarks.causal.record import ArmsRecord

_MOST_SHOWN = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``arms``."""
    add = parser.add_argument
    add("model", metavar="FILE", help="a BIF file, a linear Gaussian network's JSON, or a preset's name")
    add(
        "--reward",
        nargs="+",
        action="extend",
        metavar="VARIABLE=STATE",
        help="pays 1 in this state; also A,B or a JSON table. For a continuous variable, a factor",
    )
    add(
        "--manipulable",
        nargs="*",
        action="extend",
        metavar="VARIABLE",
        help="default: every observed one but the rewards",
    )
    add("--hidden", nargs="+", action="extend", default=[], metavar="VARIABLE", help="unobserved variables")
    add("--values", nargs="+", action="extend", metavar="VARIABLE=A,B", help="what arms may set a variable to")
    add("--arms", metavar="KIND", help="ppomis (the default), joint-territory, mis (the default with --values) or all")
    add("--plot", metavar="FILE", help="draw the graph and the hull (.png, .pdf or .svg)")


def run(arguments: argparse.Namespace) -> Outcome:
    """List the interventions worth trying in a Bayesian network, their exact means, and the frontier."""
    from decisiongym.benchmarks.causal.record import arms_record
    from decisiongym.envs.causal.bandit import CausalBandit

    if arguments.plot:
        _check_plot_path(arguments.plot)
    task = CausalBandit(
        model=arguments.model,
        rewards=_parse_rewards(arguments.reward) if arguments.reward else None,
        manipulable=arguments.manipulable,
        hidden=arguments.hidden,
        arms=arguments.arms,
        values=_parse_values(arguments.values) if arguments.values else None,
    )
    record = arms_record(task)
    shown = [_sets_line(record, str(task.options.arms)), *_arms_table(record)]
    if arguments.plot:
        _plot(record, arguments.plot)
        shown.append(f"Drew the graph and the hull in {arguments.plot}")
    return Outcome(record, shown)


def _by_variable(assignments: list[str], flag: str) -> dict[str, str]:
    """The text after each variable's equals sign."""
    texts = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"{flag} takes VARIABLE=STATE, not {assignment!r}")
        if name in texts:
            raise InputError(f"{flag} names {name} twice. For several states, write {name}=A,B")
        texts[name] = text
    return texts


def _parse_rewards(assignments: list[str]) -> dict[str, Any]:
    rewards = {}
    for name, paying in _by_variable(assignments, "--reward").items():
        if paying.startswith(("{", "[")):
            rewards[name] = parse_value(paying)
        else:  # States are text, whatever they look like.
            rewards[name] = paying.split(",") if "," in paying else paying
    return rewards


def _parse_values(assignments: list[str]) -> dict[str, list[str]]:
    return {name: text.split(",") for name, text in _by_variable(assignments, "--values").items()}


def _sets_line(record: "ArmsRecord", kind: str) -> str:
    sets = record["sets"]
    words = ["{" + ", ".join(members) + "}" for members in sets[:_MOST_SHOWN]]
    if len(sets) > _MOST_SHOWN:
        words.append("...")
    return f"Sets ({kind}, {len(sets):,}): {' '.join(words)}"


def _arms_table(record: "ArmsRecord") -> list[RenderableType]:
    """The best arms: the frontier first, then by gap, then by falling means."""
    frontier = set(record["frontier"])
    count = len(record["arms"])

    def rank(arm: int) -> tuple[bool, float, list[float]]:
        return arm not in frontier, record["gaps"][arm], [-mean for mean in record["means"][arm]]

    rows = []
    for arm in sorted(range(count), key=rank)[:_MOST_SHOWN]:
        means = [f"{mean:.6f}" for mean in record["means"][arm]]
        gap = f"{record['gaps'][arm]:.6f}"
        rows.append([record["names"][arm], *means, gap, "yes" if arm in frontier else ""])

    shown: list[RenderableType] = [
        f"Arms: {count:,}, of which {len(frontier):,} on the frontier\n",
        table(["Arm", *record["reward_labels"], "Gap", "Frontier"], rows, figures=True),
    ]
    if count > len(rows):
        shown.append(f"... and {count - len(rows):,} more arms, which --json gives")
    return shown


def _check_plot_path(path: str) -> None:
    """Refuse a path before the work is done."""
    from decisiongym.viz.charts import figure_format

    check_writable(path)
    figure_format(path)


def _plot(record: "ArmsRecord", path: str) -> None:
    from decisiongym.benchmarks.causal.figures import arms_figure
    from decisiongym.viz.charts import save_figure

    save_figure(arms_figure(record), path)
