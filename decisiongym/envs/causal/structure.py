"""What discrete and linear models share: named variables, their parents, and which of them are hidden."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeVar

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.limits import check_memory
from decisiongym.core.names import table_of
from decisiongym.core.options import Count, checked
from decisiongym.core.streams import derive_seed
from decisiongym.envs.causal.graph import CausalGraph

MOST_VARIABLES = 4096

T = TypeVar("T")
Value = str | int | float
"""What a variable can be set to: a state, or for a continuous variable a number."""


class StructuralModel(ABC):
    """Variables that are each drawn given their parents. It never changes.

    Attributes:
        variables: The names of all variables, hidden ones included.
        parents: The parents of each variable.
        hidden: The variables that are not observed.
    """

    def __init__(self, variables: Iterable[str], parents: Mapping[str, Sequence[str]], hidden: Iterable[str]) -> None:
        self._full_graph = graph_of(variables, parents)
        self.variables: tuple[str, ...] = self._full_graph.nodes
        if not self.variables:
            raise InputError("a model needs at least one variable")
        check_variable_count(len(self.variables))

        self.parents: dict[str, tuple[str, ...]] = dict.fromkeys(self.variables, ())
        for name, given_parents in self.by_variable(parents).items():
            distinct = self._full_graph.find(given_parents)
            if len(distinct) < len(given_parents):
                raise InputError(f"{name} has the same parent twice")
            self.parents[name] = tuple(distinct)
        self.hidden: tuple[str, ...] = tuple(self._full_graph.find(hidden))

    @property
    def order(self) -> tuple[str, ...]:
        """The variables, causes before effects."""
        return self._full_graph.order

    @functools.cached_property
    def graph(self) -> CausalGraph:
        """The graph over the observed variables, in which a hidden common cause is a bidirected edge."""
        return self._full_graph.without(self.hidden)

    def variable(self, name: str) -> str:
        """The variable with this name, as the model spells it.

        Raises:
            InputError: There is none.
        """
        return self.variables[self._full_graph.names.index(name)]

    def by_variable(self, given: Mapping[str, T]) -> dict[str, T]:
        """The table with its keys spelled as the model spells its variables.

        Raises:
            InputError: It is no table, or a key names no variable.
        """
        if not isinstance(given, Mapping):
            raise InputError(f"expected a table by variable, not {given!r:.60}")
        return table_of([(self.variable(name), value) for name, value in given.items()], "variable")

    def hiding(self, hidden: Iterable[str]) -> Self:
        """The same model with these variables unobserved too."""
        other = copy.copy(self)
        other.hidden = tuple(dict.fromkeys([*self.hidden, *self._full_graph.find(hidden)]))
        vars(other).pop("graph", None)  # The cached one shows the newly hidden variables.
        return other

    @abstractmethod
    def value(self, variable: str, given: Value) -> Value:
        """A value of the variable, as the model spells it.

        Raises:
            InputError: The variable cannot take it.
        """

    def intervention(self, do: Mapping[str, Value] | None) -> dict[str, Value]:
        """The variables that are set, each with its value, all as the model spells them.

        Raises:
            InputError: A variable or a value is unknown.
        """
        return {name: self.value(name, given) for name, given in self.by_variable(do or {}).items()}

    def sample(self, count: int, do: Mapping[str, Value] | None = None, seed: int = 0) -> dict[str, np.ndarray]:
        """Draw independent samples, from observation or under an intervention.

        Args:
            count: The number of samples.
            do: The variables that are set, each with its value.
            seed: With the same seed, all interventions meet the same noise.

        Returns:
            A column for each observed variable, by name, as ``pandas.DataFrame`` takes them.

        Raises:
            InputError: A variable or a value is unknown, or the samples would not fit in memory.
        """
        count = checked(Count, count, "the number of samples")
        check_memory(8 * count * len(self.variables), f"{count:,} samples")
        generator = np.random.default_rng(derive_seed(seed, "model samples"))
        columns = self._draw(count, self.intervention(do), generator)
        return {name: columns[name] for name in self.graph.nodes}

    @abstractmethod
    def _draw(self, count: int, do: Mapping[str, Value], generator: np.random.Generator) -> dict[str, np.ndarray]:
        """A column of samples for every variable."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.variables)} variables, {len(self.hidden)} hidden>"


def graph_of(variables: Iterable[str], parents: Mapping[str, Iterable[str]]) -> CausalGraph:
    """The graph with an arrow from each parent. An unknown parent or a cycle is refused."""
    return CausalGraph(variables, [(parent, name) for name, causes in parents.items() for parent in causes])


def check_variable_count(count: int) -> None:
    """Refuse a model with too many variables."""
    if count > MOST_VARIABLES:
        raise InputError(f"too large: {count:,} variables, and the limit is {MOST_VARIABLES:,}")
