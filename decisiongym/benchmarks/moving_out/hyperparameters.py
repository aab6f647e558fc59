"""The agents' settings in Moving Out."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task


def tuned(task: Task) -> Tuned:
    """By agent."""
    demonstrations = {"episodes": 72, "seats": "all", "steps": 400_000}
    return {
        "diffusion": demonstrations,
        "bc": demonstrations | {"slips": 0.1, "learning_rate": 4e-3, "width": 192},
        "bc-gru": {"width": 128},
        # Random play almost never delivers anything, so our PPO trains on shaped rewards, in shorter episodes.
        "fast-ppo": {"train_options": {"reward": "dense", "shaping": 1.0, "horizon": 200}},
        "ppo": {"lanes": 64, "n_steps": 32, "batch_size": 512, "ent_coef": 0.01, "gae_lambda": 0.95},
    }
