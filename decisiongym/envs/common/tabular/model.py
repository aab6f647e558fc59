"""A POMDP with several possible starts."""

import copy
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from decisiongym.core.errors import InputError
from decisiongym.core.names import Names, names_for
from decisiongym.core.options import Probability, checked, is_integer
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.sparse import row_of_entries, spread, stochastic


class Outcomes(NamedTuple):
    """Everything that can happen in a step, as parallel arrays, ordered by action and then state."""

    action: np.ndarray
    state: np.ndarray
    next_state: np.ndarray
    observation: np.ndarray | None
    """None where the reward does not depend on it."""
    probability: np.ndarray


class RewardRule(NamedTuple):
    """Rewards as a function of the outcomes, for tables too large to write out."""

    of: Callable[[Outcomes], np.ndarray]
    by_observation: bool


class Tables(NamedTuple):
    """A model as kernels read it. Row ``action·S + state`` of a table starts at that ``*_start`` entry."""

    transition_start: np.ndarray
    transition_state: np.ndarray
    transition_probability: np.ndarray
    emission_start: np.ndarray
    emission_symbol: np.ndarray
    emission_probability: np.ndarray
    reward: np.ndarray
    """Expected, by state and action."""


class Model:
    """A POMDP with k starts, of which an adversary picks one. It never changes, and is sparse inside.

    Args:
        transitions: P(s′ | a, s) as (A, S, S), or one sparse matrix for each action.
        emissions: P(o | a, s′) as (A, S, Z), or one sparse matrix for each action.
        rewards: (A, S), (A, S, S′) or (A, S, S′, Z). An axis of length 1 stands for all.
        starts: (k, S), one distribution for each start, or a single one. Uniform by default.
        initial_states: In place of ``starts``: one start in each of these states, by index or name.
        states, actions, observations, start_names: Names. By default "0", "1", ...
        discount: Used where a task or a solver is given none.
    """

    def __init__(
        self,
        transitions: Any,
        emissions: Any,
        rewards: Any,
        starts: Any = None,
        *,
        initial_states: Iterable[int | str] | None = None,
        states: Iterable[str] | None = None,
        actions: Iterable[str] | None = None,
        observations: Iterable[str] | None = None,
        start_names: Iterable[str] | None = None,
        discount: float | None = 1.0,
    ) -> None:
        moves, sights = _stacked(transitions, "transitions"), _stacked(emissions, "emissions")
        state_count = moves.shape[1]
        limits.check_counts(states=state_count, observations=sights.shape[1])
        action_count, left_over = divmod(moves.shape[0], state_count)
        if left_over or sights.shape[0] != moves.shape[0]:
            raise InputError("transitions must have the shape (A, S, S), and emissions (A, S, Z)")
        limits.check_counts(states=state_count, actions=action_count)
        self.states = names_for("state", states, state_count)
        self.actions = names_for("action", actions, action_count)
        self.observations = names_for("observation", observations, sights.shape[1])
        self.discount: float | None = checked(Probability | None, discount, "discount")
        """None for a union of models that disagree on it."""
        self.transitions = stochastic(moves, functools.partial(self._row_name, "T"))
        """Sparse, with a row for each ``action·S + state``."""
        self.emissions = stochastic(sights, functools.partial(self._row_name, "O"))
        """Sparse, with a row for each ``action·S + next state``."""
        self._set_rewards(rewards if isinstance(rewards, RewardRule) else self._rule_from_array(rewards))
        if initial_states is None:
            self._set_starts(np.full(state_count, 1 / state_count) if starts is None else starts, start_names)
        elif starts is None:
            self._start_in(initial_states)
        else:
            raise InputError("give either starts or initial_states")

    def _row_name(self, table: str, row: int) -> str:
        action, state = divmod(row, len(self.states))
        return f"the row '{table}: {self.actions[action]} : {self.states[state]}'"

    def _rule_from_array(self, rewards: Any) -> RewardRule:
        table = _numbers(rewards, "rewards")
        full = (len(self.actions), len(self.states), len(self.states), len(self.observations))
        if not 2 <= table.ndim <= 4 or any(n not in (1, m) for n, m in zip(table.shape, full, strict=False)):
            raise InputError(f"rewards have the shape {table.shape}, not {full[:2]}, {full[:3]} or {full}")
        by_observation = table.ndim == 4 and table.shape[3] > 1
        table = np.broadcast_to(table.reshape(table.shape + (1,) * (4 - table.ndim)), full)
        return RewardRule(
            lambda at: table[at.action, at.state, at.next_state, at.observation if by_observation else 0],
            by_observation,
        )

    def _set_rewards(self, rule: RewardRule) -> None:
        self.rewards_by_observation = rule.by_observation
        outcomes = self.outcomes()
        self.rewards = np.array(rule.of(outcomes), np.float64)
        """One for each of ``outcomes()``."""
        if self.rewards.shape != outcomes.state.shape or not np.isfinite(self.rewards).all():
            raise InputError("rewards must be finite numbers, one for each outcome")
        shape = (len(self.states), len(self.actions))
        cells = outcomes.state * shape[1] + outcomes.action
        expected = np.bincount(cells, outcomes.probability * self.rewards, shape[0] * shape[1])
        moves, sights = self.transitions, self.emissions
        self.tables = Tables(
            moves.indptr, moves.indices, moves.data, sights.indptr, sights.indices, sights.data, expected.reshape(shape)
        )

    def _set_starts(self, starts: Any, names: Iterable[str] | None) -> None:
        rows = starts if issparse(starts) else np.atleast_2d(_numbers(starts, "starts"))
        if rows.ndim != 2 or rows.shape[1] != len(self.states) or rows.shape[0] == 0:
            raise InputError(f"starts have the shape {rows.shape}, not (k, {len(self.states)})")
        self.starts = stochastic(rows, lambda row: f"start {row}")
        """Sparse, with one distribution over the states for each start."""
        lone = ["start belief"] if names is None and rows.shape[0] == 1 else names
        self.start_names = names_for("start", lone, rows.shape[0])

    def _start_in(self, initial_states: Iterable[int | str]) -> None:
        if isinstance(initial_states, str) or is_integer(initial_states):
            initial_states = [initial_states]  # type: ignore[list-item]
        if not isinstance(initial_states, Iterable):
            raise InputError(f"initial_states is a list of states, not {initial_states!r}")
        names = Names("state", self.states)
        indices = [names.index(state) for state in initial_states]
        if not indices:
            raise InputError("initial_states is empty")
        count = len(indices)
        starts = csr_array((np.ones(count), indices, np.arange(count + 1)), (count, len(self.states)))
        labels = (self.states[index] for index in indices)
        self._set_starts(starts, [f"state {label}" if label.isdigit() else label for label in labels])

    def with_initial_states(self, initial_states: Iterable[int | str]) -> Self:
        """The same model with one start in each of these states, given by index or name."""
        other = copy.copy(self)
        other._start_in(initial_states)
        return other

    def with_starts(self, starts: Any, names: Iterable[str] | None = None) -> Self:
        """The same model with these start distributions, as (k, S)."""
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
        """``discount`` if one is given, else the model's."""
        chosen = self.discount if discount is None else checked(Probability, discount, "discount")
        if chosen is None:
            raise InputError("the models in this union have different discounts: give one")
        return chosen

    def outcomes(self) -> Outcomes:
        """The possible (a, s, s′), or (a, s, s′, o) where the reward depends on the observation."""
        moves, sights = self.transitions, self.emissions
        action, state = np.divmod(row_of_entries(moves), len(self.states))
        if not self.rewards_by_observation:
            return Outcomes(action, state, moves.indices, None, moves.data)
        rows = action * len(self.states) + moves.indices
        counts = np.diff(sights.indptr)[rows]
        limits.check_entries(int(counts.sum(dtype=np.int64)), "R")
        move, place = spread(counts)
        sight = sights.indptr[rows[move]] + place
        probability = moves.data[move] * sights.data[sight]
        return Outcomes(action[move], state[move], moves.indices[move], sights.indices[sight], probability)

    def rewards_at(self, wanted: Outcomes) -> np.ndarray:
        """The rewards of outcomes that are possible in this model."""

        def keys(at: Outcomes) -> np.ndarray:
            key = (at.action.astype(np.int64) * len(self.states) + at.state) * len(self.states) + at.next_state
            return key * len(self.observations) + at.observation if self.rewards_by_observation else key

        return self.rewards[np.searchsorted(keys(self.outcomes()), keys(wanted))]

    @staticmethod
    def union(models: Iterable["Model"], names: Sequence[str] | None = None) -> "Model":
        """Several environments side by side, each with its own starts.

        They must have the same action and observation names, in any order.
        """
        from decisiongym.envs.common.tabular.union import union

        return union(models, names)

    def to_record(self) -> dict[str, Any]:
        """The model as JSON values and arrays."""
        record = {name: getattr(self, name) for name in (*_PLAIN_FIELDS, "rewards", "rewards_by_observation")}
        for name in _SPARSE_FIELDS:
            rows = getattr(self, name)
            record[name] = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr, "shape": rows.shape}
        return record

    @classmethod
    def from_record(cls, record: Any) -> Self:
        """The model that ``to_record`` described."""
        try:
            sparse = {}
            for name in _SPARSE_FIELDS:
                rows = record[name]
                sparse[name] = csr_array((rows["data"], rows["indices"], rows["indptr"]), tuple(rows["shape"]))
                sparse[name].check_format(full_check=True)
            rewards = RewardRule(lambda _: record["rewards"], record["rewards_by_observation"])
            return cls(rewards=rewards, **sparse, **{name: record[name] for name in _PLAIN_FIELDS})
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        sizes = (len(self.states), len(self.actions), len(self.observations), len(self.start_names))
        return "<Model: {} states, {} actions, {} observations, k = {}>".format(*sizes)


_PLAIN_FIELDS = ("states", "actions", "observations", "start_names", "discount")
_SPARSE_FIELDS = ("transitions", "emissions", "starts")


def _numbers(values: Any, name: str) -> np.ndarray:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a rectangular array of numbers") from None


def _stacked(table: Any, name: str) -> Any:
    """The actions' matrices, one below the other."""
    if isinstance(table, list | tuple) and table and all(issparse(matrix) for matrix in table):
        if len({matrix.shape for matrix in table}) > 1:
            raise InputError(f"the matrices of {name} differ in shape")
        table = vstack(table)
    if issparse(table):
        limits.check_entries(table.nnz, name)
        return table
    dense = _numbers(table, name)
    if dense.ndim != 3 or dense.size == 0 or (name == "transitions" and dense.shape[1] != dense.shape[2]):
        raise InputError(f"{name} have the shape {dense.shape}, not (A, S, {'S' if name == 'transitions' else 'Z'})")
    limits.check_entries(int(np.count_nonzero(dense)), name)
    return dense.reshape(-1, dense.shape[2])
