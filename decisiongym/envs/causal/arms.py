"""A causal bandit's arms: a family of intervention sets at all their values, or arms that were picked by hand."""

import itertools
import math
from collections.abc import Collection, Mapping, Sequence

from decisiongym.core.errors import InputError, listed
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.sets import each_set
from decisiongym.envs.causal.structure import StructuralModel, Value
from decisiongym.envs.common.bandit import MOST_ARMS

Arm = dict[str, Value]
"""The variables that an arm sets, each with its value."""
Values = dict[str, tuple[Value, ...]]
"""What each variable may be set to."""


def parse_values(model: StructuralModel, given: Mapping[str, Sequence[Value]] | None) -> Values:
    """The option ``values``, as the model spells its variables and their values."""
    values = {}
    for name, choices in model.by_variable({} if given is None else given).items():
        if isinstance(choices, str | Mapping) or not isinstance(choices, Collection) or not len(choices):
            raise InputError(f"values: {name} needs a list of one value or more, not {choices!r:.60}")
        values[name] = tuple(dict.fromkeys(model.value(name, choice) for choice in choices))
    return values


def sets_of_kind(graph: CausalGraph, rewards: Sequence[str], values: Values, kind: str) -> list[tuple[str, ...]]:
    """The intervention sets of one kind among the variables in ``values``, by size and then in the graph's order."""
    sizes = {name: len(choices) for name, choices in values.items()}
    if kind == "all":  # Each variable is set to one of its values or left alone.
        _check_arm_count(kind, math.prod(size + 1 for size in sizes.values()))

    arm_count = 0
    sets = []
    for members in each_set(graph, rewards, list(values), kind):
        arm_count += math.prod(sizes[name] for name in members)
        _check_arm_count(kind, arm_count)
        sets.append(sorted(graph.names.index(name) for name in members))
    sets.sort(key=lambda indices: (len(indices), indices))
    return [tuple(graph.nodes[index] for index in indices) for indices in sets]


def _check_arm_count(kind: str, count: int) -> None:
    """Refuse too many arms. Only for the kind ``all`` is their whole number known in advance."""
    if count <= MOST_ARMS:
        return
    amount = f"{count:,} arms" if kind == "all" else f"{count:,} arms or more"
    advice = "List fewer variables as manipulable"
    if kind != "ppomis":
        advice += ", or use arms=ppomis"
    raise InputError(f"arms={kind!r} gives {amount}; the limit is {MOST_ARMS:,}. {advice}")


def arms_of_sets(sets: Sequence[Sequence[str]], values: Values) -> list[Arm]:
    """Each set at every combination of its members' values. The last member varies fastest."""
    return [
        dict(zip(members, combination, strict=True))
        for members in sets
        for combination in itertools.product(*(values[name] for name in members))
    ]


def parse_picked_arms(model: StructuralModel, given: object, rewards: Collection[str], values: Values) -> list[Arm]:
    """Arms that were picked by hand, in their order. Each lists its variables in the model's order."""
    if not isinstance(given, list | tuple) or not all(isinstance(arm, Mapping) for arm in given):
        raise InputError(f"arms is a kind of sets, or a list of arms such as [{{}}, {{'X': 1}}], not {given!r:.60}")
    if not 1 <= len(given) <= MOST_ARMS:
        raise InputError(f"arms lists {len(given):,} arms, and may list 1 to {MOST_ARMS:,}")
    arms = []
    for index, arm in enumerate(given):
        try:
            arms.append(_picked_arm(model, arm, rewards, values))
        except InputError as error:
            raise InputError(f"arms[{index}]: {error}") from None
    return arms


def _picked_arm(model: StructuralModel, given: Mapping[str, Value], rewards: Collection[str], values: Values) -> Arm:
    arm = model.intervention(given)
    for name, value in arm.items():
        if name in rewards:
            raise InputError(f"it sets {name}, and a reward is never set")
        if name in model.hidden:
            raise InputError(f"it sets {name}, which is hidden")
        if name in values and value not in values[name]:
            raise InputError(f"it sets {name} to {value}, which is not among its values: {listed(values[name])}")
    return {name: arm[name] for name in sorted(arm, key=model.graph.names.index)}


def indices_by_set(arms: Sequence[Arm]) -> dict[tuple[str, ...], list[int]]:
    """The indices of the arms that set the same variables, by those variables."""
    indices: dict[tuple[str, ...], list[int]] = {}
    for index, arm in enumerate(arms):
        indices.setdefault(tuple(arm), []).append(index)
    return indices
