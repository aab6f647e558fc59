"""A simulator as a Stable-Baselines3 vector environment."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvWrapper

from decisiongym.core.simulator import STEP, Buffers, Seeds, Snapshot
from decisiongym.core.spaces import as_batch, export, shape_of
from decisiongym.core.task import Task
from decisiongym.loading.sb3_spaces import (
    from_plain_actions,
    plain_action_space,
    plain_observation_space,
    to_plain_observations,
)
from decisiongym.wrappers.adapters.vector import VectorAdapter
from decisiongym.wrappers.stack import Wrap


class TaskVecEnv(VectorAdapter, VecEnv):
    """Many lanes of a task. It gives what ``DummyVecEnv`` gives of as many single ones, each in a ``Monitor``."""

    single_names: ClassVar[Mapping[str, str]] = {"spec": "single_spec"}

    def __init__(
        self,
        task: str | Task,
        num_envs: int = 1,
        render_mode: str | None = None,
        wrap: Wrap = (),
        seats: str = "one",
        **options: Any,
    ) -> None:
        self.attach_rows(task, num_envs, wrap, render_mode, seats, options)
        metadata = self.metadata  # VecEnv's constructor overwrites it.
        super().__init__(self.simulator.lanes, self.simulator.observation_space, self.simulator.action_space)
        self.metadata = metadata
        reward_shape = () if self.task.reward_space is None else shape_of(self.task.reward_space)
        self._returns = np.zeros((self.num_envs, *reward_shape))
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def reset(self) -> Any:
        for lanes in self._lanes_by_options():
            chosen = np.zeros(self.num_envs, bool)
            chosen[lanes] = True
            after = self.restart_rows(chosen, self._seeds, self._options[lanes[0]])
        self.reset_infos = self._infos(after)
        self._reset_seeds()
        self._reset_options()
        return export(after.observation[:, 0])

    def restart_rows(self, chosen: np.ndarray, seed: Any, options: Mapping[str, Any] | None) -> Buffers:
        after = super().restart_rows(chosen, seed, options)
        self._returns[chosen] = 0
        self._lengths[chosen] = 0
        return after

    def _lanes_by_options(self) -> list[list[int]]:
        """Group the lanes that ``set_options`` gave the same reset options, so that they are reset in one call."""
        groups: dict[int | None, list[int]] = {}
        for lane, options in enumerate(self._options):
            key = id(options) if options else None
            groups.setdefault(key, []).append(lane)
        return list(groups.values())

    def step_async(self, actions: np.ndarray) -> None:
        self.simulator.load_actions(actions)

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        after = self.simulator.advance(np.full(self.num_envs, STEP, np.uint8))
        reward = after.reward[:, 0].astype(np.float32)
        ended = after.terminated | after.truncated
        self._returns += after.reward[:, 0]
        self._lengths += 1
        infos = [{"TimeLimit.truncated": truncated} for truncated in (after.truncated & ~after.terminated).tolist()]
        _add_fields(infos, after)
        if ended.any():
            lanes = np.flatnonzero(ended).tolist()
            for lane, episode in zip(lanes, self._statistics(ended), strict=True):
                infos[lane]["terminal_observation"] = export(after.observation[lane, 0])
                infos[lane]["episode"] = episode
            after = self.restart_rows(ended, None, None)
            reset_infos = self._infos(after)
            for lane in lanes:
                self.reset_infos[lane] = reset_infos[lane]
        return export(after.observation[:, 0]), reward, ended, infos

    def _statistics(self, ended: np.ndarray) -> list[dict[str, Any]]:
        """Return each ended episode's return and length, and the seconds since the start, as ``Monitor`` names them."""
        seconds = round(time.time() - self._began, 6)
        episodes = zip(self._returns[ended].round(6).tolist(), self._lengths[ended].tolist(), strict=True)
        return [{"r": total, "l": length, "t": seconds} for total, length in episodes]

    def _infos(self, after: Buffers) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        _add_fields(infos, after)
        return infos

    def close(self) -> None:
        self.close_window()

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames = self.frames()
        if frames is None:
            return [None] * self.num_envs
        return frames

    def snapshot(self) -> Snapshot:
        return super().snapshot() | {"episodes": (self._returns.copy(), self._lengths.copy())}

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        super().restore(snapshot, seed)
        # Another kind of environment has not kept the returns so far.
        self._returns[...], self._lengths[...] = snapshot.get("episodes", (0, 0))

    def _rows(self, indices: VecEnvIndices) -> list[int]:
        return np.arange(self.num_envs)[np.array(self._get_indices(indices), int).reshape(-1)].tolist()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return self.get_in_rows(attr_name, self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self.set_in_rows(attr_name, dict.fromkeys(self._rows(indices), value))

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        return self.call_in_rows(method_name, self._rows(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._rows(indices)]


def _add_fields(infos: list[dict[str, Any]], after: Buffers) -> None:
    """Write the task's ``info_fields`` to each row's ``info``."""
    for name, values in after.info.items():
        by_lane = values.tolist() if values.ndim == 1 else values.copy()
        for info, value in zip(infos, by_lane, strict=True):
            info[name] = value


class PlainSpaces(VecEnvWrapper):
    """Shows SB3 spaces that it can learn in, such as discrete ones that count from 0."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env, plain_observation_space(env.observation_space), plain_action_space(env.action_space))

    @classmethod
    def around(cls, env: VecEnv) -> VecEnv:
        """Return the environment inside this wrapper, or as it is if that would change nothing."""
        wrapped = cls(env)
        is_same = wrapped.observation_space == env.observation_space and wrapped.action_space == env.action_space
        return env if is_same else wrapped

    def reset(self) -> Any:
        return to_plain_observations(self.venv.observation_space, self.venv.reset())

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(from_plain_actions(self.venv.action_space, actions))

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        space = self.venv.observation_space
        observations, rewards, ended, infos = self.venv.step_wait()
        for row in np.flatnonzero(ended):
            last, _ = as_batch(space, infos[row]["terminal_observation"])
            plain = to_plain_observations(space, last)
            first = {name: part[0] for name, part in plain.items()} if isinstance(plain, dict) else plain[0]
            infos[row]["terminal_observation"] = first
        return to_plain_observations(space, observations), rewards, ended, infos
