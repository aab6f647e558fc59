"""pgmpy's JSON format for linear Gaussian networks."""

import math
from collections.abc import Mapping
from typing import Any

from decisiongym.core.errors import InputError, listed
from decisiongym.core.names import Names, table_of
from decisiongym.core.options import NonNegative, checked
from decisiongym.envs.causal.linear import LinearModel

_INTERCEPT = "(Intercept)"


def linear_model_of(document: Mapping[str, Any]) -> LinearModel:
    """The model that a file's JSON value describes.

    Raises:
        InputError: A part is missing or malformed, or contradicts another.
    """
    if "nodes" not in document or "cpds" not in document:
        raise InputError("a JSON model is a linear Gaussian network as pgmpy saves it, with 'nodes' and 'cpds'")
    names = Names("variable", checked(list[str | int], document["nodes"], "nodes"), numbered=False)
    nodes = names.all()
    given_cpds = checked(dict[str, dict[str, Any]], document["cpds"], "cpds")
    cpds = table_of([(nodes[names.index(node)], cpd) for node, cpd in given_cpds.items()], "variable")
    missing = [node for node in nodes if node not in cpds]
    if missing:
        raise InputError(f"'cpds' lacks {listed(missing)}")

    weights = {}
    intercepts = {}
    noise = {}
    for node in nodes:
        coefficients = checked(dict[str, Any], cpds[node].get("coefficients"), f"the coefficients of {node}")
        weights[node] = {name: _only_entry(number) for name, number in coefficients.items()}
        intercepts[node] = weights[node].pop(_INTERCEPT, 0.0)
        variance = checked(NonNegative, _only_entry(cpds[node].get("variance")), f"the variance of {node}")
        noise[node] = math.sqrt(variance)
    model = LinearModel(weights, intercepts, noise, document.get("hidden", ()))
    _check_arrows(model, cpds, document.get("arcs"))
    return model


def _only_entry(value: Any) -> Any:
    """The format puts each number in a list of its own."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _check_arrows(model: LinearModel, cpds: Mapping[str, Mapping[str, Any]], arcs: object) -> None:
    """The format gives each arrow three times. Refuse a file in which they differ, as after an edit by hand."""
    weighted = {(parent, node) for node, parents in model.parents.items() for parent in parents}
    by_parents = []
    for node, cpd in cpds.items():
        parents = checked(list[str | int], cpd.get("parents", model.parents[node]), f"the parents of {node}")
        by_parents += [(parent, node) for parent in parents]
    by_arcs = weighted if arcs is None else checked(list[tuple[str | int, str | int]], arcs, "arcs")
    for key, arrows in (("parents", by_parents), ("arcs", by_arcs)):
        unmatched = sorted(weighted ^ {(model.variable(cause), model.variable(effect)) for cause, effect in arrows})
        if unmatched:
            shown = listed(f"{cause} -> {effect}" for cause, effect in unmatched)
            raise InputError(f"{key!r} and 'coefficients' do not both have {shown}")


def document_of(model: LinearModel) -> dict[str, Any]:
    """The JSON value of a model's file. The key ``hidden`` is ours, and pgmpy ignores it."""
    cpds = {}
    for name, row in model.weights.items():
        coefficients = {_INTERCEPT: model.intercepts[name]} | row
        cpds[name] = {
            "coefficients": {term: [number] for term, number in coefficients.items()},
            "variance": [model.noise[name] ** 2],
            "parents": list(row),
        }
    arcs = [[parent, name] for name, row in model.weights.items() for parent in row]
    return {"nodes": model.variables, "arcs": arcs, "cpds": cpds, "hidden": model.hidden}
