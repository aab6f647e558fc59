"""What the agents of this setting share."""

from typing import Any

import numpy as np

from decisiongym.core.agent import Agent, Memory, NoSettings, SettingsT
from decisiongym.core.errors import InputError
from decisiongym.core.lookup import make_task
from decisiongym.core.registry import name_of_agent
from decisiongym.core.streams import uniforms
from decisiongym.core.task import Task
from decisiongym.envs.games.task import MatrixGame


class GameAgent(Agent[SettingsT]):
    """An agent for one seat of a repeated game."""

    observation = "own"
    task: MatrixGame

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        task = make_task(task)
        if not isinstance(task, MatrixGame):
            raise InputError(f"{name_of_agent(type(self))} is for decisiongym/MatrixGame-v0, and not for {task.name}")
        super().__init__(task, seed, **settings)


class RandomPure(GameAgent[NoSettings]):
    """Plays one uniformly drawn action in each round, as a coin or a die would. `random` plays a random mixture."""

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        count = self.task.action_count
        actions = (uniforms(memory[0]) * count).astype(np.int64)
        if self.task.is_bandit:
            return actions[:, 0]
        return np.where(actions == np.arange(count), 1, -1).astype(np.float32)
