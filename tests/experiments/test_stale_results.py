"""After any change, a folder that is used again gives what a fresh one does, and only what changed is redone."""

import importlib
import shutil
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import decisiongym as dg
from decisiongym.experiments.execution.inputs.survey import Surveyor
from decisiongym.experiments.execution.store import Store
from tests.executors import InProcess

pytestmark = pytest.mark.usefixtures("without_report")

AGENT = """
import importlib, pathlib
import numpy as np
import decisiongym as dg

def number_in(path):
    return int(pathlib.Path(path).read_text())

class Mine(dg.Agent):
    resumable = True
    action = 0

    def __init__(self, task, seed=0, source=None, log=None, fallback="fallback.txt"):
        super().__init__(task, seed)
        self.source, self.log, self.fallback = source, log, fallback

    def learn(self, steps=None, callback=None):
        if not self.action:
            self.action = {}
        if self.log:
            with open(self.log, "a") as file:
                file.write("learned")
        callback(1)
        assert not pathlib.Path("crash").exists()

    def parameters(self):
        return dict(action=self.action)

    def set_parameters(self, parameters):
        self.action = parameters["action"]

    def act(self, observation, memory, episode_start, deterministic):
        return np.full(len(observation), self.action)
"""
FIXED = """
import numpy as np
import decisiongym as dg
from lab_values import VALUE

class Fixed(dg.Agent):
    def act(self, observation, memory, episode_start, deterministic):
        return np.full(len(observation), VALUE)
"""
MAZE = """
import pathlib
import gymnasium
from lab_values import VALUE

class Maze(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, prize=None):
        self.prize = VALUE if prize is None else int(pathlib.Path(prize["file"]).read_text())

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.prize, True, False, {}

gymnasium.register("LabMaze-v0", "lab_maze:Maze")
"""
TASK = """
from tests.toy_tasks import Walk
from decisiongym import authoring as kit
from lab_values import VALUE

class Own(Walk):
    def reference(self):
        return kit.Reference(VALUE, "bound", "It is given.")
"""
TIGER = {"id": "Tiger-v0", "options": {"horizon": 2}}
NEVER = {"name": "coin", "probability": 0}
LAZY_IMPORT = "importlib.import_module('lab_' + 'values').VALUE"


def bit_game(partners):
    return {"id": "BitGame-v0", "options": {"partners": partners, "horizon": 4}, "agents": [NEVER]}


def mine(**settings):
    return TIGER | {"agents": [{"name": "lab_agent.py:Mine", **settings}]}


