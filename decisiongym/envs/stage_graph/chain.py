"""The event chain: where along a path an output goes wrong."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.options import is_integer
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.envs.stage_graph.text import NOT_A_MOVE, parse_completion

Output = tuple[int, int, Sequence[Any] | str]
"""A start, a goal, and what followed: actions, or text."""


def ratio(part: float, whole: float) -> float:
    """NaN with nothing under it."""
    return float(part / whole) if whole else math.nan


def chain_rates(legal: Any, bridged: Any, succeeded: Any) -> dict[str, float]:
    """P(E), P(B|E), P(S|B) and their product, from whether each output met these nested events."""
    counts = [int(np.sum(event)) for event in (legal, bridged, succeeded)]
    return {
        "legality": ratio(counts[0], len(legal)),
        "bridging": ratio(counts[1], counts[0]),
        "termination": ratio(counts[2], counts[1]),
        "success": ratio(counts[2], len(legal)),
    }


def rates(events: np.ndarray) -> dict[str, float]:
    """The diagnosis of outputs whose events are the rows (E, B, H, S)."""
    legal, bridged, hit, succeeded = events.T
    return chain_rates(legal, bridged, succeeded) | {
        "drift": ratio((bridged & ~succeeded).sum(), len(events)),
        "missed": ratio((bridged & ~hit).sum(), len(events)),
        "overshot": ratio((hit & ~succeeded).sum(), len(events)),
    }


def events_of(graph: StagedGraph, outputs: Iterable[Output]) -> np.ndarray:
    """A row of (E, B, H, S) for each output. What follows its first STOP or illegal move does not count."""
    checked = [_checked(graph, output) for output in outputs]
    start, goal = np.array([output[:2] for output in checked], np.int64).reshape(-1, 2).T
    here, going = start, np.ones(len(checked), bool)
    events = np.zeros((4, len(checked)), bool)
    legal, bridged, hit, succeeded = events
    legal[:] = True
    for step in range(graph.longest_path + 1):
        going &= np.array([step < len(output[2]) for output in checked], bool)
        if not going.any():
            break
        action = np.array([output[2][step] if on else NOT_A_MOVE for output, on in zip(checked, going, strict=True)])
        stops, moves = going & (action == graph.nodes), going & graph.has_edges(here, action)
        succeeded |= stops & (here == goal)
        legal &= bridged | stops | moves | ~going
        here, going = np.where(moves, action, here), moves
        bridged |= graph.stages[here] == graph.stages[goal]
        hit |= here == goal
    return events.T


def _checked(graph: StagedGraph, output: Any) -> tuple[int, int, list[int]]:
    try:
        start, goal, actions = output
        actions = parse_completion(actions, graph.nodes) if isinstance(actions, str) else list(actions)
    except (TypeError, ValueError):
        raise InputError(f"an output is (start, goal, actions), not {output!r:.60}") from None
    if not all(is_integer(node) and 0 <= node < graph.nodes for node in (start, goal)):
        raise InputError(f"a start and a goal are nodes from 0 to {graph.nodes - 1}, not {start!r} and {goal!r}")
    if graph.stages[start] >= graph.stages[goal]:
        raise InputError(f"the goal {goal} is not in a later stage than the start {start}")
    return start, goal, [int(one) if is_integer(one) and 0 <= one <= graph.nodes else NOT_A_MOVE for one in actions]
