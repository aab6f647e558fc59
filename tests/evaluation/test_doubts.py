import math

import numpy as np
import pytest

import decisiongym as dg
from decisiongym.evaluation.scoring import Evaluation
from tests.toy_tasks import Pennies


class Listener(dg.Agent):
    def learn(self, steps=None, callback=None):
        return self

    def act(self, observation, memory, episode_start, deterministic):
        return np.zeros(len(observation), int)


@pytest.mark.parametrize(
    ("made_for", "options", "split", "doubt"),
    [
        ("Tiger-v0", {}, "test", None),
        ("Tiger-v0", {}, "train", None),
        ("Tiger-v0", {"split": "validation"}, "test", None),
        ("Tiger-v0", {"split": "test"}, "test", "learns on the test split"),
        ("Tiger-v0", {"horizon": 2}, "test", "other values of the options horizon."),
        ("Bird-v0", {}, "test", "made for another task, decisiongym/Bird-v0"),
    ],
)
def test_evaluate_says_when_a_learner_was_made_for_something_else(caplog, made_for, options, split, doubt):
    agent = Listener(dg.make_task(f"decisiongym/{made_for}", **options))
    dg.evaluate(agent, "decisiongym/Tiger-v0", episodes=2, split=split)
    assert [doubt in message for message in caplog.messages] == ([True] if doubt else [])


def test_evaluate_says_when_a_score_is_not_finite(caplog, monkeypatch):
    monkeypatch.setattr(Evaluation, "returns", lambda *arguments: np.array([1.0, math.nan]))
    assert math.isnan(dg.evaluate(Listener(Pennies()), Pennies(), opponents="random")["score"])
    assert caplog.messages == ["decisiongym: warning: The score is nan, and not a finite number."]
