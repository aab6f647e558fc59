"""What a language model is trained on: paths in a graph, or MuSiQue's questions."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from decisiongym.envs.stage_graph import text
from decisiongym.envs.stage_graph.chain import Output, events_of
from decisiongym.envs.stage_graph.questions import (
    Question,
    diagnose_answers,
    held_out_indices,
    without_unanswerable_twins,
)
from decisiongym.envs.stage_graph.rules import SUCCESS_REWARD
from decisiongym.envs.stage_graph.task import StageGraph

_TOKENS_FOR_A_LINE = 16
_HELD_OUT_SHARE = 0.25


class Completion(NamedTuple):
    """What a language model wrote after a prompt."""

    text: str
    ended: bool
    """Whether the model ended it with one of its end tokens. If not, it was cut off."""

    def with_stop(self) -> str:
        """The text as a path. An end token is the model's STOP, so a completion that was cut off has none."""
        return f"{self.text} {text.STOP_WORD}" if self.ended else self.text


class TextDataset(Protocol):
    """Demonstrations for supervised fine-tuning, and prompts with a reward for GRPO."""

    most_tokens: int
    """How many tokens a completion may have."""
    prompts: list[str]
    """The prompts for reinforcement learning."""

    def demonstrations(self) -> list[tuple[str, str]]:
        """List prompts, each with the text that should follow it."""

    def rewards(self, prompt_indices: Sequence[int], completions: Sequence[Completion]) -> list[float]:
        """Reward each completion of the prompt that has its index in ``prompts``."""


class PathDataset:
    """Demonstrations of pairs in adjacent stages, and prompts for the training pairs of all the task's horizons."""

    def __init__(self, task: StageGraph, style: text.Style) -> None:
        self.task = task
        self.style = style
        self._pairs = task.pairs("train", task.options.horizons).tolist()
        self.prompts = [text.prompt(start, goal, style) for start, goal in self._pairs]
        # Some tokenisers spend a token on each digit and each space.
        self.most_tokens = task.horizon * len(f" {task.graph.nodes}")

    def demonstrations(self) -> list[tuple[str, str]]:
        """Word the task's demonstrations as prompts and paths."""
        paths = self.task.demonstrations()
        return [(text.prompt(path[0], path[-1], self.style), text.completion(path)) for path in paths]

    def rewards(self, prompt_indices: Sequence[int], completions: Sequence[Completion]) -> list[float]:
        """Give the environment's unshaped reward."""
        outputs: list[Output] = []
        for index, completion in zip(prompt_indices, completions, strict=True):
            start, goal = self._pairs[index]
            outputs.append((start, goal, completion.with_stop()))
        succeeded = events_of(self.task.graph, outputs).succeeded
        return np.where(succeeded, SUCCESS_REWARD, 0.0).tolist()


class QuestionDataset:
    """Demonstrations of every question's single hops, and prompts for the whole questions that are not held out.

    Args:
        questions: All the questions. The unanswerable twins of MuSiQue-Full are left out.
        passages: Whether each prompt begins with the supporting passages.
        seed: Chooses the quarter of the questions that is held out.
    """

    def __init__(self, questions: Sequence[Question], passages: bool, seed: int) -> None:
        self.questions = without_unanswerable_twins(questions)
        self.passages = passages
        self._held_out_indices = held_out_indices(self.questions, _HELD_OUT_SHARE, seed)
        self._held_out_wordings = {self.questions[index].wording for index in self._held_out_indices}
        self._training = [question for question in self.questions if question.wording not in self._held_out_wordings]
        self.prompts = [question.prompt(passages) for question in self._training]
        self.most_tokens = _TOKENS_FOR_A_LINE * max(len(question.steps) for question in questions)

    def demonstrations(self) -> list[tuple[str, str]]:
        """Word every single hop as a prompt and its answer, unless it is itself a held-out question."""
        hops = [hop for question in self.questions for hop in question.single_hops()]
        return [
            (hop.prompt(self.passages), hop.completion()) for hop in hops if hop.wording not in self._held_out_wordings
        ]

    def rewards(self, prompt_indices: Sequence[int], completions: Sequence[Completion]) -> list[float]:
        """Give a third for each event of the chain, since whole successes are too rare to learn from."""
        rewards = []
        for index, completion in zip(prompt_indices, completions, strict=True):
            events = self._training[index].events(completion.text)
            rewards.append(sum(events) / len(events))
        return rewards

    def diagnose(self, completions: Sequence[Completion]) -> dict[str, dict[str, float]]:
        """Score one completion for each of ``questions`` by the event chain: the ``held out`` ones, and ``all``."""
        answers = [completion.text for completion in completions]
        held_out_questions = [self.questions[index] for index in self._held_out_indices]
        held_out_answers = [answers[index] for index in self._held_out_indices]
        return {
            "held out": diagnose_answers(held_out_questions, held_out_answers),
            "all": diagnose_answers(self.questions, answers),
        }
