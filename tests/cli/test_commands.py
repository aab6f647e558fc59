import json
import shlex

import pytest
from PIL import Image

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.console.arguments import parse_assignments
from decisiongym.core import registry
from decisiongym.envs.mepomdp import write_model
from tests.processes import python
from tests.public_data import CAUSAL, POMDP, ROOT, needs_data


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command in a folder that holds tiger.pomdp, and returns what it printed."""
    monkeypatch.chdir(tmp_path)
    write_model(dg.make_task("decisiongym/Tiger-v0").model, "tiger.pomdp")

    def run(line, code=0):
        assert main(shlex.split(line)) == code
        printed = capsys.readouterr()
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_solve_prints_saves_and_draws(run):
    found = run("solve tiger.pomdp --horizon 3 --initial-states tiger-right 0 --save p.zip --plot p.png --json")
    assert [found[name] for name in ("value", "lower", "upper")] == pytest.approx([2.72] * 3)
    assert (found["optimal"], found["starts"]) == (True, ["tiger-right", "tiger-left"])
    assert (found["values"], sum(found["worst_case"])) == (pytest.approx([2.72] * 2), pytest.approx(1))
    assert dg.load_agent("p.zip").start(seed=0).action == "listen"
    with Image.open("p.png") as picture:
        assert picture.width > picture.height
    assert "2.3098000" in run("solve tiger.pomdp tiger.pomdp --horizon 3 --discount 0.95 --method ab-hsvi")
    assert "stopped at its time limit" in run("solve tiger.pomdp --horizon 30 --deterministic --time-limit 0.05")
    printed = run("solve tiger.pomdp --horizon 200 --plot big.png --save big.zip", code=2)
    assert "215.45632" in printed and "too many to draw" in printed and "Saved" in printed


def test_train_then_rollout_then_compare_the_saved_agent(run):
    trained = run("train --env Tiger-v0 --set horizon=3 --agent ppo --setting lanes=8 --steps 256 --out a.zip --json")
    assert trained["score"] < trained["reference"] == pytest.approx(2.72)
    assert len(run("rollout --agent a.zip --out a.gif --episodes 2 --reset start=1 --json")["returns"]) == 2
    assert "Wrote b.mp4" in run("rollout --env decisiongym/Bird-v0 --agent bayes --out b.mp4")
    compared = run("compare --env decisiongym/Tiger-v0 --set horizon=3 --agents a.zip random --seeds 1 --json")
    assert compared["rows"][0]["score"] == trained["score"]
    assert run("report runs/tiger-v0 --json") == compared
    assert "Optimum: 2.720" in run("report runs/tiger-v0")


def test_list_shows_everything_with_its_options(run):
    listed = run("list --json")
    assert [env["name"] for env in listed["environments"]] == dg.list_environments()
    assert [agent["name"] for agent in listed["agents"]] == dg.list_agents()
    assert all(option["doc"] for items in listed.values() for item in items for option in item["options"])
    assert all(word in run("list") for word in ("rock_seed=0", "robust-ppo", "adversary", "tour"))
    assert "How many of the rocks are good" in run("list rocksample-v0")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve absent.pomdp --horizon 2", "absent.pomdp: no such file"),
        ("solve tiger.pomdp --horizon 0", "horizon"),
        ("solve tiger.pomdp --horizon 2 --initial-states tiger", "tiger-left, tiger-right"),
        ("solve tiger.pomdp --horizon 2 --plot p.txt", ".pdf, .svg or .png"),
        ("solve tiger.pomdp --horizon 2 --save tiger.pomdp/p.zip", "cannot write"),
        ("solve tiger.pomdp --horizon 2 --memory-limit 0", "--memory-limit"),
        ("compare --env Tiger-v0", "--agents"),
        ("compare tour --agents random", "either"),
        ("compare tiger.pomdp", "tiger.pomdp"),
        ("compare --env Tiger-v0 --set horizon --agents random", "KEY=VALUE"),
        ("compare --env Tiger-v0 --agents random --seeds 0", "seeds"),
        ("compare --env Tiger-v0 --agents random --workers 0", "workers"),
        ("compare --env Tiger-v0 --agents random --force ppo", "unknown label 'ppo'"),
        ("compare --env Tiger-v0 --agents random --out tiger.pomdp", "cannot write"),
        ("report .", "holds no comparison"),
        ("train --env Tiger-v0 --agent ppo --steps -1", "--steps"),
        ("train --env Tiger-v0 --agent random --seed -1", "seed"),
        ("rollout --out a.gif", "--env"),
        ("rollout --agent tiger.pomdp --out a.gif", "not an archive"),
        ("arms mixtur", "Did you mean 'mixture'"),
        ("arms mixture --reward Y1", "VARIABLE=STATE"),
        ("arms mixture --reward Y1=yes", "Valid: 0, 1"),
        ("arms mixture --manipulable Q", "Valid: Z, A, B, Y1, Y2"),
        ("arms tiger.pomdp", "tiger.pomdp, line 1"),
        ("list nothing", "unknown name"),
    ],
)
def test_bad_input_exits_2_with_one_short_message(run, line, cause):
    printed = run(line, code=2)
    assert printed.startswith("decisiongym: error: ") and printed.count("\n") == 1
    assert cause in printed


def test_help_lists_the_registered_commands_and_loads_no_slow_library():
    script = """
