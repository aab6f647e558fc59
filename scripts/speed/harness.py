"""Timing, and the command line, for every script in this folder."""

import argparse
import itertools
import os
import platform
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import gymnasium
import psutil

ROUNDS = 5
_ACTIONS_DRAWN = 97  # A prime, so that the cycle of actions does not keep step with the episodes.


def seconds_per_call(
    calls: dict[str, tuple[Callable[[], object], int]], clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Time several functions, as the median of rounds in which they take turns.

    Args:
        calls: By name, a function and how often a round calls it.
        clock: By default, this process's CPU time.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, (call, count) in calls.items():
            began = clock()
            for _ in range(count):
                call()
            times[name].append((clock() - began) / count)
    return {name: statistics.median(values) for name, values in times.items()}


def random_stepper(env: gymnasium.Env | gymnasium.vector.VectorEnv) -> Callable[[], None]:
    """A function that steps with an action drawn beforehand, and resets a single environment whose episode ends."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(_ACTIONS_DRAWN)])
    single = isinstance(env, gymnasium.Env)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if single and (terminated or truncated):
            env.reset()

    step()
    return step


@contextmanager
def peer_process(python: str, script: str, *arguments: object) -> Iterator[Callable[[], float]]:
    """Run a script that times another library in that library's own Python, since its packages clash with ours.

    Yields a function that has the script time one more round, and returns its seconds for a step.
    """
    command = [python, Path(__file__).with_name(script), *map(str, arguments)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu"}
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def seconds_per_step() -> float:
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        yield seconds_per_step


def resident_growth(script: str) -> str:
    """Run a script that prints a line and then waits for one. Says how far it grew after that, and what it printed."""
    with psutil.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as child:
        child.stdout.readline()
        before = peak = child.memory_info().rss
        print(file=child.stdin, flush=True)
        while child.status() != psutil.STATUS_ZOMBIE:
            peak = max(peak, child.memory_info().rss)
            time.sleep(0.002)
        return f"grew by {(peak - before) / 1e6:,.0f} MB; {child.stdout.read().strip()}"


def run(parser: argparse.ArgumentParser, *every_part: Callable[[argparse.Namespace], None]) -> None:
    """Run the parts that the command line names, or all, on one core."""
    parts = {part.__name__: part for part in every_part}
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    unknown = set(arguments.parts) - parts.keys()
    if unknown:
        parser.error(f"unknown parts: {', '.join(unknown)}")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, one core")
    for name in arguments.parts or parts:
        print(f"\n{parts[name].__doc__}")
        parts[name](arguments)
