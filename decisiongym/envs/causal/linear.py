"""A linear Gaussian causal model."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.options import NonNegative, checked
from decisiongym.envs.causal.interchange import linear_from_pgmpy
from decisiongym.envs.causal.structure import StructuralModel, Value

LARGEST_VALUE = 1e20
"""No mean or standard deviation may pass this, so that squares and single precision never overflow."""


class LinearModel(StructuralModel):
    """Continuous variables. Each is its intercept, plus its parents' weighted sum, plus normal noise of its own.

    Args:
        weights: For each variable, its weight on each of its parents.
        intercepts: By variable. One that is left out has 0.
        noise: The standard deviation of each variable's noise. One that is left out has 1.
        hidden: The variables that are not observed.

    Attributes:
        weights: For each variable, its weight on each of its parents.
        intercepts: The intercept of each variable.
        noise: The standard deviation of each variable's noise.

    Raises:
        InputError: A name is unknown or repeated, the parents form a cycle, a number is not finite, a deviation is
            negative, or there are too many variables.
    """

    def __init__(
        self,
        weights: Mapping[str, Mapping[str, float]],
        intercepts: Mapping[str, float] | None = None,
        noise: Mapping[str, float] | None = None,
        hidden: Iterable[str] = (),
    ) -> None:
        if not isinstance(weights, Mapping) or not all(isinstance(row, Mapping) for row in weights.values()):
            raise InputError("weights has a table of parents for each variable, as in {'X': {}, 'Y': {'X': 2.0}}")
        super().__init__(weights, {name: list(row) for name, row in weights.items()}, hidden)
        self.weights: dict[str, dict[str, float]] = {
            name: self._numbers(row, float, f"the weight of {name} on")
            for name, row in self.by_variable(weights).items()
        }
        self.intercepts = dict.fromkeys(self.variables, 0.0) | self._numbers(intercepts, float, "the intercept of")
        self.noise = dict.fromkeys(self.variables, 1.0) | self._numbers(noise, NonNegative, "the noise of")

    def _numbers(self, given: Mapping[str, float] | None, number_type: object, what: str) -> dict[str, float]:
        by_variable = self.by_variable({} if given is None else given)
        return {name: checked(number_type, number, f"{what} {name}") for name, number in by_variable.items()}

    @classmethod
    def from_pgmpy(cls, network: Any, hidden: Iterable[str] = ()) -> Self:
        """Take over a ``LinearGaussianBayesianNetwork`` of pgmpy, with its arrows as causal.

        Args:
            network: The network. Its ``latents`` are hidden.
            hidden: Further variables that are not observed.

        Raises:
            InputError: It is no such network, or a variable has no distribution.
        """
        return cls(*linear_from_pgmpy(network)).hiding(hidden)

    def value(self, variable: str, given: Value) -> float:
        return checked(float, given, f"the value of {variable}")

    def mean(self, variable: str, do: Mapping[str, float] | None = None) -> float:
        """Compute a variable's mean under an intervention exactly.

        Args:
            variable: The variable that is asked about.
            do: The variables that are set, each with its value.

        Raises:
            InputError: A variable is unknown, or a value is no finite number.
        """
        values = self.intervention(do)
        effects = self.effects(variable, values)
        inputs: dict[str, Any] = self.intercepts | values
        return sum(effect * inputs[name] for name, effect in effects.items())

    def variance(self, variable: str, do: Mapping[str, float] | None = None) -> float:
        """Compute a variable's variance under an intervention exactly. It takes and raises what ``mean`` does."""
        values = self.intervention(do)
        effects = self.effects(variable, values)
        deviations = [effect * self.noise[name] for name, effect in effects.items() if name not in values]
        return float(sum(deviation * deviation for deviation in deviations))

    def effects(self, variable: str, intervened: Collection[str] = ()) -> dict[str, float]:
        """How far a unit more of each ancestor moves the variable, once the arrows into ``intervened`` are cut."""
        effects = {self.variable(variable): 1.0}
        for name in reversed(self.order):
            if name in effects and name not in intervened:
                for parent, weight in self.weights[name].items():
                    effects[parent] = effects.get(parent, 0.0) + weight * effects[name]
        return effects

    def _draw(self, count: int, do: Mapping[str, Value], generator: np.random.Generator) -> dict[str, np.ndarray]:
        columns = {name: generator.normal(self.intercepts[name], self.noise[name], count) for name in self.variables}
        for name in self.order:
            if name in do:
                columns[name][:] = do[name]
            else:
                for parent, weight in self.weights[name].items():
                    columns[name] += weight * columns[parent]
        return columns

    def to_record(self) -> dict[str, Any]:
        """The model as JSON values. It has lists by variable, since their order matters."""
        return {
            "variables": self.variables,
            "hidden": self.hidden,
            "weights": [list(row.items()) for row in self.weights.values()],
            "intercepts": list(self.intercepts.values()),
            "noise": list(self.noise.values()),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The model that ``to_record`` described.

        Raises:
            InputError: The record is not one of a linear model.
        """
        try:
            weights, intercepts, noise = (
                dict(zip(record["variables"], record[key], strict=True)) for key in ("weights", "intercepts", "noise")
            )
            return cls({name: dict(row) for name, row in weights.items()}, intercepts, noise, record["hidden"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None
