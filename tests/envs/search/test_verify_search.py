import json

import numpy as np
import pytest
from scipy import stats

import decisiongym as dg
from decisiongym.envs.search.rules import GENERATE, POOL_SIZE, START_OVER, VERIFY
from tests.public_data import DATA, needs_data

SEARCH = "decisiongym/VerifySearch-v0"
CLEAN = "prompt,score,passed\ntwo sum,0.5,0\ntwo sum,1.5,1\nsort,2,0\ncafé,-1,1\ntwo sum,1,0\n"


def assert_scores(name, task, expected, **settings):
    metrics = dg.evaluate(dg.make_agent(name, task, **settings), task, episodes=4000)
    assert metrics["score"] == pytest.approx(expected, abs=3.5 * metrics["standard_error"])
    return metrics


@needs_data
def test_the_informed_cost_has_the_stored_values():
    for case in json.loads((DATA / "online-decisions" / "online_decisions.json").read_text())["search_cost"]:
        task = dg.make_task(SEARCH, ceiling=case["ceiling"], sharpness=case["sharpness"])
        assert task.reference()[:2] == (pytest.approx(-case["cost"], rel=1e-6), "bound")


@pytest.mark.parametrize("seed", range(8))
def test_the_informed_cost_is_that_of_the_best_threshold(seed):
    ceiling, sharpness, generate, verify = np.exp(np.random.default_rng(seed).uniform(-3, [0, 3, 2, 4]))
    task = dg.make_task(SEARCH, ceiling=ceiling, sharpness=sharpness, generate_cost=generate, verify_cost=verify)
    quantiles = np.linspace(0, 1, 200_000, endpoint=False)
    pass_chances = ceiling * (1 - quantiles ** (sharpness + 1)) / (sharpness + 1)
    costs = (generate + verify * (1 - quantiles)) / pass_chances
    assert -task.reference().value == pytest.approx(costs.min(), rel=1e-6)


@pytest.mark.parametrize("options", [{"ceiling": (0.3, 1), "sharpness": (1, 8)}, {"ceiling": 0.3, "sharpness": 0}])
def test_the_informed_searcher_pays_the_reference(options):
    task = dg.make_task(SEARCH, **options)
    metrics = assert_scores("threshold", task, task.reference().value)
    assert metrics["informed_cost"] == pytest.approx(-task.reference().value, rel=0.03)


@pytest.mark.parametrize("horizon", [20_000, 6])
def test_verifying_everything_costs_its_closed_form_wherever_it_is_truncated(horizon):
    task = dg.make_task(SEARCH, ceiling=0.5, sharpness=2, horizon=horizon)
    metrics = assert_scores("best-of-n", task, -11 * 3 / 0.5, n=1, k=1)
    assert metrics["solved"] == pytest.approx(1 - (5 / 6) ** (horizon / 2), abs=0.03)


def test_the_pool_and_the_observation_follow_a_plain_list():
    simulator = dg.make_simulator(dg.make_task(SEARCH, ceiling=1e-9, observation="state"), 1)
    simulator.reset(seed=1)
    rng = np.random.default_rng(0)
    actions = [VERIFY, *rng.choice(3, 200, p=[0.6, 0.35, 0.05]), *[GENERATE] * 1200, *[VERIFY] * 1030]
    pool, scores, failed = [], [], [0.0]
    for action in actions:
        assert simulator.task.action_masks(simulator.states).tolist() == [[True, bool(pool), True]]
        step = simulator.step([[action]])
        lane = simulator.states[0]
        if action == VERIFY and pool:
            failed.append(pool.pop())
            assert step.reward.item() == -10
        else:
            scores.append(lane["last_score"])
            pool = sorted([*([] if action == START_OVER else pool), scores[-1]])[-POOL_SIZE:]
            assert step.reward.item() == -1
        best = [pool[-1], 0] if pool else [0, 1]
        quantile = stats.norm.cdf(pool[-1] - lane["offset"]) if pool else 0
        expected = [np.log1p(len(scores)), np.log(len(failed)), *best, np.mean(scores), np.std(scores), failed[-1]]
        np.testing.assert_allclose(step.observation[0, 0], [*expected, 1e-9, lane["sharpness"], quantile], atol=1e-5)


