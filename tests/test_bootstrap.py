"""scripts/bootstrap.py, in a copy of the project's requirements. Its venvs are real, and their pip only takes notes."""

import ast
import importlib.util
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.public_data import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it lays out and breaks Linux's venvs")

SITE = f"lib/python3.{sys.version_info.minor}/site-packages"
EVERYTHING = "install -c constraints.txt -e .[train,llm,cluster,tune,offline,dev]"
PRETEND_PIP = """
import os, sys
command = " ".join(sys.argv[1:])
if command.startswith("install"):
    with open(os.environ["PIP_NOTES"], "a") as notes:
        print(command, file=notes)
    print("Downloading")
    sys.exit(os.environ.get("PIP_FAILS_AT", "nothing") in command)
print(os.environ.get("PIP_OFFERS", "2.0.0"))
"""


def add_pretend_pip(builder, context):
    folder = Path(context.env_dir, SITE, "pip")
    if not folder.exists():  # Like the real one, it takes any pip that is there for a whole one.
        folder.mkdir()
        (folder / "__main__.py").write_text(PRETEND_PIP)


@pytest.fixture
def bootstrap(tmp_path, monkeypatch):
    (tmp_path / "scripts").mkdir()
    for name in ("scripts/bootstrap.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path / name)
    (tmp_path / "constraints.txt").write_text("torch==2.0.0\ntorchrl==0.1\n")
    spec = importlib.util.spec_from_file_location("bootstrap", tmp_path / "scripts/bootstrap.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", add_pretend_pip)
    monkeypatch.setattr(module, "has_nvidia_driver", lambda: True)
    monkeypatch.setenv("PIP_NOTES", str(tmp_path / "notes"))
    monkeypatch.delenv("DECISIONGYM_TORCH_INDEX", raising=False)
    return module


def installs(bootstrap):
    """Run the set-up, and list what it asked of pip."""
    notes = bootstrap.ROOT / "notes"
    notes.write_text("")
    assert bootstrap.main([]) == 0
    return notes.read_text().splitlines()


def test_it_shows_pips_progress_and_installs_once(bootstrap, capfd):
    assert installs(bootstrap) == [EVERYTHING]
    shown = capfd.readouterr()
    assert "Downloading" in shown.err and "gigabytes" in shown.err and not shown.out
    assert installs(bootstrap) == []


@pytest.mark.parametrize("is_mirrored", [False, True])
def test_a_machine_without_a_gpu_gets_the_cpu_build(bootstrap, monkeypatch, is_mirrored):
    monkeypatch.setattr(bootstrap, "has_nvidia_driver", lambda: False)
    monkeypatch.setenv("PIP_OFFERS", "2.0.0+cpu, 2.0.0" if is_mirrored else "2.0.0")
    torch, rest = installs(bootstrap)
    assert torch.endswith(" torch==2.0.0+cpu") and rest == EVERYTHING
    assert ("--index-url" in torch) != is_mirrored


def test_without_the_cpu_build_it_warns_and_goes_on(bootstrap, monkeypatch, capfd):
    monkeypatch.setattr(bootstrap, "has_nvidia_driver", lambda: False)
    monkeypatch.setenv("PIP_FAILS_AT", "+cpu")
    assert installs(bootstrap)[-1] == EVERYTHING
    assert "gigabytes" in capfd.readouterr().err


def test_a_chosen_index_is_used(bootstrap, monkeypatch):
    monkeypatch.setenv("DECISIONGYM_TORCH_INDEX", "file:///wheels")
    assert installs(bootstrap) == ["install --index-url file:///wheels torch==2.0.0", EVERYTHING]


def test_a_failed_installation_is_tried_again_with_its_half_installed_package(bootstrap, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="installation failed"):
        patch.setenv("PIP_FAILS_AT", "constraints")
        installs(bootstrap)
    whole, half = (bootstrap.VENV / SITE / f"{name}-1.dist-info" for name in ("whole", "half"))
    whole.mkdir()
    half.mkdir()
    (whole / "INSTALLER").touch()
    assert installs(bootstrap) == [EVERYTHING]
    assert whole.exists() and not half.exists()


@pytest.mark.parametrize(
    ("lost", "keeps_packages"),
    [(f"{SITE}/pip", True), ("bin/activate", True), (f"{SITE}/pip/__main__.py", False), ("pyvenv.cfg", False)],
)
def test_a_half_made_venv_is_repaired(bootstrap, lost, keeps_packages):
    venv.create(bootstrap.VENV, with_pip=True, symlinks=True)
    package = bootstrap.VENV / SITE / "mine.py"
    package.touch()
    (bootstrap.VENV / lost).rename(bootstrap.ROOT / "lost")
    assert installs(bootstrap) == [EVERYTHING]
    assert (bootstrap.VENV / lost).exists()
    assert package.exists() == keeps_packages


def test_a_finished_venv_whose_python_is_gone_is_made_anew(bootstrap):
    installs(bootstrap)
    bootstrap.PYTHON.unlink()
    bootstrap.PYTHON.symlink_to(bootstrap.ROOT / "uninstalled")
    assert installs(bootstrap) == [EVERYTHING]
    assert bootstrap.PYTHON.exists()


def test_a_python_without_ensurepip_is_told_what_to_install(bootstrap, monkeypatch):
    def fail(builder, context):
        raise subprocess.CalledProcessError(1, "ensurepip")

    monkeypatch.setattr(venv.EnvBuilder, "_setup_pip", fail)
    with pytest.raises(SystemExit, match="python3-venv"):
        bootstrap.main([])


@pytest.mark.parametrize("version", [(3, 10, 13), (3, 14, 1), (3, 15, 0)])
def test_another_python_is_told_which_ones_work(bootstrap, monkeypatch, version):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"3\.11, 3\.12, 3\.13 or 3\.14"):
        patch.setattr(sys, "version_info", version)
        bootstrap.main(["tour"])
    assert not bootstrap.VENV.exists()


def test_an_intel_mac_is_told_what_it_can_install(bootstrap, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=r"pip install \."):
        patch.setattr(sys, "platform", "darwin")
        patch.setattr(bootstrap.platform, "machine", lambda: "x86_64")
        bootstrap.main(["tour"])


def test_an_old_python_can_read_it():
    tree = ast.parse((ROOT / "scripts/bootstrap.py").read_text(), feature_version=(3, 6))
    annotations = [getattr(node, name, None) for node in ast.walk(tree) for name in ("annotation", "returns")]
    assert not [node for node in annotations if isinstance(node, ast.Subscript | ast.BinOp)]
