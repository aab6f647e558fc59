"""The path on the graph."""

import math
from collections.abc import Sequence

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.viz import canvas as drawing
from decisiongym.viz.canvas import Canvas

# The area of the graph, in pixels.
_LEFT = 20
_TOP = 84
_WIDTH = 600
_HEIGHT = 282

# Of a larger graph, an evenly spaced sample is drawn.
_MOST_EDGES = 1500
_MOST_NODES = 3000
_MOST_STAGES = _WIDTH // 8

_MOST_STAGES_NAMED = 10
_MOST_NODES_IN_TWO_COLUMNS = 14
_LONGEST_NAME_IN_TITLE = 12
_LEAST_MARKED_RADIUS = 9
_LEAST_NAMED_RADIUS = 8
_LEGEND = {
    "start": drawing.INK,
    "path": drawing.BLUE,
    "goal": drawing.GREEN,
    "illegal": drawing.RED,
    "here": drawing.ORANGE,
}


class GraphView:
    """Draws the stages side by side. Inside one, edges lead downwards."""

    def __init__(self, graph: StagedGraph) -> None:
        self._graph = graph
        self._stage_width = _WIDTH / graph.stage_count
        stage_sizes = np.bincount(graph.stages)
        ranks = _ranks_in_stages(graph)
        # A zigzag over a few columns keeps the edges inside a stage from lying on top of one another.
        columns = 2 if stage_sizes.max() <= _MOST_NODES_IN_TWO_COLUMNS else 3
        column_gap = min(0.42 * self._stage_width / (columns - 1), 44)
        zigzag = (ranks % columns - (columns - 1) / 2) * column_gap
        self._x = _LEFT + (graph.stages + 0.5) * self._stage_width + zigzag
        self._y = _TOP + (ranks + 0.8) / (stage_sizes[graph.stages] + 0.6) * _HEIGHT
        radius_that_fits = min(0.4 * columns * _HEIGHT / stage_sizes.max(), self._stage_width / 9)
        self._radius = float(np.clip(radius_that_fits, 1, 11))

    def draw(self, trail: Sequence[np.void]) -> np.ndarray:
        """Draw the last of a lane's states, with the path that led to it."""
        canvas = Canvas(640, 400)
        lane = trail[-1]
        self._draw_header(canvas, lane)
        self._draw_stages(canvas, self._graph.stages[lane["goal"]])
        self._draw_graph(canvas, lane["current"])
        self._draw_walk(canvas, trail)
        _draw_legend(canvas)
        return canvas.pixels()

    def _point(self, node: int) -> drawing.Point:
        return self._x[node], self._y[node]

    def _draw_path(self, canvas: Canvas, nodes: Sequence[int], colour: drawing.Colour, width: float) -> None:
        canvas.line([self._point(node) for node in nodes], colour, width)

    def _draw_header(self, canvas: Canvas, lane: np.void) -> None:
        graph = self._graph
        start_name = graph.name(lane["start"])[:_LONGEST_NAME_IN_TITLE]
        goal_name = graph.name(lane["goal"])[:_LONGEST_NAME_IN_TITLE]
        progress = 1.0
        if lane["status"] == RUNNING:
            stages_crossed = graph.stages[lane["current"]] - graph.stages[lane["start"]]
            horizon = graph.stages[lane["goal"]] - graph.stages[lane["start"]]
            progress = min(stages_crossed / (horizon + 1), 0.95)
        canvas.header(f"From {start_name} to {goal_name}", self._outcome(lane), progress)

    def _outcome(self, lane: np.void) -> str:
        if lane["status"] == RUNNING:
            return f"move {lane['steps']}"
        if lane["illegal"]:
            return f"illegal move to {self._graph.name(lane['action'])}"
        if lane["is_success"]:
            return "stopped at the goal"
        return f"stopped at {self._graph.name(lane['current'])}"

    def _draw_stages(self, canvas: Canvas, goal_stage: int) -> None:
        count = self._graph.stage_count
        width = self._stage_width
        for stage in range(min(count, _MOST_STAGES)):
            left = _LEFT + stage * width
            tint = drawing.GREEN if stage == goal_stage else drawing.MUTED
            canvas.box((left + 3, _TOP), (width - 6, _HEIGHT), drawing.blend(drawing.PAPER, tint, 0.06), radius=8)
            if count <= _MOST_STAGES_NAMED:
                canvas.text(f"stage {stage}", (left + width / 2, _TOP - 12), 12, drawing.MUTED, "center")

    def _draw_graph(self, canvas: Canvas, current: int) -> None:
        """Draw the edges, with those that leave the current node in colour, and then the nodes."""
        graph = self._graph
        for edge in graph.edges[:: math.ceil(len(graph.edges) / _MOST_EDGES)]:
            self._draw_path(canvas, edge, drawing.blend(drawing.PAPER, drawing.MUTED, 0.24), 0.5)
        _, successors = graph.successors(np.array([current]))
        for successor in successors[:_MOST_EDGES]:
            self._draw_path(canvas, [current, successor], drawing.blend(drawing.PAPER, drawing.BLUE, 0.45), 1.2)
        for node in range(0, graph.nodes, math.ceil(graph.nodes / _MOST_NODES)):
            self._draw_node(canvas, node, drawing.WHITE, self._radius)

    def _draw_walk(self, canvas: Canvas, trail: Sequence[np.void]) -> None:
        """Draw the path so far and any illegal move, and mark their nodes and the goal."""
        lane = trail[-1]
        path = list(dict.fromkeys(int(state["current"]) for state in trail))
        self._draw_path(canvas, path, _LEGEND["path"], 3.5)
        colours = dict.fromkeys(path, _LEGEND["path"])
        colours[int(lane["start"])] = _LEGEND["start"]
        colours[int(lane["goal"])] = _LEGEND["goal"]
        if lane["illegal"]:
            self._draw_path(canvas, [lane["current"], lane["action"]], _LEGEND["illegal"], 3)
            colours[int(lane["action"])] = _LEGEND["illegal"]
        radius = max(self._radius, _LEAST_MARKED_RADIUS)
        for node, colour in colours.items():
            self._draw_node(canvas, node, colour, radius)
        canvas.disc(self._point(lane["current"]), radius + 4, _LEGEND["here"], outline=2.5)

    def _draw_node(self, canvas: Canvas, node: int, colour: drawing.Colour, radius: float) -> None:
        centre = self._point(node)
        is_marked = colour != drawing.WHITE
        canvas.disc(centre, radius, colour)
        if not is_marked:
            canvas.disc(centre, radius, drawing.MUTED, outline=0.8)
        if radius >= _LEAST_NAMED_RADIUS:
            ink = drawing.WHITE if is_marked else drawing.INK
            canvas.text(self._graph.name(node), centre, 9, ink, "center", bold=is_marked, width=2.6 * radius)


def _ranks_in_stages(graph: StagedGraph) -> np.ndarray:
    """Each node's position in its stage: by number if every edge leads to a higher one, or else topological."""
    sources, targets = graph.edges.T
    order = np.arange(graph.nodes) if (sources < targets).all() else graph.order
    order = order[np.argsort(graph.stages[order], kind="stable")]
    stage_sizes = np.bincount(graph.stages)
    stage_starts = np.cumsum(stage_sizes) - stage_sizes
    ranks = np.empty(graph.nodes)
    ranks[order] = np.arange(graph.nodes) - stage_starts[graph.stages[order]]
    return ranks


def _draw_legend(canvas: Canvas) -> None:
    for index, (word, colour) in enumerate(_LEGEND.items()):
        left = 140 + 80 * index
        canvas.disc((left, 384), 5, colour, outline=2 if word == "here" else 0)
        canvas.text(word, (left + 10, 384), 12, drawing.MUTED)
