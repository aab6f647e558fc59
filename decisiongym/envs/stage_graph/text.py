"""Pairs as prompts, and paths as completions."""

import re
from collections.abc import Sequence
from typing import Literal

Style = Literal["bare", "sentence"]

NOT_A_MOVE = -1
STOP_WORD = "STOP"
_SEPARATORS = re.compile(r"(?:\s|,|->|→)+")
_LONGEST_NUMBER = 10


def prompt(start: int, goal: int, style: Style = "bare") -> str:
    """Either style ends on the start, so that the completion begins with the first move."""
    if style == "bare":
        return f"{start} {goal} {start}"
    return f"Go from {start} to {goal} and stop at {goal}. Path: {start}"


def completion(path: Sequence[int]) -> str:
    """What follows the prompt on a path from its start, without the closing STOP."""
    return "".join(f" {node}" for node in path[1:])


def parse_completion(text: str, nodes: int) -> list[int]:
    """The actions, up to the first STOP. A word that is no node, or no word at all, is ``NOT_A_MOVE``."""
    actions: list[int] = []
    for word in filter(None, _SEPARATORS.split(text)):
        if word.upper() in (STOP_WORD, f"{STOP_WORD}."):
            return [*actions, nodes]
        if not (word.isascii() and word.isdigit() and len(word) <= _LONGEST_NUMBER and int(word) < nodes):
            return [*actions, NOT_A_MOVE]
        actions.append(int(word))
    return actions or [NOT_A_MOVE]
