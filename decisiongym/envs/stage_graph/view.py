"""The path on the graph."""

import math

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.viz.canvas import Canvas
from decisiongym.viz.colours import ADVERSARY, AGENT, GOAL, INK, MUTED, WHITE, Colour, lighter, translucent
from decisiongym.viz.figures import draw_flag
from decisiongym.viz.look import Cast
from decisiongym.viz.views import Header, SceneView, Trail

# The area of the graph, under the stages' names.
_TOP = 20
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


class GraphView(SceneView):
    """Draws the stages side by side. Inside one, edges lead downwards."""

    size = (_WIDTH, _TOP + _HEIGHT)
    has_panel = False

    def __init__(self, graph: StagedGraph) -> None:
        self._graph = graph
        self._stage_width = _WIDTH / graph.stage_count
        stage_sizes = np.bincount(graph.stages)
        ranks = _ranks_in_stages(graph)
        # A zigzag over a few columns keeps the edges inside a stage from lying on top of one another.
        columns = 2 if stage_sizes.max() <= _MOST_NODES_IN_TWO_COLUMNS else 3
        column_gap = min(0.42 * self._stage_width / (columns - 1), 44)
        zigzag = (ranks % columns - (columns - 1) / 2) * column_gap
        x = (graph.stages + 0.5) * self._stage_width + zigzag
        y = _TOP + (ranks + 0.8) / (stage_sizes[graph.stages] + 0.6) * _HEIGHT
        self._points = np.column_stack([x, y])
        radius_that_fits = min(0.4 * columns * _HEIGHT / stage_sizes.max(), self._stage_width / 9)
        self._radius = float(np.clip(radius_that_fits, 1, 11))

    def draw_scene(self, canvas: Canvas, trail: Trail, cast: Cast) -> None:
        lane = trail[-1]
        self._draw_stages(canvas, self._graph.stages[lane["goal"]])
        self._draw_graph(canvas, lane["current"])
        self._draw_walk(canvas, trail)

    def footer(self, trail: Trail) -> str:
        return "The path begins at the black node, and a ring marks where it is now"

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        graph = self._graph
        start_name = graph.name(lane["start"])[:_LONGEST_NAME_IN_TITLE]
        goal_name = graph.name(lane["goal"])[:_LONGEST_NAME_IN_TITLE]
        progress = 1.0
        if lane["status"] == RUNNING:
            stages_crossed = graph.stages[lane["current"]] - graph.stages[lane["start"]]
            horizon = graph.stages[lane["goal"]] - graph.stages[lane["start"]]
            progress = min(stages_crossed / (horizon + 1), 0.95)
        return Header(f"From {start_name} to {goal_name}", self._outcome(lane), progress)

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
            left = stage * width
            tint = GOAL if stage == goal_stage else MUTED
            canvas.box((left + 3, _TOP), (width - 6, _HEIGHT), lighter(tint, 0.93), radius=8)
            if count <= _MOST_STAGES_NAMED:
                canvas.text(f"stage {stage}", (left + width / 2, _TOP - 11), 12, MUTED, "center")

    def _draw_graph(self, canvas: Canvas, current: int) -> None:
        """Draw the edges, with those that leave the current node in colour, and then the nodes."""
        graph = self._graph
        edges = graph.edges[:: math.ceil(len(graph.edges) / _MOST_EDGES)]
        canvas.segments(self._points[edges], translucent(MUTED, 0.22), 0.5)
        _, successors = graph.successors(np.array([current]))
        ways_on = [self._points[[current, successor]] for successor in successors[:_MOST_EDGES]]
        canvas.segments(ways_on, translucent(AGENT, 0.45), 1.1)
        for node in range(0, graph.nodes, math.ceil(graph.nodes / _MOST_NODES)):
            self._draw_node(canvas, node, WHITE, self._radius)

    def _draw_walk(self, canvas: Canvas, trail: Trail) -> None:
        """Draw the path so far and any illegal move, and mark their nodes and the goal."""
        lane = trail[-1]
        path = list(dict.fromkeys(int(state["current"]) for state in trail))
        canvas.line(self._points[path], AGENT, 3.5)
        colours = dict.fromkeys(path, AGENT)
        colours[int(lane["start"])] = INK
        colours[int(lane["goal"])] = GOAL
        if lane["illegal"]:
            canvas.line(self._points[[lane["current"], lane["action"]]], ADVERSARY, 3)
            colours[int(lane["action"])] = ADVERSARY
        radius = max(self._radius, _LEAST_MARKED_RADIUS)
        draw_flag(canvas.at(self._points[lane["goal"]]).at((5, -radius - 8), 24))
        for node, colour in colours.items():
            self._draw_node(canvas, node, colour, radius)
        canvas.disc(self._points[lane["current"]], radius + 4, AGENT, outline=2.5)

    def _draw_node(self, canvas: Canvas, node: int, colour: Colour, radius: float) -> None:
        centre = self._points[node]
        is_marked = colour != WHITE
        canvas.disc(centre, radius, colour, rim=0.8)
        if radius >= _LEAST_NAMED_RADIUS:
            ink = WHITE if is_marked else INK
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
