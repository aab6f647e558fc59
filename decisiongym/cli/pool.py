"""``decisiongym pool``."""

import argparse
from pathlib import Path

from rich.console import RenderableType

from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome, table

AFTER_INTERRUPTION = "Finished work is kept: the same command goes on from here."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``pool``."""
    parser.add_argument("--env", required=True, metavar="ID", help="an environment for a team")
    add_env_options(parser)
    parser.add_argument("--out", required=True, metavar="DIR", help="the pool's folder, to give as partners=DIR")
    parser.add_argument("--method", help="event-rewards (the default), self-play, mep or brdiv")
    parser.add_argument("--candidates", type=int, metavar="N", help="how many partners to train and test")
    parser.add_argument("--steps", type=int, help="the training budget of each")
    parser.add_argument("--seed", type=int, help="default: 0")
    add_assignments(parser, "--setting", "any other part of the recipe; 'decisiongym list pool' explains them")
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the jobs on this Dask scheduler's workers")
    parser.add_argument("--no-rollouts", action="store_true", help="leave the members' animations out of the report")


def run(arguments: argparse.Namespace) -> Outcome:
    """Train a pool of partners, each held-out one with its best response."""
    from decisiongym.core.lookup import make_task
    from decisiongym.experiments.pools.building import make_pool
    from decisiongym.experiments.pools.recipe import recipe_values
    from decisiongym.experiments.pools.report import PAGE

    recipe = recipe_values(parse_assignments(arguments.setting))
    for name in ("method", "candidates", "steps", "seed"):
        if getattr(arguments, name) is not None:
            recipe[name] = getattr(arguments, name)
    pool = make_pool(
        make_task(arguments.env, **parse_assignments(arguments.set)),
        arguments.out,
        workers=arguments.workers,
        scheduler=arguments.scheduler,
        rollouts=not arguments.no_rollouts,
        **recipe,
    )
    rows = []
    for split, members in pool.members.items():
        pair_return = sum(member.facts["pair_return"] for member in members) / len(members)
        best = [float(member.response.returns.mean()) for member in members if member.response]
        rows.append([split, str(len(members)), f"{pair_return:.3g}", f"{sum(best) / len(best):.3g}" if best else ""])
    findings = pool.findings
    outcomes = "; ".join(f"{outcome}, {count}" for outcome, count in findings["candidates"].items())
    report = Path(arguments.out, PAGE)
    shown: list[RenderableType] = [
        table(["Split", "Partners", "Return with own teammate", "With best response"], rows, figures=True),
        f"Candidates by outcome: {outcomes}.",
        *([] if findings["headroom"] is None else [f"Headroom: {findings['headroom']:.2f}"]),
        f"Report: {report}",
        f"Use it with the option partners={arguments.out}",
    ]
    labels = {split: [member.label for member in members] for split, members in pool.members.items()}
    return Outcome({"members": labels, "report": str(report), **findings}, shown)
