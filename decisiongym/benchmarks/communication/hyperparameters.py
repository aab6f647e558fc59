"""The agents' settings in the tasks of communication. ``acr-ppo`` has the same ones whatever its range."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task
from decisiongym.envs.communication.platoon.task import Platoon

# In training, the full charge of a crash would dwarf all other rewards.
_CRASH_LIMITS = {"catch-up": 2e4, "slow-down": 2e5}


def tuned(task: Task) -> Tuned:
    """By agent."""
    return _for_platoon(task) if isinstance(task, Platoon) else _for_sensors()


def _for_sensors() -> Tuned:
    # No round depends on another. The discount need only carry a reward back to the listening step before it.
    shared = {"steps": 300_000, "lanes": 64, "n_steps": 16, "gamma": 0.5, "muon_rate": 0.01, "learning_rate": 0.003}
    return {
        "fast-ppo": shared,
        "acr-ppo": {"gamma": 0.0, "integral_gain": 0.1, "proportional_gain": 5.0},
        "ppo": {"steps": 300_000, "gamma": 0.5},
    }


def _for_platoon(task: Platoon) -> Tuned:
    shared = {
        "steps": 400_000,
        "lanes": 16,
        "n_steps": 120,
        "gamma": 0.97,
        "gae_lambda": 1.0,
        "muon_rate": 0.03,
        "learning_rate": 0.006,
        "ent_coef": 0.01,
        "train_options": {"crash_limit": _CRASH_LIMITS[task.options.scenario]},
    }
    return {
        "fast-ppo": shared,
        # Random gains crash early, so it begins with a liking for both.
        "acr-ppo": {"integral_gain": 0.02, "proportional_gain": 0.5, "action_logits": (0.0, 0.0, 0.0, 1.0)},
        "ppo": {"steps": 400_000, "gamma": 0.97, "reward_scale": 1e-5},
    }
