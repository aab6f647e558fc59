"""The default partners: scripted cooks. The held-out ones combine habits in ways that no training partner does."""

import itertools
from typing import Any

from decisiongym.core.team import Pools

_HABITS = {
    "job": ("any", "fill", "serve", "pass"),
    "pot": ("first", "last"),
    "route": ("clockwise", "anticlockwise"),
    "counter": ("first", "middle", "last"),
}
# The (pot, route, counter) that each job holds out for validation and for test. Each habit occurs in every split.
_HELD_OUT = {
    "validation": {"any": (1, 9), "fill": (5, 6), "serve": (0, 10), "pass": (2, 7)},
    "test": {"any": (3, 8), "fill": (0, 10), "serve": (4, 8), "pass": (1, 9)},
}
# Partners take turns at these (idle, noise).
_FLAWS = {
    "train": ((0.0, 0.02), (0.15, 0.0), (0.05, 0.08), (0.0, 0.0), (0.25, 0.04)),
    "validation": ((0.08, 0.01), (0.02, 0.06), (0.18, 0.03)),
    "test": ((0.1, 0.05), (0.03, 0.01), (0.2, 0.02)),
}


def default_pools() -> Pools:
    """32 cooks for training, and 8 for each of validation and test."""
    pools: dict[str, list[dict[str, Any]]] = {split: [] for split in _FLAWS}
    jobs, *others = _HABITS.values()
    for job in jobs:
        for place, rest in enumerate(itertools.product(*others)):
            split = next((split for split, held in _HELD_OUT.items() if place in held[job]), "train")
            idle, noise = _FLAWS[split][len(pools[split]) % len(_FLAWS[split])]
            habits = dict(zip(_HABITS, (job, *rest), strict=True))
            label = "-".join(habits.values())
            pools[split].append({"name": "cook", "label": label, **habits, "idle": idle, "noise": noise})
    return pools
