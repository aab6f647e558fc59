"""The agents' settings in the teamwork tasks. Every method that is built on our PPO gets the same."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task
from decisiongym.envs.teamwork.bit_game import BitGame
from decisiongym.envs.teamwork.combat.task import Combat
from decisiongym.envs.teamwork.foraging import Foraging
from decisiongym.envs.teamwork.predator_prey import PredatorPrey

_POPULATION_METHODS = ("fcp", "mep", "hsp", "brdiv")
_SHARP_PREDATORS = {"ent_coef": 0.008}


# The machines' authors' values, by the team's size. Their value loss has half our weight, so β is doubled.
_LARGE_TEAMS = {8: {"gae_lambda": 0.95, "terms": 120}, 10: {"gae_lambda": 0.95, "terms": 150}}
_SMALL_TEAM = 3


def tuned(task: Task) -> Tuned:
    """By agent."""
    return _for_scripted_partners(task) | _machines_as_published(task.seats)


def _machines_as_published(seats: int) -> Tuned:
    beta = 0.02 if seats <= _SMALL_TEAM else 0.002
    return {
        "ippo-naht/paper": {"gae_lambda": 0.95},
        "banzhaf-ippo/paper": {"gae_lambda": 0.85, "clip_range": 0.2} | _LARGE_TEAMS.get(seats, {}),
        "shapley-ippo/paper": {"sign": "code", "standardise": True, "beta": beta},
    }


def _for_scripted_partners(task: Task) -> Tuned:
    if isinstance(task, BitGame):
        return {"fast-ppo": {"steps": 300_000, "lanes": 64, "gamma": 0.5}, "fast-ppo/short": {"steps": 200_000}}
    if isinstance(task, PredatorPrey):
        return {
            "fast-ppo": {"steps": 2_000_000, "gamma": 0.95, "muon_rate": 0.03},
            "fast-ppo/short": {"steps": 500_000},
        }
    if isinstance(task, Foraging):
        fast = {"steps": 600_000, "gamma": 0.95, "observation": "relative", "muon_rate": 0.1}
        return {"fast-ppo": fast, "fast-ppo/short": {"steps": 300_000}}
    if isinstance(task, Combat):  # No other step sizes, entropy weight or discount that we tried beat the defaults.
        return {"fast-ppo": {"steps": 1_000_000 if task.options.scenario == "3m" else 3_000_000}}
    return {}


def tuned_for_pools(task: Task) -> Tuned:
    """By agent, for the version-1 ids, where all methods have one budget. ``pool`` is how partners are made."""
    return _for_trained_predators(task) if isinstance(task, PredatorPrey) else _for_trained_foragers(task)


def _for_trained_foragers(task: Task) -> Tuned:
    table = tuned(task)
    table["fast-ppo"] |= {"steps": 8_000_000, "lanes": 256}
    table["pool"] = {
        "steps": 1_000_000,
        "candidate_settings": {"lanes": 256, "self_play_share": 0.1},
        "learner_steps": 12_000_000,
        "tuning_settings": {"ent_coef": 0.01, "muon_rate": 0.03, "learning_rate": 0.004},
        "scripted": "forager",
    }
    for method in _POPULATION_METHODS:
        table[method] = {"population": 8}
    table["mep"] |= {"entropy_bonus": 0.001}  # An episode pays at most 1.
    table["hsp"] |= {"member_settings": {"self_play_share": 0.1}}
    table["brdiv"] = {"population": 4}
    return table


def _for_trained_predators(task: Task) -> Tuned:
    table = tuned(task)
    table["fast-ppo"] |= {"steps": 8_000_000, "lanes": 256, "gamma": 0.98, "gae_lambda": 0.9}
    table["ippo"] = _SHARP_PREDATORS
    table["ippo-naht"] = _SHARP_PREDATORS
    # Catches are rare at first, so partners are also paid for being near the prey alone.
    partners = {"shaping": {"near_prey": 0.3}, "muon_rate": 0.06}
    table["pool"] = {
        "candidates": 36,
        "steps": 2_500_000,
        "candidate_settings": partners | {"self_play_share": 0.6},
        "learner_steps": 24_000_000,
        "learner_settings": _SHARP_PREDATORS,
        "response_steps": 4_000_000,
        "tuning_steps": 3_000_000,
        "tuning_settings": {"muon_rate": 0.025, "learning_rate": 0.005},
        "scripted": "chaser",
    }
    for method in _POPULATION_METHODS:
        table[method] = _SHARP_PREDATORS | {"member_settings": partners | {"ent_coef": 0.03}}
    return table
