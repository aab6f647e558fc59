"""Long-run averages of a model that restarts whenever an episode ends. A policy here is (S, A) probabilities."""

import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.envs.common.tabular.limits import check_entries
from decisiongym.envs.objectives.model import Model

_LEAST_GAIN = 1e-10  # What an action must gain to replace another, as a share of the largest value.


class LongRun:
    """The chain in which a step ends the episode with the chance ``restart``, and the next begins at once.

    Every policy has one recurrent class in it, so its long-run means do not depend on the start.

    Raises:
        InputError: The model is too large for dense tables, or without restarts may have several recurrent classes.
    """

    def __init__(self, model: Model, restart: float) -> None:
        states = model.state_count
        actions = model.action_count
        check_entries(states * actions * states, "a contest's dense table of transitions")
        moves = np.zeros((states * actions, states))
        goes_on = ~model.ends
        moves[model.pairs[goes_on], model.outcomes.indices[goes_on]] = (1 - restart) * model.outcomes.data[goes_on]
        ending = np.bincount(model.pairs, model.outcomes.data * np.where(model.ends, 1, restart), len(moves))

        self.start = model.start
        self.transitions = (moves + np.outer(ending, model.start)).reshape(states, actions, states)
        """P(s′ | s, a) as (S, A, S), restarts included."""
        self.ending = ending.reshape(states, actions)
        """The chance that each pair ends the episode."""
        self.features = model.mean_rewards.reshape(states, actions, -1)
        """The expected features of each pair."""
        if restart == 0 and not self._is_always_reached(int(model.start.argmax())):
            raise InputError(
                "restart = 0 needs a model in which every policy ends its episodes or comes back to the start. "
                "Give a restart above 0"
            )

    def _is_always_reached(self, target: int) -> bool:
        """Whether every policy comes to this state from anywhere, sooner or later."""
        leads_there = np.arange(len(self.start)) == target
        while True:
            forced = leads_there | (self.transitions @ leads_there > 0).all(axis=1)
            if (forced == leads_there).all():
                return bool(forced.all())
            leads_there = forced

    @property
    def uniform_policy(self) -> np.ndarray:
        """Random play."""
        return np.full(self.ending.shape, 1 / self.ending.shape[1])

    def _system(self, policy: np.ndarray) -> np.ndarray:
        """I − P + 1·startᵀ, for the policy's transitions P. Unlike I − P, it is invertible."""
        return np.eye(len(self.start)) - np.einsum("sa,sat->st", policy, self.transitions) + self.start

    def occupancy(self, policy: np.ndarray) -> np.ndarray:
        """The long-run share of the steps that falls to each pair of state and action."""
        shares = np.linalg.solve(self._system(policy).T, self.start)
        return np.maximum(shares, 0)[:, None] * policy

    def outcome(self, policy: np.ndarray) -> np.ndarray:
        """J, the long-run mean of the features in a step."""
        return np.tensordot(self.occupancy(policy), self.features)

    def q_values(self, policy: np.ndarray, rewards: np.ndarray) -> np.ndarray:
        """The policy's relative Q-values for rewards of (S, A), up to a constant."""
        values = np.linalg.solve(self._system(policy), (policy * rewards).sum(axis=1))
        return rewards + self.transitions @ values

    def best_policy(self, weights: np.ndarray) -> np.ndarray:
        """A deterministic policy with the greatest long-run mean of weights·features, by policy iteration."""
        rewards = self.features @ weights
        states = np.arange(len(rewards))
        actions = rewards.argmax(axis=1)
        while True:
            policy = np.zeros_like(rewards)
            policy[states, actions] = 1
            q_values = self.q_values(policy, rewards)
            improves = q_values.max(axis=1) > q_values[states, actions] + _LEAST_GAIN * np.abs(q_values).max()
            if not improves.any():
                return policy
            actions = np.where(improves, q_values.argmax(axis=1), actions)


def policy_of(occupancy: np.ndarray) -> np.ndarray:
    """The policy that has this occupancy, or these counts of pairs. It is uniform in a state that is never visited."""
    shares = np.where(occupancy.sum(axis=1, keepdims=True) > 0, occupancy, 1.0)
    return shares / shares.sum(axis=1, keepdims=True)
