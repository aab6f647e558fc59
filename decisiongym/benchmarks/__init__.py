"""What ties each setting together: its ids, agents, Evaluation, tuned settings, suites, commands and docs.

Each folder here is found by scanning. Its ``__init__.py`` has:

- ``RANK``, a number that orders the listings;
- ``register()``, which registers import paths only, so that ``import decisiongym`` loads no setting;
- ``MANUAL``, a ``shared.manual.Manual``, if it has pages in the docs.

The experiment files in its folder ``suites`` become bundled suites, and the pools and agents in its folder
``trained`` are shipped under the names of their paths there.
"""

import importlib
import pkgutil
from pathlib import Path
from types import ModuleType

from decisiongym.core import registry


def scan() -> list[ModuleType]:
    """The package of every benchmark, in the order of their ranks."""
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    packages = [importlib.import_module(f"{__name__}.{name}") for name in names]
    return sorted(packages, key=lambda package: package.RANK)


def register() -> None:
    """Fill the registries from every benchmark."""
    for benchmark in scan():
        benchmark.register()
        folder = Path(benchmark.__path__[0])
        for suite in sorted(folder.glob("suites/*.toml")):
            registry.suites[suite.stem] = suite
        _register_trained(folder / "trained")


def _register_trained(folder: Path) -> None:
    for file in sorted(folder.glob("**/*.zip")):
        name = file.relative_to(folder).with_suffix("")
        if name.name == "pool":
            registry.shipped_pools[name.parent.as_posix()] = file
        elif name.name != "teammates":
            registry.shipped_agents[name.as_posix()] = file
