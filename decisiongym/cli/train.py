"""``decisiongym train``."""

import argparse
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import RUN_FAILED, Outcome, finite
from decisiongym.core.errors import InputError
from decisiongym.core.io.files import check_writable
from decisiongym.core.limits import Steps
from decisiongym.core.lookup import make_task
from decisiongym.core.options import checked
from decisiongym.core.task import Task
from decisiongym.experiments.file_names import slug

if TYPE_CHECKING:
    from decisiongym.core.agent import Agent
    from decisiongym.experiments.training import RunOutputs, Training

AFTER_INTERRUPTION = "The same command goes on from the last checkpoint, if there is one."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``train``."""
    parser.add_argument("--env", required=True, metavar="ID")
    add_env_options(parser)
    parser.add_argument("--agent", required=True, help="a name from 'decisiongym list', or module:Class")
    add_assignments(parser, "--setting", "a setting of the agent")
    parser.add_argument("--steps", type=int, help="environment steps (default: the agent's budget)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", metavar="FILE", help="default: runs/ENV-AGENT-SEED.zip")
    parser.add_argument("--checkpoint-every", type=float, default=30, metavar="SECONDS", help="default: 30")
    parser.add_argument("--tensorboard", type=Path, metavar="DIR", help="write logs there")


def run(arguments: argparse.Namespace) -> Outcome:
    """Train one agent, save it, and score it against the reference."""
    from decisiongym.experiments.training import RunOutputs

    task = make_task(arguments.env, **parse_assignments(arguments.set))
    out = arguments.out or str(Path("runs", f"{slug(task.name)}-{slug(arguments.agent)}-{arguments.seed}.zip"))
    check_writable(out)
    settings = parse_assignments(arguments.setting)
    outputs = RunOutputs(Path(f"{out}.checkpoint"), arguments.checkpoint_every, arguments.tensorboard)
    training = train_new_agent(arguments.agent, task, arguments.seed, arguments.steps, settings, outputs)
    cast("Agent", training.agent).save(out)
    training.delete_checkpoint()
    return _score(training, task, arguments.agent, arguments.seed, out)


def train_new_agent(
    name: str,
    task: Task,
    seed: int,
    steps: int | None = None,
    settings: dict[str, Any] | None = None,
    outputs: "RunOutputs | None" = None,
) -> "Training":
    """Build an agent and let it learn, behind a progress bar.

    With ``outputs`` it is meant to be saved, so an agent that has no ``save`` is refused before it learns.
    """
    from decisiongym.console.progress import progress_bar
    from decisiongym.core.global_generators import seeded_globals
    from decisiongym.experiments.seeds import train_globals_seed
    from decisiongym.experiments.training import RunOutputs, prepare_training
    from decisiongym.loading.agents import agent_class, make_agent

    kind = agent_class(name, task)
    steps = checked(Steps | None, steps, "--steps")
    if outputs is not None and not hasattr(kind, "save"):
        raise InputError(f"{name} has no save method, so its training would be lost")
    with seeded_globals(train_globals_seed(seed), start_gpus=True):
        agent = make_agent(kind, task, seed, **(settings or {}))
        training = prepare_training(agent, steps, outputs or RunOutputs())
        if training.resumed_from:
            print(f"Going on from step {training.resumed_from:,} of a checkpoint", file=sys.stderr)
        with progress_bar("Learning", training.budget) as show:
            training.run(lambda done: show(done, ""))
    return training


def _score(training: "Training", task: Task, name: str, seed: int, out: str) -> Outcome:
    from decisiongym.console.progress import progress_bar
    from decisiongym.evaluation.scoring import evaluate, evaluation_class
    from decisiongym.experiments.execution.caveats import learning_warnings
    from decisiongym.experiments.training import note_of

    with progress_bar(f"Saved to {out}. Scoring", None):
        metrics = evaluate(training.agent, task, seed)
        evaluation = evaluation_class(task.setting)(task)
        reference = evaluation.reference()
    document: dict[str, Any] = {
        "env": task.name,
        "agent": name,
        "seed": seed,
        "out": out,
        **finite(metrics),
        "resumed_from": training.resumed_from,
        "reference": reference.value if reference else None,
        "reference_kind": reference.kind if reference else None,
    }
    score_line = f"{evaluation.score_name}: {metrics['score']:.5g}"
    if reference:
        score_line += f" ({reference.kind}: {reference.value:.5g})"
    shown = [score_line]
    for metric, heading in evaluation.columns.items():
        if document.get(metric) is not None:
            shown.append(f"{heading}: {metrics[metric]:.5g}")
    note = note_of(training.agent)
    if note:
        document["note"] = note
        shown.append(f"{name} {note}.")
    warnings = learning_warnings(task) if training.progress.steps else []
    has_failed = not math.isfinite(metrics["score"])
    if has_failed:
        warnings.append("The score is not a finite number, so the run has failed.")
    if warnings:
        document["warnings"] = warnings
    shown += [*warnings, f"Saved the agent to {out}"]
    return Outcome(document, shown, RUN_FAILED if has_failed else 0)
