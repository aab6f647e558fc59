"""GraphML and node-link JSON, which networkx reads. It would let the last of two declarations win in silence."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names, table_of
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.nodes import named_edges, node_names, stages_from_edges

if TYPE_CHECKING:
    import networkx

_STAGE = "stage"
# What networkx raises, beside its own errors, where a file lacks a field or has one of the wrong type.
_MALFORMED = (AttributeError, KeyError, RecursionError, TypeError, ValueError)


def from_graphml(text: str) -> StagedGraph:
    """The graph in a GraphML document, whose nodes are named by their ids.

    Raises:
        InputError: The text is not GraphML with one directed graph, or that is no valid staged graph.
    """
    import networkx

    document = text.lstrip()  # XML allows nothing before its declaration.
    try:
        root = ElementTree.fromstring(document)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # They are about ports and untyped keys.
            graph = networkx.parse_graphml(document, force_multigraph=True)
    except (ElementTree.ParseError, networkx.NetworkXException, *_MALFORMED) as error:
        raise InputError(f"not usable as GraphML: {_cause(error)}") from None
    if len(root.findall("{*}graph")) > 1:
        raise InputError("there are several graphs in it: keep one")

    attributes = table_of([(key.get("id"), key.get("attr.name")) for key in root.iterfind("{*}key")], "key id")
    nodes = root.findall(".//{*}node")
    for node in nodes:
        values = [(attributes.get(data.get("key")), data.text) for data in node.iterfind("{*}data")]
        _stage_in(values, node.get("id"))  # This refuses two.
    default_stage = _stage_in(graph.graph["node_default"].items(), "default")
    return _staged(graph, [str(node.get("id")) for node in nodes], default_stage)


def from_node_link(table: Mapping[str, Any]) -> StagedGraph:
    """The graph in a table of ``nodes``, and ``edges`` or ``links``. It is directed unless it says otherwise.

    Raises:
        InputError: The table is not in that format, or its graph is no valid staged graph.
    """
    import networkx

    if "edges" in table and "links" in table:
        raise InputError("it has both 'edges' and 'links': keep one")
    try:
        graph = networkx.node_link_graph(table, directed=True, edges="links" if "links" in table else "edges")
    except (networkx.NetworkXException, *_MALFORMED) as error:
        raise InputError(f"not usable as node-link JSON: {_cause(error)}") from None
    ids = [node.get("id", place) for place, node in enumerate(table["nodes"])]
    return _staged(graph, [str(tuple(node) if isinstance(node, list) else node) for node in ids], default_stage=None)


def _cause(error: Exception) -> str:
    return f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)


def _stage_in(attributes: Iterable[tuple[object, object]], node: object) -> object:
    """The value of the attribute ``stage``, in any letter case, or None."""
    stages = [(_STAGE, value) for name, value in attributes if str(name).strip().lower() == _STAGE]
    return table_of(stages, f"attribute of the node {node!r} called").get(_STAGE)


def _staged(graph: "networkx.Graph", declared: Sequence[str], default_stage: object) -> StagedGraph:
    """The staged graph of the ``declared`` nodes. If none has a stage, the stages follow from the edges."""
    if not graph.is_directed():
        raise InputError("the graph is undirected, and a staged graph's edges have a direction")
    names = node_names([*declared, *map(str, graph)])
    nodes = Names("node", [names[node] for node in declared], numbered=False).all()
    edges = [(names[source], names[target]) for source, target in named_edges(graph.edges())]
    undeclared = set(names.values()).difference(nodes)
    if undeclared:
        raise InputError(f"an edge has the node {min(undeclared)!r}, which is not among the nodes")

    given = {}
    for node, attributes in graph.nodes(data=True):
        stage = _stage_in(attributes.items(), node)
        if stage is not None:
            given[names[str(node)]] = stage
    if not given and default_stage is None:
        return StagedGraph.from_named(edges, stages_from_edges(edges, nodes))
    stages = {node: given.get(node, default_stage) for node in nodes}
    for node, stage in stages.items():
        if stage is None:
            raise InputError(f"the node {node!r} has no attribute {_STAGE!r}, which other nodes have")
    return StagedGraph.from_named(edges, stages)
