"""The floor of every comparison."""

import numpy as np
from gymnasium import spaces

from decisiongym.core.agent import Agent, Memory, NoSettings
from decisiongym.core.spaces import bounds, shape_of
from decisiongym.core.streams import uniforms


class RandomAgent(Agent[NoSettings]):
    """Picks uniformly among the actions."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        space = self.action_space
        low, high = bounds(space)
        draws = uniforms(memory[0], len(low))
        is_continuous = isinstance(space, spaces.Box)
        offsets = draws * (high - low) if is_continuous else np.floor(draws * (high - low + 1))
        return (low + offsets).astype(space.dtype).reshape(-1, *shape_of(space))
