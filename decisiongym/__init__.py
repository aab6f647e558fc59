"""Fast environments for hard decision problems, with the optimum beside every score.

Importing the package registers its ids with Gymnasium. Everything else loads on first use.
"""

import importlib
from typing import TYPE_CHECKING

from decisiongym import benchmarks as _benchmarks
from decisiongym.core.errors import InputError
from decisiongym.core.registry import list_environments
from decisiongym.core.version import __version__

if TYPE_CHECKING:
    from decisiongym.core.agent import Agent
    from decisiongym.core.demonstrations import read_demonstrations
    from decisiongym.core.lookup import list_agents, make_task
    from decisiongym.evaluation.cross_play import cross_play
    from decisiongym.evaluation.rollouts import rollout
    from decisiongym.evaluation.scoring import evaluate
    from decisiongym.experiments.comparison import compare
    from decisiongym.experiments.pools.building import make_pool
    from decisiongym.experiments.training import train
    from decisiongym.loading.agents import load_agent, make_agent
    from decisiongym.wrappers.adapters.constructors import aec_env, make, make_sb3, make_vec, parallel_env
    from decisiongym.wrappers.stack import make_simulator

__all__ = [
    "Agent",
    "InputError",
    "__version__",
    "aec_env",
    "compare",
    "cross_play",
    "evaluate",
    "list_agents",
    "list_environments",
    "load_agent",
    "make",
    "make_agent",
    "make_pool",
    "make_sb3",
    "make_simulator",
    "make_task",
    "make_vec",
    "parallel_env",
    "read_demonstrations",
    "rollout",
    "train",
]

_LAZY_MODULES = {
    "Agent": "core.agent",
    "aec_env": "wrappers.adapters.constructors",
    "compare": "experiments.comparison",
    "cross_play": "evaluation.cross_play",
    "evaluate": "evaluation.scoring",
    "list_agents": "core.lookup",
    "load_agent": "loading.agents",
    "make": "wrappers.adapters.constructors",
    "make_agent": "loading.agents",
    "make_pool": "experiments.pools.building",
    "make_sb3": "wrappers.adapters.constructors",
    "make_simulator": "wrappers.stack",
    "make_task": "core.lookup",
    "make_vec": "wrappers.adapters.constructors",
    "parallel_env": "wrappers.adapters.constructors",
    "read_demonstrations": "core.demonstrations",
    "rollout": "evaluation.rollouts",
    "train": "experiments.training",
}
"""The module of each name that is imported on first use."""

_benchmarks.register()

if not TYPE_CHECKING:  # Hidden from mypy, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
