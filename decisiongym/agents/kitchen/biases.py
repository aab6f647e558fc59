"""Partners that learn from event rewards, as in Hidden-utility Self-Play (Yu et al. 2023) and ZSC-Eval."""

import itertools
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from decisiongym.core.options import Count, checked
from decisiongym.core.streams import check_seed

_WEIGHTS: dict[str, tuple[float, ...]] = {
    "onion_pickup": (-20, 0, 10),
    "dish_pickup": (-20, 0, 10),
    "delivery": (-20, 0),
    "stay": (-0.1, 0, 0.1),
    "task_weight": (0.1, 1),
}


def event_reward_partners(count: int, seed: int = 0, steps: int = 500_000) -> list[dict[str, Any]]:
    """Entries for a pool in a comparison, which trains each once. No two have the same rewards.

    Each learns beside the plain ``cook``, which stands in for a teammate that is paid for soup alone.
    """
    biases = [dict(zip(_WEIGHTS, values, strict=True)) for values in itertools.product(*_WEIGHTS.values())]
    count, steps = checked(Annotated[int, Field(ge=1, le=len(biases))], count, "count"), checked(Count, steps, "steps")
    entries = []
    for place in np.random.default_rng(check_seed(seed)).permutation(len(biases))[:count].tolist():
        rewards = {event: weight for event, weight in biases[place].items() if weight}
        label = " ".join(f"{name}={weight:g}" for name, weight in rewards.items())
        options = {"task_weight": rewards.pop("task_weight"), "event_rewards": rewards, "partners": "cook"}
        entries.append({"name": "ippo-naht", "label": label, "seed": place, "steps": steps, "options": options})
    return entries
