"""The agents' settings in the teamwork tasks. Every method that is built on our PPO gets the same."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task
from decisiongym.envs.teamwork.bit_game import BitGame
from decisiongym.envs.teamwork.foraging import Foraging
from decisiongym.envs.teamwork.predator_prey import PredatorPrey


def tuned(task: Task) -> Tuned:
    """By agent."""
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
    return {}


def tuned_for_pools(task: Task) -> Tuned:
    """By agent, for the ids with trained partners; and under ``pool``, how those are made."""
    recipe = {"steps": 1_000_000, "candidate_settings": {"lanes": 256, "self_play_share": 0.1}, "scripted": "forager"}
    if isinstance(task, PredatorPrey):
        recipe = {
            "steps": 2_500_000,
            "candidates": 36,
            "candidate_settings": {
                "lanes": 256,
                "self_play_share": 0.6,
                "shaping": {"near_prey": 0.3},
                "gamma": 0.98,
                "muon_rate": 0.06,
                "gae_lambda": 0.9,
            },
            "scripted": "chaser",
        }
    return tuned(task) | {"pool": recipe}
