"""Timing, and the command line, for every benchmark."""

import argparse
import itertools
import os
import platform
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium

ROUNDS = 5


def seconds_per_call(
    calls: dict[str, tuple[Callable[[], object], int]], clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """The median of several rounds, in which the contenders take turns. It is CPU time, unless a clock is given."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(ROUNDS):
        for name, (call, count) in calls.items():
            began = clock()
            for _ in range(count):
                call()
            times[name].append((clock() - began) / count)
    return {name: statistics.median(values) for name, values in times.items()}


def random_stepper(env: Any) -> Callable[[], None]:
    """One step with an action drawn beforehand, and a single environment's reset where one is due."""
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = itertools.cycle([env.action_space.sample() for _ in range(97)])
    single = isinstance(env, gymnasium.Env)

    def step() -> None:
        _, _, terminated, truncated, _ = env.step(next(actions))
        if single and (terminated or truncated):
            env.reset()

    step()
    return step


@contextmanager
def peer_process(python: str, script: str, *arguments: object) -> Iterator[Callable[[], float]]:
    """A peer that clashes with our packages, in a Python of its own. Each call has it time one more round."""
    command = [python, Path(__file__).with_name(script), *map(str, arguments)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"JAX_PLATFORMS": "cpu"}, **pipes) as peer:

        def seconds_per_step() -> float:
            print(file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        yield seconds_per_step


def run(parser: argparse.ArgumentParser, *every_part: Callable[[argparse.Namespace], None]) -> None:
    """Run the parts that the command line names, or all, on one core."""
    parts = {part.__name__: part for part in every_part}
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - parts.keys():
        parser.error(f"unknown parts: {', '.join(unknown)}")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print(f"{platform.system()} {platform.machine()}, Python {platform.python_version()}, one core")
    for name in arguments.parts or parts:
        print(f"\n{parts[name].__doc__}")
        parts[name](arguments)
