"""Set up .venv with the tested versions, then run the tour or the tests. It needs only Python 3.11 to 3.14.

python scripts/bootstrap.py         set up with every extra, and nothing else
python scripts/bootstrap.py tour    further arguments go to decisiongym compare
python scripts/bootstrap.py test    further arguments go to pytest

On Linux without an NVIDIA GPU it installs PyTorch's small CPU build. For another build, set DECISIONGYM_TORCH_INDEX to
the address of its package index before .venv is made.
"""

# Python 3.6 must be able to run this file far enough to be told that it is too old. So some annotations are quoted.
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EVERY_EXTRA = "train,llm,cluster,tune,offline,dev"
COMMANDS = {
    "tour": ["-m", "decisiongym", "compare", "tour"],
    "test": ["-m", "pytest", "-n", "auto", "--maxprocesses", "4"],
}
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
PYTHON_VERSIONS = "Python 3.11, 3.12, 3.13 or 3.14 (except 3.14.1)"


def is_supported(version: "tuple[int, ...]") -> bool:
    """Whether the tested versions install on this Python. PettingZoo refuses 3.15, and networkx 3.14.1."""
    return (3, 11) <= version < (3, 15) and version != (3, 14, 1)


def say(message: str) -> None:
    """Tell the user, and leave the standard output to the command."""
    print(f"==> {message}", file=sys.stderr, flush=True)


def output_of(*arguments: str) -> str:
    """What .venv's Python prints when it is run with these arguments, or nothing if it fails."""
    try:
        return subprocess.check_output([str(PYTHON), *arguments], stderr=subprocess.DEVNULL).decode(errors="replace")
    except (OSError, subprocess.CalledProcessError):
        return ""


def venv_version() -> "tuple[int, ...]":
    """The version of .venv's Python. It is empty if that does not run, or would install outside .venv."""
    script = "import sys; sys.prefix != sys.base_prefix and print(*sys.version_info[:3])"
    return tuple(int(part) for part in output_of("-I", "-c", script).split())


def is_whole() -> bool:
    """Whether .venv has a Python that will do, a working pip, and the script that activates it."""
    if not is_supported(venv_version()) or not PYTHON.with_name("activate").is_file():
        return False
    return bool(output_of("-m", "pip", "--version"))


def forget_half_installed_packages() -> None:
    """Make pip install again each package at which it was interrupted. It writes INSTALLER after a package's files."""
    for pattern in ("lib/*/site-packages/*.dist-info", "Lib/site-packages/*.dist-info"):
        for metadata in list(VENV.glob(pattern)):
            if not (metadata / "INSTALLER").exists():
                shutil.rmtree(metadata)


def make_venv() -> None:
    """Make .venv, or complete it. It is emptied only if it cannot be completed."""
    if is_whole():
        return
    if venv_version() == sys.version_info[:3]:
        say(f"Completing {VENV}, which is half made.")
        with suppress(OSError, ValueError, subprocess.CalledProcessError):
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        if is_whole():
            return
    say(f"{VENV} cannot be used as it is, so it is made anew." if VENV.exists() else f"Making {VENV}.")
    try:
        venv.create(VENV, clear=True, with_pip=True, symlinks=os.name != "nt")
    except (OSError, ValueError) as error:
        sys.exit(f"{VENV} cannot be made: {error}")
    except subprocess.CalledProcessError:
        sys.exit("This Python cannot put pip in .venv. On Debian and Ubuntu, install the package python3-venv.")


def pip_install(*arguments: str) -> bool:
    """Install into .venv with pip's own progress in view, and return whether that worked."""
    return subprocess.call([str(PYTHON), "-m", "pip", "install", *arguments], cwd=ROOT, stdout=sys.stderr) == 0


def has_nvidia_driver() -> bool:
    """Whether this Linux machine can use CUDA."""
    return bool(shutil.which("nvidia-smi")) or os.path.exists("/proc/driver/nvidia")


def install_torch() -> None:
    """Install the build of PyTorch that suits this machine, where that is not the one that pip would take."""
    installed = output_of("-c", "import importlib.metadata; print(importlib.metadata.version('torch'))")
    if installed.startswith(torch_version()):
        return
    chosen_index = os.environ.get("DECISIONGYM_TORCH_INDEX")
    if chosen_index:
        say("Installing PyTorch from DECISIONGYM_TORCH_INDEX.")
        if not pip_install("--index-url", chosen_index, f"torch=={torch_version()}"):
            sys.exit("PyTorch could not be installed from DECISIONGYM_TORCH_INDEX: pip's message is above.")
    elif sys.platform == "linux":  # Only there does PyPI's build bring CUDA's libraries.
        if has_nvidia_driver():
            say("This machine has an NVIDIA driver, so PyTorch comes with CUDA: several gigabytes.")
        else:
            install_cpu_torch()


def install_cpu_torch() -> None:
    """Install PyTorch's CPU build: from pip's own sources if they have it, as a mirror may, or else from PyTorch's."""
    say("No NVIDIA GPU was found, so PyTorch is installed without CUDA.")
    build = f"{torch_version()}+cpu"
    is_mirrored = build in output_of("-m", "pip", "index", "versions", "torch")
    source = [] if is_mirrored else ["--index-url", CPU_INDEX, "--retries", "1", "--timeout", "20"]
    if not pip_install("--no-deps", *source, f"torch=={build}"):
        say("That build could not be had. The usual one works too, but is several gigabytes. Ctrl-C stops here safely.")


def torch_version() -> str:
    """The tested version of PyTorch."""
    (version,) = re.findall(r"^torch==(\S+)", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    return version


def set_up(extras: str) -> None:
    """Install into .venv, unless it already works and matches the project's requirements."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(requirements + bytes(ROOT)).hexdigest()
    stamp = VENV / "installed"
    if stamp.is_file():
        if stamp.read_text(errors="replace") in (wanted + extras, wanted + EVERY_EXTRA) and venv_version():
            return
        stamp.unlink()
    forget_half_installed_packages()
    make_venv()
    install_torch()
    say(f"Installing decisiongym[{extras}]. This takes a few minutes, once. pip may be silent while it unpacks.")
    if not pip_install("-c", "constraints.txt", "-e", f".[{extras}]"):
        sys.exit("The installation failed: pip's message is above. Running this again goes on from there.")
    stamp.write_text(wanted + extras)
    say("The set-up is complete.")


def main(arguments: "list[str]") -> int:
    """Set up, then run the command if there is one."""
    version = tuple(sys.version_info[:3])
    if not is_supported(version):
        found = ".".join(map(str, version))
        sys.exit(f"This is Python {found}. Run it with {PYTHON_VERSIONS}, as in: python3.12 scripts/bootstrap.py")
    if arguments and arguments[0] not in COMMANDS:
        sys.exit(__doc__)
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        sys.exit(
            "PyTorch has no current build for an Intel Python on a Mac. With Apple silicon, use an arm64 Python. "
            "Otherwise `pip install .` gives all that needs no PyTorch."
        )
    set_up("train" if arguments[:1] == ["tour"] else EVERY_EXTRA)
    if not arguments:
        return 0
    command = COMMANDS[arguments[0]]
    return subprocess.call([str(PYTHON), *command, *arguments[1:]], cwd=ROOT)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
