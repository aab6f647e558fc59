"""The extension points, used through public names as a researcher would use them."""

import json
import re
import runpy
from dataclasses import dataclass

import numpy as np
import pytest

import decisiongym as dg
from decisiongym import authoring as kit
from decisiongym.core import registry
from tests.executors import InProcess
from tests.processes import python
from tests.public_data import ROOT

GUIDE = ROOT / "scripts" / "custom_task.py"
GUIDE_PAGE = (ROOT / "docs" / "your-own-task.md").read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def own_registries(monkeypatch):
    """What a test registers is forgotten afterwards."""
    monkeypatch.setitem(registry.agents, None, dict(registry.agents[None]))
    monkeypatch.setattr(registry, "evaluations", dict(registry.evaluations))


@pytest.fixture(scope="module")
def ring():
    """The guide's task class, without the id that its script registers."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kit, "register_task", lambda env_id, task: None)
        return runpy.run_path(str(GUIDE))["Ring"]


@dataclass(frozen=True)
class DieSettings:
    faces: int = kit.option(2, "How many actions it chooses among.")


class Die(dg.Agent[DieSettings]):
    def act(self, observation, memory, episode_start, deterministic):
        return (kit.uniforms(memory[0], 1)[:, 0] * self.settings.faces).astype(int)


class Approach(dg.Agent):
    """Drives the short way round to the other cart."""

    def act(self, observation, memory, episode_start, deterministic):
        return np.where(observation[:, 1] < 0.5, 2, 0)


def test_a_type_argument_names_the_options_and_the_settings(ring):
    assert ring(cells=6).options.cells == 6
    assert Die("Tiger-v0", faces=3).settings == DieSettings(3)
    with pytest.raises(dg.InputError, match="Did you mean 'cells'"):
        ring(cels=6)
    with pytest.raises(dg.InputError, match="faces = 'many'"):
        Die("Tiger-v0", faces="many")


def test_a_lane_class_gives_the_dtype_that_lane_type_gives():
    class Cart(kit.Lane):
        place: int = kit.stored(np.int16)
        wheels: np.ndarray = kit.stored(np.float64, 4)

    assert Cart.dtype() == kit.lane_type(("place", np.int16), ("wheels", np.float64, (4,)))
    assert Cart.dtype(wheels=(2, 3))["wheels"].shape == (2, 3)


def test_uniforms_draws_from_each_lanes_own_stream():
    agent = Die("Tiger-v0", faces=3)

    def throws(keys):
        memory = agent.initial_state(keys)
        actions = []
        for _ in range(30):
            action, memory = agent.predict(np.zeros(len(keys), int), memory)
            actions.append(action)
        return np.array(actions)

    together = throws([7, 8])
    assert set(together[:, 1]) == {0, 1, 2}
    assert together[:, 1].tolist() == throws([8])[:, 0].tolist() != together[:, 0].tolist()


def test_an_agent_is_given_the_form_that_its_class_names():
    class Peeker(Die):
        observation = "state"

    class Dreamer(Die):
        observation = "dream"

    task = dg.make_task("Bird-v0")
    assert Die(task).observation == task.options.observation != "state"
    assert Peeker(task).observation == "state"
    assert Peeker(task).observation_space == task.forms["state"].space != task.observation_space
    assert dg.evaluate(Peeker(task), task, episodes=20)["score"] == dg.evaluate(Die(task), task, episodes=20)["score"]
    with pytest.raises(dg.InputError, match="Dreamer: unknown observation form 'dream'"):
        Dreamer(task)


@pytest.mark.parametrize("cells", [5, 24])
def test_the_guides_optimum_is_what_the_best_policy_scores(ring, cells):
    task = ring(cells=cells)
    metrics = dg.evaluate(Approach(task), task, episodes=40_000)
    assert metrics["score"] == pytest.approx(task.reference().value, abs=3 * metrics["standard_error"])
    assert metrics["standard_error"] < 0.03
    assert ring(num_controlled=2).reference() is ring(partners=[Approach]).reference() is None


def test_the_guide_shows_its_script_as_it_is():
    assert GUIDE.read_text(encoding="utf-8") in GUIDE_PAGE


def test_the_guides_own_score_is_used_once_it_is_registered(ring):
    names = {"kit": kit, "Ring": ring, "__name__": "__main__"}
    exec(re.findall(r"^```py\n(.*?)^```", GUIDE_PAGE, re.S | re.M)[1], names)
    task = names["MeetingRing"]()
    metrics = dg.evaluate(Approach(task), task)
    assert 0.95 < metrics["score"] <= 1
    assert metrics["mean_steps"] == pytest.approx(-dg.evaluate(Approach(ring()), ring())["score"])


def test_a_tasks_reference_stands_beside_each_score_in_a_report(ring, tmp_path):
    task = ring()
    result = dg.compare({"seeds": 1, "env": {"id": task, "agents": ["random", Approach]}}, tmp_path, InProcess())
    assert not result["failed"]
    assert [(row["reference_kind"], row["reference"]) for row in result["rows"]] == [
        ("optimum", task.reference().value)
    ] * 2
    assert task.reference().how in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_id_whose_class_cannot_be_found_does_not_stop_other_comparisons(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.environments, "lab/Gone-v0", registry.Environment("__main__:Gone", {}))
    assert not dg.compare({"seeds": 1, "env": {"id": "BitGame-v0", "agents": [Die]}}, tmp_path, InProcess())["failed"]


def test_a_registered_agent_is_made_saved_and_seated_by_name(tmp_path):
    class Loaded(Die):
        pass

    kit.register_agent("Loaded-Die", Loaded)
    kit.register_agent("loaded-die", Loaded)
    assert dg.list_agents("BitGame-v0").count("loaded-die") == 1
    dg.make_agent("loaded-die", "BitGame-v0", faces=1).save(tmp_path / "agent.zip")
    agent = dg.load_agent(tmp_path / "agent.zip")
    assert (type(agent), agent.settings.faces) == (Loaded, 1)
    beside_zeros = dg.make_task("BitGame-v0", partners={"name": "loaded-die", "faces": 1})
    assert dg.evaluate(agent, beside_zeros, episodes=5)["score"] == 0


@pytest.mark.parametrize(
    ("name", "agent", "cause"),
    [
        ("ppo", Approach, "'ppo' is taken"),
        ("QMDP", Approach, "'qmdp' is taken"),
        ("default", Approach, "'default' is taken"),
        ("die", Approach, "'die' is taken"),
        ("dice", Die, "registered as 'die' already"),
        ("my_lab:Approach", Approach, "letters, digits"),
        ("", Approach, "letters, digits"),
        (None, Approach, "letters, digits"),
        ("mine", dict, "not an agent class"),
        ("mine", Die("Tiger-v0"), "not an agent class"),
    ],
)
def test_a_taken_name_or_a_wrong_agent_class_is_refused(name, agent, cause):
    kit.register_agent("die", Die)
    before = dg.list_agents()
    with pytest.raises(dg.InputError, match=cause):
        kit.register_agent(name, agent)
    assert dg.list_agents() == before


def test_a_taken_setting_or_a_wrong_evaluation_class_is_refused():
    class First(kit.Evaluation):
        pass

    class Second(kit.Evaluation):
        pass

    kit.register_evaluation("mine", First)
    kit.register_evaluation("mine", First)
    for setting, evaluation, cause in (
        ("mine", Second, "'mine' is taken"),
        ("kitchen", Second, "'kitchen' is taken"),
        (None, Second, "named by text"),
        ("other", Die, "not an Evaluation class"),
    ):
        with pytest.raises(dg.InputError, match=cause):
            kit.register_evaluation(setting, evaluation)


LAB = """
import numpy as np
from matplotlib.figure import Figure

