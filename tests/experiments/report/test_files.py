import base64
import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.cli.main import main
from decisiongym.experiments.execution.store import Store
from decisiongym.experiments.report import figures
from decisiongym.experiments.report.summary import summarise
from tests.experiments.report.stores import env, run, stored

WARNING = "The agent learned on the test split."
UNDECODABLE = b"caf\xe9".decode(errors="surrogateescape")


def test_every_form_of_the_report_shows_a_warning_and_survives_any_name(tmp_path, capsys):
    name = f"{UNDECODABLE}\x00"
    shown = r"caf\udce9\x00"
    agents = {"cheat": [run(0.9, warnings=[WARNING]), 0.8], name: [0.1, {"error": name}]}
    summary = stored(
        tmp_path, env(name, agents, inputs={name: "0"}, options={name: name}), env("b", agents), title=name
    )
    assert main(["report", str(tmp_path)]) == 1
    sentence = f"Warning on cheat (seed 0): {WARNING}"
    assert sentence in capsys.readouterr().out
    files = {path.name: path.read_text(encoding="utf-8") for path in tmp_path.iterdir() if path.is_file()}
    assert sentence in files["table.tex"] and sentence in files["report.html"]
    assert files["report.html"].count(f"See the warnings on cheat in {shown}, cheat in b.") == 2
    assert f"{shown},cheat,0,{WARNING}" in files["warnings.csv"]
    assert f"{shown},cheat,0,warnings,1" in files["results.csv"]
    assert summary.to_json()["warnings"][0] == {"env": shown, "agent": "cheat", "seeds": [0], "warning": WARNING}
    pictures = [base64.b64decode(data) for data in re.findall(r'svg\+xml;base64,([^"]*)', files["report.html"])]
    assert len(pictures) == 3
    for picture in pictures:
        assert b"See the warnings on cheat" in picture
        assert ElementTree.fromstring(picture).tag.endswith("svg")


def test_the_agents_cross_play_is_drawn_and_its_failure_is_listed(tmp_path):
    agents = {"a": [0.5], "b": [0.25]}
    summary = stored(tmp_path, env("e", agents, cross_play="crossed"))
    assert [failure["agent"] for failure in summary.failed] == ["cross-play"]
    returns = [[3.0, 1.0], [float("nan"), 2.0]]
    result = {"labels": ["a", "b"], "returns": returns, "seed": 0, "episodes": 5, "left_out": [], "versions": {}}
    Store(tmp_path).write("crossed", result)
    (axes,) = figures.agents_cross_play(summarise(Store(tmp_path)).envs[0]).axes
    np.testing.assert_array_equal(axes.images[0].get_array().filled(np.nan), returns)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["a", "b"]


def test_a_real_comparison_with_undecodable_names_tasks_by_seed_and_a_foreign_agent(tmp_path):
    saved = tmp_path / "policy.zip"
    dg.make_agent("column-generation", dg.make_task("decisiongym/Tiger-v0", horizon=2)).learn().save(saved)
    bird = {"id": "decisiongym/Bird-v0", "options": {"horizon": 2}, "per_seed": "model_seed", "name": UNDECODABLE}
    bird |= {"agents": [{"name": "column-generation", "label": UNDECODABLE}, saved]}
    experiment = {"title": UNDECODABLE, "seeds": 3, "env": [bird]}
    result = dg.compare(experiment, out=tmp_path / "out", workers=1, progress=False)
    assert result["failed"] == [] and json.dumps(result, ensure_ascii=False).encode()
    (results,) = summarise(Store(tmp_path / "out")).envs
    assert len({scale.reference.value for scale in results.scales.values()}) == 3
    assert results.normalised_scores(results.agents[0]) == pytest.approx([1, 1, 1])
    assert results.curve_split == "validation"
    page = html.unescape((tmp_path / "out" / "report.html").read_text(encoding="utf-8"))
    assert "saved for another task, decisiongym/Tiger-v0" in page
