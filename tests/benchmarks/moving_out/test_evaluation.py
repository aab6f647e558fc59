"""Moving Out's Evaluation."""

import runpy

import numpy as np
import pytest
from scipy import stats

import decisiongym as dg
from decisiongym.agents.imitation.demonstrators import demonstrate
from decisiongym.benchmarks.moving_out.evaluation import Completion
from decisiongym.viz.charts import figure_bytes
from tests.public_data import ROOT


def test_the_evaluation_gives_every_metric_a_reference_and_its_plots():
    task = dg.make_task("decisiongym/MovingOut-v0", map="corner", horizon=200)
    scorer = Completion(task, episodes=4, seen=True)
    bad, good = (scorer.score(scorer.runner(dg.make_agent(name, scorer.task)), 0, 4) for name in ("random", "planner"))
    assert good["score"] == good["normalised_distance"] == good["completion_seen"] == good["completion_with_slow"] == 1
    assert good["action_consistency"] > 0.9
    assert 0 < good["waiting_time"] < 0.5
    assert bad["score"] == 0
    assert bad["episode_length"] == 200

    reference = scorer.reference()
    assert (reference.value, reference.kind) == (1, "best-known")
    figures = scorer.plots(reference, {"failed": [], "random": [bad], "planner": [good]})
    assert list(figures) == ["metrics", "partners"]
    assert all(len(figure_bytes(figure, "svg")) > 5000 for figure in figures.values())


def test_each_variant_scores_the_agents_that_it_applies_to():
    task = dg.make_task("decisiongym/MovingOut-v0", map="corner", horizon=4)
    beside_clone = task.replace(partners=[dg.make_agent("diffusion", task, width=8)])
    scorer = Completion(beside_clone, episodes=2, variants=["self_play", "unselected", "joint_privileged"])

    def variants_of(name):
        metrics = scorer.score(scorer.runner(dg.make_agent(name, task)), 0, 2)
        return [variant for variant in scorer.settings.variants if f"completion_{variant}" in metrics]

    assert variants_of("random") == ["self_play"]
    assert variants_of("diffusion") == ["self_play", "joint_privileged"]
    assert variants_of("bass") == ["self_play", "unselected", "joint_privileged"]
    assert "privileged" in scorer.columns["completion_joint_privileged"]
    with pytest.raises(dg.InputError, match="partners that are diffusion policies"):
        dg.evaluate(dg.make_agent("diffusion", task), task, episodes=1, variants=["joint_privileged"])


def test_in_self_play_the_agent_takes_its_partners_seat_too():
    task = dg.make_task("decisiongym/MovingOut-v0", map="corner", horizon=150, partners="random")
    metrics = dg.evaluate(dg.make_agent("planner", task), task, episodes=1, variants=["self_play"])
    assert (metrics["score"], metrics["completion_self_play"]) == (0, 1)


def test_unsteady_demonstrators_play_both_seats_and_waver():
    task = dg.make_task("decisiongym/MovingOut-v0", map="corner", horizon=20)

    def wavering(demonstrators):
        episodes = demonstrate(task, demonstrators, 4, 0, ["scene"]).episodes
        changes = [np.diff(np.exp(1j * np.pi * episode.actions[..., 1]), axis=0) for episode in episodes]
        return np.median(np.abs(changes)), all(episode.demonstrated.all() for episode in episodes)

    steady_change, _ = wavering(None)
    for name in ("unsteady_training", "unsteady_held_out"):
        change, in_both_seats = wavering(f"decisiongym.benchmarks.moving_out.demonstrators:{name}")
        assert in_both_seats
        assert change > 2 * steady_change


def test_the_smallest_detectable_effect_is_found_four_times_in_five():
    script = runpy.run_path(str(ROOT / "scripts" / "moving_out_effects.py"))
    effect = script["smallest_detectable_effect"](0.1, 9)
    differences = np.random.default_rng(0).normal(effect, 0.1, (20_000, 9))
    assert (stats.ttest_1samp(differences, 0, axis=1).pvalue < 0.05).mean() == pytest.approx(0.8, abs=0.01)
