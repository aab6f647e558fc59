"""The default partners: scripted cooks. The held-out ones combine preferences as no training partner does."""

import itertools
from typing import Any

from decisiongym.core.team import Pools

_JOBS = ("any", "fill", "serve", "pass")
_POTS = ("first", "last")
_ROUTES = ("clockwise", "anticlockwise")
_COUNTERS = ("first", "middle", "last")

# For each job, the combinations of pot, route and counter that a split holds out, by their place in the product.
# They are chosen so that each preference occurs in every split.
_HELD_OUT = {
    "validation": {"any": (1, 9), "fill": (5, 6), "serve": (0, 10), "pass": (2, 7)},
    "test": {"any": (3, 8), "fill": (0, 10), "serve": (4, 8), "pass": (1, 9)},
}
# The partners of a split take these values of (idle, noise) in turn.
_IDLE_AND_NOISE = {
    "train": ((0.0, 0.02), (0.15, 0.0), (0.05, 0.08), (0.0, 0.0), (0.25, 0.04)),
    "validation": ((0.08, 0.01), (0.02, 0.06), (0.18, 0.03)),
    "test": ((0.1, 0.05), (0.03, 0.01), (0.2, 0.02)),
}


def default_pools() -> Pools:
    """Return 32 cooks for training, and 8 for each of validation and test."""
    pools: dict[str, list[dict[str, Any]]] = {split: [] for split in _IDLE_AND_NOISE}
    next_idle_and_noise = {split: itertools.cycle(pairs) for split, pairs in _IDLE_AND_NOISE.items()}
    for job in _JOBS:
        for combination, (pot, route, counter) in enumerate(itertools.product(_POTS, _ROUTES, _COUNTERS)):
            split = _split_of(job, combination)
            idle, noise = next(next_idle_and_noise[split])
            preferences = {"job": job, "pot": pot, "route": route, "counter": counter}
            label = "-".join(preferences.values())
            pools[split].append({"name": "cook", "label": label, **preferences, "idle": idle, "noise": noise})
    return pools


def _split_of(job: str, combination: int) -> str:
    for split, held_out in _HELD_OUT.items():
        if combination in held_out[job]:
            return split
    return "train"
