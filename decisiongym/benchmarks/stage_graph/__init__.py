"""No-skip stage graphs."""

from decisiongym.benchmarks.shared.manual import Manual, Scene
from decisiongym.core import registry
from decisiongym.wrappers.adapters.registration import register_environment

RANK = 20
MANUAL = Manual(
    title="No-skip stage graphs",
    question="Can a model compose the short paths that it has seen?",
    pages=("stage-graphs.md",),
    scenes=(Scene("decisiongym/StageGraph-v0", "shortest-path", steps=3, options={"horizons": 3}),),
)


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.stage_graph"
    register_environment("decisiongym/StageGraph-v0", "decisiongym.envs.stage_graph.task:StageGraph")
    registry.wrappers["text"] = "decisiongym.wrappers.stage_graph.text:Text"
    registry.evaluations["stage-graph"] = "decisiongym.benchmarks.stage_graph.evaluation:HeldOutSuccess"
    registry.register_agents(
        {
            "sft": f"{agents}.supervised:Supervised",
            "grpo": f"{agents}.fine_tuning:GRPO",
            "nfpo": f"{agents}.fine_tuning:NFPO",
            "q-learning": f"{agents}.fine_tuning:QLearning",
            "llm": f"{agents}.language_model:LanguageModel",
            "shortest-path": f"{agents}.walkers:ShortestPath",
            "random-walk": f"{agents}.walkers:RandomWalk",
        },
        setting="stage-graph",
    )
    registry.hyperparameters["stage-graph"] = f"{__name__}.hyperparameters:tuned"
    registry.commands["llm"] = f"{__name__}.llm_command"
