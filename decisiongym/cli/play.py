"""``decisiongym play``."""

import argparse
import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from decisiongym.cli.train import train_new_agent
from decisiongym.console.arguments import add_env_options, parse_assignments
from decisiongym.console.output import INTERRUPTED, Outcome
from decisiongym.core.lookup import make_task, task_class
from decisiongym.core.options import Count, Natural, Positive, checked, values_of
from decisiongym.core.records import digest, to_json
from decisiongym.core.task import Task
from decisiongym.experiments.file_names import slug

if TYPE_CHECKING:
    from decisiongym.experiments.play import PlaySession


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``play``."""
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


def run(arguments: argparse.Namespace) -> Outcome:
    """Take a seat by keyboard, and record demonstrations."""
    from decisiongym.experiments.play import check_playable, play
    from decisiongym.loading.agents import load_if_saved

    episodes = checked(Count | None, arguments.episodes, "--episodes")
    fps = checked(Positive | None, arguments.fps, "--fps")
    seed = checked(Natural | None, arguments.seed, "--seed")
    partner = load_if_saved(arguments.partner) if arguments.partner else None
    task = _task(arguments, getattr(partner, "task", None))
    folder = _recording_folder(arguments, task)
    task = check_playable(task, arguments.people, bool(arguments.partner), folder)
    if arguments.partner and partner is None:
        partner = train_new_agent(arguments.partner, task, seed or 0).agent
    session = play(task, arguments.people, partner, folder, episodes, fps, seed)
    return _outcome(session, task, folder)


def _task(arguments: argparse.Namespace, partners_task: Task | None) -> Task:
    """The task to play. A saved partner's own task gives the default options, if it is the same environment."""
    options = parse_assignments(arguments.set)
    if partners_task is not None and type(partners_task) is task_class(arguments.env):
        return make_task(partners_task, **options)
    return make_task(arguments.env, **options)


def _recording_folder(arguments: argparse.Namespace, task: Task) -> Path | None:
    """By default, demonstrations that can be used together share a folder."""
    from decisiongym.core.demonstrations import conditions_of

    if arguments.no_record:
        return None
    if arguments.out:
        return Path(arguments.out).expanduser()
    return Path("runs", f"{slug(task.name)}-demonstrations-{digest(conditions_of(task))[:6]}")


def _outcome(session: "PlaySession", task: Task, folder: Path | None) -> Outcome:
    document = {
        "returns": session.returns,
        "out": None if folder is None else str(folder),
        "files": [str(file) for file in session.files],
    }
    returns = ", ".join(f"{value:.5g}" for value in session.returns)
    shown = [f"Return of each finished episode: {returns or 'none'}"]
    if session.files:
        shown.append(f"They are recorded in {folder}. To clone them:")
        shown.append(f"  {_cloning_command(task, str(folder))}")
    return Outcome(document, shown, INTERRUPTED if session.interrupted else 0)


def _cloning_command(task: Task, folder: str) -> str:
    """The command that trains behaviour cloning on the folder, with the options that were played with."""
    changed = []
    for name, value in values_of(task.options).items():
        default = getattr(type(task.options), name)
        if name not in ("partners", "opponents") and value != default:
            text = value if isinstance(value, str) else json.dumps(to_json(value))
            changed.append(f"{name}={text}")
    words = ["decisiongym", "train", "--env", task.name, "--agent", "bc", "--setting", f"demonstrations={folder}"]
    if changed:
        words += ["--set", *changed]
    return shlex.join(words)