import sys
from decisiongym.cli.main import main
try:
    main(["--help"])
except SystemExit:
    print(sorted({"torch", "numba", "pygame", "matplotlib", "scipy", "jinja2"} & sys.modules.keys()))
"""
    lines = python("-c", script).stdout.splitlines()
    assert lines[-1] == "[]"
    first_words = {line.split()[0] for line in lines if line.strip()}
    assert {"compare", "report", "train", "rollout", "play", "list", *registry.commands} <= first_words


def test_values_are_json_or_else_text():
    pairs = [
        "a=[2,10]",
        "b=models/x=1.pomdp",
        "c=1_000",
        "d=['x', 'y']",
        "e=[x,2]",
        "f=None",
        "Rock-Seed=0.5",
        "g=True",
    ]
    expected = {"a": [2, 10], "b": "models/x=1.pomdp", "c": 1000, "d": ["x", "y"], "e": ["x", 2], "f": None}
    assert parse_assignments(pairs) == expected | {"rock_seed": 0.5, "g": True}


def test_a_second_run_compiles_nothing(run, tmp_path):
    """Not in this process's workers either: every compiled kernel would add or replace a file in the cache."""
    script = """
import sys
from numba.core import event
from decisiongym.cli.main import main
with event.install_recorder("numba:compile") as recorder:
    for line in ("solve tiger.pomdp --horizon 3", "rollout --env Bird-v0 --agent qmdp --out a.gif",
                 f"compare --env Bird-v0 --agents qmdp bayes --seeds 1 --workers 1 --out {sys.argv[1]}"):
        assert main(line.split()) == 0
print(bool(recorder.buffer))
"""
    cache = tmp_path / "cache"
    assert python("-c", script, "first", NUMBA_CACHE_DIR=cache).stdout.split()[-1] == "True"
    files = {path: path.stat().st_ino for path in cache.rglob("*.kernel")}
    assert python("-c", script, "second", NUMBA_CACHE_DIR=cache).stdout.split()[-1] == "False"
    assert {path: path.stat().st_ino for path in cache.rglob("*.kernel")} == files


@needs_data
def test_the_maze_comparison(run):
    model = shlex.quote(f"model={POMDP / '4x3.95.POMDP'}")
    agents = "random qmdp bayes column-generation robust-ppo"
    options = f"--set {model} --set initial_states=[2,10] --set horizon=12"
    result = run(f"compare --env decisiongym/MEPOMDP-v0 {options} --agents {agents} --seeds 1 --steps 200000 --json")
    score = {row["agent"]: row["score"] for row in result["rows"]}
    optimum = result["rows"][0]["reference"]
    assert score["column-generation"] == pytest.approx(optimum) == pytest.approx(0.5285, abs=1e-4)
    assert score["bayes"] == pytest.approx(0.32, abs=0.01)
    assert max(score.values()) < optimum + 0.02
    assert score["robust-ppo"] - score["random"] > 0.8 * (optimum - score["random"])


def test_arms_prints_the_sets_the_means_and_the_frontier(run):
    found = run("arms mixture --plot arms.pdf --json")
    assert (found["sets"], found["frontier"], found["arms"][2]) == ([["A", "B"]], [0, 1], {"A": 1, "B": 0})
    assert (found["means"][2], found["gaps"]) == (pytest.approx([0.4, 0.4]), pytest.approx([0, 0, 0.1, 0.3]))
    assert "do(A=0, B=0)" in run("arms mixture")
    assert "1.700000" in run('arms mixture --reward \'Y1={"0": -1, "1": 2}\' Y2=0,1')


@needs_data
def test_one_comparison_of_agents_and_families_on_sachs(run, write, tmp_path):
    options = "--reward Akt=LOW --reward Erk=HIGH --manipulable PKC Raf Mek"
    assert len(run(f"arms {shlex.quote(str(CAUSAL / 'sachs.bif'))} {options} --json")["arms"]) == 21
    write((CAUSAL / "sachs.bif").read_bytes(), "sachs.bif")
    write((ROOT / "scripts" / "sachs.toml").read_text(), "sachs.toml")
    score = {row["agent"]: row["score"] for row in run("compare sachs.toml --seeds 1 --json")["rows"]}
    assert 0 > score["hull-thompson on ppomis"] > score["hull-thompson on all"] > score["random"]
    figures = {path.name for path in (tmp_path / "runs" / "sachs" / "figures").iterdir()}
    assert figures == {"sachs-graph.pdf", "sachs-hull.pdf", "sachs-regret.pdf"}
