"""The recipe of docs/comparisons.md for getting from a comparison's run to ``train``, and back."""

import json

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.core.io.archive import pack
from decisiongym.experiments.execution.jobs import RunJob
from decisiongym.experiments.seeds import agent_seed
from tests.executors import InProcess
from tests.public_data import ROOT

ENV = {"id": "Tiger-v0", "options": {"horizon": 3}}


def test_the_docs_give_the_agent_seeds_of_the_default_runs():
    row = " | ".join(str(agent_seed(seed)) for seed in range(5))
    assert f"| {row} |" in (ROOT / "docs" / "comparisons.md").read_text(encoding="utf-8")


def test_train_with_a_runs_agent_seed_gives_its_agent_and_its_score(tmp_path, monkeypatch, capsys):
    compared_agents = []

    def keep_agent(job, runner, *arguments):
        compared_agents.append(pack(runner.agent))
        return "", ""

    def compared_score(agent, folder):
        result = dg.compare({"seeds": [3], "env": ENV | {"agents": [agent]}}, tmp_path / folder, InProcess())
        return result["rows"][0]["score"]

    monkeypatch.setattr(RunJob, "_animation", keep_agent)
    score = compared_score({"name": "ppo", "steps": 512, "lanes": 8}, "trained")
    assert f"in the same order, {agent_seed(3)}." in (tmp_path / "trained" / "report.html").read_text(encoding="utf-8")

    saved = tmp_path / "agent.zip"
    command = f"train --env Tiger-v0 --set horizon=3 --agent ppo --setting lanes=8 --steps 512 --seed {agent_seed(3)}"
    assert main([*command.split(), "--out", str(saved), "--json"]) == 0
    printed_score = json.loads(capsys.readouterr().out)["score"]
    assert saved.read_bytes() == compared_agents[0]
    agent = dg.load_agent(saved)
    assert dg.evaluate(agent, agent.task, seed=3)["score"] == score == compared_score(saved, "saved")
    assert dg.evaluate(agent, agent.task, seed=agent_seed(3))["score"] == printed_score != score
