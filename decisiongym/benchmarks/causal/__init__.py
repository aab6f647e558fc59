"""Multi-objective causal bandits."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 30
MANUAL = Manual(
    title="Multi-objective causal bandits",
    question="Which interventions are worth trying, for several rewards?",
    pages=("causal-bandits.md", "causal-models.md"),
    scenes=(
        Scene("decisiongym/CausalBandit-v0", "hull-ucb", steps=3000, options={"model": "instrument", "arms": "mis"}),
        Scene("decisiongym/QueryBandit-v0", "query-ucb", steps=600),
    ),
)


def register() -> None:
    """Fill the registries."""
    envs, agents = "decisiongym.envs.causal", "decisiongym.agents.bandits"
    register_environment("decisiongym/CausalBandit-v0", f"{envs}.bandit:CausalBandit", vector_rewards=True)
    register_environment("decisiongym/QueryBandit-v0", f"{envs}.queries:QueryBandit")
    registry.evaluations["causal"] = "decisiongym.benchmarks.causal.evaluation:HullRegret"
    registry.evaluations["causal-queries"] = "decisiongym.benchmarks.causal.evaluation:QueryRegret"
    scalar = {
        "scalarised-ucb": f"{agents}.scalar:ScalarisedUCB",
        "thompson": f"{agents}.scalar:Thompson",
        "kl-ucb": f"{agents}.scalar:KLUCB",
    }
    several = {
        "hull-ucb": f"{agents}.multi_objective:HullUCB",
        "hull-thompson": f"{agents}.multi_objective:HullThompson",
        "pareto-ucb": f"{agents}.multi_objective:ParetoUCB",
        "constrained-ucb": f"{agents}.constrained:ConstrainedUCB",
        "constrained-queue": f"{agents}.constrained:ConstrainedQueue",
    }
    registry.register_agents(several | scalar, setting="causal")
    registry.register_agents({"query-ucb": f"{agents}.scalar:QueryUCB"} | scalar, setting="causal-queries")
    registry.hyperparameters["causal"] = f"{__name__}.hyperparameters:tuned"
    registry.hyperparameters["causal-queries"] = f"{__name__}.hyperparameters:tuned"
    registry.commands["arms"] = f"{__name__}.arms_command"
