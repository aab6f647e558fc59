"""Random staged graphs."""

import functools
import math
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.envs.stage_graph.graph import StagedGraph

_MOST_NODES, _MOST_EDGES = 10**7, 5 * 10**7
_DRAWS_AT_ONCE = 1 << 14


class Preset(NamedTuple):
    """The size of a graph, and the share of its pairs that is held out."""

    stages: int
    nodes_per_stage: int
    edge_probability: float
    held_out: float


PRESETS = {"small": Preset(4, 10, 0.35, 0.25), "paper": Preset(3, 30, 0.3, 0.15), "llm": Preset(5, 30, 0.1, 0.15)}


@functools.lru_cache(maxsize=4)
def random_graph(stages: int, width: int, probability: float, seed: int) -> StagedGraph:
    """Each edge u → v with u < v inside a stage, and each into the next stage, exists with this probability."""
    # Blocks of width² candidates alternate: inside stage 0, from 0 to 1, inside 1, and so on.
    candidates = (2 * stages - 1) * width**2
    if stages * width > _MOST_NODES or 0.75 * candidates * probability > _MOST_EDGES:
        raise InputError(f"a graph may have up to {_MOST_NODES:,} nodes and {_MOST_EDGES:,} edges")
    block, cell = np.divmod(_successes(candidates, probability, seed), width**2)
    source, target = block // 2 * width + cell // width, (block + 1) // 2 * width + cell % width
    return StagedGraph(np.stack([source, target], axis=1)[source < target], np.arange(stages * width) // width)


def _successes(trials: int, probability: float, seed: int) -> np.ndarray:
    """Which Bernoulli trials succeed. The gaps are drawn, so that time grows with the successes alone."""
    if probability in (0, 1):
        return np.arange(trials * int(probability))
    stream, found, last = new_streams(derive_keys(seed, "edges", 1)), [], -1
    while last < trials:
        gaps = np.log1p(-uniforms(stream, _DRAWS_AT_ONCE)[0]) / math.log1p(-probability)
        found.append(last + np.cumsum(np.minimum(gaps, trials).astype(np.int64) + 1))
        last = int(found[-1][-1])
    places = np.concatenate(found)
    return places[places < trials]
