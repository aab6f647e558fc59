"""A simulator as a Stable-Baselines3 vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from decisiongym.core.simulator import STEP, Buffers
from decisiongym.core.spaces import export
from decisiongym.core.task import Task
from decisiongym.wrappers.adapters.base import Adapter
from decisiongym.wrappers.stack import Wrap


class TaskVecEnv(Adapter, VecEnv):
    """Many lanes of a task. It gives what ``DummyVecEnv`` of as many single environments gives."""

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

    def reset(self) -> Any:
        for lanes in self._lanes_by_options():
            chosen = np.zeros(self.num_envs, bool)
            chosen[lanes] = True
            after = self.simulator.restart(chosen, self._seeds, self._options[lanes[0]])
        self.reset_infos = self._infos(after)
        self._reset_seeds()
        self._reset_options()
        return export(after.observation[:, 0])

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
        infos = self._infos(after)
        for info, truncated in zip(infos, after.truncated.tolist(), strict=True):
            info["TimeLimit.truncated"] = truncated
        if ended.any():
            lanes = np.flatnonzero(ended).tolist()
            for lane in lanes:
                infos[lane]["terminal_observation"] = export(after.observation[lane, 0])
            after = self.simulator.restart(ended)
            reset_infos = self._infos(after)
            for lane in lanes:
                self.reset_infos[lane] = reset_infos[lane]
        return export(after.observation[:, 0]), reward, ended, infos

    def _infos(self, after: Buffers) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for name, values in after.info.items():
            by_lane = values.tolist() if values.ndim == 1 else values.copy()
            for info, value in zip(infos, by_lane, strict=True):
                info[name] = value
        return infos

    def close(self) -> None:
        self.close_window()

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames = self.frames()
        if frames is None:
            return [None] * self.num_envs
        return frames

    # The lanes are not objects of their own, so these three address the one environment.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        result = getattr(self, method_name)(*args, **kwargs)
        if method_name == "action_masks":
            return list(result[list(self._get_indices(indices))])
        return [result for _ in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
