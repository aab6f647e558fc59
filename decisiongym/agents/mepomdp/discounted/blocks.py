"""Splitting the states into blocks, so that every belief that can occur lies within one.

What the agent always knows, such as a robot's own position, then costs the solver nothing.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, eye_array, kron, vstack
from scipy.sparse.csgraph import breadth_first_order

from decisiongym.agents.mepomdp.solvers.budget import Budget
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import row_of_entries
from decisiongym.envs.common.tabular.tables import Tables

ROOT = 0
"""The block of the entry states. Entry state i stands for start i, before the first action."""

_BYTES_PER_ENTRY = 48  # Of the model's tables: the copy that is kept, and those that make it.
_MOST_PASSES = 50  # Merging that takes longer, as along a corridor, ends in one large block anyway.


class Blocks(NamedTuple):
    """A model whose states are numbered block by block. It has the entry states, and none that cannot be reached."""

    tables: Tables
    first_state: np.ndarray
    """Of each block, and then the number of states."""
    block_of: np.ndarray
    """By state."""
    branch_start: np.ndarray
    """Where the branches of ``block·A + action`` begin. A branch is an observation that some state of it can give."""
    branch_symbol: np.ndarray
    branch_block: np.ndarray
    """The block in which the belief then lies."""


class _Merging(NamedTuple):
    """Disjoint sets of states, and the working space that merges them."""

    parent: np.ndarray
    next_member: np.ndarray
    """Each set's members form a ring."""
    queue: np.ndarray
    """A ring of the sets whose successors may not yet be merged."""
    is_queued: np.ndarray
    members: np.ndarray
    state_seen: np.ndarray
    """The turn in which each state was last reached."""
    symbol_seen: np.ndarray
    symbol_state: np.ndarray
    """The first state that gave each observation in this turn."""


def split_into_blocks(model: Model, budget: Budget) -> Blocks:
    """Merge the states that one block can reach under one action and observation, until nothing changes."""
    budget.reserve(_BYTES_PER_ENTRY * (model.transitions.nnz + model.emissions.nnz))
    starts = len(model.start_names)
    transitions, emissions, rewards = _with_entry_states(model)
    reachable = _reachable(transitions, starts)
    labels = _block_labels(_as_tables(transitions, emissions, rewards), reachable, starts, emissions.shape[1])
    order = reachable[np.lexsort((reachable, labels))]
    rows = (np.arange(len(model.actions))[:, None] * len(rewards) + order).ravel()
    transitions = transitions[rows][:, order]
    emissions = emissions[rows]
    block_of = np.sort(labels)
    first_state = np.searchsorted(block_of, np.arange(block_of[-1] + 2))
    tables = _as_tables(transitions, emissions, rewards[order])
    return Blocks(tables, first_state, block_of, *_branches(transitions, emissions, block_of))


def _with_entry_states(model: Model) -> tuple[csr_array, csr_array, np.ndarray]:
    """The transitions, emissions and expected rewards, with an entry state for each start before the other states."""
    starts, states = model.starts.shape
    actions = len(model.actions)
    from_entries = kron(eye_array(actions), model.starts, format="csr") @ model.transitions
    entry_rows = np.arange(actions * starts).reshape(actions, starts)
    other_rows = entry_rows.size + np.arange(actions * states).reshape(actions, states)
    rows = np.hstack([entry_rows, other_rows]).ravel()
    stacked = vstack([from_entries, model.transitions], format="csr")[rows]
    transitions = csr_array((stacked.data, stacked.indices + starts, stacked.indptr), (len(rows), starts + states))
    never_observed = csr_array((entry_rows.size, len(model.observations)))
    emissions = vstack([never_observed, model.emissions], format="csr")[rows]
    return transitions, emissions, np.vstack([model.starts @ model.tables.reward, model.tables.reward])


def _as_tables(transitions: csr_array, emissions: csr_array, rewards: np.ndarray) -> Tables:
    return Tables(
        transition_start=transitions.indptr.astype(np.int32),
        transition_state=transitions.indices.astype(np.int32),
        transition_probability=transitions.data,
        emission_start=emissions.indptr.astype(np.int32),
        emission_symbol=emissions.indices.astype(np.int32),
        emission_probability=emissions.data,
        reward=np.ascontiguousarray(rewards),
    )


def _reachable(transitions: csr_array, starts: int) -> np.ndarray:
    """The states that some actions can lead to from an entry state, the nearest first."""
    states = transitions.shape[1]
    sources = np.append(row_of_entries(transitions) % states, np.zeros(starts, np.int64))
    targets = np.append(transitions.indices, np.arange(starts))
    graph = csr_array((np.ones(len(sources), bool), (sources, targets)), (states, states))
    return breadth_first_order(graph, 0, return_predecessors=False).astype(np.int64)


