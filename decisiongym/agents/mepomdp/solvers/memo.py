"""What is known of the value of each (steps left, belief) that a search has met.

Two beliefs are the same if they have the same support and agree to 2⁻⁴² in every state, since the same
belief reached along two paths differs by rounding. The hash only finds candidates.
"""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN
from decisiongym.agents.mepomdp.solvers.successors import ENTRY
from decisiongym.core.jit.kernels import compiled, int64, kernel

# ``value`` is exact where there is a plan, and otherwise an upper bound.
_NOTE = np.dtype(
    [
        ("hash", np.uint64),
        ("value", np.float64),
        ("lo", np.int32),
        ("hi", np.int32),
        ("steps", np.int32),
        ("plan", np.int32),
    ]
)
_COUNTS = np.dtype([("notes", np.int64), ("entries", np.int64)])
_GRID = 2.0**42
_STIR, _SHAKE = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xD6E8FEB86659FD93)
_EMPTY = 0  # Slots hold a note's index plus one.


class Memo(NamedTuple):
    """An open-addressed table, at most half full."""

    counts: np.ndarray
    slots: np.ndarray
    notes: np.ndarray
    entries: np.ndarray
    probe: np.ndarray
    """One zero for each state."""


def empty_memo(states: int, budget: Budget) -> Memo:
    """A small table, to be grown by ``with_room``."""
    arrays = (budget.zeros(2048, np.int32), budget.zeros(1024, _NOTE), budget.zeros(4096, ENTRY), budget.zeros(states))
    return Memo(np.zeros(1, _COUNTS), *arrays)


def with_room(memo: Memo, budget: Budget) -> Memo:
    """The memo with its first full array grown, or as it is if it has room."""
    notes, entries = memo.counts[0].tolist()
    if entries + len(memo.probe) > len(memo.entries):
        return memo._replace(entries=budget.grown(memo.entries, entries + len(memo.probe)))
    if notes == len(memo.notes):
        return memo._replace(notes=budget.grown(memo.notes, notes + 1))
    if 2 * notes >= len(memo.slots):
        slots = budget.zeros(4 * len(memo.slots), np.int32)
        _refile(memo.notes, notes, slots)
        budget.release(memo.slots)
        return memo._replace(slots=slots)
    return memo


def clear(memo: Memo) -> None:
    """Forget everything, and keep the arrays."""
    memo.counts[0] = (0, 0)
    memo.slots[:] = _EMPTY


@kernel
def has_room(memo: Memo) -> bool:
    """Whether ``note_of`` can add any belief."""
    counts = memo.counts[0]
    return (
        counts.notes < len(memo.notes)
        and 2 * counts.notes < len(memo.slots)
        and counts.entries + len(memo.probe) <= len(memo.entries)
    )


@kernel
def note_of(memo: Memo, steps: int, entries: np.ndarray, lo: int, hi: int) -> int:
    """The index of the belief's note. A new one knows nothing: it has no plan and an infinite bound."""
    # A sum, so that the order of the entries does not matter.
    code = np.uint64(steps) * _SHAKE
    for place in range(lo, hi):
        bits = (
            np.uint64(int64(entries[place].weight * _GRID + 0.5)) + np.uint64(entries[place].index) * _SHAKE
        ) * _STIR
        code += (bits ^ (bits >> np.uint64(29))) * _SHAKE
    slot = _first_slot(code, memo.slots)
    while memo.slots[slot] != _EMPTY:
        note = memo.notes[memo.slots[slot] - 1]
        if note.hash == code and note.steps == steps and _same_belief(memo, note, entries, lo, hi):
            return memo.slots[slot] - 1
        slot = (slot + 1) & (len(memo.slots) - 1)
    counts = memo.counts[0]
    note = memo.notes[counts.notes]
    note.hash, note.steps, note.value, note.plan = code, steps, np.inf, NO_PLAN
    note.lo, note.hi = counts.entries, counts.entries + hi - lo
    for place in range(lo, hi):
        memo.entries[note.lo + place - lo] = entries[place]
    counts.notes, counts.entries = counts.notes + 1, note.hi
    memo.slots[slot] = counts.notes
    return counts.notes - 1


@kernel
def _first_slot(code: Any, slots: np.ndarray) -> Any:
    return int64(code >> np.uint64(32)) & (len(slots) - 1)


@kernel
def _same_belief(memo: Memo, note: Any, entries: np.ndarray, lo: int, hi: int) -> bool:
    same = note.hi - note.lo == hi - lo
    for place in range(lo, hi):
        memo.probe[entries[place].index] = entries[place].weight
    for place in range(note.lo, note.hi):
        weight = memo.probe[memo.entries[place].index]
        same &= weight > 0 and abs(weight - memo.entries[place].weight) <= 1 / _GRID
    for place in range(lo, hi):
        memo.probe[entries[place].index] = 0.0
    return same


@compiled
def _refile(notes: np.ndarray, count: int, slots: np.ndarray) -> None:
    for index in range(count):
        slot = _first_slot(notes[index].hash, slots)
        while slots[slot] != _EMPTY:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = index + 1
