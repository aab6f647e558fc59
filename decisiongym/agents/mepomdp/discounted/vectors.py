"""The lower bound: α-vectors, each over one block, and each with a plan that earns it from every state there.

Pruning drops vectors, but never a plan that another one leads to. So the plans keep what their vectors promise.
"""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.discounted.blocks import Blocks
from decisiongym.agents.mepomdp.discounted.successors import (
    Successors,
    expand,
    expectation,
    expectations,
    leader_of,
    slot_span,
)
from decisiongym.agents.mepomdp.solvers import plans
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import int64, kernel
from decisiongym.core.lanes import Record, stored

NO_BLOCK = -1
_NO_VECTOR = -1
_SPARE_VECTORS = 2  # In a new shelf.
_FEWEST_TO_PRUNE = 24
_SCORES_PER_OPERATION = 24  # Single precision, many at a time.


class Shelf(Record):
    """Where one block's vectors lie. A full shelf moves to the end of the arrays, at twice its size."""

    first: int = stored(np.int64)
    """In the arrays with an item for each vector."""
    offset: int = stored(np.int64)
    """In those with an item for each vector and state."""
    capacity: int = stored(np.int64)
    count: int = stored(np.int64)
    prune_at: int = stored(np.int64)


class Totals(Record):
    """What is in use, and what the next step may need."""

    vectors: int = stored(np.int64)
    numbers: int = stored(np.int64)
    cells: int = stored(np.int64)
    most_capacity: int = stored(np.int64)
    """Of any shelf."""
    most_numbers: int = stored(np.int64)
    most_branches: int = stored(np.int64)
    """Of any block and action."""
    pruning: int = stored(np.int64)
    """The block that is being pruned, or ``NO_BLOCK``."""
    pruning_cursor: int = stored(np.int64)
    unit: float = stored(np.float64)
    """What the table's values are divided by, so that any fits in single precision."""
    negligible: float = stored(np.float64)
    """A state with a smaller probability has no say in which vector is chosen."""
    needs_double_precision: bool = stored(np.bool_)
    least_gain: float = stored(np.float64)
    """By which a new vector must beat the others at its belief."""


class Vectors(NamedTuple):
    """The vectors of all blocks. Within a block a vector is known by its place on the shelf."""

    totals: np.ndarray
    shelves: np.ndarray
    values: np.ndarray
    """Vector by vector."""
    table: np.ndarray
    """The same in single precision, state by state, to score all of a block's vectors at once."""
    beliefs: np.ndarray
    """The belief at which each was made, laid out like ``values``."""
    plan: np.ndarray
    """Each vector's cell, and 0 in a place that holds none."""
    is_used: np.ndarray
    """Whether it was the best at some belief since its block was last pruned."""
    cells: np.ndarray
    last_choice: np.ndarray
    """By branch: the vector that it last took. It serves where the observation is impossible at a backup's belief."""
    # Working space.
    scores: np.ndarray
    optimistic: np.ndarray
    """By action."""
    tried: np.ndarray
    """By observation: the vector that follows it, for the action in hand."""
    chosen: np.ndarray
    """The same for the best action so far."""
    chosen_symbols: np.ndarray
    continuation: np.ndarray
    """By observation: where the values of the vector that follows it would begin, if its block began at state 0."""
    future: np.ndarray
    """By state: its value after the action. NaN between backups."""
    own_belief: np.ndarray


