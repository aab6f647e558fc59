"""Names that stored files hold, and what they are called now."""

_MOVED = {
    "decisiongym.agents.causal.bandit:": "decisiongym.agents.bandits.bandit:",
    "decisiongym.agents.causal.constrained:": "decisiongym.agents.bandits.constrained:",
    "decisiongym.agents.causal.multi_objective:": "decisiongym.agents.bandits.multi_objective:",
    "decisiongym.agents.causal.scalar:": "decisiongym.agents.bandits.scalar:",
    "decisiongym.agents.cloning.": "decisiongym.agents.imitation.",
    "decisiongym.agents.kitchen.fcp:": "decisiongym.agents.population.methods:",
    "decisiongym.agents.random_agent:": "decisiongym.agents.common.random_agent:",
    "decisiongym.agents.stage_graph.reinforced:": "decisiongym.agents.stage_graph.fine_tuning:",
    "decisiongym.agents.team_ppo.learner:TeamPPO": "decisiongym.agents.ppo.methods:SelfPlay",
    "decisiongym.agents.team_ppo.": "decisiongym.agents.ppo.",
    "decisiongym.wrappers.gym_env:": "decisiongym.wrappers.adapters.gym_env:",
    "decisiongym.wrappers.gym_vector:": "decisiongym.wrappers.adapters.gym_vector:",
}
"""The beginnings of import paths. A longer one stands before any that it begins with."""


def current_path(path: str) -> str:
    """The import path under which an object is found in this release."""
    for old, new in _MOVED.items():
        if path.startswith(old):
            return new + path.removeprefix(old)
    return path
