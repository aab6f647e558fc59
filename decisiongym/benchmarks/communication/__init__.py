"""Communication under a budget."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 85
MANUAL = Manual(
    title="Communication under a budget",
    question="When is it worth hearing what other agents know?",
    pages=("communication.md",),
    scenes=(
        Scene("decisiongym/Sensors-v0", "bayes", steps=12),
        Scene("decisiongym/Platoon-v0", "cruise", steps=44, options={"range": 1}),
    ),
)

# What other libraries' checkers warn of, with the reason why it is right.
_WARNINGS = {"Action space for each agent probably should be": "An action is a pair: a range, and what to do."}


def register() -> None:
    """Register the tasks, their agents, their Evaluation and their tuned settings."""
    envs = "decisiongym.envs.communication"
    register_environment("decisiongym/Sensors-v0", f"{envs}.sensors.task:Sensors", _WARNINGS, team=True)
    register_environment("decisiongym/Platoon-v0", f"{envs}.platoon.task:Platoon", _WARNINGS, team=True)
    agents = "decisiongym.agents.communication"
    registry.register_agents(
        {
            "acr-ppo": f"{agents}.acr_ppo:ACRPPO",
            "bayes": f"{agents}.scripted:BayesSensor",
            "cruise": f"{agents}.scripted:Cruise",
        },
        "communication",
    )
    registry.evaluations["communication"] = f"{__name__}.evaluation:RewardWithinBudget"
    registry.hyperparameters["communication"] = f"{__name__}.hyperparameters:tuned"
