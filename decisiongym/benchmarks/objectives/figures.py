"""The figures of multi-objective MDPs and contests, from stored values alone."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from decisiongym.benchmarks.objectives.metrics import outcome_metric, return_vectors
from decisiongym.evaluation.charts import points_by_agent
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import NON_NEGATIVE, Range, estimate
from decisiongym.viz.charts import INK, MUTED, add_legend, literal, new_axes, new_figure, series_style

Runs = Mapping[str, Sequence[Metrics]]
"""By each agent's label, its metrics for each seed."""

_LARGEST_MARKER = 13
_SMALLEST_MARKER = 5


def front_figure(objectives: Sequence[str], coverage: Sequence[Sequence[float]], agents: Runs) -> Figure:
    """The convex coverage set, with the returns of each agent's first seed. Each pair of objectives has a chart."""
    pairs = list(itertools.combinations(range(len(objectives)), 2))
    figure = new_figure(5.6, 3.9) if len(pairs) == 1 else new_figure(7.4, 3.6)
    figure.suptitle("The front, and each agent's return for each of the weights (first seed)", size=10.5)
    vertices = np.array(coverage)
    # Later agents get smaller markers, so that equal returns stay visible.
    sizes = np.linspace(_LARGEST_MARKER, _SMALLEST_MARKER, len(agents))
    handles: dict[str, Artist] = {}
    for place, (first, second) in enumerate(pairs, 1):
        axes = new_axes(figure, literal(objectives[first]), literal(objectives[second]), (1, len(pairs), place))
        for index, (label, runs) in enumerate(agents.items()):
            if runs:
                returns = return_vectors(runs[0], len(objectives))
                (marks,) = axes.plot(returns[:, first], returns[:, second], **series_style(index))
                marks.set(markersize=sizes[index], fillstyle="none", linestyle="none")
                handles[label] = marks
        line = "-" if len(pairs) == 1 else ""
        (handles["convex coverage set"],) = axes.plot(
            vertices[:, first], vertices[:, second], f".{line}", color=INK, linewidth=0.8, markersize=4
        )
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure


def exploitability_figure(agents: Runs) -> Figure:
    """A bar for each agent's mean exploitability, with its 95% interval."""
    figure = new_figure(5.6, 1.2 + 0.3 * len(agents))
    axes = new_axes(figure, "The best response's margin", "")
    axes.set_title("Exploitability", loc="left", size=10.5)
    for index, runs in enumerate(agents.values()):
        if runs:
            found = estimate([metrics["exploitability"] for metrics in runs], NON_NEGATIVE)
            axes.barh(index, found.mean, height=0.6, color=series_style(index)["color"])
            axes.plot(found.ends, [index, index], color=INK, linewidth=1)
            end = np.nanmax([found.mean, *found.ends])
            axes.annotate(f"  {found.mean:.3f}", (end, index), va="center", size=8.5, color=MUTED)
    axes.set_yticks(range(len(agents)), [literal(label) for label in agents])
    axes.margins(x=0.15)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    return figure


def outcomes_figure(features: Sequence[str], optimal: Sequence[float], agents: Runs, within: Range) -> Figure:
    """Each agent's mean of each feature, beside an optimal policy's."""
    figure = new_figure(5.6, 3.9)
    axes = new_axes(figure, "Feature", "Mean in a step")
    axes.set_title("Outcomes", loc="left", size=10.5)
    places = np.arange(len(features))
    metrics = [outcome_metric(feature) for feature in range(len(features))]
    handles = points_by_agent(axes, agents, metrics, names=features, within=within)
    handles["an optimum"] = axes.hlines(optimal, places - 0.45, places + 0.45, INK, "dashed", linewidth=1)
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure
