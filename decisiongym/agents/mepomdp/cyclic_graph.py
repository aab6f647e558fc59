"""Drawing a small policy without a horizon, as a graph with cycles.

The solver's own graph has none: it unrolls the same behaviour over hundreds of steps. So two of its nodes are drawn
as one where they take the same action, and the first earns as much as the second from the belief that reaches it.
"""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from matplotlib.text import Text

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.policy_graph import draw_action, draw_label, draw_probability
from decisiongym.core.errors import InputError
from decisiongym.core.names import printable
from decisiongym.envs.common.tabular.model import Model
from decisiongym.viz.charts import MUTED, new_figure

_MOST_NODES = 40
_SAME_VALUE = 1e-4  # Of the range of returns.
_COLUMN_INCHES = 2.3
_ROW_INCHES = 1.1
_BENDS = (0.12, -0.2, 0.25, -0.33, 0.38)  # An arrow takes the first that keeps clear of the other boxes.
_CLEARANCE_INCHES = 0.4
_CURVE_POINTS = 41
_FAR_AWAY = [(-100, -100)]


class MergedNode(NamedTuple):
    """A node of the solver's graph that stands for all that act like it."""

    node: int
    belief: np.ndarray
    """With which it is first reached."""
    depth: int
    targets: dict[int, int]
    """By possible observation: the next node's place in the merged graph."""


def merged_graph(policy: Policy) -> tuple[list[MergedNode], dict[int, float]]:
    """The nodes that differ, the nearest first; and the probability of beginning at each first one.

    Raises:
        InputError: There are too many to draw.
    """
    model = policy.task.model
    graph = policy.graph
    tolerance = _SAME_VALUE * np.ptp(model.tables.reward) / (1 - policy.task.discount)
    merged: list[MergedNode] = []

    def place_of(node: int, belief: np.ndarray, depth: int) -> int:
        places = [
            place
            for place, other in enumerate(merged)
            if graph.actions[other.node] == graph.actions[node] and not belief[other.belief == 0].any()
        ]
        gains = (graph.values[[merged[place].node for place in places]] - graph.values[node]) @ belief
        # The plans that begin a mixture earn alike on average. Only their values by state tell them apart.
        if places and gains.max() >= -tolerance and depth:
            return places[gains.argmax()]
        if len(merged) == _MOST_NODES:
            raise InputError(f"the policy has over {_MOST_NODES} nodes that differ, too many to draw")
        merged.append(MergedNode(node, belief, depth, {}))
        return len(merged) - 1

    _, roots, probabilities = policy.plans
    prior = model.prior().sum(axis=0)
    first_nodes = graph.plans.searchsorted(roots).tolist()
    first = {place_of(node, prior, 0): float(share) for node, share in zip(first_nodes, probabilities, strict=True)}
    for source in merged:  # It grows meanwhile.
        for symbol, belief in _posteriors(model, source.belief, graph.actions[source.node]).items():
            source.targets[symbol] = place_of(graph.children[source.node, symbol], belief, source.depth + 1)
    return merged, first


def _posteriors(model: Model, belief: np.ndarray, action: int) -> dict[int, np.ndarray]:
    """The belief after the action and each possible observation."""
    rows = slice(action * len(belief), (action + 1) * len(belief))
    joint = model.emissions[rows].multiply((belief @ model.transitions[rows])[:, None]).tocsc()
    chances = joint.sum(axis=0)
    return {symbol: joint[:, [symbol]].toarray()[:, 0] / chances[symbol] for symbol in np.flatnonzero(chances).tolist()}


def draw_endless_policy(policy: Policy, title: str) -> Figure:
    """Draw the merged graph, with each node as far to the right as it takes steps to reach it.

    Raises:
        InputError: The policy has too many nodes.
    """
    model = policy.task.model
    merged, first = merged_graph(policy)
    depths = np.array([node.depth for node in merged])
    heights = np.bincount(depths)
    rows = max(heights.max(), 2)
    figure = new_figure(_COLUMN_INCHES * len(heights) + 0.8, _ROW_INCHES * rows + 1.3)
    axes = figure.add_subplot(xlim=(-0.6, len(heights) - 0.5), ylim=(rows / 2 + 0.2, -rows / 2 - 0.2))
    axes.set_axis_off()
    axes.set_title(printable(title), loc="left", parse_math=False)
    boxes = []
    for place, node in enumerate(merged):
        rank = np.count_nonzero(depths[:place] == node.depth)
        y = (rank + 0.5) * rows / heights[node.depth] - rows / 2
        boxes.append(draw_action(axes, model, int(policy.graph.actions[node.node]), node.depth, y))
    for place, probability in first.items():
        draw_probability(axes, boxes[place], probability)
    figure.draw_without_rendering()  # The arrows end at the boxes' edges, which are known only now.
    for box, node in zip(boxes, merged, strict=True):
        names_by_target = defaultdict(list)
        for symbol, target in node.targets.items():
            names_by_target[target].append(model.observations[symbol])
        for target, names in names_by_target.items():
            _draw_arrow(axes, box, boxes[target], boxes, names if len(names_by_target) > 1 else [])
    return figure


def _draw_arrow(axes: Axes, source: Text, target: Text, boxes: list[Text], names: list[str]) -> None:
    """A bent arrow, so that one which leads back takes another way. One from a box to itself is a loop above it."""
    start = np.array(source.get_position(), float)
    end = np.array(target.get_position(), float)
    style: dict[str, Any] = {"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "mutation_scale": 10}
    if source is target:
        left, right = start + np.array([[-0.08, -0.12], [0.08, -0.12]])
        axes.add_patch(FancyArrowPatch(tuple(left), tuple(right), connectionstyle="arc3,rad=-1.2", **style))
        draw_label(axes, names, start[0], start[1] - 0.42)
        return
    curves = {bend: _curve(axes, start, end, bend) for bend in _BENDS}
    others = axes.transData.transform([box.get_position() for box in boxes if box not in (source, target)] or _FAR_AWAY)
    clearances = [np.linalg.norm(curve[:, None] - others, axis=2).min() / axes.figure.dpi for curve in curves.values()]
    bend = _BENDS[np.minimum(clearances, _CLEARANCE_INCHES).argmax()]
    ends: dict[str, Any] = {"patchA": source.get_bbox_patch(), "patchB": target.get_bbox_patch()}
    axes.add_patch(FancyArrowPatch(tuple(start), tuple(end), connectionstyle=f"arc3,rad={bend}", **ends, **style))
    draw_label(axes, names, *axes.transData.inverted().transform(curves[bend][_CURVE_POINTS // 2]))


def _curve(axes: Axes, start: np.ndarray, end: np.ndarray, bend: float) -> np.ndarray:
    """Points along an arrow, in pixels, where Matplotlib bends it as a quadratic curve."""
    begin, finish = axes.transData.transform([start, end])
    control = (begin + finish) / 2 + bend * np.array([finish[1] - begin[1], begin[0] - finish[0]])
    t = np.linspace(0, 1, _CURVE_POINTS)[:, None]
    return (1 - t) ** 2 * begin + 2 * t * (1 - t) * control + t**2 * finish
