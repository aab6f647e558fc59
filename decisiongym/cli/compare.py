"""``decisiongym compare``."""

import argparse
from pathlib import Path
from typing import Any

from decisiongym.cli.report import comparison_outcome
from decisiongym.console.arguments import add_env_options, parse_assignments
from decisiongym.console.output import Outcome
from decisiongym.core.errors import InputError
from decisiongym.experiments.file_names import slug

AFTER_INTERRUPTION = "Finished runs are kept: the same command goes on from here."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``compare``."""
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
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="end any job that takes longer")
    parser.add_argument("--checkpoint-every", type=float, default=600, metavar="SECONDS", help="default: 600")
    parser.add_argument("--tensorboard", action="store_true", help="write logs to DIR/tensorboard")
    parser.add_argument("--no-agents", action="store_true", help="do not save the trained agents in DIR/agents")
    parser.add_argument(
        "--force",
        nargs="+",
        action="extend",
        default=[],
        metavar="LABEL",
        help="run this agent, partner or environment again",
    )


def run(arguments: argparse.Namespace) -> Outcome:
    """Run agents × environments × seeds, to a table and a report."""
    from decisiongym.experiments.comparison import Execution, run_comparison

    source: str | dict[str, Any]
    if arguments.env or arguments.agents or arguments.set or arguments.steps is not None:
        source = _short_form_experiment(arguments)
        name = arguments.env
    else:
        source = arguments.experiment or "tour"
        name = Path(source).stem
    out = Path(arguments.out or Path("runs", slug(name)))
    seeds = arguments.seeds
    if seeds and len(seeds) == 1:  # A single number says how many.
        seeds = seeds[0]
    execution = Execution(
        executor=None,
        scheduler=arguments.scheduler,
        workers=arguments.workers,
        checkpoint_every=arguments.checkpoint_every,
        tensorboard=arguments.tensorboard,
        save_agents=not arguments.no_agents,
        time_limit=arguments.time_limit,
    )
    summary = run_comparison(source, out, seeds, arguments.force, progress=True, execution=execution)
    return comparison_outcome(summary, out)


def _short_form_experiment(arguments: argparse.Namespace) -> dict[str, Any]:
    """The tables of the experiment that ``--env``, ``--set``, ``--agents`` and ``--steps`` describe."""
    from decisiongym.core.agent_source import is_saved_agent

    if arguments.experiment:
        raise InputError("give either a suite or file, or the short form (--env, --set, --agents, --steps)")
    if not (arguments.env and arguments.agents):
        raise InputError("the short form needs both --env ID and --agents A B ...")
    agents = [{"name": name, "steps": None if is_saved_agent(name) else arguments.steps} for name in arguments.agents]
    return {"env": [{"id": arguments.env, "options": parse_assignments(arguments.set), "agents": agents}]}