import decisiongym as dg
from decisiongym import authoring as kit


class {prefix}Task(type(dg.make_task("BitGame-v0"))):
    setting = "{prefix}"

    def default_partners(self):
        return dict.fromkeys(("train", "validation", "test"), ["{prefix}"])

    def reference(self):
        return kit.Reference(1234.5, "bound", "By the {prefix} lemma.")


class {prefix}Score(kit.Evaluation):
    score_name = "{prefix} points"
    columns = {{"answer": "The {prefix} answer"}}

    def score(self, runner, seed, episodes):
        metrics = super().score(runner, seed, episodes)
        answer = getattr(runner.agent, "answer", 0)
        return {{"score": 1000 + metrics["score"] + answer, "answer": answer}}

    @staticmethod
    def plots(reference, agents):
        figure = Figure()
        figure.add_subplot().bar(list(agents), [seeds[0]["answer"] for seeds in agents.values()])
        return {{"answers": figure}}


class {prefix}Agent(dg.Agent):
    learns_without_seed = True  # So one worker saves it, and another loads it.
    answer = 0

    def learn(self, steps=None, callback=None):
        self.answer = 42
        return self

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)

    def parameters(self):
        return {{"answer": self.answer}}

    def set_parameters(self, parameters):
        self.answer = parameters["answer"]
