"""Moving Out."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.moving_out"
    registry.register_environment("decisiongym/MovingOut-v0", "decisiongym.envs.moving_out.task:MovingOut")
    registry.register_agents({"planner": f"{agents}.planner.agent:Planner"}, setting="moving-out")
