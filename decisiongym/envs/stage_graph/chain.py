"""The event chain: where along a path an output goes wrong."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.options import is_integer
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.text import NOT_A_MOVE, parse_completion

Output = tuple[int, int, Sequence[int] | str]
"""A start, a goal, and what followed: actions, or text."""


class Attempt(NamedTuple):
    """An output whose actions are numbers."""

    start: int
    goal: int
    actions: list[int]
    """They omit the start, and include any STOP."""


class Events(NamedTuple):
    """Whether each of several outputs met each event. An event implies those before it."""

    legal: np.ndarray
    """E: it made no illegal move before it entered the goal's stage, or ended."""
    bridged: np.ndarray
    """B: it entered the goal's stage."""
    visited: np.ndarray
    """H: it visited the goal."""
    succeeded: np.ndarray
    """S: it stopped at the goal."""

    def select(self, outputs: np.ndarray) -> "Events":
        """The events of the outputs that a boolean array marks."""
        return Events._make(event[outputs] for event in self)


def ratio(part: float, whole: float) -> float:
    """Divide, or give NaN if ``whole`` is 0."""
    return float(part / whole) if whole else math.nan


def share(event: np.ndarray) -> float:
    """The share of a boolean array that is true, or NaN if it is empty."""
    return ratio(event.sum(), len(event))


def chain_rates(legal: np.ndarray, bridged: np.ndarray, succeeded: np.ndarray) -> dict[str, float]:
    """P(E), P(B|E), P(S|B) and their product, from whether each output met these nested events."""
    return {
        "legality": share(legal),
        "bridging": ratio(bridged.sum(), legal.sum()),
        "termination": ratio(succeeded.sum(), bridged.sum()),
        "success": share(succeeded),
    }


def rates(events: Events) -> dict[str, float]:
    """The chain's rates, and the shares of outputs that fail in each way after they have bridged."""
    return chain_rates(events.legal, events.bridged, events.succeeded) | {
        "drift": share(events.bridged & ~events.succeeded),
        "missed": share(events.bridged & ~events.visited),
        "overshot": share(events.visited & ~events.succeeded),
    }


def events_of(graph: StagedGraph, outputs: Iterable[Output]) -> Events:
    """Follow all the outputs through the graph. What comes after a STOP or an illegal move does not count.

    Raises:
        InputError: An output is not a start, a goal in a later stage, and actions.
    """
    attempts = [_as_attempt(graph, output) for output in outputs]
    current = np.array([attempt.start for attempt in attempts], np.int64)
    goal = np.array([attempt.goal for attempt in attempts], np.int64)
    lengths = np.array([len(attempt.actions) for attempt in attempts], np.int64)
    walking = np.ones(len(attempts), bool)
    legal = np.ones(len(attempts), bool)
    bridged = np.zeros(len(attempts), bool)
    visited = np.zeros(len(attempts), bool)
    succeeded = np.zeros(len(attempts), bool)
    for step in range(graph.longest_path + 1):
        walking &= step < lengths
        if not walking.any():
            break
        action = np.full(len(attempts), NOT_A_MOVE)
        action[walking] = [attempts[index].actions[step] for index in np.flatnonzero(walking)]
        stops = walking & (action == graph.nodes)
        moves = walking & graph.has_edges(current, action)
        illegal = walking & ~stops & ~moves
        succeeded |= stops & (current == goal)
        legal &= bridged | ~illegal
        current = np.where(moves, action, current)
        walking = moves
        bridged |= graph.stages[current] == graph.stages[goal]
        visited |= current == goal
    return Events(legal, bridged, visited, succeeded)


def _as_attempt(graph: StagedGraph, output: Output) -> Attempt:
    """Check a user's output. Anything that is neither a node nor STOP becomes ``NOT_A_MOVE``."""
    try:
        start, goal, given = output
        actions = parse_completion(given, graph.nodes) if isinstance(given, str) else list(given)
    except (TypeError, ValueError):
        raise InputError(f"an output is (start, goal, actions), not {output!r:.60}") from None
    if not all(is_integer(node) and 0 <= node < graph.nodes for node in (start, goal)):
        raise InputError(f"a start and a goal are nodes from 0 to {graph.nodes - 1}, not {start!r} and {goal!r}")
    if graph.stages[start] >= graph.stages[goal]:
        raise InputError(f"the goal {goal} is not in a later stage than the start {start}")
    numbers = [int(action) if is_integer(action) and 0 <= action <= graph.nodes else NOT_A_MOVE for action in actions]
    return Attempt(start, goal, numbers)
