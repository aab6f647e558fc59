"""Everything that the package registers. Entries are strings, so nothing is imported here."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    _register_shared()
    _register_mepomdp()
    _register_causal()


def _register_shared() -> None:
    registry.wrappers["history"] = "decisiongym.wrappers.history:History"
    registry.register_agents(
        {
            "random": "decisiongym.agents.random_agent:RandomAgent",
            "ppo": "decisiongym.agents.sb3.algorithms:PPO",
            "recurrent-ppo": "decisiongym.agents.sb3.algorithms:RecurrentPPO",
            "dqn": "decisiongym.agents.sb3.algorithms:DQN",
        }
    )


def _register_mepomdp() -> None:
    envs, agents = "decisiongym.envs.mepomdp", "decisiongym.agents.mepomdp"
    registry.register_environment("decisiongym/MEPOMDP-v0", f"{envs}.general:MEPOMDP")
    registry.register_environment("decisiongym/Tiger-v0", f"{envs}.tiger:Tiger")
    registry.register_environment("decisiongym/RockSample-v0", f"{envs}.rocks:RockSample")
    registry.register_environment("decisiongym/Bird-v0", f"{envs}.bird:Bird")
    registry.register_environment("decisiongym/RobotNavigation-v0", f"{envs}.robot:RobotNavigation")
    registry.wrappers["belief"] = "decisiongym.wrappers.mepomdp.belief:Belief"
    registry.wrappers["adversary"] = "decisiongym.wrappers.mepomdp.adversary:Adversary"
    registry.evaluations["mepomdp"] = "decisiongym.experiments.evaluations.mepomdp:WorstStart"
    registry.register_agents(
        {
            "column-generation": f"{agents}.planners:ColumnGeneration",
            "frontier": f"{agents}.planners:Frontier",
            "ab-hsvi": f"{agents}.planners:ABHSVI",
            "bayes": f"{agents}.planners:Bayes",
            "qmdp": f"{agents}.qmdp:QMDP",
            "robust-ppo": f"{agents}.robust_ppo:RobustPPO",
        },
        setting="mepomdp",
    )


def _register_causal() -> None:
    envs, agents = "decisiongym.envs.causal", "decisiongym.agents.causal"
    registry.register_environment("decisiongym/CausalBandit-v0", f"{envs}.bandit:CausalBandit", vector_rewards=True)
    registry.register_environment("decisiongym/QueryBandit-v0", f"{envs}.queries:QueryBandit")
    registry.evaluations["causal"] = "decisiongym.experiments.evaluations.causal.regret:HullRegret"
    registry.evaluations["causal-queries"] = "decisiongym.experiments.evaluations.causal.regret:QueryRegret"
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
