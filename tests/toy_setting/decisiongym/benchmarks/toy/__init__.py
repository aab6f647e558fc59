"""A toy setting."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 70
MANUAL = Manual(
    title="A toy",
    question="Can an agent press a button?",
    pages=("toy.md",),
    scenes=(Scene("decisiongym/Toy-v0", "presser", steps=2),),
)


def register() -> None:
    """Fill the registries."""
    register_environment("decisiongym/Toy-v0", "decisiongym.envs.toy.task:Toy")
    registry.register_agents({"presser": "decisiongym.agents.toy:Presser"}, setting="toy")
