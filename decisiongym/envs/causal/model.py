"""A discrete causal model."""

import copy
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names, table_of
from decisiongym.core.options import is_integer
from decisiongym.core.probabilities import row_scales
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.graph import CausalGraph

MOST_VARIABLES = 4096
MOST_PARENTS = 40
MOST_ENTRIES = 20_000_000

T = TypeVar("T")
State = str | int
Distribution = Mapping[Any, float] | State | float
"""Probabilities by state, one certain state, or a binary variable's probability of 1."""
Mechanism = Callable[..., Distribution] | Distribution
"""A function from the states of a variable's parents to its distribution; or, with no parents, the distribution."""


def check_size(states: Mapping[str, Sized], parents: Mapping[str, Sequence[str]]) -> None:
    """Refuse a model past the limits, before its tables exist."""
    if len(states) > MOST_VARIABLES:
        raise InputError(f"too large: {len(states):,} variables, and the limit is {MOST_VARIABLES:,}")
    entries = 0
    for name, causes in parents.items():
        if len(causes) > MOST_PARENTS:
            raise InputError(f"too large: {name} has {len(causes):,} parents, and the limit is {MOST_PARENTS}")
        entries += math.prod(len(states[variable]) for variable in (*causes, name))
        if entries > MOST_ENTRIES:
            raise InputError(
                f"too large: with {name} the tables hold {entries:,} entries; the limit is {MOST_ENTRIES:,}"
            )


