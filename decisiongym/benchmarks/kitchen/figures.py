"""The kitchen's plots: the score by episode, and through a swap of partners."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from decisiongym.benchmarks.kitchen.evaluation import BY_EPISODE, SWAPPED, WIPED
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import estimate
from decisiongym.viz.charts import INK, MUTED, add_legend, new_axes, new_figure, series_style


def adaptation_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """Each agent with its memory kept, and with it wiped before every episode."""
    figure, axes, legend = _chart(agents, "Episode with one held-out partner", [BY_EPISODE])
    axes.set_title("Adaptation in context", loc="left", size=10.5)
    for index, runs in enumerate(agents.values()):
        if runs:
            _curve(axes, runs, [WIPED], color=series_style(index)["color"], linestyle=":")
    add_legend(figure, [*legend, (Line2D([], [], color=MUTED, linestyle=":"), "memory wiped")])
    return figure


def recovery_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """The same runs, going on with another partner, of which the agent is not told."""
    figure, axes, legend = _chart(agents, "Episode", [BY_EPISODE, SWAPPED])
    axes.set_title("Recovery after a partner swap", loc="left", size=10.5)
    before = sum(name.startswith(BY_EPISODE) for name in next(runs for runs in agents.values() if runs)[0])
    add_legend(figure, [*legend, (axes.axvline(before + 0.5, color=MUTED, linewidth=1), "swap")])
    return figure


def _chart(
    agents: Mapping[str, Sequence[Metrics]], x_label: str, prefixes: list[str]
) -> tuple[Figure, Axes, list[tuple[Any, str]]]:
    figure = new_figure(5.6, 3.8)
    axes = new_axes(figure, x_label, "Return ÷ best response's")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    legend = [
        (_curve(axes, runs, prefixes, **series_style(index), markersize=4), label)
        for index, (label, runs) in enumerate(agents.items())
        if runs
    ]
    legend.append((axes.axhline(1, color=INK, linestyle="--", linewidth=1), "best known"))
    return figure, axes, legend


def _curve(axes: Axes, runs: Sequence[Metrics], prefixes: list[str], **style: Any) -> Line2D:
    """The mean over seeds, in its interval. A ratio is not negative, so neither is the band."""
    names = [
        f"{prefix}{number}"
        for prefix in prefixes
        for number in range(1, 1 + sum(name.startswith(prefix) for name in runs[0]))
    ]
    points = [estimate([run[name] for run in runs]) for name in names]
    episodes = np.arange(1, len(names) + 1)
    means, margins = np.array([(point.mean, point.margin or 0) for point in points]).T
    low = np.maximum(means - margins, min(means.min(), 0))
    axes.fill_between(episodes, low, means + margins, color=style["color"], alpha=0.1, linewidth=0)
    return axes.plot(episodes, means, linewidth=1.4, **style)[0]
