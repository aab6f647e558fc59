"""The nodes of a user's graph: which spellings are one node, and which stage each has if none is given."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import to_whole

Edge = tuple[str, str]

_WHOLE_NUMERAL = re.compile(r"(-?[0-9]+)(?:[.,]0+)?")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+[0-9]+")  # As ``numpy.savetxt`` writes any number.


class EdgeError(InputError):
    """An error about one edge, whose line a reader can add."""

    def __init__(self, message: str, edge: Edge) -> None:
        super().__init__(message)
        self.edge = edge


def named_edges(edges: object) -> list[Edge]:
    """The edges with their nodes as text.

    Raises:
        InputError: They are not pairs.
    """
    if not isinstance(edges, Iterable):
        raise InputError("edges are pairs of nodes")
    pairs = []
    for edge in edges:
        if not isinstance(edge, list | tuple | np.ndarray) or len(edge) != 2:
            raise InputError(f"an edge is a pair of nodes, not {edge!r:.60}")
        pairs.append((str(edge[0]), str(edge[1])))
    return pairs


def node_names(spellings: Iterable[str]) -> dict[str, str]:
    """The name that each spelling stands for.

    Where all nodes are whole numbers, 2.0 is the node 2: a table's column turns into floats once it has had a gap.

    Raises:
        InputError: 2 and 2.0 both stand among other names, where they may be one node or two.
    """
    by_letters: dict[str, str] = {}  # An accent is stored with its letter or after it, and both look the same.
    names = {
        spelling: by_letters.setdefault(unicodedata.normalize("NFC", spelling), spelling) for spelling in spellings
    }
    numerals = {spelling: numeral for spelling in names if (numeral := _whole_numeral(spelling))}
    if len(numerals) == len(names):
        return numerals
    first_spellings: dict[str, str] = {}
    for spelling, numeral in numerals.items():
        first = first_spellings.setdefault(numeral, spelling)
        if first != spelling:
            raise InputError(f"{first!r} and {spelling!r} may be one node or two: spell them alike, or rename one")
    return names


def _whole_numeral(spelling: str) -> str | None:
    """The spelling of a whole number without its decimals or exponent; or None if it is no such number."""
    if match := _WHOLE_NUMERAL.fullmatch(spelling):
        return match[1]
    whole = to_whole(spelling) if _SCIENTIFIC.fullmatch(spelling) else None
    return None if whole is None else str(whole)


def stages_from_edges(edges: Sequence[Edge], nodes: Iterable[str] = ()) -> dict[str, int]:
    """The stages in which every edge enters the next stage. Each connected part of the graph begins in stage 0.

    Args:
        edges: Pairs of names.
        nodes: Any nodes that come first in the result, which may have no edge.

    Raises:
        EdgeError: There are no such stages.
    """
    import networkx  # Most tasks never need it, and it is slow to import.

    graph = networkx.DiGraph()
    graph.add_nodes_from(nodes)
    graph.add_edges_from(edges)
    undirected = graph.to_undirected(as_view=True)
    stages: dict[str, int] = {}
    for root in graph:
        if root not in stages:
            offsets = {root: 0}
            for known, found in networkx.bfs_edges(undirected, root):
                offsets[found] = offsets[known] + (1 if graph.has_edge(known, found) else -1)
            lowest = min(offsets.values())
            stages.update((node, offset - lowest) for node, offset in offsets.items())

    for source, target in edges:
        if stages[target] != stages[source] + 1:
            if networkx.has_path(graph, target, source):
                raise EdgeError(f"the edge {source} → {target} is part of a cycle", (source, target))
            raise EdgeError(
                f"the stages do not follow from the edges: by the others, {source} is in stage {stages[source]} and "
                f"{target} in stage {stages[target]}, so {source} → {target} cannot enter the next. Give the stages",
                (source, target),
            )
    return {node: stages[node] for node in graph}
