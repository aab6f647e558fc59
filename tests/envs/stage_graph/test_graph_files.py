"""Reading staged graphs from edge lists, GraphML and node-link JSON."""

import json

import networkx as nx
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.envs.stage_graph import read_graph

HEADINGS = "source,target,source stage,target stage\n"
CHAIN = ({("a", "b"), ("b", "c")}, {"a": 0, "b": 1, "c": 2})
NUMBERED = ({("0", "1"), ("1", "2")}, {"0": 0, "1": 1, "2": 2})
GRAPHML = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="s" for="node" attr.name="Stage" attr.type="double"><default>1</default></key>
<graph edgedefault="directed">
<node id="a"><data key="s">0</data></node> <node id="b"/> <node id="c"><data key="s">2.0</data></node>
<edge source="a" target="b"/> <edge source="b" target="c"/>
</graph></graphml>"""
NODE_LINK = '{"nodes": [{"id": "a"}, {"id": "b"}, {"id": "c"}], "links": [{"source": "a", "target": "b"}, EDGE]}'
LAST_LINK = '{"source": "b", "target": "c"}'


def content_of(graph):
    edges = {(graph.name(source), graph.name(target)) for source, target in graph.edges}
    return edges, {graph.name(node): stage for node, stage in enumerate(graph.stages.tolist())}


def layered(seed):
    """A connected graph in which each edge enters the next stage. Nodes of any stage may lack a parent."""
    generator = np.random.default_rng(seed)
    graph = nx.DiGraph()
    for stage in generator.permutation(4).tolist():
        for source, target in generator.integers(4, size=(6, 2)).tolist():
            graph.add_node(f"é{stage}.{source}", stage=stage)
            graph.add_node(f"é{stage + 1}.{target}", stage=stage + 1)
            graph.add_edge(f"é{stage}.{source}", f"é{stage + 1}.{target}", weight=2)
    return graph.subgraph(max(nx.weakly_connected_components(graph), key=len))


WRITERS = {
    "graphml": nx.write_graphml,
    "node-link": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="edges"))),
    "older node-link": lambda graph, path: path.write_text(json.dumps(nx.node_link_data(graph, edges="links"))),
    "edge list with data": nx.write_edgelist,
    "two columns": lambda graph, path: nx.write_edgelist(graph, path, delimiter=",", data=False),
    "json edges": lambda graph, path: path.write_text(json.dumps({"edges": list(graph.edges)})),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_what_networkx_writes_reads_back_with_its_stages_given_or_not(tmp_path, kind):
    for seed in range(8):
        graph = layered(seed)
        stages = dict(graph.nodes(data="stage"))
        first = min(stages.values())
        expected = set(graph.edges), {node: stage - first for node, stage in stages.items()}
        for written in (graph, nx.DiGraph(graph.edges)):
            WRITERS[kind](written, tmp_path / "graph")
            assert content_of(read_graph(tmp_path / "graph")) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a b\nb c\n", CHAIN),
        ("My graph\nType;Target;Source\nx;b;a\nx;c;b\n", CHAIN),
        ('[["a", "b"], ["b", "c"]]', CHAIN),
        ("From,To\na,b\nb,c\n", CHAIN),
        ("#,source,target\n1,a,b\n2,b,c\n", CHAIN),
        ("#source target\na b\nb c\n", CHAIN),
        ("# from source to target\n#\n#edges\na b 0 1\nb c 1 2\n", CHAIN),
        ("source,target,layer 1,layer 2\na,b,0,1\nb,c,1,1\n", (CHAIN[0], {"a": 0, "b": 1, "c": 1})),
        ("parent,child,0,1\n", ({("parent", "child")}, None)),
        ("source,target\nsource,a\n", ({("source", "a")}, None)),
        ("source,target,weight,id\na,b,1,1\nb,c,1,2\n", CHAIN),
        ("node1\tnode2\n0\t1\n1\t2\n", NUMBERED),
        (HEADINGS + "0,1.0,0,1\n1,2.0,1,2\n", NUMBERED),
        ("0.000e+00 1.000e+00\n1.000e+00 2.000e+00\n", NUMBERED),
        ("a,\xe9\ne\u0301,c\n", ({("a", "é"), ("é", "c")}, {"a": 0, "é": 1, "c": 2})),
        ("0;1,0\n1;2,00\n", NUMBERED),
        ('{"edges": [[0, 1.0], [1, 2.0]], "stages": {"0": 0, "1": 1, "2": 2}}', NUMBERED),
        ("1.1,1.10\n1.10,2.0\n", ({("1.1", "1.10"), ("1.10", "2.0")}, {"1.1": 0, "1.10": 1, "2.0": 2})),
        ("source,target\na,b\nc,d\n", ({("a", "b"), ("c", "d")}, {"a": 0, "b": 1, "c": 0, "d": 1})),
        ("a,#b\n#b,#c\n#c,d\n", ({("a", "#b"), ("#b", "#c"), ("#c", "d")}, None)),
        (HEADINGS + '"#a",b,0,1\n', ({("#a", "b")}, None)),
        ('"#a b" c\n', ({("#a b", "c")}, None)),
        ((HEADINGS + "Cœur,O’Hare,0,1\n").encode("cp1252"), ({("Cœur", "O’Hare")}, None)),
        (GRAPHML, CHAIN),
        (("\n" + GRAPHML).encode("utf-16"), CHAIN),
        (NODE_LINK.replace("EDGE", LAST_LINK), CHAIN),
        ('{"nodes": [{}, {}, {}], "links": [{"source": 0, "target": "1"}, {"source": 1.0, "target": 2}]}', NUMBERED),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_each_form_of_file_gives_its_graph(write, content, expected):
    edges, stages = content_of(read_graph(write(content, "g")))
    assert edges == expected[0]
    assert expected[1] in (None, stages)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADINGS + "ore,iron,0,1\n#coal,iron,0,1\n", 'g:3: .*an edge or a comment.*"#coal" in quotes'),
        ("ore iron\n#coal iron\n", 'g:2: .*"#coal"'),
        ("#a,#b,0,1\n", 'g:1: .*"#a"'),
        ("a,2\n2.0,b\n", r"g: '2' and '2\.0' may be one node or two"),
        ("1,2,0,1\n2.0,3,2,3\n", "g:2: '2' is in stage 2 here, and 1 above"),
        ("source,target,Source,source stage,target stage\na,b,c,0,1\n", "g:1: the column 'source' is named twice"),
        ("source,target,stage\na,b,0\n", "g:1: the stages need two columns"),
        ("a,b\nb,c\na,c\n", "g:[23]: the stages do not follow from the edges"),
        ("a,b\nb,c\nc,b\n", "g:3: the edge c → b is part of a cycle"),
        ("left,right\na,b\nb,c\n", "g:1: .*may be headings or an edge"),
        ("a,parent\nparent,child\n", "g:2: .*may be headings or an edge"),
        ("source,target\na,b\nsource,target\nb,c\n", "g:3: this line repeats the headings"),
        ("a,#b,0,1\n#b,c,1\n", "g:2: expected source, target and their two stages"),
        ("a b 0.5\n", "g:1: expected source, target and their two stages"),
        ("a,b\nb,c,1,2\n", "g:2: expected a source and a target"),
        ("a" * 200_000 + ",b,0,1\n", "g:1: .*limit"),
        ("# Nothing.\n", "g: there are no edges"),
        ('{"edges": [["a", "b"]],\n"stages": {"a": 0, "b": 1, "a": 1}}', "g: the key 'a' is given twice"),
        ('{"edges": [[0, 1]], "Edges": [], "stages": [0, 1]}', "g: the key 'edges' is given twice"),
        ('{"edges": [[0, 1]], "stages": {"0": 0, "1": 1, "1.0": 2}}', "g: .*'1' is given twice"),
        ('{"edges": [[0, 1]], "stages": [0, 1], "names": ["a"]}', "g: .*one name for each"),
        (GRAPHML.replace('id="b"', 'id="a"'), "g: the node 'a' is named twice"),
        (GRAPHML.replace("0</data>", '0</data><data key="s">1</data>'), "g: .*'a'.*'stage' is given twice"),
        (GRAPHML.replace('target="c"', 'target="d"'), "g: .*'d', which is not among the nodes"),
        (GRAPHML.replace("<default>1</default>", ""), "g: the node 'b' has no attribute 'stage'"),
        (GRAPHML.replace('"directed"', '"undirected"'), "g: the graph is undirected"),
        (GRAPHML.replace("</graph>", "</graph><graph/>"), "g: there are several graphs"),
        (GRAPHML.replace("2.0", "last"), "g: not usable as GraphML: .*'last'"),
        (GRAPHML[:-5], "g: not usable as GraphML: .*line 7"),
        (NODE_LINK.replace("EDGE", '{"source": "b"}'), "g: not usable as node-link JSON: 'target' is missing"),
        (NODE_LINK.replace("EDGE", LAST_LINK).replace('"id": "c"', '"id": "a"'), "g: the node 'a' is named twice"),
        ('{"nodes": ["a"], "edges": []}', "g: not usable as node-link JSON"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_wrong_or_ambiguous_file_is_refused_by_name(write, content, cause):
    with pytest.raises(dg.InputError, match=cause):
        read_graph(write(content, "g"))


def test_a_comment_that_could_be_an_edge_is_skipped_with_a_warning(write):
    with pytest.warns(UserWarning, match='g:2: .*comment.*"# of ships"'):
        graph = read_graph(write("a,b,0,1\n# of ships,b,0,1\nb,c,1,2\n", "g"))
    assert content_of(graph) == CHAIN
