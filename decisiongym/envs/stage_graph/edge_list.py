"""Edge lists: on each line a source, a target, and perhaps the stage of each."""

import csv
import itertools
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, to_number, to_whole
from decisiongym.core.names import Names
from decisiongym.envs.stage_graph.nodes import Edge, EdgeError, node_names, stages_from_edges

_NODE_HEADINGS = [("source", "target"), ("from", "to"), ("src", "dst"), ("parent", "child")]
_STAGED_HEADINGS = ("source", "target", "sourcestage", "targetstage")
_DELIMITERS = "\t;,"
_SPACE = " "
_LINES_SEARCHED_FOR_A_DELIMITER = 3
_ROWS_SEARCHED_FOR_HEADINGS = 5
_REMARK = re.compile(r"\s*#+( |$)")
_NETWORKX_EDGE_DATA = re.compile(r"\{('[^{]*)?\}$")  # What ``write_edgelist`` puts after an edge.


class _Row(NamedTuple):
    line_number: int
    text: str
    cells: list[str]

    @property
    def has_hash(self) -> bool:
        """Whether it begins with #, as a comment does, but a name may too."""
        return self.text.lstrip().startswith("#")

    @property
    def is_remark(self) -> bool:
        """Whether a space follows that #."""
        return _REMARK.match(self.text) is not None


class _Columns(NamedTuple):
    """Where a row has its source, its target, and if there are four indices, their stages."""

    indices: Sequence[int]
    has_headings: bool

    @property
    def has_stages(self) -> bool:
        return len(self.indices) == len(_STAGED_HEADINGS)

    def pick(self, row: _Row) -> list[str] | None:
        """The row's cells in that order, or None if one is empty. Other cells are allowed only under headings."""
        has_stray_cells = not self.has_headings and any(row.cells[len(self.indices) :])
        picked = [row.cells[index] if index < len(row.cells) else "" for index in self.indices]
        return None if has_stray_cells or not all(picked) else picked


def parse_edge_list(text: str, path: FilePath) -> tuple[list[Edge], dict[str, int]]:
    """The edges in a file's text, and each node's stage. Faults are found here where possible, to name their lines.

    Raises:
        InputError: A line is no edge, or may be read in two ways; or the stages are contradictory.
    """
    return _EdgeList(path).parse(text)


