"""Agents as a simulator runs them in partners' and opponents' seats.

There, seats join and leave one at a time, so all memory has a row for each seat and is changed in place.
"""

from typing import Protocol

import numpy as np

from decisiongym.core.agent import Agent, Memory
from decisiongym.core.agent_source import is_sb3_model
from decisiongym.core.masked_agent import MaskedAgent
from decisiongym.core.spaces import export
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.core.vec_normalize import normalised
from decisiongym.loading.outside import AgentAdapter
from decisiongym.loading.sb3_sampling import recur, sample

SKIPPED_ROW = -1
"""Stands for the style of a row that does not act."""


class SeatPolicy(Protocol):
    """The two methods of ``Agent`` that a simulator needs."""

    def initial_state(self, keys: np.ndarray) -> Memory:
        """Return fresh memory, with a row for each key."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        """Return an action for each row, and update ``memory`` in place."""


class StyledPolicy(Protocol):
    """A scripted agent that can play each row in another style, so that a whole pool of it acts in one call."""

    observation: str

    @property
    def styles(self) -> np.ndarray:
        """Its own settings, as an array with one entry."""

    def initial_state(self, keys: np.ndarray) -> Memory:
        """Return fresh memory, with a row for each key. It does not depend on the style."""

    def act_in_styles(
        self,
        styles: np.ndarray,
        style_by_row: np.ndarray,
        observation: np.ndarray,
        memory: Memory,
        episode_start: np.ndarray,
        actions: np.ndarray,
    ) -> None:
        """Write to ``actions`` what each row does in the style ``styles[style_by_row[row]]``.

        A row whose entry is ``SKIPPED_ROW`` keeps its action and its memory. The arrays are contiguous, and their
        types and shapes are not checked.
        """


def styled_policy(adapter: AgentAdapter, task: Task) -> StyledPolicy | None:
    """Return the agent if others of its class can play for it on this task, given its ``styles``. Otherwise None."""
    agent = adapter.agent
    # An inherited method does not count, since a subclass may act or remember in some other way.
    if "act_in_styles" in vars(type(agent)) and agent.task.rules_digest == task.rules_digest:
        return agent
    return None


def seat_policy(adapter: AgentAdapter) -> SeatPolicy:
    """Return the agent in the form that a simulator runs. Most of ours are in that form already."""
    agent = adapter.agent
    if isinstance(agent, Agent) and type(agent).predict in (Agent.predict, MaskedAgent.predict):
        return agent
    if is_sb3_model(agent):
        return _SB3Policy(adapter)
    if adapter.has_lane_memory:
        return _BatchedPolicy(adapter)
    return _OpaquePolicy(adapter)


def give_feedback(adapter: AgentAdapter, memory: Memory, rewards: np.ndarray) -> Memory:
    """Return the memory of ``seat_policy(adapter)`` once the agent has been told each row's reward."""
    assert adapter.feedback is not None
    if adapter.has_lane_memory:
        return tuple(adapter.feedback(memory, rewards))
    (states,) = memory
    for row, state in enumerate(states):
        states[row] = adapter.feedback(state, rewards[row : row + 1])
    return memory


class _BatchedPolicy:
    """An agent with our kind of memory and a ``predict`` of its own."""

    def __init__(self, adapter: AgentAdapter) -> None:
        self._adapter = adapter

    def initial_state(self, keys: np.ndarray) -> Memory:
        return tuple(self._adapter.initial_state(keys))

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        actions, new_memory = self._adapter.predict(export(observation), memory, episode_start)
        for array, values in zip(memory, new_memory, strict=True):
            array[...] = values
        return actions


class _OpaquePolicy:
    """An agent whose state cannot be split by row. Once it has returned a state, each row is asked by itself."""

    def __init__(self, adapter: AgentAdapter) -> None:
        self._adapter = adapter
        self._stateful = False

    def initial_state(self, keys: np.ndarray) -> Memory:
        return (np.full(len(keys), None, object),)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        if not self._stateful:
            actions, state = self._adapter.predict(export(observation), None, episode_start)
            if state is None:
                return actions
            self._stateful = True
        (states,) = memory
        by_row = []
        for row in range(len(states)):
            only = slice(row, row + 1)
            action, states[row] = self._adapter.predict(export(observation[only]), states[row], episode_start[only])
            by_row.append(action)
        return np.concatenate(by_row)


class _SB3Policy:
    """A Stable-Baselines3 model. An actor-critic samples from each row's own stream, and any other acts greedily."""

    def __init__(self, adapter: AgentAdapter) -> None:
        self._policy = adapter.agent.policy
        self._action_space = adapter.agent.action_space
        self._normalisation = adapter.normalisation
        self._policy.set_training_mode(False)

    def initial_state(self, keys: np.ndarray) -> Memory:
        """Return the random streams, and for a recurrent policy its LSTM's hidden and cell states."""
        streams = new_streams(keys)
        if not hasattr(self._policy, "lstm_hidden_state_shape"):
            return (streams,)
        layers, _, width = self._policy.lstm_hidden_state_shape
        hidden = np.zeros((len(keys), layers * width), np.float32)
        return streams, hidden, np.zeros_like(hidden)

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        import torch

        shown = normalised(self._normalisation, export(observation))
        if not hasattr(self._policy, "get_distribution"):
            return self._policy.predict(shown, deterministic=True)[0]
        streams = memory[0]
        recurrent = memory[1:]
        with torch.no_grad():
            features, _ = self._policy.obs_to_tensor(shown)
            if recurrent:
                distribution = recur(self._policy, features, recurrent, episode_start)
            else:
                distribution = self._policy.get_distribution(features)
            return sample(self._action_space, distribution, streams, deterministic)
