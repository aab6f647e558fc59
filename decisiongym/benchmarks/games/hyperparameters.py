"""The agents' settings in repeated games."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.games.task import MatrixGame


def tuned(task: MatrixGame) -> Tuned:
    """By agent. A learner's discount is 0, so that it answers the others' play as it is, as FTRL does."""
    sb3 = {"gamma": 0.0, "steps": 100_000, "reward_scale": 1 / task.largest_payoff}
    # Each seat has its own payoffs, and does not observe which seat it is.
    self_play = {"share_parameters": False}
    return {"fast-ppo": {"gamma": 0.0, "steps": 300_000}, "ippo": self_play, "mappo": self_play, "ppo": sb3, "dqn": sb3}
