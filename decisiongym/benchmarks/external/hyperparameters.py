"""The agents' settings on a Gymnasium environment: SB3's own batch sizes, since ours suit hundreds of fast lanes."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task


def tuned(task: Task) -> Tuned:
    """Return the settings, by the name of the agent."""
    budget = {"steps": 100_000, "learning_rate": 1e-3}  # The step size is above SB3's, because it falls to 0.
    ppo = {"lanes": 8, "n_steps": 256, "batch_size": 64, "n_epochs": 10, "gae_lambda": 0.95, "ent_coef": 0.0}
    dqn = {"lanes": 4, "batch_size": 64, "learning_starts": 1000, "target_update_interval": 500}
    fast_ppo = {"steps": 100_000, "lanes": 16, "n_steps": 32, "batch_size": 128, "ent_coef": 0.01}
    fast_ppo |= {"n_epochs": 4, "muon_rate": 0.01, "learning_rate": 0.003}  # A step is dear, so it is used more.
    rewards = {}
    if task.reward_space is not None:  # These are the weights of the score, unless the evaluation is given others.
        (objectives,) = task.reward_space.shape
        rewards = {"reward_weights": (1 / objectives,) * objectives}
    return {
        "fast-ppo": fast_ppo,
        "ppo": budget | ppo | rewards,
        "recurrent-ppo": rewards,
        "dqn": budget | dqn | rewards,
    }