def new_vectors(blocks: Blocks, symbols: int, repeated_action_values: np.ndarray, budget: Budget) -> Vectors:
    """In each block, one vector for each plan that repeats an action."""
    states, actions = repeated_action_values.shape
    sizes = np.diff(blocks.first_state)
    capacity = actions + _SPARE_VECTORS
    shelves = budget.zeros(len(sizes), Shelf.dtype())
    shelves["first"] = capacity * np.arange(len(sizes))
    shelves["offset"] = capacity * blocks.first_state[:-1]
    shelves["capacity"] = capacity
    shelves["count"] = actions
    shelves["prune_at"] = actions + _FEWEST_TO_PRUNE
    totals = np.zeros(1, Totals.dtype())
    totals["vectors"] = capacity * len(sizes)
    totals["numbers"] = capacity * states
    totals["cells"] = actions
    totals["most_capacity"] = capacity
    totals["most_numbers"] = capacity * sizes.max()
    totals["most_branches"] = np.diff(blocks.branch_start).max()
    totals["pruning"] = NO_BLOCK
    totals["unit"] = np.abs(repeated_action_values).max() + np.abs(blocks.tables.reward).max() or 1.0
    vectors = Vectors(
        totals=totals,
        shelves=shelves,
        values=budget.zeros(capacity * states),
        table=budget.zeros(capacity * states, np.float32),
        beliefs=budget.zeros(capacity * states, np.float32),
        plan=budget.zeros(capacity * len(sizes), np.int32),
        is_used=budget.zeros(capacity * len(sizes), np.bool_),
        cells=plans.constant_plans(actions),
        last_choice=budget.zeros(len(blocks.branch_symbol), np.int64),
        scores=budget.zeros(capacity, np.float32),
        optimistic=np.zeros(actions),
        tried=np.zeros(symbols, np.int64),
        chosen=np.full(symbols, _NO_VECTOR),
        chosen_symbols=np.zeros(symbols, np.int64),
        continuation=np.zeros(symbols, np.int64),
        future=np.full(states, np.nan),
        own_belief=budget.zeros(int(sizes.max()), ENTRY),
    )
    block = blocks.block_of
    places = shelves["offset"][block] + np.arange(states) - blocks.first_state[block]
    vectors.values[places[:, None] + sizes[block, None] * np.arange(actions)] = repeated_action_values
    vectors.table.reshape(states, capacity)[:, :actions] = repeated_action_values / totals["unit"]
    vectors.plan.reshape(-1, capacity)[:, :actions] = np.arange(actions)
    return vectors


@kernel
def has_room(vectors: Vectors) -> bool:
    """Whether one more vector fits, even if the largest shelf must move for it."""
    totals = vectors.totals[0]
    return (
        totals.vectors + 2 * totals.most_capacity <= len(vectors.plan)
        and totals.numbers + 2 * totals.most_numbers <= len(vectors.values)
        and 2 * totals.most_capacity <= len(vectors.scores)
        and totals.cells + totals.most_branches <= len(vectors.cells)
    )


def with_room(vectors: Vectors, budget: Budget) -> Vectors:
    """The same vectors in arrays for which ``has_room`` holds, apart from the cells."""
    totals = vectors.totals[0]
    count = int(totals["vectors"] + 2 * totals["most_capacity"])
    numbers = int(totals["numbers"] + 2 * totals["most_numbers"])
    # Arrays of one kind must end with one length, though near the memory limit ``grown`` takes only what fits.
    values = budget.grown(vectors.values, numbers)
    plan = budget.grown(vectors.plan, count)
    return vectors._replace(
        values=values,
        table=budget.grown_to(vectors.table, len(values)),
        beliefs=budget.grown_to(vectors.beliefs, len(values)),
        plan=plan,
        is_used=budget.grown_to(vectors.is_used, len(plan)),
        scores=budget.grown(vectors.scores, 2 * int(totals["most_capacity"])),
    )


@kernel
def best_vector(blocks: Blocks, vectors: Vectors, belief: np.ndarray, mass: float) -> tuple[int, float, int]:
    """A vector that is best, or nearly, at a belief of this total mass. Returns it, its value, and the operations."""
    block = blocks.block_of[belief[0].index]
    shelf = vectors.shelves[block]
    first_state = blocks.first_state[block]
    size = blocks.first_state[block + 1] - first_state
    if vectors.totals[0].needs_double_precision:
        best = 0
        best_value = -np.inf
        for vector in range(shelf.count):
            value = _value_at(vectors.values, shelf.offset + vector * size - first_state, belief)
            if value >= best_value:
                best = vector
                best_value = value
        operations = shelf.count * (1 + len(belief)) // 3
    else:
        best, operations = _best_in_table(vectors, shelf, first_state, belief, mass)
        best_value = _value_at(vectors.values, shelf.offset + best * size - first_state, belief)
    vectors.is_used[shelf.first + best] = True
    return best, best_value, operations + len(belief)


@kernel
def _value_at(values: np.ndarray, origin: int, belief: np.ndarray) -> float:
    total = 0.0
    for entry in belief:
        total += entry.weight * values[origin + entry.index]
    return total


@kernel
def _best_in_table(
    vectors: Vectors, shelf: Shelf, first_state: int, belief: np.ndarray, mass: float
) -> tuple[int, int]:
    count = shelf.count
    scores = vectors.scores[:count]
    for vector in range(count):
        scores[vector] = 0
    least_weight = mass * min(vectors.totals[0].negligible, 0.1 / len(belief))
    rows = 0
    for entry in belief:
        if entry.weight >= least_weight:
            weight = np.float32(entry.weight / mass)
            begin = shelf.offset + (entry.index - first_state) * shelf.capacity
            row = vectors.table[begin : begin + count]
            for vector in range(count):
                scores[vector] += weight * row[vector]
            rows += 1
    best = 0
    best_score = scores[0]
    for vector in range(1, count):
        if scores[vector] >= best_score:  # Among equals, the newest.
            best = vector
            best_score = scores[vector]
    return best, count // 4 + rows * (2 + count // _SCORES_PER_OPERATION)


