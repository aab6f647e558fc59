"""Ordinary Gymnasium environments as the lanes of a simulator."""

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from decisiongym.core.engine import NotRunningError
from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING, TERMINATED, TRUNCATED
from decisiongym.core.options import Count, checked
from decisiongym.core.simulator import RESET, STEP, Buffers, Seating, Simulator, Snapshot
from decisiongym.core.spaces import allocate, bounds, export

if TYPE_CHECKING:
    from decisiongym.envs.external.task import GymnasiumTask


class GymnasiumEngine(Simulator):
    """A lane's key seeds its next reset. A snapshot is a deep copy, so it needs environments that allow one."""

    task: "GymnasiumTask"

    def __init__(self, task: "GymnasiumTask", lanes: int) -> None:
        self.task, self.lanes = task, checked(Count, lanes, "the number of lanes")
        self.observation_space, self.action_space = task.observation_space, task.action_space
        self.states = np.zeros(lanes, task.rules.lane)
        wide = np.float64 if np.dtype(self.action_space.dtype).kind == "f" else np.int64
        self.actions = allocate(self.action_space, lanes, 1).astype(wide)
        self.seating = Seating(np.ones((lanes, 1), bool), np.zeros((lanes, 1), int), np.full(lanes, -1))
        ends = np.zeros((2, lanes), bool)
        self._buffers = Buffers(allocate(self.observation_space, lanes, 1), np.zeros((lanes, 1)), ends[0], ends[1], {})
        self._envs: dict[int, Any] = {}
        self._seeds: dict[int, int] = {}
        self._drawn = False

    def scenes(self) -> Sequence[Any]:
        return [{"frame": self._envs[lane].render() if lane in self._envs else None} for lane in range(self.lanes)]

    def will_be_drawn(self) -> None:
        self._drawn = True

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        out, states, (low, high) = self._buffers, self.states, bounds(self.action_space)
        stepping = operations == STEP
        if (states["status"][stepping] != RUNNING).any():
            raise NotRunningError("no episode is running: call reset() first")
        flat = self.actions.reshape(self.lanes, -1)[stepping]
        if not (fits := ((flat >= low) & (flat <= high)).all(axis=1)).all():
            raise InputError(f"the action {flat[~fits][0]} is outside {self.action_space}")
        actions, out.reward[...] = self.actions.astype(self.action_space.dtype), 0
        for lane in np.flatnonzero(operations).tolist():
            if operations[lane] == RESET:
                if lane not in self._envs:
                    self._envs[lane] = self.task.make_env(**{"render_mode": "rgb_array"} if self._drawn else {})
                seen, _ = self._envs[lane].reset(seed=self._seeds.pop(lane, None), options=options and dict(options))
                steps, status = 0, RUNNING
            else:
                seen, out.reward[lane], terminated, truncated, _ = self._envs[lane].step(export(actions[lane, 0]))
                steps = states["steps"][lane] + 1
                status = TERMINATED if terminated else TRUNCATED if truncated or steps >= self.task.horizon else RUNNING
            states["steps"][lane], states["status"][lane] = steps, status
            names = out.observation.dtype.names
            out.observation[lane, 0] = tuple(seen[name] for name in names) if names else seen
        out.terminated[...], out.truncated[...] = states["status"] == TERMINATED, states["status"] == TRUNCATED
        return out

    def observe(self, form: str) -> np.ndarray:
        return self._buffers.observation

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        self._seeds |= dict(zip(np.flatnonzero(chosen).tolist(), (keys >> np.uint64(33)).tolist(), strict=True))

    def snapshot(self) -> Snapshot:
        return copy.deepcopy({"lanes": self.states, "environments": (self._envs, self._seeds, self._buffers)})

    def restore(self, snapshot: Snapshot) -> None:
        self.states[...] = snapshot["lanes"]
        self._envs, self._seeds, self._buffers = copy.deepcopy(snapshot["environments"])


class FrameView:
    """Shows what the environment itself drew."""

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The last frame."""
        return np.asarray(trail[-1]["frame"], np.uint8)
