"""Moving Out's Evaluation."""

import decisiongym as dg
from decisiongym.benchmarks.moving_out.evaluation import Completion
from decisiongym.viz.charts import figure_bytes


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