@kernel
def action_of(vectors: Vectors, block: int, vector: int) -> int:
    """What a vector's plan does first."""
    return int64(vectors.cells[vectors.plan[vectors.shelves[block].first + vector], plans.ACTION])


@kernel
def back_up(
    blocks: Blocks, vectors: Vectors, corners: np.ndarray, discount: float, belief: np.ndarray, successors: Successors
) -> int:
    """Add the best plan of one more step at a belief, if it gains. Returns the operations.

    Actions are tried in the order of their upper bounds, by ``corners``, and only while that could win.
    """
    _, best_value, operations = best_vector(blocks, vectors, belief, 1.0)
    best_value += vectors.totals[0].least_gain
    expectations(belief, corners, vectors.optimistic)
    best_action = -1
    branches = 0
    while True:
        action = leader_of(vectors.optimistic)
        if vectors.optimistic[action] <= best_value:
            break
        vectors.optimistic[action] = -np.inf
        slots, work = expand(blocks.tables, belief, action, successors)
        operations += work + len(vectors.optimistic)
        future = 0.0
        for slot in range(slots):
            successor = successors.entries[slot_span(successors, slot)]
            vector, value, work = best_vector(blocks, vectors, successor, successors.probability[slot])
            vectors.tried[slot] = vector
            future += value
            operations += work
        value = expectation(belief, blocks.tables.reward, action) + discount * future
        if value > best_value:
            best_value = value
            best_action = action
            _forget_choices(vectors, branches)
            branches = slots
            for slot in range(slots):
                vectors.chosen_symbols[slot] = successors.symbol[slot]
                vectors.chosen[successors.symbol[slot]] = vectors.tried[slot]
    if best_action >= 0:
        operations += _add_vector(blocks, vectors, discount, belief, best_action)
        _forget_choices(vectors, branches)
    return operations


@kernel
def _forget_choices(vectors: Vectors, count: int) -> None:
    for symbol in vectors.chosen_symbols[:count]:
        vectors.chosen[symbol] = _NO_VECTOR


@kernel
def _add_vector(blocks: Blocks, vectors: Vectors, discount: float, belief: np.ndarray, action: int) -> int:
    """Add the plan that takes this action and then the ``chosen`` vectors' plans. Returns the operations."""
    block = blocks.block_of[belief[0].index]
    first_state = blocks.first_state[block]
    size = blocks.first_state[block + 1] - first_state
    shelf = vectors.shelves[block]
    if shelf.count == shelf.capacity:
        _move_shelf(vectors, shelf, size)
    totals = vectors.totals[0]
    vectors.plan[shelf.first + shelf.count] = _write_plan(blocks, vectors, block, action)
    vectors.is_used[shelf.first + shelf.count] = False
    begin = shelf.offset + shelf.count * size
    operations = _write_values(blocks, vectors, discount, action, first_state, vectors.values[begin : begin + size])
    for place in range(size):
        vectors.table[shelf.offset + place * shelf.capacity + shelf.count] = vectors.values[begin + place] / totals.unit
        vectors.beliefs[begin + place] = 0
    for entry in belief:
        vectors.beliefs[begin + entry.index - first_state] = entry.weight
    shelf.count += 1
    if shelf.count >= shelf.prune_at:
        totals.pruning = block
        totals.pruning_cursor = 0
    return operations + 3 * size


@kernel
def _write_plan(blocks: Blocks, vectors: Vectors, block: int, action: int) -> int:
    """Write a cell for each branch, note its vector in ``continuation``, and return the plan."""
    totals = vectors.totals[0]
    plan = action
    row = block * len(vectors.optimistic) + action
    for branch in range(blocks.branch_start[row], blocks.branch_start[row + 1]):
        symbol = blocks.branch_symbol[branch]
        child_block = blocks.branch_block[branch]
        shelf = vectors.shelves[child_block]
        vector = vectors.chosen[symbol]
        if vector == _NO_VECTOR:
            vector = min(vectors.last_choice[branch], shelf.count - 1)
        vectors.last_choice[branch] = vector
        first_state = blocks.first_state[child_block]
        size = blocks.first_state[child_block + 1] - first_state
        vectors.continuation[symbol] = shelf.offset + vector * size - first_state
        plans.write_cell(vectors.cells, totals.cells, symbol, vectors.plan[shelf.first + vector], plan)
        plan = totals.cells
        totals.cells += 1
    return plan


