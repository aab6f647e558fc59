"""What plans earn without a horizon. A plan ends by repeating one action, whose values are found by iteration."""

from typing import NamedTuple

import numpy as np

from decisiongym.agents.mepomdp.discounted.first_bounds import repeated_action_values
from decisiongym.agents.mepomdp.discounted.successors import Successors, expand, expectation, new_successors, slot_span
from decisiongym.agents.mepomdp.solvers.beliefs import ENTRY
from decisiongym.agents.mepomdp.solvers.budget import FINISHED, NEEDS_ROOM, PAUSED, SLICE, Budget
from decisiongym.agents.mepomdp.solvers.plans import ACTION, CHILD, NO_PLAN, REST, SYMBOL, Mixture, follow
from decisiongym.core.errors import InputError
from decisiongym.core.jit.kernels import compiled, int64, kernel
from decisiongym.core.lanes import Record, stored
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.tables import Tables

MOST_GRAPH_NUMBERS = 50_000_000
_TOLERANCE = 1e-12  # Of the largest return.
_NO_LINK = 0  # Parcel 0 is never used.


class Parcel(Record):
    """Some discounted probability of arriving at a plan in a state."""

    next: int = stored(np.int32)
    """In the list of its plan, or in that of the free parcels."""
    state: int = stored(np.int32)
    mass: float = stored(np.float64)


class Flow(Record):
    """How far the probability has been pushed."""

    plan: int = stored(np.int64)
    """The plans after it are done."""
    value: float = stored(np.float64)
    free: int = stored(np.int64)
    used: int = stored(np.int64)
    """No parcel from here on has been used."""
    live: int = stored(np.int64)


class Pushing(NamedTuple):
    """What keeps its size while a start belief is pushed through the plans."""

    tables: Tables
    discount: float
    cells: np.ndarray
    repeated: np.ndarray
    """(S, A): the values of the plans that repeat an action."""
    flow: np.ndarray
    heads: np.ndarray
    """By plan: its first parcel."""
    belief: np.ndarray
    successors: Successors


class PolicyGraph(NamedTuple):
    """A mixture's plans as nodes, each with its value in every state."""

    plans: np.ndarray
    """Each node's cell, in rising order."""
    actions: np.ndarray
    children: np.ndarray
    """(nodes, Z): the node after each observation."""
    values: np.ndarray
    """(nodes, S)."""


def _repeated(model: Model, discount: float) -> np.ndarray:
    tolerance = _TOLERANCE * np.abs(model.tables.reward).max() / (1 - discount)
    return np.ascontiguousarray(repeated_action_values(model.tables, discount, tolerance, Budget()))


def values_by_start(model: Model, discount: float, mixture: Mixture) -> np.ndarray:
    """The mixture's expected discounted return from each start.

    A cell refers only to cells before it, so one pass from the last to the first carries all the probability through.
    """
    budget = Budget(memory=np.inf)
    pushing = Pushing(
        tables=model.tables,
        discount=discount,
        cells=mixture.cells,
        repeated=_repeated(model, discount),
        flow=np.zeros(1, Flow.dtype()),
        heads=np.zeros(len(mixture.cells), np.int64),
        belief=np.zeros(len(model.states), ENTRY),
        successors=new_successors(model.tables, len(model.observations), budget),
    )
    starts = model.starts
    rows = [slice(begin, end) for begin, end in zip(starts.indptr, starts.indptr[1:], strict=False)]
    return np.array([_value_of(pushing, mixture, starts.indices[row], starts.data[row], budget) for row in rows])


def _value_of(pushing: Pushing, mixture: Mixture, states: np.ndarray, masses: np.ndarray, budget: Budget) -> float:
    parcels = np.zeros(1 + len(mixture.roots) * len(states), Parcel.dtype())
    for place, (root, probability) in enumerate(zip(mixture.roots, mixture.probabilities, strict=True)):
        own = 1 + place * len(states) + np.arange(len(states))
        parcels["state"][own] = states
        parcels["mass"][own] = probability * masses
        parcels["next"][own] = np.append(pushing.heads[root], own[:-1])
        pushing.heads[root] = own[-1]
    flow = pushing.flow[0]
    flow["plan"] = len(mixture.cells) - 1
    flow["value"] = 0
    flow["free"] = _NO_LINK
    flow["used"] = len(parcels)
    flow["live"] = len(parcels)
    while (status := _push(pushing, parcels)) != FINISHED:
        if status == NEEDS_ROOM:
            parcels = budget.grown(parcels, int(flow["live"]) + len(pushing.successors.entries))
    return float(flow["value"])


