"""A factorisation as the flat arrays that kernels read. Variables are numbered as the graph's nodes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from decisiongym.agents.causal.factorisation import Factorisation
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.rules import starts_of


class Lists(NamedTuple):
    """Lists of unequal lengths, joined. List i is ``entries[start[i] : start[i + 1]]``."""

    start: np.ndarray
    entries: np.ndarray


def joined(lists: Sequence[Sequence[int]]) -> Lists:
    """The lists as one array."""
    entries = [entry for entries in lists for entry in entries]
    return Lists(starts_of(map(len, lists)), np.array(entries, np.int64))


def families_of(factorisation: Factorisation, graph: CausalGraph) -> Lists:
    """For each conditional, its context and then its variable."""
    families = [(*conditional.context, conditional.variable) for conditional in factorisation.conditionals]
    return joined([[graph.names.index(name) for name in family] for family in families])
