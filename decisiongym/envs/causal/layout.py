"""Where to draw a graph and a hull, for the views and the report alike. Points are arrays of (x, y)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from decisiongym.envs.causal.graph import CausalGraph, reachable
from decisiongym.envs.common.hull import frontier

# How far a curve's control point lies to the side, as a share of the edge's length, in the order of preference.
_DIRECTED_BENDS = (0.0, 0.22, -0.22, 0.4, -0.4, 0.6, -0.6)
_BIDIRECTED_BENDS = (0.4, -0.4, 0.6, -0.6)
_CURVE_TIMES = np.linspace(0, 1, 41)
_ENOUGH_CLEARANCE = 1.35  # From a curve to the centre of another node, in radii.
_ZIGZAG = 0.22  # As a share of the width.
_HEAD_SIZE = 0.42  # An arrowhead's length as a share of the radius, and its half width as a share of its length.


class Link(NamedTuple):
    """An edge as it is drawn."""

    source: str
    target: str
    directed: bool
    path: np.ndarray
    """The points from the rim of one node to the rim of the other."""
    heads: list[np.ndarray]
    """A triangle for each arrowhead."""


class Drawing(NamedTuple):
    """A graph as it is drawn, with a disc for each node."""

    centres: dict[str, np.ndarray]
    radius: float
    links: list[Link]
    left_out: int
    """The number of nodes that are not drawn, since they reach no reward."""


def lay_out(graph: CausalGraph, rewards: Iterable[str], width: float, height: float) -> Drawing:
    """The rewards and their ancestors in a box, causes above effects, with y growing downward."""
    shown = reachable(rewards, graph.parents)
    layers = _layers(graph, shown)
    centres = _centres(graph, layers, width, height)
    widest_layer = max(len(layer) for layer in layers)
    radius = min(0.4 * width / widest_layer, 0.32 * height / len(layers), 0.08 * height)

    links = []
    for edges, directed in ((graph.directed, True), (graph.bidirected, False)):
        for source, target in edges:
            if source in shown and target in shown:
                links.append(_link(centres, radius, (width, height), source, target, directed))
    return Drawing(centres, radius, links, left_out=len(graph.nodes) - len(shown))


def _layers(graph: CausalGraph, shown: set[str]) -> list[list[str]]:
    """The shown nodes from the bottom up, each one layer above the highest of its children."""
    levels: dict[str, int] = {}
    for node in reversed(graph.order):
        if node in shown:
            levels.setdefault(node, 0)
            for parent in graph.parents[node]:
                levels[parent] = max(levels.get(parent, 0), levels[node] + 1)
    top = max(levels.values())
    return [[node for node in graph.nodes if levels.get(node) == level] for level in range(top + 1)]


def _centres(graph: CausalGraph, layers: list[list[str]], width: float, height: float) -> dict[str, np.ndarray]:
    """Space each layer evenly, in the order of where its nodes' children stand, so that few edges cross."""
    centres: dict[str, np.ndarray] = {}
    children_x: dict[str, list[float]] = {node: [] for layer in layers for node in layer}

    def mean_child_x(node: str) -> float:
        return sum(sorted(children_x[node])) / max(len(children_x[node]), 1)

    for level, layer in enumerate(layers):
        # Lone nodes zigzag, or every edge of a chain would lie on one line.
        zigzags = len(layer) == 1 and len(layers) > 3
        shift = _ZIGZAG * (-1) ** level if zigzags else 0
        y = height * (1 - (level + 0.5) / len(layers))
        for place, node in enumerate(sorted(layer, key=mean_child_x)):
            x = width * ((place + 0.5) / len(layer) + shift)
            centres[node] = np.array([x, y])
            for parent in graph.parents[node]:
                children_x[parent].append(centres[node][0])
    return centres


def _link(
    centres: dict[str, np.ndarray], radius: float, box: tuple[float, float], source: str, target: str, directed: bool
) -> Link:
    """The straightest curve that stays in the box and clear of the other nodes."""
    start = centres[source]
    end = centres[target]
    obstacles = np.array([centre for node, centre in centres.items() if node not in (source, target)]).reshape(-1, 2)

    def clearance(curve: np.ndarray) -> float:
        distances = np.linalg.norm(curve[:, None] - obstacles, axis=2)
        nearest = distances.min(initial=_ENOUGH_CLEARANCE * radius)
        leaves_box = ((curve < 0) | (curve > box)).any()
        return nearest - radius if leaves_box else nearest

    bends = _DIRECTED_BENDS if directed else _BIDIRECTED_BENDS
    curve = max((_bezier(start, end, bend) for bend in bends), key=clearance)

    # Cut the curve at the rims, at a finer resolution than it is drawn with.
    fine = np.stack([np.interp(np.linspace(0, 1, 400), _CURVE_TIMES, axis) for axis in curve.T], axis=1)
    to_nearer_node = np.minimum(np.linalg.norm(fine - start, axis=1), np.linalg.norm(fine - end, axis=1))
    path = fine[to_nearer_node > radius]

    heads = [_arrowhead(path[-1], end, radius)]
    if not directed:
        heads.append(_arrowhead(path[0], start, radius))
    return Link(source, target, directed, np.vstack([path[::10], path[-1:]]), heads)


def _bezier(start: np.ndarray, end: np.ndarray, bend: float) -> np.ndarray:
    """Points of the quadratic Bézier curve (1 − t)²·start + 2t(1 − t)·control + t²·end."""
    sideways = np.array([end[1] - start[1], start[0] - end[0]])
    control = (start + end) / 2 + bend * sideways
    t = _CURVE_TIMES[:, None]
    return (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * end


def _arrowhead(tip: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    """A triangle that points from ``tip`` at a node's centre."""
    back = (tip - centre) / np.linalg.norm(tip - centre) * radius * _HEAD_SIZE
    side = _HEAD_SIZE * np.array([back[1], -back[0]])
    return np.array([tip, tip + back + side, tip + back - side])


def hull_outline(points: np.ndarray, low: np.ndarray) -> np.ndarray:
    """The edge of what mixtures of the points dominate in two rewards, from the left axis to the bottom one."""
    corners = points[[vertex[0] for vertex in frontier(points)]]
    corners = corners[np.argsort(corners[:, 0])]
    on_left_axis = [low[0], corners[0, 1]]
    on_bottom_axis = [corners[-1, 0], low[1]]
    return np.vstack([on_left_axis, corners, on_bottom_axis])


def padded_range(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lower and upper limit of each axis, with a margin round the points."""
    spread = np.ptp(points, axis=0)
    margin = np.where(spread > 1e-9, 0.14 * spread, 0.1)
    return points.min(axis=0) - margin, points.max(axis=0) + margin
