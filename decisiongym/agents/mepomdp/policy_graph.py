"""Drawing a small policy as a graph."""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from decisiongym.agents.mepomdp.policy import Policy
from decisiongym.agents.mepomdp.solvers.plans import ACTION, follow
from decisiongym.core.errors import InputError
from decisiongym.envs.common.tabular.model import Model
from decisiongym.viz.charts import INK, MUTED, PALETTE, new_figure

_MOST_NODES, _MOST_VISITS = 150, 20_000
_COLUMN_INCHES, _ROW_INCHES = 2.3, 0.75


class Node(NamedTuple):
    """An action, and for each node of the next step, the observations that lead there if that matters."""

    action: int
    edges: tuple[tuple[int, tuple[int, ...]], ...]


def policy_graph(policy: Policy) -> tuple[list[list[Node]], dict[int, float]]:
    """The distinct nodes of each step, with only the branches that can occur; and the first step's odds."""
    (cells, roots, probabilities), model = policy.plans, policy.task.model
    supports = {int(root): model.starts.sum(axis=0) > 0 for root in roots}
    branches: list[dict[int, dict[int, int]]] = []
    for step in range(policy.task.horizon):
        branches.append({plan: {} for plan in supports})
        if sum(map(len, branches)) > _MOST_VISITS:
            raise _too_large()
        following: dict[int, np.ndarray] = {}
        for plan, support in supports.items() if step + 1 < policy.task.horizon else ():
            for symbol, reached in _successors(model, support, cells[plan, ACTION]).items():
                child = branches[step][plan][symbol] = int(follow(cells, plan, symbol))
                following[child] = following.get(child, False) | reached
        supports = following
    steps: list[list[Node]] = []
    places: dict[int, int] = {}
    for plans in reversed(branches):  # Plans that act alike from here on become one node.
        distinct: dict[Node, int] = {}
        later, places = places, {}
        for plan, children in plans.items():
            symbols = defaultdict(list)
            for symbol, child in children.items():
                symbols[later[child]].append(symbol)
            edges = sorted((place, tuple(group) if len(symbols) > 1 else ()) for place, group in symbols.items())
            node = Node(int(cells[plan, ACTION]), tuple(edges))
            places[plan] = distinct.setdefault(node, len(distinct))
        steps.insert(0, list(distinct))
    odds: dict[int, float] = defaultdict(float)
    for root, probability in zip(roots, probabilities, strict=True):
        odds[places[int(root)]] += probability
    return steps, odds


def _successors(model: Model, support: np.ndarray, action: int) -> dict[int, np.ndarray]:
    """The states that are possible after each possible observation."""
    rows = slice(action * len(support), (action + 1) * len(support))
    seen = model.emissions[rows].multiply((support @ model.transitions[rows] > 0)[:, None]).tocsc()
    return {int(symbol): seen[:, [symbol]].toarray()[:, 0] > 0 for symbol in np.flatnonzero(seen.sum(axis=0))}


def _too_large() -> InputError:
    return InputError(f"the policy has over {_MOST_NODES} nodes, too many to draw. Try a shorter horizon")


def _ranks(steps: list[list[Node]]) -> list[np.ndarray]:
    """Each node's place from the top: near the mean place of its parents, so that few arrows cross."""
    ranks = [np.arange(len(steps[0]))]
    for nodes, later in itertools.pairwise(steps):
        parents: list[list[int]] = [[] for _ in later]
        for rank, node in zip(ranks[-1], nodes, strict=True):
            for place, _ in node.edges:
                parents[place].append(int(rank))
        ranks.append(np.argsort(np.argsort([np.mean(above) for above in parents], kind="stable")))
    return ranks


def draw_policy(policy: Policy, title: str) -> Figure:
    """Steps run from left to right. A box is an action, and an arrow the observations that follow it."""
    steps, odds = policy_graph(policy)
    if sum(map(len, steps)) > _MOST_NODES:
        raise _too_large()
    model, rows = policy.task.model, max(map(len, steps))
    figure = new_figure(_COLUMN_INCHES * len(steps) + 0.8, _ROW_INCHES * rows + 1.3)
    axes = figure.add_subplot(xlim=(-0.6, len(steps) - 0.65), ylim=(rows / 2 + 0.3, -rows / 2 - 0.4))
    axes.set_axis_off()
    axes.set_title(title, loc="left", parse_math=False)
    boxes = []
    for step, (nodes, ranks) in enumerate(zip(steps, _ranks(steps), strict=True)):
        axes.text(step, -rows / 2 - 0.2, f"step {step + 1}", ha="center", color=MUTED, size=9)
        boxes.append(
            [
                axes.text(
                    step,
                    (rank + 0.5) * rows / len(nodes) - rows / 2,
                    model.actions[node.action],
                    ha="center",
                    va="center",
                    size=10,
                    color=INK,
                    parse_math=False,
                    bbox={
                        "boxstyle": "round,pad=0.35",
                        "fc": "white",
                        "lw": 1.6,
                        "ec": PALETTE[node.action % len(PALETTE)],
                    },
                )
                for rank, node in zip(ranks, nodes, strict=True)
            ]
        )
    for place, probability in odds.items():
        axes.annotate(
            f"{probability:.1%}", (0, 0.5), (-8, 0), boxes[0][place], "offset points", ha="right", va="center"
        )
    arrow = {"arrowstyle": "-|>", "color": MUTED, "lw": 0.8, "shrinkA": 4, "shrinkB": 4}
    for step, nodes in enumerate(steps):
        for box, node in zip(boxes[step], nodes, strict=True):
            for place, symbols in node.edges:
                target = boxes[step + 1][place]
                axes.annotate("", (0, 0.5), (1, 0.5), target, box, arrowprops=arrow)
                if symbols:
                    names = [model.observations[symbol] for symbol in symbols]
                    words = ", ".join(names[:3]) + (f" +{len(names) - 3}" if len(names) > 3 else "")
                    x, y = 0.6 * np.array(box.get_position()) + 0.4 * np.array(target.get_position())
                    backing = {"boxstyle": "round,pad=0.1", "fc": "white", "ec": "none", "alpha": 0.85}
                    axes.text(x, y, words, ha="center", va="center", size=7.5, bbox=backing, parse_math=False, zorder=5)
    return figure
