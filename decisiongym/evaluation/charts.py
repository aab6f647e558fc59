"""Charts of agents' scores over seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from decisiongym.evaluation.statistics import UNBOUNDED, Estimate, Range, estimate
from decisiongym.viz.charts import INK, literal, new_figure, series_style

_MOST_LARGE_MARKERS = 54
_MOST_UPRIGHT_NAMES = 4
_MOST_ANNOTATED_COLUMNS = 14
_LONGEST_COLUMN_NAME = 24
_LONGEST_ROW_NAME = 28


def points_by_agent(
    axes: Axes,
    agents: Mapping[str, Sequence[Mapping[str, float]]],
    metrics: Sequence[str],
    positions: Sequence[float] | None = None,
    *,
    names: Sequence[str] | None = None,
    spread: float = 0.7,
    connect: bool = False,
    within: Range = UNBOUNDED,
) -> dict[str, Artist]:
    """Draw every agent's mean of each metric over seeds, with its 95% interval.

    An agent with no runs is not drawn, but keeps its colour and its place. A metric that a run lacks, or that is
    None or NaN there, is left out of the mean.

    Args:
        axes: The chart to draw on.
        agents: Each agent's metrics, seed by seed, as ``Evaluation.plots`` is given them.
        metrics: The metrics to draw, from left to right.
        positions: The x coordinate of each metric. The default is 0, 1, 2 and so on.
        names: A tick label for each metric. With these, every second metric is also shaded.
        spread: The width, along the x axis, that the agents share at one position.
        connect: Whether lines join an agent's points, as suits an ordered axis. Otherwise the chart has no
            vertical grid, and ends half a unit beyond the first and last positions.
        within: The metrics' range, at which the intervals stop.

    Returns:
        The legend's handle for each agent that was drawn, by label.
    """
    positions = range(len(metrics)) if positions is None else positions
    handles: dict[str, Artist] = {}
    for index, (label, runs) in enumerate(agents.items()):
        if not runs:
            continue
        values = np.array([[run.get(metric) for metric in metrics] for run in runs], float)
        line = plot_points(axes, positions, values, index, len(agents), spread, within)
        if connect:
            line.set(linestyle="-", linewidth=1, markersize=4)
        handles[label] = line
    if not connect:
        axes.grid(visible=False, axis="x")
        axes.set_xlim(min(positions) - 0.5, max(positions) + 0.5)
    if names is not None:
        _name_positions(axes, positions, names)
    return handles


def _name_positions(axes: Axes, positions: Sequence[float], names: Sequence[str]) -> None:
    for position in positions[1::2]:
        axes.axvspan(position - 0.5, position + 0.5, color=INK, alpha=0.04, linewidth=0)
    labels = [literal(name[-_LONGEST_COLUMN_NAME:]) for name in names]
    if len(names) > _MOST_UPRIGHT_NAMES:
        axes.set_xticks(positions, labels, rotation=30, ha="right")
    else:
        axes.set_xticks(positions, labels)


def plot_points(
    axes: Axes,
    positions: ArrayLike,
    runs: ArrayLike,
    index: int,
    count: int,
    spread: float = 0.7,
    within: Range = UNBOUNDED,
) -> Line2D:
    """Draw one agent's mean at each position, with its interval, beside the places of the other agents.

    ``runs`` is (seeds, positions), and values that are not finite are left out. The agent is number ``index`` of
    ``count``.
    """
    means, lows, highs = means_and_ends(_estimates(runs, within))
    margins = [means - lows, highs - means]
    shifted = np.asarray(positions) + spread * ((index + 0.5) / count - 0.5)
    size = 6 if len(means) * count <= _MOST_LARGE_MARKERS else 3
    bars = axes.errorbar(
        shifted, means, margins, **series_style(index), linestyle="none", markersize=size, elinewidth=1
    )
    return bars[0]


def plot_band(axes: Axes, steps: ArrayLike, curves: ArrayLike, index: int, within: Range = UNBOUNDED) -> Line2D:
    """Draw the mean of ``curves``, which is (seeds, steps), with its interval, in the style of agent ``index``."""
    means, lows, highs = means_and_ends(_estimates(curves, within))
    style = series_style(index)
    axes.fill_between(steps, lows, highs, color=style["color"], alpha=0.15, linewidth=0)
    return axes.plot(steps, means, **style, markersize=3.5, linewidth=1.5)[0]


def _estimates(runs: ArrayLike, within: Range) -> list[Estimate]:
    """Estimate the mean of each column from its finite values. That of a column with none is NaN."""
    points = []
    for values in np.transpose(runs):
        finite = values[np.isfinite(values)]
        points.append(estimate(finite if len(finite) else [np.nan], within))
    return points


def means_and_ends(points: Sequence[Estimate]) -> np.ndarray:
    """Return three rows: the central values, the intervals' lower ends, and their upper ends."""
    return np.reshape([(point.mean, *point.ends) for point in points], (-1, 3)).T


def matrix_figure(values: np.ndarray, rows: list[str], columns: list[str], title: str, divide: int = 0) -> Figure:
    """Draw a table of numbers, shaded by size, with a gap after the first ``divide`` columns."""
    figure = new_figure(5.6, 1.7 + 0.24 * len(rows))
    axes = figure.add_subplot()
    figure.suptitle(title, size=10.5)
    axes.imshow(values, cmap="Blues", aspect="auto")
    if len(columns) <= _MOST_ANNOTATED_COLUMNS:
        _annotate_cells(axes, values)
    column_labels = [literal(name[-_LONGEST_COLUMN_NAME:]) for name in columns]
    row_labels = [literal(name[-_LONGEST_ROW_NAME:]) for name in rows]
    axes.set_xticks(range(len(columns)), column_labels, rotation=35, ha="right", size=8.5)
    axes.set_yticks(range(len(rows)), row_labels, size=8.5)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if divide:
        axes.axvline(divide - 0.5, color="white", linewidth=5)
    return figure


def _annotate_cells(axes: Axes, values: np.ndarray) -> None:
    finite = values[np.isfinite(values)]
    if not finite.size:
        return
    decimals = 1 if np.abs(finite).max() >= 10 else 2
    dark_above = finite.min() + 0.6 * np.ptp(finite)
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if dark_above < value < np.inf else INK
        axes.text(column, row, f"{value:.{decimals}f}", ha="center", va="center", size=8, color=colour)
