"""The upper bound: a value for each action at the corners of the simplex, and at some beliefs, the *points*.

Q(·, a) is convex. So where a belief is Σ cᵢ·pointᵢ plus a remainder, Q is at most the corners' value of the belief
less Σ cᵢ·savingᵢ, where a point's saving is how far its own value lies below the corners'. Such a sum is a
*decomposition*. Finding one is costly and using it is cheap, so each point keeps those of its successors.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.discounted.blocks import ROOT, Blocks
from decisiongym.agents.mepomdp.discounted.successors import (
    Successors,
    expand,
    expectation,
    expectations,
    leader_of,
    slot_span,
)
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored

NO_POINT = -1
_MOST_TERMS = 8  # In a decomposition.
_MOST_TURNS = 8  # Actions that get a decomposition of their own, at one belief.
_FIRST_POINTS = 256
_SAME_WEIGHT = 1e-10  # Beliefs that agree so far are one point. A point is only ever valued at its own belief.
_HASH_GRID = 2.0**24
_GRID_OFFSET = 0.3  # Keeps weights such as 1/2 away from the edges of the grid's cells.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class Point(Record):
    """A belief with values of its own. Its entries are sorted, the likeliest first."""

    support: np.uint64 = stored(np.uint64)
    """Bit s mod 64 is set for each of its states s."""
    older: int = stored(np.int32)
    """The point before it in its block, or ``NO_POINT``."""
    same_bucket: int = stored(np.int32)
    """The point before it with a like hash, plus one."""
    begin: int = stored(np.int64)
    end: int = stored(np.int64)
    hash: np.uint64 = stored(np.uint64)


class Term(Record):
    """One point's part in a decomposition."""

    decomposition: int = stored(np.int32)
    """``slot·_MOST_TURNS + turn``: which of the decompositions of which successor."""
    point: int = stored(np.int32)
    weight: float = stored(np.float64)


class Cache(Record):
    """The terms of all successors of one point and action."""

    begin: int = stored(np.int64)
    length: int = stored(np.int32)
    room: int = stored(np.int32)
    """0 until the action is first backed up."""


class Totals(Record):
    """What is in use, and what the next step may need."""

    points: int = stored(np.int64)
    entries: int = stored(np.int64)
    terms: int = stored(np.int64)
    largest_block: int = stored(np.int64)
    most_terms: int = stored(np.int64)
    """That one backup can write."""
    least_saving: float = stored(np.float64)
    """For each unit of probability, by which a term must lower the bound."""


class Points(NamedTuple):
    """The corners and the points of all blocks."""

    totals: np.ndarray
    corners: np.ndarray
    """(S, A). Whenever they fall, the savings must be computed again."""
    points: np.ndarray
    entries: np.ndarray
    values: np.ndarray
    """(points, A)."""
    savings: np.ndarray
    """(points, A)."""
    caches: np.ndarray
    """(points, A)."""
    terms: np.ndarray
    newest: np.ndarray
    """By block."""
    buckets: np.ndarray
    """The newest point of each hash, plus one."""
    bounds: np.ndarray
    """By slot: the upper bound of each successor in the latest backup."""
    # Working space.
    remainder: np.ndarray
    """By state, all zeros between calls."""
    candidates: np.ndarray
    fits: np.ndarray
    """For each candidate, at least the largest multiple of it that the remainder holds."""
    at_corners: np.ndarray
    """By action, like the next three."""
    by_action: np.ndarray
    saved: np.ndarray
    had_turn: np.ndarray


def new_points(blocks: Blocks, symbols: int, corners: np.ndarray, budget: Budget) -> Points:
    """The bound of these corners alone."""
    states, actions = corners.shape
    totals = np.zeros(1, Totals.dtype())
    totals["largest_block"] = np.diff(blocks.first_state).max()
    totals["most_terms"] = np.diff(blocks.branch_start).max() * _MOST_TERMS * min(actions, _MOST_TURNS)
    return Points(
        totals=totals,
        corners=corners,
        points=np.zeros(0, Point.dtype()),
        entries=np.zeros(0, ENTRY),
        values=np.zeros((0, actions)),
        savings=np.zeros((0, actions)),
        caches=np.zeros((0, actions), Cache.dtype()),
        terms=np.zeros(0, Term.dtype()),
        newest=np.full(len(blocks.first_state) - 1, NO_POINT),
        buckets=np.zeros(0, np.int32),
        bounds=np.zeros(symbols),
        remainder=budget.zeros(states),
        candidates=np.zeros(0, np.int32),
        fits=np.zeros(0),
        at_corners=np.zeros(actions),
        by_action=np.zeros(actions),
        saved=np.zeros(actions),
        had_turn=np.zeros(actions, np.bool_),
    )


