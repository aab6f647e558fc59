"""The figure of communication: each agent's reward against its cost."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from decisiongym.core.reference import Reference
from decisiongym.envs.communication.task import BUDGET, FRONTIERS
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import estimate
from decisiongym.viz.charts import INK, MUTED, add_legend, new_axes, new_figure, series_style


def reward_against_cost(reference: Reference | None, agents: Mapping[str, Sequence[Metrics]]) -> Figure:
    """Draw each agent's mean cost and reward with their intervals, beside the budget and the best that can be done."""
    figure = new_figure(5.6, 3.6 + 0.09 * len(agents))
    axes = new_axes(figure, "Cost: the share of the other seats that a seat hears", "Reward for a step of the world")
    entries = _draw_reference(axes, reference) if reference else []
    for index, (label, runs) in enumerate(agents.items()):
        if not runs:
            continue
        cost = estimate([run["cost"] for run in runs])
        reward = estimate([run["reward"] for run in runs])
        bars = axes.errorbar(
            cost.mean, reward.mean, reward.margin, cost.margin, **series_style(index), linestyle="none", elinewidth=1
        )
        entries.append((bars[0], label))
    axes.set_xlim(-0.04, 1.04)
    add_legend(figure, entries)
    return figure


def _draw_reference(axes: Axes, reference: Reference) -> list[tuple[Artist, str]]:
    """Draw the budget, and the curves of the optimum or else the bound. Returns their entries in the legend."""
    entries: list[tuple[Artist, str]] = []
    frontiers = reference.details.get(FRONTIERS, {})
    for (label, points), style in zip(frontiers.items(), itertools.cycle(["-", "--"])):
        (line,) = axes.plot(*np.transpose(points), color=INK, linestyle=style, linewidth=1)
        entries.append((line, label))
    if not frontiers:
        entries.append((axes.axhline(reference.value, color=INK, linewidth=1), reference.kind))
    entries.append((axes.axvline(reference.details[BUDGET], color=MUTED, linestyle=":", linewidth=1), "budget"))
    return entries
