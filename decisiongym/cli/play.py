"""``decisiongym play``."""

import argparse
import json
import shlex
from pathlib import Path
from typing import Any

from decisiongym.cli.train import trained
from decisiongym.console.arguments import add_env_options, parse_assignments
from decisiongym.console.output import Outcome

_INTERRUPTED = 130


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``play``."""
    parser.add_argument("env", metavar="ID", help="a multi-agent environment")
    add_env_options(parser)
    parser.add_argument(
        "--partner",
        help="a saved agent, whose task's options then are the defaults; or a name or module:Class, which learns "
        "first (default: one of the environment's own)",
    )
    parser.add_argument("--people", type=int, choices=(1, 2), default=1, help="how many share the keyboard")
    parser.add_argument("--episodes", type=int, help="stop after this many (default: when the window is closed)")
    parser.add_argument("--fps", type=float, help="steps a second")
    parser.add_argument("--seed", type=int)
    recording = parser.add_mutually_exclusive_group()
    recording.add_argument("--out", metavar="DIR", help="where demonstrations go (default: a folder in runs/)")
    recording.add_argument("--no-record", action="store_true", help="write no demonstrations")


def play(arguments: argparse.Namespace) -> Outcome:
    """Take a seat by keyboard, and record demonstrations."""
    from decisiongym.core.demonstrations import conditions_of
    from decisiongym.core.lookup import make_task, task_class
    from decisiongym.core.options import Count, Natural, Positive, checked
    from decisiongym.core.partner import is_saved_agent
    from decisiongym.core.records import digest
    from decisiongym.experiments import play as sittings
    from decisiongym.experiments.execution.schedule import slug
    from decisiongym.loading.agents import load_agent

    episodes, fps = (
        checked(Count | None, arguments.episodes, "--episodes"),
        checked(Positive | None, arguments.fps, "--fps"),
    )
    seed, name = checked(Natural | None, arguments.seed, "--seed"), arguments.partner
    partner = load_agent(name) if name and is_saved_agent(name) else None
    own = getattr(partner, "task", None)
    task: Any = make_task(
        own if type(own) is task_class(arguments.env) else arguments.env, **parse_assignments(arguments.set)
    )
    usual = Path("runs", f"{slug(task.name)}-demonstrations-{digest(conditions_of(task))[:6]}")
    folder = None if arguments.no_record else Path(arguments.out or usual).expanduser()
    sittings.check_playable(task, arguments.people, bool(name), folder)
    if name and partner is None:
        partner = trained(name, task, seed or 0, None, {}).agent
    sitting = sittings.play(task, arguments.people, partner, folder, episodes, fps, seed)
    document = {"returns": sitting.returns, "out": folder and str(folder), "files": list(map(str, sitting.files))}
    shown = [f"Return of each finished episode: {', '.join(f'{value:.5g}' for value in sitting.returns) or 'none'}"]
    if sitting.files:
        shown += [f"They are recorded in {folder}. To clone them:", f"  {_cloning_command(task, str(folder))}"]
    return Outcome(document, shown, _INTERRUPTED * sitting.interrupted)


def _cloning_command(task: Any, folder: str) -> str:
    from decisiongym.core.options import values_of
    from decisiongym.core.records import to_json

    changed = [
        f"{name}={value if isinstance(value, str) else json.dumps(to_json(value))}"
        for name, value in values_of(task.options).items()
        if name != "partners" and value != getattr(type(task.options), name)
    ]
    words = ["decisiongym", "train", "--env", task.name, "--agent", "bc", "--setting", f"demonstrations={folder}"]
    return shlex.join(words + ["--set", *changed] * bool(changed))
