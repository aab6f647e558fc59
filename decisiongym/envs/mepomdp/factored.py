"""A POMDP whose states, actions and observations are tuples of variables, and its flat ``Model``."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.common.tabular.sparse import groups_and_offsets
from decisiongym.envs.common.tabular.tables import Outcomes, RewardRule


class Variable(NamedTuple):
    """A name, and the names of its values."""

    name: str
    values: tuple[str, ...]


class Factor(NamedTuple):
    """A table with an axis for each of some variables. A distribution is over the last one, given the others."""

    variables: tuple[str, ...]
    table: np.ndarray


class Product:
    """Some variables as one. Its values are numbered with the last variable changing fastest."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.sizes = {variable.name: len(variable.values) for variable in variables}
        self.size = math.prod(self.sizes.values())
        self.strides: dict[str, int] = {}
        stride = 1
        for name, size in reversed(self.sizes.items()):
            self.strides[name] = stride
            stride *= size

    def names(self) -> list[str]:
        """The name of each value: those of the variables' values, with commas between them."""
        return [",".join(values) for values in itertools.product(*(variable.values for variable in self.variables))]

    def value_of(self, name: str, codes: np.ndarray) -> np.ndarray:
        """One variable's value in each of these values of the product."""
        return codes // self.strides[name] % self.sizes[name]


class FactoredModel(NamedTuple):
    """Each list of distributions is in an order in which a variable comes after those that it depends on."""

    actions: Product
    states: Product
    next_states: Product
    """The same variables, under their names after the action."""
    observations: Product
    """The fully observed variables of ``next_states``, and then the observation variables."""
    start: list[Factor]
    transitions: list[Factor]
    emissions: list[Factor]
    rewards: list[Factor]
    """They are added up."""
    discount: float

    def flatten(self) -> Model:
        """The same POMDP with one variable of each kind.

        Raises:
            InputError: A table has too many nonzero entries.
        """
        action, state = np.divmod(np.arange(self.actions.size * self.states.size), self.states.size)
        fully_observed = np.zeros_like(state)
        for name in self.observations.sizes.keys() & self.next_states.sizes.keys():
            fully_observed += self.next_states.value_of(name, state) * self.observations.strides[name]
        before = {self.actions: action, self.states: state}
        after = {self.actions: action, self.next_states: state}
        seen_only = self.observations.sizes.keys() - self.next_states.sizes.keys()
        by_observation = any(seen_only.intersection(factor.variables) for factor in self.rewards)
        return Model(
            _joint(self.transitions, before, self.next_states, np.zeros_like(state), "T"),
            _joint(self.emissions, after, self.observations, fully_observed, "O"),
            RewardRule(self._rewards_at, by_observation),
            _joint(self.start, {}, self.states, np.zeros(1, np.int64), "the start belief"),
            states=self.states.names(),
            actions=self.actions.names(),
            observations=self.observations.names(),
            discount=self.discount,
        )

    def _rewards_at(self, outcomes: Outcomes) -> np.ndarray:
        codes = {self.actions: outcomes.action, self.states: outcomes.state, self.next_states: outcomes.next_state}
        if outcomes.observation is not None:
            codes[self.observations] = outcomes.observation
        rewards = np.zeros(len(outcomes.state))
        for factor in self.rewards:
            rewards += factor.table.ravel()[_cells(factor.variables, codes, len(rewards))]
        return rewards


def _cells(variables: Sequence[str], codes: Mapping[Product, np.ndarray], count: int) -> np.ndarray:
    """Where each of ``count`` cases lies in a table over these variables, once that is flat."""
    cells = np.zeros(count, np.int64)
    for name in variables:
        product = next(product for product in codes if name in product.sizes)
        cells = cells * product.sizes[name] + product.value_of(name, codes[product])
    return cells


def _joint(
    factors: Sequence[Factor], given: Mapping[Product, np.ndarray], drawn: Product, fixed: np.ndarray, title: str
) -> csr_array:
    """Multiply distributions, into a matrix with a row for each case of ``given``, and ``drawn``'s values as columns.

    ``fixed`` is, for each case, the part of the column that no factor draws.
    """
    rows = np.arange(len(fixed))
    columns = fixed
    probabilities = np.ones(len(fixed))
    for factor in factors:
        *parents, name = factor.variables
        table = csr_array(factor.table.reshape(-1, drawn.sizes[name]))
        codes = {product: values[rows] for product, values in given.items()} | {drawn: columns}
        cells = _cells(parents, codes, len(rows))
        counts = np.diff(table.indptr)[cells]
        limits.check_entries(int(counts.sum(dtype=np.int64)), title)
        earlier, offsets = groups_and_offsets(counts)
        entries = table.indptr[cells[earlier]] + offsets
        rows = rows[earlier]
        columns = columns[earlier] + table.indices[entries] * drawn.strides[name]
        probabilities = probabilities[earlier] * table.data[entries]
    return csr_array((probabilities, (rows, columns)), (len(fixed), drawn.size))
