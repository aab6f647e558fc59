"""Causal graphs: directed edges for causes, and bidirected ones for hidden common causes."""

import graphlib
import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names

if TYPE_CHECKING:
    import networkx

Edge = tuple[str, str]


def causal_order(parents: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """The variables with causes before effects. A cycle is refused by name."""
    try:
        return tuple(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        _, cycle = error.args
        raise InputError(f"the graph has a cycle: {' -> '.join(cycle)}") from None


def reachable(sources: Iterable[str], neighbours: Mapping[str, Iterable[str]]) -> set[str]:
    """The sources, and all that ``neighbours`` leads to from them."""
    reached = set(sources)
    stack = list(reached)
    while stack:
        new = set(neighbours.get(stack.pop(), ())) - reached
        reached |= new
        stack += new
    return reached


class CausalGraph:
    """An acyclic directed mixed graph. It never changes, and equals any graph with the same nodes and edges.

    Args:
        nodes: The variables' names. None: those that the edges name.
        directed: Pairs of a cause and its effect.
        bidirected: Pairs of variables that have a hidden common cause.

    Attributes:
        nodes: The variables' names.
        directed: The directed edges, in the order of the nodes.
        bidirected: The bidirected edges, each once, in the order of the nodes.
        parents: The direct causes of each node.
        order: The nodes, causes before effects.

    Raises:
        InputError: An edge is not a pair of the nodes, a bidirected edge is a loop, or the graph has a cycle.
    """

    def __init__(
        self,
        nodes: Iterable[str] | None = None,
        directed: Iterable[Collection[str]] = (),
        bidirected: Iterable[Collection[str]] = (),
    ) -> None:
        directed_edges = _checked_edges(directed)
        bidirected_edges = _checked_edges(bidirected)
        if nodes is None:
            nodes = dict.fromkeys(node for edge in directed_edges + bidirected_edges for node in edge)
        self.names = Names("variable", nodes, numbered=False)
        self.nodes: tuple[str, ...] = self.names.all()

        self.directed: tuple[Edge, ...] = self._named_edges(self._indexed_edges(directed_edges))
        confounded = self._indexed_edges(bidirected_edges)
        for first, second in confounded:
            if first == second:
                raise InputError(f"a bidirected edge joins {self.nodes[first]!r} to itself")
        self.bidirected: tuple[Edge, ...] = self._named_edges((min(pair), max(pair)) for pair in confounded)

        self.parents: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.directed:
            self.parents[effect].append(cause)
        self.order: tuple[str, ...] = causal_order(self.parents)

    def _indexed_edges(self, edges: Iterable[Edge]) -> list[tuple[int, int]]:
        return [(self.names.index(first), self.names.index(second)) for first, second in edges]

    def _named_edges(self, pairs: Iterable[tuple[int, int]]) -> tuple[Edge, ...]:
        """The edges between the nodes with these indices, sorted and each once."""
        return tuple((self.nodes[first], self.nodes[second]) for first, second in sorted(set(pairs)))

    def find(self, names: Iterable[str] | str) -> list[str]:
        """Look up nodes by name, in any letter case that is unambiguous.

        Args:
            names: One name, or several.

        Returns:
            The nodes as the graph spells them, each once.

        Raises:
            InputError: A name is unknown.
        """
        if not isinstance(names, Iterable):
            raise InputError(f"expected a list of variables, not {names!r}")
        if isinstance(names, str):
            names = [names]
        return list(dict.fromkeys(self.nodes[self.names.index(name)] for name in names))

    def without(self, hidden: Iterable[str]) -> "CausalGraph":
        """Project nodes out of the graph.

        Args:
            hidden: The nodes to remove.

        Returns:
            The latent projection: a path through hidden nodes becomes a directed edge, and a hidden common cause a
                bidirected one.
        """
        removed = set(self.find(hidden))
        children: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.directed:
            children[cause].append(effect)
        children_of_removed = {node: children[node] for node in removed}

        def first_observed(sources: Iterable[str]) -> set[str]:
            """The observed sources, and the observed nodes that hidden nodes alone lead to from the others."""
            return reachable(sources, children_of_removed) - removed

        kept = [node for node in self.nodes if node not in removed]
        directed = [(cause, effect) for cause in kept for effect in first_observed(children[cause])]
        confounded: list[Edge] = []
        for node in removed:
            confounded += itertools.combinations(first_observed([node]), 2)
        for first, second in self.bidirected:
            confounded += itertools.product(first_observed([first]), first_observed([second]))
        bidirected = [(first, second) for first, second in confounded if first != second]
        return CausalGraph(kept, directed, bidirected)

    def to_networkx(self) -> "networkx.DiGraph":
        """A ``DiGraph`` of the directed edges, with the others as ``graph.graph["bidirected"]``."""
        import networkx

        graph = networkx.DiGraph(bidirected=list(self.bidirected))
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(self.directed)
        return graph

    @classmethod
    def from_networkx(cls, graph: "networkx.DiGraph") -> "CausalGraph":
        """Do the reverse of ``to_networkx``.

        Args:
            graph: A directed graph. Its nodes with the attribute ``hidden=True`` are projected out.

        Returns:
            The causal graph over the other nodes.

        Raises:
            InputError: The graph is not a directed networkx graph, or has a cycle.
        """
        if not (hasattr(graph, "is_directed") and graph.is_directed()):
            raise InputError("from_networkx takes a directed networkx graph")
        whole = cls(graph.nodes, graph.edges(), graph.graph.get("bidirected", ()))
        return whole.without(node for node, hidden in graph.nodes(data="hidden") if hidden)

    def to_record(self) -> dict[str, Any]:
        """The arguments that build it."""
        return {"nodes": self.nodes, "directed": self.directed, "bidirected": self.bidirected}

    def _identity(self) -> tuple[frozenset[object], ...]:
        unordered_bidirected = frozenset(frozenset(edge) for edge in self.bidirected)
        return frozenset(self.nodes), frozenset(self.directed), unordered_bidirected

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CausalGraph) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"CausalGraph({list(self.nodes)}, {list(self.directed)}, {list(self.bidirected)})"


def _checked_edges(edges: Iterable[Collection[str]]) -> list[Edge]:
    pairs = []
    for edge in edges:
        if not isinstance(edge, list | tuple | set | frozenset) or len(edge) != 2:
            raise InputError(f"an edge is a pair of variables, not {edge!r}")
        first, second = edge
        pairs.append((str(first), str(second)))
    return pairs
