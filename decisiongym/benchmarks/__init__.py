"""What ties each setting together: its ids, agents, Evaluation, tuned settings, suites and commands.

Each folder here is found by scanning. Its ``__init__.py`` has a ``RANK``, which orders the listings, and a function
``register``. That registers import paths only, so that ``import decisiongym`` loads no setting.
"""

import importlib
import pkgutil
from pathlib import Path

from decisiongym.core import registry


def register() -> None:
    """Fill the registries from every benchmark."""
    benchmarks = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    for benchmark in sorted(benchmarks, key=lambda benchmark: benchmark.RANK):
        benchmark.register()
        for suite in sorted(Path(benchmark.__path__[0]).glob("suites/*.toml")):
            registry.suites[suite.stem] = suite
