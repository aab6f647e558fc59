"""No-skip stage graphs."""

from decisiongym.core import registry


def register() -> None:
    """Fill the registries."""
    agents = "decisiongym.agents.stage_graph"
    registry.register_environment("decisiongym/StageGraph-v0", "decisiongym.envs.stage_graph.task:StageGraph")
    registry.wrappers["text"] = "decisiongym.wrappers.stage_graph.text:Text"
    registry.evaluations["stage-graph"] = "decisiongym.experiments.evaluations.stage_graph:HeldOutSuccess"
    registry.register_agents(
        {
            "sft": f"{agents}.supervised:Supervised",
            "grpo": f"{agents}.reinforced:GRPO",
            "nfpo": f"{agents}.reinforced:NFPO",
            "q-learning": f"{agents}.reinforced:QLearning",
            "llm": f"{agents}.language_model:LanguageModel",
            "shortest-path": f"{agents}.walkers:ShortestPath",
            "random-walk": f"{agents}.walkers:RandomWalk",
        },
        setting="stage-graph",
    )
