"""A Markov decision process whose reward is a vector."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, hstack, issparse, sparray

from decisiongym.core.errors import InputError
from decisiongym.core.names import names_for
from decisiongym.core.options import Natural, checked
from decisiongym.envs.common.arrays import finite_array, number_array
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.sparse import row_of_entries, sparse_from_record, sparse_record, stochastic
from decisiongym.envs.common.tabular.tables import Outcomes, RewardRule

MOST_OBJECTIVES = 12
_ROUNDING = 1e-12


class Model:
    """A Markov decision process with S states, A actions and m objectives. It never changes, and is sparse inside.

    Args:
        transitions: P(s′ | s, a) as (S, A, S), or as a sparse matrix with the rows ``s·A + a``. What a row lacks of 1
            is the chance that the episode ends.
        rewards: The rewards as (S, A, m) or (S, A, S′, m), for up to 12 objectives. In the second form, a step that
            leads to no state pays nothing.
        start: The distribution of the first state, as (S,).
        final_states: States that end the episode when a step leads to them.
        objectives: The names of the objectives. By default they are "objective 0", "objective 1", and so on.

    Raises:
        InputError: The shapes do not agree, a row sums past 1, a number is not finite, or the model is too large.
    """

    def __init__(
        self,
        transitions: ArrayLike | sparray,
        rewards: ArrayLike | RewardRule,
        start: ArrayLike,
        *,
        final_states: Iterable[int] = (),
        objectives: Iterable[str] | None = None,
    ) -> None:
        rows = _transition_rows(transitions)
        self.state_count: int = rows.shape[1]
        self.action_count: int = rows.shape[0] // self.state_count
        lacking = 1 - rows.sum(axis=1)
        endings = csr_array(np.where(lacking > _ROUNDING, lacking, 0)[:, None])
        self.outcomes = stochastic(hstack([rows, endings]), self._row_name)
        """A sparse matrix with a distribution in each row ``state·A + action``. Column S is the episode's end."""
        self.pairs = row_of_entries(self.outcomes)
        """The row of each stored outcome."""
        self.rewards = self._rewards_by_outcome(rewards)
        """The reward vector of each stored outcome."""
        count = self.rewards.shape[1]
        numbered = [f"objective {index}" for index in range(count)]
        self.objectives = names_for("objective", numbered if objectives is None else objectives, count)
        """The names of the objectives."""
        self.start = self._start_distribution(start)
        """The distribution of the first state."""
        self.final_states = self._final_states(final_states)
        self.ends = np.isin(self.outcomes.indices, [*self.final_states, self.state_count])
        """Whether each stored outcome ends the episode."""
        self.mean_rewards = np.zeros((rows.shape[0], count))
        """The expected reward vector of each row."""
        np.add.at(self.mean_rewards, self.pairs, self.outcomes.data[:, None] * self.rewards)

    def _row_name(self, row: int) -> str:
        state, action = divmod(row, self.action_count)
        return f"the row of transitions for state {state} and action {action}"

    def _rewards_by_outcome(self, rewards: ArrayLike | RewardRule) -> np.ndarray:
        state, action = np.divmod(self.pairs, self.action_count)
        outcomes = Outcomes(action, state, self.outcomes.indices, None, self.outcomes.data)
        if isinstance(rewards, RewardRule):
            by_outcome = finite_array(rewards.rewards_at(outcomes), "rewards")
        else:
            by_outcome = self._look_up(finite_array(rewards, "rewards"), outcomes)
        if by_outcome.shape[:-1] != state.shape:
            raise InputError("rewards must have one vector for each outcome")
        if not 1 <= by_outcome.shape[1] <= MOST_OBJECTIVES:
            raise InputError(f"rewards have {by_outcome.shape[1]} objectives, and a model takes 1 to {MOST_OBJECTIVES}")
        return by_outcome

    def _look_up(self, table: np.ndarray, outcomes: Outcomes) -> np.ndarray:
        states = self.state_count
        actions = self.action_count
        if table.shape[:-1] == (states, actions):
            return table[outcomes.state, outcomes.action]
        if table.shape[:-1] != (states, actions, states):
            shapes = f"({states}, {actions}, m) or ({states}, {actions}, {states}, m)"
            raise InputError(f"rewards have the shape {table.shape}, not {shapes}")
        has_state = outcomes.next_state < states
        paid = table[outcomes.state, outcomes.action, np.where(has_state, outcomes.next_state, 0)]
        return np.where(has_state[:, None], paid, 0.0)

    def _start_distribution(self, start: ArrayLike) -> np.ndarray:
        given = number_array(start, "start")
        if given.shape != (self.state_count,):
            raise InputError(f"start has the shape {given.shape}, not ({self.state_count},)")
        return stochastic(given[None], lambda _: "start").toarray()[0]

    def _final_states(self, given: Iterable[int]) -> list[int]:
        states = sorted(checked(set[Natural], given, "final_states"))
        if states and states[-1] >= self.state_count:
            raise InputError(f"final_states has {states[-1]}, but the states are 0 to {self.state_count - 1}")
        return states

    def reward_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the greatest reward of each objective in one step, widened to take in 0."""
        return np.minimum(self.rewards.min(axis=0), 0), np.maximum(self.rewards.max(axis=0), 0)

    def to_record(self) -> dict[str, Any]:
        """The model as JSON values and arrays."""
        return {
            "transitions": sparse_record(self.outcomes[:, :-1]),
            "rewards": self.rewards,
            "start": self.start,
            "final_states": self.final_states,
            "objectives": self.objectives,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The model that ``to_record`` described.

        Raises:
            InputError: The record is damaged.
        """
        try:
            return cls(
                sparse_from_record(record["transitions"]),
                RewardRule(lambda _: record["rewards"], by_observation=False),
                record["start"],
                final_states=record["final_states"],
                objectives=record["objectives"],
            )
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"not a stored model: {error!r}") from None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Model: {self.state_count} states, {self.action_count} actions, {len(self.objectives)} objectives>"


def _transition_rows(transitions: ArrayLike | sparray) -> csr_array:
    """The transitions with a row for each pair of state and action, once their shape and size are checked."""
    table: Any = transitions
    if issparse(table):
        if table.ndim != 2 or 0 in table.shape or table.shape[0] % table.shape[1]:
            raise InputError(f"sparse transitions have the shape {table.shape}, not (S·A, S)")
        entries = table.nnz
    else:
        table = number_array(transitions, "transitions")
        if table.ndim != 3 or table.size == 0 or table.shape[0] != table.shape[2]:
            raise InputError(f"transitions have the shape {table.shape}, not (S, A, S)")
        table = table.reshape(-1, len(table))
        entries = int(np.count_nonzero(table))
    limits.check_counts(states=table.shape[1], actions=table.shape[0] // table.shape[1])
    limits.check_entries(entries, "transitions")
    return csr_array(table, dtype=np.float64)
