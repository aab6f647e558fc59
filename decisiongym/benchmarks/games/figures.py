"""The figures of repeated games, from stored values alone."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from decisiongym.evaluation.scoring import Metrics
from decisiongym.viz.charts import add_legend, new_axes, new_figure, series_style

Runs = Mapping[str, Sequence[Metrics]]
"""By each agent's label, its metrics for each seed."""

_LEAST_DRAWN_GAP = 1e-10  # Actions are in single precision, so a smaller gap is rounding.


def gap_figure(agents: Runs) -> Figure | None:
    """Each agent's Nash gap by round. None beside partners, where it is not measured."""
    figure = _curves(agents, "nash_gap_after_", "Nash gap", least=_LEAST_DRAWN_GAP)
    if figure is not None:
        figure.axes[0].set_yscale("log")
    return figure


def regret_figure(agents: Runs) -> Figure | None:
    """Each agent's regret by round, on an axis that is linear between −1 and 1."""
    figure = _curves(agents, "regret_after_", "Regret", least=-np.inf)
    if figure is not None:
        axes = figure.axes[0]
        axes.set_yscale("symlog", linthresh=1)
        axes.autoscale_view()
    return figure


def _curves(agents: Runs, prefix: str, name: str, least: float) -> Figure | None:
    """Bands span the seeds, since an interval around the mean may reach below a logarithmic axis."""
    figure = new_figure(5.6, 3.8)
    axes = new_axes(figure, "Round", name)
    axes.set_title(f"{name}: the mean and the range of the seeds", loc="left", size=10.5)
    axes.set_xscale("log")
    legend = []
    for index, (label, runs) in enumerate(agents.items()):
        keys = [key for key in runs[0] if key.startswith(prefix)] if runs else []
        if keys:
            rounds = [int(key.removeprefix(prefix)) for key in keys]
            values = np.maximum([[metrics[key] for key in keys] for metrics in runs], least)
            style = series_style(index)
            axes.fill_between(rounds, values.min(axis=0), values.max(axis=0), color=style["color"], alpha=0.15, lw=0)
            (line,) = axes.plot(rounds, values.mean(axis=0), **style, markersize=3.5, linewidth=1.5)
            legend.append((line, label))
    if not legend:
        return None
    add_legend(figure, legend)
    return figure
