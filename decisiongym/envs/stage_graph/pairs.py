"""The pairs of a graph, their splits, and demonstrations of them."""

import functools

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.streams import derive_keys, new_streams, uniforms
from decisiongym.envs.stage_graph.graph import WORD_BITS, StagedGraph, find_sorted

# The values of ``Pairs.splits``.
TRAIN = 0
VALIDATION = 1
TEST = 2

# A graph of 10⁵ nodes has billions of pairs, so past this size a seeded sample stands for them.
_MOST_GOALS = 2048
_MOST_STARTS_OF_A_GOAL = 512


class Pairs:
    """The table of a graph's pairs. A pair is a start, and a goal in a later stage that the start reaches.

    Args:
        graph: The graph.
        held_out: The share of the pairs without an edge that goes to the test split.
        seed: Seeds the splits, the demonstrations and, in a large graph, the sample of pairs.

    Attributes:
        pairs: Rows of a start and a goal, sorted.
        horizons: By how many stages each goal lies after its start.
        splits: ``TRAIN``, ``VALIDATION`` or ``TEST`` for each pair.
        complete: Whether these are all the pairs that the graph has, and not a sample.
    """

    def __init__(self, graph: StagedGraph, held_out: float, seed: int) -> None:
        self.graph = graph
        self._seed = seed
        self.complete = graph.nodes <= _MOST_GOALS
        self._goals = self._choose_goals()
        self._reach = graph.reach(self._goals)
        # A pair as one number, so that pairs can be sorted and searched.
        keys = [self._choose_starts(index) * graph.nodes + goal for index, goal in enumerate(self._goals)]
        self._keys = np.sort(np.concatenate(keys))
        self.pairs = np.stack(np.divmod(self._keys, graph.nodes), axis=1).astype(np.int32)
        start_stages, goal_stages = graph.stages[self.pairs].T
        self.horizons = goal_stages - start_stages
        self.splits = self._split(start_stages.astype(np.int64) * graph.stage_count + goal_stages, held_out)

    def _permutation(self, purpose: str, count: int) -> np.ndarray:
        return np.argsort(derive_keys(self._seed, purpose, count))

    def _choose_goals(self) -> np.ndarray:
        """The nodes after the first stage, or in a large graph a sample of them. They are sorted."""
        graph = self.graph
        goals = np.flatnonzero(graph.stages > 0)
        if self.complete:
            return goals
        sampled = goals[self._permutation("goals", len(goals))[: _MOST_GOALS - 1]]
        # With the target of one edge between two stages, the sample is sure to have a pair.
        sources, targets = graph.edges.T
        reachable = targets[graph.stages[sources] < graph.stages[targets]]
        return np.union1d(sampled, reachable[:1])

    def _choose_starts(self, goal_index: int) -> np.ndarray:
        """The nodes of earlier stages that reach one of the goals, or in a large graph a sample of them."""
        stages = self.graph.stages
        reaches_goal = _has_bit(self._reach, slice(None), goal_index)
        starts = np.flatnonzero(reaches_goal & (stages < stages[self._goals[goal_index]]))
        if self.complete or len(starts) <= _MOST_STARTS_OF_A_GOAL:
            return starts
        stream = new_streams(derive_keys(self._seed, f"starts of {goal_index}", 1))
        draws = uniforms(stream, _MOST_STARTS_OF_A_GOAL)
        return starts[np.unique((draws * len(starts)).astype(np.int64))]

    def _split(self, groups: np.ndarray, share: float) -> np.ndarray:
        """Give each pair its split. ``groups`` is equal for pairs that lie between the same two stages.

        In each group, a share of the pairs without an edge is test, and the same share of the rest is validation.
        """
        shuffled = self._permutation("held-out pairs", len(self.pairs))
        starts, goals = self.pairs[shuffled].T
        eligible = shuffled[~self.graph.has_edges(starts, goals)]
        eligible = eligible[np.argsort(groups[eligible], kind="stable")]
        _, group_starts, group_sizes = np.unique(groups[eligible], return_index=True, return_counts=True)

        # For each eligible pair: its rank in its group, and how many of that group each split takes.
        rank = np.arange(len(eligible)) - np.repeat(group_starts, group_sizes)
        group_size = np.repeat(group_sizes, group_sizes)
        test_count = np.floor(share * group_size + 0.5)
        validation_count = np.floor(share * (group_size - test_count) + 0.5)

        splits = np.full(len(self.pairs), TRAIN, np.int8)
        splits[eligible[rank < test_count + validation_count]] = VALIDATION
        splits[eligible[rank < test_count]] = TEST
        return splits

    def find(self, starts: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """The index of each start and goal among the pairs, or -1 where they are not one."""
        return find_sorted(self._keys, starts.astype(np.int64) * self.graph.nodes + goals)

    def reaches(self, nodes: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Whether each node is its goal, or has a path to it."""
        goal_indices = find_sorted(self._goals, goals)
        if (goal_indices >= 0).all():
            return _has_bit(self._reach, nodes, goal_indices)
        distinct_goals, goal_indices = np.unique(goals, return_inverse=True)
        return _has_bit(self.graph.reach(distinct_goals), nodes, goal_indices)

    def walks(self, pairs: np.ndarray, purpose: str) -> list[list[int]]:
        """Draw one path for each pair, uniformly at each move over the successors that can still reach the goal.

        ``purpose`` names the random stream.
        """
        streams = new_streams(derive_keys(self._seed, purpose, len(pairs)))
        current, goals = pairs.T
        paths = [[start] for start in current.tolist()]
        walking = np.arange(len(pairs))
        while len(walking):
            rows, successors = self.graph.successors(current)
            viable = self.reaches(successors, goals[walking[rows]])
            counts = np.bincount(rows[viable], minlength=len(walking))
            first_viable = np.cumsum(counts) - counts
            picks = (uniforms(streams, 1, walking)[:, 0] * counts).astype(np.int64)
            current = successors[viable][first_viable + picks]
            for walk, node in zip(walking.tolist(), current.tolist(), strict=True):
                paths[walk].append(node)
            unfinished = current != goals[walking]
            walking = walking[unfinished]
            current = current[unfinished]
        return paths


def _has_bit(reach: np.ndarray, nodes: np.ndarray | slice, goal_indices: ArrayLike) -> np.ndarray:
    """Read the table that ``StagedGraph.reach`` gave: whether each node reaches the goal with its index."""
    words, shifts = np.divmod(goal_indices, WORD_BITS)
    masks = np.uint64(1) << shifts.astype(np.uint64)
    return (reach[nodes, words] & masks) > 0


@functools.lru_cache(maxsize=4)
def pairs_of(graph: StagedGraph, held_out: float, seed: int) -> Pairs:
    """The table of pairs, which tasks on the same graph share."""
    return Pairs(graph, held_out, seed)
