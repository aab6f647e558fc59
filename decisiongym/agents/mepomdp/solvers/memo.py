"""What is known of the value of each (steps left, belief) that a search has met.

Two beliefs are the same if they have the same support and agree to 2⁻⁴² in every state, since the same
belief reached along two paths differs by rounding. The hash only finds candidates.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.agents.mepomdp.solvers.plans import NO_PLAN
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored

_GRID = 2.0**42
_FIRST_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_SECOND_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_EMPTY = 0


class Node(Record):
    """A belief with a number of steps left, and what is known of its value."""

    hash: np.uint64 = stored(np.uint64)
    value: float = stored(np.float64)
    """It is exact where there is a plan, and otherwise an upper bound."""
    lo: int = stored(np.int32)
    """The belief is the memo's ``entries[lo:hi]``."""
    hi: int = stored(np.int32)
    steps: int = stored(np.int32)
    plan: int = stored(np.int32)
    """An optimal plan, or ``NO_PLAN``."""


class Counts(Record):
    """How much of the memo's arrays is in use."""

    nodes: int = stored(np.int64)
    entries: int = stored(np.int64)


_NODE = Node.dtype()
_COUNTS = Counts.dtype()


class Memo(NamedTuple):
    """An open-addressed hash table, at most half full."""

    counts: np.ndarray
    """One ``Counts``."""
    slots: np.ndarray
    """Each holds a node's index plus one, or ``_EMPTY``. Their number is a power of two."""
    nodes: np.ndarray
    entries: np.ndarray
    dense_belief: np.ndarray
    """Scratch space: one zero for each state."""


def empty_memo(states: int, budget: Budget) -> Memo:
    """A small table, to be grown by ``with_room``."""
    return Memo(
        counts=np.zeros(1, _COUNTS),
        slots=budget.zeros(2048, np.int32),
        nodes=budget.zeros(1024, _NODE),
        entries=budget.zeros(4096, ENTRY),
        dense_belief=budget.zeros(states),
    )


def with_room(memo: Memo, budget: Budget) -> Memo:
    """The memo with its first full array grown, or as it is if it has room."""
    nodes = int(memo.counts["nodes"][0])
    needed_entries = int(memo.counts["entries"][0]) + len(memo.dense_belief)
    if needed_entries > len(memo.entries):
        return memo._replace(entries=budget.grown(memo.entries, needed_entries))
    if nodes == len(memo.nodes):
        return memo._replace(nodes=budget.grown(memo.nodes, nodes + 1))
    if 2 * nodes >= len(memo.slots):
        slots = budget.zeros(4 * len(memo.slots), np.int32)
        _rehash(memo.nodes, nodes, slots)
        budget.release(memo.slots)
        return memo._replace(slots=slots)
    return memo


def clear(memo: Memo) -> None:
    """Forget everything, and keep the arrays."""
    memo.counts["nodes"] = 0
    memo.counts["entries"] = 0
    memo.slots[:] = _EMPTY


@kernel
def has_room(memo: Memo) -> bool:
    """Whether ``find_or_add`` can add any belief."""
    counts: Counts = memo.counts[0]
    return (
        counts.nodes < len(memo.nodes)
        and 2 * counts.nodes < len(memo.slots)
        and counts.entries + len(memo.dense_belief) <= len(memo.entries)
    )


@kernel
def find_or_add(memo: Memo, steps: int, entries: np.ndarray, lo: int, hi: int) -> int:
    """The index of the belief's node. A new one has no plan and an infinite bound."""
    code = _hash(steps, entries, lo, hi)
    slot = _first_slot(code, memo.slots)
    while memo.slots[slot] != _EMPTY:
        index = memo.slots[slot] - 1
        node: Node = memo.nodes[index]
        if node.hash == code and node.steps == steps and _holds_belief(memo, node, entries, lo, hi):
            return index
        slot = _next_slot(slot, memo.slots)
    index = _add_node(memo, code, steps, entries, lo, hi)
    memo.slots[slot] = index + 1
    return index


@kernel
def _hash(steps: int, entries: np.ndarray, lo: int, hi: int) -> np.uint64:
    """A sum over the entries, so that their order does not matter."""
    code = np.uint64(steps) * _FIRST_MULTIPLIER
    for position in range(lo, hi):
        rounded_weight = np.uint64(int64(entries[position].weight * _GRID + 0.5))
        bits = (rounded_weight + np.uint64(entries[position].index) * _FIRST_MULTIPLIER) * _SECOND_MULTIPLIER
        code += (bits ^ (bits >> np.uint64(29))) * _FIRST_MULTIPLIER
    return code


@kernel
def _first_slot(code: np.uint64, slots: np.ndarray) -> int:
    return int64(code >> np.uint64(32)) & (len(slots) - 1)


@kernel
def _next_slot(slot: int, slots: np.ndarray) -> int:
    return (slot + 1) & (len(slots) - 1)


@kernel
def _holds_belief(memo: Memo, node: Node, entries: np.ndarray, lo: int, hi: int) -> bool:
    same = node.hi - node.lo == hi - lo
    for position in range(lo, hi):
        memo.dense_belief[entries[position].index] = entries[position].weight
    for position in range(node.lo, node.hi):
        weight = memo.dense_belief[memo.entries[position].index]
        same &= weight > 0 and abs(weight - memo.entries[position].weight) <= 1 / _GRID
    for position in range(lo, hi):
        memo.dense_belief[entries[position].index] = 0.0
    return same


@kernel
def _add_node(memo: Memo, code: np.uint64, steps: int, entries: np.ndarray, lo: int, hi: int) -> int:
    """Append a node with a copy of the belief, and return its index."""
    counts: Counts = memo.counts[0]
    index = counts.nodes
    node: Node = memo.nodes[index]
    node.hash = code
    node.steps = steps
    node.value = np.inf
    node.plan = NO_PLAN
    node.lo = counts.entries
    node.hi = counts.entries + hi - lo
    for position in range(lo, hi):
        memo.entries[node.lo + position - lo] = entries[position]
    counts.nodes += 1
    counts.entries = node.hi
    return index


@compiled
def _rehash(nodes: np.ndarray, count: int, slots: np.ndarray) -> None:
    for index in range(count):
        slot = _first_slot(nodes[index].hash, slots)
        while slots[slot] != _EMPTY:
            slot = _next_slot(slot, slots)
        slots[slot] = index + 1
