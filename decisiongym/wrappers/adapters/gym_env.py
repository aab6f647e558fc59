"""A simulator as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np

from decisiongym.core.errors import InputError
from decisiongym.core.simulator import STEP, Seeds, Snapshot
from decisiongym.core.spaces import export, shape_of
from decisiongym.core.streams import check_seed, key_from
from decisiongym.core.task import Task
from decisiongym.wrappers.adapters.base import Adapter, info_of
from decisiongym.wrappers.rendering import RENDER_MODES
from decisiongym.wrappers.stack import Wrap

_STEP = np.array([STEP], np.uint8)
_THE_LANE = np.array([True])


class TaskEnv(Adapter, gymnasium.Env):
    """One lane of a task."""

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012  (Gymnasium reads it from the class.)

    def __init__(self, task: str | Task, render_mode: str | None = None, wrap: Wrap = (), **options: Any) -> None:
        self.attach_rows(task, 1, wrap, render_mode, "one", options)
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self._keyed_by: np.random.Generator | None = None
        """The ``np_random`` that gave the lane its key. A seed replaces ``np_random``, and so may a user."""
        # Plain integers skip the array checks and copies, which would cost more than the step itself.
        self._has_discrete_actions = isinstance(self.action_space, gymnasium.spaces.Discrete)
        self._has_discrete_observations = isinstance(self.observation_space, gymnasium.spaces.Discrete)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.simulator.check_options(_THE_LANE, options)
        super().reset(seed=None if seed is None else check_seed(seed))
        if self._keyed_by is not self.np_random:
            self._keyed_by = self.np_random
            self.simulator.reseed(np.array([key_from(self.np_random)], np.uint64), _THE_LANE)
        after = self.simulator.restart(_THE_LANE, None, options)
        return export(after.observation[0, 0]), info_of(after, 0)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        simulator = self.simulator
        fits_int64 = type(action) is np.int64 or (type(action) is int and abs(action) < 2**63)
        if self._has_discrete_actions and fits_int64:
            simulator.actions[0, 0] = action
        else:
            simulator.load_actions(self._as_batch(action))
        after = simulator.advance(_STEP)
        observation = after.observation[0, 0]
        if not self._has_discrete_observations:
            observation = export(observation)
        reward = after.reward.item() if after.reward.ndim == 2 else after.reward[0, 0].copy()
        return observation, reward, after.terminated.item(), after.truncated.item(), info_of(after, 0)

    def _as_batch(self, action: object) -> np.ndarray:
        try:
            batch = np.asarray([action])
        except ValueError:
            batch = None
        if batch is None or batch.shape[1:] != shape_of(self.action_space):
            raise InputError(f"the action {action!r:.60} does not have the shape of {self.action_space}")
        return batch

    def restore(self, snapshot: Snapshot, seed: Seeds = None) -> None:
        super().restore(snapshot, seed)
        self._keyed_by = self.np_random  # Later episodes must go on with the restored stream.

    def action_masks(self) -> np.ndarray:
        """Return which actions may be taken. A task without masks allows them all."""
        return super().action_masks()[0]

    def render(self) -> Any:
        frames = self.frames()
        return frames[0] if frames else None

    def close(self) -> None:
        self.close_window()
