"""Users' own staged graphs."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, parse_json, read_text
from decisiongym.core.names import table_of
from decisiongym.envs.stage_graph.edge_list import parse_edge_list
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.graph_formats import from_graphml, from_node_link
from decisiongym.envs.stage_graph.nodes import named_edges, node_names, stages_from_edges

_LIMIT_BYTES = 2**30
_JSON_OPENING = re.compile(r"\{|\[\s*\[")
_XML_OPENINGS = ("<?xml", "<graphml", "<!")


def as_graph(source: object) -> StagedGraph:
    """Turn the task's option ``graph`` into a graph.

    Args:
        source: A ``StagedGraph``, a file, a networkx graph, its node-link table, or a table of ``edges`` and perhaps
            ``stages`` and ``names``.

    Raises:
        InputError: It is none of these, or not a valid staged graph.
    """
    if isinstance(source, StagedGraph):
        return source
    if isinstance(source, str | os.PathLike):
        return read_graph(source)
    if hasattr(source, "is_directed"):
        return StagedGraph.from_networkx(source)
    entries = source.items() if isinstance(source, Mapping) else ()
    table = table_of((str(key).lower(), value) for key, value in entries)
    if "nodes" in table:
        return from_node_link(table)
    if table.keys() == {"edges"}:
        return _from_edges_alone(table["edges"])
    if table.keys() - {"names"} != {"edges", "stages"}:
        raise InputError(f"a graph is a file, a networkx graph, or a table of edges and stages, not {source!r:.60}")
    if isinstance(table["stages"], Mapping):
        return StagedGraph.from_named(table["edges"], table["stages"])
    return StagedGraph(**table)


def _from_edges_alone(given: object) -> StagedGraph:
    spelled = named_edges(given)
    names = node_names(node for edge in spelled for node in edge)
    edges = [(names[source], names[target]) for source, target in spelled]
    return StagedGraph.from_named(edges, stages_from_edges(edges))


def read_graph(path: FilePath) -> StagedGraph:
    """Read a staged graph from a file, whose format is told by its content.

    Args:
        path: GraphML or node-link JSON whose nodes have a ``stage``, a JSON table of ``edges`` and ``stages``, or an
            edge list. Each line of an edge list has a source, a target and the stage of each, separated by commas,
            semicolons, tabs or spaces. In any of these the stages may be left out, if every edge enters the next one.

    Returns:
        The graph, whose nodes are numbered as in ``StagedGraph.from_named``.

    Raises:
        InputError: The file cannot be read, is over 1 GiB, or holds no valid staged graph.
    """
    text = read_text(path, _LIMIT_BYTES)
    content = text.lstrip()
    if content.startswith(_XML_OPENINGS):
        with _errors_in(path):
            return from_graphml(text)
    if _JSON_OPENING.match(content):
        value = parse_json(text, path)
        with _errors_in(path):
            return _from_edges_alone(value) if isinstance(value, list) else as_graph(value)
    edges, stages = parse_edge_list(text, path)
    with _errors_in(path):
        return StagedGraph.from_named(edges, stages)


@contextmanager
def _errors_in(path: FilePath) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
