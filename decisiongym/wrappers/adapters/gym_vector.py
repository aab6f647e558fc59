"""A simulator as a Gymnasium vector environment."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from decisiongym.core.errors import InputError, unknown_name
from decisiongym.core.lanes import TERMINATED
from decisiongym.core.simulator import STEP, Buffers, Seeds, Snapshot
from decisiongym.core.spaces import export
from decisiongym.core.streams import check_seed, lane_seeds
from decisiongym.core.task import Task
from decisiongym.wrappers.adapters.vector import VectorAdapter
from decisiongym.wrappers.rendering import RENDER_MODES
from decisiongym.wrappers.stack import Wrap


def _parse_mode(mode: AutoresetMode | str) -> AutoresetMode:
    """Take Gymnasium's own values, and also spellings such as ``same-step``."""
    if isinstance(mode, AutoresetMode):
        return mode
    letters = str(mode).lower().replace("-", "").replace("_", "")
    for known in AutoresetMode:
        if known.value.lower() == letters:
            return known
    raise InputError(unknown_name("autoreset mode", mode, [known.value for known in AutoresetMode]))


class TaskVectorEnv(VectorAdapter, VectorEnv):
    """Many lanes of a task. It gives what ``SyncVectorEnv`` of as many single environments gives."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012  (Gymnasium reads it from the class.)
    single_names: ClassVar[Mapping[str, str]] = {
        "observation_space": "single_observation_space",
        "action_space": "single_action_space",
        "spec": "single_spec",
    }

    def __init__(
        self,
        task: str | Task,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        wrap: Wrap = (),
        seats: str = "one",
        **options: Any,
    ) -> None:
        self.autoreset_mode = _parse_mode(autoreset_mode)
        self.attach_rows(task, num_envs, wrap, render_mode, seats, options)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = self.simulator.lanes
        self.single_observation_space = self.simulator.observation_space
        self.single_action_space = self.simulator.action_space
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._ended = np.zeros(self.num_envs, bool)

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        options = dict(options or {})
        chosen = np.asarray(options.pop("reset_mask", np.ones(self.num_envs, bool)))
        if chosen.dtype != bool or chosen.shape != (self.num_envs,):
            raise InputError(f"reset_mask is an array of {self.num_envs} booleans")
        after = self.restart_rows(chosen, seed, options)
        if seed is not None and np.ndim(seed) == 0:
            super().reset(seed=check_seed(seed))
        return export(after.observation[:, 0]), self._info(after, chosen)

    def restart_rows(self, chosen: np.ndarray, seed: Any, options: Mapping[str, Any] | None) -> Buffers:
        after = super().restart_rows(chosen, seed, options)
        self._ended = self._ended & ~chosen
        if seed is not None:
            seeds = lane_seeds(seed, self.num_envs)
            by_row = {row: seeds[row] for row in np.flatnonzero(chosen).tolist() if seeds[row] is not None}
            self.row_values.setdefault("np_random_seed", {}).update(by_row)
        return after

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        self.simulator.load_actions(actions)
        if self.autoreset_mode == AutoresetMode.NEXT_STEP:
            operations = self._ended.view(np.uint8) + np.uint8(STEP)  # STEP + 1 is RESET.
        else:
            operations = np.full(self.num_envs, STEP, np.uint8)
        after = self.simulator.advance(operations)
        reward = after.reward[:, 0].copy()
        terminated = after.terminated.copy()
        truncated = after.truncated.copy()
        self._ended = terminated | truncated
        final_info = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            final_info = self._final_info(after, self._ended)
            after = self.simulator.restart(self._ended)
        return export(after.observation[:, 0]), reward, terminated, truncated, final_info | self._info(after)

    def _info(self, after: Buffers, present: np.ndarray | None = None) -> dict[str, Any]:
        """Return ``info`` for the lanes that ``present`` marks, or for all. Gymnasium wants that mask as ``_name``."""
        info = {}
        for name, values in after.info.items():
            info[name] = values.copy()
            info[f"_{name}"] = np.ones(self.num_envs, bool) if present is None else present.copy()
            if present is not None:
                info[name][~present] = 0
        return info

    def _final_info(self, after: Buffers, ended: np.ndarray) -> dict[str, Any]:
        """Return what same-step autoreset reports of the episodes that have ended."""
        last = after.observation[ended, 0]
        is_dict = last.dtype.names is not None
        observations = np.full(self.num_envs, None, object)
        observations[ended] = np.fromiter(map(export, last) if is_dict else last, object, len(last))
        return {
            "final_obs": observations,
            "_final_obs": ended.copy(),
            "final_info": self._info(after, ended),
            "_final_info": ended.copy(),
        }

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Return what a method gives in each environment, or the value of an attribute that is no method."""
        return tuple(self.call_in_rows(name, range(self.num_envs), *args, **kwargs))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """Return an attribute of each environment. As in ``SyncVectorEnv``, a method is called."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set an attribute to one value in all environments, or from a list or a tuple to one in each."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"{len(values)} values were given for {self.num_envs} environments")
        self.set_in_rows(name, dict(enumerate(values)))

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        super().restore(snapshot, seed)
        self._ended = self.simulator.states["status"] >= TERMINATED

    def render(self) -> Any:
        frames = self.frames()
        return tuple(frames) if frames else None

    def close_extras(self, **kwargs: Any) -> None:
        self.close_window()
