"""Charts of agents' scores over seeds."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from decisiongym.evaluation.statistics import estimate
from decisiongym.viz.charts import INK, literal, new_figure, series_style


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
