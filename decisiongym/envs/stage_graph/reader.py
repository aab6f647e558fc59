"""Users' own staged graphs."""

import csv
import functools
import os
import re
from collections.abc import Mapping
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, parse_json, read_text, to_number, to_whole
from decisiongym.envs.stage_graph.graph import StagedGraph

_LIMIT_BYTES = 2**30
_HEADINGS = ("source", "target", "sourcestage", "targetstage")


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


def _rows(text: str) -> list[tuple[int, list[str]]]:
    """The cells of each line that has any, with its number."""
    lines = [
        (number, line)
        for number, line in enumerate(text.replace("\xa0", " ").split("\n"), 1)
        if line.strip(" \t,;") and not line.lstrip().startswith("#") and not line.lower().startswith("sep=")
    ]
    delimiter = next((mark for mark in "\t;," if any(line.count(mark) >= 3 for _, line in lines[:3])), None)
    if delimiter is None:
        return [(number, line.split()) for number, line in lines]
    cut = functools.partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    return [(number, [cell.strip() for cell in next(cut([line]))]) for number, line in lines]


def _columns(rows: list[tuple[int, list[str]]]) -> tuple[list[int] | None, int]:
    """Where the four columns are, if headings name them; and how many rows stand before the first edge."""
    for place, (_, cells) in enumerate(rows[:5]):
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
        if set(_HEADINGS) <= set(names):
            return [names.index(heading) for heading in _HEADINGS], place + 1
    return None, int(bool(rows) and len(rows[0][1]) >= 4 and all(to_number(cell) is None for cell in rows[0][1]))


def _edge_list(text: str, path: FilePath) -> dict[str, Any]:
    rows, edges, stages = _rows(text), [], dict[str, int]()
    columns, skipped = _columns(rows)
    for number, given in rows[skipped:]:
        cells = [given[column] if column < len(given) else "" for column in columns or range(4)]
        if not all(cells) or (columns is None and any(given[4:])):
            raise InputError(f"{path}:{number}: expected source, target and their two stages, not {given!r:.80}")
        for node, level in zip(cells[:2], map(to_whole, cells[2:]), strict=True):
            if level is None:
                raise InputError(f"{path}:{number}: the stage of {node!r} is not a whole number")
            if stages.setdefault(node, level) != level:
                raise InputError(f"{path}:{number}: {node!r} is in stage {level} here, and {stages[node]} above")
        if stages[cells[1]] - stages[cells[0]] > 1:
            raise InputError(f"{path}:{number}: the edge {cells[0]} → {cells[1]} skips a stage")
        edges.append(cells[:2])
    if not edges:
        raise InputError(f"{path}: there are no edges in it")
    return {"edges": edges, "stages": stages}
