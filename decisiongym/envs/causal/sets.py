"""The sets of variables that are worth intervening on. docs/causal-models.md states the rules."""

import itertools
from collections.abc import Collection, Iterable, Iterator

from decisiongym.core.errors import InputError, listed, unknown_name
from decisiongym.envs.causal.graph import CausalGraph

KINDS = ("ppomis", "joint-territory", "mis", "all")
MOST_SETS = 200_000

Mask = int
"""A set of nodes, in which bit i stands for the graph's node i."""


def intervention_sets(
    graph: CausalGraph, rewards: Iterable[str], manipulable: Iterable[str] | None = None, kind: str = "ppomis"
) -> set[frozenset[str]]:
    """Find the sets of variables that are worth intervening on.

    Args:
        graph: The graph over the observed variables, such as ``model.graph``.
        rewards: The reward variables, which are never set.
        manipulable: The variables that may be set. None: all but the rewards.
        kind: ``ppomis`` are the possibly Pareto-optimal minimal sets, which for one reward are Lee and Bareinboim's
            POMIS. ``joint-territory`` is MO-CBO's rule. In a ``mis``, every member reaches a reward by a path that
            avoids the others. ``all`` is every subset of the manipulable variables.

    Returns:
        The sets of that kind. The empty set stands for observing.

    Raises:
        InputError: A name or the kind is unknown, there is no reward, a reward is manipulable, or there are over
            200,000 sets.
    """
    sets = set(itertools.islice(each_set(graph, rewards, manipulable, kind), MOST_SETS + 1))
    if len(sets) > MOST_SETS:
        raise InputError(f"there are over {MOST_SETS:,} sets of the kind {kind!r}. Make fewer variables manipulable")
    return sets


def manipulable_in(graph: CausalGraph, rewards: Collection[str], manipulable: Iterable[str] | None) -> list[str]:
    """The manipulable variables, checked. With None, all but the rewards."""
    if manipulable is None:
        return [node for node in graph.nodes if node not in rewards]
    nodes = graph.find(manipulable)
    also_rewards = [node for node in nodes if node in rewards]
    if also_rewards:
        raise InputError(f"a reward is never set, so it cannot be manipulable: {listed(also_rewards)}")
    return nodes


def each_set(
    graph: CausalGraph, rewards: Iterable[str], manipulable: Iterable[str] | None, kind: str
) -> Iterator[frozenset[str]]:
    """``intervention_sets`` one at a time, so that a caller can stop."""
    if not isinstance(graph, CausalGraph):
        raise InputError(f"expected a CausalGraph, such as model.graph, not {graph!r:.60}")
    if kind not in KINDS:
        raise InputError(unknown_name("kind of set", kind, KINDS))
    reward_nodes = graph.find(rewards)
    if not reward_nodes:
        raise InputError("there must be at least one reward")

    search = _SetSearch(graph, reward_nodes, manipulable_in(graph, reward_nodes, manipulable))
    if kind in ("mis", "all"):
        masks = search.subsets(minimal=kind == "mis")
    else:
        masks = search.borders(joint=kind == "joint-territory")
    return (frozenset(graph.nodes[node] for node in _members(mask)) for mask in masks)


def _members(nodes: Mask) -> Iterator[int]:
    """The indices of the nodes, from the lowest."""
    while nodes:
        lowest_bit = nodes & -nodes
        yield lowest_bit.bit_length() - 1
        nodes ^= lowest_bit


def _neighbours(nodes: Mask, neighbours_by_node: list[Mask]) -> Mask:
    """The union of the nodes' neighbours."""
    union = 0
    for node in _members(nodes):
        union |= neighbours_by_node[node]
    return union


class _SetSearch:
    """A graph with its rewards and manipulable variables, all as masks."""

    def __init__(self, graph: CausalGraph, rewards: list[str], manipulable: list[str]) -> None:
        index = graph.names.index
        self.each_reward: list[Mask] = [1 << index(node) for node in rewards]
        self.rewards: Mask = sum(self.each_reward)
        self.manipulable: Mask = sum(1 << index(node) for node in manipulable)
        self.parents: list[Mask] = [0] * len(graph.nodes)
        self.spreads_to: list[Mask] = [0] * len(graph.nodes)
        """Each node's children and bidirected neighbours, to which a territory spreads."""
        for cause, effect in graph.directed:
            self.parents[index(effect)] |= 1 << index(cause)
            self.spreads_to[index(cause)] |= 1 << index(effect)
        for first, second in graph.bidirected:
            self.spreads_to[index(first)] |= 1 << index(second)
            self.spreads_to[index(second)] |= 1 << index(first)

    def ancestors(self, nodes: Mask, intervened: Mask) -> Mask:
        """The nodes and their ancestors, once every arrow into the intervened ones is gone."""
        reached = nodes
        new = nodes
        while new:
            new = _neighbours(new & ~intervened, self.parents) & ~reached
            reached |= new
        return reached

    def territory(self, intervened: Mask, joint: bool) -> Mask:
        """The union of the rewards' territories under an intervention. If ``joint``, all rewards share one.

        A reward's territory takes in its ancestors outside ``intervened`` that are children or bidirected neighbours
        of a member, and any parent of a member that is not manipulable or lies in some territory.
        """
        territories = [self.rewards] if joint else list(self.each_reward)
        open_ancestors = [self.ancestors(rewards, intervened) & ~intervened for rewards in territories]
        parents = [0] * len(territories)
        added = list(territories)
        union = self.rewards
        while any(added):
            for index in range(len(territories)):
                parents[index] |= _neighbours(added[index], self.parents)
                spread = _neighbours(added[index], self.spreads_to) & open_ancestors[index]
                added[index] = spread | (parents[index] & ~self.manipulable)
                union |= added[index]
            for index in range(len(territories)):
                added[index] |= parents[index] & union
                added[index] &= ~territories[index]
                territories[index] |= added[index]
        return union

    def border(self, territory: Mask) -> Mask:
        """The parents of a territory that lie outside it."""
        return _neighbours(territory, self.parents) & ~territory

    def borders(self, joint: bool) -> Iterator[Mask]:
        """The sets that are their own border. Each is one step from another, so no subset is walked in vain."""
        stack = [self.border(self.territory(0, joint))]
        visited = set(stack)
        while stack:
            intervened = stack.pop()
            territory = self.territory(intervened, joint)
            if self.border(territory) == intervened:
                yield intervened
            for node in _members(territory & self.manipulable):
                successor = self.border(self.territory(intervened | (1 << node), joint))
                if successor not in visited:
                    visited.add(successor)
                    stack.append(successor)

    def subsets(self, minimal: bool) -> Iterator[Mask]:
        """All subsets of the manipulable nodes, or the minimal ones.

        A subset of a minimal set is minimal, so a set that is not needs no extending.
        """
        stack = [0]
        while stack:
            intervened = stack.pop()
            yield intervened
            # Adding only nodes after its last member reaches each set once.
            up_to_last_member = (1 << intervened.bit_length()) - 1
            candidates = self.manipulable & ~up_to_last_member
            if minimal:
                candidates &= self.ancestors(self.rewards, intervened)
            for node in _members(candidates):
                larger = intervened | (1 << node)
                if not minimal or self._is_minimal(larger):
                    stack.append(larger)

    def _is_minimal(self, intervened: Mask) -> bool:
        """Whether every member reaches a reward by a path that avoids the others."""
        return not intervened & ~self.ancestors(self.rewards, intervened)
