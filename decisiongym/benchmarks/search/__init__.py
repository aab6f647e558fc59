"""Search with a costly verifier."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 65
MANUAL = Manual(
    title="Search with a costly verifier",
    question="When is a scored candidate worth the price of checking it?",
    pages=("verify-search.md",),
    scenes=(Scene("decisiongym/VerifySearch-v0", "adap", steps=130, options={"ceiling": 0.1, "sharpness": 16}),),
)


def register() -> None:
    """Fill the registries."""
    register_environment("decisiongym/VerifySearch-v0", "decisiongym.envs.search.task:VerifySearch")
    agents = "decisiongym.agents.search"
    searchers = {
        "threshold": f"{agents}.threshold:Threshold",
        "adap": f"{agents}.schedules:Adap",
        "steady-search": f"{agents}.schedules:SteadySearch",
        "best-of-n": f"{agents}.schedules:BestOfN",
    }
    registry.register_agents(searchers, setting="search")
    registry.evaluations["search"] = f"{__name__}.evaluation:SearchCost"
    registry.hyperparameters["search"] = f"{__name__}.hyperparameters:tuned"
