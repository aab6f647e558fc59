import socket
import sys
import urllib.request

import pytest

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.experiments.execution import runner
from decisiongym.experiments.execution.execute import execute
from decisiongym.experiments.execution.store import Store
from tests.processes import has_ended, python, wait_until
from tests.toy_jobs import Hang, Spoil, scheduled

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
        self.action = FIRST + int(pathlib.Path(plan["parts"][0]).read_text())

    def learn(self, steps=None, callback=None):
        marker = pathlib.Path(os.environ.get("KILL_ONCE", __file__))
        if not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGTERM)

    def act(self, observation, memory, episode_start, deterministic):
        return np.where(np.random.random(len(observation)) < 0.5, self.action, 0)
"""
EXPERIMENT = """
seeds = 2
[[env]]
id = "StageGraph-v0"
options = { graph = "graph.txt", held_out = 0.5 }
agents = ["random-walk", { name = "lab_reader.py:Reader", plan = { parts = ["plan.txt"] } }]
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


def check_isolation_and_interruption(address, folder, monkeypatch):
    """It shares the test's cluster, which takes long to start."""
    store = Store(folder / "toys")
    marker = folder / "pid"
    wait = runner.wait

    def interrupt_a_hang(*arguments):
        if marker.exists() and marker.read_text():
            raise KeyboardInterrupt
        return wait(*arguments)

    monkeypatch.setattr(runner, "wait", interrupt_a_hang)
    with pytest.raises(KeyboardInterrupt):
        execute(scheduled(spoil=Spoil(None, {}), hang=Hang(None, {}, str(marker))), store, scheduler=address, workers=1)
    assert not store.read("spoil")["trimmed"]
    wait_until(lambda: has_ended(store.read("spoil")["child"]) and has_ended(int(marker.read_text())))


def test_workers_need_no_shared_disk_and_a_killed_one_changes_no_number(write, tmp_path, monkeypatch):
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
        if sys.platform != "win32":
            check_isolation_and_interruption(cluster.scheduler_address, tmp_path, monkeypatch)
        assert cluster.dashboard_link.startswith("http://127.0.0.1:")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(cluster.dashboard_link) as page:
            assert b"bokeh" in page.read().lower()
    assert (tmp_path / "killed").exists() and not (tmp_path / "study").exists()
    assert not list(tmp_path.glob("remote/results/*.failed.json"))
    assert (tmp_path / "remote" / "results.csv").read_text() == (tmp_path / "local" / "results.csv").read_text()


def test_a_lost_scheduler_is_a_clear_error_and_no_failure_of_a_job(tmp_path, monkeypatch):
    monkeypatch.setattr("decisiongym.experiments.execution.cluster._SECONDS_TO_CONNECT", 1)
    wait = runner.wait
    arguments = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0", "protocol": "tcp://"}
    with distributed.LocalCluster(n_workers=0, **arguments) as cluster:
        monkeypatch.setattr(runner, "wait", lambda *given: (cluster.close(), wait(*given))[1])
        with pytest.raises(dg.InputError, match=r"lost the connection to the Dask scheduler .* the same command"):
            execute(scheduled(job=Spoil(None, {})), Store(tmp_path), scheduler=cluster.scheduler_address)
    assert Store(tmp_path).read("job") is None


def test_an_unreachable_scheduler_is_a_clear_error_and_leaves_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("decisiongym.experiments.execution.cluster._SECONDS_TO_CONNECT", 1)
    with socket.socket() as ours:  # Bound by this test, and not listening.
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        line = f"compare --env Tiger-v0 --agents random --scheduler {address} --out {tmp_path / 'out'}"
        assert main(line.split()) == 2
    assert f"cannot reach a Dask scheduler at {address}" in capsys.readouterr().err and not (tmp_path / "out").exists()
