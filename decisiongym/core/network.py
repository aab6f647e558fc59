"""The weights of a trained partner, and the task that they were trained for."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.records import digest


class TaskConditions(NamedTuple):
    """What two tasks must share for the partners of one to suit the other."""

    game: str
    """The task's id without its version."""
    values: dict[str, Any]
    """What ``TeamTask.pool_conditions`` gives, as JSON values."""

    def difference(self, wanted: "TaskConditions") -> str | None:
        """Say how a pool that was made under these conditions fails to suit the ``wanted`` ones, or return None."""
        if self.game != wanted.game:
            return f"it was made for {self.game}, not for {wanted.game}"
        # A condition that only one side knows was added or dropped by a release, and cannot be compared.
        for name, value in wanted.values.items():
            if self.values.get(name, value) != value:
                return f"it was made for {name} = {self.values[name]!r:.200}, not for {value!r:.200}"
        return None


@dataclass(frozen=True, eq=False)
class Network:
    """A policy without memory: two hidden layers with ReLU, and a logit for each value of each action component."""

    form: str
    """The observation form that it reads."""
    width: int
    """The units in each hidden layer."""
    bins: int | None
    """Where actions are continuous, the number of evenly spaced values that each component chooses among."""
    weights: np.ndarray
    """In half precision, layer by layer: the bias, and then the matrix as (inputs, outputs)."""

    @functools.cached_property
    def digest(self) -> str:
        """A digest of all that its play depends on."""
        return digest(self)

    def to_record(self) -> dict[str, Any]:
        """Return its fields by name."""
        return {"form": self.form, "width": self.width, "bins": self.bins, "weights": self.weights}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Take back what ``to_record`` gave, or raise an ``InputError`` if its weights are no vector of numbers."""
        weights = record["weights"]
        is_vector = isinstance(weights, np.ndarray) and weights.ndim == 1 and weights.dtype == np.float16
        if not (is_vector and np.isfinite(weights).all()):
            raise InputError("a network's weights are not a vector of finite half-precision numbers")
        bins = record["bins"]
        return cls(str(record["form"]), int(record["width"]), None if bins is None else int(bins), weights)
