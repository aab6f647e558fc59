"""The point-based solver beside SARSOP, and POMCP beside pomdp-py's, on one core and in CPU time.

python scripts/speed/discounted.py --sarsop POMDPSOL --models FOLDER [sarsop] [rocks] [pomcp] [memory]

POMDPSOL is SARSOP's solver program. FOLDER holds the public files that ``LARGE_FILES`` names.
"""

import argparse
import math
import random
import re
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import resident_growth, run, seconds_per_call

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.discounted.search import PointBasedSearch
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.envs.mepomdp import Model, read_model, rock_sample, write_model

LARGE_FILES = [
    "Hallway.pomdp",
    "Hallway2.pomdp",
    "TagAvoid.pomdp",
    "mit.pomdp",
    "aloha-10max.POMDP",
    "rock_sample_5_4.v2.pomdp",
    "pomdpx/RockSample_7_8.pomdpx",
]
SEEDS = 5
BOVY_ROCKS = [(4, [(0, 3), (3, 0)]), (5, [(0, 4), (4, 0)]), (7, [(0, 1), (1, 0)])]
# Its columns: time, trials, backups, lower bound, upper bound, gap, vectors and beliefs.
_PROGRESS_LINE = re.compile(r"^ *([\d.]+) +\d+ +\d+ +(\S+) +(\S+) +\S+ +\d+ +\d+ *$", re.M)


def run_sarsop(program: str, file: Path, seconds: float) -> tuple[float, float, float]:
    """SARSOP's last bounds, and the seconds after which it first had both. Its own clock leaves reading out."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program, file, "--timeout", str(seconds), "--precision", "1e-6", "-o", Path(folder, "out.policy")]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        began = time.perf_counter()
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        wall = time.perf_counter() - began
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu_share = (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) / wall
    rows = np.array(_PROGRESS_LINE.findall(printed), float)
    _, lower, upper = rows[-1]
    first = rows[(rows[:, 1] >= lower) & (rows[:, 2] <= upper)][0, 0]
    if cpu_share < 0.95:
        print(f"  SARSOP had only {cpu_share:.0%} of the core, and its time is scaled by that")
    return lower, upper, first * min(cpu_share, 1)


def seconds_to(model: Model, lower: float, upper: float, seed: int, most_seconds: float) -> float:
    """The CPU seconds until both bounds are as good as these."""
    began = time.process_time()
    search = PointBasedSearch(model, model.discount_or(None), 1e-6, Budget(), seed)
    for _ in search.slices():
        if search.game.value >= lower and search.upper <= upper:
            break
        if time.process_time() - began > most_seconds:
            return math.inf
    return time.process_time() - began


def warm_up() -> None:
    """Compile or load the kernels."""
    solve(dg.make_task("Tiger-v0").model, "inf", 0.95)


def sarsop(arguments: argparse.Namespace) -> None:
    """Time to both of the bounds that SARSOP has at its time limit: the median of five seeds, and the worst."""
    warm_up()
    for name in LARGE_FILES:
        file = arguments.models / name
        model = read_model(file)
        with tempfile.TemporaryDirectory() as folder:
            if name.startswith("aloha"):  # Its rows miss 1 by up to 4e-6, which SARSOP does not mend.
                file = Path(folder, "normalised.pomdp")
                write_model(model, file)
            lower, upper, theirs = run_sarsop(arguments.sarsop, file, arguments.seconds)
        ours = [seconds_to(model, lower, upper, seed, arguments.seconds) for seed in range(SEEDS)]
        median = statistics.median(ours)
        long_run = solve(model, "inf", time_limit=arguments.seconds / 3)
        print(
            f"{name}: SARSOP [{lower:.6g}, {upper:.6g}] after {theirs:.1f} s; "
            f"ours {median:.2f} s (worst {max(ours):.2f}); "
            f"ratio {theirs / median:.0f}× (target {5 if name.endswith('x') else 20}×); "
            f"ours after {long_run.seconds:.1f} s [{long_run.lower:.6g}, {long_run.upper:.6g}]",
            flush=True,
        )


def rocks(arguments: argparse.Namespace) -> None:
    """Bovy et al.'s RockSample, with one good rock of two and a discount of 0.95."""
    warm_up()
    for size, places in BOVY_ROCKS:
        found = solve(rock_sample(size, places, 1), "inf", 0.95, precision=1e-6)
        print(f"{size} × {size}, rocks at {places}: [{found.lower:.6f}, {found.upper:.6f}] in {found.seconds:.3f} s")


def pomcp(arguments: argparse.Namespace) -> None:
    """Simulations on Tiger: 1,000 for a decision from the uniform belief, to depth 20, with random rollouts."""
    import pomdp_py
    from pomdp_py.problems.tiger.tiger_problem import TigerProblem

    simulations = 1000
    task = dg.make_task("Tiger-v0", horizon="inf", discount=0.95)
    ours = dg.make_agent("pomcp", task, simulations=simulations, depth=20, exploration=110)
    problem = TigerProblem.create("tiger-left", 0.5, 0.15)
    problem.agent.set_belief(pomdp_py.Particles.from_histogram(problem.agent.belief, num_particles=1000), prior=True)
    planner = pomdp_py.POMCP(
        max_depth=20,
        discount_factor=0.95,
        num_sims=simulations,
        planning_time=-1,
        exploration_const=110,
        rollout_policy=problem.agent.policy_model,
    )

    def peer() -> None:
        problem.agent.tree = None
        planner.plan(problem.agent)
        assert planner.last_num_sims == simulations

    random.seed(0)
    ours.predict(2)
    seconds = seconds_per_call({"ours": (lambda: ours.predict(2), 300), "peer": (peer, 5)})
    print(
        f"Ours {simulations / seconds['ours']:,.0f} a second; pomdp-py {simulations / seconds['peer']:,.0f}; "
        f"ratio {seconds['peer'] / seconds['ours']:.0f}× (target 30×)"
    )


_CAPPED_SOLVE = """
from decisiongym.agents.mepomdp import solve
from decisiongym.envs.mepomdp import read_model
model = read_model({file!r})
solve(model, "inf", work_limit=0.5)
input("ready\\n")
found = solve(model, "inf", memory_limit={cap}, time_limit={seconds})
print(f"stopped by {{found.stopped}} after {{found.seconds:.1f}} s, bounds {{found.lower:.3f}}, {{found.upper:.3f}}")
"""


def memory(arguments: argparse.Namespace) -> None:
    """The resident memory that a search adds to its process, on RockSample(7, 8)."""
    for cap in (1e8, 2e9):
        script = _CAPPED_SOLVE.format(file=str(arguments.models / LARGE_FILES[-1]), cap=cap, seconds=arguments.seconds)
        print(f"Cap {cap / 1e6:,.0f} MB:", resident_growth(script))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sarsop", default="pomdpsol", metavar="POMDPSOL", help="SARSOP's solver program")
    parser.add_argument("--models", type=Path, default=Path(), metavar="FOLDER", help="the public files")
    parser.add_argument("--seconds", type=float, default=30, help="SARSOP's time limit")
    run(parser, sarsop, rocks, pomcp, memory)
