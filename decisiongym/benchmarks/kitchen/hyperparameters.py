"""The agents' settings in the kitchen."""

from typing import Any

from decisiongym.agents.kitchen.coot_settings import PAPER_DATA
from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.kitchen.codes import EVENTS
from decisiongym.envs.kitchen.task import Kitchen

_DEMONSTRATED_STEPS = 128_000
_POPULATION_METHODS = ("fcp", "mep", "hsp", "brdiv")
# With less entropy, some seeds fill pots and take soups for the shaping, and never find out how to serve.
_SELF_PLAY = {"ent_coef": 0.15, "entropy_decay": 2.0, "gae_lambda": 0.98}

_BUDGET_WITH_POOLS = 12_000_000
_BESIDE_PARTNERS = {"ent_coef": 0.03, "entropy_decay": 1.0, "gae_lambda": 0.95}
_TRAINING_PARTNERS = {"ent_coef": 0.08, "muon_rate": 0.07, "gae_lambda": 0.95}
_QUICK_MEMBERS = _TRAINING_PARTNERS | {"ent_coef": 0.04, "entropy_decay": 1.0, "lanes": 128}
_EXPLORING_MEMBERS = _SELF_PLAY | _TRAINING_PARTNERS
# Beside trained partners, a second layer and more steps fitted the training partners better, and the others no better.
_COOT_WITH_POOLS = PAPER_DATA | {
    "layers": 1,
    "tokens_per_episode": 2,
    "sampled_steps": 12,
    "queries": 1,
    "groups": 64,
    "episodes": 24,
    "learning_rate": 0.01,
}
_BC_WITH_POOLS = {"episodes": 3840, "slips": 0.05, "batch_size": 1024, "learning_rate": 0.005, "steps": 5_000_000}
_EASY_LAYOUTS = ("cramped_room", "asymmetric_advantages", "coordination_ring")
# Where soup is easy to find, pairs are two networks from the start. Their conventions then differ far more.
_APART_FROM_THE_START = _TRAINING_PARTNERS | {"ent_coef": 0.04, "lanes": 128, "self_play_share": 0}
_POOLS_BY_LAYOUT: dict[str, dict[str, Any]] = {
    "cramped_room": {"steps": 1_200_000, "candidate_settings": _APART_FROM_THE_START},
    "asymmetric_advantages": {"steps": 1_200_000, "candidates": 40, "candidate_settings": _APART_FROM_THE_START},
    # Without any self-play, many of the ring's partners work with no one but their own teammate.
    "coordination_ring": {"steps": 1_800_000, "candidate_settings": _APART_FROM_THE_START | {"self_play_share": 0.5}},
    "forced_coordination": {"steps": 2_000_000, "candidates": 44},
    "counter_circuit_o_1order": {"candidates": 44},
}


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
            **_SELF_PLAY,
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
    """By agent, for ``Kitchen-v1``, where all methods of the PPO have one budget. ``pool`` is how partners are made."""
    table = tuned(task)
    table["fast-ppo"] |= {"steps": _BUDGET_WITH_POOLS}
    table["coot"] = _COOT_WITH_POOLS
    table["bc"] |= _BC_WITH_POOLS
    table["ippo-naht"] = _BESIDE_PARTNERS
    for method in _POPULATION_METHODS:
        table[method] = _BESIDE_PARTNERS | {"population": 6, "member_settings": _QUICK_MEMBERS}
    table["hsp"] |= {"population": 4, "member_settings": _EXPLORING_MEMBERS}
    if task.layout.to_record() not in _EASY_LAYOUTS:
        for method in ("mep", "brdiv"):
            table[method] |= {"population": 3, "member_settings": _EXPLORING_MEMBERS}
    return table | {"pool": _pool_recipe(task)}


def _pool_recipe(task: Kitchen) -> dict[str, Any]:
    recipe = {
        "steps": 2_500_000,
        "candidate_settings": _TRAINING_PARTNERS | {"self_play_share": 0.5},
        "least_return": 2 * float(task.layout.values.max()) if task.horizon >= 200 else None,
        "learner_steps": 16_000_000,
        "learner_settings": _BESIDE_PARTNERS,
        "tuning_settings": {"ent_coef": 0.01, "muon_rate": 0.02, "learning_rate": 0.004},
        "scripted": "cook",
    }
    layout = task.layout.to_record()
    return recipe | (_POOLS_BY_LAYOUT.get(layout, {}) if isinstance(layout, str) else {})
