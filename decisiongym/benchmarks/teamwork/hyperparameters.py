"""The agents' settings in the teamwork tasks. Every method that is built on our PPO gets the same."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.core.task import Task
from decisiongym.envs.teamwork.bit_game import BitGame
from decisiongym.envs.teamwork.foraging import Foraging
from decisiongym.envs.teamwork.predator_prey import PredatorPrey


def tuned(task: Task) -> Tuned:
    """By agent."""
    if isinstance(task, BitGame):
        return _by_recipe({"lanes": 64, "gamma": 0.5}, fast={"steps": 500_000}, short_steps=200_000)
    if isinstance(task, PredatorPrey):
        return _by_recipe({"gamma": 0.95}, fast={"steps": 2_000_000}, short_steps=500_000)
    if isinstance(task, Foraging):
        return _by_recipe({"gamma": 0.95, "observation": "relative"}, fast={"steps": 1_000_000}, short_steps=300_000)
    return {}


def _by_recipe(shared: dict[str, object], fast: dict[str, object], short_steps: int) -> Tuned:
    """The recipes ``short`` and ``paper`` get ``shared`` alone, with a budget of their own for the first."""
    lanes = {"lanes": shared.get("lanes", 128)}
    return {"fast-ppo": shared | fast, "fast-ppo/short": shared | {"steps": short_steps}, "fast-ppo/paper": lanes}