def test_on_own_candidates_the_reference_is_the_isotonic_fits_best_threshold():
    rows = {
        "prompt": list("aaaaaabbcc"),
        "score": [1, 2, 3, 4, 4, 5, 7, 7, 0, 1],
        "passed": [0, 0, 1, 0, 0, 1, 1, 0, 0, 0],
    }
    task = dg.make_task(SEARCH, candidates=rows)
    # In a, waiting for the score 5 costs 6 + 10. In b, the two cannot be told apart. And c has no pass.
    assert task.reference()[:2] == (pytest.approx(-(16 + 22) / 2), "best-known")
    assert_scores("threshold", task, -19)
    assert_scores("best-of-n", task, -(33 + 22) / 2, n=1, k=1)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("two sum", "two\xa0sum", 1).replace("-1", "−1"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace(".", ",")).encode("cp1252"),
        CLEAN.replace(",0\n", ",FALSE\n").replace(",1\n", ",True\n"),
        "My candidates,,,\n,,,\n" + CLEAN.replace("\n", ",\n") + ",,,\n\n",
        '"Passed", "note", "Score ", "Prompt"\n0,"a,\nb","0,5",two sum\n'
        '1.0,,1.5,"two sum"\n0,,2,sort\n1,,-1,café\n0,,1,two sum',
    ],
    ids=range(7),
)
def test_a_spreadsheets_file_reads_like_a_clean_one(write, content):
    clean = dg.make_task(SEARCH, candidates=write(CLEAN, "clean.csv"))
    assert clean.loaded["candidates"]["score"].tolist() == [0.5, 1, 1.5, -1]
    assert dg.make_task(SEARCH, candidates=write(content, "saved.csv")).rules_digest == clean.rules_digest


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,1,1\n", r"csv: .*headings"),
        (CLEAN + "a,high,1\n", "csv:7: the score 'high'"),
        (CLEAN + "a,nan,1\n", "csv:7: the score 'nan'"),
        (CLEAN + "a,1,2\n", "csv:7: passed is '2'"),
        (CLEAN + "a,1\n", "csv:7: passed is ''"),
        (CLEAN + ",1,1\n", "csv:7: this row has no prompt"),
        (CLEAN + "a,0,1,1\n", "csv:7: this row has more cells"),
        (CLEAN + 'a,"1,250",1\n', "csv:7: .*thousands or decimals"),
        ("prompt,score,score,passed\n", "csv:1: .*must head one column"),
        ("prompt,score,passed\na,1,0\n", "csv: no candidate passes"),
    ],
    ids=range(10),
)
def test_a_wrong_file_is_refused_with_its_line(write, content, cause):
    with pytest.raises(dg.InputError, match=cause):
        dg.make_task(SEARCH, candidates=write(content, "candidates.csv"))


def test_a_saved_agent_carries_its_candidates(write, tmp_path):
    path = write(CLEAN, "candidates.csv")
    task = dg.make_task(SEARCH, candidates=path)
    dg.make_agent("adap", task).save(tmp_path / "agent.zip")
    path.unlink()
    assert dg.load_agent(tmp_path / "agent.zip").task.rules_digest == task.rules_digest


@pytest.mark.parametrize(
    "options", [{"ceiling": (0.5, 0.1)}, {"ceiling": 0}, {"sharpness": (0, 2)}, {"verify_cost": 0}, {"candidates": 5}]
)
def test_wrong_options_are_refused(options):
    with pytest.raises(dg.InputError, match=next(iter(options))):
        dg.make_task(SEARCH, **options)
