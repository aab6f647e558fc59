"""Moving Out."""

from decisiongym.benchmarks.shared.manual import Manual
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 60
MANUAL = Manual(
    title="Moving Out",
    question="Can an agent carry heavy things round corners with an unknown partner?",
    pages=("moving-out.md",),
)


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.moving_out"
    register_environment("decisiongym/MovingOut-v0", "decisiongym.envs.moving_out.task:MovingOut", team=True)
    registry.evaluations["moving-out"] = "decisiongym.benchmarks.moving_out.evaluation:Completion"
    own = {
        "planner": f"{agents}.planner.agent:Planner",
        "diffusion": f"{agents}.diffusion:Diffusion",
        "bass": f"{agents}.bass:Bass",
        "bass-exact": f"{agents}.bass:ExactBass",
    }
    registry.register_agents(own, setting="moving-out")
    registry.hyperparameters["moving-out"] = f"{__name__}.hyperparameters:tuned"
