"""Drawing a small policy as a graph."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.solvers.plans import ACTION, follow
from decisiongym.core.errors import InputError
from decisiongym.core.names import printable
from decisiongym.envs.common.tabular.model import Model
from decisiongym.viz.charts import INK, MUTED, PALETTE, new_figure

_MOST_NODES = 150
_MOST_PLANS = 20_000  # Over all steps, before those that act alike are merged.
_MOST_NAMES_ON_EDGE = 3
_COLUMN_INCHES = 2.3
_ROW_INCHES = 0.75

Branches = dict[int, dict[int, int]]
"""For each plan of one step: the plan that follows it after each possible observation."""


class Edge(NamedTuple):
    """An arrow to a node of the next step."""

    target: int
    """The node's index in its step."""
    symbols: tuple[int, ...]
    """The observations that lead there. It is empty where all of them do."""


class Node(NamedTuple):
    """An action, and what follows it."""

    action: int
    edges: tuple[Edge, ...]


def policy_graph(policy: Policy) -> tuple[list[list[Node]], dict[int, float]]:
    """The distinct nodes of each step, with only the branches that can occur; and each first node's probability."""
    cells, roots, probabilities = policy.plans
    steps: list[list[Node]] = []
    node_of_plan: dict[int, int] = {}
    for branches in reversed(_reachable_branches(policy)):
        nodes, node_of_plan = _merge_plans(cells, branches, node_of_plan)
        steps.insert(0, nodes)
    first_probabilities: dict[int, float] = defaultdict(float)
    for root, probability in zip(roots.tolist(), probabilities, strict=True):
        first_probabilities[node_of_plan[root]] += probability
    return steps, first_probabilities


def _reachable_branches(policy: Policy) -> list[Branches]:
    """For each step, the plans that can be reached. Those of the last step have no branches."""
    model = policy.task.model
    cells, roots, _ = policy.plans
    # For each plan of the present step, the states that are possible when it is played.
    supports = {root: model.starts.sum(axis=0) > 0 for root in roots.tolist()}
    steps: list[Branches] = []
    plan_count = 0
    while True:
        branches: Branches = {plan: {} for plan in supports}
        steps.append(branches)
        plan_count += len(branches)
        if plan_count > _MOST_PLANS:
            raise _too_large()
        if len(steps) == policy.task.horizon:
            return steps
        next_supports: dict[int, np.ndarray] = {}
        for plan, support in supports.items():
            for symbol, next_support in _supports_by_symbol(model, support, cells[plan, ACTION]).items():
                child = int(follow(cells, plan, symbol))
                branches[plan][symbol] = child
                next_supports[child] = next_supports.get(child, False) | next_support
        supports = next_supports


def _supports_by_symbol(model: Model, support: np.ndarray, action: int) -> dict[int, np.ndarray]:
    """The states that are possible after the action and each possible observation."""
    rows = slice(action * len(support), (action + 1) * len(support))
    is_reached = support @ model.transitions[rows] > 0
    emissions = model.emissions[rows].multiply(is_reached[:, None]).tocsc()
    possible_symbols = np.flatnonzero(emissions.sum(axis=0)).tolist()
    return {symbol: emissions[:, [symbol]].toarray()[:, 0] > 0 for symbol in possible_symbols}


def _merge_plans(
    cells: np.ndarray, branches: Branches, node_of_next_plan: dict[int, int]
) -> tuple[list[Node], dict[int, int]]:
    """Make one node of the plans of a step that act alike from there on. Returns the nodes, and each plan's index."""
    indices: dict[Node, int] = {}
    node_of_plan = {}
    for plan, children in branches.items():
        symbols_by_target = defaultdict(list)
        for symbol, child in children.items():
            symbols_by_target[node_of_next_plan[child]].append(symbol)
        forks = len(symbols_by_target) > 1
        edges = sorted(Edge(target, tuple(symbols) if forks else ()) for target, symbols in symbols_by_target.items())
        node = Node(int(cells[plan, ACTION]), tuple(edges))
        node_of_plan[plan] = indices.setdefault(node, len(indices))
    return list(indices), node_of_plan


