"""Exact interventional distributions, by variable elimination."""

import heapq
import math
from collections.abc import Mapping, Sequence

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.envs.causal.graph import reached

MOST_TABLE_ENTRIES = 50_000_000

Factor = tuple[tuple[str, ...], np.ndarray]


def eliminate(
    parents: Mapping[str, Sequence[str]],
    tables: Mapping[str, np.ndarray],
    target: str,
    free: Sequence[str] = (),
    fixed: Mapping[str, int] | None = None,
) -> np.ndarray:
    """P(target | do(free, fixed)), with an axis for each free variable and then the target's."""
    sizes = {name: table.shape[-1] for name, table in tables.items()}
    cut = {*free, *(fixed or {})}
    pinned = {name: 0 for name, size in sizes.items() if size == 1} | dict(fixed or {})
    relevant = reached([target], {name: own for name, own in parents.items() if name not in cut}) - cut
    factors: list[Factor] = []
    for name in (name for name in tables if name in relevant):
        scope = (*parents[name], name)
        values = tables[name][tuple(pinned.get(one, slice(None)) for one in scope)]
        factors.append((tuple(one for one in scope if one not in pinned), np.asarray(values)))
    kept = (*free, target)
    for name in _elimination_order([scope for scope, _ in factors], sizes, kept, target):
        touching = [factor for factor in factors if name in factor[0]]
        factors = [factor for factor in factors if name not in factor[0]]
        rest = tuple(dict.fromkeys(one for scope, _ in touching for one in scope if one != name))
        factors.append((rest, _product(touching, (name, *rest), sizes).sum(axis=0)))
    return _product(factors, kept, sizes)


def _product(factors: Sequence[Factor], axes: Sequence[str], sizes: Mapping[str, int]) -> np.ndarray:
    product = np.ones([sizes[name] for name in axes])
    for scope, values in factors:
        aligned = values.transpose([scope.index(name) for name in axes if name in scope])
        product *= aligned.reshape([sizes[name] if name in scope else 1 for name in axes])
    return product


def _elimination_order(
    scopes: Sequence[Sequence[str]], sizes: Mapping[str, int], kept: Sequence[str], target: str
) -> list[str]:
    """Greedily the variable with the smallest table. It is planned in full before any table is made."""
    neighbours: dict[str, set[str]] = {}
    for scope in scopes:
        for name in scope:
            neighbours.setdefault(name, set()).update(scope)

    def cost(name: str) -> int:
        return math.prod(sizes[one] for one in neighbours[name])

    order, queue = [], sorted((cost(name), name) for name in neighbours if name not in kept)
    while queue:
        entries, name = heapq.heappop(queue)
        if name not in neighbours or entries != cost(name):
            continue
        if entries > MOST_TABLE_ENTRIES:
            raise InputError(
                f"the exact distribution of {target} needs a table of {entries:,} entries, and the limit is "
                f"{MOST_TABLE_ENTRIES:,}. Choose a variable with fewer ancestors, or sample the environment"
            )
        order.append(name)
        others = neighbours.pop(name) - {name}
        for other in others:
            neighbours[other] = (neighbours[other] | others) - {name}
            if other not in kept:
                heapq.heappush(queue, (cost(other), other))
    return order
