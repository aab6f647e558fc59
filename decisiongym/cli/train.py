"""``decisiongym train``."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome, finite
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable

if TYPE_CHECKING:
    from decisiongym.experiments.training import RunOutputs, Training


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``train``."""
    parser.add_argument("--env", required=True, metavar="ID")
    add_env_options(parser)
    parser.add_argument("--agent", required=True, help="a name from 'decisiongym list', or module:Class")
    add_assignments(parser, "--setting", "a setting of the agent")
    parser.add_argument("--steps", type=int, help="environment steps (default: the agent's budget)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", metavar="FILE", help="default: runs/ENV-AGENT-SEED.zip")
    parser.add_argument("--checkpoint-every", type=float, default=30, metavar="SECONDS", help="default: 30")
    parser.add_argument("--tensorboard", type=Path, metavar="DIR", help="write logs there")


def trained(
    name: str, task: Any, seed: int, steps: int | None, settings: dict[str, Any], logbook: "RunOutputs | None" = None
) -> "Training":
    """A new agent that has learned, behind a progress bar. With a ``logbook`` it is meant to be saved."""
    from decisiongym.console.progress import progress_bar
    from decisiongym.core.global_generators import seeded_globals
    from decisiongym.core.options import Natural, checked
    from decisiongym.core.streams import derive_seed
    from decisiongym.experiments.training import RunOutputs, watched
    from decisiongym.loading import agents as factory

    kind, steps = factory.agent_class(name, task), checked(Natural | None, steps, "--steps")
    if logbook and not hasattr(kind, "save"):
        raise InputError(f"{name} has no save method, so its training would be lost")
    with seeded_globals(derive_seed(seed, "globals")):
        training = watched(factory.make_agent(kind, task, seed, **settings), steps, logbook or RunOutputs())
        if training.resumed_from:
            print(f"Going on from step {training.resumed_from:,} of a checkpoint", file=sys.stderr)
        with progress_bar("Learning", getattr(training.agent, "default_steps", 0) if steps is None else steps) as show:
            training.run(lambda done: show(done, ""))
    return training


def train(arguments: argparse.Namespace) -> Outcome:
    """Train one agent, save it, and score it against the reference."""
    from decisiongym.console.progress import progress_bar
    from decisiongym.core.lookup import make_task
    from decisiongym.evaluation.scoring import evaluate, evaluation_class
    from decisiongym.experiments.execution.schedule import slug
    from decisiongym.experiments.training import RunOutputs

    task = make_task(arguments.env, **parse_assignments(arguments.set))
    out = arguments.out or str(Path("runs", f"{slug(task.name)}-{slug(arguments.agent)}-{arguments.seed}.zip"))
    check_writable(out)
    logbook = RunOutputs(Path(f"{out}.checkpoint"), arguments.checkpoint_every, arguments.tensorboard)
    training = trained(
        arguments.agent, task, arguments.seed, arguments.steps, parse_assignments(arguments.setting), logbook
    )
    (agent := training.agent).save(out)
    training.finish()
    with progress_bar(f"Saved to {out}. Scoring", None):
        metrics, evaluation = evaluate(agent, task, arguments.seed), evaluation_class(task.setting)(task)
        reference = evaluation.reference()
    document = {"env": task.name, "agent": arguments.agent, "seed": arguments.seed, "out": out, **finite(metrics)}
    document |= {"resumed_from": training.resumed_from}
    document |= {"reference": reference and reference.value, "reference_kind": reference and reference.kind}
    beside = f" ({reference.kind}: {reference.value:.5g})" if reference else ""
    return Outcome(document, [f"{evaluation.score_name}: {metrics['score']:.5g}{beside}", f"Saved the agent to {out}"])
