"""A graph whose nodes lie in stages, and whose edges stay in a stage or enter the next."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import to_whole
from decisiongym.core.jit.kernels import compiled

_LONGEST_CYCLE_SHOWN = 12


class StagedGraph:
    """Nodes 0..N−1, each with a stage. ``names`` are for messages and pictures.

    The successors of node u are ``targets[offsets[u]:offsets[u + 1]]``, in rising order.
    """

    def __init__(self, edges: Any, stages: Any, names: Sequence[str] | None = None) -> None:
        stages = _integers(stages, "stages are whole numbers, one for each node")
        edges = _integers(edges, "edges are pairs of nodes")
        if stages.ndim != 1 or not len(stages):
            raise InputError("stages are whole numbers, one for each node")
        if edges.size and (edges.ndim != 2 or edges.shape[1] != 2):
            raise InputError(f"edges are pairs of nodes, not an array of shape {edges.shape}")
        self.nodes, self.names = len(stages), None if names is None else tuple(names)
        edges = edges.reshape(-1, 2)
        if (strange := edges[(edges < 0) | (edges >= self.nodes)]).size:
            raise InputError(f"an edge has the node {strange[0]}, which has no stage")
        self._check_stages(edges, stages)
        self.stages = np.unique(stages, return_inverse=True)[1].astype(np.int32)
        self._keys = np.unique(edges[:, 0] * self.nodes + edges[:, 1])
        self.edges = np.stack(np.divmod(self._keys, self.nodes), axis=1)
        self.offsets = np.searchsorted(self.edges[:, 0], np.arange(self.nodes + 1))
        self.targets = self.edges[:, 1].astype(np.int32)
        self.order, self.longest_path = self._sort()
        if not (self.stages[self.edges[:, 0]] < self.stages[self.targets]).any():
            raise InputError("the graph has no reachable pair: no edge leads from one stage into the next")
        for array in (self.stages, self.edges, self.offsets, self.targets):
            array.flags.writeable = False

    @classmethod
    def from_named(cls, edges: Iterable[Sequence[Any]], stages: Mapping[Any, Any]) -> Self:
        """From any names. Nodes named 0..N−1 keep their numbers; others are numbered by stage, then as given."""
        given: dict[str, int] = {}
        for name, stage in stages.items():
            if (whole := to_whole(stage)) is None:
                raise InputError(f"the node {name!r} has the stage {stage!r}, which is not a whole number")
            given[str(name)] = whole
        numbers = [str(number) for number in range(len(given))]
        names = numbers if set(numbers) == given.keys() else sorted(given, key=given.__getitem__)
        index, pairs = {name: number for number, name in enumerate(names)}, []
        for edge in edges:
            if not isinstance(edge, list | tuple | np.ndarray) or len(edge) != 2:
                raise InputError(f"an edge is a pair of nodes, not {edge!r:.60}")
            if strange := [str(end) for end in edge if str(end) not in index]:
                raise InputError(f"the edge {edge[0]} → {edge[1]} has the node {strange[0]!r}, which has no stage")
            pairs.append([index[str(end)] for end in edge])
        return cls(pairs, [given[name] for name in names], None if names is numbers else names)

    @classmethod
    def from_networkx(cls, graph: Any, attribute: str = "stage") -> Self:
        """From a directed graph whose nodes have a stage."""
        if not graph.is_directed():
            raise InputError("the graph must be directed: use a networkx.DiGraph")
        stages = dict(graph.nodes(data=attribute))
        if unstaged := [node for node, stage in stages.items() if stage is None]:
            raise InputError(f"the node {unstaged[0]!r} has no attribute {attribute!r}")
        return cls.from_named(graph.edges(), stages)

    @property
    def stage_count(self) -> int:
        """K."""
        return int(self.stages.max()) + 1

    def name(self, node: int) -> str:
        """What the user calls a node."""
        return self.names[node] if self.names else str(node)

    def has_edges(self, sources: Any, targets: Any) -> np.ndarray:
        """Whether each source has an edge to its target, which may be any integer."""
        sources, targets = np.asarray(sources, np.int64), np.asarray(targets, np.int64)
        keys = sources * self.nodes + targets
        found = self._keys[np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)]
        return (found == keys) & (targets >= 0) & (targets < self.nodes)

    def successors(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every edge that leaves one of ``nodes``: that one's place among them, and where the edge leads."""
        degrees = self.offsets[nodes + 1] - self.offsets[nodes]
        rows = np.repeat(np.arange(len(nodes)), degrees)
        return rows, self.targets[np.arange(len(rows)) + (self.offsets[nodes + 1] - np.cumsum(degrees))[rows]]

    def reach(self, goals: np.ndarray) -> np.ndarray:
        """Bit i % 64 of ``[node, i // 64]`` says whether the node is, or can reach, ``goals[i]``."""
        bits, places = np.zeros((self.nodes, (len(goals) + 63) // 64), np.uint64), np.arange(len(goals))
        np.bitwise_or.at(bits, (goals, places // 64), np.uint64(1) << (places % 64).astype(np.uint64))
        _spread_backwards(self.offsets, self.targets, self.order, bits)
        return bits

    @functools.lru_cache(maxsize=64)  # noqa: B019  (A graph lives as long as its tasks do anyway.)
    def distances_to(self, goal: int) -> np.ndarray:
        """The fewest moves from each node to the goal, or N where there is no way."""
        distances = np.full(self.nodes, self.nodes, np.int32)
        distances[goal] = 0
        _relax_backwards(self.offsets, self.targets, self.order, distances)
        return distances

    def _check_stages(self, edges: np.ndarray, stages: np.ndarray) -> None:
        rise = stages[edges[:, 1]] - stages[edges[:, 0]]
        if (wrong := np.flatnonzero((rise < 0) | (rise > 1))).size:
            source, target = edges[wrong[0]]
            raise InputError(
                f"the edge {self.name(source)} → {self.name(target)} "
                f"{'skips a stage' if rise[wrong[0]] > 1 else 'leads back'}: "
                f"it goes from stage {stages[source]} to stage {stages[target]}"
            )

    def _sort(self) -> tuple[np.ndarray, int]:
        """A topological order, and the number of edges on the longest path."""
        waiting = np.bincount(self.targets, minlength=self.nodes)
        order, depth = np.zeros(self.nodes, np.int64), np.zeros(self.nodes, np.int64)
        if _sort_topologically(self.offsets.copy(), self.targets.copy(), waiting, order, depth) == self.nodes:
            return order, int(depth.max())
        # Every node left over has a predecessor among them, so walking backwards must come round.
        left = self.edges[(waiting[self.edges] > 0).all(axis=1)]
        before, node, walk = dict(left[:, ::-1].tolist()), int(left[0, 1]), dict[int, int]()
        while node not in walk:
            walk[node], node = len(walk), before[node]
        cycle = [self.name(one) for one in [*list(walk)[walk[node] :], node][::-1]]
        more = " → ..." * (len(cycle) > _LONGEST_CYCLE_SHOWN)
        raise InputError(f"the graph has a cycle: {' → '.join(cycle[:_LONGEST_CYCLE_SHOWN])}{more}")

    def to_record(self) -> dict[str, Any]:
        """The arguments that build it again."""
        return {"edges": self.edges, "stages": self.stages, "names": self.names}

    def __reduce__(self) -> tuple[Any, ...]:
        return StagedGraph, (self.edges, self.stages, self.names)

    def __repr__(self) -> str:
        return f"<StagedGraph of {self.nodes:,} nodes in {self.stage_count} stages, {len(self.edges):,} edges>"


def _integers(values: Any, rule: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(rule) from None
    whole = array.dtype.kind == "f" and (np.abs(array) < 2**53).all() and (array % 1 == 0).all()
    if array.dtype.kind not in "iu" and not whole:
        raise InputError(f"{rule}, not {values!r:.60}")
    return array.astype(np.int64)


@compiled
def _sort_topologically(offsets: Any, targets: Any, waiting: Any, order: Any, depth: Any) -> int:
    """Kahn's algorithm. Returns how many nodes it could place."""
    placed = 0
    for node in range(len(order)):
        if waiting[node] == 0:
            order[placed] = node
            placed += 1
    done = 0
    while done < placed:
        node = order[done]
        done += 1
        for edge in range(offsets[node], offsets[node + 1]):
            target = targets[edge]
            depth[target] = max(depth[target], depth[node] + 1)
            waiting[target] -= 1
            if waiting[target] == 0:
                order[placed] = target
                placed += 1
    return placed


@compiled
def _spread_backwards(offsets: Any, targets: Any, order: Any, bits: Any) -> None:
    for place in range(len(order) - 1, -1, -1):
        node = order[place]
        for edge in range(offsets[node], offsets[node + 1]):
            for word in range(bits.shape[1]):
                bits[node, word] |= bits[targets[edge], word]


@compiled
def _relax_backwards(offsets: Any, targets: Any, order: Any, distances: Any) -> None:
    for place in range(len(order) - 1, -1, -1):
        node = order[place]
        for edge in range(offsets[node], offsets[node + 1]):
            distances[node] = min(distances[node], distances[targets[edge]] + 1)
