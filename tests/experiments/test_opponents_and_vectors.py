"""Comparing and training on tasks whose reward is not one number for one team."""

import pytest

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.experiments.checkpoints import Checkpoint, Progress
from tests.executors import InProcess
from tests.toy_tasks import Heads, Tails, TeamPennies

HEADS = "tests.toy_tasks:Heads"
TEAM_PENNIES = "tests.toy_tasks:TeamPennies"
FIXED_VECTOR = "tests.toy_tasks:FixedVector"


def test_a_comparison_scores_the_own_seat_and_shows_each_objective(tmp_path):
    envs = [
        {"id": TEAM_PENNIES, "options": {"opponents": HEADS}, "agents": [Heads, Tails]},
        {"id": "tests.toy_tasks:Pennies", "agents": [Heads]},
        {"id": FIXED_VECTOR, "evaluation": {"weights": [1, 0.5]}, "agents": ["random"]},
    ]
    result = dg.compare({"seeds": 2, "env": envs}, tmp_path, InProcess())
    assert not result["failed"]
    assert [row["score"] for row in result["rows"]] == [4, -4, 4, 5]
    tables = (tmp_path / "table.tex").read_text(encoding="utf-8")
    assert "Objective 0 & Objective 1" in tables and "$10.0$ & $-10.0$" in tables
    assert f"with {HEADS} playing agent_1" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_unknown_opponent_is_refused_before_any_run(tmp_path):
    env = {"id": TEAM_PENNIES, "options": {"opponents": {"validation": "rnadom"}}, "agents": ["random"]}
    with pytest.raises(dg.InputError, match=r"the opponent 'rnadom' .* Did you mean 'random'"):
        dg.compare({"env": env}, tmp_path / "out", InProcess())
    assert not (tmp_path / "out").exists()


def test_train_prints_each_objective(tmp_path, capsys):
    assert main(["train", "--env", FIXED_VECTOR, "--agent", "random", "--out", str(tmp_path / "agent.zip")]) == 0
    assert capsys.readouterr().out.splitlines()[:3] == ["Mean return: 0", "Objective 0: 10", "Objective 1: -10"]


def test_a_checkpoint_against_another_saved_opponent_is_refused(tmp_path):
    def checkpoint_against(opponent):
        opponent(TeamPennies()).save(tmp_path / "opponent.zip")
        return Checkpoint(tmp_path / "run.checkpoint", Heads(TeamPennies(opponents=tmp_path / "opponent.zip")), None)

    checkpoint_against(Heads).save(Progress(steps=3))
    assert checkpoint_against(Heads).restore().steps == 3
    with pytest.raises(dg.InputError, match="another pool"):
        checkpoint_against(Tails).restore()
