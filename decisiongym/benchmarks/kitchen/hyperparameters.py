"""The agents' settings in the kitchen."""

from typing import Any

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.kitchen.codes import EVENTS
from decisiongym.envs.kitchen.task import Kitchen

_DEMONSTRATED_STEPS = 128_000
_POPULATION_METHODS = ("fcp", "mep", "hsp", "brdiv")


def tuned(task: Kitchen) -> Tuned:
    """By agent. Learners get the compact form."""
    return {
        "bc": {
            "observation": "compact",
            "demonstrators": "decisiongym.agents.kitchen.responses:demonstrators",
            "episodes": max(_DEMONSTRATED_STEPS // task.horizon, 128),
            "slips": 0.1,
            "steps": 1_500_000,
        },
        "fast-ppo": {
            "observation": "compact",
            "train_options": _shaping(task),
            "steps": 4_000_000,
            "lanes": 256,
            # With less entropy, some seeds fill pots and take soups for the shaping, and never find out how to serve.
            "ent_coef": 0.15,
            "entropy_decay": 2.0,
            "gae_lambda": 0.98,
        },
        "fast-ppo/short": {"steps": 600_000, "lanes": 128, "ent_coef": 0.007},
        "fast-ppo/paper": {"lanes": 128},
        **{method: {"steps": 10_000_000} for method in _POPULATION_METHODS},
        **{f"{method}/short": {"steps": 2_400_000} for method in _POPULATION_METHODS},
    }


def _shaping(task: Kitchen) -> dict[str, Any]:
    """The options that add shaped rewards in training, unless the task adds rewards of its own.

    They are paid to the cook alone, as Overcooked-AI trains. Shared, they often stall where cooks must hand over.
    """
    if task.options.shaping or task.options.event_rewards is not None:
        return {}
    amounts = zip(EVENTS, task.layout.shaping, strict=True)
    return {"event_rewards": {event: float(amount) for event, amount in amounts if amount}}


def tuned_for_pools(task: Kitchen) -> Tuned:
    """By agent, for ``Kitchen-v1``; and under ``pool``, how its partners are made."""
    return tuned(task) | {"pool": _pool_recipe(task)}


def _pool_recipe(task: Kitchen) -> dict[str, Any]:
    return {
        "steps": 2_500_000,
        "candidate_settings": {"ent_coef": 0.08, "muon_rate": 0.07, "gae_lambda": 0.95, "self_play_share": 0.5},
        "least_return": 2 * float(task.layout.values.max()) if task.horizon >= 200 else None,
        "scripted": "cook",
    }
