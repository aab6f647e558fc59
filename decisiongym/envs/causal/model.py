"""A discrete causal model."""

import copy
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names
from decisiongym.core.options import is_integer
from decisiongym.core.probabilities import row_scales
from decisiongym.envs.causal.elimination import eliminate
from decisiongym.envs.causal.graph import CausalGraph

MOST_VARIABLES, MOST_PARENTS, MOST_ENTRIES = 4096, 40, 20_000_000

State = str | int


def check_size(states: Mapping[str, Sequence[Any]], parents: Mapping[str, Sequence[str]]) -> None:
    """Refuse a model past the limits, before its tables exist."""
    if len(states) > MOST_VARIABLES:
        raise InputError(f"too large: {len(states):,} variables, and the limit is {MOST_VARIABLES:,}")
    entries = 0
    for name, own in parents.items():
        if len(own) > MOST_PARENTS:
            raise InputError(f"too large: {name} has {len(own):,} parents, and the limit is {MOST_PARENTS}")
        if (entries := entries + math.prod(len(states[one]) for one in (*own, name))) > MOST_ENTRIES:
            raise InputError(
                f"too large: with {name} the tables hold {entries:,} entries; the limit is {MOST_ENTRIES:,}"
            )


class Model:
    """Variables with named states, each drawn from a table given its parents. It never changes."""

    def __init__(
        self,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, Any],
        hidden: Iterable[str] = (),
    ) -> None:
        whole = CausalGraph(states, [(parent, name) for name, own in parents.items() for parent in own])
        if not whole.nodes:
            raise InputError("a model needs at least one variable")
        self._whole, self.variables = whole, whole.nodes
        self.states: dict[str, tuple[State, ...]] = {
            str(name): tuple(int(state) if is_integer(state) else str(state) for state in own)
            for name, own in states.items()
        }
        self._state_names = {name: Names(f"state of {name}", map(str, own), False) for name, own in self.states.items()}
        self.parents: dict[str, tuple[str, ...]] = dict.fromkeys(self.variables, ())
        for name, own in parents.items():
            if len(found := whole.find(own)) < len(own):
                raise InputError(f"{name} has the same parent twice")
            self.parents[self.variable(name)] = tuple(found)
        check_size(self.states, self.parents)
        given = {self.variable(name): table for name, table in tables.items()}
        self.tables = {name: self._checked_table(name, given.get(name)) for name in self.variables}
        """For each variable, an axis for each parent and then its own."""
        self.hidden = tuple(whole.find(hidden))

    @classmethod
    def from_tables(
        cls,
        states: Mapping[str, Sequence[State]],
        parents: Mapping[str, Sequence[str]],
        tables: Mapping[str, Any],
        hidden: Iterable[str] = (),
    ) -> Self:
        """Each variable's table has an axis for each of its parents, in order, and its own states last."""
        return cls(states, parents, tables, hidden)

    @classmethod
    def from_functions(
        cls,
        functions: Mapping[str, Any],
        states: Mapping[str, Sequence[State]] | None = None,
        hidden: Iterable[str] = (),
    ) -> Self:
        """Each variable is a function whose arguments are named after its parents, or a constant.

        It gives a dict of probabilities by state, or one state. A variable without ``states`` has the states
        0 and 1, and may also give the probability of 1.
        """
        parents = {
            name: list(inspect.signature(rule).parameters) if callable(rule) else [] for name, rule in functions.items()
        }
        graph = CausalGraph(functions, [(parent, name) for name, own in parents.items() for parent in own])
        declared = {graph.find(name)[0]: own for name, own in (states or {}).items()}
        every = {name: declared.get(name, (0, 1)) for name in functions}
        parents = {name: graph.find(own) for name, own in parents.items()}
        check_size(every, parents)
        tables = {}
        for name, rule in functions.items():
            names, axes = Names(f"state of {name}", map(str, every[name]), False), [every[one] for one in parents[name]]
            answers = (rule(*values) if callable(rule) else rule for values in itertools.product(*axes))
            tables[name] = np.reshape(
                [_row(answer, names, name not in declared) for answer in answers], [*map(len, axes), -1]
            )
        return cls(every, parents, tables, hidden)

    def _checked_table(self, name: str, given: Any) -> np.ndarray:
        shape = tuple(len(self.states[one]) for one in (*self.parents[name], name))
        if given is None or not shape[-1]:
            raise InputError(f"{name} has no {'table' if shape[-1] else 'states'}")
        try:
            table = np.array(given, np.float64, order="C")
        except (TypeError, ValueError):
            raise InputError(f"the table of {name} must be a rectangular array of numbers") from None
        if table.shape != shape:
            raise InputError(f"the table of {name} has the shape {table.shape}, not {shape}")
        axes = [self.states[parent] for parent in self.parents[name]]
        return normalised(table, lambda row: row_name(name, axes, row))

    @property
    def order(self) -> tuple[str, ...]:
        """The variables, causes before effects."""
        return self._whole.order

    @functools.cached_property
    def graph(self) -> CausalGraph:
        """Over the observed variables."""
        return self._whole.without(self.hidden)

    def variable(self, name: Any) -> str:
        """The variable with this name."""
        return self.variables[self._whole.names.index(name)]

    def state_index(self, variable: str, state: Any) -> int:
        """The place of a state among the variable's. States are matched as text, so 1 finds "1"."""
        return self._state_names[variable].index(state)

    def hiding(self, hidden: Iterable[str]) -> Self:
        """The same model with these variables unobserved too."""
        other = copy.copy(self)
        other.hidden = tuple(dict.fromkeys([*self.hidden, *self._whole.find(hidden)]))
        vars(other).pop("graph", None)
        return other

    def probability(self, variable: str, state: State, do: Mapping[str, State] | None = None) -> float:
        """P(variable = state) when the variables in ``do`` are set. Exact, by variable elimination."""
        target = self.variable(variable)
        fixed = {
            self.variable(name): self.state_index(self.variable(name), value) for name, value in (do or {}).items()
        }
        index = self.state_index(target, state)
        if target in fixed:
            return float(fixed[target] == index)
        return float(eliminate(self.parents, self.tables, target, fixed=fixed)[index])

    def to_record(self) -> dict[str, Any]:
        """As lists, since the order of the variables matters."""
        parts: dict[str, dict[str, Any]] = {"states": self.states, "parents": self.parents, "tables": self.tables}
        return {"variables": self.variables, "hidden": self.hidden} | {
            key: list(part.values()) for key, part in parts.items()
        }

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """The model that ``to_record`` described."""
        try:
            states, parents, tables = (
                dict(zip(record["variables"], record[key], strict=True)) for key in ("states", "parents", "tables")
            )
            return cls(states, parents, tables, record["hidden"])
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Model: {len(self.variables)} variables, {len(self.hidden)} hidden>"


