"""Multi-objective causal bandits."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 30
MANUAL = Manual(
    title="Multi-objective causal bandits",
    question="Which interventions are worth trying, for several rewards?",
    pages=("causal-bandits.md", "causal-models.md", "bayes-bandit.md"),
    scenes=(
        Scene("decisiongym/CausalBandit-v0", "hull-ucb", steps=3000, options={"model": "instrument", "arms": "mis"}),
        Scene("decisiongym/QueryBandit-v0", "query-ucb", steps=600),
        Scene("decisiongym/BayesBandit-v0", "bayes", steps=20, options={"observation": "counts"}),
    ),
)


def register() -> None:
    """Fill the registries."""
    envs = "decisiongym.envs.causal"
    register_environment("decisiongym/CausalBandit-v0", f"{envs}.bandit:CausalBandit", vector_rewards=True)
    register_environment("decisiongym/QueryBandit-v0", f"{envs}.queries:QueryBandit")
    register_environment("decisiongym/BayesBandit-v0", f"{envs}.bayes:BayesBandit")

    agents = "decisiongym.agents.bandits"
    for_several_rewards = {
        "hull-ucb": f"{agents}.multi_objective:HullUCB",
        "hull-thompson": f"{agents}.multi_objective:HullThompson",
        "pareto-ucb": f"{agents}.multi_objective:ParetoUCB",
        "constrained-ucb": f"{agents}.constrained:ConstrainedUCB",
        "constrained-queue": f"{agents}.constrained:ConstrainedQueue",
    }
    for_queries = {"query-ucb": f"{agents}.scalar:QueryUCB"}
    for_one_reward = {
        "scalarised-ucb": f"{agents}.scalar:ScalarisedUCB",
        "thompson": f"{agents}.scalar:Thompson",
        "kl-ucb": f"{agents}.scalar:KLUCB",
    }
    own_agents = "decisiongym.agents.causal"
    for_graphs = {"causal-thompson": f"{own_agents}.thompson:CausalThompson"}
    for_drawn_means = {
        "bayes": f"{own_agents}.bayes:BayesOptimal",
        "posterior-greedy": f"{own_agents}.bayes:PosteriorGreedy",
        "rmft": f"{own_agents}.rmft:RMFT",
    }
    registry.register_agents(for_several_rewards | for_one_reward | for_graphs, setting="causal")
    registry.register_agents(for_drawn_means | for_one_reward, setting="causal-bayes")
    registry.register_agents(for_queries | for_one_reward, setting="causal-queries")

    registry.evaluations["causal"] = f"{__name__}.evaluation:HullRegret"
    registry.evaluations["causal-queries"] = f"{__name__}.evaluation:QueryRegret"
    registry.evaluations["causal-bayes"] = f"{__name__}.bayes_regret:BayesRegret"
    registry.hyperparameters["causal"] = f"{__name__}.hyperparameters:tuned"
    registry.hyperparameters["causal-queries"] = f"{__name__}.hyperparameters:tuned"
    registry.hyperparameters["causal-bayes"] = f"{__name__}.hyperparameters:tuned_for_drawn_means"
    registry.commands["arms"] = f"{__name__}.arms_command"
