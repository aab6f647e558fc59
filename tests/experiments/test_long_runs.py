import errno
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.core.io import files
from decisiongym.experiments.execution import store
from decisiongym.experiments.execution.jobs import RunJob
from tests.executors import InProcess

STORED = Path(__file__).parent.parent / "stored"
LEARNERS = [
    ("ppo", "Tiger-v0", {"lanes": 8, "steps": 1280}),
    ("dqn", "Tiger-v0", {"lanes": 8, "steps": 640, "learning_starts": 64, "batch_size": 8}),
    ("poam", "BitGame-v0", {"lanes": 4, "steps": 1280}),
    ("grpo", "StageGraph-v0", {"sft_updates": 3, "updates": 8}),
    ("sft", "StageGraph-v0", {"sft_updates": 8}),
    ("bc", "BitGame-v0", {"steps": 4000, "episodes": 4, "batch_size": 100}),
]


class KilledError(Exception):
    pass


def killed_after(most, reported):
    def callback(steps):
        reported.append(steps)
        if steps > most:
            raise KilledError

    return callback


def optimiser_steps(agent):
    first_parameter = next(iter(agent.training_state()["optimiser"].values()))
    return first_parameter["step"]


@pytest.mark.parametrize(("name", "env_id", "settings"), LEARNERS, ids=[case[0] for case in LEARNERS])
def test_a_killed_run_goes_on_from_its_checkpoint(name, env_id, settings, tmp_path):
    path = tmp_path / "run.checkpoint"
    before = []
    after = []
    first = dg.make_agent(name, env_id, **settings)
    second = dg.make_agent(name, env_id, **settings)
    with pytest.raises(KilledError):
        dg.train(first, callback=killed_after(300, before), checkpoint=path, every=0)
    stored = dg.load_agent(path).parameters()["weights"]
    assert all(np.array_equal(array, stored[key]) for key, array in first.parameters()["weights"].items())
    with pytest.raises(dg.InputError, match="a run with another seed"):
        dg.train(dg.make_agent(name, env_id, seed=1, **settings), checkpoint=path)
    dg.train(second, callback=after.append, checkpoint=path)
    assert before[-1] <= after[0] < after[-1] and not path.exists()
    assert second.parameters()["steps"] == after[-1]
    uninterrupted = dg.make_agent(name, env_id, **settings).learn()
    assert optimiser_steps(first) < optimiser_steps(second) == pytest.approx(optimiser_steps(uninterrupted), abs=1)


@dataclass(frozen=True)
class CounterSettings:
    rate: float = 0.5
    layers: tuple[int, ...] = (8, 8)


class Counter(dg.Agent[CounterSettings]):
    """Learns nothing but how far it has come."""

    resumable = True
    done = 0

    def learn(self, steps=None, callback=None):
        for count in range(self.done + 1, (steps or 10) + 1):
            callback(count)

    def resume(self, state, steps):
        self.done = steps

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)


def test_a_refused_checkpoint_gives_its_own_values_with_which_the_run_goes_on(tmp_path, capsys):
    task = dg.make_task("Tiger-v0", horizon=4)
    with pytest.raises(KilledError):
        agent = Counter(task, rate=0.25, layers=(4, 2))
        dg.train(agent, callback=killed_after(5, []), checkpoint=tmp_path / "a.zip.checkpoint", every=0)
    command = ["train", "--env", "Tiger-v0", "--agent", f"{__name__}:Counter", "--out", str(tmp_path / "a.zip")]
    assert main(command) == 2
    message = capsys.readouterr().err
    assert "another setting rate (it has rate=0.25)" in message and "Give the same to go on" in message
    rate, layers, horizon = re.findall(r"\(it has (.*?)\)", message)
    assert main([*command, "--setting", rate, layers, "--set", horizon]) == 0
    assert "Going on from step 6" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("steps", "env_id", "message"),
    [
        (None, "Tiger-v0", "another budget (it has the agent's default). Give the same"),
        (8, "Tiger-v0", "another budget. Give the same"),
        (9, "Bird-v0", "another task (it has decisiongym/Tiger-v0). Give the same"),
    ],
)
def test_a_checkpoint_of_another_budget_or_task_is_refused_and_kept(steps, env_id, message, tmp_path):
    path = tmp_path / "run.checkpoint"
    with pytest.raises(KilledError):
        dg.train(Counter("Tiger-v0"), steps, killed_after(5, []), checkpoint=path, every=0)
    stored = path.read_bytes()
    with pytest.raises(dg.InputError, match=re.escape(f"a run with {message}")):
        dg.train(Counter(env_id), 9, checkpoint=path)
    assert path.read_bytes() == stored


