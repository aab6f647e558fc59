"""A comparison keeps its trained agents, crosses them with each other, and says what a score does not show."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import decisiongym as dg
from decisiongym import authoring as kit
from decisiongym.cli.main import main
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.file_names import folder_names
from tests.executors import InProcess
from tests.toy_tasks import Walk

pytestmark = pytest.mark.usefixtures("without_report")


class Forgetful(dg.Agent):
    """Learns to play the parity of its budget, and saves nothing of that."""

    action = 0

    def learn(self, steps=None, callback=None):
        self.action = steps % 2
        callback(steps)

    def act(self, observation, memory, episode_start, deterministic):
        return np.full(len(observation), self.action)


class Parity(Forgetful):
    def parameters(self):
        return {"action": self.action}

    def set_parameters(self, parameters):
        self.action = parameters["action"]


class Unsavable(Parity):
    def save(self, path):
        raise OSError("no room")


class Broken(Parity):
    def learn(self, steps=None, callback=None):
        raise RuntimeError("no luck")


def entry(label, steps=1, kind=Parity):
    return {"name": kind, "label": label, "steps": steps}


def compare(out, *agents, seeds=(4,), env=None, **arguments):
    """Return the number of jobs that ran, and the environment's manifest."""
    executor = InProcess()
    tiger = {"name": "Tiger", "id": "Tiger-v0", "evaluation": {"episodes": 20}, "agents": agents}
    dg.compare({"seeds": seeds, "env": tiger | (env or {})}, out, executor, progress=False, **arguments)
    return executor.jobs, Store(out).read_manifest()["envs"][0]


def runs(out, manifest):
    return [Store(out).read(name) for agent in manifest["agents"] for name in agent["runs"]]


def saved_actions(out):
    files = out.glob("agents/*/*/*")
    return {file.relative_to(out / "agents").as_posix(): dg.load_agent(file).action for file in files}


def test_each_trained_agent_is_saved_and_scores_as_its_run_did(tmp_path):
    _, manifest = compare(tmp_path, entry("odd"), entry("../even", 2), "random", seeds=[4, 7])
    assert saved_actions(tmp_path) == {
        f"Tiger/{label}/seed-{seed}.zip": action for label, action in (("odd", 1), ("even", 0)) for seed in (4, 7)
    }
    agent = dg.load_agent(tmp_path / "agents/Tiger/odd/seed-7.zip")
    assert dg.evaluate(agent, "Tiger-v0", 7, 20)["score"] == runs(tmp_path, manifest)[1]["metrics"]["score"]


def test_the_agents_folder_follows_the_results_and_training_is_repeated_only_for_a_lost_agent(tmp_path):
    file = "Tiger/a/seed-4.zip"
    assert compare(tmp_path, entry("a"), save_agents=False)[0] == 2
    assert not (tmp_path / "agents").exists() and not (tmp_path / "attachments").exists()
    assert compare(tmp_path, entry("a"), seeds=[4, 5])[0] == 2
    (tmp_path / "agents" / file).unlink()
    assert compare(tmp_path, entry("a"))[0] == 0 and saved_actions(tmp_path) == {file: 1}
    assert compare(tmp_path, entry("a"), save_agents=False)[0] == 0 and saved_actions(tmp_path) == {file: 1}
    assert compare(tmp_path, entry("a", 2), save_agents=False)[0] == 1 and saved_actions(tmp_path) == {}
    assert compare(tmp_path, entry("a"), entry("twin"))[0] == 0
    assert saved_actions(tmp_path) == {file: 1, "Tiger/twin/seed-4.zip": 1}
    (tmp_path / "agents" / file).write_bytes(b"damaged")
    shutil.rmtree(tmp_path / "attachments")
    assert compare(tmp_path, entry("a"))[0] == 1 and saved_actions(tmp_path)[file] == 1


@settings(derandomize=True, deadline=None, max_examples=50, database=None)
@given(st.lists(st.text("aA./\\ :λ", max_size=3) | st.sampled_from(["nul", "a" * 300, "a" * 301]), unique=True))
def test_any_labels_get_folders_of_their_own(labels):
    folders = list(folder_names(labels).values())
    assert len({folder.lower() for folder in folders}) == len(labels)
    for folder in folders:
        assert 0 < len(folder) <= 60 and folder == folder.strip(". ") != "nul" and not set(folder) & set("/\\:")


