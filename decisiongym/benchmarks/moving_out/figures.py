"""The figures of a Moving Out comparison."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from decisiongym.core.reference import Reference
from decisiongym.evaluation.charts import points_by_agent
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import SHARE, Range
from decisiongym.viz.charts import INK, add_legend, new_axes, new_figure

RunsByAgent = Mapping[str, Sequence[Metrics]]


def _is_never_defined(metric: str, agents: RunsByAgent) -> bool:
    values = [metrics.get(metric) for runs in agents.values() for metrics in runs]
    return bool(np.isnan(np.array(values, float)).all())


def draw_metrics(
    headings: Mapping[str, str], reference: Reference | None, agents: RunsByAgent, range_of: Callable[[str], Range]
) -> Figure:
    """Draw one small chart for each of four metrics. ``headings`` gives their titles by name."""
    figure = new_figure(height=4.4)
    handles: dict[str, Artist] = {}
    for number, (metric, heading) in enumerate(headings.items(), 1):
        axes = new_axes(figure, "", "", (2, 2, number))
        axes.set_title(heading, loc="left", size=10)
        handles |= points_by_agent(axes, agents, [metric], spread=1.0, within=range_of(metric))
        if reference is not None and metric in reference.details:
            line = axes.axhline(reference.details[metric], color=INK, linestyle="--", linewidth=1)
            handles["best scripted team"] = line
        axes.set(xticks=[], xlim=(-0.55, 0.55))
        if _is_never_defined(metric, agents):  # Only the action consistency can be.
            axes.set_yticks([])
            axes.text(0.5, 0.5, "no joint carry", transform=axes.transAxes, ha="center", size=9)
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure


def draw_by_partner(headings: Mapping[str, str], agents: RunsByAgent) -> Figure:
    """Draw the completion beside each partner. ``headings`` gives the partners' labels by the metrics' names."""
    figure = new_figure(height=3.8)
    axes = new_axes(figure, "Partner", "Completion")
    axes.set_title("Completion beside each partner", loc="left", size=10.5)
    handles = points_by_agent(axes, agents, list(headings), names=list(headings.values()), spread=0.8, within=SHARE)
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure
