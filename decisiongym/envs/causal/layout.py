"""Where to draw a graph and a hull, for the views and the report alike."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from decisiongym.envs.causal.graph import CausalGraph, reached
from decisiongym.envs.common.hull import frontier

_CURVE = np.linspace(0, 1, 41)[:, None]
_BENDS = (0.0, 0.22, -0.22, 0.4, -0.4, 0.6, -0.6)


class Link(NamedTuple):
    source: str
    target: str
    directed: bool
    path: np.ndarray
    """From the rim of one node to the rim of the other."""
    heads: list[np.ndarray]
    """A triangle for each arrowhead."""


class Drawing(NamedTuple):
    centres: dict[str, np.ndarray]
    radius: float
    links: list[Link]
    left_out: int


def lay_out(graph: CausalGraph, rewards: Iterable[str], width: float, height: float) -> Drawing:
    """The rewards and their ancestors in a box, causes above effects, with y growing downward."""
    shown = reached(rewards, graph.parents)
    depth: dict[str, int] = {}
    for node in (node for node in reversed(graph.order) if node in shown):
        depth.setdefault(node, 0)
        for parent in graph.parents[node]:
            depth[parent] = max(depth.get(parent, 0), depth[node] + 1)
    layers = [[node for node in graph.nodes if depth.get(node) == level] for level in range(max(depth.values()) + 1)]
    children: dict[str, list[str]] = {node: [] for node in shown}
    for node in shown:
        for parent in graph.parents[node]:
            children[parent].append(node)
    centres: dict[str, np.ndarray] = {}
    for level, layer in enumerate(layers):
        layer.sort(
            key=lambda node: sum(sorted(centres[child][0] for child in children[node])) / max(len(children[node]), 1)
        )
        # Lone nodes zigzag, or every edge of a chain would lie on one line.
        shift = 0.22 * (-1) ** level if len(layer) == 1 and len(layers) > 3 else 0
        for place, node in enumerate(layer):
            centres[node] = np.array(
                [width * ((place + 0.5) / len(layer) + shift), height * (1 - (level + 0.5) / len(layers))]
            )
    radius = min(0.4 * width / max(map(len, layers)), 0.32 * height / len(layers), 0.08 * height)
    edges = [(*edge, True) for edge in graph.directed] + [(*edge, False) for edge in graph.bidirected]
    links = [_link(centres, radius, (width, height), *edge) for edge in edges if {edge[0], edge[1]} <= shown]
    return Drawing(centres, radius, links, len(graph.nodes) - len(shown))


def _link(
    centres: dict[str, np.ndarray], radius: float, box: tuple[float, float], source: str, target: str, directed: bool
) -> Link:
    """The straightest curve that stays in the box and clear of the other nodes."""
    start, end = centres[source], centres[target]
    others = np.array([centre for node, centre in centres.items() if node not in (source, target)]).reshape(-1, 2)
    best, path = -np.inf, np.zeros(0)
    for bend in _BENDS[0 if directed else 3 :]:
        middle = (start + end) / 2 + bend * np.array([end[1] - start[1], start[0] - end[0]])
        curve = (1 - _CURVE) ** 2 * start + 2 * _CURVE * (1 - _CURVE) * middle + _CURVE**2 * end
        room = np.linalg.norm(curve[:, None] - others, axis=2).min(initial=1.35 * radius)
        if (room := room - radius * ((curve < 0) | (curve > box)).any()) > best:
            best, path = room, curve
    fine = np.stack([np.interp(np.linspace(0, 1, 400), _CURVE[:, 0], axis) for axis in path.T], axis=1)
    path = fine[np.minimum(np.linalg.norm(fine - start, axis=1), np.linalg.norm(fine - end, axis=1)) > radius]
    heads = [_head(tip, centre, radius) for tip, centre in [(path[-1], end), (path[0], start)][: 2 - directed]]
    return Link(source, target, directed, np.vstack([path[::10], path[-1:]]), heads)


def _head(tip: np.ndarray, centre: np.ndarray, radius: float) -> np.ndarray:
    back = (tip - centre) / np.linalg.norm(tip - centre) * radius * 0.42
    side = 0.42 * np.array([back[1], -back[0]])
    return np.array([tip, tip + back + side, tip + back - side])


def hull_outline(points: np.ndarray, low: np.ndarray) -> np.ndarray:
    """The edge of what mixtures of the points dominate in two rewards, from the left axis to the bottom one."""
    corners = points[[group[0] for group in frontier(points)]]
    corners = corners[np.argsort(corners[:, 0])]
    return np.vstack([[low[0], corners[0, 1]], corners, [corners[-1, 0], low[1]]])


def padded_range(means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Axis limits for each reward."""
    pad = np.where(np.ptp(means, axis=0) > 1e-9, 0.14 * np.ptp(means, axis=0), 0.1)
    return means.min(axis=0) - pad, means.max(axis=0) + pad
