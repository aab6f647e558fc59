"""A discrete causal model."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names
from decisiongym.core.options import is_integer
from decisiongym.core.probabilities import row_scales
from decisiongym.core.streams import choose
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.functions import Mechanism, State, argument_names, tabulate
from decisiongym.envs.causal.interchange import discrete_from_pgmpy, discrete_from_pyagrum
from decisiongym.envs.causal.structure import StructuralModel, Value, check_variable_count, graph_of
from decisiongym.envs.common.arrays import number_array

MOST_PARENTS = 40
MOST_ENTRIES = 20_000_000


def check_size(states: Mapping[str, Sized], parents: Mapping[str, Sequence[str]]) -> None:
    """Refuse a model past the limits, before its tables exist."""
    check_variable_count(len(states))
    entries = 0
    for name, causes in parents.items():
        if len(causes) > MOST_PARENTS:
            raise InputError(f"too large: {name} has {len(causes):,} parents, and the limit is {MOST_PARENTS}")
        entries += math.prod(len(states[variable]) for variable in (*causes, name))
        if entries > MOST_ENTRIES:
            raise InputError(
                f"too large: with {name} the tables hold {entries:,} entries; the limit is {MOST_ENTRIES:,}"
            )


class Model(StructuralModel):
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
        super().__init__(states, parents, hidden)
        self.states: dict[str, tuple[State, ...]] = {
            str(name): tuple(int(state) if is_integer(state) else str(state) for state in given_states)
            for name, given_states in states.items()
        }
        self._state_names = {name: state_names(name, self.states[name]) for name in self.variables}
        check_size(self.states, self.parents)

        given_tables = self.by_variable(tables)
        self.tables: dict[str, np.ndarray] = {
            name: self._checked_table(name, given_tables.get(name)) for name in self.variables
        }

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
            InputError: An argument names no variable, an answer is no distribution, a function samples, the parents
                form a cycle, or the model is too large.
        """
        arguments = {name: argument_names(mechanism) for name, mechanism in functions.items()}
        graph = graph_of(functions, arguments)
        declared = {graph.find(name)[0]: given_states for name, given_states in (states or {}).items()}
        states_of = {name: declared.get(name, (0, 1)) for name in functions}
        parents = {name: graph.find(names) for name, names in arguments.items()}
        check_size(states_of, parents)

        tables = {}
        for name, mechanism in functions.items():
            parent_states = [states_of[parent] for parent in parents[name]]
            names = state_names(name, states_of[name])
            tables[name] = tabulate(name, mechanism, parent_states, names, binary=name not in declared)
        return cls(states_of, parents, tables, hidden)

    @classmethod
    def from_pgmpy(cls, network: Any, hidden: Iterable[str] = ()) -> Self:
        """Take over a ``DiscreteBayesianNetwork`` of pgmpy, with its arrows as causal.

        Args:
            network: The network, such as one of pgmpy's readers gives. Its ``latents`` are hidden.
            hidden: Further variables that are not observed.

        Raises:
            InputError: It is no such network, or its tables are missing or wrong.
        """
        return cls(*discrete_from_pgmpy(network)).hiding(hidden)

    @classmethod
    def from_pyagrum(cls, network: Any, hidden: Iterable[str] = ()) -> Self:
        """Take over a ``BayesNet`` of pyAgrum, with its arrows as causal.

        Args:
            network: The network, such as ``pyagrum.loadBN`` gives.
            hidden: The variables that are not observed.

        Raises:
            InputError: It is no such network, or its tables are wrong.
        """
        return cls(*discrete_from_pyagrum(network)).hiding(hidden)

    def _checked_table(self, name: str, given: ArrayLike | None) -> np.ndarray:
        if not self.states[name]:
            raise InputError(f"{name} has no states")
        if given is None:
            raise InputError(f"{name} has no table")
        table = np.array(number_array(given, f"the table of {name}"), order="C")

        shape = tuple(len(self.states[variable]) for variable in (*self.parents[name], name))
        if table.shape != shape:
            raise InputError(f"the table of {name} has the shape {table.shape}, not {shape}")
        parent_states = [self.states[parent] for parent in self.parents[name]]
        return normalised(table, lambda row: row_name(name, parent_states, row))

    def state_index(self, variable: str, state: Value) -> int:
        """The place of a state among the variable's. States are matched as text, so 1 finds "1".

        Raises:
            InputError: The variable has no such state.
        """
        return self._state_names[variable].index(state)

    def value(self, variable: str, given: Value) -> State:
        return self.states[variable][self.state_index(variable, given)]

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
        fixed = {name: self.state_index(name, set_state) for name, set_state in self.intervention(do).items()}
        index = self.state_index(target, state)
        if target in fixed:
            return float(fixed[target] == index)
        return float(eliminate(self.parents, self.tables, target, fixed=fixed)[index])

    def _draw(self, count: int, do: Mapping[str, Value], generator: np.random.Generator) -> dict[str, np.ndarray]:
        indices: dict[str, np.ndarray] = {}
        for name in self.order:
            draws = generator.random(count)
            if name in do:
                indices[name] = np.full(count, self.state_index(name, do[name]))
            else:
                rows = self.tables[name][tuple(indices[parent] for parent in self.parents[name])]
                indices[name] = choose(rows, draws)
        return {name: np.array(self.states[name])[drawn] for name, drawn in indices.items()}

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
