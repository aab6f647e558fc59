"""Multi-objective MDPs and Markov decision contests."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 70
MANUAL = Manual(
    title="Multi-objective MDPs and contests",
    question="What is best when the objectives' weights vary, or when preferences have no reward?",
    pages=("objectives.md", "contests.md"),
    scenes=(
        Scene("decisiongym/MultiObjective-v0", "exact", steps=12, options={"weights": (0.7, 0.3)}),
        Scene("decisiongym/Contest-v0", "exact", steps=9, options={"restart": 0.001}),
    ),
)


def register() -> None:
    """Fill the registries."""
    envs = "decisiongym.envs.objectives"
    register_environment("decisiongym/MultiObjective-v0", f"{envs}.multi_objective:MultiObjective", vector_rewards=True)
    register_environment("decisiongym/Contest-v0", f"{envs}.contest:Contest", vector_rewards=True)

    agents = "decisiongym.agents.objectives"
    for_weights = {
        "exact": f"{agents}.weighted:Exact",
        "routed-q": f"{agents}.routed_q:RoutedQ",
        "mo-ucbvi": f"{agents}.ucbvi:UCBVI",
    }
    for_contests = {
        "exact": f"{agents}.stationary:Unbeatable",
        "best-response": f"{agents}.stationary:BestResponse",
        "hpi": f"{agents}.hpi:HPI",
    }
    registry.register_agents(for_weights, setting="objectives")
    registry.register_agents(for_contests, setting="contests")

    registry.evaluations["objectives"] = f"{__name__}.utility:MeanUtility"
    registry.evaluations["contests"] = f"{__name__}.exploitability:Exploitability"
    registry.hyperparameters["objectives"] = f"{__name__}.hyperparameters:tuned_for_weights"
    registry.hyperparameters["contests"] = f"{__name__}.hyperparameters:tuned_for_contests"
