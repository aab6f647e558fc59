"""MuSiQue's multi-hop questions, whose steps form stages, and the event chain of answers to them."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import FilePath, parse_json, read_text, to_whole
from decisiongym.envs.stage_graph.chain import chain_rates

_LIMIT_BYTES = 2**31
_REFERENCE = re.compile(r"#(\d{1,4})\b")
_LINE = re.compile(r"(?:bridge\s*(\d{1,4})|answer)\s*:(.*)", re.IGNORECASE)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LEAST_BRIDGE_F1 = 0.5


@dataclass(frozen=True)
class Step:
    """A single hop, with the gold answers of earlier steps put into its question."""

    question: str
    answer: str
    stage: int
    """One more than the highest that it refers to; 1 if it refers to none."""
    passage: str


@dataclass(frozen=True)
class Question:
    """The answers of all its steps but the last are its bridges."""

    question: str
    answers: tuple[str, ...]
    """The answer, then its aliases."""
    steps: tuple[Step, ...]

    @property
    def horizon(self) -> int:
        """The stage of its last step."""
        return max(step.stage for step in self.steps)

    def single_hops(self) -> list["Question"]:
        """Each step as a question of its own."""
        return [
            Question(step.question, (step.answer,), (Step(step.question, step.answer, 1, step.passage),))
            for step in self.steps
        ]

    def prompt(self, passages: bool = False) -> str:
        """It names the lines that are wanted. With ``passages``, the supporting ones come first."""
        context = dict.fromkeys(step.passage for step in self.steps if step.passage and passages)
        wanted = [f"Bridge {number}" for number in range(1, len(self.steps))] + ["Answer"]
        return "".join(f"{text}\n" for text in context) + f"Question: {self.question}\nGive: {', '.join(wanted)}\n"

    def completion(self) -> str:
        """The gold answer in the form that is scored."""
        bridges = [f"Bridge {number}: {step.answer}\n" for number, step in enumerate(self.steps[:-1], 1)]
        return "".join(bridges) + f"Answer: {self.answers[0]}"

    def events(self, completion: str) -> tuple[bool, bool, bool]:
        """E: it parses. B: every bridge has a token F1 of 0.5 or more. S: B, and the answer matches."""
        if (parsed := _parse(completion)) is None:
            return False, False, False
        bridges, answer = parsed
        bridged = all(
            token_f1(bridges.get(number, ""), step.answer) >= _LEAST_BRIDGE_F1
            for number, step in enumerate(self.steps[:-1], 1)
        )
        return True, bridged, bridged and _words(answer) in [_words(gold) for gold in self.answers]


def diagnose_answers(questions: Sequence[Question], completions: Iterable[str]) -> dict[str, float]:
    """``legality``, ``bridging``, ``termination`` and ``success`` of one completion for each question."""
    completions = list(completions)
    if len(completions) != len(questions):
        raise InputError(f"{len(completions)} completions were given for {len(questions)} questions")
    events = [question.events(text) for question, text in zip(questions, completions, strict=True)]
    return chain_rates(*np.array(events, bool).reshape(-1, 3).T)


def token_f1(first: str, second: str) -> float:
    """Over the normalised words."""
    ours, theirs = _words(first), _words(second)
    shared = (Counter(ours) & Counter(theirs)).total()
    return 2 * shared / (len(ours) + len(theirs)) if shared else float(ours == theirs and bool(first.strip()))


def _words(text: str) -> list[str]:
    """SQuAD's normalisation: lower case, without punctuation and articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _parse(completion: str) -> tuple[dict[int, str], str] | None:
    """Bridge lines, then an answer line. What follows that is ignored."""
    bridges: dict[int, str] = {}
    for line in filter(None, map(str.strip, completion.splitlines())):
        if not (found := _LINE.fullmatch(line)) or not found[2].strip():
            return None
        if found[1] is None:
            return bridges, found[2]
        bridges.setdefault(int(found[1]), found[2])
    return None


def read_musique(path: FilePath) -> list[Question]:
    """From JSON Lines, or one JSON list of the same records."""
    text = read_text(path, _LIMIT_BYTES)
    if text.lstrip().startswith("["):
        records = [(f"{path}: record {number}", item) for number, item in enumerate(parse_json(text, path), 1)]
    else:
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
        records = [(f"{path}:{number}", parse_json(line, path, number)) for number, line in lines]
    if not records:
        raise InputError(f"{path}: there are no questions in it")
    questions = []
    for place, record in records:
        try:
            questions.append(_question(record))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return questions


def _field(record: Any, name: str, kind: type, default: Any = None) -> Any:
    if not isinstance(record, Mapping):
        raise InputError(f"expected an object with {name!r}, not {record!r:.40}")
    value = next((item for key, item in record.items() if key.lower() == name and item is not None), default)
    value = to_whole(value) if kind is int and to_whole(value) is not None else value
    if not isinstance(value, kind):
        raise InputError(f"{name!r} is missing" if value is None else f"{name!r} is not of the type {kind.__name__}")
    return value


def _question(record: Any) -> Question:
    passages = {
        _field(item, "idx", int, place): _field(item, "paragraph_text", str, "")
        for place, item in enumerate(_field(record, "paragraphs", list, []))
    }
    steps: list[Step] = []
    for item in _field(record, "question_decomposition", list):
        asked = _field(item, "question", str)
        earlier = [int(number) for number in _REFERENCE.findall(asked)]
        # "#9 Dream" is a title: a number past the last step refers to nothing.
        earlier = [number for number in earlier if 1 <= number <= len(_field(record, "question_decomposition", list))]
        if wrong := [number for number in earlier if number > len(steps)]:
            raise InputError(f"step {len(steps) + 1} refers to #{wrong[0]}, which does not come before it")
        answers = {f"#{number}": steps[number - 1].answer for number in earlier}
        steps.append(
            Step(
                "".join(answers.get(part, part) for part in re.split(r"(#\d+)", asked)),
                _field(item, "answer", str),
                1 + max((steps[number - 1].stage for number in earlier), default=0),
                passages.get(_field(item, "paragraph_support_idx", int, -1), ""),
            )
        )
    if not steps:
        raise InputError("'question_decomposition' is empty")
    aliases = map(str, _field(record, "answer_aliases", list, []))
    return Question(_field(record, "question", str), (_field(record, "answer", str), *aliases), tuple(steps))
