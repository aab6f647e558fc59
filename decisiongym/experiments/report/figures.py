"""The charts that every setting gets."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from decisiongym.evaluation.charts import matrix_figure, means_and_ends, plot_band
from decisiongym.evaluation.statistics import Estimate, Range, estimate
from decisiongym.experiments.report.results import AgentResults, EnvResults
from decisiongym.experiments.report.summary import Summary
from decisiongym.experiments.report.tables import brief_improvements, pair_label
from decisiongym.viz.charts import INK, MUTED, PALETTE, add_legend, literal, new_axes, new_figure, series_style

_NORMALISED_SCORE = "Normalised score: 0 is random play, 1 the reference"
_WARNING_COLOUR = "#b3361b"
_MARKERS_PER_PROFILE = 5
_KEPT_AT_EACH_END = 15  # Characters of a long name.


def learning_curves(env: EnvResults) -> Figure | None:
    """Each learner's mean score over the seeds, with its interval. None if no agent has a learning curve."""
    figure = _figure_with_legend(len(env.agents))
    axes = new_axes(figure, "Environment steps", env.manifest["score_name"])
    axes.set_title(f"Learning curves, on the {env.curve_split} split", loc="left", size=10.5)
    legend = []
    for index, agent in enumerate(env.agents):
        line = _plot_learning_curve(axes, agent, index, env.range_of("score"))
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


def _plot_learning_curve(axes: Axes, agent: AgentResults, index: int, within: Range) -> Line2D | None:
    """Draw an agent's curves at the steps of the one that ends first, without the points that are not finite."""
    curves = [np.reshape(run["curve"], (-1, 2)) for run in agent.runs.values()]
    curves = [curve[np.isfinite(curve[:, 1])] for curve in curves]
    curves = [curve for curve in curves if len(curve) > 1]
    if not curves:
        return None
    shortest = min(curves, key=lambda curve: curve[-1, 0])
    steps = shortest[:, 0]
    scores = [np.interp(steps, curve[:, 0], curve[:, 1]) for curve in curves]
    return plot_band(axes, steps, scores, index, within)


def agents_cross_play(env: EnvResults) -> Figure | None:
    """The mean return of each trained agent beside each other one. None if there are no two to cross."""
    result = env.cross_play
    if result is None or len(result["labels"]) < 2:
        return None
    title = f"Cross-play of the agents of seed {result['seed']}: mean return"
    figure = matrix_figure(np.array(result["returns"], float), result["labels"], result["labels"], title)
    figure.set_figheight(figure.get_figheight() + 0.8)
    figure.axes[0].set_xlabel("Partner", size=9.5)
    figure.axes[0].set_ylabel("Agent", size=9.5)
    return figure


def overall_scores(summary: Summary) -> Figure | None:
    """Each agent's interquartile mean across the environments. None if no agent ran in several."""
    if not summary.overall:
        return None
    rows = [(_shortened(role), score) for role, score in summary.overall.items()]
    return _normalised_chart(rows)


def leaders_chart(summary: Summary) -> Figure | None:
    """The mean normalised score of each environment's leaders. None where the summary has no leaders."""
    rows = [
        (f"{_shortened(env.name)}: {_shortened(agent.label)}", estimate(env.normalised_scores(agent)))
        for env, agent in summary.leaders
    ]
    return _normalised_chart(rows) if rows else None


def _normalised_chart(rows: Sequence[tuple[str, Estimate]]) -> Figure:
    figure, axes = _interval_chart(rows, _NORMALISED_SCORE)
    axes.axvline(0, color=MUTED, linewidth=1)
    axes.axvline(1, color=INK, linestyle="--", linewidth=1)
    return figure


def improvement_chart(summary: Summary) -> Figure | None:
    """The probabilities of improvement across the environments. None if no two agents ran in several."""
    if len(summary.envs) < 2 or not summary.improvements:
        return None
    rows = [
        (pair_label((_shortened(first), _shortened(second))), probability)
        for (first, second), probability in brief_improvements(summary).items()
    ]
    figure, axes = _interval_chart(rows, "Probability of improvement")
    axes.axvline(0.5, color=INK, linestyle="--", linewidth=1)
    axes.set_xlim(-0.02, 1.02)
    return figure


def _interval_chart(rows: Sequence[tuple[str, Estimate]], x_label: str) -> tuple[Figure, Axes]:
    """A chart with a row for each labelled estimate, which is a point within its interval."""
    figure = new_figure(7, 1.0 + 0.3 * len(rows))
    axes = new_axes(figure, x_label, "")
    for row, (_, value) in enumerate(rows):
        axes.plot(value.ends, [row, row], color=PALETTE[0], linewidth=5, alpha=0.35, solid_capstyle="butt")
        axes.plot(value.mean, row, "o", color=PALETTE[0], markersize=5)
    axes.set_yticks(range(len(rows)), [literal(label) for label, _ in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure, axes


def performance_profiles(summary: Summary) -> Figure | None:
    """Each agent's share of runs above each normalised score, with its interval. None if no agent has a profile."""
    if not summary.profiles:
        return None
    figure = _figure_with_legend(len(summary.profiles))
    axes = new_axes(figure, _NORMALISED_SCORE, "Share of runs above that score")
    axes.set_title("Performance profiles", loc="left", size=10.5)
    legend = []
    for index, (role, shares) in enumerate(summary.profiles.items()):
        means, lows, highs = means_and_ends(shares)
        style = series_style(index)
        axes.fill_between(summary.thresholds, lows, highs, step="post", color=style["color"], alpha=0.15, linewidth=0)
        # Profiles often coincide, so each has its markers at thresholds of its own.
        spacing = max(len(means) // _MARKERS_PER_PROFILE, 1)
        marked = (2 * index % spacing, spacing)
        (line,) = axes.step(summary.thresholds, means, where="post", **style, markevery=marked, markersize=4)
        legend.append((line, role))
    axes.set_ylim(-0.04, 1.04)
    add_legend(figure, legend)
    return figure


def mark_warned(figure: Figure, labels: Sequence[str]) -> None:
    """Write along a figure's right edge which agents have warnings, since its file may be read apart from them."""
    engine = figure.get_layout_engine()
    if isinstance(engine, ConstrainedLayoutEngine):
        engine.set(rect=(0, 0, 0.96, 1))
    text = literal(f"See the warnings on {_shortened(', '.join(labels))}")
    figure.text(0.98, 0.5, text, rotation=90, ha="center", va="center", size=7, color=_WARNING_COLOUR)


def _figure_with_legend(entries: int) -> Figure:
    return new_figure(height=3.4 + 0.12 * max(entries - 5, 0))  # A long legend needs more room.


def _shortened(name: str) -> str:
    """A name that leaves room for the chart. Its middle goes, since names tend to differ at one of their ends."""
    if len(name) <= 2 * _KEPT_AT_EACH_END + 1:
        return name
    return f"{name[:_KEPT_AT_EACH_END]}…{name[-_KEPT_AT_EACH_END:]}"
