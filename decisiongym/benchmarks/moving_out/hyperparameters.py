"""The agents' settings in Moving Out."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.moving_out.task import MovingOut

# Random play almost never delivers anything, so our PPO trains on dense rewards, in shorter episodes.
_DENSE = {"reward": "dense", "horizon": 200}


def tuned(task: MovingOut) -> Tuned:
    """By agent."""
    # It takes long for both movers to happen to grasp one item and pull the same way.
    needs_both_movers = any(item.size == "large" for item in task.map.items)
    demonstrations = {"episodes": 72, "seats": "all", "steps": 400_000}
    return {
        "diffusion": demonstrations,
        "bc": demonstrations | {"slips": 0.1, "learning_rate": 4e-3, "width": 192},
        "bc-gru": {"width": 128},
        "fast-ppo": {
            # Delivering an item puts the next one far off, so with shaping near 1 a delivery costs more than it earns.
            "train_options": _DENSE | {"shaping": 0.15},
            # A Gaussian that is wide enough to explore keeps changing course, and so hardly moves.
            "action_bins": 17,
            "steps": 20_000_000 if needs_both_movers else 6_000_000,
            "lanes": 256,
            "batch_size": 4096,
            "ent_coef": 0.01,
        },
        "fast-ppo/short": {"train_options": _DENSE | {"shaping": 1.0}, "lanes": 128},
        "fast-ppo/paper": {"train_options": _DENSE | {"shaping": 1.0}, "lanes": 128},
        "ppo": {"lanes": 64, "n_steps": 32, "batch_size": 512, "ent_coef": 0.01, "gae_lambda": 0.95},
    }
