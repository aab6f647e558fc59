"""Telling a user's modules from the libraries that decisiongym is built on, and finding their files."""

import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_LIBRARIES = sys.stdlib_module_names | {
    "cloudpickle",
    "decisiongym",
    "gymnasium",
    "networkx",
    "numba",
    "numpy",
    "pettingzoo",
    "pydantic",
    "sb3_contrib",
    "scipy",
    "stable_baselines3",
    "torch",
    "typing_extensions",
}


def is_library(module: str | None) -> bool:
    """Whether the module is ours or of a library that we use. Such code is trusted to leave a worker as it was."""
    return module is not None and module.partition(".")[0] in _LIBRARIES


def file_of_module(name: str) -> Path | None:
    """The file that importing this name would run, if any. Nothing is imported."""
    package, *submodules = name.split(".")
    try:
        spec = importlib.util.find_spec(package)
    except (ImportError, ValueError):
        return None
    for submodule in submodules:
        if spec is None or spec.submodule_search_locations is None:
            return None
        spec = PathFinder.find_spec(submodule, list(spec.submodule_search_locations))
    if spec is None or spec.origin is None or not spec.has_location:
        return None
    return Path(spec.origin).resolve()
