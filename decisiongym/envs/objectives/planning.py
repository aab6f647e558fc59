"""Planning for one weight vector by backward induction, and the exact returns of a policy.

A policy here holds each action's probability as (levels, S, A). Level t is for the step after t others, and the last
level serves all later steps, so a stationary policy has one.
"""

from typing import NamedTuple, Self

import numpy as np

from decisiongym.core.jit.kernels import compiled
from decisiongym.core.limits import check_memory
from decisiongym.envs.objectives.model import Model

_TIE = 1e-9  # Values this close count as equal, as a share of the largest.
_BYTES_PER_VALUE = 32  # A Q-value, a probability, a flow, and room for a copy.


class Moves(NamedTuple):
    """The transitions after which an episode goes on, as parallel arrays."""

    pair: np.ndarray
    """``state·A + action``."""
    next_state: np.ndarray
    probability: np.ndarray


@compiled
def _induct_backwards(
    moves: Moves, rewards: np.ndarray, discount: float, values: np.ndarray, q_values: np.ndarray
) -> None:
    """Fill ``q_values`` by step and pair. ``values`` holds each state's value after the step, and begins at 0."""
    actions = len(rewards) // len(values)
    for step in range(len(q_values) - 1, -1, -1):
        for pair in range(len(rewards)):
            q_values[step, pair] = rewards[pair]
        for entry in range(len(moves.pair)):
            q_values[step, moves.pair[entry]] += discount * moves.probability[entry] * values[moves.next_state[entry]]
        for state in range(len(values)):
            values[state] = q_values[step, state * actions]
            for action in range(1, actions):
                values[state] = max(values[state], q_values[step, state * actions + action])


def optimal_q_values(moves: Moves, rewards: np.ndarray, discount: float, horizon: int) -> np.ndarray:
    """The optimal Q-values, as (horizon, S, A), for scalar rewards of (S, A)."""
    q_values = np.empty((horizon, rewards.size))
    _induct_backwards(moves, rewards.ravel(), discount, np.zeros(len(rewards)), q_values)
    return q_values.reshape(horizon, *rewards.shape)


@compiled
def _flow_forwards(moves: Moves, policy: np.ndarray, visits: np.ndarray, flows: np.ndarray) -> None:
    """Given the first row of ``visits``, fill the others and ``flows``: the chance of each state, and of each pair."""
    levels, states, actions = policy.shape
    for step in range(len(flows)):
        for state in range(states):
            for action in range(actions):
                chance = visits[step, state] * policy[min(step, levels - 1), state, action]
                flows[step, state * actions + action] = chance
        for entry in range(len(moves.pair)):
            visits[step + 1, moves.next_state[entry]] += flows[step, moves.pair[entry]] * moves.probability[entry]


def greedy_policy(q_values: np.ndarray) -> np.ndarray:
    """The policy that splits evenly among the best actions."""
    best = q_values.max(axis=-1, keepdims=True)
    is_best = q_values >= best - _TIE * np.abs(best)
    return is_best / is_best.sum(axis=-1, keepdims=True)


class Planner(NamedTuple):
    """A model with a discount and a horizon."""

    model: Model
    moves: Moves
    discount: float
    horizon: int

    @classmethod
    def of(cls, model: Model, discount: float, horizon: int) -> Self:
        """Prepare a model for planning, or raise an ``InputError`` if its tables would be too large."""
        values = horizon * model.state_count * model.action_count
        check_memory(values * _BYTES_PER_VALUE, f"planning {horizon:,} steps ahead in {model.state_count:,} states")
        goes_on = ~model.ends
        next_states = model.outcomes.indices[goes_on].astype(np.int64)
        return cls(model, Moves(model.pairs[goes_on], next_states, model.outcomes.data[goes_on]), discount, horizon)

    def q_values(self, weights: np.ndarray) -> np.ndarray:
        """The optimal Q-values of the weighted reward, as (horizon, S, A)."""
        rewards = (self.model.mean_rewards @ weights).reshape(self.model.state_count, -1)
        return optimal_q_values(self.moves, rewards, self.discount, self.horizon)

    def flows(self, policy: np.ndarray) -> np.ndarray:
        """The chance that the policy is in each state and takes each action at each step, as (horizon, S, A)."""
        visits = np.zeros((self.horizon + 1, self.model.state_count))
        visits[0] = self.model.start
        flows = np.empty((self.horizon, len(self.model.mean_rewards)))
        _flow_forwards(self.moves, policy, visits, flows)
        return flows.reshape(self.horizon, *policy.shape[1:])

    def returns(self, policy: np.ndarray) -> np.ndarray:
        """The policy's expected discounted return in each objective."""
        rewards_by_step = self.flows(policy).reshape(self.horizon, -1) @ self.model.mean_rewards
        return self.discount ** np.arange(self.horizon) @ rewards_by_step

    def optimal_returns(self, weights: np.ndarray) -> np.ndarray:
        """The return vector of a deterministic policy that is optimal for these weights."""
        actions = self.q_values(weights).argmax(axis=-1)
        return self.returns(one_hot(actions, self.model.action_count))

    def optimal_flows(self, objective: int) -> np.ndarray:
        """The ``flows`` of the policy that is optimal for one objective alone, with tied actions split evenly."""
        weights = np.eye(len(self.model.objectives))[objective]
        return self.flows(greedy_policy(self.q_values(weights)))


def one_hot(actions: np.ndarray, action_count: int) -> np.ndarray:
    """The policy that always takes these actions, which are (levels, S)."""
    return (actions[..., None] == np.arange(action_count)).astype(np.float64)


def conflict_among(visits: np.ndarray) -> float:
    """Γ = maxₖ Σₛ (dₖ − d̄)² / d̄ for the rows dₖ, whose mean is d̄. What a row lacks of 1 is the state "ended"."""
    distributions = np.column_stack([visits, np.maximum(1 - visits.sum(axis=1), 0)])
    mean = distributions.mean(axis=0)
    visited = mean > 0
    squares = (distributions - mean)[:, visited] ** 2
    return float((squares / mean[visited]).sum(axis=1).max())
