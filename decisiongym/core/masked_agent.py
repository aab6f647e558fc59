"""The base of agents that take a task's action masks."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory, SettingsT
from decisiongym.core.spaces import as_batch


class MaskedAgent(Agent[SettingsT]):
    """An agent whose ``predict`` takes ``action_masks``, and hands them to ``act`` inside the memory."""

    def with_masks(self, state: Memory, masks: np.ndarray) -> Memory:
        """Return the memory with the masks for the next action in it. ``state`` is left as it is."""
        raise NotImplementedError

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[Any, Any]:
        """Act as ``Agent.predict`` does. ``action_masks`` marks the actions that each lane may take."""
        if action_masks is not None:
            batch, _ = as_batch(self.observation_space, observation)
            if state is None:
                state = self.initial_state(self._keys.bit_generator.random_raw(len(batch)))
                episode_start = True
            else:
                state = self._checked_copy(state, len(batch))
            state = self.with_masks(state, np.asarray(action_masks, bool))
        return super().predict(observation, state, episode_start, deterministic)
