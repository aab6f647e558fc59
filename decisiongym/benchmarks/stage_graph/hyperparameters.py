"""The agents' settings on stage graphs."""

from decisiongym.core.hyperparameters import Tuned
from decisiongym.envs.stage_graph.task import StageGraph


def tuned(task: StageGraph) -> Tuned:
    """Give the settings that suit this task, by agent."""
    # These two train under the task's own rules, whereas q-learning keeps the authors'.
    task_rules = {"shaping": task.options.shaping, "stop": task.options.stop}
    return {
        "grpo": task_rules,
        "nfpo": task_rules,
        "ppo": {"ent_coef": 0.02, "learning_rate": 1e-2},
        "recurrent-ppo": {"ent_coef": 0.2},  # Its class's own value, in place of the one that it inherits from ppo.
    }