"""
SCRIPT = """
import json
import my_lab

kit.register_task("lab/Module-v0", my_lab.ModuleTask)
kit.register_evaluation("Module", my_lab.ModuleScore)
kit.register_agent("module", my_lab.ModuleAgent)
kit.register_task("lab/Script-v0", ScriptTask)
kit.register_evaluation("Script", ScriptScore)
kit.register_agent("script", ScriptAgent)

for name in ("module", "script"):
    dg.make_agent(name, "Tiger-v0").learn().save(f"{name}.zip")
    assert dg.load_agent(f"{name}.zip").answer == 42
env = {"agents": ["module", "script"], "evaluation": {"episodes": 4}}
envs = [env | {"id": "lab/Module-v0"}, env | {"id": "lab/Script-v0"}]
print(json.dumps(dg.compare({"seeds": 1, "env": envs}, "out", workers=1), default=str))
"""


def test_registrations_reach_worker_processes_from_a_module_and_from_a_script(write, tmp_path):
    write(LAB.format(prefix="Module"), "my_lab.py")
    script = write(LAB.format(prefix="Script") + SCRIPT, "script.py")
    result = json.loads(python(script, cwd=tmp_path).stdout)
    assert not result["failed"]
    assert [(row["agent"], row["score"], row["reference"]) for row in result["rows"]] == [
        ("module", 1042, 1234.5),
        ("script", 1042, 1234.5),
    ] * 2
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    for prefix in ("Module", "Script"):
        assert f"The {prefix} answer" in page
        assert f"By the {prefix} lemma." in page
    assert len(list((tmp_path / "out").rglob("*answers.pdf"))) == 2
    # A module's agent opens where nothing has been registered.
    loading = "import decisiongym as dg; print(dg.load_agent('module.zip').answer)"
    assert python("-c", loading, cwd=tmp_path).stdout == "42\n"


MISSPELT = """
@dataclass(frozen=True)
class Style:
    speed: int = kit.option(1, "")

class Driver(dg.Agent[Style]):
    def pace(self, task: Ring, lane: RingLane) -> None:
        print(self.settings.speed, task.options.cells, lane.place)
        print(self.settings.sped, task.options.cels, lane.plaice)
"""


def test_mypy_catches_a_misspelt_option_setting_and_field_and_nothing_else_in_the_guide(write, tmp_path):
    """Only the modules that declare the generic classes are read, which keeps it quick."""
    config = write(
        """
[mypy]
follow_imports = skip
ignore_missing_imports = True
[mypy-decisiongym,decisiongym.authoring,decisiongym.core.*]
follow_imports = silent
""",
        "mypy.ini",
    )
    program = write(GUIDE.read_text(encoding="utf-8") + MISSPELT, "program.py")
    arguments = ["--config-file", config, "--no-site-packages", "--no-error-summary", program]
    errors = python("-m", "mypy", *arguments, cwd=tmp_path, code=1, MYPYPATH=ROOT).stdout.splitlines()
    assert len(errors) == 3, errors
    for error, name in zip(errors, ("sped", "cels", "plaice"), strict=True):
        assert f'has no attribute "{name}"' in error
