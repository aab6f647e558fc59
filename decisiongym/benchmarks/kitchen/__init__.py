"""The kitchen."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 50
MANUAL = Manual(
    title="The kitchen",
    question="Can an agent adapt to an unknown partner's way of cooking?",
    pages=("kitchen.md",),
    scenes=(
        Scene(
            "decisiongym/Kitchen-v0",
            "cook",
            steps=201,
            options={"layout": "coordination_ring", "partners": "cook", "seat": 0},
        ),
        Scene("decisiongym/Kitchen-v1", "cook", steps=90, options={"observation": "lossless", "seat": 0}),
    ),
)

# What other libraries' checkers warn of, with the reason why it is right.
_IMAGE_WARNINGS = dict.fromkeys(
    (
        "is an image but the upper and lower bounds",
        "The minimal resolution for an image",
        "Treating image space as channels-last",
    ),
    "The lossless encoding has three axes, but its bytes are counts and flags, not pixels.",
)


def register() -> None:
    """Register the kitchen, its agents, its Evaluation and its tuned settings."""
    agents = "decisiongym.agents.kitchen"
    register_environment("decisiongym/Kitchen-v0", "decisiongym.envs.kitchen.task:Kitchen", _IMAGE_WARNINGS, team=True)
    register_environment("decisiongym/Kitchen-v1", "decisiongym.envs.kitchen.v1:KitchenV1", _IMAGE_WARNINGS, team=True)
    registry.evaluations["kitchen"] = f"{__name__}.evaluation:Adaptation"
    registry.evaluations["kitchen-pools"] = "decisiongym.evaluation.best_response:ShareOfBestResponse"
    for setting in ("kitchen", "kitchen-pools"):
        registry.register_agents({"cook": f"{agents}.cook:Cook", "coot": f"{agents}.coot:Coot"}, setting)
    registry.hyperparameters["kitchen-pools"] = f"{__name__}.hyperparameters:tuned_for_pools"
    registry.hyperparameters["kitchen"] = f"{__name__}.hyperparameters:tuned"