class _EdgeList:
    """Reads one file, whose path its errors name."""

    def __init__(self, path: FilePath) -> None:
        self.path = path

    def parse(self, text: str) -> tuple[list[Edge], dict[str, int]]:
        columns, rows = self._remove_headings(self._split_rows(text))
        rows = self._remove_comments(rows, columns)
        cells = [self._edge_cells(row, columns) for row in rows]
        if not cells:
            raise InputError(f"{self.path}: there are no edges in it")
        with self._at(None):
            names = node_names(name for picked in cells for name in picked[:2])
        edges = [(names[source], names[target]) for source, target, *_ in cells]
        if columns.has_stages:
            return edges, self._given_stages(rows, edges, cells)
        if not columns.has_headings:
            self._check_first_edge(rows[0], edges)
        try:
            return edges, stages_from_edges(edges)
        except EdgeError as error:
            raise InputError(f"{self.path}:{rows[edges.index(error.edge)].line_number}: {error}") from None

    @contextmanager
    def _at(self, line_number: int | None) -> Iterator[None]:
        """Give the file, and this line, to an error that is raised inside."""
        try:
            yield
        except (InputError, csv.Error) as error:
            place = self.path if line_number is None else f"{self.path}:{line_number}"
            raise InputError(f"{place}: {error}") from None

    def _split_rows(self, text: str) -> list[_Row]:
        """Cut each line that is not blank into its cells."""
        all_lines = text.replace("\xa0", " ").split("\n")
        lines = {
            number: _NETWORKX_EDGE_DATA.sub("", line) if " {" in line else line
            for number, line in enumerate(all_lines, 1)
            if line.strip(" \t,;") and not line.lower().startswith("sep=")
        }
        plain_lines = [line for line in lines.values() if not line.lstrip().startswith("#")]
        delimiter = _find_delimiter((plain_lines or list(lines.values()))[:_LINES_SEARCHED_FOR_A_DELIMITER])
        rows = []
        for number, line in lines.items():
            with self._at(number):
                rows.append(_Row(number, line, _split_cells(line, delimiter)))
        return rows

    def _remove_headings(self, rows: list[_Row]) -> tuple[_Columns, list[_Row]]:
        """Give the columns, and the rows after any title and headings."""
        plain_indices = (index for index, row in enumerate(rows) if not row.has_hash)
        searched = list(itertools.islice(plain_indices, _ROWS_SEARCHED_FOR_HEADINGS))
        if not searched:
            widest = max((row for row in rows if not row.is_remark), key=_width, default=None)
            return _Columns(range(4 if widest and _width(widest) > 2 else 2), has_headings=False), rows
        for index, row in enumerate(rows[: searched[-1] + 1]):
            with self._at(row.line_number):
                columns = _columns_under(index, rows)
            if columns is not None:
                self._refuse_repeat(row, rows[index + 1 :])
                return columns, rows[index + 1 :]

        first, *others = (row for row in rows if not row.has_hash)
        has_stages = _width(first) > 2
        # A row without any number, above stages or numbered nodes, is headings in the user's own words.
        has_numbers_below = _width(first) >= 4 or (others and all(_is_numeric(row) for row in others))
        is_headings = has_numbers_below and not any(map(_is_number, first.cells))
        columns = _Columns(range(4 if has_stages else 2), has_headings=False)
        return columns, rows[searched[0] + 1 :] if is_headings else rows

    def _refuse_repeat(self, headings: _Row, rows: Sequence[_Row]) -> None:
        for row in rows:
            if row.cells == headings.cells:
                raise InputError(f"{self.path}:{row.line_number}: this line repeats the headings")

    def _remove_comments(self, rows: list[_Row], columns: _Columns) -> list[_Row]:
        """Leave out the lines that begin with #, but for those whose first cell is a node of another edge."""
        edges = [picked for row in rows if not row.has_hash and (picked := columns.pick(row))]
        nodes = {name for picked in edges for name in picked[:2]}
        return [row for row in rows if not row.has_hash or self._is_edge(row, columns, nodes)]

    def _is_edge(self, row: _Row, columns: _Columns, nodes: set[str]) -> bool:
        """Whether a row that begins with # is an edge. If so, its target joins the known ``nodes``."""
        picked = columns.pick(row)
        first_cell = row.cells[0]
        if first_cell in nodes:
            nodes.update(picked[:2] if picked else ())
            return True
        if picked is None or any(to_whole(stage) is None for stage in picked[2:]):
            return False
        advice = f'If it is an edge, put "{first_cell:.60}" in quotes'
        if not row.is_remark:
            raise InputError(
                f"{self.path}:{row.line_number}: this line may be an edge or a comment. "
                f"{advice}; if a comment, put a space after the #"
            )
        if columns.has_stages or picked[1] in nodes:
            warnings.warn(f"{self.path}:{row.line_number}: this line is read as a comment. {advice}", stacklevel=1)
        return False

    def _edge_cells(self, row: _Row, columns: _Columns) -> list[str]:
        picked = columns.pick(row)
        if picked is None:
            expected = "source, target and their two stages" if columns.has_stages else "a source and a target"
            raise InputError(f"{self.path}:{row.line_number}: expected {expected}, not {row.cells!r:.80}")
        return picked

    def _check_first_edge(self, row: _Row, edges: Sequence[Edge]) -> None:
        """Refuse a first row that shares no node with the others: it may be headings."""
        first = set(edges[0])
        if len(edges) > 1 and not any(map(_is_number, first)) and all(first.isdisjoint(edge) for edge in edges[1:]):
            raise InputError(f"{self.path}:{row.line_number}: {_headings_or_edge(row)}")

    def _given_stages(self, rows: Sequence[_Row], edges: Sequence[Edge], cells: Sequence[list[str]]) -> dict[str, int]:
        stages: dict[str, int] = {}
        for row, (source, target), (*_, source_stage, target_stage) in zip(rows, edges, cells, strict=True):
            with self._at(row.line_number):
                _note_stage(stages, source, source_stage)
                _note_stage(stages, target, target_stage)
                if stages[target] - stages[source] > 1:
                    raise InputError(f"the edge {source} → {target} skips a stage")
        return stages


