from dataclasses import dataclass

import pytest

import decisiongym as dg
from decisiongym import authoring as kit
from decisiongym.core import registry
from tests.toy_tasks import Heads, Pennies


class ScoredPennies(Pennies):
    setting = "pennies scored by wins"


@dataclass(frozen=True)
class WinSettings:
    matches: int = kit.option(3, "The fewest matches that win an episode.")


class WinRate(kit.Evaluation[ScoredPennies, WinSettings]):
    def score(self, runner, seed, episodes):
        matches = self.final_states(runner, seed, episodes)["matches"]
        metrics = self.summarise(matches >= self.settings.matches)
        metrics["mean_matches"] = matches.mean()
        metrics["mean_return"] = self.returns(runner, seed, episodes).mean()
        return metrics


def test_an_evaluation_made_of_public_names_meets_its_closed_form(monkeypatch):
    monkeypatch.setitem(registry.evaluations, ScoredPennies.setting, f"{__name__}:WinRate")
    task = ScoredPennies()
    metrics = dg.evaluate(Heads(task), task, opponents="random")
    assert metrics["score"] == pytest.approx(5 / 16, abs=4 * metrics["standard_error"])
    assert metrics["mean_return"] == pytest.approx(2 * metrics["mean_matches"] - 4)
    assert dg.evaluate(Heads(task), task, matches=0)["score"] == 1
    with pytest.raises(dg.InputError, match="Did you mean 'matches'"):
        dg.evaluate(Heads(task), task, macthes=0)
