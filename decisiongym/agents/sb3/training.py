"""What Stable-Baselines3's training loop is given: our simulator as its environment, and a callback."""

from collections.abc import Callable

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from decisiongym.core.task import Task
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv
from decisiongym.wrappers.stack import Wrap


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, env: VecEnv, scale: float) -> None:
        super().__init__(env)
        self._scale = scale

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observation, reward, ended, infos = self.venv.step_wait()
        return observation, reward * self._scale, ended, infos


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


def training_env(task: Task, lanes: int, wrap: Wrap, reward_scale: float) -> VecEnv:
    """Build the environment that an SB3 model trains in. In a team it plays one seat, beside the task's partners."""
    if isinstance(task, TeamTask):
        task = task.with_partners().replace(num_controlled=1)
    return _ScaledRewards(TaskVecEnv(task, lanes, wrap=wrap), reward_scale)
