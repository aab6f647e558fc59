"""The kitchen's figures: the score by episode, and through a swap of partners."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from decisiongym.benchmarks.kitchen.metrics import BY_EPISODE, SWAPPED, WIPED
from decisiongym.evaluation.charts import means_and_ends
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import NON_NEGATIVE, estimate
from decisiongym.viz.charts import INK, MUTED, add_legend, new_axes, new_figure, series_style

_FIGURE_SIZE = (5.6, 3.8)  # In inches.


def adaptation_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """Draw each agent's score by episode, with its memory kept and with it wiped before every episode."""
    figure = new_figure(*_FIGURE_SIZE)
    axes = _episode_axes(figure, "Adaptation in context", "Episode with one held-out partner")
    legend = _draw_agents(axes, agents, [BY_EPISODE])
    for index, runs in enumerate(agents.values()):
        if runs:
            _draw_curve(axes, runs, [WIPED], color=series_style(index)["color"], linestyle=":")
    legend.append((Line2D([], [], color=MUTED, linestyle=":"), "memory wiped"))
    add_legend(figure, legend)
    return figure


def recovery_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """Draw the same runs as they go on with another partner, of which the agent is not told."""
    figure = new_figure(*_FIGURE_SIZE)
    axes = _episode_axes(figure, "Recovery after a partner swap", "Episode")
    legend = _draw_agents(axes, agents, [BY_EPISODE, SWAPPED])
    any_run = next(run for runs in agents.values() for run in runs)
    episodes_before = len(_metric_names(any_run, BY_EPISODE))
    legend.append((axes.axvline(episodes_before + 0.5, color=MUTED, linewidth=1), "swap"))
    add_legend(figure, legend)
    return figure


def _episode_axes(figure: Figure, title: str, x_label: str) -> Axes:
    axes = new_axes(figure, x_label, "Return ÷ best response's")
    axes.set_title(title, loc="left", size=10.5)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return axes


def _draw_agents(
    axes: Axes, agents: Mapping[str, Sequence[Metrics]], prefixes: Sequence[str]
) -> list[tuple[Artist, str]]:
    """Draw each agent's curve and the best response's level, and return the legend's entries."""
    legend: list[tuple[Artist, str]] = []
    for index, (label, runs) in enumerate(agents.items()):
        if runs:
            legend.append((_draw_curve(axes, runs, prefixes, **series_style(index), markersize=4), label))
    legend.append((axes.axhline(1, color=INK, linestyle="--", linewidth=1), "best known"))
    return legend


def _metric_names(run: Metrics, prefix: str) -> list[str]:
    """Return the names of a run's metrics with this prefix, in the order of their episodes."""
    episodes = sum(name.startswith(prefix) for name in run)
    return [f"{prefix}{number}" for number in range(1, episodes + 1)]


def _draw_curve(axes: Axes, runs: Sequence[Metrics], prefixes: Sequence[str], **style: Any) -> Line2D:
    """Draw the mean over seeds in its interval. The band stops at 0, unless a run lies below that."""
    names = [name for prefix in prefixes for name in _metric_names(runs[0], prefix)]
    points = [estimate([run[name] for run in runs], NON_NEGATIVE) for name in names]
    means, lows, highs = means_and_ends(points)
    episodes = np.arange(1, len(names) + 1)
    axes.fill_between(episodes, lows, highs, color=style["color"], alpha=0.1, linewidth=0)
    return axes.plot(episodes, means, linewidth=1.4, **style)[0]
