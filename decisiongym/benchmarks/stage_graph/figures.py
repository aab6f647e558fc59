"""The figures of a comparison on stage graphs: success and the event chain, by horizon."""

import math
from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from decisiongym.evaluation.charts import points_by_agent
from decisiongym.evaluation.scoring import Metrics
from decisiongym.evaluation.statistics import SHARE
from decisiongym.viz.charts import add_legend, new_axes, new_figure

_MOST_TICKS = 10


def success_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure | None:
    """Draw each agent's success by horizon. None is returned if no agent has been scored."""
    return _rates_by_horizon(agents, ["success"], side=1, height=3.4)


def chain_figure(agents: Mapping[str, Sequence[Metrics]]) -> Figure | None:
    """Draw the three rates of the event chain, and drift, by horizon. None is returned if no agent has been scored."""
    return _rates_by_horizon(agents, ["legality", "bridging", "termination", "drift"], side=2, height=4.2)


def _rates_by_horizon(
    agents: Mapping[str, Sequence[Metrics]], rates: Sequence[str], side: int, height: float
) -> Figure | None:
    """Draw a chart for each rate, in a square of ``side`` by ``side``. A rate with nothing under it leaves a gap."""
    horizons = _scored_horizons(agents)
    if not horizons:
        return None
    figure = new_figure(5.6, height + 0.1 * len(agents))
    ticks = horizons[:: math.ceil(len(horizons) / _MOST_TICKS)]
    for index, rate in enumerate(rates):
        in_last_row = index // side == side - 1
        axes = new_axes(figure, "Horizon" if in_last_row else "", rate.capitalize(), (side, side, index + 1))
        axes.set(xticks=ticks, ylim=(-0.04, 1.04))
        metrics = [f"{rate}_h{horizon}" for horizon in horizons]
        handles = points_by_agent(axes, agents, metrics, horizons, spread=0.4, connect=True, within=SHARE)
    add_legend(figure, [(handle, label) for label, handle in handles.items()])
    return figure


def _scored_horizons(agents: Mapping[str, Sequence[Metrics]]) -> list[int]:
    """The horizons at which any run was scored. Runs on different graphs may have different ones."""
    names = {name for runs in agents.values() for metrics in runs for name in metrics}
    return sorted(int(name.removeprefix("success_h")) for name in names if name.startswith("success_h"))
