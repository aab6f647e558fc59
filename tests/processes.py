"""Running Python and the command line in a process of their own."""

import os
import subprocess
import sys
import time

import psutil

from tests.public_data import ROOT


def environment(**changes):
    """This process's environment variables, with the repository on the path and with these changes."""
    variables = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    return variables | {name: str(value) for name, value in changes.items()}


def python(*arguments, cwd=None, code=0, **variables):
    """Run Python with these arguments and environment variables, and expect this exit code."""
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env=environment(**variables),
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def wait_until(condition, seconds=200):
    """Poll until ``condition()`` is true, and fail if it never is."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def has_ended(process_id):
    """Whether the process runs no more."""
    try:
        return psutil.Process(process_id).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
