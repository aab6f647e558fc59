"""Pairs as prompts, and paths as completions."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

Style = Literal["bare", "sentence"]
"""How a prompt is worded: as the start, the goal and the start again, or as a sentence."""

NOT_A_MOVE = -1
"""Stands for an action that is neither a node nor STOP."""
STOP_WORD = "STOP"

_SEPARATORS = re.compile(r"(?:\s|,|->|→)+")
_MOST_DIGITS = 10


def prompt(start: int, goal: int, style: Style = "bare") -> str:
    """Word a pair as a prompt. Either style ends on the start, so that the completion begins with the first move."""
    if style == "bare":
        return f"{start} {goal} {start}"
    return f"Go from {start} to {goal} and stop at {goal}. Path: {start}"


def completion(path: Sequence[int]) -> str:
    """Word what follows the prompt on a path from its start, without the closing STOP."""
    return "".join(f" {node}" for node in path[1:])


def parse_completion(text: str, nodes: int) -> list[int]:
    """Read the actions in a completion, for a graph of this many nodes.

    They end with the first STOP, or with ``NOT_A_MOVE`` for the first word that is no node. An empty text is
    ``NOT_A_MOVE`` too.
    """
    actions: list[int] = []
    for word in filter(None, _SEPARATORS.split(text)):
        if word.upper() in (STOP_WORD, f"{STOP_WORD}."):
            return [*actions, nodes]
        is_number = word.isascii() and word.isdigit() and len(word) <= _MOST_DIGITS
        if not is_number or int(word) >= nodes:
            return [*actions, NOT_A_MOVE]
        actions.append(int(word))
    return actions or [NOT_A_MOVE]


def padded_actions(completions: Sequence[str], nodes: int, length: int) -> np.ndarray:
    """Read a row of ``length`` actions from each completion. A short one is padded with ``NOT_A_MOVE``."""
    rows = np.full((len(completions), length), NOT_A_MOVE)
    for row, text in zip(rows, completions, strict=True):
        actions = parse_completion(text, nodes)[:length]
        row[: len(actions)] = actions
    return rows
