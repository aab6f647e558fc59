"""Set up .venv with the tested versions, then run the tour or the tests. It needs only Python.

python scripts/bootstrap.py         set up with every extra, and nothing else
python scripts/bootstrap.py tour    further arguments go to decisiongym compare
python scripts/bootstrap.py test    further arguments go to pytest
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
EVERY_EXTRA = "train,llm,cluster,tune,dev"
COMMANDS = {
    "tour": ["-m", "decisiongym", "compare", "tour"],
    "test": ["-m", "pytest", "-n", "auto", "--maxprocesses", "4"],
}


def set_up(extras: str) -> None:
    """Install into .venv, unless it already matches the project's requirements."""
    requirements = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    wanted = hashlib.sha256(requirements + bytes(ROOT)).hexdigest()
    stamp = VENV / "installed"
    if stamp.is_file() and stamp.read_text() in (wanted + extras, wanted + EVERY_EXTRA):
        return
    print(f"Setting up {VENV}. This takes a few minutes, once.", file=sys.stderr)
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", f".[{extras}]"]
    if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed: pip's message is above.")
    stamp.write_text(wanted + extras)


def main(arguments: list[str]) -> int:
    """Set up, then run the command if there is one."""
    if sys.version_info < (3, 11):  # noqa: UP036  (This runs before pip can check.)
        sys.exit("decisiongym needs Python 3.11 or newer.")
    if arguments and arguments[0] not in COMMANDS:
        sys.exit(__doc__)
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
