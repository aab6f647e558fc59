"""Speed and memory of the MEPOMDP setting, each beside its peer, on one core.

python scripts/speed/mepomdp.py [stepping] [solvers] [horizon] [memory]
"""

import argparse
import itertools
import statistics
import subprocess
import sys
import time

import gymnasium
import numpy as np
import psutil
from harness import ROUNDS, random_stepper, run, seconds_per_call
from plain_rock_sample import PlainRockSample

from decisiongym.agents.mepomdp import solve
from decisiongym.envs.mepomdp import rock_sample

# Size, good rocks and placements of Brice et al.'s experiments, which go up to horizon 7.
CASES = [
    (3, 1, [(2, 1), (1, 0)]),
    (3, 1, [(1, 1), (2, 2), (0, 2)]),
    (3, 1, [(1, 1), (1, 0), (0, 2), (0, 1)]),
    (3, 2, [(0, 1), (0, 2), (1, 1)]),
    (4, 1, [(1, 1), (2, 3)]),
    (6, 1, [(2, 2), (1, 1)]),
    (3, 3, [(2, 0), (1, 1), (0, 2)]),
    (3, 2, [(1, 0), (1, 2), (2, 0), (0, 2), (0, 1)]),
    (3, 4, [(1, 2), (1, 1), (2, 0), (0, 1), (2, 2)]),
    (3, 2, [(1, 2), (1, 1), (2, 0), (0, 1), (2, 2), (2, 1), (0, 2)]),
    (3, 4, [(1, 2), (1, 1), (2, 2), (2, 1), (2, 0), (0, 2), (0, 1)]),
]
FOUR_OF_SEVEN = CASES[-1][2]
METHODS = ("frontier", "ab-hsvi", "column-generation")
LANES = 4096


def stepping(arguments: argparse.Namespace) -> None:
    """Environment steps, resets included."""
    options = {"size": 3, "rocks": FOUR_OF_SEVEN, "good": 4, "horizon": 7}
    ours = gymnasium.make_vec("decisiongym/RockSample-v0", LANES, **options)
    plain = gymnasium.vector.SyncVectorEnv([lambda: PlainRockSample(**options)] * LANES)
    found = seconds_per_call({"ours": (random_stepper(ours), 2000), "plain": (random_stepper(plain), 16)})
    print(
        f"{LANES:,} lanes: {LANES / found['ours'] / 1e6:.1f}M steps/s; SyncVectorEnv of plain Python: "
        f"{LANES / found['plain'] / 1e3:.0f}k steps/s; ratio {found['plain'] / found['ours']:.0f}× (target 100×)"
    )
    envs = {"ours": gymnasium.make("decisiongym/RockSample-v0", **options), "peer": gymnasium.make("CartPole-v1")}
    found = seconds_per_call({name: (random_stepper(env), 30_000) for name, env in envs.items()})
    print(
        f"One step through gym.make: {found['ours'] * 1e6:.1f} µs; CartPole: {found['peer'] * 1e6:.1f} µs; "
        f"ratio {found['peer'] / found['ours']:.1f}× (target 1×)"
    )


def solvers(arguments: argparse.Namespace) -> None:
    """Time to the optimum, on the cases where frontier needs over half a second."""
    print(f"{'size':>4} {'good':>7} {'horizon':>7} {'value':>10}", *(f"{name:>18}" for name in METHODS), "   ratio")
    ratios: dict[bool, list[float]] = {True: [], False: []}
    against_hsvi = []
    for (size, good, rocks), horizon in itertools.product(CASES, range(1, 8)):
        model = rock_sample(size, rocks, good)
        slow = solve(model, horizon, method="frontier", time_limit=arguments.time_limit)
        if slow.seconds <= 0.5:
            continue
        runs = {method: [solve(model, horizon, method=method) for _ in range(ROUNDS)] for method in METHODS[1:]}
        hsvi, ours = (statistics.median(one.seconds for one in runs[method]) for method in METHODS[1:])
        value = runs["column-generation"][0].value
        if not all(one.lower - 1e-6 <= value <= one.upper + 1e-6 for one in (slow, runs["ab-hsvi"][0])):
            sys.exit(f"The solvers disagree on {size, good, rocks, horizon}")
        ratios[slow.optimal].append(slow.seconds / ours)
        against_hsvi.append(hsvi / ours)
        times = (f"{'' if slow.optimal else '>'}{slow.seconds:.2f} s", f"{hsvi:.4f} s", f"{ours:.4f} s")
        print(
            f"{size:4} {good:2} of {len(rocks)} {horizon:7} {value:10.6f}",
            *(f"{words:>18}" for words in times),
            f"{slow.seconds / ours:7.0f}×",
        )
    every = ratios[True] + ratios[False]
    print(
        f"Geometric mean against frontier: {statistics.geometric_mean(every):.0f}× over {len(every)} cases "
        f"(target 100×), counting {len(ratios[False])} time-outs at the limit; "
        f"{statistics.geometric_mean(ratios[True] or [np.nan]):.0f}× without them"
    )
    print(f"Geometric mean against ab-hsvi: {statistics.geometric_mean(against_hsvi):.1f}×")


def horizon(arguments: argparse.Namespace) -> None:
    """The largest horizon solved in 10 s, with 4 good rocks of 7."""
    model, largest = rock_sample(3, FOUR_OF_SEVEN, 4), dict.fromkeys(METHODS, 0)
    for method in METHODS:
        seconds = 0.0
        while (solution := solve(model, largest[method] + 1, method=method, time_limit=10)).optimal:
            largest[method], seconds = largest[method] + 1, solution.seconds
        print(f"{method}: horizon {largest[method]} in {seconds:.2f} s")
    print(
        f"column-generation reaches {largest['column-generation'] - largest['frontier']} more than frontier (target 3)"
    )


_CAPPED_SOLVE = """
from decisiongym.agents.mepomdp import solve
from decisiongym.envs.mepomdp import rock_sample
model = rock_sample(3, {rocks}, 4)
solve(model, 9, time_limit=1, memory_limit=3e7)  # Loads every kernel.
print(flush=True)
input()
found = solve(model, 14, memory_limit={cap})
print(f"stopped by {{found.stopped}} after {{found.seconds:.1f}} s, bounds {{found.lower:.3f}}, {{found.upper:.3f}}")
"""


def memory(arguments: argparse.Namespace) -> None:
    """The resident memory that a search adds to its process, on a problem too large to finish."""
    for cap in (1e8, 5e8, 2e9):
        script = _CAPPED_SOLVE.format(rocks=FOUR_OF_SEVEN, cap=cap)
        with psutil.Popen(
            [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as child:
            child.stdout.readline()
            before = peak = child.memory_info().rss
            print(file=child.stdin, flush=True)
            while child.status() != psutil.STATUS_ZOMBIE:
                peak = max(peak, child.memory_info().rss)
                time.sleep(0.002)
            print(f"Cap {cap / 1e6:,.0f} MB: grew by {(peak - before) / 1e6:,.0f} MB;", child.stdout.read().strip())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--time-limit", type=float, default=30, help="seconds that frontier gets for a case")
    run(parser, stepping, solvers, horizon, memory)