def normalised(table: np.ndarray, name_of_row: Callable[[int], str]) -> np.ndarray:
    """The table with each row summing to 1. A row far from that is refused by name."""
    rows = table.reshape(-1, table.shape[-1])
    if len(wrong := np.argwhere(~(rows >= 0))):
        raise InputError(f"{name_of_row(wrong[0, 0])} holds {rows[tuple(wrong[0])]}, which is no probability")
    return (rows / row_scales(rows.sum(axis=1), name_of_row)[:, None]).reshape(table.shape)


def row_name(variable: str, axes: Sequence[Sequence[State]], row: int) -> str:
    """A row of a table, by its parents' states."""
    if not axes:
        return f"the table of {variable}"
    places = np.unravel_index(row, [len(states) for states in axes])
    labels = (str(states[int(place)]) for states, place in zip(axes, places, strict=True))
    return f"the row ({', '.join(labels)}) of {variable}"


def _row(answer: Any, names: Names, binary: bool) -> np.ndarray:
    if binary and isinstance(answer, int | float | np.number | np.bool_):
        return np.array([1 - float(answer), float(answer)])
    row = np.zeros(names.count)
    for state, chance in answer.items() if isinstance(answer, Mapping) else [(answer, 1.0)]:
        row[names.index(state)] += chance
    return row