def test_the_stored_checkpoint_of_version_1_resumes(tmp_path):
    path = tmp_path / "run.checkpoint"
    reported = []
    path.write_bytes((STORED / "checkpoint-1.zip").read_bytes())
    stored = dg.load_agent(path)
    agent = dg.make_agent("ippo", stored.task, **vars(stored.settings))
    dg.train(agent, callback=reported.append, checkpoint=path)
    assert (stored.steps, reported[0], agent.steps) == (384, 384, 1280)


@pytest.mark.parametrize(("agent", "logged"), [("ppo", "train/value_loss"), ("ippo-naht", "train/reward_per_step")])
def test_the_train_command_writes_logs_that_tensorboard_reads(agent, logged, tmp_path):
    from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

    line = f"train --env BitGame-v0 --agent {agent} --setting lanes=8 --steps 768 --checkpoint-every 0"
    assert main([*line.split(), "--out", str(tmp_path / "agent.zip"), "--tensorboard", str(tmp_path / "logs")]) == 0
    events = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert events.Tensors("score")[-1].step == events.Tensors(logged)[-1].step == 768
    assert sorted(path.name for path in tmp_path.iterdir()) == ["agent.zip", "logs"]


def test_a_comparison_resumes_a_long_run_and_says_so(tmp_path, monkeypatch):
    agents = [{"name": "ippo", "steps": 1280, "lanes": 4}]
    experiment = {"seeds": 1, "env": {"id": "BitGame-v0", "agents": agents, "evaluation": {"episodes": 10}}}
    monkeypatch.setattr("decisiongym.experiments.execution.execute.LocalWorkers", lambda workers: InProcess())
    with monkeypatch.context() as patch:
        patch.setattr(RunJob, "_animation", lambda *arguments: 1 / 0)
        assert dg.compare(experiment, tmp_path, checkpoint_every=0, tensorboard=True)["failed"]
    assert len(list(tmp_path.glob("checkpoints/*"))) == len(list(tmp_path.glob("tensorboard/*/events*"))) == 1
    assert not dg.compare(experiment, tmp_path)["failed"] and not list(tmp_path.glob("checkpoints/*"))
    assert "Resumed from a checkpoint" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert len((tmp_path / "curves.csv").read_text().splitlines()) == 1 + 11


def test_a_full_disk_loses_no_finished_run(tmp_path, monkeypatch):
    experiment = {"seeds": 6, "env": {"id": "Tiger-v0", "agents": ["random"], "evaluation": {"episodes": 10}}}
    executor = InProcess()
    write = Path.write_bytes

    def filling(path, data):
        if len(list(tmp_path.glob("results/*.json"))) >= 2 and (tmp_path / ".reserve").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(files.Path, "write_bytes", filling)
        with pytest.raises(dg.InputError, match=r"is full\. Finished runs are kept"):
            dg.compare(experiment, tmp_path, executor, workers=2)
    assert len(list(tmp_path.glob("results/*"))) == executor.jobs < 7
    assert dg.compare(experiment, tmp_path, executor)["rows"][0]["seeds"] == 6 and executor.jobs == 7
    assert json.loads((tmp_path / "comparison.json").read_text())["format"] == store.MANIFEST_FORMAT
