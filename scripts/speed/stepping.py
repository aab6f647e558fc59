"""Compare the speed of stepping in this tree with that in a checkout of an earlier release.

Every id that both have is stepped with random actions: at one lane through ``gym.make``, and at 1,024 lanes through
``gym.make_vec``. Each tree runs in a process of its own, and the two take turns on one core. Times are CPU time.

Usage:
    git worktree add ../release COMMIT
    python scripts/speed/stepping.py --release ../release
"""

import argparse
import multiprocessing
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import gymnasium as gym
from harness import random_stepper, run

THIS_TREE = Path(__file__).resolve().parents[2]
LANE_COUNTS = (1, 1024)
TRAINED_PARTNERS = 24
# Each version-0 id, with the options that give it the shape of its version 1. Then only the partners differ.
TEAM_TASKS = {
    "decisiongym/Kitchen-v0": {"observation": "compact", "horizon": 200},
    "decisiongym/Foraging-v0": {"size": 7, "players": 2, "cooperative": True, "horizon": 16},
    "decisiongym/PredatorPrey-v0": {},
}
TURNS = 15
HEADING = f"{'id':32}{'lanes':>6}{'release':>14}{'this tree':>14}{'ratio':>8}"
SECONDS_PER_TURN = 0.025
"""Turns are short and many, so that both trees meet the same load on the machine."""

_step: Callable[[], None]
"""In a tree's process, steps the environment that is being timed."""


def import_tree(tree: Path) -> list[str]:
    """Import the package from a checkout, and return its ids."""
    sys.path.insert(0, str(tree))
    import decisiongym

    return decisiongym.list_environments()


def prepare(env_id: str, lanes: int, options: dict[str, object], pool_of: str | None) -> None:
    """Build the environment, and compile its kernels. ``pool_of`` is an id whose trained partners it gets."""
    global _step
    if pool_of is not None:
        import decisiongym

        pool = decisiongym.make_task(pool_of).pool[:TRAINED_PARTNERS]
        options = options | {"partners": [partner.source for partner in pool]}
    env = gym.make(env_id, **options) if lanes == 1 else gym.make_vec(env_id, lanes, **options)
    _step = random_stepper(env)


def steps_in_a_turn() -> int:
    """Step for as long as a turn should take, and return the count."""
    steps = 0
    deadline = time.process_time() + SECONDS_PER_TURN
    while time.process_time() < deadline:
        _step()
        steps += 1
    return steps


def seconds_per_step(steps: int) -> float:
    """Time one turn."""
    began = time.process_time()
    for _ in range(steps):
        _step()
    return (time.process_time() - began) / steps


def compare(
    release: ProcessPoolExecutor, current: ProcessPoolExecutor, env_id: str, lanes: int, trained: bool = False
) -> str:
    """Time one id in both trees, and return its row of the table. With ``trained``, this tree's partners are."""
    options = TEAM_TASKS[env_id] if trained else {}
    release.submit(prepare, env_id, lanes, options, None).result()
    current.submit(prepare, env_id, lanes, options, env_id.replace("-v0", "-v1") if trained else None).result()
    steps = release.submit(steps_in_a_turn).result()
    # Both take the same actions from the same seed. Once this one has caught up, each pair of turns does the same work.
    current.submit(seconds_per_step, steps).result()
    release_times = []
    current_times = []
    for _ in range(TURNS):
        release_times.append(release.submit(seconds_per_step, steps).result())
        current_times.append(current.submit(seconds_per_step, steps).result())
    release_rate = lanes / statistics.median(release_times)
    current_rate = lanes / statistics.median(current_times)
    ratio = statistics.median(old / new for old, new in zip(release_times, current_times, strict=True))
    return f"{env_id:32}{lanes:6,}{release_rate:14,.0f}{current_rate:14,.0f}{ratio:8.2f}"


def stepping(arguments: argparse.Namespace) -> None:
    """Steps a second. The ratio is the median over pairs of turns; above 1, this tree is the faster."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as release, ProcessPoolExecutor(1, context) as current:
        release_ids = release.submit(import_tree, arguments.release).result()
        current_ids = current.submit(import_tree, THIS_TREE).result()
        print(HEADING)
        for env_id in current_ids:
            if env_id in release_ids:
                for lanes in LANE_COUNTS:
                    print(compare(release, current, env_id, lanes), flush=True)


def trained(arguments: argparse.Namespace) -> None:
    """Steps a second beside 24 trained partners in this tree, and beside the scripted pool in the release."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as release, ProcessPoolExecutor(1, context) as current:
        release.submit(import_tree, arguments.release).result()
        current.submit(import_tree, THIS_TREE).result()
        print(HEADING)
        for env_id in TEAM_TASKS:
            print(compare(release, current, env_id, max(LANE_COUNTS), trained=True), flush=True)


def checkout(text: str) -> Path:
    """Read the folder of a checkout. Without the package in it, the installed one would be timed unnoticed."""
    folder = Path(text).resolve()
    if not (folder / "decisiongym" / "__init__.py").is_file():
        raise argparse.ArgumentTypeError(f"{text} is no checkout of decisiongym")
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--release", type=checkout, required=True, metavar="DIR", help="the earlier release's checkout")
    run(parser, stepping, trained)
