"""Random causal models."""

import itertools
from typing import Annotated

import numpy as np
from pydantic import Field

from decisiongym.core.errors import InputError
from decisiongym.core.options import Count, Probability, checked
from decisiongym.core.streams import check_seed
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.model import Model, check_size
from decisiongym.envs.causal.structure import MOST_VARIABLES

# The Dirichlet concentrations of a table's rows.
_OBSERVED_CONCENTRATION = 0.3  # Below 1, a row leans toward one state, so that interventions matter.
_HIDDEN_CONCENTRATION = 3.0  # Above 1, a hidden cause takes both of its states, so that it confounds.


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
    """Draw random tables on a graph, with a hidden binary cause for each bidirected edge.

    Args:
        graph: The graph over the observed variables. Without one, a graph is drawn by the four arguments after
            ``seed``.
        seed: The same seed gives the same model.
        nodes: The number of observed variables.
        rewards: How many of them are called Y1, Y2 and so on. The others are V0, V1 and so on.
        edge_probability: The chance that a pair of variables has a directed edge.
        confounding: The chance that a pair of variables has a bidirected edge.
        states: The number of states of each observed variable.

    Returns:
        A model whose ``graph`` is the given or drawn one.

    Raises:
        InputError: An argument is out of range, or the model would be too large.
    """
    generator = np.random.default_rng(check_seed(seed))
    if graph is None:
        graph = _random_graph(generator, nodes, rewards, edge_probability, confounding)
    elif not isinstance(graph, CausalGraph):
        raise InputError(f"random_model takes a CausalGraph, or seed= and other keywords, not {graph!r:.60}")

    states_of = dict.fromkeys(graph.nodes, range(checked(Count, states, "states")))
    parents = {node: list(causes) for node, causes in graph.parents.items()}
    hidden = []
    for confounded_pair in graph.bidirected:
        cause = "U_" + "_".join(confounded_pair)
        while cause in states_of:
            cause += "_"
        hidden.append(cause)
        states_of[cause] = range(2)
        parents[cause] = []
        for node in confounded_pair:
            parents[node].append(cause)
    check_size(states_of, parents)

    tables = {}
    for name in states_of:
        concentration = _OBSERVED_CONCENTRATION if name in graph.parents else _HIDDEN_CONCENTRATION
        parent_sizes = [len(states_of[parent]) for parent in parents[name]]
        tables[name] = generator.dirichlet([concentration] * len(states_of[name]), parent_sizes)
    return Model(states_of, parents, tables, hidden)


def _random_graph(
    generator: np.random.Generator, nodes: int, rewards: int, edge_probability: float, confounding: float
) -> CausalGraph:
    nodes = checked(Annotated[int, Field(ge=1, le=MOST_VARIABLES)], nodes, "nodes")
    rewards = checked(Annotated[int, Field(ge=1, le=nodes)], rewards, "rewards")
    edge_probability = checked(Probability, edge_probability, "edge_probability")
    confounding = checked(Probability, confounding, "confounding")

    names = [f"V{index}" for index in range(nodes - rewards)] + [f"Y{index + 1}" for index in range(rewards)]
    # A reward comes last. The other rewards may stand anywhere, and so cause one another.
    order = [*generator.permutation(names[:-1]).tolist(), names[-1]]
    pairs = list(itertools.combinations(order, 2))
    directed = itertools.compress(pairs, generator.random(len(pairs)) < edge_probability)
    bidirected = itertools.compress(pairs, generator.random(len(pairs)) < confounding)
    return CausalGraph(names, directed, bidirected)
