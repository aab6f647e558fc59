"""``decisiongym rollout``."""

import argparse

from decisiongym.cli.train import trained
from decisiongym.console.arguments import add_assignments, add_env_options, parse_assignments
from decisiongym.console.output import Outcome
from decisiongym.core.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The arguments of ``rollout``."""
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


def rollout(arguments: argparse.Namespace) -> Outcome:
    """Render an agent's episodes to a GIF, an MP4 or a window."""
    from decisiongym.console.progress import progress_bar
    from decisiongym.core.lookup import make_task
    from decisiongym.core.partner import is_saved_agent
    from decisiongym.evaluation import rollouts
    from decisiongym.loading.agents import load_agent

    agent = load_agent(arguments.agent) if is_saved_agent(arguments.agent) else None
    if not (env := arguments.env or getattr(agent, "task", None)):
        raise InputError("give --env ID, or an --agent that decisiongym saved")
    task = make_task(env, **parse_assignments(arguments.set))
    rollouts.check_destination(arguments.out)
    if agent is None:
        agent = trained(arguments.agent, task, arguments.seed, arguments.steps, {}).agent
    with progress_bar("Rendering", None):
        returns = rollouts.rollout(
            agent,
            task,
            arguments.out,
            seed=arguments.seed,
            episodes=arguments.episodes,
            fps=arguments.fps,
            options=parse_assignments(arguments.reset),
        )
    shown = [f"Undiscounted return of each episode: {', '.join(f'{value:.5g}' for value in returns)}"]
    return Outcome({"returns": returns, "out": arguments.out}, shown + [f"Wrote {arguments.out}"] * bool(arguments.out))