@compiled
def _push(pushing: Pushing, parcels: np.ndarray) -> int:
    """Go on for one slice. Returns why it stopped."""
    flow = pushing.flow[0]
    successors = pushing.successors
    operations = 0
    while flow.plan >= 0:
        if flow.live + len(successors.entries) > len(parcels):
            return NEEDS_ROOM
        if operations > SLICE:
            return PAUSED
        plan = flow.plan
        flow.plan -= 1
        if pushing.heads[plan] == _NO_LINK:
            continue
        belief = pushing.belief[: _gather(pushing, parcels, plan)]
        action = int64(pushing.cells[plan, ACTION])
        if pushing.cells[plan, REST] == NO_PLAN:
            flow.value += expectation(belief, pushing.repeated, action)
            continue
        flow.value += expectation(belief, pushing.tables.reward, action)
        slots, work = expand(pushing.tables, belief, action, successors)
        operations += work
        for slot in range(slots):
            child = follow(pushing.cells, plan, successors.symbol[slot])
            _send(pushing, parcels, child, successors.entries[slot_span(successors, slot)])
    return FINISHED


@kernel
def _gather(pushing: Pushing, parcels: np.ndarray, plan: int) -> int:
    """Add up a plan's parcels in ``belief``, and free them. Returns the number of entries."""
    flow = pushing.flow[0]
    totals = pushing.successors.predicted
    length = 0
    while pushing.heads[plan] != _NO_LINK:
        index = pushing.heads[plan]
        parcel = parcels[index]
        if totals[parcel.state] == 0 and parcel.mass > 0:
            pushing.belief[length].index = parcel.state
            length += 1
        totals[parcel.state] += max(parcel.mass, 0.0)
        pushing.heads[plan] = parcel.next
        parcel.next = flow.free
        flow.free = index
        flow.live -= 1
    for entry in pushing.belief[:length]:
        entry.weight = totals[entry.index]
        totals[entry.index] = 0.0
    return length


@kernel
def _send(pushing: Pushing, parcels: np.ndarray, plan: int, belief: np.ndarray) -> None:
    flow = pushing.flow[0]
    for entry in belief:
        index = flow.free
        if index == _NO_LINK:
            index = flow.used
            flow.used += 1
        else:
            flow.free = parcels[index].next
        parcels[index].state = entry.index
        parcels[index].mass = pushing.discount * entry.weight
        parcels[index].next = pushing.heads[plan]
        pushing.heads[plan] = index
        flow.live += 1


def graph_of(model: Model, discount: float, mixture: Mixture) -> PolicyGraph:
    """Write out the mixture's nodes.

    Raises:
        InputError: Their tables would be too large.
    """
    cells = mixture.cells
    actions = len(model.actions)
    plans = np.unique(np.concatenate([np.arange(actions), cells[actions:, CHILD], mixture.roots]))
    numbers = len(plans) * (len(model.states) + len(model.observations))
    if numbers > MOST_GRAPH_NUMBERS:
        raise InputError(
            f"the policy has {len(plans):,} nodes, whose vectors and edges would take {numbers:,} numbers. "
            f"The limit is {MOST_GRAPH_NUMBERS:,}"
        )
    node_of = np.zeros(len(cells), np.int64)
    node_of[plans] = np.arange(len(plans))
    graph = PolicyGraph(
        plans=plans,
        actions=cells[plans, ACTION],
        children=np.full((len(plans), len(model.observations)), NO_PLAN),
        values=np.zeros((len(plans), len(model.states))),
    )
    graph.values[:actions] = _repeated(model, discount).T
    _fill_graph(model.tables, discount, cells, node_of, graph, np.zeros(len(model.states)))
    return graph


@compiled
def _fill_graph(
    tables: Tables, discount: float, cells: np.ndarray, node_of: np.ndarray, graph: PolicyGraph, future: np.ndarray
) -> None:
    states, actions = tables.reward.shape
    for node in range(len(graph.plans)):
        children = graph.children[node]
        cell = graph.plans[node]
        while cells[cell, REST] != NO_PLAN:
            if 0 <= cells[cell, SYMBOL] < len(children) and children[cells[cell, SYMBOL]] == NO_PLAN:
                children[cells[cell, SYMBOL]] = node_of[cells[cell, CHILD]]
            cell = int64(cells[cell, REST])
        for symbol in range(len(children)):
            if children[symbol] == NO_PLAN:
                children[symbol] = cell
        if node < actions:
            continue
        action = graph.actions[node]
        for state in range(states):
            row = action * states + state
            future[state] = 0.0
            for emission in range(tables.emission_start[row], tables.emission_start[row + 1]):
                child = children[tables.emission_symbol[emission]]
                future[state] += tables.emission_probability[emission] * graph.values[child, state]
        for state in range(states):
            row = action * states + state
            total = 0.0
            for transition in range(tables.transition_start[row], tables.transition_start[row + 1]):
                total += tables.transition_probability[transition] * future[tables.transition_state[transition]]
            graph.values[node, state] = tables.reward[state, action] + discount * total
