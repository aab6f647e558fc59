import numpy as np
import pytest

import decisiongym as dg
from decisiongym.evaluation.scoring import evaluation_class


def heights(axes):
    """The heights of all the error bars and bands in a chart."""
    found = [path.vertices[:, 1] for collection in axes.collections for path in collection.get_paths()]
    return np.concatenate(found)


@pytest.mark.parametrize(
    ("setting", "metrics", "figure", "ends"),
    [
        ("moving-out", ["completion_with_a", "completion_with_b"], "partners", (0, 1)),
        ("moving-out", [], "metrics", (0, 1)),
        ("stage-graph", ["success_h1"], "success", (0, 1)),
        ("kitchen", ["ratio_episode_1", "wiped_episode_1"], "adaptation", (0, 5.58)),
        ("causal", ["violation", "violation_after_5"], "violation", (0, 5.58)),
    ],
)
def test_the_intervals_in_a_settings_figures_stop_at_the_range(setting, metrics, figure, ends):
    runs = [dict.fromkeys(["score", *metrics], value) for value in (0.1, 0.9)]
    drawn = heights(evaluation_class(setting).plots(None, {"agent": runs})[figure].axes[0])
    assert (drawn.min(), drawn.max()) == pytest.approx(ends, abs=0.005)


@pytest.mark.parametrize(
    ("name", "options", "ends"),
    [
        ("Tiger-v0", {"horizon": 2, "discount": 0.5}, (-150, 15)),
        ("BitGame-v0", {"horizon": 4}, (0, 12)),
        ("Foraging-v0", {}, (0, 1)),
    ],
)
def test_a_range_that_depends_on_the_task_comes_with_its_reference(name, options, ends):
    task = dg.make_task(f"decisiongym/{name}", **options)
    evaluation = evaluation_class(task.setting)(task, episodes=1)
    assert evaluation.range_of("score", evaluation.reference()) == ends
