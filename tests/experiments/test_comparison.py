import csv
import json
import multiprocessing
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pytest

import decisiongym as dg
from decisiongym.experiments.comparison import rebuild_report
from decisiongym.experiments.execution.store import Store
from tests.processes import environment, has_ended, python, wait_until

AGENTS = """
import os
import pathlib
import time

import numpy as np

class Listener:
    def __init__(self, task, seed, fault=None, marker=None):
        self.fault, self.marker = fault, marker and pathlib.Path(marker)

    def learn(self, steps=None):
        print("chatter that must stay out of the JSON")
        if self.fault == "raise":
            raise RuntimeError("<b>no luck</b>")
        if self.fault == "always die" or (self.fault == "die once" and not self.marker.exists()):
            self.marker.touch()
            os._exit(9)
        if self.fault == "hang":
            self.marker.touch()
            time.sleep(600)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return np.zeros(len(observation), int), None
"""
EXPERIMENT = """
seeds = 3

[[env]]
name = "tiger"
id = "decisiongym/Tiger-v0"
options = { horizon = 3 }
evaluation = { episodes = 200 }
agents = ["random", "column-generation", { name = "ppo", steps = 1024, lanes = 16 }]

[[env]]
name = "bird"
id = "decisiongym/Bird-v0"
options = { horizon = 3 }
evaluation = { episodes = 200 }
agents = ["random", "column-generation", "qmdp"]
"""


def tiger(*agents, seeds=2, name="tiger"):
    env = {"name": name, "id": "decisiongym/Tiger-v0", "options": {"horizon": 3}, "agents": list(agents)}
    return {"seeds": seeds, "env": [env | {"evaluation": {"episodes": 50}}]}


def results(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "results").glob("[!.]*.json")}


