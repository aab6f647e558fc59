import socket
import urllib.request

import pytest

from decisiongym.cli.main import main
from tests.processes import python

distributed = pytest.importorskip("distributed", reason="no cluster extra")
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")

AGENT = """
import os, pathlib, signal
import numpy as np
import decisiongym as dg
from lab_numbers import FIRST

class Reader(dg.Agent):
    file_settings = ("plan",)

    def __init__(self, task, seed, plan):
        super().__init__(task, seed)
        self.action = FIRST + int(pathlib.Path(plan).read_text())

    def learn(self, steps=None, callback=None):
        marker = pathlib.Path(os.environ.get("KILL_ONCE", __file__))
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGTERM)

    def act(self, observation, memory, episode_start, deterministic):
        return np.where(np.random.random(len(observation)) < 0.5, self.action, 0)
"""
EXPERIMENT = """
seeds = 3
[[env]]
id = "StageGraph-v0"
options = { graph = "graph.txt", held_out = 0.5 }
agents = ["random-walk", { name = "lab_reader.py:Reader", plan = "plan.txt" }]
"""
# The user's folder vanishes once the jobs are made, so that no worker can read it.
DRIVER = """
import shutil, sys
import decisiongym as dg
from decisiongym.experiments.execution import execute
run_jobs = execute.run_jobs
execute.run_jobs = lambda *given: (shutil.rmtree("study"), run_jobs(*given))
dg.compare("study/e.toml", "remote", scheduler=sys.argv[1])
"""


def test_workers_need_no_shared_disk_and_a_killed_one_changes_no_number(write, tmp_path):
    files = {"e.toml": EXPERIMENT, "lab_reader.py": AGENT, "lab_numbers.py": "FIRST = 1", "plan.txt": "1"}
    for name, text in (files | {"graph.txt": "0 1 0 0\n1 2 0 1\n0 2 0 1\n2 3 1 1\n2 4 1 2\n3 5 1 2\n4 5 2 2"}).items():
        write(text, f"study/{name}")
    python("-m", "decisiongym", "compare", "e.toml", "--out", "../local", "--workers", 1, cwd=tmp_path / "study")
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "dask"),
        env={"KILL_ONCE": str(tmp_path / "killed")},
    ) as cluster:
        python(write(DRIVER, "driver.py"), cluster.scheduler_address, cwd=tmp_path)
        assert cluster.dashboard_link.startswith("http://127.0.0.1:")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(cluster.dashboard_link) as page:
            assert b"bokeh" in page.read().lower()
    assert (tmp_path / "killed").exists() and not (tmp_path / "study").exists()
    assert not list(tmp_path.glob("remote/results/*.failed.json"))
    assert (tmp_path / "remote" / "results.csv").read_text() == (tmp_path / "local" / "results.csv").read_text()


def test_an_unreachable_scheduler_is_a_clear_error_and_leaves_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("decisiongym.experiments.execution.cluster._SECONDS_TO_CONNECT", 1)
    with socket.socket() as ours:  # Bound by this test, and not listening.
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        line = f"compare --env Tiger-v0 --agents random --scheduler {address} --out {tmp_path / 'out'}"
        assert main(line.split()) == 2
    assert f"cannot reach a Dask scheduler at {address}" in capsys.readouterr().err and not (tmp_path / "out").exists()
