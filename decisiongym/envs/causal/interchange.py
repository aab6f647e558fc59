"""The networks of pgmpy and pyAgrum, as the arguments of our models. Neither library is imported."""

from typing import Any, NamedTuple

import numpy as np

from decisiongym.core.errors import InputError, listed


class DiscreteNetwork(NamedTuple):
    """The arguments of ``Model``."""

    states: dict[str, list[Any]]
    parents: dict[str, list[str]]
    tables: dict[str, np.ndarray]
    hidden: list[str]


class LinearNetwork(NamedTuple):
    """The arguments of ``LinearModel``."""

    weights: dict[str, dict[str, float]]
    intercepts: dict[str, float]
    noise: dict[str, float]
    hidden: list[str]


def discrete_from_pgmpy(network: Any) -> DiscreteNetwork:
    """A ``DiscreteBayesianNetwork``, whose tables have the variable's own states first."""
    cpds = _pgmpy_cpds(network)
    if not all(hasattr(cpd, "state_names") for cpd in cpds.values()):
        raise InputError("Model.from_pgmpy takes a discrete network. For a Gaussian one, use LinearModel.from_pgmpy")
    result = DiscreteNetwork({}, {}, {}, hidden=sorted(map(str, network.latents)))
    for node, cpd in cpds.items():
        table = np.asarray(cpd.values)
        for axis, variable in enumerate(cpd.variables):
            # A table may list a parent's states in another order than that parent does.
            own_states = cpds[variable].state_names[variable]
            listed_states = cpd.state_names[variable]
            if set(own_states) != set(listed_states):
                raise InputError(f"{variable} has the states {own_states}, but in the table of {node} {listed_states}")
            table = table.take([listed_states.index(state) for state in own_states], axis)
        result.states[str(node)] = cpd.state_names[node]
        result.parents[str(node)] = [str(parent) for parent in cpd.variables[1:]]
        result.tables[str(node)] = np.moveaxis(table, 0, -1)
    return result


def linear_from_pgmpy(network: Any) -> LinearNetwork:
    """A ``LinearGaussianBayesianNetwork``, whose coefficients begin with the intercept."""
    cpds = _pgmpy_cpds(network)
    if not all(hasattr(cpd, "beta") for cpd in cpds.values()):
        raise InputError("LinearModel.from_pgmpy takes a Gaussian network. For a discrete one, use Model.from_pgmpy")
    return LinearNetwork(
        weights={str(node): dict(zip(map(str, cpd.evidence), cpd.beta[1:], strict=True)) for node, cpd in cpds.items()},
        intercepts={str(node): cpd.beta[0] for node, cpd in cpds.items()},
        noise={str(node): cpd.std for node, cpd in cpds.items()},
        hidden=sorted(map(str, network.latents)),
    )


def _pgmpy_cpds(network: Any) -> dict[Any, Any]:
    """The conditional distribution of each node, in the network's order."""
    if not hasattr(network, "get_cpds"):
        raise InputError(f"from_pgmpy takes a Bayesian network of pgmpy, not {network!r:.60}")
    cpds = {cpd.variable: cpd for cpd in network.get_cpds()}
    missing = [node for node in network.nodes() if node not in cpds]
    if missing:
        raise InputError(f"the network has no distribution for {listed(missing)}")
    return {node: cpds[node] for node in network.nodes()}


def discrete_from_pyagrum(network: Any) -> DiscreteNetwork:
    """A ``BayesNet``, whose arrays have their axes in the reverse order of their tables' names."""
    if not hasattr(network, "cpt"):
        raise InputError(f"from_pyagrum takes a BayesNet of pyAgrum, not {network!r:.60}")
    result = DiscreteNetwork({}, {}, {}, hidden=[])
    for node in sorted(network.nodes()):
        table = network.cpt(node)
        name, *parents = table.names
        result.states[name] = list(network.variable(node).labels())
        result.parents[name] = parents[::-1]
        result.tables[name] = table.toarray()
    return result