@kernel
def _write_values(
    blocks: Blocks, vectors: Vectors, discount: float, action: int, first_state: int, out: np.ndarray
) -> int:
    """α(s) = R(s, a) + γ·Σₛ′ T(s′ | s, a)·Σₒ O(o | a, s′)·αₒ(s′). Returns the operations."""
    tables = blocks.tables
    first_row = action * len(tables.reward)
    operations = 0
    for place in range(len(out)):
        row = first_row + first_state + place
        total = 0.0
        for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
            state = tables.transition_state[transition]
            if np.isnan(vectors.future[state]):
                future = 0.0
                next_row = first_row + state
                for emission in range(tables.emission_start[next_row], tables.emission_start[next_row + 1]):
                    origin = vectors.continuation[tables.emission_symbol[emission]]
                    future += tables.emission_probability[emission] * vectors.values[origin + state]
                    operations += 1
                vectors.future[state] = future
            total += tables.transition_probability[transition] * vectors.future[state]
        out[place] = tables.reward[first_state + place, action] + discount * total
    begin = tables.transition_start[first_row + first_state]
    end = tables.transition_start[first_row + first_state + len(out)]
    for transition in range(begin, end):
        vectors.future[tables.transition_state[transition]] = np.nan
    return operations + end - begin


@kernel
def _move_shelf(vectors: Vectors, shelf: Shelf, size: int) -> None:
    totals = vectors.totals[0]
    capacity = 2 * shelf.capacity
    for vector in range(shelf.count):
        vectors.plan[totals.vectors + vector] = vectors.plan[shelf.first + vector]
        vectors.plan[shelf.first + vector] = 0
        vectors.is_used[totals.vectors + vector] = vectors.is_used[shelf.first + vector]
    for item in range(shelf.count * size):
        vectors.values[totals.numbers + item] = vectors.values[shelf.offset + item]
        vectors.beliefs[totals.numbers + item] = vectors.beliefs[shelf.offset + item]
    for place in range(size):
        for vector in range(shelf.count):
            score = vectors.table[shelf.offset + place * shelf.capacity + vector]
            vectors.table[totals.numbers + place * capacity + vector] = score
    shelf.first = totals.vectors
    shelf.offset = totals.numbers
    shelf.capacity = capacity
    totals.vectors += capacity
    totals.numbers += capacity * size
    totals.most_capacity = max(totals.most_capacity, capacity)
    totals.most_numbers = max(totals.most_numbers, capacity * size)


@kernel
def prune_step(blocks: Blocks, vectors: Vectors) -> int:
    """Mark the best vector at one more vector's own belief, or at the end drop the unmarked. Returns the operations."""
    totals = vectors.totals[0]
    shelf = vectors.shelves[totals.pruning]
    first_state = blocks.first_state[totals.pruning]
    size = blocks.first_state[totals.pruning + 1] - first_state
    if totals.pruning_cursor == shelf.count:
        _drop_unused(vectors, shelf, size)
        totals.pruning = NO_BLOCK
        return shelf.count * size
    begin = shelf.offset + totals.pruning_cursor * size
    length = 0
    for place in range(size):
        if vectors.beliefs[begin + place] > 0:
            vectors.own_belief[length].index = first_state + place
            vectors.own_belief[length].weight = vectors.beliefs[begin + place]
            length += 1
    totals.pruning_cursor += 1
    if length == 0:  # A plan that repeats an action was made at no belief.
        return size
    return size + best_vector(blocks, vectors, vectors.own_belief[:length], 1.0)[2]


@kernel
def _drop_unused(vectors: Vectors, shelf: Shelf, size: int) -> None:
    is_used = vectors.is_used[shelf.first : shelf.first + shelf.count]
    for place in range(size):
        row = shelf.offset + place * shelf.capacity
        kept = 0
        for vector in range(shelf.count):
            vectors.table[row + kept] = vectors.table[row + vector]
            kept += is_used[vector]
    kept = 0
    for vector in range(shelf.count):
        plan = vectors.plan[shelf.first + vector]
        vectors.plan[shelf.first + vector] = 0
        if is_used[vector]:
            is_used[vector] = False
            vectors.plan[shelf.first + kept] = plan
            source = shelf.offset + vector * size
            target = shelf.offset + kept * size
            for place in range(size):
                vectors.values[target + place] = vectors.values[source + place]
                vectors.beliefs[target + place] = vectors.beliefs[source + place]
            kept += 1
    shelf.count = kept
    shelf.prune_at = kept + max(kept // 2, _FEWEST_TO_PRUNE)
