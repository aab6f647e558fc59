"""``decisiongym rollout``."""

import argparse
import os
import re
from typing import Any

from decisiongym.cli.train import train_new_agent
from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome
from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate
from decisiongym.core.limits import FrameRate, KeptEpisodes
from decisiongym.core.lookup import make_task
from decisiongym.core.options import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``rollout``."""
    parser.add_argument(
        "--agent",
        action="append",
        metavar="[LABEL=]AGENT",
        help="a saved agent; or a name or module:Class, which learns first (default: random). "
        "Repeat it to show agents side by side",
    )
    parser.add_argument("--env", metavar="ID", help="default: the saved agent's own task")
    add_env_options(parser)
    add_assignments(parser, "--reset", "a reset option, such as start=1")
    parser.add_argument("--steps", type=int, help="the training budget of an agent that learns first")
    parser.add_argument("--episodes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fps", type=float, help="frames a second")
    parser.add_argument("--style", choices=("dashboard", "scene"), default="dashboard")
    parser.add_argument("--size", nargs="+", metavar="WIDTHxHEIGHT", help="of one frame, such as 512x512")
    parser.add_argument("--frames", nargs="+", metavar="N", help="how many frames to draw, or several steps to draw")
    parser.add_argument("--out", metavar="FILE", help="a .gif or .mp4 video, or a .png or .pdf filmstrip")
    parser.add_argument(
        "--show", action=argparse.BooleanOptionalAction, help="play in a window (default: only without --out)"
    )


def _numbers(words: list[str] | None) -> Any:
    """Return the one number in these words, or a list of the several. They are left as text, for ``checked``."""
    if words is None:
        return None
    numbers = re.split(r"[x×,\s]+", " ".join(words).strip().lower())
    return numbers[0] if len(numbers) == 1 else numbers


def _sources_by_label(entries: list[str]) -> dict[str, str]:
    """Return the agents as they were named. One by itself has no label, unless it is given one."""
    sources = {}
    for entry in entries:
        label, _, source = entry.partition("=")
        if not source or os.path.exists(locate(entry)):
            source = entry
            label = entry if len(entries) > 1 else ""
        if label in sources:
            raise InputError(f"two agents are called {label!r}: tell them apart with --agent LABEL=AGENT")
        sources[label] = source
    return sources


def run(arguments: argparse.Namespace) -> Outcome:
    """Render agents' episodes as a video or a filmstrip, or in a window."""
    from decisiongym.console.progress import progress_bar
    from decisiongym.evaluation.rollouts import ChosenFrames, check_destination, rollout
    from decisiongym.loading.agents import load_if_saved
    from decisiongym.viz.look import checked_look

    sources = _sources_by_label(arguments.agent or ["random"])
    saved = {label: load_if_saved(source) for label, source in sources.items()}
    env = arguments.env or next((agent.task for agent in saved.values() if hasattr(agent, "task")), None)
    if not env:
        raise InputError("give --env ID, or an --agent that decisiongym saved")
    task = make_task(env, **parse_assignments(arguments.set))
    reset_options = parse_assignments(arguments.reset)
    check_destination(arguments.out, arguments.show)
    checked(KeptEpisodes, arguments.episodes, "--episodes")  # Before an agent trains in vain.
    checked(FrameRate | None, arguments.fps, "--fps")
    look = checked_look(arguments.style, _numbers(arguments.size), "--")
    frames = checked(ChosenFrames, _numbers(arguments.frames), "--frames")
    agents = {}
    for label, agent in saved.items():
        if agent is None:
            agent = train_new_agent(sources[label], task, arguments.seed, arguments.steps).agent
        agents[label] = agent
    with progress_bar("Rendering", None):
        returns = rollout(
            agents,
            task,
            arguments.out,
            seed=arguments.seed,
            episodes=arguments.episodes,
            fps=arguments.fps,
            options=reset_options,
            style=look.style,
            size=look.size,
            frames=frames,
            show=arguments.show,
        )
    heading = "Undiscounted return of each episode"
    if task.reward_space is not None:
        heading += ", summed over its objectives"
    shown = []
    for label, own_returns in returns.by_agent.items():
        values = ", ".join(f"{value:.5g}" for value in own_returns)
        shown.append(f"{heading} of {label}: {values}" if label else f"{heading}: {values}")
    if arguments.out:
        shown.append(f"Wrote {arguments.out}")
    record = {"returns": list(returns), "out": arguments.out}
    if len(agents) > 1:
        record["by_agent"] = returns.by_agent
    return Outcome(record, shown)
