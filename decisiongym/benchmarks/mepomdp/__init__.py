"""Multi-environment POMDPs."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 10
MANUAL = Manual(
    title="Multi-environment POMDPs",
    question="What is best when an adversary picks the start?",
    pages=("mepomdp.md", "models.md", "solvers.md", "discounted.md"),
    scenes=(
        Scene("decisiongym/Tiger-v0", "column-generation", steps=2),
        Scene(
            "decisiongym/RockSample-v0",
            "column-generation",
            steps=4,
            options={"rocks": [(0, 1), (1, 1), (1, 2), (2, 0)], "good": 2, "horizon": 9},
        ),
        Scene("decisiongym/Bird-v0", "column-generation", steps=6),
        Scene(
            "decisiongym/RobotNavigation-v0", "column-generation", steps=2, options={"sensor_noise": 0.2, "horizon": 6}
        ),
        Scene(
            "decisiongym/FriendOrFoe-v0",
            "column-generation",
            steps=2,
            options={"initial_states": ["foe-d6-v0", "friend-d6-v0"], "horizon": 5},
        ),
    ),
)


def register() -> None:
    """Fill the registries."""
    envs = "decisiongym.envs.mepomdp"
    agents = "decisiongym.agents.mepomdp"
    register_environment("decisiongym/MEPOMDP-v0", f"{envs}.general:MEPOMDP")
    register_environment("decisiongym/Tiger-v0", f"{envs}.tiger:Tiger")
    register_environment("decisiongym/RockSample-v0", f"{envs}.rocks:RockSample")
    register_environment("decisiongym/Bird-v0", f"{envs}.bird:Bird")
    register_environment("decisiongym/RobotNavigation-v0", f"{envs}.robot:RobotNavigation")
    register_environment("decisiongym/FriendOrFoe-v0", f"{envs}.friend_or_foe:FriendOrFoe")
    registry.wrappers["belief"] = "decisiongym.wrappers.mepomdp.belief:Belief"
    registry.wrappers["adversary"] = "decisiongym.wrappers.mepomdp.adversary:Adversary"
    registry.evaluations["mepomdp"] = "decisiongym.benchmarks.mepomdp.evaluation:WorstStart"
    registry.register_agents(
        {
            "column-generation": f"{agents}.planners:ColumnGeneration",
            "frontier": f"{agents}.planners:Frontier",
            "ab-hsvi": f"{agents}.planners:ABHSVI",
            "point-based": f"{agents}.planners:PointBased",
            "pomcp": f"{agents}.pomcp:POMCP",
            "bayes": f"{agents}.planners:Bayes",
            "qmdp": f"{agents}.qmdp:QMDP",
            "robust-ppo": f"{agents}.robust_ppo:RobustPPO",
        },
        setting="mepomdp",
    )
    registry.hyperparameters["mepomdp"] = f"{__name__}.hyperparameters:tuned"
    registry.commands["solve"] = f"{__name__}.solve_command"
