"""Ad-hoc teamwork."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 40
MANUAL = Manual(
    title="Ad-hoc teamwork",
    question="Can an agent work with partners that it has never met?",
    pages=("ad-hoc-teamwork.md",),
    scenes=(
        Scene("decisiongym/BitGame-v0", "coin", steps=18),
        Scene("decisiongym/PredatorPrey-v0", "chaser", steps=45),
        Scene("decisiongym/Foraging-v0", "forager", steps=4),
        Scene("decisiongym/PredatorPrey-v1", "chaser", steps=45),
        Scene("decisiongym/Foraging-v1", "forager", steps=3),
        Scene("decisiongym/Combat-v0", "fighter", steps=6, options={"scenario": "8m_vs_9m"}),
    ),
)

# What other libraries' checkers warn of, each with the reason why it is right.
_BIT_GAME_WARNINGS = {"is all zeros": "Seat 0 observes that, after a step in which nobody picked 1."}
_COMBAT_WARNINGS = {"is all zeros": "A dead unit observes that."}
_PREY_WARNINGS = {
    "(different observation space|are different shapes)": "As a seat, the prey observes two numbers fewer."
}


def register() -> None:
    """Register the tasks, their scripted partners, their Evaluation and their tuned settings."""
    envs = "decisiongym.envs.teamwork"
    register_environment("decisiongym/BitGame-v0", f"{envs}.bit_game.task:BitGame", _BIT_GAME_WARNINGS, team=True)
    register_environment(
        "decisiongym/PredatorPrey-v0", f"{envs}.predator_prey.task:PredatorPrey", _PREY_WARNINGS, team=True
    )
    register_environment("decisiongym/Foraging-v0", f"{envs}.foraging.task:Foraging", team=True)
    register_environment("decisiongym/Foraging-v1", f"{envs}.foraging.v1:ForagingV1", team=True)
    register_environment(
        "decisiongym/PredatorPrey-v1", f"{envs}.predator_prey.task:PredatorPreyV1", _PREY_WARNINGS, team=True
    )
    register_environment("decisiongym/Combat-v0", f"{envs}.combat.task:Combat", _COMBAT_WARNINGS, team=True)
    registry.task_wrappers["prey"] = "decisiongym.wrappers.teamwork.prey:Prey"
    agents = "decisiongym.agents.teamwork"
    chaser = {"chaser": f"{agents}.chaser:Chaser"}
    forager = {"forager": f"{agents}.forager:Forager"}
    fighter = {"fighter": f"{agents}.fighter:Fighter"}
    registry.register_agents({"coin": f"{agents}.coin:Coin"} | chaser | forager | fighter, "teamwork")
    registry.register_agents(chaser | forager, "teamwork-pools")
    registry.evaluations["teamwork-pools"] = "decisiongym.evaluation.best_response:ShareOfBestResponse"
    registry.hyperparameters["teamwork-pools"] = f"{__name__}.hyperparameters:tuned_for_pools"
    registry.evaluations["teamwork"] = f"{__name__}.evaluation:AdHocReturn"
    registry.hyperparameters["teamwork"] = f"{__name__}.hyperparameters:tuned"
