"""pgmpy's JSON format for linear Gaussian networks."""

import math
from collections.abc import Mapping
from typing import Any

from decisiongym.core.errors import InputError, listed
from decisiongym.core.names import Names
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
    nodes = Names("variable", checked(list[str | int], document["nodes"], "nodes")).all()
    cpds = checked(dict[str, dict[str, Any]], document["cpds"], "cpds")
    unmatched = sorted(set(nodes) ^ set(cpds))
    if unmatched:
        raise InputError(f"'nodes' and 'cpds' do not both have {listed(unmatched)}")

    weights = {}
    intercepts = {}
    noise = {}
    for node in nodes:
        coefficients = checked(dict[str, Any], cpds[node].get("coefficients"), f"the coefficients of {node}")
        weights[node] = {name: _only_entry(number) for name, number in coefficients.items()}
        intercepts[node] = weights[node].pop(_INTERCEPT, 0.0)
        variance = checked(NonNegative, _only_entry(cpds[node].get("variance")), f"the variance of {node}")
        noise[node] = math.sqrt(variance)
    _check_arcs(document, weights)
    return LinearModel(weights, intercepts, noise, document.get("hidden", ()))


def _only_entry(value: Any) -> Any:
    """The format puts each number in a list of its own."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _check_arcs(document: Mapping[str, Any], weights: Mapping[str, Mapping[str, float]]) -> None:
    """The format gives each arrow three times. Refuse a file in which they differ, as after an edit by hand."""
    weighted = {(parent, node) for node, row in weights.items() for parent in row}
    by_parents = []
    for node, row in weights.items():
        parents = checked(list[str | int], document["cpds"][node].get("parents", list(row)), f"the parents of {node}")
        by_parents += [(parent, node) for parent in parents]
    by_arcs = checked(list[tuple[str | int, str | int]], document.get("arcs", list(weighted)), "arcs")
    for key, arrows in (("parents", by_parents), ("arcs", by_arcs)):
        unmatched = sorted(weighted ^ {(str(cause), str(effect)) for cause, effect in arrows})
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
