"""The tables as LaTeX that needs only ``booktabs``, and fits the page of its ``article`` class.

Python cuts a table into pieces of about the right size, from the numbers of characters. TeX then measures each piece,
and sets it in the largest type that fits.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from decisiongym.experiments.report.latex_text import CODE_POINT_MACRO, escaped
from decisiongym.experiments.report.tables import MISSING, Table

# Widths are in characters, and heights in lines.
_TABLE_WIDTH = 100
_COLUMN_GAP = 2
_LABEL_WIDTH = 38
_HEADING_WIDTH = 12
_NOTE_WIDTH = 50  # Of one column among two.
_WORD_WIDTH = 24
_CODE_POINT_WIDTH = 11
_ROWS_HEIGHT = 30
_FLOAT_HEIGHT = 44
_RULES_HEIGHT = 2
_LONGEST_HEADING = 80
_LONGEST_NAME = 200
_LONGEST_PARAGRAPH = 1000
_MOST_WAITING_FLOATS = 40  # LaTeX stops with an error when 52 wait for a page.

_FIT_MACRO = r"""\providecommand{\dgfit}[1]{{\setlength{\tabcolsep}{3pt}%
  \sbox0{\fontsize{8}{9.5}\selectfont#1}%
  \ifdim\wd0>\linewidth \sbox0{\fontsize{7}{8.5}\selectfont#1}\fi
  \ifdim\wd0>\linewidth \sbox0{\fontsize{6}{7.5}\selectfont#1}\fi
  \ifdim\wd0>\linewidth \sbox0{\fontsize{5}{6.5}\selectfont#1}\fi
  \ifdim\wd0>\linewidth \ifdefined\resizebox \sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi
  \smallskip\centering\usebox0\par\smallskip}}"""


class _Box(NamedTuple):
    """Some LaTeX, with the room that it takes."""

    latex: str
    width: int
    height: int


def document(tables: Iterable[Table]) -> str:
    """The tables, to ``\\input`` into a paper that loads ``booktabs``."""
    needs = r"% Needs \usepackage{booktabs}. With graphicx too, the tables also shrink to fit a narrow column."
    parts = ["\n".join([needs, CODE_POINT_MACRO, _FIT_MACRO])]
    floats = [latex for table in tables for latex in _floats(table)]
    for number, latex in enumerate(floats, 1):
        parts.append(latex)
        if number % _MOST_WAITING_FLOATS == 0:
            parts.append(r"\clearpage")
    return "\n\n".join(parts) + "\n"


def _floats(table: Table) -> Iterator[str]:
    """The table and its notes, in as many floats as it takes pages."""
    title = _cut(table.title, _LONGEST_NAME)
    caption = _prose(_cut(f"{title}. {table.caption}", _LONGEST_PARAGRAPH))
    pieces = [*_tabulars(table), *_paragraphs([*table.warnings, " ".join(table.notes)])]
    for page in _in_groups([piece.height for piece in pieces], _FLOAT_HEIGHT - caption.height):
        lines = [r"\begin{table}", r"\sloppy", rf"\caption{{{caption.latex}}}"]
        lines += [pieces[index].latex for index in page]
        yield "\n".join([*lines, r"\end{table}"])
        caption = _prose(f"{title}, continued.")


def _tabulars(table: Table) -> Iterator[_Box]:
    """The table in pieces, of which each repeats the headings and the rows' labels."""
    headings = [_stacked(_cut(heading, _LONGEST_HEADING), _HEADING_WIDTH, "b", "r") for heading in table.headings]
    rows = []
    for row in table.rows:
        label = _cut(row.label, _LONGEST_NAME) + (f" ({row.tag})" if row.tag else "")
        rows.append([_stacked(label, _LABEL_WIDTH, "t", "l"), *map(_number_cell, row.cells)])
    label_width, *widths = (max(cell.width for cell in column) for column in zip(headings, *rows, strict=True))
    for columns in _in_groups([width + _COLUMN_GAP for width in widths], _TABLE_WIDTH - label_width):
        for shown in _in_groups([row[0].height for row in rows], _ROWS_HEIGHT):
            lines = [headings, *(rows[index] for index in shown)]
            yield _tabular([[line[0], *(line[column + 1] for column in columns)] for line in lines])


def _tabular(lines: Sequence[Sequence[_Box]]) -> _Box:
    """One piece of a table. Its first line has the headings."""
    alignment = "l" + "r" * (len(lines[0]) - 1)
    headings, *rows = (" & ".join(cell.latex for cell in line) + r" \\" for line in lines)
    latex = [rf"\dgfit{{\begin{{tabular}}{{@{{}}{alignment}@{{}}}}", r"\toprule", headings, r"\midrule", *rows]
    latex += [r"\bottomrule", r"\end{tabular}}"]
    height = _RULES_HEIGHT + sum(max(cell.height for cell in line) for line in lines)
    return _Box("\n".join(latex), _TABLE_WIDTH, height)


def _number_cell(cell: str) -> _Box:
    """Numbers are set in math mode, which gives them a true minus sign."""
    if cell == MISSING:
        return _Box("--", 1, 1)
    if cell.isalpha():
        return _Box(cell, len(cell), 1)
    formula = cell.replace("±", r"\pm").replace(" [", r"\;[")
    return _Box(f"${formula}$", len(cell), 1)


def _stacked(text: str, width: int, vertical: str, horizontal: str) -> _Box:
    """A cell of text, on several lines if it is wider than this. The alignments are a ``tabular``'s letters."""
    lines = _wrapped(text, width)
    latex = r"\\".join(map(escaped, lines))
    if len(lines) > 1:
        latex = rf"\begin{{tabular}}[{vertical}]{{@{{}}{horizontal}@{{}}}}{latex}\end{{tabular}}"
    return _Box(latex, max(map(_width, lines)), len(lines))


def _paragraphs(notes: Iterable[str]) -> Iterator[_Box]:
    for note in filter(None, notes):
        for part in _wrapped(note, _LONGEST_PARAGRAPH):
            prose = _prose(part)
            yield prose._replace(latex=rf"{{\fontsize{{8}}{{9.5}}\selectfont\raggedright {prose.latex}\par}}")


def _prose(text: str) -> _Box:
    """Running text, in which a long word, such as a path, may break."""
    words = [r"\allowbreak{}".join(map(escaped, _wrapped(word, _WORD_WIDTH))) for word in text.split()]
    return _Box(" ".join(words), _NOTE_WIDTH, _width(text) // _NOTE_WIDTH + 1)


def _wrapped(text: str, width: int) -> list[str]:
    """The text in lines of about this width. There is always at least one."""
    if _width(text) <= width:
        return [text]
    characters = max(width * len(text) // _width(text), 1)
    return textwrap.wrap(text, characters) or [""]


def _width(text: str) -> int:
    """Roughly how many digits would take as much room as the text."""
    wide = len(re.findall(r"[A-Z@%&+=<>mw]|[^ -~]", text))
    return len(text) + wide * 2 // 3 + _CODE_POINT_WIDTH * escaped(text).count(r"\dgcodepoint")


def _cut(text: str, width: int) -> str:
    """The text, without its end if it is wider than this."""
    if _width(text) <= width:
        return text
    return text[: width * len(text) // _width(text)] + "…"


def _in_groups(sizes: Sequence[int], most: int) -> list[list[int]]:
    """The indices of the sizes, in runs that each add up to no more than ``most``, or else have a single member."""
    groups: list[list[int]] = [[]]
    total = 0
    for index, size in enumerate(sizes):
        if groups[-1] and total + size > most:
            groups.append([])
            total = 0
        groups[-1].append(index)
        total += size
    return groups
