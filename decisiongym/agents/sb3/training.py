"""What Stable-Baselines3's training loop is given: our simulator as its environment, and a callback."""

from collections.abc import Callable, Sequence

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.sb3_vector import PlainSpaces, TaskVecEnv
from decisiongym.wrappers.stack import Wrap


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, env: VecEnv, scale: float, weights: Sequence[float] | None) -> None:
        super().__init__(env)
        self._scale = scale
        self._weights = None if weights is None else np.array(weights, np.float32)

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observation, reward, ended, infos = self.venv.step_wait()
        if self._weights is not None:
            reward = reward @ self._weights
        return observation, reward * self._scale, ended, infos


class SinglePrecision(VecEnvWrapper):
    """Gives float64 observations as float32. SB3 does so only once they are on the device, and MPS has no float64."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env, _single_precision_space(env.observation_space))

    def reset(self) -> VecEnvObs:
        return single_precision(self.venv.reset())

    def step_wait(self) -> VecEnvStepReturn:
        observation, reward, ended, infos = self.venv.step_wait()
        for lane in np.flatnonzero(ended):
            infos[lane]["terminal_observation"] = single_precision(infos[lane]["terminal_observation"])
        return single_precision(observation), reward, ended, infos


def single_precision(observation: VecEnvObs) -> VecEnvObs:
    """Return the observation with each of its float64 arrays as float32."""
    if isinstance(observation, dict):
        return {name: _narrowed(part) for name, part in observation.items()}
    return _narrowed(np.asarray(observation))


def _narrowed(array: np.ndarray) -> np.ndarray:
    return array.astype(np.float32) if array.dtype == np.float64 else array


def _single_precision_space(space: spaces.Space) -> spaces.Space:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(name, _single_precision_space(part)) for name, part in space.items()])
    if isinstance(space, spaces.Box) and space.dtype == np.float64:
        with np.errstate(over="ignore"):  # A bound beyond float32's range becomes infinite.
            return spaces.Box(_narrowed(space.low), _narrowed(space.high))
    return space


class BetweenUpdates(BaseCallback):
    """Calls a function before each rollout and after the last update, when the weights reflect all steps so far."""

    def __init__(self, function: Callable[[], None]) -> None:
        super().__init__()
        self._function = function

    def _on_rollout_start(self) -> None:
        self._function()

    def _on_training_end(self) -> None:
        self._function()

    def _on_step(self) -> bool:
        return True


def training_env(
    task: Task, lanes: int, wrap: Wrap, reward_scale: float, reward_weights: Sequence[float] | None = None
) -> VecEnv:
    """Build the environment that an SB3 model trains in. In a team it plays one seat, beside the task's partners."""
    if isinstance(task, TeamTask):
        task = task.with_partners().replace(num_controlled=1)
    return _ScaledRewards(PlainSpaces.around(TaskVecEnv(task, lanes, wrap=wrap)), reward_scale, reward_weights)
