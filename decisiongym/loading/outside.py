"""The one adapter for agents, ours or from outside.

An agent must have ``predict``. Everything else about it is optional, and is looked for here.
"""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent_source import is_sb3_model
from decisiongym.core.errors import InputError
from decisiongym.core.task import Task
from decisiongym.core.vec_normalize import LOST_STATISTICS, has_lost_its_statistics, normalisation_of, normalised
from decisiongym.loading.sb3_spaces import is_shown_as


class AgentAdapter:
    """Any object with ``predict``, behind one interface.

    Raises:
        InputError: The object has no ``predict``.
    """

    def __init__(self, agent: Any) -> None:
        if not callable(getattr(agent, "predict", None)):
            raise InputError(f"{agent!r:.60} is not an agent: it has no predict method. See make_agent and load_agent")
        self.agent = agent
        self.has_lane_memory = getattr(agent, "initial_state", None) is not None
        """Whether it makes its own memory from keys: a tuple of arrays, each with a row for each key."""
        self.feedback: Callable[[Any, np.ndarray], Any] | None = getattr(agent, "feedback", None)
        """Takes its memory and the rewards of its last actions, and returns its new memory."""
        self.takes_masks = "action_masks" in inspect.signature(agent.predict).parameters
        self.must_be_greedy = hasattr(agent, "exploration_rate")
        """True for Stable-Baselines3's DQN, which explores with one coin for the whole batch."""
        self.privileged = bool(getattr(agent, "privileged", False))
        self._is_sb3_model = is_sb3_model(agent)
        self.normalisation = normalisation_of(agent) if self._is_sb3_model else None
        """The statistics of a Stable-Baselines3 model's ``VecNormalize``, through which it is shown observations."""
        if self._is_sb3_model and has_lost_its_statistics(agent):
            warnings.warn(
                f"this {type(agent).__name__} model {LOST_STATISTICS}. Load it with env=VecNormalize.load(...), or "
                'save it with include=["_vec_normalize_env"]',
                stacklevel=2,
            )

    def form(self, task: Task) -> str:
        """Return the observation form that the agent names, or else the first one that has its space.

        The task's own form is tried first, and is also the answer if none fits.
        """
        named = getattr(self.agent, "observation", None)
        if isinstance(named, str):
            return named
        for form in (task.options.observation, *task.forms):
            if self._observes(task.forms[form].space):
                return form
        return task.options.observation

    def _observes(self, offered: spaces.Space) -> bool:
        """Return whether observations from this space fit the one that the agent declares, if it declares any."""
        declared = getattr(self.agent, "observation_space", None)
        if declared is None:
            return True
        return is_shown_as(offered, declared) if self._is_sb3_model else offered == declared

    def mismatch(self, observation_space: spaces.Space, action_space: spaces.Space) -> str | None:
        """Say how a space that the agent declares differs from the task's. Return None if they fit."""
        if not self._observes(observation_space):
            return f"observation_space is {self.agent.observation_space}, but the task's is {observation_space}"
        declared = getattr(self.agent, "action_space", None)
        if declared is not None and declared != action_space:
            return f"action_space is {declared}, but the task's is {action_space}"
        return None

    def initial_state(self, keys: np.ndarray) -> Any:
        """Return fresh memory for one copy of the agent per key, or None if the agent makes none."""
        return self.agent.initial_state(keys) if self.has_lane_memory else None

    def take_seats(self, memory: Any, seats: np.ndarray) -> None:
        """Tell the agent which seat each row of its memory plays, if it has a method for that."""
        if hasattr(self.agent, "take_seats"):
            self.agent.take_seats(memory, seats)

    def predict(
        self,
        observation: Any,
        state: Any,
        episode_start: np.ndarray,
        deterministic: bool | None = None,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        """Call the agent's ``predict`` on a batch. The last two arguments are passed on unless they are None.

        Raises:
            InputError: It did not return a pair of actions and state.
        """
        keywords: dict[str, Any] = {}
        if deterministic is not None:
            keywords["deterministic"] = deterministic
        if action_masks is not None:
            keywords["action_masks"] = action_masks
        observation = normalised(self.normalisation, observation)
        answer = self.agent.predict(observation, state=state, episode_start=episode_start, **keywords)
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError(f"predict must return (actions, state), not {answer!r:.60}")
        return np.asarray(answer[0]), answer[1]
