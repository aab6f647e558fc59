"""What serves every setting."""

from decisiongym.core import registry

RANK = 0


def register() -> None:
    """Fill the registries."""
    registry.wrappers["history"] = "decisiongym.wrappers.history:History"
    registry.wrappers["record"] = "decisiongym.wrappers.record:Record"
    registry.wrappers["partners"] = "decisiongym.wrappers.partners:Partners"
    registry.wrappers["opponents"] = "decisiongym.wrappers.opponents:Opponents"
    registry.exporters["minari"] = "decisiongym.wrappers.adapters.minari_export:write_dataset"
    registry.register_agents(
        {
            "random": "decisiongym.agents.common.random_agent:RandomAgent",
            "fast-ppo": "decisiongym.agents.ppo.learner:PPO",
            "ppo": "decisiongym.agents.sb3.algorithms:PPO",
            "recurrent-ppo": "decisiongym.agents.sb3.algorithms:RecurrentPPO",
            "dqn": "decisiongym.agents.sb3.algorithms:DQN",
            "bc": "decisiongym.agents.imitation.bc:BC",
            "bc-gru": "decisiongym.agents.imitation.bc:RecurrentBC",
        }
    )
    methods = "decisiongym.agents.ppo.methods"
    populations = "decisiongym.agents.population.methods"
    registry.register_agents({"ippo": f"{methods}:IPPO", "mappo": f"{methods}:MAPPO"}, registry.SEVERAL_SEATS)
    registry.register_agents(
        {
            "ippo-naht": f"{methods}:IPPONAHT",
            "poam": f"{methods}:POAM",
            "banzhaf-ippo": f"{methods}:BanzhafIPPO",
            "banzhaf-poam": f"{methods}:BanzhafPOAM",
            "shapley-ippo": f"{methods}:ShapleyIPPO",
            "shapley-poam": f"{methods}:ShapleyPOAM",
            "fcp": f"{populations}:FCP",
            "mep": f"{populations}:MEP",
            "hsp": f"{populations}:HSP",
            "brdiv": f"{populations}:BRDiv",
        },
        registry.ANY_TEAM,
    )
