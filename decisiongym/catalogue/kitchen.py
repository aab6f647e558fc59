"""The kitchen."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.kitchen"
    registry.register_environment("decisiongym/Kitchen-v0", "decisiongym.envs.kitchen.task:Kitchen")
    registry.register_agents({"cook": f"{agents}.cook:Cook", "coot": f"{agents}.coot:Coot"}, setting="kitchen")
