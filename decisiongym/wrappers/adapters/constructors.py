"""Environments from an id or a task."""

from typing import TYPE_CHECKING, Any

from gymnasium.envs.registration import EnvSpec
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec

from decisiongym.core.errors import require_extra
from decisiongym.core.importing import path_of
from decisiongym.core.registry import environments
from decisiongym.core.task import Task
from decisiongym.wrappers.adapters.gym_env import TaskEnv
from decisiongym.wrappers.adapters.gym_vector import TaskVectorEnv
from decisiongym.wrappers.adapters.parallel import TaskParallelEnv
from decisiongym.wrappers.stack import Wrap

if TYPE_CHECKING:
    from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv


def make(env_id: str | Task, *, wrap: Wrap = (), render_mode: str | None = None, **options: Any) -> TaskEnv:
    """A Gymnasium environment."""
    env = TaskEnv(env_id, render_mode, wrap, **options)
    env.spec = EnvSpec(
        env.task.name if env.task.name in environments else type(env.task).__name__,
        entry_point=path_of(TaskEnv),
        vector_entry_point=path_of(TaskVectorEnv),
        order_enforce=False,
        disable_env_checker=True,
        kwargs={"task": env.task, "wrap": wrap, "render_mode": render_mode},
    )
    return env


def make_vec(env_id: str | Task, num_envs: int = 1, **options: Any) -> TaskVectorEnv:
    """A Gymnasium vector environment. It takes ``autoreset_mode``, ``seats``, ``wrap`` and ``render_mode`` too."""
    return TaskVectorEnv(env_id, num_envs, **options)


def make_sb3(env_id: str | Task, num_envs: int = 1, **options: Any) -> "TaskVecEnv":
    """A Stable-Baselines3 ``VecEnv``. It takes ``seats``, ``wrap`` and ``render_mode`` too."""
    require_extra("train", "make_sb3")
    from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv

    return TaskVecEnv(env_id, num_envs, **options)


def parallel_env(env_id: str | Task, **options: Any) -> TaskParallelEnv:
    """A PettingZoo environment. It takes ``max_cycles``, ``wrap`` and ``render_mode`` too."""
    return TaskParallelEnv(env_id, **options)


def aec_env(env_id: str | Task, **options: Any) -> AECEnv:
    """``parallel_env`` with the agents acting in turn."""
    return parallel_to_aec(parallel_env(env_id, **options))
