"""Environments from an id or a task."""

from typing import TYPE_CHECKING, Any

from pettingzoo import AECEnv
from pettingzoo.utils.conversions import parallel_to_aec

from decisiongym.core.errors import require_extra
from decisiongym.core.task import Task
from decisiongym.wrappers.adapters.gym_env import TaskEnv
from decisiongym.wrappers.adapters.gym_vector import TaskVectorEnv
from decisiongym.wrappers.adapters.parallel import TaskParallelEnv
from decisiongym.wrappers.stack import Wrap

if TYPE_CHECKING:
    from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv


def make(env_id: str | Task, *, wrap: Wrap = (), render_mode: str | None = None, **options: Any) -> TaskEnv:
    """Make a Gymnasium environment.

    Where the task has several seats, you get one. Partners fill the rest of a team, and opponents play the opposed
    seats, at random unless ``opponents`` names them. A vector reward is returned as an array.

    Args:
        env_id: A task, or its id.
        wrap: Wrappers, innermost first: names, or tables with a ``name`` and settings.
        render_mode: ``"rgb_array"``, ``"human"`` or None.
        **options: The task's options. Any task with opposed seats also takes ``opponents`` and ``seat``.
            ``max_episode_steps`` truncates an episode early, as in ``gymnasium.make``. ``render_style`` is
            ``"dashboard"`` or ``"scene"``, and ``render_size`` a frame's width and height, each from 16 to 8,192.

    Returns:
        The environment. Its ``task`` is the task, and it has ``snapshot``, ``restore`` and ``action_masks``.

    Raises:
        InputError: The id, an option or a wrapper is wrong.
    """
    env = TaskEnv(env_id, render_mode, wrap, **options)
    env.spec = env.single_spec
    return env


def make_vec(env_id: str | Task, num_envs: int = 1, **options: Any) -> TaskVectorEnv:
    """Make a Gymnasium vector environment, which steps all its environments in one compiled loop.

    Args:
        env_id: A task, or its id.
        num_envs: The number of games.
        **options: What ``make`` takes; ``autoreset_mode``, which is ``"next-step"``, ``"same-step"`` or
            ``"disabled"``; ``threads``; and ``seats="all"`` for a row for each controlled seat of each game.

    Returns:
        An environment that gives, step for step, what ``SyncVectorEnv`` gives for as many single ones.

    Raises:
        InputError: The id, an option or a wrapper is wrong.
    """
    return TaskVectorEnv(env_id, num_envs, **options)


def make_sb3(env_id: str | Task, num_envs: int = 1, **options: Any) -> "TaskVecEnv":
    """Make a Stable-Baselines3 ``VecEnv``, which steps all its environments in one compiled loop.

    Args:
        env_id: A task, or its id.
        num_envs: The number of games.
        **options: What ``make`` takes; ``threads``; and ``seats="all"`` for a row for each controlled seat of each
            game.

    Returns:
        An environment that gives, step for step, what ``DummyVecEnv`` gives for as many single ones, each
        inside a ``Monitor``.

    Raises:
        InputError: The id, an option or a wrapper is wrong, or the ``train`` extra is not installed.
    """
    require_extra("train", "make_sb3")
    from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv

    return TaskVecEnv(env_id, num_envs, **options)


def parallel_env(env_id: str | Task, **options: Any) -> TaskParallelEnv:
    """Make a PettingZoo parallel environment. Every seat is yours, unless ``partners`` or ``opponents`` are given.

    Args:
        env_id: A task, or its id.
        **options: What ``make`` takes, with ``max_cycles`` in the place of ``max_episode_steps``.

    Returns:
        The environment.

    Raises:
        InputError: The id, an option or a wrapper is wrong.
    """
    return TaskParallelEnv(env_id, **options)


def aec_env(env_id: str | Task, **options: Any) -> AECEnv:
    """Make a PettingZoo AEC environment: ``parallel_env``, with the same arguments and the agents acting in turn."""
    return parallel_to_aec(parallel_env(env_id, **options))
