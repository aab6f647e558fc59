"""One job cannot spoil another, and trouble with the machine gets a message that says what to do."""

import errno
import math
import platform
import subprocess
import sys
from pathlib import Path

import filelock
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.experiments.execution import workers
from decisiongym.experiments.execution.execute import execute
from decisiongym.experiments.execution.jobs import ReferenceJob
from decisiongym.experiments.execution.store import Store
from tests.executors import InProcess
from tests.processes import environment, has_ended, python, wait_until
from tests.toy_jobs import Hang, Spoil, scheduled

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="hangs in the C library")


@needs_posix
def test_our_jobs_share_a_process_and_a_users_state_and_children_end_with_its_job(tmp_path, monkeypatch):
    started = []
    command = workers._command
    monkeypatch.setattr(workers, "_command", lambda: started.append(1) or command())
    ours = ReferenceJob(dg.make_task("CartPole-v1"), {"episodes": 1})
    jobs = scheduled(a=ours, b=ours, first=Spoil(None, {}), second=Spoil(None, {}))
    store = Store(tmp_path)
    execute(jobs, store, workers=1, progress=False)
    assert len(started) == 2 and store.read("a")["random"] == store.read("b")["random"]
    for name in ("first", "second"):
        assert not store.read(name)["spoilt"]
        wait_until(lambda name=name: has_ended(store.read(name)["child"]))


@needs_posix
def test_a_hang_in_compiled_code_ends_at_the_time_limit_with_any_executor(tmp_path):
    store = Store(tmp_path / "out")
    execute(scheduled(hang=Hang(None, {}, str(tmp_path / "pid"))), store, executor=InProcess(), time_limit=0.5)
    assert store.read("hang")["error"] == "TimeoutError: it was ended at the time limit of 0.5 s"


@needs_posix
def test_an_interruption_ends_a_worker_that_hangs_in_compiled_code(tmp_path, monkeypatch):
    marker = tmp_path / "pid"

    def interrupt(*arguments):
        wait_until(lambda: marker.exists() and marker.read_text())
        raise KeyboardInterrupt

    monkeypatch.setattr("decisiongym.experiments.execution.runner.wait", interrupt)
    with pytest.raises(KeyboardInterrupt):
        execute(scheduled(hang=Hang(None, {}, str(marker))), Store(tmp_path / "out"))
    wait_until(lambda: has_ended(int(marker.read_text())))


KILLED_PARENT = """
from decisiongym.experiments.execution.execute import execute
from decisiongym.experiments.execution.store import Store
from tests.toy_jobs import Hang, scheduled
execute(scheduled(hang=Hang(None, {}, "pid")), Store("out"))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends such a worker with its parent")
def test_a_worker_that_hangs_in_compiled_code_ends_with_a_killed_comparison(tmp_path):
    marker = tmp_path / "pid"
    with subprocess.Popen([sys.executable, "-c", KILLED_PARENT], cwd=tmp_path, env=environment()) as parent:
        try:
            wait_until(lambda: marker.exists() and marker.read_text())
        finally:
            parent.kill()
    wait_until(lambda: has_ended(int(marker.read_text())))


class Touchy(dg.Agent):
    def __init__(self, task, seed, fault=None):
        super().__init__(task, seed)
        self.fault = fault

    def learn(self, steps=None, callback=None):
        if self.fault == "raise":
            raise RuntimeError("no luck")

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)


def tune(faults, trials, out, executor):
    pytest.importorskip("optuna", reason="no tune extra")
    agent = {"name": Touchy, "search": {"fault": faults}, "trials": trials}
    env = {"id": "Tiger-v0", "options": {"horizon": 2}, "agents": [agent], "evaluation": {"episodes": 2}}
    result = dg.compare({"seeds": 1, "env": env}, out, executor, progress=False)
    (manifest,) = Store(out).read_manifest()["envs"][0]["agents"]
    return result, Store(out).read(manifest["tuned"]), Store(out).read(manifest["runs"][0])


def test_a_failed_trial_costs_only_itself_and_is_told(tmp_path, without_report):
    result, search, run = tune(["raise", "none"], 8, tmp_path, InProcess())
    failed = [trial for trial in search["trials"] if trial["settings"]["fault"] == "raise"]
    assert result["rows"][0]["score"] == -2 and len(search["trials"]) == 8
    assert {(trial["score"], trial["error"]) for trial in failed} == {(-math.inf, "RuntimeError: no luck")}
    assert run["warnings"] == [f"{len(failed)} of the 8 trials of the agent's search failed (RuntimeError: no luck)."]
    result, _, _ = tune(["raise"], 2, tmp_path, InProcess())
    assert result["failed"][0]["error"] == "every trial of its search failed, the first with RuntimeError: no luck"


def test_too_little_room_for_the_reserve_is_told_before_any_job_begins(tmp_path, monkeypatch):
    def fill(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    executor = InProcess()
    monkeypatch.setattr(Path, "write_bytes", fill)
    with pytest.raises(dg.InputError, match=r"no room for the 16 MB .* make room, or choose another folder"):
        execute(scheduled(job=Spoil(None, {})), Store(tmp_path), executor=executor)
    assert executor.jobs == 0 and not (tmp_path / ".reserve").exists()


def test_a_lock_that_outlived_its_comparison_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("decisiongym.experiments.execution.store.FileLock", filelock.SoftFileLock)
    (tmp_path / ".lock").write_text("1\nanother-machine\n")
    with pytest.raises(dg.InputError, match=r"If none is, .* delete .*\.lock"):
        execute({}, Store(tmp_path))
    (tmp_path / ".lock").unlink()
    execute({}, Store(tmp_path))


def test_the_folder_stays_claimed_until_the_report_is_written(tmp_path, monkeypatch, without_report):
    monkeypatch.setattr("decisiongym.experiments.comparison.write_report", lambda *_: execute({}, Store(tmp_path)))
    env = {"id": "Tiger-v0", "options": {"horizon": 2}, "agents": ["random"], "evaluation": {"episodes": 2}}
    with pytest.raises(dg.InputError, match="another comparison"):
        dg.compare({"seeds": 1, "env": env}, tmp_path, InProcess())
    execute({}, Store(tmp_path))


PAGE_FAULTS = """
import resource, numpy as np, decisiongym as dg
def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(50):
        np.ones(2**20, np.uint8)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before
before = faults()
dg.make_simulator("Tiger-v0")
print(before, faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="tunes glibc")
def test_large_arrays_reuse_memory_also_under_the_variable_that_dask_sets():
    before, after = map(int, python("-c", PAGE_FAULTS, MALLOC_TRIM_THRESHOLD_=65536).stdout.split())
    assert 10 * after < before
