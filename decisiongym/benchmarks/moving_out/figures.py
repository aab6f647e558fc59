"""The figures of a Moving Out comparison."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisiongym.core.reference import Reference
from decisiongym.evaluation.charts import plot_points
from decisiongym.evaluation.scoring import Metrics
from decisiongym.viz.charts import INK, add_legend, literal, new_axes, new_figure

Runs = Mapping[str, Sequence[Metrics]]


def _table(runs: Sequence[Metrics], names: Iterable[str]) -> np.ndarray:
    """As (seeds, metrics), with NaN where one is not defined."""
    return np.array([[metrics.get(name) for name in names] for metrics in runs], float)


def _keep_to_shares(axes: Axes) -> None:
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -0.04), min(high, 1.04))
    axes.grid(visible=False, axis="x")


def draw_metrics(headings: Mapping[str, str], reference: Reference | None, agents: Runs) -> Figure:
    """One small chart for each metric."""
    figure, legend = new_figure(height=4.4), {}
    for place, (name, heading) in enumerate(headings.items(), 1):
        axes = new_axes(figure, "", "", (2, 2, place))
        axes.set_title(heading, loc="left", size=10)
        for index, (label, runs) in enumerate(agents.items()):
            legend[label] = plot_points(axes, [0], _table(runs, [name]), index, len(agents), 1.0)
        if reference and name in reference.details:
            legend["best scripted team"] = axes.axhline(reference.details[name], color=INK, linestyle="--", linewidth=1)
        axes.set(xticks=[], xlim=(-0.55, 0.55))
        _keep_to_shares(axes)
        if all(np.isnan(_table(runs, [name])).all() for runs in agents.values()):
            axes.set_yticks([])
            axes.text(0.5, 0.5, "no joint carry", transform=axes.transAxes, ha="center", size=9)
    add_legend(figure, [(handle, label) for label, handle in legend.items()])
    return figure


def draw_by_partner(partners: Mapping[str, str], agents: Runs) -> Figure:
    """``partners`` gives the heading of each metric."""
    figure, legend = new_figure(height=3.8), {}
    axes = new_axes(figure, "Partner", "Completion")
    axes.set_title("Completion beside each partner", loc="left", size=10.5)
    for place in range(1, len(partners), 2):
        axes.axvspan(place - 0.5, place + 0.5, color=INK, alpha=0.04, linewidth=0)
    for index, (label, runs) in enumerate(agents.items()):
        legend[label] = plot_points(axes, range(len(partners)), _table(runs, partners), index, len(agents), 0.8)
    axes.set_xticks(range(len(partners)), [literal(heading[-24:]) for heading in partners.values()])
    axes.set_xlim(-0.5, len(partners) - 0.5)
    _keep_to_shares(axes)
    add_legend(figure, [(handle, label) for label, handle in legend.items()])
    return figure