def rows(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def start(*arguments):
    command = [sys.executable, "-m", "decisiongym", "compare", *map(str, arguments)]
    return psutil.Popen(command, env=environment(), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def all_gone(processes):
    return lambda: all(has_ended(process.pid) for process in processes)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The experiment's file, its folder after an undisturbed run with one worker, and the result."""
    folder = tmp_path_factory.mktemp("finished")
    (folder / "e.toml").write_text(EXPERIMENT)
    return folder / "e.toml", folder / "out", dg.compare(folder / "e.toml", out=folder / "out", workers=1)


def test_a_comparison_writes_its_rows_and_files(finished):
    _, out, result = finished
    assert result["failed"] == []
    solved = {"env": "tiger", "agent": "column-generation", "seeds": 3, "reference_kind": "optimum"}
    assert result["rows"][1] == solved | dict.fromkeys(("score", "low", "high", "reference"), pytest.approx(2.72))
    scores = [
        float(row["value"])
        for row in rows(out / "results.csv")
        if (row["env"], row["agent"], row["metric"]) == ("tiger", "random", "score")
    ]
    assert len(scores) == 3 and len(set(scores)) > 1
    assert result["rows"][0]["low"] < result["rows"][0]["score"] == pytest.approx(sum(scores) / 3)
    assert [(row["seed"], row["steps"]) for row in rows(out / "curves.csv")] == [
        (seed, steps) for seed in "012" for steps in ("0", "256", "512", "768", "1024")
    ]
    assert {path.name for path in (out / "figures").iterdir()} == {
        "tiger-scores.pdf",
        "tiger-learning.pdf",
        "bird-scores.pdf",
        "overall.pdf",
        "profiles.pdf",
        "improvements.pdf",
    }
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/gif') == 6
    assert page.count("src=") == page.count('src="data:')
    assert "Across environments" in page
    assert "column-generation (uses the model) & $3$ & $2.720$ & exact" in (out / "table.tex").read_text(
        encoding="utf-8"
    )
    assert sum("learned" in name for name in results(out)) == sum("reference" in name for name in results(out)) == 2


def test_a_rerun_redoes_only_what_is_damaged_or_forced(finished, tmp_path):
    file, original, result = finished
    out = shutil.copytree(original, tmp_path / "out")
    before = results(out)
    cut, edited = (next((out / "results").glob(f"bird*-qmdp-seed-{seed}-*")) for seed in (1, 2))
    cut.write_bytes(cut.read_bytes()[:100])
    edited.write_text(edited.read_text().replace('"score": ', '"score": 1e3, "was": '))
    assert [(failure["agent"], failure["seed"]) for failure in rebuild_report(Store(out)).failed] == [
        ("qmdp", 1),
        ("qmdp", 2),
    ]
    assert dg.compare(file, out=out, force=["random"]) == result
    redone = {name for name, written in results(out).items() if written != before[name]}
    assert redone == {cut.name, edited.name, *(name for name in before if "-random-" in name)}


def test_the_report_is_rebuilt_from_the_results_alone(finished, tmp_path):
    _, original, result = finished
    shutil.copytree(original / "results", tmp_path / "results")
    shutil.copy(original / "comparison.json", tmp_path)
    assert rebuild_report(Store(tmp_path)).to_json() == result
    assert (tmp_path / "report.html").read_bytes() == (original / "report.html").read_bytes()


def test_a_comparison_killed_again_and_again_resumes_to_the_same_numbers(finished, tmp_path):
    file, original, result = finished
    for enough in (1, 8, 15):
        with start(file, "--out", tmp_path, "--workers", 2) as process:
            wait_until(lambda enough=enough: len(results(tmp_path)) >= enough)
            workers = process.children(recursive=True)
            process.kill()
            process.communicate()
        wait_until(all_gone(workers))
    kept = results(tmp_path)
    assert len(kept) < len(results(original))
    assert json.loads(python("-m", "decisiongym", "compare", file, "--out", tmp_path, "--json").stdout) == result
    assert kept.items() <= results(tmp_path).items()
    for name in ("results.csv", "curves.csv", "table.tex"):
        assert (tmp_path / name).read_bytes() == (original / name).read_bytes()


def test_an_outside_executor_gives_the_same_numbers(finished, tmp_path):
    file, _, result = finished
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        assert dg.compare(file, out=tmp_path, executor=executor) == result


def test_failures_cost_only_their_own_runs(write, tmp_path):
    write(AGENTS, "lab/lab_agents.py")
    faults = [
        f'{{ name = "lab_agents:Listener", label = "{fault}", fault = "{fault}", marker = \'{tmp_path / fault}\' }}'
        for fault in ("raise", "die once", "always die")
    ]
    file = write(
        f'seeds = 1\n[[env]]\nid = "decisiongym/Tiger-v0"\nagents = [{", ".join(faults)}, "random"]', "lab/e.toml"
    )
    done = python("-m", "decisiongym", "compare", file, "--out", tmp_path / "out", "--json", code=1)
    result = json.loads(done.stdout)
    assert [(row["agent"], row["low"]) for row in result["rows"]] == [("die once", None), ("random", None)]
    assert result["rows"][0]["score"] == -10
    assert {failure["agent"]: failure["error"] for failure in result["failed"]} == {
        "raise": "RuntimeError: <b>no luck</b>",
        "always die": "BrokenProcessPool: its worker died twice, perhaps for lack of memory",
    }
    assert "&lt;b&gt;no luck" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    write(
        AGENTS.replace('self.fault == "raise"', "False").replace("os._exit(9)", "").replace("np.zeros", "np.ones"),
        "lab/lab_agents.py",
    )
    mended = json.loads(python("-m", "decisiongym", "compare", file, "--out", tmp_path / "out", "--json").stdout)
    assert [row["score"] < -400 for row in mended["rows"]] == [True, True, True, False]


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_workers_and_a_second_comparison_is_kept_out(write, tmp_path):
    marker = tmp_path / "hanging"
    entry = f"{{ name = '{write(AGENTS, 'slow_agents.py')}:Listener', fault = 'hang', marker = '{marker}' }}"
    file = write(f'[[env]]\nid = "decisiongym/Tiger-v0"\nagents = [{entry}]', "e.toml")
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # An ignored signal would be inherited.
    with start(file, "--out", tmp_path / "out") as process:
        signal.signal(signal.SIGINT, before)
        try:
            wait_until(marker.exists)
            with pytest.raises(dg.InputError, match="another comparison"):
                dg.compare(tiger("random"), out=tmp_path / "out")
            workers = process.children(recursive=True)
            for member in (*workers, process):
                member.send_signal(signal.SIGINT)
            errors = process.communicate(timeout=100)[1]
        finally:
            if process.poll() is None:
                process.kill()
    assert process.returncode == 130
    assert "Traceback" not in errors
    wait_until(all_gone(workers))


def test_names_from_users_stay_text(tmp_path):
    label = "=1+1 <script>$\\frac{_$ & 50%"
    name = "../<i>$x^$</i>"
    dg.compare(
        tiger({"name": "random", "label": label}, {"name": "qmdp", "label": "_hidden"}, name=name), out=tmp_path / "out"
    )
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "<i>" not in page and "&lt;script&gt;" in page
    assert rows(tmp_path / "out" / "results.csv")[0]["agent"] == f"'{label}"
    escaped = r"=1+1 \textless{}script\textgreater{}\$\textbackslash{}frac\{\_\$ \& 50\% &"
    assert escaped in (tmp_path / "out" / "table.tex").read_text(encoding="utf-8")


def test_saved_privileged_and_stopped_agents_are_shown_as_such(tmp_path):
    dg.make_agent("random", dg.make_task("decisiongym/Tiger-v0", observation="state")).save(tmp_path / "peek.zip")
    result = dg.compare(
        tiger(tmp_path / "peek.zip", {"name": "ab-hsvi", "work_limit": 0}, seeds=1), out=tmp_path / "out"
    )
    assert result["rows"][1]["score"] == -3
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert page.count('<span class="tag">privileged</span>') == 1
    assert "ab-hsvi stopped at its work limit" in page
    assert "Too few seeds to tell apart" in page


def test_a_comparison_stored_in_format_1_still_opens(tmp_path):
    stored = Path(__file__).parent.parent / "stored"
    out = shutil.copytree(stored / "comparison-v1", tmp_path / "out")
    assert rebuild_report(Store(out)).to_json() == json.loads((stored / "comparison-v1.json").read_text())
    newer = next((out / "results").iterdir())
    newer.write_text(newer.read_text().replace('"version": 1', '"version": 99', 1))
    with pytest.raises(dg.InputError, match="Upgrade"):
        rebuild_report(Store(out))
