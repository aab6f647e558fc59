"""Fitting one network, at most once in a process. The ablations of BASS share most of their networks."""

import copy
import math
from collections.abc import Callable, Iterator
from typing import Any

from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.records import digest
from decisiongym.core.streams import derive_seed

_ROUND = 400_000  # Examples between two reports of progress.
_WARM_UP, _WEIGHT_DECAY, _MOST_KEPT = 0.02, 0.01, 128

_fitted: dict[str, list[dict[str, Any]]] = {}


def fit(
    network: Any, loss: Callable[[], Any], recipe: Any, seed: int, rate: float, batch_size: int, budget: int, done: int
) -> Iterator[int]:
    """Descend ``loss()`` from ``done`` of ``budget`` examples, and yield the count after each round.

    ``recipe`` is a record of all else that the loss depends on. A repeated fit replays the weights of the first.
    """
    import torch

    start = {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    key = digest([start, recipe, seed, rate, batch_size, budget, done])
    ends = [*range(done + _ROUND, budget, _ROUND), budget]
    if key in _fitted:
        for end, weights in zip(ends, _fitted[key], strict=True):
            network.load_state_dict(weights)
            yield end
        return
    optimiser, rounds = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY, fused=True), []
    for begin, end in zip([done, *ends], ends, strict=False):
        with seeded_globals(derive_seed(seed, f"from {begin}")):
            for count in range(begin, end, batch_size):
                warmth = min((count - done + batch_size) / (_WARM_UP * budget), 1)
                optimiser.param_groups[0]["lr"] = rate * warmth * (1 + math.cos(math.pi * count / budget)) / 2
                optimiser.zero_grad()
                loss().backward()
                optimiser.step()
        rounds.append(copy.deepcopy(network.state_dict()))
        yield end
    _fitted[key] = rounds
    while len(_fitted) > 1 and sum(map(len, _fitted.values())) > _MOST_KEPT:
        del _fitted[next(iter(_fitted))]
