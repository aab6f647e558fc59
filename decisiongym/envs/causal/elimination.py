"""Exact interventional distributions, by variable elimination."""

import heapq
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.envs.causal.graph import reachable

MOST_TABLE_ENTRIES = 50_000_000


class Factor(NamedTuple):
    """A table with an axis for each variable in its scope."""

    scope: tuple[str, ...]
    values: np.ndarray


def eliminate(
    parents: Mapping[str, Sequence[str]],
    tables: Mapping[str, np.ndarray],
    target: str,
    free: Sequence[str] = (),
    fixed: Mapping[str, int] | None = None,
) -> np.ndarray:
    """The distribution of a variable under an intervention: P(target | do(free, fixed)).

    Args:
        parents: The parents of each variable of the model.
        tables: The table of each variable of the model.
        target: The variable whose distribution is wanted. It is not one of those that are set.
        free: Variables that are set to each of their states in turn.
        fixed: Variables that are set to one state, given by its index.

    Returns:
        An array with an axis for each free variable, and then the target's.

    Raises:
        InputError: A table on the way would be too large.
    """
    fixed = fixed or {}
    sizes = {name: table.shape[-1] for name, table in tables.items()}
    intervened = {*free, *fixed}
    remaining_parents = {name: causes for name, causes in parents.items() if name not in intervened}
    relevant = reachable([target], remaining_parents) - intervened
    # A variable with one state needs no axis, of which NumPy allows only so many.
    known_states = {name: 0 for name, size in sizes.items() if size == 1} | dict(fixed)
    factors = [
        _restrict(Factor((*parents[name], name), table), known_states)
        for name, table in tables.items()
        if name in relevant
    ]

    kept = (*free, target)
    for name in elimination_order(factors, sizes, kept, target):
        factors = _sum_out(name, factors, sizes)
    return _product(factors, kept, sizes)


def _restrict(factor: Factor, known_states: Mapping[str, int]) -> Factor:
    """The factor without the axes of variables whose state is known."""
    index = tuple(known_states.get(name, slice(None)) for name in factor.scope)
    scope = tuple(name for name in factor.scope if name not in known_states)
    return Factor(scope, np.asarray(factor.values[index]))


def _sum_out(variable: str, factors: Sequence[Factor], sizes: Mapping[str, int]) -> list[Factor]:
    """The factors, with those that mention the variable multiplied together and summed over it."""
    touching = [factor for factor in factors if variable in factor.scope]
    untouched = [factor for factor in factors if variable not in factor.scope]
    scope = tuple(dict.fromkeys(name for factor in touching for name in factor.scope if name != variable))
    values = _product(touching, (variable, *scope), sizes).sum(axis=0)
    return [*untouched, Factor(scope, values)]


def _product(factors: Sequence[Factor], axes: Sequence[str], sizes: Mapping[str, int]) -> np.ndarray:
    product = np.ones([sizes[name] for name in axes])
    for factor in factors:
        product *= aligned(factor, axes, sizes)
    return product


def aligned(factor: Factor, axes: Sequence[str], sizes: Mapping[str, int]) -> np.ndarray:
    """The factor's values with these axes, of which those outside its scope have the length 1."""
    scope, values = factor
    in_order = values.transpose([scope.index(name) for name in axes if name in scope])
    return in_order.reshape([sizes[name] if name in scope else 1 for name in axes])


def elimination_order(
    factors: Sequence[Factor], sizes: Mapping[str, int], kept: Sequence[str], target: str
) -> list[str]:
    """Greedily the variable with the smallest table. The order is planned in full before any table is made."""
    neighbours: dict[str, set[str]] = {}  # Each variable counts among its own.
    for factor in factors:
        for name in factor.scope:
            neighbours.setdefault(name, set()).update(factor.scope)

    def table_size(name: str) -> int:
        return math.prod(sizes[neighbour] for neighbour in neighbours[name])

    order = []
    queue = sorted((table_size(name), name) for name in neighbours if name not in kept)
    while queue:
        entries, name = heapq.heappop(queue)
        if name not in neighbours or entries != table_size(name):
            continue  # It has been eliminated, or queued again with another size.
        if entries > MOST_TABLE_ENTRIES:
            raise InputError(
                f"the exact distribution of {target} needs a table of {entries:,} entries, and the limit is "
                f"{MOST_TABLE_ENTRIES:,}. Choose a variable with fewer ancestors, or sample the environment"
            )
        order.append(name)
        joined = neighbours.pop(name) - {name}
        for neighbour in joined:
            neighbours[neighbour] = (neighbours[neighbour] | joined) - {name}
            if neighbour not in kept:
                heapq.heappush(queue, (table_size(neighbour), neighbour))
    return order
