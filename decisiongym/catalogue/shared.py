"""What serves every setting."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    registry.wrappers["history"] = "decisiongym.wrappers.history:History"
    registry.evaluations["gymnasium"] = "decisiongym.experiments.evaluations.foreign:ForeignReturn"
    registry.wrappers["partners"] = "decisiongym.wrappers.partners:Partners"
    registry.register_agents(
        {
            "random": "decisiongym.agents.random_agent:RandomAgent",
            "ppo": "decisiongym.agents.sb3.algorithms:PPO",
            "recurrent-ppo": "decisiongym.agents.sb3.algorithms:RecurrentPPO",
            "dqn": "decisiongym.agents.sb3.algorithms:DQN",
        }
    )
    methods = "decisiongym.agents.team_ppo.methods"
    registry.register_agents(
        {
            "ippo": f"{methods}:IPPO",
            "mappo": f"{methods}:MAPPO",
            "ippo-naht": f"{methods}:IPPONAHT",
            "poam": f"{methods}:POAM",
            "banzhaf-ippo": f"{methods}:BanzhafIPPO",
            "banzhaf-poam": f"{methods}:BanzhafPOAM",
            "shapley-ippo": f"{methods}:ShapleyIPPO",
            "shapley-poam": f"{methods}:ShapleyPOAM",
        },
        setting="any team",
    )
