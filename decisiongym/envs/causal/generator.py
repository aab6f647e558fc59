"""Random causal models."""

import itertools
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Probability, checked
from decisiongym.core.streams import check_seed
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.model import MOST_VARIABLES, Model, check_size

_CONCENTRATION = 0.3  # Below 1, rows lean toward one state, so that interventions matter.


def random_model(
    graph: CausalGraph | None = None,
    *,
    seed: int = 0,
    nodes: int = 6,
    rewards: int = 2,
    edge_probability: float = 0.4,
    confounding: float = 0.2,
    states: int = 2,
) -> Model:
    """Random tables on a graph, with a hidden binary cause for each bidirected edge.

    Without a graph it draws one of ``nodes`` variables, called Y1, Y2, ... for ``rewards`` of them and V0, V1, ...
    for the rest. Each pair has a directed edge with ``edge_probability`` and a bidirected one with ``confounding``.
    """
    generator = np.random.default_rng(check_seed(seed))
    if graph is None:
        nodes = checked(Annotated[int, Field(ge=1, le=MOST_VARIABLES)], nodes, "nodes")
        rewards = checked(Annotated[int, Field(ge=1, le=nodes)], rewards, "rewards")
        names = [f"V{index}" for index in range(nodes - rewards)] + [f"Y{index + 1}" for index in range(rewards)]
        # The last is a reward; the others may stand anywhere, and so cause one another.
        pairs = list(itertools.combinations([*generator.permutation(names[:-1]).tolist(), names[-1]], 2))
        chances = (
            checked(Probability, edge_probability, "edge_probability"),
            checked(Probability, confounding, "confounding"),
        )
        graph = CausalGraph(
            names, *(itertools.compress(pairs, generator.random(len(pairs)) < chance) for chance in chances)
        )
    elif not isinstance(graph, CausalGraph):
        raise InputError(f"random_model takes a CausalGraph, or seed= and other keywords, not {graph!r:.60}")
    every = dict.fromkeys(graph.nodes, range(checked(Count, states, "states")))
    parents = {node: list(own) for node, own in graph.parents.items()}
    for pair in graph.bidirected:
        cause = "U_" + "_".join(pair)
        while cause in every:
            cause += "_"
        every[cause], parents[cause] = range(2), []
        for node in pair:
            parents[node].append(cause)
    check_size(every, parents)
    tables = {
        name: generator.dirichlet(
            [_CONCENTRATION if name in graph.parents else 3.0] * len(own), [len(every[one]) for one in parents[name]]
        )
        for name, own in every.items()
    }
    return Model(every, parents, tables, list(every)[len(graph.nodes) :])
