"""Partners that learn from event rewards, as in Hidden-utility Self-Play (Yu et al. 2023) and ZSC-Eval."""

import itertools
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from decisiongym.core.limits import PositiveSteps
from decisiongym.core.options import checked
from decisiongym.core.streams import check_seed

# A bias takes one value from each of these: four event rewards, and the weight of the task's own reward.
_WEIGHTS: dict[str, tuple[float, ...]] = {
    "onion_pickup": (-20, 0, 10),
    "dish_pickup": (-20, 0, 10),
    "delivery": (-20, 0),
    "stay": (-0.1, 0, 0.1),
    "task_weight": (0.1, 1),
}


def event_reward_partners(count: int, seed: int = 0, steps: int = 500_000) -> list[dict[str, Any]]:
    """Draw partners that each learn from rewards of their own. No two have the same rewards.

    Each learns beside the plain ``cook``, which stands in for a teammate that is paid for soup alone.

    Args:
        count: How many partners to draw, out of 108.
        seed: The seed of the draw.
        steps: How long each partner trains.

    Returns:
        Entries for a pool of partners in a comparison, which trains each of them once.

    Raises:
        InputError: An argument is out of range.
    """
    biases = [dict(zip(_WEIGHTS, values, strict=True)) for values in itertools.product(*_WEIGHTS.values())]
    count = checked(Annotated[int, Field(ge=1, le=len(biases))], count, "count")
    steps = checked(PositiveSteps, steps, "steps")
    drawn = np.random.default_rng(check_seed(seed)).permutation(len(biases))[:count]
    entries = []
    for index in drawn.tolist():
        weights = {name: weight for name, weight in biases[index].items() if weight}
        label = " ".join(f"{name}={weight:g}" for name, weight in weights.items())
        task_weight = weights.pop("task_weight")
        options = {"task_weight": task_weight, "event_rewards": weights, "partners": "cook"}
        entries.append({"name": "ippo-naht", "label": label, "seed": index, "steps": steps, "options": options})
    return entries
