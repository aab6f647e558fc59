"""A POMDP with several possible starts."""

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import block_diag, issparse, sparray, vstack

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names, names_for
from decisiongym.core.options import Probability, checked, is_integer
from decisiongym.envs.common.arrays import number_array
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.sparse import (
    groups_and_offsets,
    point_masses,
    row_of_entries,
    sparse_from_record,
    sparse_record,
    stochastic,
)
from decisiongym.envs.common.tabular.tables import Outcomes, RewardRule, Tables
from decisiongym.envs.common.tabular.union import UnionTables

Matrix: TypeAlias = ArrayLike | sparray
"""A dense or a sparse array."""

_PLAIN_FIELDS = ("states", "actions", "observations", "start_names", "discount")
_SPARSE_FIELDS = ("transitions", "emissions", "starts")


class Model:
    """A POMDP with k starts, of which an adversary picks one. It never changes, and is sparse inside.

    It has S states, A actions and Z observations.

    Args:
        transitions: P(s′ | a, s) as (A, S, S), or one sparse matrix for each action.
        emissions: P(o | a, s′) as (A, S, Z), or one sparse matrix for each action.
        rewards: The rewards as (A, S), (A, S, S′) or (A, S, S′, Z). An axis of length 1 stands for all.
        starts: One distribution over the states for each start, as (k, S), or a single one. By default there is
            one start, which is uniform.
        initial_states: In place of ``starts``: one start in each of these states, by index or name.
        states: The names of the states. By default they are "0", "1", and so on, like the other names.
        actions: The names of the actions.
        observations: The names of the observations.
        start_names: The names of the starts.
        discount: The discount that is used where a task or a solver is given none.

    Raises:
        InputError: The shapes do not agree, a row is no distribution, a name is repeated, or the model is too large.
    """

    def __init__(
        self,
        transitions: Matrix | Sequence[Matrix],
        emissions: Matrix | Sequence[Matrix],
        rewards: ArrayLike | RewardRule,
        starts: Matrix | None = None,
        *,
        initial_states: Iterable[int | str] | None = None,
        states: Iterable[str] | None = None,
        actions: Iterable[str] | None = None,
        observations: Iterable[str] | None = None,
        start_names: Iterable[str] | None = None,
        discount: float | None = 1.0,
    ) -> None:
        transition_rows = _stacked(transitions, "transitions", square=True)
        emission_rows = _stacked(emissions, "emissions", square=False)
        row_count, state_count = transition_rows.shape
        observation_count = emission_rows.shape[1]
        limits.check_counts(states=state_count, observations=observation_count)
        action_count, left_over = divmod(row_count, state_count)
        if left_over or emission_rows.shape[0] != row_count:
            raise InputError("transitions must have the shape (A, S, S), and emissions (A, S, Z)")
        limits.check_counts(states=state_count, actions=action_count)

        self.states = names_for("state", states, state_count)
        """The names of the states."""
        self.actions = names_for("action", actions, action_count)
        """The names of the actions."""
        self.observations = names_for("observation", observations, observation_count)
        """The names of the observations."""
        self.discount: float | None = checked(Probability | None, discount, "discount")
        """The default discount. It is None for a union of models that disagree on it."""
        self.transitions = stochastic(transition_rows, functools.partial(self._row_name, "T"))
        """A sparse matrix with a distribution over next states in each row ``action·S + state``."""
        self.emissions = stochastic(emission_rows, functools.partial(self._row_name, "O"))
        """A sparse matrix with a distribution over observations in each row ``action·S + next state``."""
        self._set_rewards(rewards if isinstance(rewards, RewardRule) else self._rule_from_array(rewards))

        if starts is not None and initial_states is not None:
            raise InputError("give either starts or initial_states")
        if initial_states is not None:
            self._set_initial_states(initial_states)
        elif starts is not None:
            self._set_starts(starts, start_names)
        else:
            self._set_starts(np.full(state_count, 1 / state_count), start_names)

    def _row_name(self, table: str, row: int) -> str:
        action, state = divmod(row, len(self.states))
        return f"the row '{table}: {self.actions[action]} : {self.states[state]}'"

    def _rule_from_array(self, rewards: ArrayLike) -> RewardRule:
        given = number_array(rewards, "rewards")
        full = (len(self.actions), len(self.states), len(self.states), len(self.observations))
        axes_fit = all(size in (1, full_size) for size, full_size in zip(given.shape, full, strict=False))
        if not 2 <= given.ndim <= 4 or not axes_fit:
            raise InputError(f"rewards have the shape {given.shape}, not {full[:2]}, {full[:3]} or {full}")
        missing_axes = tuple(range(given.ndim, 4))
        given = np.expand_dims(given, missing_axes)
        table = np.broadcast_to(given, full)

        def rewards_at(outcomes: Outcomes) -> np.ndarray:
            observation = 0 if outcomes.observation is None else outcomes.observation
            return table[outcomes.action, outcomes.state, outcomes.next_state, observation]

        return RewardRule(rewards_at, by_observation=given.shape[3] > 1)

    def _set_rewards(self, rule: RewardRule) -> None:
        self.rewards_by_observation = rule.by_observation
        """Whether the reward depends on the observation."""
        outcomes = self.outcomes()
        self.rewards = np.array(rule.rewards_at(outcomes), np.float64)
        """The reward of each of ``outcomes()``."""
        if self.rewards.shape != outcomes.state.shape or not np.isfinite(self.rewards).all():
            raise InputError("rewards must be finite numbers, one for each outcome")
        state_count = len(self.states)
        action_count = len(self.actions)
        pairs = outcomes.state * action_count + outcomes.action
        expected_rewards = np.bincount(pairs, outcomes.probability * self.rewards, state_count * action_count)
        self.tables = Tables(
            transition_start=self.transitions.indptr,
            transition_state=self.transitions.indices,
            transition_probability=self.transitions.data,
            emission_start=self.emissions.indptr,
            emission_symbol=self.emissions.indices,
            emission_probability=self.emissions.data,
            reward=expected_rewards.reshape(state_count, action_count),
        )
        """The model as kernels read it."""

    def _set_starts(self, starts: Matrix, names: Iterable[str] | None) -> None:
        rows: sparray = starts if issparse(starts) else np.atleast_2d(number_array(starts, "starts"))
        if rows.ndim != 2 or rows.shape[1] != len(self.states) or rows.shape[0] == 0:
            raise InputError(f"starts have the shape {rows.shape}, not (k, {len(self.states)})")
        self.starts = stochastic(rows, lambda row: f"start {row}")
        """A sparse matrix with one distribution over the states for each start."""
        if names is None and rows.shape[0] == 1:
            names = ["start belief"]
        self.start_names = names_for("start", names, rows.shape[0])
        """The names of the starts."""

    def _set_initial_states(self, initial_states: object) -> None:
        if isinstance(initial_states, str) or is_integer(initial_states):
            initial_states = [initial_states]
        if not isinstance(initial_states, Iterable):
            raise InputError(f"initial_states is a list of states, not {initial_states!r}")
        state_names = Names("state", self.states)
        indices = [state_names.index(state) for state in initial_states]
        if not indices:
            raise InputError("initial_states is empty")
        names = [state_label(self.states[index]) for index in indices]
        self._set_starts(point_masses(indices, len(self.states)), names)

    def with_initial_states(self, initial_states: Iterable[int | str]) -> Self:
        """The same model with one start in each of these states, given by index or name.

        Raises:
            InputError: A state is unknown, or there is none.
        """
        other = copy.copy(self)
        other._set_initial_states(initial_states)
        return other

    def with_starts(self, starts: Matrix, names: Iterable[str] | None = None) -> Self:
        """The same model with these start distributions, as (k, S), and these names for them.

        Raises:
            InputError: The shape is wrong, or a row is no distribution.
        """
        other = copy.copy(self)
        other._set_starts(starts, names)
        return other

    def mixed(self) -> Self:
        """The ordinary POMDP in which the start is drawn uniformly."""
        return self.with_starts(self.starts.mean(axis=0))

    def prior(self) -> np.ndarray:
        """P(start, state) before the first action, as (k, S), with the starts equally likely."""
        return self.starts.toarray() / self.starts.shape[0]

    def discount_or(self, discount: float | None) -> float:
        """``discount`` if one is given, else the model's.

        Raises:
            InputError: It is not from 0 to 1, or neither is there.
        """
        if discount is not None:
            return checked(Probability, discount, "discount")
        if self.discount is None:
            raise InputError("the models in this union have different discounts: give one")
        return self.discount

    def outcomes(self) -> Outcomes:
        """The possible (a, s, s′), or (a, s, s′, o) where the reward depends on the observation."""
        action, state = np.divmod(row_of_entries(self.transitions), len(self.states))
        next_state = self.transitions.indices
        if not self.rewards_by_observation:
            return Outcomes(action, state, next_state, None, self.transitions.data)
        emission_rows = action * len(self.states) + next_state
        counts = np.diff(self.emissions.indptr)[emission_rows]
        limits.check_entries(int(counts.sum(dtype=np.int64)), "R")
        transition, offset = groups_and_offsets(counts)
        emission = self.emissions.indptr[emission_rows[transition]] + offset
        return Outcomes(
            action=action[transition],
            state=state[transition],
            next_state=next_state[transition],
            observation=self.emissions.indices[emission],
            probability=self.transitions.data[transition] * self.emissions.data[emission],
        )

    def rewards_at(self, wanted: Outcomes) -> np.ndarray:
        """The rewards of outcomes that are possible in this model."""
        return self.rewards[np.searchsorted(self._sort_keys(self.outcomes()), self._sort_keys(wanted))]

    def _sort_keys(self, outcomes: Outcomes) -> np.ndarray:
        """One integer for each outcome, which rises in the order of ``outcomes()``."""
        keys = outcomes.action.astype(np.int64) * len(self.states) + outcomes.state
        keys = keys * len(self.states) + outcomes.next_state
        if self.rewards_by_observation:
            keys = keys * len(self.observations) + outcomes.observation
        return keys

    @staticmethod
    def union(models: Iterable["Model"], names: Sequence[str] | None = None) -> "Model":
        """Several environments side by side, each with its own starts.

        Args:
            models: The environments. They must have the same action and observation names, in any order.
            names: A name for each, which goes before those of its states. By default "env0", "env1", and so on.

        Returns:
            One model with the states and the starts of all.

        Raises:
            InputError: There is no model, the models' names differ, or the union is too large.
        """
        members = list(models)
        if not members or not all(isinstance(member, Model) for member in members):
            raise InputError("a union takes a list of one or more models")
        labels = names_for("environment", names or [f"env{index}" for index in range(len(members))], len(members))
        tables = UnionTables(members, labels)
        first = members[0]
        same_discount = all(member.discount == first.discount for member in members)
        return Model(
            tables.transitions(),
            tables.emissions(),
            RewardRule(tables.rewards_at, any(member.rewards_by_observation for member in members)),
            block_diag([member.starts for member in members]),
            states=tables.state_names(),
            actions=first.actions,
            observations=first.observations,
            start_names=tables.start_names(),
            discount=first.discount if same_discount else None,
        )

    def to_record(self) -> dict[str, Any]:
        """The model as JSON values and arrays."""
        record = {name: getattr(self, name) for name in (*_PLAIN_FIELDS, "rewards", "rewards_by_observation")}
        for name in _SPARSE_FIELDS:
            record[name] = sparse_record(getattr(self, name))
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The model that ``to_record`` described.

        Raises:
            InputError: The record is damaged.
        """
        try:
            arguments = {name: sparse_from_record(record[name]) for name in _SPARSE_FIELDS}
            rewards = RewardRule(lambda _: record["rewards"], record["rewards_by_observation"])
            arguments |= {name: record[name] for name in _PLAIN_FIELDS}
            return cls(rewards=rewards, **arguments)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return (
            f"<Model: {len(self.states)} states, {len(self.actions)} actions, "
            f"{len(self.observations)} observations, k = {len(self.start_names)}>"
        )


def state_label(name: str) -> str:
    """A state's name as it is shown alone, where a bare number would say nothing."""
    return f"state {name}" if name.isdigit() else name


def _stacked(table: Matrix | Sequence[Matrix], name: str, square: bool) -> np.ndarray | sparray:
    """The actions' matrices, one below the other."""
    if isinstance(table, list | tuple) and table and all(issparse(matrix) for matrix in table):
        if len({np.shape(matrix) for matrix in table}) > 1:
            raise InputError(f"the matrices of {name} differ in shape")
        table = vstack(table)
    if issparse(table):
        rows: sparray = table
        limits.check_entries(rows.nnz, name)
        return rows
    dense = number_array(table, name)
    if dense.ndim != 3 or dense.size == 0 or (square and dense.shape[1] != dense.shape[2]):
        raise InputError(f"{name} have the shape {dense.shape}, not {'(A, S, S)' if square else '(A, S, Z)'}")
    limits.check_entries(int(np.count_nonzero(dense)), name)
    return dense.reshape(-1, dense.shape[2])
