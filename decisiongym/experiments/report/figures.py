"""The charts that every setting gets."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from decisiongym.core.plots import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure, series_style
from decisiongym.experiments.statistics import estimate
from decisiongym.experiments.summary import EnvResults, Summary


def plot_band(axes: Axes, steps: Any, curves: Any, index: int) -> Line2D:
    """The mean of one curve for each seed, with its interval, in the style of the agent at ``index``."""
    mean, margin = np.transpose([(point.mean, point.margin or 0) for point in map(estimate, np.transpose(curves))])
    style = series_style(index)
    axes.fill_between(steps, mean - margin, mean + margin, color=style["color"], alpha=0.15, linewidth=0)
    return axes.plot(steps, mean, **style, markersize=3.5, linewidth=1.5)[0]


def plot_points(axes: Axes, places: Any, runs: Any, index: int, count: int, spread: float = 0.7) -> Line2D:
    """The mean of ``runs`` at each place with its interval, set beside those of the ``count`` − 1 other agents.

    Values that are not defined are left out.
    """
    points = [estimate(row[np.isfinite(row)] if np.isfinite(row).any() else [np.nan]) for row in np.transpose(runs)]
    beside = np.asarray(places) + spread * ((index + 0.5) / count - 0.5)
    means, margins = [point.mean for point in points], [point.margin or 0 for point in points]
    size = 6 if len(points) * count <= 54 else 3
    return axes.errorbar(
        beside, means, margins, **series_style(index), linestyle="none", markersize=size, elinewidth=1
    )[0]


def matrix_figure(values: np.ndarray, rows: list[str], columns: list[str], title: str, divide: int = 0) -> Figure:
    """A table of shaded figures, with a line after the first ``divide`` columns."""
    figure = new_figure(5.6, 1.7 + 0.24 * len(rows))
    axes = figure.add_subplot()
    figure.suptitle(title, size=10.5)
    axes.imshow(values, cmap="Blues", aspect="auto")
    decimals, dark = (1 if np.abs(values).max() >= 10 else 2), values.min() + 0.6 * np.ptp(values)
    for (row, column), value in np.ndenumerate(values if len(columns) <= 14 else []):
        colour = "white" if value > dark else INK
        axes.text(column, row, f"{value:.{decimals}f}", ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(len(columns)), [literal(name[-24:]) for name in columns], rotation=35, ha="right", size=8.5)
    axes.set_yticks(range(len(rows)), [literal(name[-28:]) for name in rows], size=8.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if divide:
        axes.axvline(divide - 0.5, color="white", linewidth=5)
    return figure


def learning_curves(env: EnvResults) -> Figure | None:
    """Each learner's mean score over the seeds, with its interval."""
    figure, legend = new_figure(height=3.4 + 0.12 * max(len(env.agents) - 5, 0)), []
    axes = new_axes(figure, "Environment steps", env.about["score_name"])
    axes.set_title("Learning curves", loc="left", size=10.5)
    means = []
    for index, agent in enumerate(env.agents):
        curves = [np.array(run["curve"]) for run in agent.runs.values() if len(run["curve"]) > 1]
        if not curves:
            continue
        steps = min(curves, key=lambda curve: curve[-1, 0])[:, 0]
        line = plot_band(axes, steps, [np.interp(steps, *curve.T) for curve in curves], index)
        legend.append((line, agent.label))
        means += np.asarray(line.get_ydata()).tolist()
    if not legend:
        return None
    if env.reference:
        legend.append((axes.axhline(env.reference.value, color=INK, linestyle="--", linewidth=1), env.reference.kind))
        means.append(env.reference.value)
    if (span := np.ptp(means)) > 0:  # The wide intervals of few seeds must not flatten the curves.
        axes.set_ylim(min(means) - 0.06 * span, max(means) + 0.1 * span)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, legend)
    return figure


def overall_scores(summary: Summary) -> Figure | None:
    """Each agent's interquartile mean across the environments."""
    if not summary.overall:
        return None
    figure = new_figure(7, 1.0 + 0.3 * len(summary.overall))
    axes = new_axes(figure, "Normalised score: 0 is random play, 1 the reference", "")
    for place, (mean, low, high) in enumerate(summary.overall.values()):
        axes.plot(
            [mean if low is None else low, mean if high is None else high],
            [place] * 2,
            color=PALETTE[0],
            linewidth=5,
            alpha=0.35,
        )
        axes.plot(mean, place, "o", color=PALETTE[0], markersize=5)
    axes.axvline(0, color=MUTED, linewidth=1)
    axes.axvline(1, color=INK, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(summary.overall)), [literal(label) for label in summary.overall])
    axes.set_ylim(len(summary.overall) - 0.5, -0.5)
    return figure
