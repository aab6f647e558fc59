"""The agents' settings on stage graphs."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.stage_graph.task import StageGraph


def tuned(task: StageGraph) -> Tuned:
    """By agent."""
    as_the_task = {"shaping": task.options.shaping, "stop": task.options.stop}
    return {
        "grpo": as_the_task,
        "nfpo": as_the_task,
        "ppo": {"ent_coef": 0.02, "learning_rate": 1e-2},
        "recurrent-ppo": {"ent_coef": 0.2},  # Its class's own value, in place of the one that it inherits from ppo.
    }
