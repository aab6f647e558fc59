"""Making any agent fit to be a partner: ``initial_state(keys)``, and ``act`` on memory that has its lanes first."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory
from decisiongym.core.errors import InputError
from decisiongym.core.partner import Partner
from decisiongym.core.spaces import export
from decisiongym.core.streams import new_streams
from decisiongym.core.task import Task
from decisiongym.loading.agents import agent_from_bytes, make_agent
from decisiongym.loading.sb3_sampling import recur, sample


def agent_of(partner: Partner, task: Task) -> Any:
    """The agent behind a member of a pool. Nothing is trained here."""
    if partner.steps is not None:
        raise InputError("it has steps to learn for, which only a comparison does. Train it first, and give the file")
    agent = partner.source
    if isinstance(agent, bytes):
        agent = agent_from_bytes(agent, partner.label)
    elif isinstance(agent, str | type):
        agent = make_agent(agent, task, partner.seed, **partner.settings)
        if getattr(agent, "default_steps", 0):
            raise InputError("it has learned nothing yet. Train it and give the file, or in an experiment its steps")
    return agent


def build_partner(partner: Partner, task: Task) -> Any:
    """That agent, in a form that can be seated."""
    agent = agent_of(partner, task)
    if isinstance(agent, Agent) and type(agent).predict is Agent.predict:
        return agent
    if any(base.__module__.startswith("stable_baselines3.") for base in type(agent).__mro__):
        return SB3Partner(agent)
    return Predicting(agent) if hasattr(agent, "initial_state") else Opaque(agent)


class Predicting:
    """An agent with our kind of memory, and a ``predict`` of its own."""

    def __init__(self, agent: Any) -> None:
        self.agent = agent
        for name in ("observation", "observation_space", "action_space", "feedback"):
            setattr(self, name, getattr(agent, name, None))

    def initial_state(self, keys: np.ndarray) -> Memory:
        """Fresh memory for each key."""
        return tuple(self.agent.initial_state(keys))

    def act(self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> Any:
        """As ``Agent.act``."""
        action, after = self.agent.predict(export(observation), state=memory, episode_start=episode_start)
        for array, values in zip(memory, after, strict=True):
            array[...] = values
        return action


class Opaque(Predicting):
    """An object whose state cannot be split by lane. Once it has shown one, each seat is asked by itself."""

    def __init__(self, agent: Any) -> None:
        super().__init__(agent)
        self._stateful = False
        if self.feedback is not None:  # type: ignore[has-type]
            self.feedback = self._tell_each

    def initial_state(self, keys: np.ndarray) -> Memory:
        return (np.full(len(keys), None, object),)

    def act(self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> Any:
        if not self._stateful:
            action, state = self.agent.predict(export(observation), state=None, episode_start=episode_start)
            if state is None:
                return action
            self._stateful = True
        (states,), actions = memory, []
        for row in range(len(states)):
            seen, first = export(observation[row : row + 1]), episode_start[row : row + 1]
            action, states[row] = self.agent.predict(seen, state=states[row], episode_start=first)
            actions.append(action)
        return np.concatenate(actions)

    def _tell_each(self, memory: Memory, reward: np.ndarray) -> Memory:
        for row, state in enumerate(memory[0]):
            memory[0][row] = self.agent.feedback(state, reward[row : row + 1])
        return memory


class SB3Partner:
    """A Stable-Baselines3 policy. An actor-critic samples from each seat's own stream; any other acts greedily."""

    def __init__(self, model: Any) -> None:
        self.policy = model.policy
        self.observation_space, self.action_space = model.observation_space, model.action_space
        self.policy.set_training_mode(False)

    def initial_state(self, keys: np.ndarray) -> Memory:
        """The streams, then any LSTM's two arrays."""
        layers, _, width = getattr(self.policy, "lstm_hidden_state_shape", (0, 0, 0))
        return new_streams(keys), *(np.zeros((len(keys), layers * width), np.float32) for _ in range(2 * bool(layers)))

    def act(self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool) -> Any:
        """As ``Agent.act``."""
        import torch

        if not hasattr(self.policy, "get_distribution"):
            return self.policy.predict(export(observation), deterministic=True)[0]
        with torch.no_grad():
            features = self.policy.obs_to_tensor(export(observation))[0]
            if len(memory) > 1:
                distribution = recur(self.policy, features, memory[1:], episode_start)
            else:
                distribution = self.policy.get_distribution(features)
            return sample(self.action_space, distribution, memory[0], deterministic)
