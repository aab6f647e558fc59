"""The figures of ad-hoc teamwork: the score by the number of controlled seats, and the cross-play matrix."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from decisiongym.benchmarks.teamwork.metrics import BY_COUNT, BY_HELD_OUT_PARTNER, BY_TRAINING_PARTNER
from decisiongym.evaluation.charts import matrix_figure, points_by_agent
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import UNBOUNDED, Range
from decisiongym.viz.charts import add_legend, new_axes, new_figure


def by_count_figure(agents: Mapping[str, Sequence[Metrics]], within: Range = UNBOUNDED) -> Figure:
    """Draw each agent's held-out return at each number of controlled seats."""
    names = _metric_names(agents, BY_COUNT)
    counts = [int(name.removeprefix(BY_COUNT)) for name in names]
    figure = new_figure(5.6, 3.2 + 0.09 * len(agents))
    axes = new_axes(figure, "Controlled seats, N", "Held-out team return")
    axes.set_xticks(counts)
    handles = points_by_agent(axes, agents, names, counts, within=within)
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure


def cross_play_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """Draw each agent's mean return with each training partner, and then with each held-out one."""
    training = _metric_names(agents, BY_TRAINING_PARTNER)
    held_out = _metric_names(agents, BY_HELD_OUT_PARTNER)
    partners = [name.removeprefix(BY_TRAINING_PARTNER) for name in training]
    partners += [name.removeprefix(BY_HELD_OUT_PARTNER) for name in held_out]
    means = {}
    for label, runs in agents.items():
        if runs:
            means[label] = [np.mean([run[name] for run in runs]) for name in training + held_out]
    title = "Cross-play: training partners | held-out partners"
    return matrix_figure(np.array(list(means.values())), list(means), partners, title, divide=len(training))


def _metric_names(agents: Mapping[str, Sequence[Metrics]], prefix: str) -> list[str]:
    """Return the names of the metrics with this prefix. Every run has the same."""
    any_run = next(run for runs in agents.values() for run in runs)
    return [name for name in any_run if name.startswith(prefix)]
