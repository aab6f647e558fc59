"""A user's own candidates: a CSV file with the columns ``prompt``, ``score`` and ``passed``."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, LineError
from decisiongym.core.io.text import FilePath, locate, read_text, to_number

MOST_FILE_BYTES = 256 * 2**20
LARGEST_SCORE = 1e30

_HEADINGS = ("prompt", "score", "passed")
_DELIMITERS = ",;\t"
_MOST_LINES_BEFORE_HEADINGS = 10
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_TRUTH_VALUES = {"true": 1, "false": 0, "yes": 1, "no": 0}


class Candidates(NamedTuple):
    """The rows of the prompts that have a pass. Those of one prompt stand together, by rising score."""

    start: np.ndarray
    """Where each prompt's rows begin, and then where the last one's end."""
    scores: np.ndarray
    passed: np.ndarray

    def rows_of(self, prompt: int) -> slice:
        """The rows of one prompt."""
        return slice(self.start[prompt], self.start[prompt + 1])

    def to_columns(self) -> dict[str, np.ndarray]:
        """The table from which ``candidates_of`` builds the same again."""
        prompts = np.arange(len(self.start) - 1).repeat(np.diff(self.start))
        return {"prompt": prompts, "score": self.scores, "passed": self.passed}


def candidates_of(columns: Mapping[str, Any]) -> Candidates:
    """Group a table's rows by prompt, in the order of their first rows, and drop the prompts with no pass.

    Raises:
        InputError: A column is missing or holds a wrong value, or nothing passes.
    """
    try:
        prompts = list(columns["prompt"])
        scores, passed = (np.array(columns[name], np.float64).reshape(len(prompts)) for name in _HEADINGS[1:])
        number_of = {prompt: number for number, prompt in enumerate(dict.fromkeys(prompts))}
    except (KeyError, TypeError, ValueError):
        raise InputError("candidates need the columns prompt, score and passed, of one length") from None
    if not (np.abs(scores) <= LARGEST_SCORE).all() or not np.isin(passed, (0, 1)).all():
        raise InputError(f"every candidate needs a score within ±{LARGEST_SCORE:g}, and 0 or 1 as passed")
    if not passed.any():
        raise InputError("no candidate passes, so no search could end")

    numbers = np.array([number_of[prompt] for prompt in prompts])
    rows = np.lexsort((scores, numbers))
    rows = rows[np.isin(numbers[rows], numbers[passed == 1])]
    _, start = np.unique(numbers[rows], return_index=True)
    return Candidates(np.append(start, len(rows)), scores[rows], passed[rows].astype(np.uint8))


def read_candidates(path: FilePath) -> Candidates:
    """Read a CSV file of candidates. Other columns are ignored.

    Raises:
        InputError: The file is missing, malformed or too large. The message names it, and the line if there is one.
    """
    text = read_text(path, MOST_FILE_BYTES)
    # Prompts that look alike are one prompt, however their spaces and accents were typed.
    text = unicodedata.normalize("NFC", text).replace("\xa0", " ")
    try:
        return candidates_of(_columns(text))
    except LineError as error:
        raise InputError(f"{locate(path)}:{error.line}: {error}") from None
    except InputError as error:
        raise InputError(f"{locate(path)}: {error}") from None


class _Row(NamedTuple):
    line: int
    cells: list[str]


def _columns(text: str) -> dict[str, list[Any]]:
    headings, rows = _below_headings(text)
    prompt_place, score_place, passed_place = (headings.index(name) for name in _HEADINGS)
    columns: dict[str, list[Any]] = {name: [] for name in _HEADINGS}
    scores_with_commas = {}
    for line, cells in rows:
        if any(cells[len(headings) :]):
            raise LineError("this row has more cells than there are headings. Quote a cell that holds a comma", line)
        if _as_headings(cells) == headings:  # Files were joined.
            continue
        cells += [""] * len(headings)
        if not cells[prompt_place]:
            raise LineError("this row has no prompt", line)
        columns["prompt"].append(cells[prompt_place])
        columns["score"].append(_score(cells[score_place], line))
        columns["passed"].append(_passed(cells[passed_place], line))
        if "," in cells[score_place]:
            scores_with_commas[line] = cells[score_place]
    if scores_with_commas and all(_THOUSANDS.fullmatch(cell) for cell in scores_with_commas.values()):
        line, cell = next(iter(scores_with_commas.items()))
        raise LineError(f"the comma in the score {cell!r} may mark thousands or decimals. Write it without one", line)
    return columns


def _below_headings(text: str) -> tuple[list[str], Iterator[_Row]]:
    """The headings, and the rows after them. The delimiter is the one that parts the headings."""
    lines = text.split("\n", _MOST_LINES_BEFORE_HEADINGS)[:_MOST_LINES_BEFORE_HEADINGS]
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            headings = _as_headings([cell.strip(' "') for cell in line.split(delimiter)])
            if set(_HEADINGS) <= set(headings):
                rows = (row for row in _rows(text, delimiter) if row.line >= number)
                headings = _as_headings(next(rows).cells)
                if any(headings.count(name) != 1 for name in _HEADINGS):
                    raise LineError("each of prompt, score and passed must head one column", number)
                return headings, rows
    raise InputError("it must begin with a row of headings that has prompt, score and passed")


def _as_headings(cells: Sequence[str]) -> list[str]:
    return [cell.strip().lower() for cell in cells]


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that are not empty, each with the line on which it ends."""
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            stripped = [cell.strip() for cell in cells]
            if any(stripped):
                yield _Row(reader.line_num, stripped)
    except csv.Error as error:
        raise LineError(str(error), reader.line_num) from None


def _score(cell: str, line: int) -> float:
    score = to_number(cell.replace("−", "-").replace(",", "."))  # Many locales write a decimal comma.
    if score is None or abs(score) > LARGEST_SCORE:
        raise LineError(f"the score {cell!r:.40} is no number within ±{LARGEST_SCORE:g}", line)
    return score


def _passed(cell: str, line: int) -> float:
    passed = _TRUTH_VALUES.get(cell.lower(), to_number(cell.replace(",", ".")))
    if passed is None or passed not in (0, 1):
        raise LineError(f"passed is {cell!r:.40}, and must be 1 or 0, true or false, or yes or no", line)
    return passed
