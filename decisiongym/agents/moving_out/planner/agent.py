"""The ``planner`` agent."""

import functools
from typing import Any

import numpy as np

from decisiongym.agents.moving_out.planner.floor import Floor
from decisiongym.agents.moving_out.planner.replanning import Thought
from decisiongym.agents.moving_out.planner.state import MIND, Style
from decisiongym.agents.moving_out.planner.steering import drive, review
from decisiongym.agents.moving_out.planner.survey import Survey
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.streams import uniforms
from decisiongym.core.task import Task
from decisiongym.envs.moving_out.actions import to_discrete
from decisiongym.envs.moving_out.observations import WALLS
from decisiongym.envs.moving_out.state import LANE

_MOST_FLOORS = 8


class Planner(Agent):
    """A scripted mover that plans for its own seat from its own observation. Its settings are its style."""

    Settings = Style
    uses_model = True

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self.observation = "scene"
        self._floors: dict[bytes, Floor] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_scene"} | {"_floors": {}}

    @functools.cached_property
    def _scene(self) -> np.ndarray:
        return np.zeros(1, LANE)

    def initial_state(self, keys: Any) -> Memory:
        (streams,) = super().initial_state(keys)
        return streams, np.zeros((len(streams), MIND.itemsize), np.uint8)

    def _floor(self, row: np.ndarray) -> Floor:
        if (fixtures := row[WALLS:].tobytes()) not in self._floors:
            if len(self._floors) >= _MOST_FLOORS:
                self._floors.clear()
            self._floors[fixtures] = Floor(row)
        return self._floors[fixtures]

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        streams, raw = memory
        style, minds, lanes = self.settings, raw.view(MIND)[:, 0], len(raw)
        raw[episode_start] = 0
        minds["key"], minds["counter"] = streams.T
        due, luck, commands = np.zeros(lanes, bool), np.zeros(lanes), np.zeros((lanes, 3), np.float32)
        review(observation, minds, style.delay, due, luck)
        for lane in np.flatnonzero(due):
            row = observation[lane]
            Thought(Survey(self._floor(row), row, style), minds[lane], luck[lane]).decide()
        drive(observation, minds, self._scene, style.speed, style.noise, commands)
        streams[:, 1] = minds["counter"]
        if self.task.options.action == "discrete":
            # A discrete action has one speed, so a slower one becomes a chance of moving. A turn is never skipped.
            chance = np.where(abs(commands[:, 0]) < 0.1, 0.0, uniforms(streams)[:, 0])
            return to_discrete(commands, chance)
        return commands