def _block_labels(tables: Tables, reachable: np.ndarray, starts: int, symbols: int) -> np.ndarray:
    """The block of each of the reachable states."""
    states = len(tables.reward)
    merging = _Merging(
        parent=np.arange(states),
        next_member=np.arange(states),
        queue=np.resize(reachable, len(reachable) + 1),
        is_queued=np.ones(states, np.bool_),
        members=np.zeros(states, np.int64),
        state_seen=np.zeros(states, np.int64),
        symbol_seen=np.zeros(symbols, np.int64),
        symbol_state=np.zeros(symbols, np.int64),
    )
    merging.parent[:starts] = ROOT
    merging.next_member[:starts] = np.roll(np.arange(starts), 1)
    if not _merge(tables, merging, _MOST_PASSES * len(reachable)):
        return (reachable >= starts).astype(np.int64)
    return np.unique(merging.parent[reachable], return_inverse=True)[1]


@compiled
def _merge(tables: Tables, merging: _Merging, most_visits: int) -> bool:
    """Leave each state's set in ``parent``. Returns False if that needs more visits of states than it may make."""
    states, actions = tables.reward.shape
    ring = len(merging.queue)
    head = 0
    tail = ring - 1
    turn = 0
    visits = 0
    while head != tail:
        leader = merging.queue[head]
        head = (head + 1) % ring
        merging.is_queued[leader] = False
        if merging.parent[leader] != leader:
            continue
        count = _list_members(merging, leader)
        visits += count
        if visits > most_visits:
            return False
        for action in range(actions):
            turn += 1
            for state in merging.members[:count]:
                row = action * states + state
                for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
                    reached = int64(tables.transition_state[transition])
                    if merging.state_seen[reached] != turn:
                        merging.state_seen[reached] = turn
                        tail = _merge_by_symbol(tables, merging, action * states + reached, reached, turn, tail)
    for state in range(states):
        merging.parent[state] = _find(merging.parent, state)
    return True


@kernel
def _list_members(merging: _Merging, leader: int) -> int:
    count = 0
    state = leader
    while count == 0 or state != leader:
        merging.members[count] = state
        count += 1
        state = merging.next_member[state]
    return count


@kernel
def _merge_by_symbol(tables: Tables, merging: _Merging, row: int, state: int, turn: int, tail: int) -> int:
    """Join a state to those of this turn that can give one of its observations. Returns the queue's new tail."""
    for emission in range(tables.emission_start[row], tables.emission_start[row + 1]):
        symbol = tables.emission_symbol[emission]
        if merging.symbol_seen[symbol] != turn:
            merging.symbol_seen[symbol] = turn
            merging.symbol_state[symbol] = state
        leader = _find(merging.parent, merging.symbol_state[symbol])
        other = _find(merging.parent, state)
        if leader == other:
            continue
        merging.parent[other] = leader
        after_leader = merging.next_member[leader]
        merging.next_member[leader] = merging.next_member[other]
        merging.next_member[other] = after_leader
        if not merging.is_queued[leader]:
            merging.is_queued[leader] = True
            merging.queue[tail] = leader
            tail = (tail + 1) % len(merging.queue)
    return tail


@kernel
def _find(parent: np.ndarray, state: int) -> int:
    while parent[state] != state:
        parent[state] = parent[parent[state]]
        state = parent[state]
    return state


def _branches(
    transitions: csr_array, emissions: csr_array, block_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three arrays of ``Blocks`` that list the branches."""
    states = len(block_of)
    actions = transitions.shape[0] // states
    action, state = np.divmod(row_of_entries(transitions), states)
    pairs = (block_of[state] * actions + action, action * states + transitions.indices)
    shape = ((block_of[-1] + 1) * actions, actions * states)
    is_reached = csr_array((np.ones(transitions.nnz, bool), pairs), shape).astype(float)
    can_give = emissions.astype(bool).astype(float)
    counts = is_reached @ can_give
    # All the states of a branch lie in one block, so their mean block is that one. None is the root, which is 0.
    block_sums = is_reached @ can_give.multiply(np.tile(block_of, actions)[:, None]).tocsr()
    counts.sort_indices()
    block_sums.sort_indices()
    blocks = np.rint(block_sums.data / counts.data).astype(np.int64)
    return counts.indptr.astype(np.int64), counts.indices.astype(np.int64), blocks
