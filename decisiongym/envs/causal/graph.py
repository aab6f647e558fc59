"""Causal graphs: directed edges for causes, and bidirected ones for hidden common causes."""

import graphlib
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names

Edge = tuple[str, str]


def causal_order(parents: Mapping[str, Iterable[str]]) -> tuple[str, ...]:
    """The variables with causes before effects. A cycle is refused by name."""
    try:
        return tuple(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        raise InputError(f"the graph has a cycle: {' -> '.join(error.args[1])}") from None


def reached(sources: Iterable[str], neighbours: Mapping[str, Iterable[str]]) -> set[str]:
    """The sources, and all that ``neighbours`` leads to from them."""
    found = set(sources)
    stack = list(found)
    while stack:
        fresh = set(neighbours.get(stack.pop(), ())) - found
        found |= fresh
        stack += fresh
    return found


class CausalGraph:
    """An acyclic directed mixed graph. It never changes. Without ``nodes``, they are those that the edges name."""

    def __init__(
        self, nodes: Iterable[str] | None = None, directed: Iterable[Any] = (), bidirected: Iterable[Any] = ()
    ) -> None:
        causes, confounded = _pairs(directed), _pairs(bidirected)
        self.names = Names(
            "variable", dict.fromkeys(itertools.chain(*causes, *confounded)) if nodes is None else nodes, False
        )
        self.nodes = self.names.all()
        ends = [[tuple(map(self.names.index, edge)) for edge in edges] for edges in (causes, confounded)]
        if loops := [self.nodes[one] for one, other in ends[1] if one == other]:
            raise InputError(f"a bidirected edge joins {loops[0]!r} to itself")
        self.directed = self._edges(ends[0])
        self.bidirected = self._edges(tuple(sorted(edge)) for edge in ends[1])
        self.parents: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.directed:
            self.parents[effect].append(cause)
        self.order = causal_order(self.parents)

    def _edges(self, pairs: Iterable[tuple[int, ...]]) -> tuple[Edge, ...]:
        return tuple((self.nodes[one], self.nodes[other]) for one, other in sorted(set(pairs)))

    def find(self, names: Iterable[str] | str) -> list[str]:
        """The nodes with these names, each once."""
        if not isinstance(names, Iterable):
            raise InputError(f"expected a list of variables, not {names!r}")
        given = [names] if isinstance(names, str) else names
        return list(dict.fromkeys(self.nodes[self.names.index(name)] for name in given))

    def without(self, hidden: Iterable[str]) -> "CausalGraph":
        """The latent projection: paths through hidden nodes become edges, and hidden common causes bidirected ones."""
        gone = set(self.find(hidden))
        through_hidden: dict[str, list[str]] = {node: [] for node in gone}
        children: dict[str, list[str]] = {node: [] for node in self.nodes}
        for cause, effect in self.directed:
            children[cause].append(effect)
            through_hidden.get(cause, []).append(effect)

        def shown(sources: Iterable[str]) -> set[str]:
            return reached(sources, through_hidden) - gone

        kept = [node for node in self.nodes if node not in gone]
        pairs = [pair for node in gone for pair in itertools.combinations(shown([node]), 2)]
        pairs += [pair for one, other in self.bidirected for pair in itertools.product(shown([one]), shown([other]))]
        directed = [(cause, effect) for cause in kept for effect in shown(children[cause])]
        return CausalGraph(kept, directed, [(one, other) for one, other in pairs if one != other])

    def to_networkx(self) -> Any:
        """A ``DiGraph`` of the directed edges, with the others as ``graph.graph["bidirected"]``."""
        import networkx

        graph = networkx.DiGraph(bidirected=list(self.bidirected))
        graph.add_nodes_from(self.nodes)
        graph.add_edges_from(self.directed)
        return graph

    @classmethod
    def from_networkx(cls, graph: Any) -> "CausalGraph":
        """The reverse of ``to_networkx``. Nodes with the attribute ``hidden=True`` are projected out."""
        if not (hasattr(graph, "is_directed") and graph.is_directed()):
            raise InputError("from_networkx takes a directed networkx graph")
        whole = cls(graph.nodes, graph.edges(), graph.graph.get("bidirected", ()))
        return whole.without(node for node, hidden in graph.nodes(data="hidden") if hidden)

    def to_record(self) -> dict[str, Any]:
        """The arguments that build it."""
        return {"nodes": self.nodes, "directed": self.directed, "bidirected": self.bidirected}

    def _identity(self) -> tuple[frozenset[Any], ...]:
        return frozenset(self.nodes), frozenset(self.directed), frozenset(map(frozenset, self.bidirected))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CausalGraph) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"CausalGraph({list(self.nodes)}, {list(self.directed)}, {list(self.bidirected)})"


def _pairs(edges: Iterable[Any]) -> list[Edge]:
    pairs = []
    for edge in edges:
        if not isinstance(edge, list | tuple | set | frozenset) or len(edge) != 2:
            raise InputError(f"an edge is a pair of variables, not {edge!r}")
        one, other = edge
        pairs.append((str(one), str(other)))
    return pairs
