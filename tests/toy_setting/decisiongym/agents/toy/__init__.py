"""The toy's agent."""

import numpy as np

from decisiongym.core.agent import Agent


class Presser(Agent):
    """Always presses."""

    def act(self, observation, memory, episode_start, deterministic):
        return np.ones(len(observation), np.int64)
