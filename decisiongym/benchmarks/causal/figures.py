"""The bandits' figures, from stored values alone."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from matplotlib.patheffects import withStroke
from matplotlib.ticker import EngFormatter, MaxNLocator

from decisiongym.envs.causal.graph import CausalGraph
from decisiongym.envs.causal.layout import hull_outline, lay_out, padded_range
from decisiongym.evaluation.charts import plot_band
from decisiongym.evaluation.scoring import Metrics
from decisiongym.viz.charts import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure

_BLUE, _ORANGE, _GREEN = PALETTE[:3]
_MOST_NAMED_ARMS = 6
_OFF_THE_SCALE = 15  # An agent this many times worse than the next is let off the chart.


def running_totals(name: str, agents: Mapping[str, Sequence[Metrics]]) -> Figure | None:
    """Regret or violation by round."""
    figure, legend, prefix, means = new_figure(), [], f"{name}_after_", []
    axes = new_axes(figure, "Round", f"{name.capitalize()} so far")
    for index, (label, runs) in enumerate(agents.items()):
        if keys := [key for key in (runs[0] if runs else ()) if key.startswith(prefix)]:
            rounds = [0, *(int(key.removeprefix(prefix)) for key in keys)]
            line = plot_band(axes, rounds, [[0, *(metrics[key] for key in keys)] for metrics in runs], index)
            legend.append((line, label))
            means.append(np.asarray(line.get_ydata()))
    if not legend:
        return None
    tops, title = sorted(float(mean.max()) for mean in means), name.capitalize()
    if len(tops) > 2 and tops[-1] > _OFF_THE_SCALE * tops[-2] > 0:
        axes.set_ylim(min(mean.min() for mean in means) - 0.05 * tops[-2], 1.3 * tops[-2])
        title += " (the highest curve leaves the chart)"
    axes.set_title(title, loc="left", size=10.5)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, legend)
    return figure


def hull_figure(record: Mapping[str, Any], figure: Any = None) -> Figure:
    """The arms by their first two rewards, with the hull. One reward is drawn against the arms' rank."""
    figure, means, rewards = figure or new_figure(), np.array(record["means"]), record["rewards"]
    flat, on_frontier = len(rewards) == 1, np.isin(np.arange(len(means)), record["frontier"])
    points = np.column_stack([np.argsort(np.argsort(-means[:, 0], kind="stable")) + 1, means]) if flat else means[:, :2]
    labels = [f"Mean of {literal(name)}" for name in rewards]
    across, up = (["Arms, best first", *labels] if flat else labels)[:2]
    axes, (low, high) = new_axes(figure, across, up), padded_range(points)
    if flat:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        high[0] += 0.3 * (high[0] - low[0])  # Room for the names, outside the hull.
    axes.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_title(
        "The arms' exact means" + f" (2 of {len(rewards)} rewards)" * (len(rewards) > 2), loc="left", size=10.5
    )
    legend: list[tuple[Any, str]] = [(axes.plot(*points[on_frontier].T, "o", color=_GREEN, zorder=4)[0], "frontier")]
    if not on_frontier.all():
        legend.append((axes.plot(*points[~on_frontier].T, "o", color=MUTED, markersize=3.5)[0], "other arms"))
    if not flat:
        outline = hull_outline(points, low)
        axes.fill(*np.vstack([outline, low]).T, color=_GREEN, alpha=0.08, linewidth=0)
        legend.append((axes.plot(*outline.T, color=_GREEN, linewidth=1.3)[0], "hull"))
        if rewards[1] in record["floors"]:
            legend.append((axes.axhline(record["floors"][rewards[1]], color=_ORANGE, linestyle="--"), "floor"))
    _name_arms(axes, record, (points - low) / (high - low))
    add_legend(figure, legend)
    return figure


def _name_arms(axes: Any, record: Mapping[str, Any], places: np.ndarray) -> None:
    """The frontier's arms, as far as their names have room."""
    named: list[np.ndarray] = []
    for arm in record["frontier"]:
        if len(named) < _MOST_NAMED_ARMS and all((np.abs(places[arm] - other) > (0.35, 0.09)).any() for other in named):
            named.append(places[arm])
            name = literal(textwrap.fill(record["names"][arm], 24, max_lines=3, placeholder=" …"))
            axes.annotate(name, places[arm], (5, 3), "axes fraction", "offset points", size=7.5, annotation_clip=False)


def graph_figure(record: Mapping[str, Any], figure: Any = None) -> Figure:
    """The rewards and their ancestors, with the variables that the frontier's arms set."""
    figure, width, height = figure or new_figure(), 5.2, 2.7
    drawing = lay_out(CausalGraph(**record["graph"]), record["rewards"], width, height)
    axes = figure.add_subplot(xlim=(0, width), ylim=(height, 0), aspect="equal")
    axes.set_axis_off()
    left_out = f" ({drawing.left_out} variables that reach no reward are left out)" * bool(drawing.left_out)
    axes.set_title(f"The graph{left_out}", loc="left", size=10.5)
    for link in drawing.links:
        axes.plot(
            *link.path.T, color=INK if link.directed else MUTED, linestyle="-" if link.directed else "--", linewidth=0.9
        )
        for head in link.heads:
            axes.add_patch(Polygon(head, color=INK if link.directed else MUTED, linewidth=0))
    chosen = {name for arm in record["frontier"] for name in record["arms"][arm]}
    looks = {
        "reward": ("#b8e4d6", _GREEN, set(record["rewards"])),
        "set by a frontier arm": ("#f8dca3", _BLUE, chosen),
        "manipulable": ("white", _BLUE, set(record["manipulable"]) - chosen),
        "observed": ("white", MUTED, drawing.centres.keys() - {*record["rewards"], *record["manipulable"]}),
    }
    legend = []
    for role, (fill, rim, names) in looks.items():
        for name in sorted(names & drawing.centres.keys()):
            axes.add_patch(
                Circle(tuple(drawing.centres[name]), drawing.radius, facecolor=fill, edgecolor=rim, zorder=3)
            )
            size = float(np.clip(190 * drawing.radius / max(len(name), 4), 4.5, 10))
            halo = [withStroke(linewidth=2, foreground=fill)]
            axes.text(
                *drawing.centres[name],
                literal(name),
                ha="center",
                va="center",
                size=size,
                zorder=4,
                path_effects=halo,
            )
        if names & drawing.centres.keys():
            legend.append((Line2D([], [], linestyle="none", marker="o", mfc=fill, mec=rim, markersize=8), role))
    if not all(link.directed for link in drawing.links):
        legend.append((Line2D([], [], color=MUTED, linestyle="--"), "hidden common cause"))
    add_legend(figure, legend)
    return figure


def arms_figure(record: Mapping[str, Any]) -> Figure:
    """The graph beside the hull."""
    figure = new_figure(11.2, 4)
    halves: Sequence[SubFigure] = list(figure.subfigures(1, 2, squeeze=False)[0])
    graph_figure(record, halves[0])
    hull_figure(record, halves[1])
    return figure
