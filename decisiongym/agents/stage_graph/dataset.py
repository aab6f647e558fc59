"""What a language model is taught and asked: paths in a graph, or MuSiQue's questions."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from decisiongym.core.streams import derive_keys
from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.chain import events_of
from decisiongym.envs.stage_graph.musique import Question, diagnose_answers
from decisiongym.envs.stage_graph.rules import SUCCESS_REWARD
from decisiongym.envs.stage_graph.task import StageGraph

_TOKENS_FOR_A_LINE = 16
_HELD_OUT_QUESTIONS = 0.25


class Lesson(Protocol):
    """Demonstrations for SFT, and prompts with a reward for GRPO."""

    most_tokens: int
    """Of a completion."""
    prompts: list[str]
    """For reinforcement learning."""

    def demonstrations(self) -> list[tuple[str, str]]:
        """Prompts with their completions."""

    def rewards(self, items: Sequence[int], completions: Sequence[tuple[str, bool]]) -> list[float]:
        """For completions of these of ``prompts``, each with whether the model ended it."""


def with_stop(completion: tuple[str, bool]) -> str:
    """The model's end-of-text token is its STOP. A completion that was cut off has none."""
    words, ended = completion
    return f"{words} {text.STOP_WORD}" if ended else words


class PathLesson:
    """Demonstrations of adjacent pairs, and then the training pairs of all the task's horizons."""

    def __init__(self, task: StageGraph, style: text.Style) -> None:
        self.task, self.style = task, style
        self._pairs = task.pairs("train", task.options.horizons).tolist()
        self.prompts = [text.prompt(start, goal, style) for start, goal in self._pairs]
        # Some tokenisers spend a token on each digit and each space.
        self.most_tokens = task.horizon * (1 + len(str(task.graph.nodes)))

    def demonstrations(self) -> list[tuple[str, str]]:
        """Prompts with their completions."""
        paths = self.task.demonstrations()
        return [(text.prompt(path[0], path[-1], self.style), text.completion(path)) for path in paths]

    def rewards(self, items: Sequence[int], completions: Sequence[tuple[str, bool]]) -> list[float]:
        """The environment's unshaped reward."""
        outputs: list[Any] = [
            (*self._pairs[item], with_stop(one)) for item, one in zip(items, completions, strict=True)
        ]
        return (SUCCESS_REWARD * events_of(self.task.graph, outputs)[:, 3]).tolist()


class QuestionLesson:
    """Demonstrations of every question's single hops, and then the whole questions that are not held out."""

    def __init__(self, questions: Sequence[Question], passages: bool, seed: int) -> None:
        self.questions, self.passages = list(questions), passages
        order = np.argsort(derive_keys(seed, "held-out questions", len(questions)))
        count = int(_HELD_OUT_QUESTIONS * len(questions))
        self.held_out = [questions[index] for index in np.sort(order[:count])]
        self._training = [questions[index] for index in np.sort(order[count:])]
        self.prompts = [question.prompt(passages) for question in self._training]
        self.most_tokens = _TOKENS_FOR_A_LINE * max(len(question.steps) for question in questions)

    def demonstrations(self) -> list[tuple[str, str]]:
        """Prompts with their completions."""
        hops = [hop for question in self.questions for hop in question.single_hops()]
        return [(hop.prompt(self.passages), hop.completion()) for hop in hops]

    def rewards(self, items: Sequence[int], completions: Sequence[tuple[str, bool]]) -> list[float]:
        """A third for each event of the chain, since whole successes are too rare to learn from."""
        events = [self._training[item].events(words) for item, (words, _) in zip(items, completions, strict=True)]
        return [sum(met) / 3 for met in events]

    def diagnose(self, completions: Sequence[tuple[str, bool]]) -> dict[str, dict[str, float]]:
        """Of one completion for each of ``questions``: over the held-out ones, and over all."""
        answers = {id(question): words for question, (words, _) in zip(self.questions, completions, strict=True)}
        return {
            name: diagnose_answers(some, [answers[id(question)] for question in some])
            for name, some in (("held out", self.held_out), ("all", self.questions))
        }
