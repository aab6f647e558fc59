"""Users' own staged graphs."""

import csv
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, parse_json, read_text, to_number, to_whole
from decisiongym.envs.stage_graph.graph import StagedGraph

_LIMIT_BYTES = 2**30
_HEADINGS = ("source", "target", "sourcestage", "targetstage")
_DELIMITERS = "\t;,"
_LINES_SEARCHED_FOR_A_DELIMITER = 3
_ROWS_SEARCHED_FOR_HEADINGS = 5


class _Row(NamedTuple):
    line_number: int
    cells: list[str]


def as_graph(source: object) -> StagedGraph:
    """Turn the task's option ``graph`` into a graph.

    Args:
        source: A ``StagedGraph``, a file, a networkx graph, or a table of ``edges``, ``stages`` and perhaps ``names``.

    Raises:
        InputError: It is none of these, or not a valid staged graph.
    """
    if isinstance(source, StagedGraph):
        return source
    if isinstance(source, str | os.PathLike):
        return read_graph(source)
    if hasattr(source, "is_directed"):
        return StagedGraph.from_networkx(source)
    table = {str(key).lower(): value for key, value in source.items()} if isinstance(source, Mapping) else {}
    if table.keys() - {"names"} != {"edges", "stages"}:
        raise InputError(f"a graph is a file, a networkx graph, or a table of edges and stages, not {source!r:.60}")
    if not isinstance(table["stages"], Mapping):
        return StagedGraph(**table)
    if not isinstance(table["edges"], Iterable):
        raise InputError("edges are pairs of nodes")
    return StagedGraph.from_named(table["edges"], table["stages"])


def read_graph(path: FilePath) -> StagedGraph:
    """Read a staged graph from a file.

    Args:
        path: A JSON table of ``edges`` and ``stages``, or an edge list. Each line of an edge list has a source, a
            target and the stage of each, separated by commas, semicolons, tabs or spaces.

    Returns:
        The graph, whose nodes are numbered as in ``StagedGraph.from_named``.

    Raises:
        InputError: The file cannot be read, is over 1 GiB, or holds no valid staged graph.
    """
    text = read_text(path, _LIMIT_BYTES)
    is_json = text.lstrip().startswith("{")
    table = parse_json(text, path) if is_json else _parse_edge_list(text, path)
    try:
        return as_graph(table)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_edge_list(text: str, path: FilePath) -> dict[str, object]:
    """Give a table of ``edges`` and ``stages``. Faults are found here where possible, to name their lines."""
    columns, rows = _remove_headings(_split_rows(text))
    edges = []
    stages: dict[str, int] = {}
    for row in rows:
        try:
            source, target, source_stage, target_stage = _edge_cells(row.cells, columns)
            _note_stage(stages, source, source_stage)
            _note_stage(stages, target, target_stage)
            if stages[target] - stages[source] > 1:
                raise InputError(f"the edge {source} → {target} skips a stage")
        except InputError as error:
            raise InputError(f"{path}:{row.line_number}: {error}") from None
        edges.append([source, target])
    if not edges:
        raise InputError(f"{path}: there are no edges in it")
    return {"edges": edges, "stages": stages}


def _split_rows(text: str) -> list[_Row]:
    """Cut each line that holds data into its cells."""
    all_lines = text.replace("\xa0", " ").split("\n")
    lines = {number: line for number, line in enumerate(all_lines, 1) if _holds_data(line)}
    delimiter = _find_delimiter(list(lines.values())[:_LINES_SEARCHED_FOR_A_DELIMITER])
    return [_Row(number, _split_cells(line, delimiter)) for number, line in lines.items()]


def _holds_data(line: str) -> bool:
    is_blank = not line.strip(" \t,;")
    is_comment = line.lstrip().startswith("#")
    is_excel_hint = line.lower().startswith("sep=")
    return not (is_blank or is_comment or is_excel_hint)


def _find_delimiter(lines: Sequence[str]) -> str | None:
    """The first delimiter that gives one of the lines enough cells for an edge. None stands for white space."""
    for delimiter in _DELIMITERS:
        if any(line.count(delimiter) + 1 >= len(_HEADINGS) for line in lines):
            return delimiter
    return None


def _split_cells(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return line.split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _remove_headings(rows: list[_Row]) -> tuple[list[int] | None, list[_Row]]:
    """Give the indices of the four columns, or None if no headings name them; and the rows that hold edges."""
    for index, row in enumerate(rows[:_ROWS_SEARCHED_FOR_HEADINGS]):
        names = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
        if set(_HEADINGS) <= set(names):
            return [names.index(heading) for heading in _HEADINGS], rows[index + 1 :]
    # An edge has stages, so a full row without any number is headings in the user's own words.
    first_cells = rows[0].cells if rows else []
    if len(first_cells) >= len(_HEADINGS) and all(to_number(cell) is None for cell in first_cells):
        return None, rows[1:]
    return None, rows


def _edge_cells(cells: list[str], columns: list[int] | None) -> list[str]:
    """Pick a row's source, target and two stages. Other cells are allowed only under headings."""
    has_stray_cells = columns is None and any(cells[len(_HEADINGS) :])
    picked = [cells[column] if column < len(cells) else "" for column in columns or range(len(_HEADINGS))]
    if has_stray_cells or not all(picked):
        raise InputError(f"expected source, target and their two stages, not {cells!r:.80}")
    return picked


def _note_stage(stages: dict[str, int], node: str, cell: str) -> None:
    stage = to_whole(cell)
    if stage is None:
        raise InputError(f"the stage of {node!r} is not a whole number")
    if stages.setdefault(node, stage) != stage:
        raise InputError(f"{node!r} is in stage {stage} here, and {stages[node]} above")
