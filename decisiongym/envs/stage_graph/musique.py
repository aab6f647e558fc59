"""Reading the questions of MuSiQue (Trivedi et al. 2022)."""

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, parse_json, read_text, to_whole
from decisiongym.envs.stage_graph.questions import Question, Step

T = TypeVar("T")

_LIMIT_BYTES = 2**31
_REFERENCE = re.compile(r"#(\d{1,4})\b")


def read_musique(path: FilePath) -> list[Question]:
    """Read multi-hop questions in MuSiQue's format.

    Args:
        path: A file of JSON Lines, or of one JSON list of the same records.

    Returns:
        The questions, in the file's order. Both of the records that MuSiQue-Full has for an id are among them.

    Raises:
        InputError: The file cannot be read, is over 2 GiB, is empty, or has a wrong record, whose place is named.
    """
    records = _parse_records(read_text(path, _LIMIT_BYTES), path)
    if not records:
        raise InputError(f"{path}: there are no questions in it")
    questions = []
    for place, record in records.items():
        try:
            questions.append(_question(record))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return questions


def _parse_records(text: str, path: FilePath) -> dict[str, object]:
    """The records, by how a message names the place of each."""
    if text.lstrip().startswith("["):
        return {f"{path}: record {number}": record for number, record in enumerate(parse_json(text, path), 1)}
    lines = enumerate(text.split("\n"), 1)
    return {f"{path}:{number}": parse_json(line, path, number) for number, line in lines if line.strip()}


def _question(record: object) -> Question:
    passages = {}
    for position, paragraph in enumerate(_field(record, "paragraphs", list, [])):
        index = _field(paragraph, "idx", int, position)
        passages[index] = _field(paragraph, "paragraph_text", str, "")
    decomposition = _field(record, "question_decomposition", list)
    if not decomposition:
        raise InputError("'question_decomposition' is empty")
    steps: list[Step] = []
    for hop in decomposition:
        steps.append(_step(hop, steps, len(decomposition), passages))
    aliases = [str(alias) for alias in _field(record, "answer_aliases", list, [])]
    return Question(
        question=_field(record, "question", str),
        answers=(_field(record, "answer", str), *aliases),
        steps=tuple(steps),
        id=str(_field(record, "id", object, "")),
        answerable=str(_field(record, "answerable", object, True)).strip().lower() not in ("false", "0"),
    )


def _step(record: object, earlier: Sequence[Step], step_count: int, passages: Mapping[int, str]) -> Step:
    """Read the step that follows ``earlier``. In its question, ``#k`` stands for the answer of step k."""
    template = _field(record, "question", str)
    references: dict[str, Step] = {}
    for number in map(int, _REFERENCE.findall(template)):
        if not 1 <= number <= step_count:
            continue  # It is part of a title, as in "#9 Dream".
        if number > len(earlier):
            raise InputError(f"step {len(earlier) + 1} refers to #{number}, which does not come before it")
        references[f"#{number}"] = earlier[number - 1]
    parts = re.split(r"(#\d+)", template)
    return Step(
        question="".join(references[part].answer if part in references else part for part in parts),
        answer=_field(record, "answer", str),
        stage=1 + max((step.stage for step in references.values()), default=0),
        passage=passages.get(_field(record, "paragraph_support_idx", int, -1), ""),
    )


def _field(record: object, name: str, kind: type[T], default: T | None = None) -> T:
    """A field of a JSON object, whatever the case of its name. A null counts as missing."""
    if not isinstance(record, Mapping):
        raise InputError(f"expected an object with {name!r}, not {record!r:.40}")
    matches = [value for key, value in record.items() if key.lower() == name and value is not None]
    value: object = matches[0] if matches else default
    if value is None:
        raise InputError(f"{name!r} is missing")
    if kind is int and to_whole(value) is not None:
        value = to_whole(value)
    if not isinstance(value, kind):
        raise InputError(f"{name!r} is not of the type {kind.__name__}")
    return value
