"""``decisiongym arms``."""

import argparse
from typing import Any

from decisiongym.console.arguments import parse_value
from decisiongym.console.output import Outcome, table
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable

_MOST_SHOWN = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``arms``."""
    add = parser.add_argument
    add("model", metavar="FILE", help="a BIF file, or a preset's name")
    add(
        "--reward",
        nargs="+",
        action="extend",
        metavar="VARIABLE=STATE",
        help="pays 1 in this state; also A,B or a JSON table",
    )
    add(
        "--manipulable",
        nargs="*",
        action="extend",
        metavar="VARIABLE",
        help="default: every observed one but the rewards",
    )
    add("--hidden", nargs="+", action="extend", default=[], metavar="VARIABLE", help="unobserved variables")
    add("--arms", default="ppomis", metavar="KIND", help="ppomis (the default), joint-territory, mis or all")
    add("--plot", metavar="FILE", help="draw the graph and the hull (.png, .pdf or .svg)")


def run(arguments: argparse.Namespace) -> Outcome:
    """List the interventions worth trying in a Bayesian network, their exact means, and the frontier."""
    from decisiongym.benchmarks.causal.evaluation import arms_record
    from decisiongym.envs.causal.bandit import CausalBandit

    if arguments.plot:
        from decisiongym.viz.charts import figure_format

        check_writable(arguments.plot)
        figure_format(arguments.plot)
    options = {name: getattr(arguments, name) for name in ("model", "manipulable", "hidden", "arms")}
    task = CausalBandit(rewards=arguments.reward and _rewards(arguments.reward), **options)
    record = arms_record(task)
    frontier = set(record["frontier"])
    order = sorted(range(len(task.arms)), key=lambda arm: (arm not in frontier, task.gaps[arm], *-task.means[arm]))
    rows = [
        [
            task.arm_name(arm),
            *(f"{value:.6f}" for value in (*task.means[arm], task.gaps[arm])),
            "yes" * (arm in frontier),
        ]
        for arm in order[:_MOST_SHOWN]
    ]
    sets = ["{" + ", ".join(members) + "}" for members in task.sets]
    more = " ..." * (len(sets) > _MOST_SHOWN)
    shown: list[Any] = [
        f"Sets ({task.options.arms}, {len(sets):,}): {' '.join(sets[:_MOST_SHOWN])}{more}",
        f"Arms: {len(task.arms):,}, of which {len(frontier):,} on the frontier\n",
        table(["Arm", *task.reward_names, "Gap", "Frontier"], rows, figures=True),
    ]
    if len(order) > len(rows):
        shown.append(f"... and {len(order) - len(rows):,} more arms, which --json gives")
    if arguments.plot:
        from decisiongym.benchmarks.causal.figures import arms_figure
        from decisiongym.viz.charts import save_figure

        save_figure(arms_figure(record), arguments.plot)
        shown.append(f"Drew the graph and the hull in {arguments.plot}")
    return Outcome(record, shown)


def _rewards(pairs: list[str]) -> dict[str, Any]:
    rewards = {}
    for pair in pairs:
        name, equals, paying = pair.partition("=")
        if not equals:
            raise InputError(f"--reward takes VARIABLE=STATE, not {pair!r}")
        if name in rewards:
            raise InputError(f"--reward names {name} twice. For several states, write {name}=A,B")
        # States are text, whatever they look like.
        rewards[name] = parse_value(paying) if paying.startswith(("{", "[")) else paying.split(",")
    return rewards
