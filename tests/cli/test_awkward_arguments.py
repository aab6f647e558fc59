"""Arguments with undecodable bytes, and with repeated keys."""

import json
import sys

import pytest
from PIL import Image

import decisiongym as dg
from decisiongym.agents.mepomdp import solve
from decisiongym.agents.mepomdp.policy_graph import draw_policy
from decisiongym.cli.main import main
from decisiongym.console.arguments import parse_value
from decisiongym.core.io.files import write_file
from decisiongym.envs.mepomdp import Model, write_model
from decisiongym.experiments.config.experiment import load_experiment
from decisiongym.viz.charts import figure_bytes

NAME = "caf\udce9"  # What Python makes of "café" in Latin-1, on a system whose encoding is UTF-8.
TIGER = "decisiongym/Tiger-v0"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if sys.platform != "linux":
        pytest.skip("only Linux allows any bytes in a file's name")
    (tmp_path / NAME).mkdir()
    monkeypatch.chdir(tmp_path / NAME)
    return tmp_path / NAME


def test_files_with_undecodable_names_are_read_written_and_named(folder, capsys):
    write_model(dg.make_task(TIGER).model, NAME)
    assert main(["solve", NAME, "--horizon", "2", "--save", f"{NAME}.zip"]) == 0
    assert "Saved the policy to caf" in capsys.readouterr().out
    assert main(["rollout", "--agent", f"{NAME}.zip", "--out", f"{NAME}.gif", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["out"] == f"{NAME}.gif"
    assert (folder / f"{NAME}.gif").exists()
    assert main(["solve", f"{NAME}.absent", "--horizon", "2"]) == 2
    assert r"caf\udce9.absent: no such file" in capsys.readouterr().err
    assert main(["train", "--env", TIGER, "--agent", "random", "--tensorboard", f"{NAME}-log"]) == 2
    assert "TensorBoard cannot open" in capsys.readouterr().err


def test_an_undecodable_name_is_drawn_and_written_as_an_escape(tmp_path):
    def frame(name):
        task = dg.make_task("decisiongym/StageGraph-v0", graph={"edges": [[name, "b"]]})
        dg.rollout(dg.make_agent("shortest-path", task), task, tmp_path / "r.gif")
        with Image.open(tmp_path / "r.gif") as picture:
            return picture.tobytes()

    def drawing(name):
        model = Model([[[1.0]]], [[[1.0]]], [[1.0]], actions=[name], observations=[name])
        return figure_bytes(draw_policy(solve(model, 2).policy, name), "png")

    for draw in (frame, drawing):
        assert draw(NAME) == draw(r"caf\udce9") != draw("cafe")
    write_file(tmp_path / "names.csv", NAME)
    assert (tmp_path / "names.csv").read_text() == r"caf\udce9"


@pytest.mark.parametrize("text", ['{"rain": 1, "rain": 2}', "{rain = 1, rain = 2}", '[{"a": {"rain": 1, "rain": 2}}]'])
def test_a_repeated_key_in_a_value_is_refused_by_name(text):
    with pytest.raises(dg.InputError, match="'rain'"):
        parse_value(text)


@pytest.mark.parametrize("text", ["seeds = 1\nseeds = 2\n", "seeds = 1\nseeds = 2", "seeds = 1\nSeeds = 2\n"])
def test_a_repeated_key_in_an_experiment_is_refused_by_name(write, text):
    with pytest.raises(dg.InputError, match=r"e\.toml: .*(seeds = 2|'seeds' occurs twice)"):
        load_experiment(write(text, "e.toml"))
