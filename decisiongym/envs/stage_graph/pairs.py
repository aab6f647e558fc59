"""The pairs of a graph, their splits, and demonstrations of them."""

import functools

import numpy as np

from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.envs.stage_graph.graph import StagedGraph

TRAIN, VALIDATION, TEST = 0, 1, 2

# A graph of 10⁵ nodes has billions of pairs, so past this size a seeded sample stands for them.
_MOST_GOALS, _MOST_STARTS_OF_A_GOAL = 2048, 512


class Pairs:
    """Starts with a goal that they reach in a later stage, sorted. ``roles`` gives each one's split."""

    def __init__(self, graph: StagedGraph, held_out: float, seed: int) -> None:
        self.graph, self._seed = graph, seed
        goals = np.flatnonzero(graph.stages > 0)
        self.complete = graph.nodes <= _MOST_GOALS
        """Whether these are all the pairs that the graph has."""
        if not self.complete:
            crossing = graph.targets[graph.stages[graph.edges[:, 0]] < graph.stages[graph.targets]]
            goals = np.union1d(goals[self._shuffled("goals", len(goals))[: _MOST_GOALS - 1]], crossing[:1])
        self._goals, self._bits = goals, graph.reach(goals)
        found = [(start * graph.nodes + goal) for place, goal in enumerate(goals) for start in [self._starts(place)]]
        self._keys = np.sort(np.concatenate(found))
        self.pairs = np.stack(np.divmod(self._keys, graph.nodes), axis=1).astype(np.int32)
        stages = graph.stages[self.pairs]
        self.horizons = stages[:, 1] - stages[:, 0]
        self.roles = self._split(stages[:, 0].astype(np.int64) * graph.stage_count + stages[:, 1], held_out)

    def _shuffled(self, purpose: str, count: int) -> np.ndarray:
        return np.argsort(derive_keys(self._seed, purpose, count))

    def _starts(self, place: int) -> np.ndarray:
        stages = self.graph.stages
        reaches = self._bits[:, place // 64] & np.uint64(1 << place % 64) > 0
        starts = np.flatnonzero(reaches & (stages < stages[self._goals[place]]))
        if self.complete or len(starts) <= _MOST_STARTS_OF_A_GOAL:
            return starts
        draws = uniforms(new_streams(derive_keys(self._seed, f"starts of {place}", 1)), _MOST_STARTS_OF_A_GOAL)
        return starts[np.unique((draws * len(starts)).astype(np.int64))]

    def _split(self, groups: np.ndarray, share: float) -> np.ndarray:
        """For each two stages, a share of the pairs without an edge is test, and as much of the rest validation."""
        free = self._shuffled("held-out pairs", len(self.pairs))
        free = free[~self.graph.has_edges(*self.pairs[free].T)]
        free = free[np.argsort(groups[free], kind="stable")]
        _, first, sizes = np.unique(groups[free], return_index=True, return_counts=True)
        rank, size = np.arange(len(free)) - np.repeat(first, sizes), np.repeat(sizes, sizes)
        test = np.floor(share * size + 0.5)
        roles = np.full(len(self.pairs), TRAIN, np.int8)
        roles[free[rank < test + np.floor(share * (size - test) + 0.5)]] = VALIDATION
        roles[free[rank < test]] = TEST
        return roles

    def find(self, starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The place of each among the pairs, or -1."""
        keys = starts.astype(np.int64) * self.graph.nodes + goals
        places = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[places] == keys, places, -1)

    def reaches(self, nodes: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Whether each node is its goal, or has a path to it."""
        known, bits = self._goals, self._bits
        places = np.minimum(np.searchsorted(known, goals), len(known) - 1)
        if (known[places] != goals).any():
            known, places = np.unique(goals, return_inverse=True)
            bits = self.graph.reach(known)
        return (bits[nodes, places // 64] >> (places % 64).astype(np.uint64)) & np.uint64(1) > 0

    def walks(self, pairs: np.ndarray, purpose: str) -> list[list[int]]:
        """One path for each pair, uniform at each move over the successors that can still reach the goal."""
        streams = new_streams(derive_keys(self._seed, purpose, len(pairs)))
        paths = [[start] for start in pairs[:, 0].tolist()]
        walking, here = np.arange(len(pairs)), pairs[:, 0]
        while len(walking):
            rows, onward = self.graph.successors(here)
            useful = self.reaches(onward, pairs[walking[rows], 1])
            counts = np.bincount(rows[useful], minlength=len(walking))
            picks = (uniforms(streams, 1, walking)[:, 0] * counts).astype(np.int64)
            here = onward[useful][np.cumsum(counts) - counts + picks]
            for walk, node in zip(walking.tolist(), here.tolist(), strict=True):
                paths[walk].append(node)
            going = here != pairs[walking, 1]
            walking, here = walking[going], here[going]
        return paths


pairs_of = functools.lru_cache(maxsize=4)(Pairs)
