"""Learning in harmonic games."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 72
MANUAL = Manual(
    title="Harmonic games",
    question="Can players who learn on their own reach an equilibrium when their interests conflict?",
    pages=("games.md",),
    scenes=(Scene("decisiongym/MatrixGame-v0", "ftrl-plus", steps=1000),),
)

# What other libraries' checkers warn of, each with the reason why it is right.
_WARNINGS = {"is all zeros": "Nothing has been played before the first round."}


def register() -> None:
    """Fill the registries."""
    register_environment("decisiongym/MatrixGame-v0", "decisiongym.envs.games.task:MatrixGame", _WARNINGS, team=True)
    agents = "decisiongym.agents.games"
    registry.register_agents(
        {
            "ftrl-plus": f"{agents}.ftrl:FTRLPlus",
            "ftrl": f"{agents}.ftrl:FTRL",
            "random-pure": f"{agents}.base:RandomPure",
        },
        setting="games",
    )
    registry.evaluations["games"] = f"{__name__}.evaluation:NashGap"
    registry.hyperparameters["games"] = f"{__name__}.hyperparameters:tuned"
