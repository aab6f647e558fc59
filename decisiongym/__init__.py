"""Fast environments for hard decision problems, with the optimum beside every score.

Importing the package registers its ids with Gymnasium. Everything else loads on first use.
"""

import ast
import functools
import importlib
import inspect
from typing import TYPE_CHECKING

from decisiongym import benchmarks as _benchmarks
from decisiongym.core.errors import InputError
from decisiongym.core.registry import list_environments
from decisiongym.core.version import __version__

# These imports are the one list of the lazy names: `__getattr__` reads each name's module from them.
if TYPE_CHECKING:
    from decisiongym.core.agent import Agent
    from decisiongym.core.demonstrations import read_demonstrations
    from decisiongym.core.lookup import list_agents, make_task
    from decisiongym.evaluation.cross_play import cross_play
    from decisiongym.evaluation.rollouts import rollout
    from decisiongym.evaluation.scoring import evaluate
    from decisiongym.experiments.comparison import compare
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
    "make_sb3",
    "make_simulator",
    "make_task",
    "make_vec",
    "parallel_env",
    "read_demonstrations",
    "rollout",
    "train",
]

_benchmarks.register()


@functools.cache
def _modules_by_name() -> dict[str, str]:
    """The module that this file's import statements give for each name."""
    source = inspect.getsource(importlib.import_module(__name__))
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom)]
    return {alias.name: str(statement.module) for statement in imports for alias in statement.names}


if not TYPE_CHECKING:  # Hidden from mypy, which would otherwise accept any misspelt name.

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_modules_by_name()[name]), name)


def __dir__() -> list[str]:
    return __all__
