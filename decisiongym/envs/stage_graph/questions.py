"""Multi-hop questions, whose steps form stages, and the event chain of answers to them."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.streams import derive_keys
from decisiongym.envs.stage_graph.chain import chain_rates

_LINE = re.compile(r"(?:bridge\s*(?P<number>\d{1,4})|answer)\s*:(?P<text>.*)", re.IGNORECASE)
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_LEAST_BRIDGE_F1 = 0.5


class AnswerEvents(NamedTuple):
    """The events that one completion met. Each implies those before it."""

    legal: bool
    """E: it is in the form that the prompt asks for."""
    bridged: bool
    """B: every bridge has a token F1 of 0.5 or more."""
    succeeded: bool
    """S: the answer matches too."""


@dataclass(frozen=True)
class Step:
    """A single hop of a question."""

    question: str
    """What it asks, with the gold answers of earlier steps put in."""
    answer: str
    """Its gold answer."""
    stage: int
    """One more than the highest stage that it refers to, or 1 if it refers to no other step."""
    passage: str
    """The text that supports its answer. It is empty if the file gives none."""


@dataclass(frozen=True)
class Question:
    """A multi-hop question. The answers of all its steps but the last are its bridges."""

    question: str
    """What it asks."""
    answers: tuple[str, ...]
    """The gold answer, then its aliases."""
    steps: tuple[Step, ...]
    """Its single hops, each after those that it refers to."""
    id: str = ""
    """Its name in the file, if it has one. MuSiQue-Full has each twice: once answerable, and once not."""
    answerable: bool = True
    """Whether the file's passages are enough to answer it."""

    @property
    def wording(self) -> str:
        """What it asks, whatever the letter case, spacing and punctuation."""
        return " ".join(re.findall(r"\w+", self.question.casefold()))

    @property
    def horizon(self) -> int:
        """The highest stage of any of its steps."""
        return max(step.stage for step in self.steps)

    def single_hops(self) -> list["Question"]:
        """Turn each step into a question of its own."""
        hops = []
        for step in self.steps:
            only_step = Step(step.question, step.answer, 1, step.passage)
            hops.append(Question(step.question, (step.answer,), (only_step,)))
        return hops

    def prompt(self, passages: bool = False) -> str:
        """Word the question, and name the lines that are wanted. With ``passages``, the supporting ones come first."""
        lines: list[str] = []
        if passages:
            lines += dict.fromkeys(step.passage for step in self.steps if step.passage)
        wanted = [f"Bridge {number}" for number in self._bridges()] + ["Answer"]
        lines.append(f"Question: {self.question}")
        lines.append(f"Give: {', '.join(wanted)}")
        return "".join(f"{line}\n" for line in lines)

    def completion(self) -> str:
        """Word the gold bridges and answer in the form that is scored."""
        lines = [f"Bridge {number}: {bridge}" for number, bridge in self._bridges().items()]
        lines.append(f"Answer: {self.answers[0]}")
        return "\n".join(lines)

    def events(self, completion: str) -> AnswerEvents:
        """Find whether a completion parses, whether it also has the bridges right, and whether also the answer."""
        parsed = _parse(completion)
        if parsed is None:
            return AnswerEvents(legal=False, bridged=False, succeeded=False)
        bridges, answer = parsed
        scores = [token_f1(bridges.get(number, ""), gold) for number, gold in self._bridges().items()]
        bridged = all(score >= _LEAST_BRIDGE_F1 for score in scores)
        matches = any(_words(answer) == _words(gold) for gold in self.answers)
        return AnswerEvents(legal=True, bridged=bridged, succeeded=bridged and matches)

    def _bridges(self) -> dict[int, str]:
        """The gold bridges by their numbers, which begin at 1."""
        return {number: step.answer for number, step in enumerate(self.steps[:-1], 1)}


def without_unanswerable_twins(questions: Sequence[Question]) -> list[Question]:
    """Leave out each unanswerable question that is also there in an answerable form, as all are in MuSiQue-Full."""
    answerable = {(question.id, question.wording) for question in questions if question.answerable}
    return [each for each in questions if each.answerable or (each.id, each.wording) not in answerable]


def held_out_indices(questions: Sequence[Question], share: float, seed: int) -> list[int]:
    """Choose a share of the distinct questions to hold out. Those with one id or one wording are on the same side."""
    import networkx

    same = networkx.utils.UnionFind()
    for question in questions:
        if question.id:
            same.union(("wording", question.wording), ("id", question.id))
    groups: dict[object, list[int]] = {}
    for index, question in enumerate(questions):
        groups.setdefault(same["wording", question.wording], []).append(index)
    distinct = list(groups.values())
    shuffled = np.argsort(derive_keys(seed, "held-out questions", len(distinct)))
    return sorted(index for chosen in shuffled[: int(share * len(distinct))] for index in distinct[chosen])


def diagnose_answers(questions: Sequence[Question], completions: Iterable[str]) -> dict[str, float]:
    """Score anyone's answers by the event chain.

    Args:
        questions: What ``read_musique`` gave, or some of it.
        completions: One for each question, as ``Bridge 1: ...`` lines and then an ``Answer: ...`` line.

    Returns:
        ``legality``, ``bridging``, ``termination`` and their product ``success``. A rate with nothing under it is NaN.

    Raises:
        InputError: There are not as many completions as questions.
    """
    completions = list(completions)
    if len(completions) != len(questions):
        raise InputError(f"{len(completions)} completions were given for {len(questions)} questions")
    events = [question.events(text) for question, text in zip(questions, completions, strict=True)]
    legal, bridged, succeeded = np.array(events, bool).reshape(-1, len(AnswerEvents._fields)).T
    return chain_rates(legal, bridged, succeeded)


def token_f1(predicted: str, gold: str) -> float:
    """The F1 score of the normalised words of two texts."""
    predicted_words = _words(predicted)
    gold_words = _words(gold)
    if not predicted_words and not gold_words:
        # Normalising leaves nothing of an answer such as "The", but a blank is still wrong.
        return 1.0 if predicted.strip() else 0.0
    shared = (Counter(predicted_words) & Counter(gold_words)).total()
    return 2 * shared / (len(predicted_words) + len(gold_words))


def _words(text: str) -> list[str]:
    """SQuAD's normalisation: lower case, without punctuation and articles."""
    return _ARTICLES.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split()


def _parse(completion: str) -> tuple[dict[int, str], str] | None:
    """Read the bridges by number, and the answer; or give None. What follows the answer's line is ignored."""
    bridges: dict[int, str] = {}
    for line in completion.splitlines():
        if not line.strip():
            continue
        match = _LINE.fullmatch(line.strip())
        if match is None or not match["text"].strip():
            return None
        if match["number"] is None:
            return bridges, match["text"]
        bridges.setdefault(int(match["number"]), match["text"])
    return None
