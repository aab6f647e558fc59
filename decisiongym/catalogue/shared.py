"""What serves every setting."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    registry.wrappers["history"] = "decisiongym.wrappers.history:History"
    registry.register_agents(
        {
            "random": "decisiongym.agents.random_agent:RandomAgent",
            "ppo": "decisiongym.agents.sb3.algorithms:PPO",
            "recurrent-ppo": "decisiongym.agents.sb3.algorithms:RecurrentPPO",
            "dqn": "decisiongym.agents.sb3.algorithms:DQN",
        }
    )
