"""The charts that every setting gets."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from decisiongym.evaluation.charts import plot_band
from decisiongym.experiments.report.summary import AgentResults, EnvResults, Summary
from decisiongym.viz.charts import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure


def learning_curves(env: EnvResults) -> Figure | None:
    """Each learner's mean score over the seeds, with its interval. None if no agent has a learning curve."""
    figure = new_figure(height=3.4 + 0.12 * max(len(env.agents) - 5, 0))  # A long legend needs more room.
    axes = new_axes(figure, "Environment steps", env.manifest["score_name"])
    axes.set_title("Learning curves", loc="left", size=10.5)
    legend = []
    for index, agent in enumerate(env.agents):
        line = _plot_learning_curve(axes, agent, index)
        if line is not None:
            legend.append((line, agent.label))
    if not legend:
        return None
    if env.reference:
        line = axes.axhline(env.reference.value, color=INK, linestyle="--", linewidth=1)
        legend.append((line, env.reference.kind))
    # The limits follow the lines alone, so that the wide intervals of few seeds do not flatten them.
    heights = np.concatenate([np.asarray(line.get_ydata()) for line, _ in legend])
    span = np.ptp(heights)
    if span > 0:
        axes.set_ylim(heights.min() - 0.06 * span, heights.max() + 0.1 * span)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    add_legend(figure, legend)
    return figure


def _plot_learning_curve(axes: Axes, agent: AgentResults, index: int) -> Line2D | None:
    """Draw an agent's curves at the steps of the one that ends first."""
    curves = [np.array(run["curve"]) for run in agent.runs.values() if len(run["curve"]) > 1]
    if not curves:
        return None
    shortest = min(curves, key=lambda curve: curve[-1, 0])
    steps = shortest[:, 0]
    scores = [np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves]
    return plot_band(axes, steps, scores, index)


def overall_scores(summary: Summary) -> Figure | None:
    """Each agent's interquartile mean across the environments. None if no agent ran in several."""
    count = len(summary.overall)
    if not count:
        return None
    figure = new_figure(7, 1.0 + 0.3 * count)
    axes = new_axes(figure, "Normalised score: 0 is random play, 1 the reference", "")
    for row, score in enumerate(summary.overall.values()):
        low = score.mean if score.low is None else score.low
        high = score.mean if score.high is None else score.high
        axes.plot([low, high], [row, row], color=PALETTE[0], linewidth=5, alpha=0.35)
        axes.plot(score.mean, row, "o", color=PALETTE[0], markersize=5)
    axes.axvline(0, color=MUTED, linewidth=1)
    axes.axvline(1, color=INK, linestyle="--", linewidth=1)
    axes.set_yticks(range(count), [literal(label) for label in summary.overall])
    axes.set_ylim(count - 0.5, -0.5)
    return figure
