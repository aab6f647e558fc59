"""The ``planner`` agent."""

import functools
from typing import Any

import numpy as np

from decisiongym.agents.moving_out.planner.floor import Floor
from decisiongym.agents.moving_out.planner.grid import SPOTS
from decisiongym.agents.moving_out.planner.replanning import Replanner
from decisiongym.agents.moving_out.planner.state import MOST_WAYPOINTS, PLANNER_STATE, Style
from decisiongym.agents.moving_out.planner.steering import follow_plans, review_plans
from decisiongym.agents.moving_out.planner.survey import Survey
from decisiongym.agents.moving_out.scene_guard import require_scenes
from decisiongym.core.agent import Agent, Memory
from decisiongym.core.guards import require_within
from decisiongym.core.streams import uniforms
from decisiongym.core.task import Task
from decisiongym.envs.moving_out import columns
from decisiongym.envs.moving_out.actions import to_discrete
from decisiongym.envs.moving_out.state import FIRST_ITEM, LANE, MOST_ITEMS
from decisiongym.envs.moving_out.task import MovingOut

_MOST_FLOORS = 8
_LARGEST_COUNT = 2**30  # The state counts in 32 bits.
_FARTHEST = 1e6
_TURNING_THROTTLE = 0.1  # A command with less throttle than this is meant as a turn.


class Planner(Agent[Style]):
    """A scripted mover that plans for its own seat from its own observation. Its settings are its style."""

    uses_model = True
    observation = "scene"
    task: MovingOut

    def __init__(self, task: Task | str, seed: int = 0, **settings: Any) -> None:
        super().__init__(task, seed, **settings)
        self._floors: dict[bytes, Floor] = {}

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = vars(self) | {"_floors": {}}
        state.pop("_scratch_lanes", None)
        return state

    @functools.cached_property
    def _scratch_lanes(self) -> np.ndarray:
        """One lane, into which each observation is loaded in turn."""
        return np.zeros(1, LANE)

    def initial_state(self, keys: Any) -> Memory:
        """The random streams, and the bytes of a ``PlannerState`` for each lane."""
        (streams,) = super().initial_state(keys)
        return streams, np.zeros((len(streams), PLANNER_STATE.itemsize), np.uint8)

    def guard_observation(self, observation: np.ndarray) -> None:
        require_scenes(observation)

    def guard_memory(self, memory: Memory) -> None:
        _, state_bytes = memory
        states = state_bytes.view(PLANNER_STATE)
        require_within(states["target"], 0, FIRST_ITEM + MOST_ITEMS - 1, "targets")
        require_within(states["spot"], 0, SPOTS - 1, "spots")
        require_within(states["waypoint"], 0, MOST_WAYPOINTS, "waypoints")
        require_within(states["path_length"], 0, MOST_WAYPOINTS, "paths' lengths")
        for name in ("step", "setbacks", "hold_changed_at"):
            require_within(states[name], 0, _LARGEST_COUNT, "counts of steps")
        require_within(states["path"], -_FARTHEST, _FARTHEST, "paths")
        require_within(states["push_sign"], -1, 1, "pushes")

    def _floor_of(self, row: np.ndarray) -> Floor:
        """The floor of the map that an observation shows."""
        fixtures = row[columns.WALLS :].tobytes()
        if fixtures not in self._floors:
            if len(self._floors) >= _MOST_FLOORS:
                self._floors.clear()
            self._floors[fixtures] = Floor(row)
        return self._floors[fixtures]

    def act(
        self, observation: np.ndarray, memory: Memory, episode_start: np.ndarray, deterministic: bool
    ) -> np.ndarray:
        style = self.settings
        lanes = len(observation)
        streams, state_bytes = memory
        state_bytes[episode_start] = 0
        states = state_bytes.view(PLANNER_STATE)[:, 0]
        # The kernels draw from a copy of each stream. Its counter is copied back below.
        states["key"], states["counter"] = streams.T

        is_stale = np.zeros(lanes, bool)
        draws = np.zeros(lanes)
        review_plans(observation, states, style.delay, is_stale, draws)
        for lane in np.flatnonzero(is_stale):
            row = observation[lane]
            survey = Survey(self._floor_of(row), row, style)
            Replanner(survey, states[lane], draws[lane]).replan()

        commands = np.zeros((lanes, 3), np.float32)
        follow_plans(observation, states, self._scratch_lanes, style.speed, style.noise, commands)
        streams[:, 1] = states["counter"]
        if not self.task.discrete:
            return commands
        # A discrete action has one speed, so a slower one becomes a chance of moving. A turn is never skipped.
        is_turn = abs(commands[:, 0]) < _TURNING_THROTTLE
        return to_discrete(commands, np.where(is_turn, 0.0, uniforms(streams)[:, 0]))
