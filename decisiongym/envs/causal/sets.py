"""The sets of variables that are worth intervening on. Inside, a set of nodes is the bits of an integer."""

import itertools
from collections.abc import Iterable, Iterator

from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.envs.causal.graph import CausalGraph

KINDS = ("ppomis", "joint-territory", "mis", "all")
MOST_SETS = 200_000


def intervention_sets(
    graph: CausalGraph, rewards: Iterable[str], manipulable: Iterable[str] | None = None, kind: str = "ppomis"
) -> set[frozenset[str]]:
    """The sets of one kind. By default every variable but the rewards is manipulable.

    ``ppomis`` are the possibly Pareto-optimal minimal sets, which for one reward are Lee and Bareinboim's POMIS.
    ``joint-territory`` is MO-CBO's rule. In a ``mis``, every member reaches a reward by a path that avoids the others.
    """
    found = set(itertools.islice(each_set(graph, rewards, manipulable, kind), MOST_SETS + 1))
    if len(found) > MOST_SETS:
        raise InputError(f"there are over {MOST_SETS:,} sets of the kind {kind!r}. Make fewer variables manipulable")
    return found


def manipulable_in(graph: CausalGraph, rewards: list[str], manipulable: Iterable[str] | None) -> list[str]:
    """The manipulable variables, checked."""
    if manipulable is None:
        return [node for node in graph.nodes if node not in rewards]
    found = graph.find(manipulable)
    if both := [node for node in found if node in rewards]:
        raise InputError(f"a reward is never set, so it cannot be manipulable: {listed(both)}")
    return found


def each_set(
    graph: CausalGraph, rewards: Iterable[str], manipulable: Iterable[str] | None, kind: str
) -> Iterator[frozenset[str]]:
    """``intervention_sets`` one at a time, so that a caller can stop."""
    if not isinstance(graph, CausalGraph):
        raise InputError(f"expected a CausalGraph, such as model.graph, not {graph!r:.60}")
    if kind not in KINDS:
        raise InputError(unknown_name("kind of set", kind, KINDS))
    if not (targets := graph.find(rewards)):
        raise InputError("there must be at least one reward")
    masks = _Masks(graph, targets, manipulable_in(graph, targets, manipulable))
    sets = masks.subsets(minimal=kind == "mis") if kind in ("mis", "all") else masks.borders(joint=kind != "ppomis")
    return (frozenset(graph.nodes[node] for node in _members(chosen)) for chosen in sets)


def _members(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def _around(mask: int, neighbours: list[int]) -> int:
    found = 0
    for node in _members(mask):
        found |= neighbours[node]
    return found


class _Masks:
    def __init__(self, graph: CausalGraph, rewards: list[str], manipulable: list[str]) -> None:
        index = graph.names.index
        self.rewards = [1 << index(node) for node in rewards]
        self.manipulable = sum(1 << index(node) for node in manipulable)
        self.parents, self.spreads_to = [0] * len(graph.nodes), [0] * len(graph.nodes)
        for cause, effect in graph.directed:
            self.parents[index(effect)] |= 1 << index(cause)
        for one, other in (*graph.directed, *graph.bidirected, *(edge[::-1] for edge in graph.bidirected)):
            self.spreads_to[index(one)] |= 1 << index(other)  # To children and bidirected neighbours.

    def ancestors(self, nodes: int, cut: int) -> int:
        """With the nodes themselves, once every arrow into ``cut`` is gone."""
        found = fresh = nodes
        while fresh:
            fresh = _around(fresh & ~cut, self.parents) & ~found
            found |= fresh
        return found

    def territory(self, chosen: int, joint: bool) -> tuple[int, int]:
        """The union of the territories with ``chosen`` set, and its border.

        A reward's territory takes in its ancestors outside ``chosen`` that are children or bidirected neighbours of
        a member, and any parent of a member that is not manipulable or lies in some territory.
        """
        territories = [sum(self.rewards)] if joint else list(self.rewards)
        open_to = [self.ancestors(own, chosen) & ~chosen for own in territories]
        fresh, parents, union = list(territories), [0] * len(territories), sum(self.rewards)
        while any(fresh):
            for index, added in enumerate(fresh):
                parents[index] |= _around(added, self.parents)
                fresh[index] = _around(added, self.spreads_to) & open_to[index] | parents[index] & ~self.manipulable
                union |= fresh[index]
            for index, own in enumerate(territories):
                fresh[index] = (fresh[index] | parents[index] & union) & ~own
                territories[index] |= fresh[index]
        return union, _around(union, self.parents) & ~union

    def borders(self, joint: bool) -> Iterator[int]:
        """The sets that are their own border. Each is one step from another, so no subset is walked in vain."""
        stack = [self.territory(0, joint)[1]]
        seen = set(stack)
        while stack:
            chosen = stack.pop()
            union, border = self.territory(chosen, joint)
            if border == chosen:
                yield chosen
            for node in _members(union & self.manipulable):
                if (other := self.territory(chosen | 1 << node, joint)[1]) not in seen:
                    seen.add(other)
                    stack.append(other)

    def subsets(self, minimal: bool) -> Iterator[int]:
        """All of them, or the minimal ones. A subset of a minimal set is minimal, so failures need no extending."""
        stack, rewards = [0], sum(self.rewards)
        while stack:
            yield (chosen := stack.pop())
            candidates = self.manipulable & (self.ancestors(rewards, chosen) if minimal else -1)
            for node in _members(candidates >> chosen.bit_length() << chosen.bit_length()):
                larger = chosen | 1 << node
                if not minimal or not larger & ~self.ancestors(rewards, larger):
                    stack.append(larger)
