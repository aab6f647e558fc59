"""How the runner's own time and memory grow with the number of jobs, and what a second thread gains.

python scripts/speed/runner.py [jobs] [threads]
"""

import argparse
import os
import subprocess
import sys
import time
from functools import partial

import numpy as np
from harness import run, seconds_per_call

import decisiongym as dg

# Read before the harness pins this process to one core.
CORES = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None

COMPARISON = """
import sys, tempfile, time
import decisiongym as dg

def peak_megabytes():  # getrusage would start from the parent's peak.
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1024

def compare(seeds):
    env = {"id": "Tiger-v0", "agents": ["random"], "evaluation": {"episodes": 1}}
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        assert not dg.compare({"seeds": seeds, "env": env}, folder, workers=1, progress=False)["failed"]
        return time.process_time() - began

compare(2)  # Loads the libraries.
before = peak_megabytes()
seconds = compare(int(sys.argv[1]) - 1)
peak = peak_megabytes()
print(f"{sys.argv[1]} jobs: {seconds:.2f} s; peak {peak:.0f} MB, {peak - before:.1f} MB above 3 jobs")
"""


def jobs(arguments: argparse.Namespace) -> None:
    """CPU time and peak memory of the runner's own process, the report included, with jobs that do nothing (Linux)."""
    for count in (100, 1000):
        subprocess.run([sys.executable, "-c", COMPARISON, str(count)], check=True)


def threads(arguments: argparse.Namespace) -> None:
    """Moving Out with random actions, by the wall clock, on all cores."""
    if CORES:
        os.sched_setaffinity(0, CORES)
    for lanes in (256, 4096):
        actions = np.random.default_rng(0).uniform(-1, 1, (lanes, 2, 3))
        simulators = {str(count): dg.make_simulator("MovingOut-v0", lanes, threads=count) for count in (1, 2)}
        for simulator in simulators.values():
            simulator.reset(seed=0)
        calls = {name: (partial(simulator.step, actions), 100_000 // lanes) for name, simulator in simulators.items()}
        seconds = seconds_per_call(calls, time.perf_counter)
        same = simulators["1"].states.tobytes() == simulators["2"].states.tobytes()
        print(
            f"{lanes:,} lanes: {lanes / seconds['1'] / 1e3:.0f}k steps/s with one thread, "
            f"{lanes / seconds['2'] / 1e3:.0f}k with two: {seconds['1'] / seconds['2']:.2f}×. Identical: {same}"
        )


if __name__ == "__main__":
    run(argparse.ArgumentParser(description=__doc__), jobs, threads)
