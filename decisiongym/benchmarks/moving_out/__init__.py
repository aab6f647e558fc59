"""Moving Out: its registration, Evaluation, figures, tuned settings and suite."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 60
MANUAL = Manual(
    title="Moving Out",
    question="Can an agent carry heavy things round corners with an unknown partner?",
    pages=("moving-out.md",),
    scenes=(
        Scene(
            "decisiongym/MovingOut-v0",
            "planner",
            steps=240,
            options={"map": "two-rooms", "partners": "planner", "seat": 0},
        ),
    ),
)


def register() -> None:
    """Register the environment, the Evaluation, the agents and their tuned settings."""
    register_environment("decisiongym/MovingOut-v0", "decisiongym.envs.moving_out.task:MovingOut", team=True)
    registry.evaluations["moving-out"] = "decisiongym.benchmarks.moving_out.evaluation:Completion"
    package = "decisiongym.agents.moving_out"
    agents = {
        "planner": f"{package}.planner.agent:Planner",
        "diffusion": f"{package}.diffusion:Diffusion",
        "bass": f"{package}.bass:Bass",
        "bass-exact": f"{package}.bass:ExactBass",
        "egocentric": f"{package}.egocentric:Egocentric",
    }
    registry.register_agents(agents, setting="moving-out")
    registry.hyperparameters["moving-out"] = f"{__name__}.hyperparameters:tuned"
