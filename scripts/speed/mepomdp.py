"""Speed and memory of the MEPOMDP setting, each beside its peer, on one core.

python scripts/speed/mepomdp.py [stepping] [solvers] [horizon] [memory]
"""

import argparse
import itertools
import statistics
import sys

import gymnasium
import numpy as np
from harness import ROUNDS, random_stepper, resident_growth, run, seconds_per_call
from plain_rock_sample import PlainRockSample

from decisiongym.agents.mepomdp import Solution, solve
from decisiongym.envs.mepomdp import Model, rock_sample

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
_, _, FOUR_OF_SEVEN = CASES[-1]
METHODS = ("frontier", "ab-hsvi", "column-generation")
LANES = 4096


def stepping(arguments: argparse.Namespace) -> None:
    """Environment steps, resets included."""
    options = {"size": 3, "rocks": FOUR_OF_SEVEN, "good": 4, "horizon": 7}
    ours = gymnasium.make_vec("decisiongym/RockSample-v0", LANES, **options)
    plain = gymnasium.vector.SyncVectorEnv([lambda: PlainRockSample(**options)] * LANES)
    seconds = seconds_per_call({"ours": (random_stepper(ours), 2000), "plain": (random_stepper(plain), 16)})
    print(
        f"{LANES:,} lanes: {LANES / seconds['ours'] / 1e6:.1f}M steps/s; SyncVectorEnv of plain Python: "
        f"{LANES / seconds['plain'] / 1e3:.0f}k steps/s; ratio {seconds['plain'] / seconds['ours']:.0f}× (target 100×)"
    )
    envs = {"ours": gymnasium.make("decisiongym/RockSample-v0", **options), "peer": gymnasium.make("CartPole-v1")}
    seconds = seconds_per_call({name: (random_stepper(env), 30_000) for name, env in envs.items()})
    print(
        f"One step through gym.make: {seconds['ours'] * 1e6:.1f} µs; CartPole: {seconds['peer'] * 1e6:.1f} µs; "
        f"ratio {seconds['peer'] / seconds['ours']:.1f}× (target 1×)"
    )


def median_solve(model: Model, horizon: int, method: str) -> tuple[Solution, float]:
    """Solve several times. Returns a solution, and the median of the seconds."""
    solutions = [solve(model, horizon, method=method) for _ in range(ROUNDS)]
    return solutions[0], statistics.median(solution.seconds for solution in solutions)


def solvers(arguments: argparse.Namespace) -> None:
    """Time to the optimum, on the cases where frontier needs over half a second."""
    print(f"{'size':>4} {'good':>7} {'horizon':>7} {'value':>10}", *(f"{name:>18}" for name in METHODS), "   ratio")
    # How many times faster column-generation is, case by case.
    against_finished_frontier = []
    against_stopped_frontier = []
    against_hsvi = []
    for (size, good, rocks), horizon in itertools.product(CASES, range(1, 8)):
        model = rock_sample(size, rocks, good)
        frontier = solve(model, horizon, method="frontier", time_limit=arguments.time_limit)
        if frontier.seconds <= 0.5:
            continue
        hsvi, hsvi_seconds = median_solve(model, horizon, "ab-hsvi")
        ours, our_seconds = median_solve(model, horizon, "column-generation")
        if not all(peer.lower - 1e-6 <= ours.value <= peer.upper + 1e-6 for peer in (frontier, hsvi)):
            sys.exit(f"The solvers disagree on {size, good, rocks, horizon}")
        ratio = frontier.seconds / our_seconds
        if frontier.optimal:
            against_finished_frontier.append(ratio)
        else:
            against_stopped_frontier.append(ratio)
        against_hsvi.append(hsvi_seconds / our_seconds)
        frontier_time = f"{'' if frontier.optimal else '>'}{frontier.seconds:.2f} s"
        print(
            f"{size:4} {good:2} of {len(rocks)} {horizon:7} {ours.value:10.6f} "
            f"{frontier_time:>18} {hsvi_seconds:16.4f} s {our_seconds:16.4f} s {ratio:7.0f}×"
        )
    against_frontier = against_finished_frontier + against_stopped_frontier
    print(
        f"Geometric mean against frontier: {statistics.geometric_mean(against_frontier):.0f}× over "
        f"{len(against_frontier)} cases (target 100×), counting {len(against_stopped_frontier)} time-outs at the "
        f"limit; {statistics.geometric_mean(against_finished_frontier or [np.nan]):.0f}× without them"
    )
    print(f"Geometric mean against ab-hsvi: {statistics.geometric_mean(against_hsvi):.1f}×")


def horizon(arguments: argparse.Namespace) -> None:
    """The largest horizon solved in 10 s, with 4 good rocks of 7."""
    model = rock_sample(3, FOUR_OF_SEVEN, 4)
    largest = dict.fromkeys(METHODS, 0)
    for method in METHODS:
        seconds = 0.0
        for steps in itertools.count(1):
            solution = solve(model, steps, method=method, time_limit=10)
            if not solution.optimal:
                break
            largest[method] = steps
            seconds = solution.seconds
        print(f"{method}: horizon {largest[method]} in {seconds:.2f} s")
    lead = largest["column-generation"] - largest["frontier"]
    print(f"column-generation reaches {lead} more than frontier (target 3)")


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
        print(f"Cap {cap / 1e6:,.0f} MB:", resident_growth(script))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--time-limit", type=float, default=30, help="seconds that frontier gets for a case")
    run(parser, stepping, solvers, horizon, memory)