def _find_delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that gives one of the lines four cells, or failing that, two."""
    for delimiter in _DELIMITERS:
        if any(line.count(delimiter) >= 3 for line in lines):
            return delimiter
    # Spaces come last, since names hold them; but before two stages, they part the cells.
    if any(len(words) == 4 and all(map(_is_number, words[2:])) for words in map(str.split, lines)):
        return _SPACE
    for delimiter in _DELIMITERS:
        if any(delimiter in line for line in lines[-1:]):
            return delimiter
    return _SPACE


def _split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == _SPACE:
        line = _SPACE.join(line.split())
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _columns_under(index: int, rows: Sequence[_Row]) -> _Columns | None:
    """The columns that one of the rows names, or None if it is not known headings."""
    row = rows[index]
    headings = [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells]
    if set(_STAGED_HEADINGS) <= set(headings) and not row.is_remark:
        return _columns_named(_STAGED_HEADINGS, headings)
    wanted = next((pair for pair in _NODE_HEADINGS if set(pair) <= set(headings)), None)
    may_be_prose = row.is_remark or (row.has_hash and row.cells[0] != "#" and _width(row) > 2)
    if wanted is None or may_be_prose or any(map(_is_number, row.cells)):
        return None

    first_edge = next((other for other in rows[index + 1 :] if not other.has_hash), row)
    has_two_numbers = _width(row) == _width(first_edge) == 4 and all(map(_is_number, first_edge.cells[2:4]))
    if has_two_numbers and tuple(headings[:2]) == wanted and "weight" not in headings:
        return _Columns(range(4), has_headings=False)
    if any("stage" in heading for heading in headings):
        raise InputError("the stages need two columns, with the headings 'source stage' and 'target stage'")
    is_usual = wanted == _NODE_HEADINGS[0] and all(other.has_hash or _width(other) < 2 for other in rows[:index])
    cells = set(row.cells) - {""}
    if not is_usual and any(other is not row and not cells.isdisjoint(other.cells) for other in rows):
        raise InputError(_headings_or_edge(row))
    return _columns_named(wanted, headings)


def _headings_or_edge(row: _Row) -> str:
    return f"{row.cells!r:.80} may be headings or an edge. Begin the file with the headings source and target"


def _columns_named(wanted: Sequence[str], headings: list[str]) -> _Columns:
    Names("column", [heading for heading in headings if heading in wanted])  # This refuses a repeat.
    return _Columns([headings.index(heading) for heading in wanted], has_headings=True)


def _width(row: _Row) -> int:
    """How many of its cells are filled."""
    return sum(1 for cell in row.cells if cell)


def _is_number(cell: str) -> bool:
    return to_number(cell) is not None


def _is_numeric(row: _Row) -> bool:
    return all(_is_number(cell) for cell in row.cells if cell)


def _note_stage(stages: dict[str, int], node: str, cell: str) -> None:
    stage = to_whole(cell)
    if stage is None:
        raise InputError(f"the stage of {node!r} is not a whole number")
    if stages.setdefault(node, stage) != stage:
        raise InputError(f"{node!r} is in stage {stage} here, and {stages[node]} above")