@kernel
def has_room(points: Points) -> bool:
    """Whether one more point and one more backup fit."""
    totals = points.totals[0]
    return (
        totals.points < len(points.points)
        and totals.entries + totals.largest_block <= len(points.entries)
        and totals.terms + 2 * totals.most_terms <= len(points.terms)
    )


def with_room(points: Points, budget: Budget) -> Points:
    """The same points in arrays for which ``has_room`` holds."""
    totals = points.totals[0]
    points = points._replace(
        entries=budget.grown(points.entries, int(totals["entries"] + totals["largest_block"])),
        terms=budget.grown(points.terms, int(totals["terms"] + 2 * totals["most_terms"])),
    )
    if totals["points"] < len(points.points):
        return points
    count = max(2 * len(points.points), _FIRST_POINTS)
    by_point = ("points", "values", "savings", "caches", "buckets", "candidates", "fits")
    points = points._replace(**{name: budget.grown_to(getattr(points, name), count) for name in by_point})
    _fill_buckets(points.points[: totals["points"]], points.buckets)
    return points


@compiled
def _fill_buckets(records: np.ndarray, buckets: np.ndarray) -> None:
    for bucket in range(len(buckets)):
        buckets[bucket] = 0
    for point in range(len(records)):
        _put_in_bucket(records, buckets, point)


@kernel
def _put_in_bucket(records: np.ndarray, buckets: np.ndarray, point: int) -> None:
    bucket = records[point].hash % np.uint64(len(buckets))
    records[point].same_bucket = buckets[bucket]
    buckets[bucket] = point + 1


@kernel
def span(points: Points, point: int) -> slice:
    """Where a point's entries lie."""
    return slice(points.points[point].begin, points.points[point].end)


@kernel
def point_at(blocks: Blocks, points: Points, belief: np.ndarray, mass: float, negligible: float) -> tuple[int, int]:
    """Find or make the point of a belief, less its negligible states. Returns it, and the operations.

    Without those states it fits into more beliefs.
    """
    totals = points.totals[0]
    point = totals.points
    record = points.points[point]
    record.begin = totals.entries
    least_weight = mass * min(negligible, 0.1 / len(belief))
    record.end = record.begin + _copy_likely(belief, least_weight, points.entries[record.begin :])
    own = points.entries[span(points, point)]
    record.hash = _hash_of(own)
    twin = _twin_of(points, point)
    if twin != NO_POINT:
        return twin, 4 * len(belief)
    _sort_by_weight(own)
    _, operations = _decompose(blocks, points, own, 1.0, 0, totals.terms)
    for action in range(len(points.by_action)):
        points.values[point, action] = points.by_action[action]
        points.savings[point, action] = points.at_corners[action] - points.by_action[action]
    block = blocks.block_of[own[0].index]
    record.support = _support_of(own)
    record.older = points.newest[block]
    points.newest[block] = point
    _put_in_bucket(points.points, points.buckets, point)
    totals.points += 1
    totals.entries = record.end
    return point, operations + 10 * len(belief)


@kernel
def _copy_likely(belief: np.ndarray, least_weight: float, out: np.ndarray) -> int:
    """Copy the entries of at least this weight, normalised. Returns how many there are."""
    length = 0
    total = 0.0
    for entry in belief:
        if entry.weight > 0 and entry.weight >= least_weight:
            out[length].index = entry.index
            out[length].weight = entry.weight
            total += entry.weight
            length += 1
    for entry in out[:length]:
        entry.weight /= total
    return length


@kernel
def _hash_of(belief: np.ndarray) -> np.uint64:
    """A sum, so that the entries' order does not matter."""
    total = np.uint64(0)
    for entry in belief:
        cell = np.uint64(entry.weight * _HASH_GRID + _GRID_OFFSET)
        bits = ((np.uint64(entry.index) << np.uint64(32)) + cell) * _HASH_MULTIPLIER
        total += (bits ^ (bits >> np.uint64(29))) * _HASH_MULTIPLIER
    return total ^ (total >> np.uint64(32))


@kernel
def _twin_of(points: Points, point: int) -> int:
    """An earlier point with the same belief, or ``NO_POINT``."""
    own = points.entries[span(points, point)]
    for entry in own:
        points.remainder[entry.index] = entry.weight
    twin = int64(points.buckets[points.points[point].hash % np.uint64(len(points.buckets))]) - 1
    while twin != NO_POINT:
        other = points.entries[span(points, twin)]
        is_same = points.points[twin].hash == points.points[point].hash and len(other) == len(own)
        if is_same:
            for entry in other:
                is_same &= abs(points.remainder[entry.index] - entry.weight) <= _SAME_WEIGHT * entry.weight
        if is_same:
            break
        twin = int64(points.points[twin].same_bucket) - 1
    for entry in own:
        points.remainder[entry.index] = 0.0
    return twin


