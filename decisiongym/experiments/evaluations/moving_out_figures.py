"""The figures of a Moving Out comparison."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisiongym.core.plots import INK, add_legend, literal, new_axes, new_figure, series_style
from decisiongym.experiments.evaluation import Metrics, Reference
from decisiongym.experiments.statistics import estimate

Runs = Mapping[str, Sequence[Metrics]]


def _defined(runs: Sequence[Metrics], name: str) -> list[float]:
    return [value for metrics in runs if (value := metrics.get(name)) is not None and not math.isnan(value)]


def _mark(axes: Axes, x: float, runs: Sequence[Metrics], name: str, index: int) -> Any:
    """The mean over the seeds for which the metric is defined, with its interval."""
    values = _defined(runs, name)
    mean, margin = ((found := estimate(values)).mean, found.margin or 0) if values else (math.nan, 0)
    return axes.errorbar(x, mean, margin, **series_style(index), linestyle="none", markersize=5, elinewidth=1)[0]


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
            legend[label] = _mark(axes, index, runs, name, index)
        if reference and name in reference.details:
            legend["best scripted team"] = axes.axhline(reference.details[name], color=INK, linestyle="--", linewidth=1)
        axes.set(xticks=[], xlim=(-0.7, len(agents) - 0.3))
        _keep_to_shares(axes)
        if not any(_defined(runs, name) for runs in agents.values()):
            axes.set_yticks([])
            axes.text(0.5, 0.5, "no joint carry", transform=axes.transAxes, ha="center", size=9)
    add_legend(figure, [(handle, label) for label, handle in legend.items()])
    return figure


def draw_by_partner(partners: Mapping[str, str], agents: Runs) -> Figure:
    """``partners`` gives the heading of each metric."""
    figure, legend = new_figure(height=3.8), {}
    axes = new_axes(figure, "Partner", "Completion")
    axes.set_title("Completion beside each partner", loc="left", size=10.5)
    for place, name in enumerate(partners):
        axes.axvspan(place - 0.5, place + 0.5, color=INK, alpha=0.04 * (place % 2), linewidth=0)
        for index, (label, runs) in enumerate(agents.items()):
            legend[label] = _mark(axes, place + 0.8 * ((index + 0.5) / len(agents) - 0.5), runs, name, index)
    axes.set_xticks(range(len(partners)), [literal(heading[-24:]) for heading in partners.values()])
    axes.set_xlim(-0.5, len(partners) - 0.5)
    _keep_to_shares(axes)
    add_legend(figure, [(handle, label) for label, handle in legend.items()])
    return figure