class Model:
    """Variables with named states, each drawn from a table given its parents. It never changes.

    Args:
        states: The states of each variable, as text or integers.
        parents: The parents of each variable that has any.
        tables: The probabilities of each variable, with an axis for each of its parents and its own states last.
        hidden: The variables that are not observed.

    Attributes:
        variables: The names of all variables, hidden ones included.
        states: The states of each variable.
        parents: The parents of each variable.
        tables: The table of each variable, with every row summing to 1.
        hidden: The variables that are not observed.

    Raises:
        InputError: A name is unknown or repeated, the parents form a cycle, a table has the wrong shape or a row that
            is no distribution, or the model is too large.
    """

    def __init__(
        self,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
        hidden: Iterable[str] = (),
    ) -> None:
        self._full_graph = _graph_of(states, parents)
        if not self._full_graph.nodes:
            raise InputError("a model needs at least one variable")
        self.variables: tuple[str, ...] = self._full_graph.nodes
        self.states: dict[str, tuple[State, ...]] = {
            str(name): tuple(int(state) if is_integer(state) else str(state) for state in given_states)
            for name, given_states in states.items()
        }
        self._state_names = {name: state_names(name, self.states[name]) for name in self.variables}

        self.parents: dict[str, tuple[str, ...]] = dict.fromkeys(self.variables, ())
        for name, given_parents in self._by_variable(parents).items():
            distinct = self._full_graph.find(given_parents)
            if len(distinct) < len(given_parents):
                raise InputError(f"{name} has the same parent twice")
            self.parents[name] = tuple(distinct)
        check_size(self.states, self.parents)

        given_tables = self._by_variable(tables)
        self.tables: dict[str, np.ndarray] = {
            name: self._checked_table(name, given_tables.get(name)) for name in self.variables
        }
        self.hidden: tuple[str, ...] = tuple(self._full_graph.find(hidden))

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, ArrayLike],
        hidden: Iterable[str] = (),
    ) -> Self:
        """Build a model from its tables. It takes and raises what ``Model`` itself does."""
        return cls(states, parents, tables, hidden)

    @classmethod
    def from_functions(
        cls,
        functions: Mapping[str, Mechanism],
        states: Mapping[str, Sequence[State]] | None = None,
        hidden: Iterable[str] = (),
    ) -> Self:
        """Build a model by calling each variable's function on every combination of its parents' states.

        Args:
            functions: For each variable, a function whose arguments are named after its parents, or a constant. It
                gives a dict of probabilities by state, or one state.
            states: The states of variables. One that is left out has the states 0 and 1, and its function may also
                give the probability of 1.
            hidden: The variables that are not observed.

        Returns:
            The model with these tables.

        Raises:
            InputError: An argument names no variable, an answer is no distribution, the parents form a cycle, or the
                model is too large.
        """
        arguments = {name: _argument_names(mechanism) for name, mechanism in functions.items()}
        graph = _graph_of(functions, arguments)
        declared = {graph.find(name)[0]: given_states for name, given_states in (states or {}).items()}
        states_of = {name: declared.get(name, (0, 1)) for name in functions}
        parents = {name: graph.find(names) for name, names in arguments.items()}
        check_size(states_of, parents)

        tables = {}
        for name, mechanism in functions.items():
            parent_states = [states_of[parent] for parent in parents[name]]
            names = state_names(name, states_of[name])
            tables[name] = _tabulate(mechanism, parent_states, names, binary=name not in declared)
        return cls(states_of, parents, tables, hidden)

    def _by_variable(self, given: Mapping[str, T]) -> dict[str, T]:
        """The table with its keys spelled as the model spells its variables."""
        return table_of([(self.variable(name), value) for name, value in given.items()], "variable")

    def _checked_table(self, name: str, given: ArrayLike | None) -> np.ndarray:
        if not self.states[name]:
            raise InputError(f"{name} has no states")
        if given is None:
            raise InputError(f"{name} has no table")
        try:
            table = np.array(given, np.float64, order="C")
        except (TypeError, ValueError):
            raise InputError(f"the table of {name} must be a rectangular array of numbers") from None

        shape = tuple(len(self.states[variable]) for variable in (*self.parents[name], name))
        if table.shape != shape:
            raise InputError(f"the table of {name} has the shape {table.shape}, not {shape}")
        parent_states = [self.states[parent] for parent in self.parents[name]]
        return normalised(table, lambda row: row_name(name, parent_states, row))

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

    def state_index(self, variable: str, state: State) -> int:
        """The place of a state among the variable's. States are matched as text, so 1 finds "1".

        Raises:
            InputError: The variable has no such state.
        """
        return self._state_names[variable].index(state)

    def hiding(self, hidden: Iterable[str]) -> Self:
        """The same model with these variables unobserved too."""
        other = copy.copy(self)
        other.hidden = tuple(dict.fromkeys([*self.hidden, *self._full_graph.find(hidden)]))
        vars(other).pop("graph", None)  # The cached one shows the newly hidden variables.
        return other

    def probability(self, variable: str, state: State, do: Mapping[str, State] | None = None) -> float:
        """Compute a probability under an intervention exactly, by variable elimination.

        Args:
            variable: The variable that is asked about.
            state: One of its states.
            do: The variables that are set, each with its state.

        Returns:
            P(variable = state | do).

        Raises:
            InputError: A variable or state is unknown, or the computation needs too large a table.
        """
        target = self.variable(variable)
        fixed = {name: self.state_index(name, set_state) for name, set_state in self._by_variable(do or {}).items()}
        index = self.state_index(target, state)
        if target in fixed:
            return float(fixed[target] == index)
        return float(eliminate(self.parents, self.tables, target, fixed=fixed)[index])

    def to_record(self) -> dict[str, Any]:
        """The model as arrays and JSON values. It has lists by variable, since their order matters."""
        return {
            "variables": self.variables,
            "hidden": self.hidden,
            "states": list(self.states.values()),
            "parents": list(self.parents.values()),
            "tables": list(self.tables.values()),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The model that ``to_record`` described.

        Raises:
            InputError: The record is not one of a model.
        """

        def by_variable(key: str) -> dict[str, Any]:
            return dict(zip(record["variables"], record[key], strict=True))

        try:
            return cls(by_variable("states"), by_variable("parents"), by_variable("tables"), record["hidden"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Model: {len(self.variables)} variables, {len(self.hidden)} hidden>"


def state_names(variable: str, states: Iterable[State]) -> Names:
    """The lookup of a variable's states, in which a number is a name and never an index."""
    return Names(f"state of {variable}", map(str, states), numbered=False)


def normalised(table: np.ndarray, name_of_row: Callable[[int], str]) -> np.ndarray:
    """The table with each row summing to 1. A row far from that is refused by name."""
    rows = table.reshape(-1, table.shape[-1])
    invalid = np.argwhere(~(rows >= 0))  # Negative, or NaN.
    if len(invalid):
        row, column = invalid[0]
        raise InputError(f"{name_of_row(row)} holds {rows[row, column]}, which is no probability")
    scales = row_scales(rows.sum(axis=1), name_of_row)
    return (rows / scales[:, None]).reshape(table.shape)


def row_name(variable: str, parent_states: Sequence[Sequence[State]], row: int) -> str:
    """A row of a variable's table as an error message calls it: by its parents' states."""
    if not parent_states:
        return f"the table of {variable}"
    indices = np.unravel_index(row, [len(states) for states in parent_states])
    labels = [str(states[int(index)]) for states, index in zip(parent_states, indices, strict=True)]
    return f"the row ({', '.join(labels)}) of {variable}"


def _graph_of(variables: Iterable[str], parents: Mapping[str, Sequence[str]]) -> CausalGraph:
    return CausalGraph(variables, [(parent, name) for name, causes in parents.items() for parent in causes])


def _argument_names(mechanism: Mechanism) -> list[str]:
    return list(inspect.signature(mechanism).parameters) if callable(mechanism) else []


def _tabulate(mechanism: Mechanism, parent_states: Sequence[Sequence[State]], names: Names, binary: bool) -> np.ndarray:
    """A variable's table. For a ``binary`` variable, a number is the probability of 1."""
    rows = []
    for arguments in itertools.product(*parent_states):
        distribution = mechanism(*arguments) if callable(mechanism) else mechanism
        rows.append(_as_row(distribution, names, binary))
    parent_sizes = [len(states) for states in parent_states]
    return np.reshape(rows, [*parent_sizes, -1])


def _as_row(distribution: Distribution, names: Names, binary: bool) -> np.ndarray:
    if binary and isinstance(distribution, int | float | np.number | np.bool_):
        return np.array([1 - float(distribution), float(distribution)])
    row = np.zeros(names.count)
    if isinstance(distribution, Mapping):
        for state, probability in distribution.items():
            row[names.index(state)] += probability
    else:
        row[names.index(distribution)] = 1.0
    return row