@kernel
def _sort_by_weight(belief: np.ndarray) -> None:
    """Shell's sort. The likeliest states mostly decide how much of a point fits, so they end a test soonest."""
    stride = 1
    while stride < len(belief) // 3:
        stride = 3 * stride + 1
    while stride:
        for end in range(stride, len(belief)):
            index = belief[end].index
            weight = belief[end].weight
            place = end
            while place >= stride and belief[place - stride].weight < weight:
                belief[place].index = belief[place - stride].index
                belief[place].weight = belief[place - stride].weight
                place -= stride
            belief[place].index = index
            belief[place].weight = weight
        stride //= 3


@kernel
def _support_of(belief: np.ndarray) -> np.uint64:
    support = np.uint64(0)
    for entry in belief:
        support |= np.uint64(1) << np.uint64(entry.index & 63)
    return support


@kernel
def _decompose(
    blocks: Blocks, points: Points, belief: np.ndarray, mass: float, slot: int, cursor: int
) -> tuple[int, int]:
    """Bound each action's value in ``by_action``, by one decomposition for each action that comes to lead.

    The terms are written from ``cursor`` on. Returns where they end, and the operations.
    """
    actions = len(points.by_action)
    expectations(belief, points.corners, points.at_corners)
    for action in range(actions):
        points.by_action[action] = points.at_corners[action]
        points.had_turn[action] = False
    operations = len(belief) * (1 + actions // 4)
    for turn in range(_MOST_TURNS):
        leader = leader_of(points.by_action)
        if points.had_turn[leader]:
            break
        points.had_turn[leader] = True
        begin = cursor
        cursor, work = _subtract_greedily(blocks, points, belief, mass, leader, cursor)
        operations += work
        for term in points.terms[begin:cursor]:
            term.decomposition = slot * _MOST_TURNS + turn
        _apply(points, points.terms[begin:cursor])
    return cursor, operations


@kernel
def _subtract_greedily(
    blocks: Blocks, points: Points, belief: np.ndarray, mass: float, action: int, cursor: int
) -> tuple[int, int]:
    """Again and again take from the belief as much as fits of the point that saves most for this action."""
    for entry in belief:
        points.remainder[entry.index] = entry.weight
    support = _support_of(belief)
    least_saving = mass * points.totals[0].least_saving
    count = 0
    operations = 0
    point = points.newest[blocks.block_of[belief[0].index]]
    while point != NO_POINT:
        points.candidates[count] = point
        points.fits[count] = mass
        count += points.points[point].support & ~support == 0
        point = int64(points.points[point].older)
        operations += 1
    operations //= 2
    for _ in range(_MOST_TERMS):
        point, weight, count, work = _most_saving(points, count, support, action, least_saving)
        operations += work + len(belief)
        if point == NO_POINT:
            break
        points.terms[cursor].point = point
        points.terms[cursor].weight = weight
        cursor += 1
        support = _subtract(points, belief, point, weight)
    for entry in belief:
        points.remainder[entry.index] = 0.0
    return cursor, operations


@kernel
def _most_saving(
    points: Points, count: int, support: np.uint64, action: int, least_saving: float
) -> tuple[int, float, int, int]:
    """Returns that candidate, how much of it fits, how many candidates remain, and the operations."""
    best = NO_POINT
    best_fit = 0.0
    best_saving = least_saving
    kept = 0
    operations = count
    for place in range(count):
        point = int64(points.candidates[place])
        if points.points[point].support & ~support:
            continue
        fit = points.fits[place]
        saving = points.savings[point, action]
        if fit * saving > best_saving:
            for entry in points.entries[span(points, point)]:
                fit = min(fit, points.remainder[entry.index] / entry.weight)
                operations += 1
                if fit * saving <= best_saving:
                    break
            operations += 2
            if fit * saving > best_saving:
                best = point
                best_fit = fit
                best_saving = fit * saving
        points.candidates[kept] = point
        points.fits[kept] = fit
        kept += fit * saving > least_saving
    return best, best_fit, kept, operations


@kernel
def _subtract(points: Points, belief: np.ndarray, point: int, weight: float) -> np.uint64:
    """Take a multiple of a point from the remainder of this belief, and return the support that is left."""
    for entry in points.entries[span(points, point)]:
        taken = weight * entry.weight
        left = points.remainder[entry.index] - taken
        points.remainder[entry.index] = left if left > _SAME_WEIGHT * taken else 0.0
    support = np.uint64(0)
    for entry in belief:
        support |= np.uint64(points.remainder[entry.index] > 0) << np.uint64(entry.index & 63)
    return support


@kernel
def _apply(points: Points, terms: np.ndarray) -> None:
    """Lower ``by_action`` to what one decomposition gives."""
    actions = len(points.saved)
    for action in range(actions):
        points.saved[action] = 0.0
    for term in terms:
        for action in range(actions):
            points.saved[action] += term.weight * points.savings[term.point, action]
    for action in range(actions):
        points.by_action[action] = min(points.by_action[action], points.at_corners[action] - points.saved[action])


@kernel
def back_up(
    blocks: Blocks, points: Points, discount: float, point: int, action: int, afresh: bool, successors: Successors
) -> tuple[int, int]:
    """Lower one value of a point by a step of lookahead. Returns the number of successors, and the operations.

    It finds new decompositions if ``afresh`` is set or it has none. The successors and their ``bounds`` stay in place.
    """
    belief = points.entries[span(points, point)]
    slots, operations = expand(blocks.tables, belief, action, successors)
    cache = points.caches[point, action]
    if afresh or cache.room == 0:
        cursor = points.totals[0].terms
        for slot in range(slots):
            successor = successors.entries[slot_span(successors, slot)]
            cursor, work = _decompose(blocks, points, successor, successors.probability[slot], slot, cursor)
            points.bounds[slot] = points.by_action[leader_of(points.by_action)]
            operations += work
        _keep_terms(points, cache, cursor)
    else:
        _bound_by_cache(points, successors, slots, cache)
        operations += (successors.start[slots] + cache.length) * (1 + len(points.saved) // 8)
    future = 0.0
    for slot in range(slots):
        future += points.bounds[slot]
    fall = points.values[point, action] - (expectation(belief, blocks.tables.reward, action) + discount * future)
    if fall > 0:
        points.values[point, action] -= fall
        points.savings[point, action] += fall
    return slots, operations + 10


@kernel
def _keep_terms(points: Points, cache: Cache, end: int) -> None:
    """Make the terms from the end of those in use up to ``end`` the cache's own."""
    totals = points.totals[0]
    cache.length = end - totals.terms
    if cache.room > 0 and cache.length <= cache.room:
        for place in range(cache.length):
            points.terms[cache.begin + place] = points.terms[totals.terms + place]
    else:
        cache.begin = totals.terms
        cache.room = cache.length + cache.length // 4 + 1
        totals.terms += cache.room


@kernel
def _bound_by_cache(points: Points, successors: Successors, slots: int, cache: Cache) -> None:
    terms = points.terms[cache.begin : cache.begin + cache.length]
    begin = 0
    for slot in range(slots):
        expectations(successors.entries[slot_span(successors, slot)], points.corners, points.at_corners)
        for action in range(len(points.by_action)):
            points.by_action[action] = points.at_corners[action]
        while begin < len(terms) and terms[begin].decomposition // _MOST_TURNS == slot:
            end = begin + 1
            while end < len(terms) and terms[end].decomposition == terms[begin].decomposition:
                end += 1
            _apply(points, terms[begin:end])
            begin = end
        points.bounds[slot] = points.by_action[leader_of(points.by_action)]


@kernel
def last_decomposition(points: Points, point: int, action: int, slot: int) -> slice:
    """Where the terms lie of the last decomposition that was found for one successor."""
    cache = points.caches[point, action]
    terms = points.terms[cache.begin : cache.begin + cache.length]
    end = 0
    while end < len(terms) and terms[end].decomposition // _MOST_TURNS <= slot:
        end += 1
    begin = end
    if end and terms[end - 1].decomposition // _MOST_TURNS == slot:
        while begin and terms[begin - 1].decomposition == terms[end - 1].decomposition:
            begin -= 1
    return slice(cache.begin + begin, cache.begin + end)


@kernel
def lower_corners(points: Points) -> int:
    """Let each point of one state hand its values to its corner, and renew the savings. Returns the operations."""
    count = points.totals[0].points
    actions = len(points.saved)
    has_fallen = False
    for point in range(count):
        belief = points.entries[span(points, point)]
        if len(belief) == 1:
            for action in range(actions):
                if points.values[point, action] < points.corners[belief[0].index, action]:
                    points.corners[belief[0].index, action] = points.values[point, action]
                    has_fallen = True
    if not has_fallen:
        return count
    for point in range(count):
        expectations(points.entries[span(points, point)], points.corners, points.at_corners)
        for action in range(actions):
            points.values[point, action] = min(points.values[point, action], points.at_corners[action])
            points.savings[point, action] = points.at_corners[action] - points.values[point, action]
    return (count + points.totals[0].entries) * (1 + actions // 8)


@compiled
def lowest_root_point(points: Points) -> tuple[int, float]:
    """The distribution over starts against which the least can be earned, as a point, and its value."""
    best = NO_POINT
    best_value = np.inf
    point = points.newest[ROOT]
    while point != NO_POINT:
        value = points.values[point, leader_of(points.values[point])]
        if value < best_value:
            best = point
            best_value = value
        point = int64(points.points[point].older)
    return best, best_value
