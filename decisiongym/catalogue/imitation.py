"""Recording demonstrations, and learning from them."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    cloning = "decisiongym.agents.cloning.bc"
    registry.wrappers["record"] = "decisiongym.wrappers.record:Record"
    registry.register_agents({"bc": f"{cloning}:BC", "bc-gru": f"{cloning}:RecurrentBC"})
