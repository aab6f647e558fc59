"""Jobs that show what a worker is like. They compile nothing, and so are quick."""

import ctypes
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from decisiongym.experiments.execution.jobs import Job
from decisiongym.experiments.execution.schedule import ScheduledJob


@dataclass(frozen=True)
class Spoil(Job):
    """Tells whether its process was spoilt, and then spoils it, and leaves another process running."""

    def run(self):
        found = {"spoilt": "SPOILT" in os.environ, "trimmed": "MALLOC_TRIM_THRESHOLD_" in os.environ}
        os.environ["SPOILT"] = "yes"
        return found | {"child": subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid}


@dataclass(frozen=True)
class Hang(Job):
    """Writes its process id to a file, and then sleeps in compiled code that holds the GIL."""

    marker: str

    def run(self):
        Path(self.marker).write_text(str(os.getpid()))
        ctypes.PyDLL(None).sleep(600)


def scheduled(**jobs):
    """The jobs as ``execute`` takes them."""
    return {name: ScheduledJob(name, job, {}, name, {}) for name, job in jobs.items()}
