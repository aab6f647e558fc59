"""Moving Out."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.moving_out"
    registry.register_environment("decisiongym/MovingOut-v0", "decisiongym.envs.moving_out.task:MovingOut", team=True)
    registry.evaluations["moving-out"] = "decisiongym.experiments.evaluations.moving_out:Completion"
    own = {
        "planner": f"{agents}.planner.agent:Planner",
        "diffusion": f"{agents}.diffusion:Diffusion",
        "bass": f"{agents}.bass:Bass",
        "bass-exact": f"{agents}.bass:ExactBass",
    }
    registry.register_agents(own, setting="moving-out")
