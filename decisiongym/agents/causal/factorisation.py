"""Which conditional distributions of the observed variables stay the same from one intervention to another.

Under an intervention, the variables that are not set fall into confounded components, which bidirected edges join.
By Tian and Pearl's factorisation, take a variable V and those before it in a causal order, and let C be V's component
among them. Then V depends on all of them only through the rest of C and C's parents, and this conditional distribution
is the same under every intervention that leaves V the same C. Without hidden causes, it is V's own table.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from decisiongym.envs.causal.graph import CausalGraph, reachable


class Conditional(NamedTuple):
    """The distribution of a variable, given its context."""

    variable: str
    component: tuple[str, ...]
    """The earlier members of its confounded component."""
    context: tuple[str, ...]
    """Those, their parents and its own parents."""


class Factorisation(NamedTuple):
    """The conditionals that an agent learns. The lists by set hold indices into them."""

    conditionals: list[Conditional]
    needed: list[list[int]]
    """For each intervention set, those whose product gives the rewards' distribution, causes before effects."""
    sampled: list[list[int]]
    """For each intervention set, those of which a round is a sample."""


def factorise(graph: CausalGraph, rewards: Collection[str], sets: Sequence[Collection[str]]) -> Factorisation:
    """Find the conditionals that give the rewards' means under each of these intervention sets."""
    all_ancestors = reachable(rewards, graph.parents)
    index_of: dict[Conditional, int] = {}
    needed = []
    for members in sets:
        uncut_parents = {name: parents for name, parents in graph.parents.items() if name not in members}
        conditionals = _conditionals(graph, reachable(rewards, uncut_parents).difference(members))
        needed.append([index_of.setdefault(conditional, len(index_of)) for conditional in conditionals])

    sampled = []
    for members, own in zip(sets, needed, strict=True):
        # A round also shows the variables that it cuts off from the rewards, which other arms need.
        conditionals = _conditionals(graph, all_ancestors.difference(members))
        shared = [index_of[conditional] for conditional in conditionals if conditional in index_of]
        sampled.append(sorted({*own, *shared}))
    return Factorisation(list(index_of), needed, sampled)


def _conditionals(graph: CausalGraph, free: Collection[str]) -> list[Conditional]:
    """The factors of the joint distribution of ``free``, whose parents are all either among them or set."""
    confounded_with: dict[str, list[str]] = {name: [] for name in graph.nodes}
    for first, second in graph.bidirected:
        confounded_with[first].append(second)
        confounded_with[second].append(first)

    def in_order(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(names, key=graph.names.index))

    component_of: dict[str, set[str]] = {}  # Among the variables that have been passed.
    conditionals = []
    for variable in graph.order:
        if variable not in free:
            continue
        earlier = {member for other in confounded_with[variable] for member in component_of.get(other, ())}
        component = earlier | {variable}
        component_of |= dict.fromkeys(component, component)
        parents = {parent for member in component for parent in graph.parents[member]}
        conditionals.append(Conditional(variable, in_order(earlier), in_order(earlier | parents)))
    return conditionals
