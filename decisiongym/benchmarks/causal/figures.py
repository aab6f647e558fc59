"""The bandits' figures, from stored values alone."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator

from decisiongym.benchmarks.causal.record import ArmsRecord
from decisiongym.core.reference import Reference
from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.layout import Drawing, Link, hull_outline, lay_out, padded_range
from decisiongym.evaluation.charts import plot_band
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import NON_NEGATIVE, UNBOUNDED, Range
from decisiongym.viz.charts import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure

Legend = list[tuple[Artist, str]]

_BLUE, _ORANGE, _GREEN = PALETTE[:3]
_MOST_NAMED_ARMS = 6
_ROOM_FOR_A_NAME = (0.35, 0.09)  # As shares of the axes' width and height.
_OFF_THE_SCALE = 15  # An agent this many times worse than the next is let off the chart.
_GRAPH_WIDTH = 5.2
_GRAPH_HEIGHT = 2.7


def running_totals(name: str, agents: Mapping[str, Sequence[Metrics]], within: Range = UNBOUNDED) -> Figure | None:
    """Each agent's ``regret`` or ``violation`` by round. None if no agent has that metric."""
    figure = new_figure()
    axes = new_axes(figure, "Round", f"{name.capitalize()} so far")
    legend: Legend = []
    mean_curves = []
    for index, (label, runs) in enumerate(agents.items()):
        rounds, curves = _curves(name, runs)
        if not rounds:
            continue
        line = plot_band(axes, [0, *rounds], [[0.0, *curve] for curve in curves], index, within)
        legend.append((line, label))
        mean_curves.append(np.asarray(line.get_ydata()))
    if not legend:
        return None

    title = name.capitalize()
    peaks = sorted((float(curve.max()) for curve in mean_curves), reverse=True)
    if len(peaks) > 2 and peaks[0] > _OFF_THE_SCALE * peaks[1] > 0:
        lowest = min(curve.min() for curve in mean_curves)
        axes.set_ylim(lowest - 0.05 * peaks[1], 1.3 * peaks[1])
        title += " (the highest curve leaves the chart)"
    axes.set_title(title, loc="left", size=10.5)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, legend)
    return figure


def validation_curves(agents: Mapping[str, Sequence[Metrics]], reference: Reference | None) -> Figure | None:
    """The regret on validation after each iteration, of the agents that measure it. None if none does."""
    figure = new_figure()
    axes = new_axes(figure, "Iteration", "Regret on validation")
    legend: Legend = []
    for index, (label, runs) in enumerate(agents.items()):
        iterations, curves = _curves("validation_regret", runs)
        if iterations:
            legend.append((plot_band(axes, iterations, curves, index, NON_NEGATIVE), label))
    if not legend:
        return None
    if reference is not None:
        legend.append((axes.axhline(-reference.value, color=INK, linestyle="--", linewidth=1), reference.kind))
    axes.set_title("Every iteration, before the best is kept", loc="left", size=10.5)
    add_legend(figure, legend)
    return figure


def _curves(name: str, runs: Sequence[Metrics]) -> tuple[list[int], list[list[float]]]:
    """Each N of the metrics ``NAME_after_N``, and each run's values of them."""
    prefix = f"{name}_after_"
    keys = [key for key in runs[0] if key.startswith(prefix)] if runs else []
    return [int(key.removeprefix(prefix)) for key in keys], [[metrics[key] for key in keys] for metrics in runs]


def hull_figure(record: ArmsRecord) -> Figure:
    """The arms by their first two rewards, with the hull. One reward is drawn against the arms' rank."""
    figure = new_figure()
    _draw_arms(figure, record)
    return figure


def graph_figure(record: ArmsRecord) -> Figure:
    """The rewards and their ancestors, with the variables that the frontier's arms set."""
    figure = new_figure()
    _draw_graph(figure, record)
    return figure


def arms_figure(record: ArmsRecord) -> Figure:
    """The graph beside the hull."""
    figure = new_figure(11.2, 4)
    # A subfigure takes axes and a legend as a figure does.
    left, right = cast(Sequence[Figure], figure.subfigures(1, 2))
    _draw_graph(left, record)
    _draw_arms(right, record)
    return figure


def _draw_arms(figure: Figure, record: ArmsRecord) -> None:
    means = np.array(record["means"])
    rewards = record["rewards"]
    labels = [f"Mean of {literal(name)}" for name in record.get("reward_labels", rewards)]
    has_hull = len(rewards) > 1
    if has_hull:
        points = means[:, :2]
        axes = new_axes(figure, labels[0], labels[1])
        low, high = padded_range(points)
        high[0] += 0.3 * (high[0] - low[0])  # Room for the names, outside the hull.
    else:
        best_first = np.argsort(-means[:, 0], kind="stable")
        ranks = np.argsort(best_first) + 1
        points = np.column_stack([ranks, means])
        axes = new_axes(figure, "Arms, best first", labels[0])
        low, high = padded_range(points)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))

    title = "The arms' exact means"
    if len(rewards) > 2:
        title += f" (2 of {len(rewards)} rewards)"
    axes.set_title(title, loc="left", size=10.5)

    legend = _draw_points(axes, points, record["frontier"])
    if has_hull:
        legend += _draw_hull(axes, points, low, floor=record["floors"].get(rewards[1]))
    _name_arms(axes, record, (points - low) / (high - low))
    add_legend(figure, legend)


