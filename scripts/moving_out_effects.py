"""Pool the results of the suite moving-out or bass-paper over its maps, and print the paired differences."""

import argparse
import csv
import math
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

from decisiongym.envs.moving_out import MODES
from decisiongym.evaluation.statistics import SIGNIFICANCE, estimate

POWER = 0.8


class Arm(NamedTuple):
    """An agent's label in the suite, and the metric that holds its completion."""

    agent: str
    metric: str = "score"


DIFFUSION = Arm("diffusion")
JOINT = "completion_joint_privileged"
PAPER = "bass, paper recipe"
UNSELECTED = Arm(PAPER, "completion_unselected")
CONTRASTS = {
    "planners": [
        (Arm("bass"), DIFFUSION),
        (Arm("egocentric"), DIFFUSION),
        (Arm("egocentric"), Arm("bass")),
    ],
    "cloned partner": [
        (UNSELECTED, DIFFUSION),
        (Arm(PAPER), DIFFUSION),
        (Arm(PAPER, JOINT), DIFFUSION),
        (Arm("diffusion", JOINT), DIFFUSION),
        (Arm(PAPER), UNSELECTED),
        (Arm(PAPER, JOINT), UNSELECTED),
    ],
}
"""The pairs of arms to compare, by the kind of partner. An environment's name is its map, a comma and that kind."""


def read_arms(folder: Path, partners: str, maps: Collection[str]) -> dict[Arm, dict[tuple[str, str], float]]:
    """Each arm's values on these maps beside this kind of partner, by environment and seed."""
    arms: dict[Arm, dict[tuple[str, str], float]] = defaultdict(dict)
    environments = {f"{name}, {partners}" for name in maps}
    with open(folder / "results.csv", encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            if row["env"] in environments:
                arms[Arm(row["agent"], row["metric"])][row["env"], row["seed"]] = float(row["value"])
    return arms


def smallest_detectable_effect(deviation: float, pairs: int) -> float:
    """The true mean difference that a two-sided paired t-test finds with the chance ``POWER``."""
    critical = stats.t.ppf(1 - SIGNIFICANCE / 2, pairs - 1)
    in_standard_errors = optimize.brentq(
        lambda shift: stats.nct.sf(critical, pairs - 1, shift) - POWER, 0, 2 * critical
    )
    return in_standard_errors * deviation / math.sqrt(pairs)


def print_contrasts(folder: Path, partners: str, maps: Collection[str]) -> None:
    """Print each contrast: both means, their difference with its 95% interval, and what could have been detected."""
    arms = read_arms(folder, partners, maps)
    if not arms:  # They are the other suite's.
        return
    for arm, baseline in CONTRASTS[partners]:
        runs = sorted(arms[arm].keys() & arms[baseline].keys())
        values = np.array([arms[arm][run] for run in runs])
        baseline_values = np.array([arms[baseline][run] for run in runs])
        differences = values - baseline_values
        gain = estimate(differences)
        detectable = smallest_detectable_effect(differences.std(ddof=1), len(runs))
        print(f"{partners}: {' / '.join(arm)} ({values.mean():.3f}) against", end=" ")
        print(f"{' / '.join(baseline)} ({baseline_values.mean():.3f})")
        print(
            f"    {gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f}), {len(runs)} pairs, detects {detectable:.3f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where `decisiongym compare` wrote its results")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES), help="whose maps to pool")
    arguments = parser.parse_args()
    pooled_maps = [name for mode in arguments.modes for name in MODES[mode]]
    for kind in CONTRASTS:
        print_contrasts(arguments.folder, kind, pooled_maps)
