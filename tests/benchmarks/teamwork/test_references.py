import json
from importlib import resources

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.benchmarks.teamwork.evaluation import AdHocReturn
from decisiongym.benchmarks.teamwork.references import trained_responses
from decisiongym.envs.teamwork.predator_prey import PredatorPreyV1

CHASE = "decisiongym/PredatorPrey-v0"
FORAGING = "decisiongym/Foraging-v0"
CAVEAT = "a learner may pass it"


def reference(env_id, episodes, **options):
    return AdHocReturn(dg.make_task(env_id, **options), episodes=episodes).reference()


@pytest.mark.parametrize(("env_id", "learned_score"), [(CHASE, 61.0), (FORAGING, 0.927)])
def test_the_reference_is_above_what_shapley_poam_scores(env_id, learned_score):
    found = reference(env_id, 300)
    assert found.kind == "best-known" and CAVEAT not in found.how
    assert found.value > learned_score
    cells = json.loads(json.dumps(found.details))["responses"]
    labels = [partner.label for partner in dg.make_task(env_id, split="test").pool]
    assert [(cell["seats"], cell["partner"]) for cell in cells] == [(n, label) for n in (1, 2) for label in labels]
    assert found.value == pytest.approx(np.mean([cell["return"] for cell in cells]))


def test_the_reference_is_what_its_response_scores():
    options = {"partners": [{"name": "chaser", "lead": 0.4, "reach": 1.1}], "num_controlled": 2}  # The test sentry.
    found = reference(CHASE, 100, **options)
    (cell,) = found.details["responses"]
    response = trained_responses(dg.make_task(CHASE))[cell["response"]]
    metrics = dg.evaluate(response, dg.make_task(CHASE, **options), episodes=400)
    assert found.value == pytest.approx(metrics["score"], abs=5 * metrics["standard_error"])
    assert CAVEAT not in found.how


@pytest.mark.parametrize("options", [{"horizon": 10}, {"partners": ["random"]}, {"num_controlled": 3}], ids=str)
def test_a_reference_says_when_its_responses_were_trained_for_something_else(options):
    found = reference(FORAGING, 6, **options)
    assert found.kind == "best-known" and CAVEAT in found.how


def test_other_rules_get_a_bound():
    for options in ({"size": 6}, {"cooperative": True}, {"players": 2}, {"sight": 2}):
        assert reference(FORAGING, 6, **options)[:2] == (1, "bound")
    for prey in ("seat", "random"):
        assert reference(CHASE, 6, prey=prey, horizon=20)[:2] == (60, "bound")
    assert AdHocReturn(PredatorPreyV1(partners=["chaser"])).reference()[:2] == (300, "bound")


def test_each_held_out_partner_has_a_small_response():
    size = 0
    for env_id in (CHASE, FORAGING):
        task = dg.make_task(env_id)
        labels = [partner.label for split in ("validation", "test") for partner in task.replace(split=split).pool]
        expected = {f"response to {label.replace(' ', '-')}" for label in ["everyone", *labels]}
        assert set(trained_responses(task)) == expected
        folder = resources.files("decisiongym.benchmarks.teamwork") / "responses" / env_id.removeprefix("decisiongym/")
        size += sum(len(file.read_bytes()) for file in folder.iterdir())
    assert size < 500_000
