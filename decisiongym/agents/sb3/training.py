"""Running an SB3 model's training loop on our simulator."""

from typing import TYPE_CHECKING, Any

from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

from decisiongym.core.agent import Callback
from decisiongym.core.global_generators import seeded_globals
from decisiongym.core.streams import derive_seed
from decisiongym.core.team import TeamTask
from decisiongym.wrappers.adapters.sb3_vector import TaskVecEnv

if TYPE_CHECKING:
    from decisiongym.agents.sb3.learner import Learner


class _ScaledRewards(VecEnvWrapper):
    def __init__(self, env: VecEnv, scale: float) -> None:
        super().__init__(env)
        self._scale = scale

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        observation, reward, ended, infos = self.venv.step_wait()
        return observation, reward * self._scale, ended, infos


class _Progress(BaseCallback):
    """Reports between updates, when the weights are those that the steps so far have bought."""

    def __init__(self, callback: Callback) -> None:
        super().__init__()
        self._callback = callback

    def _report(self) -> None:
        self._callback(self.model.num_timesteps)

    _on_rollout_start = _on_training_end = _report

    def _on_step(self) -> bool:
        return True


def training_env(agent: "Learner") -> VecEnv:
    """The agent's task with its wrappers."""
    task = agent.task
    if isinstance(task, TeamTask):  # SB3 learns in one seat.
        task = task.with_partners().replace(num_controlled=1)
    env = TaskVecEnv(task, agent.settings.lanes, wrap=agent.training_wrap())
    return _ScaledRewards(env, agent.settings.reward_scale)


def run_training(agent: "Learner", steps: int, resumed: int, callback: Callback | None) -> None:
    """Take what is left of ``steps`` after ``resumed``, rounded up to a whole rollout."""
    model, done = agent.model, agent.model.num_timesteps - resumed

    def between_updates(total: int) -> None:
        # SB3's own schedules run over all calls together; here each call gets the whole schedule.
        agent.anneal(max(1 - (total - done) / steps, 0))
        logged = model.logger.name_to_value.items()
        agent.statistics = {name.rpartition("/")[2]: value for name, value in logged if name.startswith("train/")}
        if callback is not None:
            callback(total - done)

    model.set_logger(Logger(None, []))  # The default one leaves a folder behind for each run.
    seed = derive_seed(agent.seed, f"training from step {done + resumed}")
    with seeded_globals(seed):
        model.env.seed(seed)
        model.action_space.seed(seed)
        model.set_env(model.env)  # Begins new episodes.
        model.learn(steps - resumed, _Progress(between_updates), reset_num_timesteps=False)
