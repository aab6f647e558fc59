"""The report's figure for multi-environment POMDPs."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from decisiongym.benchmarks.mepomdp.metrics import start_metrics
from decisiongym.core.reference import Reference
from decisiongym.evaluation.charts import points_by_agent
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import UNBOUNDED, Range
from decisiongym.viz.charts import INK, add_legend, new_axes, new_figure

_MOST_NAMED_STARTS = 12


def returns_by_start(
    reference: Reference | None, agents: Mapping[str, Sequence[Metrics]], within: Range = UNBOUNDED
) -> Figure | None:
    """Draw each agent's return from each start, with the reference as a line. Returns None if no agent has a run."""
    all_runs = [metrics for runs in agents.values() for metrics in runs]
    if not all_runs:
        return None
    metrics = start_metrics(all_runs[0])
    names = None
    if len(metrics) <= _MOST_NAMED_STARTS:
        names = reference.details["starts"] if reference else [str(start) for start in range(len(metrics))]
    figure = new_figure()
    axes = new_axes(figure, "Start", "Expected return")
    axes.set_title("Return from each start", loc="left", size=10.5)
    handles = points_by_agent(axes, agents, metrics, names=names, within=within)
    legend = [(handle, label) for label, handle in handles.items()]
    if reference:
        legend.append((axes.axhline(reference.value, color=INK, linestyle="--", linewidth=1), reference.kind))
    add_legend(figure, legend)
    return figure
