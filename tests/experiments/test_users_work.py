import json
from typing import ClassVar

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.core import errors, registry
from tests.executors import InProcess
from tests.processes import python
from tests.public_data import ROOT


def scores(result):
    assert not result["failed"]
    return {row["agent"]: row["score"] for row in result["rows"]}


def test_any_gymnasium_id_is_compared_with_sb3_agents(tmp_path):
    agents = ["random", {"name": "ppo", "steps": 8000, "n_epochs": 4}, {"name": "dqn", "steps": 200}]
    env = {
        "id": "CartPole-v1",
        "options": {"max_episode_steps": 60},
        "agents": agents,
        "evaluation": {"episodes": 20},
    }
    found = scores(dg.compare({"seeds": 1, "env": env}, tmp_path, InProcess()))
    assert 15 < found["random"] < 30 and 45 < found["ppo"] <= 60
    assert "image/gif" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_installed_package_offers_agents_by_entry_point(write, tmp_path, monkeypatch, request):
    write(
        "from decisiongym.agents.common.random_agent import RandomAgent\nclass Dice(RandomAgent): pass\n", "lab_dice.py"
    )
    write("Metadata-Version: 2.1\nName: lab\nVersion: 1\n", "lab-1.dist-info/METADATA")
    write("[decisiongym.agents]\ndice = lab_dice:Dice\nrandom = lab_dice:Dice\n", "lab-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    registry.installed_agents.cache_clear()
    request.addfinalizer(registry.installed_agents.cache_clear)
    assert "dice" in dg.list_agents("Tiger-v0") and type(dg.make_agent("random", "Tiger-v0")).__name__ == "RandomAgent"
    found = scores(
        dg.compare({"seeds": 1, "env": {"id": "Tiger-v0", "agents": ["dice", "random"]}}, tmp_path, InProcess())
    )
    assert found["dice"] == found["random"]


def test_the_guides_task_is_short_conforms_and_competes(tmp_path):
    script = ROOT / "scripts" / "custom_task.py"
    assert len(script.read_text().splitlines()) <= 100
    lines = python(script, cwd=tmp_path).stdout.splitlines()
    found = {line.split()[0]: float(line.split()[1]) for line in lines[-2:]}
    assert sum(line.endswith("passed") for line in lines) >= 18 and found["ippo-naht"] > found["random"] + 3


class Biased(dg.Agent):
    """Picks 1 with a set chance, and notes where it was asked to play."""

    built: ClassVar[list] = []

    def __init__(self, task, seed, chance=0.5, colour="red"):
        super().__init__(task, seed)
        self.chance = chance
        self.built.append(seed)

    def learn(self, steps=100, callback=None):
        callback(steps)

    def act(self, observation, memory, episode_start, deterministic):
        return (np.random.random(len(observation)) < self.chance).astype(int)


def test_tuning_uses_the_validation_split_and_its_own_seeds_and_the_report_shows_its_budget(tmp_path):
    pytest.importorskip("optuna", reason="no tune extra")
    # Beside the validation partner only 1 ever pays, and beside the test partner only 0.
    pools = {"validation": {"name": "coin", "probability": 0}, "test": {"name": "coin", "probability": 1}}
    search = {"chance": {"low": 0.0, "high": 1.0}, "colour": ["red", "blue"]}
    agents = [{"name": Biased, "search": search, "trials": 12}, "random"]
    env = {"id": "BitGame-v0", "options": {"partners": pools, "num_controlled": 1}, "agents": agents}
    executor = InProcess()
    experiment = {"seeds": 3, "env": env | {"evaluation": {"episodes": 40}}}
    scores(dg.compare(experiment, tmp_path, executor))
    (tuning,) = (json.loads(path.read_text())["result"] for path in tmp_path.glob("results/*tuning*"))
    best = tuning["trials"][0]
    assert best["settings"]["chance"] > 0.8 and best["score"] == pytest.approx(75 * best["settings"]["chance"], abs=3)
    assert len(Biased.built) == len(set(Biased.built)) == 12 + 3
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Biased, 12 trials and 1,200 steps. No other was." in page and str(best["settings"]["chance"]) in page
    dg.compare(experiment, tmp_path, executor)
    assert executor.jobs == 1 + 1 + 6


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"search": {"learning_rat": [1]}}, "Did you mean 'learning_rate'"),
        ({"search": {"gamma": {"low": 0.5, "high": 2}}}, "gamma = 2"),
        ({"search": {"gamma": {"low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"search": {"gamma": 0.5}}, "list of choices"),
        ({"search": {"gamma": [0.5]}, "gamma": 0.9}, "both given and searched"),
        ({"search": {"gamma": [0.5]}, "trials": 0}, "trials = 0"),
    ],
)
def test_a_wrong_search_is_refused_before_any_run(entry, cause, tmp_path):
    pytest.importorskip("optuna", reason="no tune extra")
    with pytest.raises(dg.InputError, match=cause):
        dg.compare({"env": {"id": "Tiger-v0", "agents": [{"name": "ppo", **entry}]}}, tmp_path)


def test_each_seed_may_have_its_own_task_and_the_reference_is_their_mean(tmp_path):
    env = {"id": "BitGame-v0", "per_seed": "horizon", "agents": ["coin"]}
    (row,) = dg.compare({"seeds": [9, 27], "env": env}, tmp_path, InProcess())["rows"]
    assert (row["reference"], row["score"]) == pytest.approx((18 * 5 / 3, 18 * 4 / 3), abs=0.5)


def test_an_optional_experiment_says_what_it_left_out_and_roles_pool_unlike_agents(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "find_spec", lambda name: None)
    envs = [
        {
            "id": "StageGraph-v0",
            "agents": ["shortest-path", "grpo"],
            "roles": {"best": "shortest-path", "paper": "grpo"},
        },
        {"id": "Tiger-v0", "agents": ["column-generation"], "roles": {"best": "column-generation"}},
    ]
    with pytest.raises(dg.InputError, match="needs the 'train' extra"):
        dg.compare({"env": envs}, tmp_path)
    result = dg.compare({"seeds": 2, "optional": True, "env": envs}, tmp_path, InProcess())
    assert result["left_out"] == [{"env": "decisiongym/StageGraph-v0", "agent": "grpo", "extra": "train"}]
    tables = (tmp_path / "table.tex").read_text()
    assert "lack of the 'train' extra: grpo" in tables and "best (uses the model) & $1.000$" in tables


REGISTERING_SCRIPT = """
import sys

import numpy as np

import decisiongym as dg
from decisiongym import authoring as kit
from tests.toy_tasks import Walk


class OwnWalk(Walk):
    setting = "own walk"


class Still(dg.Agent):
    resumable = True
    default_steps = 100

    def learn(self, steps=None, callback=None):
        callback(50)
        callback(100)
        self.note = "learned with torch" if "torch" in sys.modules else "learned without torch"

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)


class TorchWatch(kit.Evaluation):
    def score(self, runner, seed, episodes):
        return {"score": 7.0 + ("torch" in sys.modules)}


kit.register_agent("still", Still)
kit.register_evaluation("own walk", TorchWatch)
experiment = {"seeds": 2, "env": {"id": "__main__:OwnWalk", "agents": ["still", "random"]}}
result = dg.compare(experiment, "out", workers=1, checkpoint_every=0)
assert not result["failed"], result["failed"]
print([row["score"] for row in result["rows"]], "torch" in sys.modules)
"""


def test_a_scripts_registrations_reach_the_workers_and_neither_they_nor_the_report_load_torch(write, tmp_path):
    assert python(write(REGISTERING_SCRIPT, "study.py"), cwd=tmp_path).stdout.strip() == "[7.0, 7.0] False"
    assert "still learned without torch." in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


class Noting(dg.Agent):
    """Each run leaves the next of these notes."""

    notes = iter(["ran on the GPU", "ran on the CPU", "ran on the GPU"])

    def learn(self, steps=None, callback=None):
        self.note = next(self.notes)

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)


def test_notes_that_differ_between_seeds_are_all_shown(tmp_path):
    env = {"id": "Tiger-v0", "options": {"horizon": 2}, "agents": [Noting], "evaluation": {"episodes": 2}}
    dg.compare({"seeds": 3, "env": env}, tmp_path, InProcess())
    notes = "Noting ran on the GPU (seeds 0, 2). Noting ran on the CPU (seed 1)."
    assert notes in (tmp_path / "table.tex").read_text(encoding="utf-8")
