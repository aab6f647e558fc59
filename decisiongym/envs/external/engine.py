"""Ordinary Gymnasium environments as the lanes of a simulator."""

import copy
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from decisiongym.core.engine import NotRunningError
from decisiongym.core.errors import InputError
from decisiongym.core.lanes import RUNNING, TERMINATED, TRUNCATED
from decisiongym.core.limits import SmallCount
from decisiongym.core.options import checked
from decisiongym.core.simulator import RESET, STEP, Buffers, Seating, Seeds, Simulator, Snapshot
from decisiongym.core.spaces import allocate, bounds, export, shape_of
from decisiongym.core.task import Task

_KEY_BITS_DROPPED = np.uint64(33)  # A key has 64 bits, and the 31 that are left make a seed that any library takes.


class GymnasiumEngine(Simulator):
    """A simulator with one Gymnasium environment for each lane, and one seat.

    A lane's key seeds its next reset. A snapshot is a deep copy, so it needs environments that allow one.

    Args:
        task: The task, which gives the spaces and the horizon.
        lanes: How many environments to step.
        make_env: Makes one of them, given any further arguments for ``gymnasium.make``.
    """

    def __init__(self, task: Task, lanes: int, make_env: Callable[..., gymnasium.Env]) -> None:
        self.task = task
        self.lanes = checked(SmallCount, lanes, "the number of lanes")
        self.observation_space = task.observation_space
        self.action_space = task.action_space
        self.states = np.zeros(lanes, task.rules.lane)
        # Actions are held in the widest type, so that one out of range is refused rather than wrapped round.
        widest = np.float64 if np.dtype(self.action_space.dtype).kind == "f" else np.int64
        self.actions = allocate(self.action_space, lanes, 1).astype(widest)
        self.seating = Seating(
            controlled=np.ones((lanes, 1), bool), order=np.zeros((lanes, 1), int), partner=np.full(lanes, -1)
        )
        self._reward_shape = () if task.reward_space is None else shape_of(task.reward_space)
        self._buffers = Buffers(
            observation=allocate(self.observation_space, lanes, 1),
            reward=np.zeros((lanes, 1, *self._reward_shape)),
            terminated=np.zeros(lanes, bool),
            truncated=np.zeros(lanes, bool),
            info={},
        )
        self._make_env = make_env
        self._env_arguments: dict[str, str] = {}
        self._envs: dict[int, gymnasium.Env] = {}
        """By lane. Each is made at its lane's first reset."""
        self._seeds: dict[int, int] = {}
        """By lane, the seed of its next reset."""

    def scenes(self) -> Sequence[Any]:
        return [_pack(self._envs[lane].render()) if lane in self._envs else None for lane in range(self.lanes)]

    def will_be_drawn(self) -> None:
        self._env_arguments = {"render_mode": "rgb_array"}

    def advance(self, operations: np.ndarray, options: Mapping[str, Any] | None = None) -> Buffers:
        self._check_step(operations == STEP)
        actions = self.actions.astype(self.action_space.dtype)
        buffers = self._buffers
        buffers.reward[...] = 0
        for lane in np.flatnonzero(operations).tolist():
            if operations[lane] == RESET:
                self._reset_lane(lane, options)
            else:
                self._step_lane(lane, export(actions[lane, 0]))
        buffers.terminated[...] = self.states["status"] == TERMINATED
        buffers.truncated[...] = self.states["status"] == TRUNCATED
        return buffers

    def _check_step(self, stepping: np.ndarray) -> None:
        """Refuse the step, before any lane changes, unless the marked lanes are running and their actions fit."""
        if (self.states["status"][stepping] != RUNNING).any():
            raise NotRunningError("no episode is running: call reset() first")
        low, high = bounds(self.action_space)
        actions = self.actions.reshape(self.lanes, -1)[stepping]
        fits = ((actions >= low) & (actions <= high)).all(axis=1)
        if not fits.all():
            raise InputError(f"the action {actions[~fits][0]} is outside {self.action_space}")

    def _reset_lane(self, lane: int, options: Mapping[str, Any] | None) -> None:
        if lane not in self._envs:
            self._envs[lane] = self._make_env(**self._env_arguments)
        seed = self._seeds.pop(lane, None)
        observation, _ = self._envs[lane].reset(seed=seed, options=None if options is None else dict(options))
        self._store_lane(lane, observation, 0, RUNNING)

    def _step_lane(self, lane: int, action: object) -> None:
        observation, reward, terminated, truncated, _ = self._envs[lane].step(action)
        if self._reward_shape or not isinstance(reward, float | int):
            self._check_reward(reward)
        self._buffers.reward[lane] = reward
        steps = self.states["steps"][lane] + 1
        if terminated:
            status = TERMINATED
        elif truncated or steps >= self.task.horizon:
            status = TRUNCATED
        else:
            status = RUNNING
        self._store_lane(lane, observation, steps, status)

    def _check_reward(self, reward: Any) -> None:
        objectives = math.prod(self._reward_shape)
        if np.size(reward) != objectives:
            raise InputError(
                f"{self.task.name} paid {reward!r:.60}, which is not {objectives} number(s). An environment whose "
                "reward is a vector gives its shape in reward_space, as MO-Gymnasium's do"
            )

    def _store_lane(self, lane: int, observation: Any, steps: int, status: int) -> None:
        self.states["steps"][lane] = steps
        self.states["status"][lane] = status
        keys = self._buffers.observation.dtype.names
        if keys:  # A Dict observation is held as a record, with a field for each key.
            observation = tuple(observation[key] for key in keys)
        self._buffers.observation[lane, 0] = observation

    def observe(self, form: str) -> np.ndarray:
        return self._buffers.observation

    def reseed(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        lanes = np.flatnonzero(chosen).tolist()
        seeds = (keys >> _KEY_BITS_DROPPED).tolist()
        self._seeds.update(zip(lanes, seeds, strict=True))

    def snapshot(self) -> Snapshot:
        return copy.deepcopy({"lanes": self.states, "environments": (self._envs, self._seeds, self._buffers)})

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        with self.new_streams_after(seed):
            self.states[...] = snapshot["lanes"]
            self._envs, self._seeds, self._buffers = copy.deepcopy(snapshot["environments"])

    def rekey(self, keys: np.ndarray, chosen: np.ndarray) -> None:
        """Replace each environment's ``np_random``. One that is yet to be reset gets a new seed."""
        for lane, key in zip(np.flatnonzero(chosen).tolist(), keys, strict=True):
            if lane in self._envs and lane not in self._seeds:
                self._envs[lane].np_random = np.random.default_rng(key)
            else:
                self._seeds[lane] = int(key >> _KEY_BITS_DROPPED)


class _PackedFrame(NamedTuple):
    """A frame that is compressed, since a rollout keeps all of them."""

    shape: tuple[int, ...]
    content: bytes


def _pack(frame: Any) -> _PackedFrame:
    pixels = np.asarray(frame, np.uint8)
    return _PackedFrame(pixels.shape, zlib.compress(pixels.tobytes(), level=1))


class FrameView:
    """Shows what the environment itself drew."""

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The latest frame."""
        shape, content = trail[-1]
        return np.frombuffer(zlib.decompress(content), np.uint8).reshape(shape).copy()