@pytest.fixture
def compare(tmp_path, monkeypatch, write):
    """Compares as a new process in the scratch folder would. It returns the rows, and how many jobs ran."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in {"fixed": FIXED, "maze": MAZE, "task": TASK, "values": "VALUE = 0"}.items():
        write(text, f"lab_{name}.py")

    def forget_modules():
        gymnasium.registry.pop("LabMaze-v0", None)
        for name in [name for name in sys.modules if name.startswith("lab_")]:
            del sys.modules[name]
        importlib.invalidate_caches()

    def compare(env, out="out", **arguments):
        forget_modules()
        executor = InProcess()
        monkeypatch.setattr("decisiongym.experiments.execution.execute.LocalWorkers", lambda workers: executor)
        experiment = {"seeds": 1, "env": env | {"evaluation": {"episodes": 4}}}
        return dg.compare(experiment, out, progress=False, **arguments)["rows"], executor.jobs

    yield compare
    forget_modules()


@pytest.mark.parametrize(
    ("env", "action", "file", "redone"),
    [
        pytest.param(TIGER | {"agents": ["lab_fixed:Fixed", "random"]}, 0, "lab_values.py", 1, id="agent's import"),
        pytest.param(mine(), LAZY_IMPORT, "lab_values.py", 1, id="import while it learns"),
        pytest.param({"id": "lab_task.py:Own", "agents": ["random"]}, 0, "lab_values.py", 2, id="task"),
        pytest.param({"id": "lab_maze:LabMaze-v0", "agents": ["random"]}, 0, "lab_values.py", 2, id="Gymnasium"),
        pytest.param(bit_game({"test": ["lab_fixed.py:Fixed"]}), 0, "lab_values.py", 2, id="partner"),
        pytest.param(bit_game({"name": "lab_agent:Mine", "steps": 1}), LAZY_IMPORT, "lab_values.py", 3, id="trained"),
        pytest.param(TIGER | {"agents": ["fixed.zip"]}, 0, "lab_values.py", 1, id="saved agent's class"),
        pytest.param(mine(source=[{"a": "w.txt"}]), "number_in(self.source[0]['a'])", "w.txt", 1, id="nested"),
        pytest.param(mine(source="data"), "number_in(self.source + '/a/w')", "data/a/w", 1, id="folder"),
        pytest.param(mine(source="."), "number_in(self.source + '/w')", "w", 1, id="folder of everything"),
        pytest.param(mine(source="w"), "number_in(self.source + '.zip')", "w.zip", 1, id="without .zip"),
        pytest.param(mine(), "number_in(self.fallback)", "fallback.txt", 1, id="default"),
        pytest.param(
            {"id": "lab_maze:LabMaze-v0", "options": {"prize": {"file": "w.txt"}}, "agents": ["random"]},
            *(0, "w.txt", 2),
            id="option",
        ),
    ],
)
def test_an_edit_redoes_what_depends_on_it_and_undoing_it_redoes_nothing(compare, write, env, action, file, redone):
    def edit(value):
        write(f"VALUE = {value}" if file.endswith(".py") else str(value), file)

    write(AGENT.format(action), "lab_agent.py")
    dg.make_agent("lab_fixed:Fixed", "Tiger-v0").save("fixed.zip")
    edit(0)
    before, _ = compare(env)
    write("UNUSED = 1", "lab_unused.py")
    assert compare(env) == (before, 0)
    edit(1)
    after, _ = compare(env, "fresh")
    assert after != before
    assert compare(env) == (after, redone)
    edit(0)
    assert compare(env) == (before, 0)


def test_a_log_and_a_chance_name_are_no_inputs_but_a_file_that_appears_is(compare, write):
    write(AGENT.format(0), "lab_agent.py")
    write("draft", "paper/main.tex")
    env = mine(source=["paper", "later.txt"], log="log.txt")
    compare(env)
    write("final", "paper/main.tex")
    write("more", "log.txt")
    assert compare(env)[1] == 0
    write("", "later.txt")
    assert compare(env)[1] == 1


def test_an_edit_while_the_job_runs_counts_as_a_change(compare, write):
    write(AGENT.format(f"[{LAZY_IMPORT}, pathlib.Path('lab_values.py').write_text('VALUE = 1')][0]"), "lab_agent.py")
    before, _ = compare(mine())
    after, redone = compare(mine())
    assert after != before and redone == 1


def test_a_copied_study_keeps_its_results_and_follows_its_own_files(compare, write, tmp_path, monkeypatch):
    env = TIGER | {"agents": ["lab_fixed.py:Fixed"]}
    before, _ = compare(env)
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-copy")))
    sys.path.remove(str(tmp_path))
    assert compare(env) == (before, 0)
    Path("lab_values.py").write_text("VALUE = 1")
    assert compare(env)[0] != before


def test_a_checkpoint_is_dropped_when_a_module_that_it_learned_from_changes(compare, write):
    write(AGENT.format(LAZY_IMPORT), "lab_agent.py")
    write("VALUE = 1", "lab_values.py")
    for value, resumed_from in ((1, 1), (2, 0)):
        crash = write("", "crash")
        assert compare(mine(), "out", force="lab_agent.py:Mine", checkpoint_every=0)[0] == []
        crash.unlink()
        write(f"VALUE = {value}", "lab_values.py")
        compare(mine())
        store = Store("out")
        (agent,) = store.read_manifest()["envs"][0]["agents"]
        assert store.read(agent["runs"][0])["resumed_from"] == resumed_from
        assert dg.load_agent(f"out/{agent['folder']}/seed-0.zip").action == value


def test_forcing_a_partner_redoes_what_stands_on_it_and_losing_its_file_does_not(compare, write, monkeypatch):
    write(AGENT.format("int(importlib.import_module('os').environ['LAB_ACTION'])"), "lab_agent.py")
    env = bit_game({"name": "lab_agent:Mine", "label": "mate", "steps": 1})
    monkeypatch.setenv("LAB_ACTION", "0")
    before, _ = compare(env)
    assert compare(env, force="mate") == (before, 3)
    next(Path("out/results").glob("*partner*")).unlink()
    assert compare(env) == (before, 1)
    next(Path("out/results").glob("*partner*")).unlink()
    monkeypatch.setenv("LAB_ACTION", "1")
    after, redone = compare(env)
    assert after != before and redone == 3


def test_a_result_with_no_record_of_its_inputs_counts_only_if_its_job_has_none(compare):
    env = TIGER | {"agents": ["random", "lab_fixed:Fixed"]}
    before, _ = compare(env)
    store = Store("out")
    for file in list(Path("out/results").iterdir()):
        store.write(file.stem, {key: value for key, value in store.read(file.stem).items() if key != "depends_on"})
    assert compare(env) == (before, 1)


def always(action):
    class Always(dg.Agent):
        def act(self, observation, memory, episode_start, deterministic):
            return np.full(len(observation), action)

    return Always


def test_two_classes_of_one_name_and_one_source_are_two_jobs(compare):
    agents = [{"name": always(action), "label": str(action)} for action in (0, 1)]
    (listening, opening), jobs = compare(TIGER | {"agents": agents})
    assert jobs == 3 and opening["score"] != listening["score"] == -2
    assert compare(TIGER | {"agents": [always(0)]})[1] == 0


SCRIPT = """
import dataclasses, functools, numpy as np
TABLE = {"rates": np.array([1.0, 2.0])}

@functools.cache
def helper(scale=3):
    return TABLE["rates"] * scale

@dataclasses.dataclass
class Base:
    size: int = 4

class Own(Base):
    names = {"a", "b"}

    @property
    def value(self):
        return [helper() + 5 for name in self.names if name in {"a", "c"}]
"""


@pytest.mark.parametrize("edit", ["2.0", "scale=3", "int = 4", "+ 5", '"b"', '"c"'])
def test_a_scripts_class_is_known_by_all_that_it_reaches_and_not_by_its_place(edit):
    def code_of(script):
        scope = {"__name__": "__main__"}
        exec(script, scope)
        return Surveyor().survey([scope["Own"]]).code

    assert code_of(SCRIPT) == code_of(f"# A comment.\nUNUSED = 7\n{SCRIPT}")
    assert code_of(SCRIPT) != code_of(SCRIPT.replace(edit, edit[:-1] + ('x"' if edit.endswith('"') else "9")))
