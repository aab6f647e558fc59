"""Random staged graphs."""

import functools
import math
from typing import NamedTuple

import numpy as np

from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.envs.stage_graph.graph import StagedGraph, check_size

_DRAWS_AT_ONCE = 1 << 14


class Preset(NamedTuple):
    """The size of a graph, and the share of its pairs that is held out."""

    stages: int
    nodes_per_stage: int
    edge_probability: float
    held_out: float


PRESETS = {
    "small": Preset(stages=4, nodes_per_stage=10, edge_probability=0.35, held_out=0.25),
    "paper": Preset(stages=3, nodes_per_stage=30, edge_probability=0.3, held_out=0.15),
    "llm": Preset(stages=5, nodes_per_stage=30, edge_probability=0.1, held_out=0.15),
}


@functools.lru_cache(maxsize=4)
def random_graph(stages: int, width: int, probability: float, seed: int) -> StagedGraph:
    """Draw a graph in which node v is in stage ``v // width``.

    Each edge u → v with u < v inside a stage, and each edge into the next stage, exists with the ``probability``.

    Raises:
        InputError: The graph would be too large, or no edge leads from one stage into the next.
    """
    # The candidate edges form square blocks, which alternate: inside stage 0, from 0 to 1, inside 1, and so on.
    block_size = width**2
    candidates = (2 * stages - 1) * block_size
    expected_edges = 0.75 * candidates * probability  # Inside a stage, only the half with u < v is kept.
    check_size(stages * width, expected_edges)
    block, cell = np.divmod(_successes(candidates, probability, seed), block_size)
    source = (block // 2) * width + cell // width
    target = ((block + 1) // 2) * width + cell % width
    edges = np.stack([source, target], axis=1)[source < target]
    return StagedGraph(edges, np.arange(stages * width) // width)


def _successes(trials: int, probability: float, seed: int) -> np.ndarray:
    """Which Bernoulli trials succeed. The geometric gaps are drawn, so that time grows with the successes alone."""
    if probability == 0:
        return np.arange(0)
    if probability == 1:
        return np.arange(trials)
    stream = new_streams(derive_keys(seed, "edges", 1))
    batches = []
    last = -1
    while last < trials:
        failures = np.log1p(-uniforms(stream, _DRAWS_AT_ONCE)[0]) / math.log1p(-probability)
        gaps = np.minimum(failures, trials).astype(np.int64) + 1
        batch = last + np.cumsum(gaps)
        batches.append(batch)
        last = int(batch[-1])
    successes = np.concatenate(batches)
    return successes[successes < trials]
