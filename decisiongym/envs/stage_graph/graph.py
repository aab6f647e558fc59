"""A graph whose nodes lie in stages, and whose edges stay in a stage or enter the next."""

import functools
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import to_whole
from decisiongym.core.names import table_of
from decisiongym.envs.stage_graph.nodes import named_edges, node_names
from decisiongym.envs.stage_graph.traversal import relax_backwards, sort_topologically, spread_backwards

if TYPE_CHECKING:
    import networkx

WORD_BITS = 64
"""How many goals share one number in the result of ``StagedGraph.reach``."""

_MOST_NODES = 10**7
_MOST_EDGES = 5 * 10**7
_LONGEST_CYCLE_SHOWN = 12
_STAGES_RULE = "stages are whole numbers, one for each node"
_EDGES_RULE = "edges are pairs of nodes"


def check_size(nodes: int, edges: float) -> None:
    """Refuse a graph past the limits."""
    if nodes > _MOST_NODES or edges > _MOST_EDGES:
        raise InputError(f"a graph may have up to {_MOST_NODES:,} nodes and {_MOST_EDGES:,} edges")


class StagedGraph:
    """A directed acyclic graph on the nodes 0..N−1, in which no edge skips a stage or leads back.

    Args:
        edges: Pairs of a source and a target. Repeats count once.
        stages: A whole number for each node.
        names: What messages and pictures call each node. By default that is its number.

    Attributes:
        nodes: N, the number of nodes.
        names: The nodes' names, or None.
        stages: Each node's stage, renumbered from 0 without gaps.
        edges: The edges as (E, 2), sorted.
        offsets: The successors of node u are ``targets[offsets[u]:offsets[u + 1]]``, in rising order.
        targets: Where each edge leads.
        order: The nodes in a topological order.
        longest_path: The number of edges on the longest path.

    Raises:
        InputError: An edge skips a stage, leads back or has an unknown node; there is a cycle; or no edge leads from
            one stage into the next.
    """

    def __init__(self, edges: ArrayLike, stages: ArrayLike, names: Sequence[str] | None = None) -> None:
        stages = _integers(stages, _STAGES_RULE)
        edges = _integers(edges, _EDGES_RULE)
        if stages.ndim != 1 or not len(stages):
            raise InputError(_STAGES_RULE)
        if edges.size and (edges.ndim != 2 or edges.shape[1] != 2):
            raise InputError(f"{_EDGES_RULE}, not an array of shape {edges.shape}")
        edges = edges.reshape(-1, 2)
        self.nodes = len(stages)
        check_size(self.nodes, len(edges))
        self.names = _checked_names(names, self.nodes)
        self._check_edges(edges, stages)

        self.stages = np.unique(stages, return_inverse=True)[1].astype(np.int32)
        # An edge as one number, so that edges can be sorted and searched.
        self._edge_keys = np.unique(edges[:, 0] * self.nodes + edges[:, 1])
        sources, targets = np.divmod(self._edge_keys, self.nodes)
        self.edges = np.stack([sources, targets], axis=1)
        self.offsets = np.searchsorted(sources, np.arange(self.nodes + 1))
        self.targets = targets.astype(np.int32)
        self.order, self.longest_path = self._sort()
        if not (self.stages[sources] < self.stages[targets]).any():
            raise InputError("the graph has no reachable pair: no edge leads from one stage into the next")
        for array in (self.stages, self.edges, self.offsets, self.targets):
            array.flags.writeable = False

    @classmethod
    def from_named(cls, edges: Iterable[Sequence[object]], stages: Mapping[Any, object]) -> Self:
        """Build a graph whose nodes have any names.

        Nodes named 0..N−1 keep their numbers, also as 0.0, 1.0 and so on. Others are numbered by stage, and within a
        stage as they are given.

        Args:
            edges: Pairs of names.
            stages: Each node's stage, by name.

        Raises:
            InputError: A stage is not a whole number, an edge has a node with no stage, or the class refuses the graph.
        """
        pairs = named_edges(edges)
        name_of = node_names(itertools.chain(map(str, stages), itertools.chain.from_iterable(pairs)))
        staged = [(name_of[str(node)], _whole_stage(node, stage)) for node, stage in stages.items()]
        stage_of = table_of(staged, "stage of the node")
        numerals = [str(number) for number in range(len(stage_of))]
        is_numbered = set(numerals) == stage_of.keys()
        names = numerals if is_numbered else sorted(stage_of, key=lambda name: stage_of[name])
        number_of = {name: number for number, name in enumerate(names)}
        numbered_edges = [_numbered_edge(name_of[source], name_of[target], number_of) for source, target in pairs]
        return cls(numbered_edges, [stage_of[name] for name in names], None if is_numbered else names)

    @classmethod
    def from_networkx(cls, graph: "networkx.DiGraph", attribute: str = "stage") -> Self:
        """Build a graph from one of networkx, whose nodes are numbered as in ``from_named``.

        Args:
            graph: A directed graph.
            attribute: The name of the nodes' attribute that holds their stages.

        Raises:
            InputError: The graph is undirected, a node has no stage, or the class refuses the graph.
        """
        if not graph.is_directed():
            raise InputError("the graph must be directed: use a networkx.DiGraph")
        stages = dict(graph.nodes(data=attribute))
        for node, stage in stages.items():
            if stage is None:
                raise InputError(f"the node {node!r} has no attribute {attribute!r}")
        return cls.from_named(graph.edges(), stages)

    @property
    def stage_count(self) -> int:
        """The number of stages."""
        return int(self.stages.max()) + 1

    def name(self, node: int) -> str:
        """What the user calls a node."""
        return self.names[node] if self.names else str(node)

    def has_edges(self, sources: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """Whether each source has an edge to its target, which may be any integer."""
        sources = np.asarray(sources, np.int64)
        targets = np.asarray(targets, np.int64)
        is_node = (targets >= 0) & (targets < self.nodes)
        return is_node & (find_sorted(self._edge_keys, sources * self.nodes + targets) >= 0)

    def successors(self, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """List the edges that leave any of ``nodes``.

        Returns:
            For each such edge, the index of its source in ``nodes``; and its target.
        """
        degrees = self.offsets[nodes + 1] - self.offsets[nodes]
        rows = np.repeat(np.arange(len(nodes)), degrees)
        first_in_result = np.cumsum(degrees) - degrees
        shifts = self.offsets[nodes] - first_in_result
        return rows, self.targets[np.arange(len(rows)) + shifts[rows]]

    def reach(self, goals: np.ndarray) -> np.ndarray:
        """Find which nodes reach each of ``goals``.

        Returns:
            A table in which bit ``i % 64`` of ``[node, i // 64]`` says whether the node is, or can reach, ``goals[i]``.
        """
        words, shifts = np.divmod(np.arange(len(goals)), WORD_BITS)
        bits = np.zeros((self.nodes, (len(goals) + WORD_BITS - 1) // WORD_BITS), np.uint64)
        np.bitwise_or.at(bits, (goals, words), np.uint64(1) << shifts.astype(np.uint64))
        spread_backwards(self.offsets, self.targets, self.order, bits)
        return bits

    @functools.lru_cache(maxsize=64)  # noqa: B019  (A graph lives as long as its tasks do anyway.)
    def distances_to(self, goal: int) -> np.ndarray:
        """The fewest moves from each node to the goal, or N where there is no path."""
        distances = np.full(self.nodes, self.nodes, np.int32)
        distances[goal] = 0
        relax_backwards(self.offsets, self.targets, self.order, distances)
        return distances

    def _check_edges(self, edges: np.ndarray, stages: np.ndarray) -> None:
        unknown = edges[(edges < 0) | (edges >= self.nodes)]
        if unknown.size:
            raise InputError(f"an edge has the node {unknown[0]}, which has no stage")
        rise = stages[edges[:, 1]] - stages[edges[:, 0]]
        wrong = edges[(rise < 0) | (rise > 1)]
        if wrong.size:
            source, target = wrong[0]
            fault = "skips a stage" if stages[target] > stages[source] else "leads back"
            raise InputError(
                f"the edge {self.name(source)} → {self.name(target)} {fault}: "
                f"it goes from stage {stages[source]} to stage {stages[target]}"
            )

    def _sort(self) -> tuple[np.ndarray, int]:
        """A topological order, and the number of edges on the longest path."""
        in_degrees = np.bincount(self.targets, minlength=self.nodes)
        order = np.zeros(self.nodes, np.int64)
        depths = np.zeros(self.nodes, np.int64)
        placed = sort_topologically(self.offsets.copy(), self.targets.copy(), in_degrees, order, depths)
        if placed < self.nodes:
            cycle = self._find_cycle(in_degrees > 0)
            names = [self.name(node) for node in cycle[:_LONGEST_CYCLE_SHOWN]]
            if len(cycle) > _LONGEST_CYCLE_SHOWN:
                names.append("...")
            raise InputError(f"the graph has a cycle: {' → '.join(names)}")
        return order, int(depths.max())

    def _find_cycle(self, unsorted: np.ndarray) -> list[int]:
        """A cycle among the nodes that a topological sort left over. Its first node is also its last."""
        # Every such node has a predecessor among them, so walking backwards must come round.
        edges = self.edges[unsorted[self.edges].all(axis=1)].tolist()
        predecessor = {target: source for source, target in edges}
        _, node = edges[0]
        visited_at: dict[int, int] = {}
        while node not in visited_at:
            visited_at[node] = len(visited_at)
            node = predecessor[node]
        backwards = list(visited_at)[visited_at[node] :]
        return [node, *reversed(backwards)]

    def to_record(self) -> dict[str, Any]:
        """The arguments that build it again."""
        return {"edges": self.edges, "stages": self.stages, "names": self.names}

    def __reduce__(self) -> tuple[Any, ...]:
        return StagedGraph, (self.edges, self.stages, self.names)

    def __repr__(self) -> str:
        return f"<StagedGraph of {self.nodes:,} nodes in {self.stage_count} stages, {len(self.edges):,} edges>"


def find_sorted(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The index of each value in a sorted array that is not empty, or -1 where it is absent."""
    indices = np.minimum(np.searchsorted(ordered, values), len(ordered) - 1)
    return np.where(ordered[indices] == values, indices, -1)


def _whole_stage(node: object, stage: object) -> int:
    whole = to_whole(stage)
    if whole is None:
        raise InputError(f"the node {node!r} has the stage {stage!r}, which is not a whole number")
    return whole


def _numbered_edge(source: str, target: str, number_of: Mapping[str, int]) -> list[int]:
    for name in (source, target):
        if name not in number_of:
            raise InputError(f"the edge {source} → {target} has the node {name!r}, which has no stage")
    return [number_of[source], number_of[target]]


def _checked_names(names: Sequence[str] | None, nodes: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    listed = tuple(str(name) for name in names) if isinstance(names, Iterable) else None
    if listed is None or 0 < len(listed) < nodes:
        raise InputError(f"names is a list with one name for each of the {nodes:,} nodes, not {names!r:.60}")
    return listed


def _integers(values: ArrayLike, rule: str) -> np.ndarray:
    """The values as integers, also if they are whole floats. ``rule`` opens any error message."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(rule) from None
    whole_floats = array.dtype.kind == "f" and (np.abs(array) < 2**53).all() and (array % 1 == 0).all()
    if array.dtype.kind not in "iu" and not whole_floats:
        raise InputError(f"{rule}, not {values!r:.60}")
    return array.astype(np.int64)