def _too_large() -> InputError:
    return InputError(f"the policy has over {_MOST_NODES} nodes, too many to draw. Try a shorter horizon")


def draw_policy(policy: Policy, title: str) -> Figure:
    """Draw the policy with its steps from left to right. A box is an action, and an arrow the observations after it.

    Raises:
        InputError: The policy has too many nodes.
    """
    steps, first_probabilities = policy_graph(policy)
    if sum(len(nodes) for nodes in steps) > _MOST_NODES:
        raise _too_large()
    model = policy.task.model
    rows = max(len(nodes) for nodes in steps)
    figure = new_figure(_COLUMN_INCHES * len(steps) + 0.8, _ROW_INCHES * rows + 1.3)
    axes = figure.add_subplot(xlim=(-0.6, len(steps) - 0.65), ylim=(rows / 2 + 0.3, -rows / 2 - 0.4))
    axes.set_axis_off()
    axes.set_title(printable(title), loc="left", parse_math=False)

    boxes = []
    for step, (nodes, ranks) in enumerate(zip(steps, _ranks(steps), strict=True)):
        axes.text(step, -rows / 2 - 0.2, f"step {step + 1}", ha="center", color=MUTED, size=9)
        heights = (ranks + 0.5) * rows / len(nodes) - rows / 2
        boxes.append([draw_action(axes, model, node.action, step, y) for node, y in zip(nodes, heights, strict=True)])
    for index, probability in first_probabilities.items():
        draw_probability(axes, boxes[0][index], probability)
    for step, nodes in enumerate(steps):
        for box, node in zip(boxes[step], nodes, strict=True):
            for edge in node.edges:
                names = [model.observations[symbol] for symbol in edge.symbols]
                _draw_edge(axes, box, boxes[step + 1][edge.target], names)
    return figure


def _ranks(steps: list[list[Node]]) -> list[np.ndarray]:
    """Each node's place from the top: near the mean place of its parents, so that few arrows cross."""
    ranks = [np.arange(len(steps[0]))]
    for nodes, next_nodes in itertools.pairwise(steps):
        parent_ranks: list[list[int]] = [[] for _ in next_nodes]
        for rank, node in zip(ranks[-1].tolist(), nodes, strict=True):
            for edge in node.edges:
                parent_ranks[edge.target].append(rank)
        order = np.argsort([np.mean(parents) for parents in parent_ranks], kind="stable")
        ranks.append(np.argsort(order))
    return ranks


def draw_probability(axes: Axes, box: Text, probability: float) -> None:
    """Write, left of a first node's box, how likely the policy is to begin there."""
    text = f"{probability:.1%}"
    axes.annotate(text, (0, 0.5), xycoords=box, xytext=(-8, 0), textcoords="offset points", ha="right", va="center")


def draw_action(axes: Axes, model: Model, action: int, x: float, y: float) -> Text:
    """A node's box."""
    box = {"boxstyle": "round,pad=0.35", "fc": "white", "lw": 1.6, "ec": PALETTE[action % len(PALETTE)]}
    name = model.actions[action]
    return axes.text(x, y, printable(name), ha="center", va="center", size=10, color=INK, parse_math=False, bbox=box)


def _draw_edge(axes: Axes, source: Text, target: Text, names: list[str]) -> None:
    """An arrow from the right of one box to the left of another, labelled with the names of its observations."""
    arrow = {"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "shrinkA": 4, "shrinkB": 4}
    axes.annotate("", xy=(0, 0.5), xycoords=target, xytext=(1, 0.5), textcoords=source, arrowprops=arrow)
    x, y = 0.6 * np.array(source.get_position()) + 0.4 * np.array(target.get_position())
    draw_label(axes, names, x, y)


def draw_label(axes: Axes, names: list[str], x: float, y: float) -> None:
    """The names of an arrow's observations, if it has any."""
    if not names:
        return
    label = ", ".join(names[:_MOST_NAMES_ON_EDGE])
    if len(names) > _MOST_NAMES_ON_EDGE:
        label += f" +{len(names) - _MOST_NAMES_ON_EDGE}"
    backing = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.85}
    axes.text(x, y, printable(label), ha="center", va="center", size=7.5, bbox=backing, parse_math=False, zorder=5)
