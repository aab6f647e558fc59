"""pyproject.toml declares each package that the project imports."""

import ast
import functools
import importlib.metadata
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.public_data import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [extra for extra in EXTRAS if extra not in ("dev", "benchmark")]
distributions_of_modules = functools.cache(importlib.metadata.packages_distributions)


def requirements(extras):
    lines = PROJECT["dependencies"] + [line for extra in extras for line in EXTRAS[extra]]
    return [Requirement(line) for line in lines]


def imported_modules(path):
    """The top-level modules that a file imports anywhere, also inside functions."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.partition(".")[0]


def undeclared(paths, extras):
    """Map each module that these files import, and that nothing declared provides, to one of the files."""
    declared = {canonicalize_name(requirement.name) for requirement in requirements(extras)}
    our_own = {"decisiongym", "tests", "scripts"} | {path.stem for path in (ROOT / "scripts").rglob("*.py")}
    missing = {}
    for path in paths:
        for module in set(imported_modules(path)) - our_own - sys.stdlib_module_names:
            providers = distributions_of_modules().get(module, [module])
            if declared.isdisjoint(map(canonicalize_name, providers)):
                missing[module] = path.name
    return missing


@pytest.mark.parametrize(
    ("folder", "extras"), [("decisiongym", FOR_USERS), ("tests", [*FOR_USERS, "dev"]), ("scripts", list(EXTRAS))]
)
def test_every_import_is_declared(folder, extras):
    # The peers' halves of the speed scripts run in the peers' own environments.
    paths = [path for path in (ROOT / folder).rglob("*.py") if not path.stem.endswith("_peers")]
    assert paths
    assert undeclared(paths, extras) == {}


def test_an_import_that_only_a_dependency_brings_is_found(write):
    path = write("import os, PIL.Image\ndef f():\n    from llvmlite import ir\n", "module.py")
    assert undeclared([path], FOR_USERS) == {"llvmlite": "module.py"}


def test_each_tested_version_is_within_its_declared_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    tested = dict(line.split("==") for line in lines if not line.startswith("#"))
    pinned = [requirement for requirement in requirements(EXTRAS) if requirement.name in tested]
    assert pinned
    assert [str(one) for one in pinned if tested[one.name] not in one.specifier] == []