def test_cross_play_has_the_agents_that_their_files_give_back(tmp_path):
    agents = [entry("one"), entry("zero", 2), entry("forgetful", kind=Forgetful), entry("unsavable", kind=Unsavable)]
    env = {"id": "BitGame-v0", "options": {"num_controlled": 1, "horizon": 5}}
    _, manifest = compare(tmp_path, *agents, entry("broken", kind=Broken), "random", env=env, save_agents=False)
    result = Store(tmp_path).read(manifest["cross_play"])
    # The prize of 3 is paid at each step where exactly one of the three seats picks 1.
    assert (result["labels"], result["returns"]) == (["one", "zero"], [[0, 15], [0, 0]])
    assert result["left_out"] == ["forgetful", "unsavable", "broken"]
    assert runs(tmp_path, manifest)[3]["warnings"] == ["The agent could not be saved (OSError: no room)."]
    assert not (tmp_path / "agents").exists()


def test_scores_only_leaves_out_curves_animations_and_cross_play(tmp_path):
    def outputs(scores_only):
        env = {"id": "BitGame-v0", "options": {"horizon": 2}, "evaluation": {"episodes": 20}}
        tables = {"seeds": 1, "scores_only": scores_only, "env": env | {"agents": [entry("one"), entry("zero", 2)]}}
        dg.compare(tables, tmp_path, InProcess(), progress=False)
        (manifest,) = Store(tmp_path).read_manifest()["envs"]
        run, _ = runs(tmp_path, manifest)
        return run["metrics"], [bool(run["curve"]), "animation" in run, "cross_play" in manifest]

    metrics, extras = outputs(False)
    assert all(extras)
    assert outputs(True) == (metrics, [False, False, False])


def test_a_run_warns_of_what_its_agent_learned_on_or_was_saved_for(tmp_path):
    def warnings(agent, **env):
        return runs(tmp_path, compare(tmp_path, agent, env=env)[1])[0]["warnings"]

    file = tmp_path / "saved.zip"
    on_test = ["The agent learned on the test split, so its score is not a held-out one."]
    assert warnings(entry("a")) == warnings("random", options={"split": "test"}) == []
    assert warnings(entry("a"), options={"split": "test"}) == on_test
    assert "also scored with: coin." in warnings(entry("a"), id="BitGame-v0", options={"partners": "coin"})[0]
    Parity(dg.make_task("Tiger-v0", horizon=3, split="test")).save(file)
    assert warnings(file, options={"horizon": 3}) == on_test
    assert warnings(file, options={"horizon": 4})[0] == "The agent was saved for other options: horizon = 3, not 4."
    assert "another task, decisiongym/Tiger-v0" in warnings(file, id="Bird-v0", options={"horizon": 3})[0]


class Judged(Walk):
    setting = "judged by split"


class BySplit(kit.Evaluation):
    def score(self, runner, seed, episodes):
        unusable = {1: np.nan, 2: np.inf, 3: -np.inf}
        return {"score": unusable.get(seed, len(self.task.options.split))}


def test_curves_are_on_the_validation_split_and_a_score_that_is_not_finite_is_a_failure(tmp_path, monkeypatch):
    monkeypatch.setitem(dg.core.registry.evaluations, Judged.setting, f"{__name__}:BySplit")
    _, manifest = compare(tmp_path, entry("a", 2), seeds=4, env={"id": f"{__name__}:Judged"})
    finished, *failed = runs(tmp_path, manifest)
    assert (finished["curve"], finished["metrics"]["score"]) == ([[2, len("validation")]], len("test"))
    assert [run["error"].split()[4] for run in failed] == ["nan,", "inf,", "-inf,"]


def test_train_warns_of_the_test_split_and_fails_on_a_score_that_is_not_finite(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(dg.core.registry.evaluations, Judged.setting, f"{__name__}:BySplit")
    command = f"train --env {__name__}:Judged --set split=test --agent {__name__}:Parity --steps 1 --seed 1"
    assert main([*command.split(), "--out", str(tmp_path / "agent.zip")]) == 1
    shown = capsys.readouterr().out
    assert "learned on the test split" in shown and "the run has failed" in shown


def test_each_run_gets_its_own_tasks_reference_and_a_new_reference_trains_nothing(tmp_path):
    env = {"id": "BitGame-v0", "per_seed": "horizon"}
    _, manifest = compare(tmp_path, "coin", seeds=[9, 27], env=env)
    assert compare(tmp_path, "coin", seeds=[9, 27], env=env, force="reference")[0] == 2
    short, long = map(Store(tmp_path).read, manifest["references_by_seed"])
    assert [short["reference"]["value"], long["reference"]["value"]] == pytest.approx([9 * 5 / 3, 27 * 5 / 3])
    assert short["random"] < 20 < long["random"]
