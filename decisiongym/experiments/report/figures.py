"""The charts that every setting gets."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from decisiongym.evaluation.charts import plot_band
from decisiongym.experiments.report.summary import EnvResults, Summary
from decisiongym.viz.charts import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure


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