def _draw_points(axes: Axes, points: np.ndarray, frontier: list[int]) -> Legend:
    on_frontier = np.isin(np.arange(len(points)), frontier)
    x, y = points.T
    (frontier_marks,) = axes.plot(x[on_frontier], y[on_frontier], "o", color=_GREEN, zorder=4)
    legend: Legend = [(frontier_marks, "frontier")]
    if not on_frontier.all():
        (other_marks,) = axes.plot(x[~on_frontier], y[~on_frontier], "o", color=MUTED, markersize=3.5)
        legend.append((other_marks, "other arms"))
    return legend


def _draw_hull(axes: Axes, points: np.ndarray, low: np.ndarray, floor: float | None) -> Legend:
    outline = hull_outline(points, low)
    area = np.vstack([outline, low])
    axes.fill(area[:, 0], area[:, 1], color=_GREEN, alpha=0.08, linewidth=0)
    (line,) = axes.plot(outline[:, 0], outline[:, 1], color=_GREEN, linewidth=1.3)
    legend: Legend = [(line, "hull")]
    if floor is not None:
        legend.append((axes.axhline(floor, color=_ORANGE, linestyle="--"), "floor"))
    return legend


def _name_arms(axes: Axes, record: ArmsRecord, positions: np.ndarray) -> None:
    """Name the frontier's arms, as far as there is room. Positions are shares of the axes' width and height."""
    taken: list[np.ndarray] = []
    for arm in record["frontier"]:
        has_room = all((np.abs(positions[arm] - other) > _ROOM_FOR_A_NAME).any() for other in taken)
        if has_room and len(taken) < _MOST_NAMED_ARMS:
            taken.append(positions[arm])
            name = textwrap.fill(record["names"][arm], 24, max_lines=3, placeholder=" …")
            axes.annotate(
                literal(name),
                xy=positions[arm],
                xytext=(5, 3),
                xycoords="axes fraction",
                textcoords="offset points",
                size=7.5,
                annotation_clip=False,
            )


class _Role(NamedTuple):
    """Variables that are drawn alike."""

    label: str
    variables: set[str]
    fill: str
    rim: str


def _draw_graph(figure: Figure, record: ArmsRecord) -> None:
    drawing = lay_out(CausalGraph(**record["graph"]), record["rewards"], _GRAPH_WIDTH, _GRAPH_HEIGHT)
    axes = figure.add_subplot(xlim=(0, _GRAPH_WIDTH), ylim=(_GRAPH_HEIGHT, 0), aspect="equal")
    axes.set_axis_off()
    title = "The graph"
    if drawing.left_out:
        title += f" ({drawing.left_out} variables that reach no reward are left out)"
    axes.set_title(title, loc="left", size=10.5)

    for link in drawing.links:
        _draw_link(axes, link)
    legend: Legend = []
    for role in _roles(record, shown=set(drawing.centres)):
        for name in sorted(role.variables):
            _draw_node(axes, drawing, name, role)
        if role.variables:
            mark = Line2D([], [], linestyle="none", marker="o", mfc=role.fill, mec=role.rim, markersize=8)
            legend.append((mark, role.label))
    if not all(link.directed for link in drawing.links):
        legend.append((Line2D([], [], color=MUTED, linestyle="--"), "hidden common cause"))
    add_legend(figure, legend)


def _roles(record: ArmsRecord, shown: set[str]) -> list[_Role]:
    rewards = set(record["rewards"])
    manipulable = shown & set(record["manipulable"])
    set_by_frontier = shown & {name for arm in record["frontier"] for name in record["arms"][arm]}
    return [
        _Role("reward", rewards, fill="#b8e4d6", rim=_GREEN),
        _Role("set by a frontier arm", set_by_frontier, fill="#f8dca3", rim=_BLUE),
        _Role("manipulable", manipulable - set_by_frontier, fill="white", rim=_BLUE),
        _Role("observed", shown - rewards - manipulable, fill="white", rim=MUTED),
    ]


def _draw_link(axes: Axes, link: Link) -> None:
    colour = INK if link.directed else MUTED
    axes.plot(link.path[:, 0], link.path[:, 1], color=colour, linestyle="-" if link.directed else "--", linewidth=0.9)
    for head in link.heads:
        axes.add_patch(Polygon(head, color=colour, linewidth=0))


def _draw_node(axes: Axes, drawing: Drawing, name: str, role: _Role) -> None:
    x, y = drawing.centres[name]
    axes.add_patch(Circle((x, y), drawing.radius, facecolor=role.fill, edgecolor=role.rim, zorder=3))
    font_size = float(np.clip(190 * drawing.radius / max(len(name), 4), 4.5, 10))
    halo = withStroke(linewidth=2, foreground=role.fill)  # A long name stays legible where it crosses the rim.
    axes.text(x, y, literal(name), ha="center", va="center", size=font_size, zorder=4, path_effects=[halo])
