"""``decisiongym rollout``."""

import argparse

from decisiongym.cli.train import train_new_agent
from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome
from decisiongym.core.errors import InputError
from decisiongym.core.limits import FrameRate, KeptEpisodes
from decisiongym.core.lookup import make_task
from decisiongym.core.options import checked


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``rollout``."""
    parser.add_argument(
        "--agent", default="random", help="a saved agent; or a name or module:Class, which learns first"
    )
    parser.add_argument("--env", metavar="ID", help="default: the saved agent's own task")
    add_env_options(parser)
    add_assignments(parser, "--reset", "a reset option, such as start=1")
    parser.add_argument("--steps", type=int, help="the training budget of an agent that learns first")
    parser.add_argument("--episodes", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fps", type=float, help="frames a second")
    parser.add_argument("--out", metavar="FILE", help="a .gif or an .mp4 (default: a window)")


def run(arguments: argparse.Namespace) -> Outcome:
    """Render an agent's episodes to a GIF, an MP4 or a window."""
    from decisiongym.console.progress import progress_bar
    from decisiongym.evaluation.rollouts import check_destination, rollout
    from decisiongym.loading.agents import load_if_saved

    agent = load_if_saved(arguments.agent)
    env = arguments.env or getattr(agent, "task", None)
    if not env:
        raise InputError("give --env ID, or an --agent that decisiongym saved")
    task = make_task(env, **parse_assignments(arguments.set))
    reset_options = parse_assignments(arguments.reset)
    check_destination(arguments.out)
    checked(KeptEpisodes, arguments.episodes, "--episodes")  # Before an agent trains in vain.
    checked(FrameRate | None, arguments.fps, "--fps")
    if agent is None:
        agent = train_new_agent(arguments.agent, task, arguments.seed, arguments.steps).agent
    with progress_bar("Rendering", None):
        returns = rollout(
            agent,
            task,
            arguments.out,
            seed=arguments.seed,
            episodes=arguments.episodes,
            fps=arguments.fps,
            options=reset_options,
        )
    heading = "Undiscounted return of each episode"
    if task.reward_space is not None:
        heading += ", summed over its objectives"
    values = ", ".join(f"{value:.5g}" for value in returns)
    shown = [f"{heading}: {values}"]
    if arguments.out:
        shown.append(f"Wrote {arguments.out}")
    return Outcome({"returns": returns, "out": arguments.out}, shown)
