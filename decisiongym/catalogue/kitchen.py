"""The kitchen."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.kitchen"
    registry.register_environment("decisiongym/Kitchen-v0", "decisiongym.envs.kitchen.task:Kitchen", team=True)
    registry.evaluations["kitchen"] = "decisiongym.experiments.evaluations.kitchen:Adaptation"
    registry.register_agents(
        {"cook": f"{agents}.cook:Cook", "fcp": f"{agents}.fcp:FCP", "coot": f"{agents}.coot:Coot"}, setting="kitchen"
    )
