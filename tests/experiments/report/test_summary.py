import csv
import dataclasses
import io
import math

import numpy as np
import pytest
from scipy import stats

from decisiongym.experiments.report import exports, figures, tables
from tests.experiments.report.stores import env, run, stored


def cells(table):
    return {row.label: dict(zip(table.headings[1:], row.cells, strict=True)) for row in table.rows}


def records(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_stored_score_that_is_not_finite_is_a_failed_run(tmp_path, bad):
    summary = stored(tmp_path, env("maze", {"some": [0.2, bad, 0.4], "none": [bad] * 3}))
    result = summary.to_json()
    assert [(row["agent"], row["seeds"], row["score"]) for row in result["rows"]] == [("some", 2, pytest.approx(0.3))]
    failed = [(failure["agent"], failure["seed"]) for failure in result["failed"]]
    assert failed == [("some", 1), ("none", 0), ("none", 1), ("none", 2)]
    assert result["failed"][0]["error"] == f"the score is {bad}, and not a finite number"
    assert "some gave no result with seed 1." in tables.env_table(summary.envs[0]).notes


@pytest.mark.parametrize("ends", [(1.0, math.nan), (math.inf, 0.0)])
def test_a_reference_that_is_not_finite_has_failed(tmp_path, ends):
    result = stored(tmp_path, env("maze", {"a": [0.2]}, [ends])).to_json()
    assert [failure["agent"] for failure in result["failed"]] == ["reference"]
    assert result["rows"][0]["reference"] is None


@pytest.mark.parametrize("first_release", [False, True])
def test_each_run_is_read_against_its_own_tasks_reference(tmp_path, first_release):
    ends = [(10.0, 0.0), (2.0, -2.0), (10.0, 0.0), (100.0, 50.0)]
    agents = {"exact": [10.0, 2.0, 10.0, 100.0], "half": [5.0, 0.0, 5.0, {"error": "lost"}]}
    summary = stored(tmp_path, env("a", agents, ends), env("b", agents, ends), first_release=first_release)
    assert summary.overall == {"exact": (1, 1, 1), "half": (0.5, 0.5, 0.5)}
    assert summary.improvements == {("exact", "half"): (1, 1, 1)}
    half = cells(tables.env_table(summary.envs[0]))["half"]
    assert (half["Gap to best-known"], half["Normalised"]) == ("4.00", "0.500")
    assert [row["reference"] for row in summary.to_json()["rows"][:2]] == pytest.approx([30.5, 22 / 3])


def test_nothing_is_normalised_where_random_play_reaches_the_reference_but_for_noise(tmp_path):
    noisy = {"a": [run(score, {"standard_error": 0.1}) for score in (4.9, 5.2, 5.0)]}
    flat = env("flat", noisy, [(5.0, 4.88)])
    partly = env("partly", noisy, [(5.0, 4.0), (5.0, 4.88), (5.0, 3.0)])
    summary = stored(tmp_path, flat, partly, env("clear", noisy, [(5.0, 4.0)]))
    flat_table, partly_table, _, overall = tables.all_tables(summary)
    assert cells(flat_table)["a"]["Normalised"] == tables.MISSING
    assert flat_table.notes == ["No score is normalised, since the reference is not clearly above random play."]
    assert cells(partly_table)["a"]["Normalised"] == "0.950"
    assert "leave out seed 1" in partly_table.notes[0]
    assert overall.headings[3:] == ["partly", "clear"]


def test_intervals_stop_at_the_range_in_tables_and_json_and_learning_curves(tmp_path):
    runs = [run(score, {"waiting_time": score / 10}, curve=[(0, 0.0), (10, score)]) for score in (0.3, 0.7, 0.9)]
    columns = {"waiting_time": "Waiting"}
    summary = stored(tmp_path, env("house", {"a": runs}, setting="moving-out", columns=columns))
    (row,) = summary.to_json()["rows"]
    assert (row["low"], row["high"]) == (0, 1)
    shown = cells(tables.env_table(summary.envs[0]))["a"]
    assert (shown["95% interval"], shown["Waiting"]) == ("[0.000, 1.000]", "0.0633 [0.0000, 0.1392]")
    band = figures.learning_curves(summary.envs[0]).axes[0].collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (0, 1)


def test_an_optimum_ends_the_intervals_of_the_agents_that_it_bounds(tmp_path):
    agents = {"below": [0.5, 0.9], "above": [0.5, 1.1], "peeking": [run(0.5, privileged=True), 0.9]}
    summary = stored(tmp_path, env("solved", agents, kind="optimum"), env("open", agents))
    assert [row["high"] <= 1 for row in summary.to_json()["rows"]] == [True] + [False] * 5


def test_neighbours_are_told_apart_only_after_the_correction_for_all_pairs(tmp_path):
    agents = {"a": [0.9, 0.8, 0.95, 0.7], "b": [0.6, 0.7, 0.6, 0.5], "c": [0.3, 0.6, 0.3, 0.3]}
    plain = {pair: stats.ttest_rel(agents[pair[0]], agents[pair[1]]).pvalue for pair in ("ab", "ac", "bc")}
    assert 0.05 / 3 < min(plain.values()) <= max(plain.values()) < 0.05
    (three,) = stored(tmp_path / "three", env("e", agents)).envs
    assert three.undecided() == [("a", "b"), ("b", "c")]
    assert min(three.p_values.values()) == pytest.approx(3 * min(plain.values()))
    assert "Holm's correction for 3 pairs" in tables.env_table(three).notes[0]
    del agents["c"]
    assert stored(tmp_path / "two", env("e", agents)).envs[0].undecided() == []


def test_profiles_and_improvements_weigh_environments_alike(tmp_path):
    first = env("first", {"a": [10.0, 30.0], "b": [20.0, 10.0]}, [(40.0, 0.0)])
    second = env("second", {"x": [0.9, math.nan], "y": [0.1, 0.2]}, roles={"a": "x", "b": "y"})
    summary = stored(tmp_path, first, second)
    shares = {(row["agent"], row["threshold"]): float(row["share"]) for row in records(exports.profiles_csv(summary))}
    assert [shares["a", threshold] for threshold in ("0.0", "0.5", "0.8", "1.0")] == [1, 0.75, 0.5, 0]
    assert [shares["b", threshold] for threshold in ("0.0", "0.16", "0.48", "0.5")] == [1, 0.75, 0.25, 0]
    improvements = [list(row.values())[:4] for row in records(exports.improvements_csv(summary))]
    assert improvements == [["first", "a", "b", "0.625"], ["second", "x", "y", "1.0"], ["", "a", "b", "0.8125"]]


def test_improvement_needs_no_reference_and_many_agents_are_shown_by_neighbours(tmp_path):
    agents = {label: [index, index + 1.5] for index, label in enumerate("abcdef")}
    summary = stored(tmp_path, env("x", agents, [(None, 0.0)]), env("y", agents, [(None, 0.0)]))
    assert not summary.overall and not summary.profiles and len(summary.improvements) == 15
    shown = {row.label: row.cells[0] for row in tables.improvement_table(summary).rows}
    assert shown == {f"P({better} > {worse})": "0.75" for better, worse in ("fe", "ed", "dc", "cb", "ba")}


def test_failed_tuning_trials_are_counted(tmp_path):
    (results,) = stored(tmp_path, env("e", {"a": [0.5]})).envs
    trials = [{"settings": {}, "score": 0.5}, {"settings": {}, "score": -math.inf, "error": "ValueError: too fast"}]
    tuned = dataclasses.replace(results.agents[0], tuning={"trials": trials, "steps": 0, "seconds": 0.0})
    notes = tables.env_table(dataclasses.replace(results, agents=[tuned])).notes
    assert notes[-1] == "1 of the trials of a failed, one with “ValueError: too fast”."


def test_a_learning_curve_leaves_out_points_that_are_not_finite(tmp_path):
    curve = [(0, 0.1), (5, math.inf), (7, math.nan), (10, 0.3)]
    (results,) = stored(tmp_path, env("e", {"a": [run(0.3, curve=curve)]})).envs
    np.testing.assert_array_equal(figures.learning_curves(results).axes[0].lines[0].get_xydata(), [[0, 0.1], [10, 0.3]])


def test_environments_with_no_agent_in_common_are_summed_up_by_their_leaders(tmp_path):
    maze = {
        "oracle": [run(12.0, privileged=True)],
        "planner": [run(10.0)],
        "script": [run(9.0)],
        "learner": [run(6.0, steps=1000, warnings=["It is odd."])],
        "slow learner": [run(4.0, steps=1000)],
    }
    house = {"failed": [{"error": "lost"}], "mover": [run(0.25, steps=50)]}
    flat = env("flat", {"walker": [0.5]}, [(0.5, 0.5)])
    summary = stored(tmp_path, env("maze", maze, [(10.0, 2.0)], kind="optimum"), env("house", house), flat)
    table = tables.leaders_table(summary)
    assert {row.label: row.cells for row in table.rows} == {
        "maze: planner": [tables.MISSING, "10.00", "10.00", "optimum", "0.00", "1.000"],
        "maze: learner": ["1,000", "6.00", "10.00", "optimum", "4.00", "0.500"],
        "house: mover": ["50", "0.250", "1.000", "best known", "0.750", "0.250"],
    }
    assert table.warnings == ["See the warnings on learner in maze."] and "flat" in table.notes[0]
    points = [line.get_xdata()[0] for line in figures.leaders_chart(summary).axes[0].lines if line.get_marker() == "o"]
    assert points == [1, 0.5, 0.25]


def test_environments_that_share_an_agent_have_no_table_of_leaders(tmp_path):
    summary = stored(tmp_path, env("maze", {"a": [0.2]}), env("house", {"a": [0.4]}))
    assert tables.leaders_table(summary) is None and figures.leaders_chart(summary) is None
