"""The layout's rules that import-linter cannot state. docs/architecture.md explains them."""

import ast
import re
import shutil
import tomllib

import grimp
import networkx
import pytest

from tests.processes import python
from tests.public_data import ROOT

PACKAGE = ROOT / "decisiongym"
SETTINGS = {path.parent.name for path in PACKAGE.glob("benchmarks/*/__init__.py")} - {"shared"}
SHARED_FOLDERS = {
    "envs": {"common"},
    "wrappers": {"adapters"},
    "agents": {"bandits", "common", "imitation", "population", "ppo", "sb3"},
    "benchmarks": {"shared"},
}


def setting_of(module):
    """The setting in whose folders a module lies, or None for shared code."""
    _, layer, folder, *_ = [*module.split("."), None, None]
    return folder if layer in SHARED_FOLDERS and folder in SETTINGS else None


def layer_of(module):
    return module.split(".")[1]


@pytest.fixture(scope="module")
def heights():
    """Each layer's place in import-linter's contract, with ``core`` at 0."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    (contract,) = [contract for contract in project["tool"]["importlinter"]["contracts"] if "layers" in contract]
    rows = reversed(contract["layers"])
    return {layer: height for height, row in enumerate(rows) for layer in row.split(" | ")}


@pytest.fixture(scope="module")
def imports():
    """Every (importer, imported) pair of modules, also from inside functions and under ``TYPE_CHECKING``."""
    graph = grimp.build_graph("decisiongym", cache_dir=None)
    return [(module, other) for module in graph.modules for other in graph.find_modules_directly_imported_by(module)]


@pytest.fixture(scope="module")
def import_strings():
    """Every (module, named module) pair, for the strings in the source that begin with one of our import paths."""
    pairs = []
    for path in PACKAGE.rglob("*.py"):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        if module == "decisiongym.core.aliases":  # It translates the paths in stored files, and imports nothing.
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                match = re.match(r"decisiongym(\.\w+)+", node.value)
                if match:
                    pairs.append((module, match.group()))
    entry_point_group = ("decisiongym.core.registry", "decisiongym.agents")
    return [pair for pair in pairs if pair != entry_point_group]


def test_no_files_import_each_other_in_a_circle(imports):
    components = networkx.strongly_connected_components(networkx.DiGraph(imports))
    assert [sorted(modules) for modules in components if len(modules) > 1] == []


def test_every_folder_is_shared_or_belongs_to_a_setting_with_a_benchmark():
    for layer, shared in SHARED_FOLDERS.items():
        folders = {path.parent.name for path in PACKAGE.glob(f"{layer}/*/__init__.py")}
        assert folders - shared - SETTINGS == set(), layer


def test_a_setting_imports_no_other_setting_in_any_layer(imports, import_strings):
    from_settings = [(module, other) for module, other in imports + import_strings if setting_of(module)]
    assert from_settings
    assert [pair for pair in from_settings if setting_of(pair[1]) not in (None, setting_of(pair[0]))] == []


def test_shared_code_imports_no_setting(imports, import_strings):
    into_settings = [(module, other) for module, other in imports + import_strings if setting_of(other)]
    assert into_settings
    assert [(module, other) for module, other in into_settings if not setting_of(module)] == []


def test_no_import_string_points_to_a_later_layer(import_strings, heights):
    across = [(module, other) for module, other in import_strings if layer_of(module) != layer_of(other)]
    assert across
    assert [(module, other) for module, other in across if heights[layer_of(other)] >= heights[layer_of(module)]] == []


def test_a_new_setting_edits_no_shared_file(tmp_path):
    """Add the files of tests/toy_setting to a copy of the project, and look for the setting everywhere."""
    for folder in ("decisiongym", "docs", "scripts"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("mkdocs.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    shutil.copytree(ROOT / "tests" / "toy_setting", tmp_path, dirs_exist_ok=True)

    printed = python("show_everything.py", cwd=tmp_path, PYTHONPATH=tmp_path, NO_MKDOCS_2_WARNING=1).stdout

    assert "score: 3.0" in printed
    assert re.search(r"'Settings': \[[^]]*'toy.md'", printed)
    assert "'reference/Toy-v0.md'" in printed
    assert "'api/decisiongym.envs.toy.md'" in printed
    assert "| [A toy](toy.md) | Can an agent press a button? | [Toy](reference/Toy-v0.md) |" in printed
    assert "0 broken" in printed
    page = (tmp_path / "docs" / "reference" / "Toy-v0.md").read_text(encoding="utf-8")
    assert "## Reward\n\n1 for each press." in page
    assert "`presser`" in page
    assert (tmp_path / "docs" / "images" / "Toy-v0.png").is_file()
    assert [path for path, content in before.items() if path.read_bytes() != content] == []
