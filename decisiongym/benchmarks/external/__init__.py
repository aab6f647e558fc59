"""Any environment that is registered with Gymnasium."""

from decisiongym.core import registry

RANK = 90


def register() -> None:
    """Fill the registries."""
    registry.external_tasks["gymnasium"] = "decisiongym.envs.external.task:GymnasiumTask"
    registry.evaluations["gymnasium"] = f"{__name__}.evaluation:GymnasiumReturn"
    registry.hyperparameters["gymnasium"] = f"{__name__}.hyperparameters:tuned"
