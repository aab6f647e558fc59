"""Users' own staged graphs."""

import csv
import os
from collections.abc import Mapping
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.text import FilePath, parse_json, read_text, to_number
from decisiongym.envs.stage_graph.graph import StagedGraph

_LIMIT_BYTES = 2**30


def as_graph(source: Any) -> StagedGraph:
    """From a file, a networkx graph, or a table of ``edges`` and ``stages``."""
    if isinstance(source, StagedGraph):
        return source
    if isinstance(source, str | os.PathLike):
        return read_graph(source)
    if hasattr(source, "is_directed"):
        return StagedGraph.from_networkx(source)
    table = {str(key).lower(): value for key, value in source.items()} if isinstance(source, Mapping) else {}
    if not {"edges", "stages"} <= table.keys() <= {"edges", "stages", "names"}:
        raise InputError(f"a graph is a file, a networkx graph, or a table of edges and stages, not {source!r:.60}")
    if isinstance(table["stages"], Mapping):
        if not hasattr(table["edges"], "__iter__"):
            raise InputError("edges are pairs of nodes")
        return StagedGraph.from_named(table["edges"], table["stages"])
    return StagedGraph(**table)


def read_graph(path: FilePath) -> StagedGraph:
    """A JSON table of ``edges`` and ``stages``; or an edge on each line: source, target, and the stage of each."""
    text = read_text(path, _LIMIT_BYTES)
    table = parse_json(text, path) if text.lstrip().startswith("{") else _edge_list(text, path)
    try:
        return as_graph(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _edge_list(text: str, path: FilePath) -> dict[str, Any]:
    lines = [
        (number, line)
        for number, line in enumerate(text.replace("\xa0", " ").split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith("#") and not line.lower().startswith("sep=")
    ]
    if not lines:
        raise InputError(f"{path}: there are no edges in it")
    delimiter = next((mark for mark in "\t;," if lines[0][1].count(mark) >= 3), None)
    edges, stages = [], dict[str, int]()
    for number, line in lines:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)) if delimiter else line.split()
        cells = [cell.strip() for cell in cells]
        while len(cells) > 4 and not cells[-1]:
            cells.pop()
        if len(cells) != 4:
            raise InputError(f"{path}:{number}: expected source, target and their two stages, not {line!r:.60}")
        levels = [to_number(cell) for cell in cells[2:]]
        if number == lines[0][0] and levels == [None, None]:
            continue  # Headings.
        for node, level in zip(cells[:2], levels, strict=True):
            if level is None or not level.is_integer() or abs(level) > 2**31:
                raise InputError(f"{path}:{number}: the stage of {node!r} is not a whole number")
            if stages.setdefault(node, int(level)) != level:
                raise InputError(f"{path}:{number}: {node!r} is in stage {level:g} here, and {stages[node]} above")
        if stages[cells[1]] - stages[cells[0]] > 1:
            raise InputError(f"{path}:{number}: the edge {cells[0]} → {cells[1]} skips a stage")
        edges.append(cells[:2])
    return {"edges": edges, "stages": stages}
