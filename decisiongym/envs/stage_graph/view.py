"""The path on the graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.core.lanes import RUNNING
from decisiongym.envs.stage_graph.graph import StagedGraph
from decisiongym.viz import canvas as drawing
from decisiongym.viz.canvas import Canvas

_LEFT, _TOP, _WIDTH, _HEIGHT = 20, 84, 600, 282
_MOST_EDGES, _MOST_NODES, _MOST_STAGES_NAMED = 1500, 3000, 10


class GraphView:
    """Stages are columns. Inside one, edges lead downwards."""

    def __init__(self, graph: StagedGraph) -> None:
        self._graph, self._column = graph, _WIDTH / graph.stage_count
        order = graph.order[np.argsort(graph.stages[graph.order], kind="stable")]
        if (graph.edges[:, 0] < graph.edges[:, 1]).all():
            order = np.argsort(graph.stages, kind="stable")
        sizes, rank = np.bincount(graph.stages), np.empty(graph.nodes)
        rank[order] = np.arange(graph.nodes) - (np.cumsum(sizes) - sizes)[graph.stages[order]]
        # A zigzag keeps the edges inside a stage from lying on top of one another.
        ranks = 2 if sizes.max() <= 14 else 3
        sideways = (rank % ranks - (ranks - 1) / 2) * min(0.42 * self._column / (ranks - 1), 44)
        across = _LEFT + (graph.stages + 0.5) * self._column + sideways
        self._places = np.stack([across, _TOP + (rank + 0.8) / (sizes[graph.stages] + 0.6) * _HEIGHT], axis=1)
        self._radius = float(np.clip(min(0.4 * ranks * _HEIGHT / sizes.max(), self._column / 9), 1, 11))

    def draw(self, trail: Sequence[Any]) -> np.ndarray:
        """The frame of the last state."""
        canvas, graph, lane = Canvas(640, 400), self._graph, trail[-1]
        start, goal, here = (int(lane[name]) for name in ("start", "goal", "current"))
        over = lane["status"] != RUNNING
        share = (graph.stages[here] - graph.stages[start]) / (graph.stages[goal] - graph.stages[start] + 1)
        title = f"From {graph.name(start)[:12]} to {graph.name(goal)[:12]}"
        canvas.header(title, self._outcome(lane), 1 if over else min(share, 0.95))
        self._background(canvas, graph.stages[goal])
        path = list(dict.fromkeys(int(state["current"]) for state in trail))
        for target in graph.successors(np.array([here]))[1][:_MOST_EDGES]:
            canvas.line(self._at(here, target), drawing.blend(drawing.PAPER, drawing.BLUE, 0.45), 1.2)
        for node in range(0, graph.nodes, -(-graph.nodes // _MOST_NODES)):
            self._node(canvas, node, drawing.WHITE, self._radius)
        canvas.line(self._at(*path), drawing.BLUE, 3.5)
        if lane["illegal"]:
            canvas.line(self._at(here, lane["action"]), drawing.RED, 3)
        marks = dict.fromkeys(path, drawing.BLUE) | {start: drawing.INK, goal: drawing.GREEN}
        marks |= {int(lane["action"]): drawing.RED} if lane["illegal"] else {}
        for node, colour in marks.items():
            self._node(canvas, node, colour, max(self._radius, 9))
        canvas.disc(self._at(here)[0], max(self._radius, 9) + 4, drawing.ORANGE, 2.5)
        legend = {"start": drawing.INK, "path": drawing.BLUE, "goal": drawing.GREEN, "illegal": drawing.RED}
        for place, (word, colour) in enumerate((legend | {"here": drawing.ORANGE}).items()):
            canvas.disc((140 + 80 * place, 384), 5, colour, 2 * (word == "here"))
            canvas.text(word, (150 + 80 * place, 384), 12, drawing.MUTED)
        return canvas.pixels()

    def _at(self, *nodes: int) -> list[drawing.Point]:
        return [(self._places[node, 0], self._places[node, 1]) for node in nodes]

    def _background(self, canvas: Canvas, goal_stage: int) -> None:
        graph = self._graph
        for stage in range(min(graph.stage_count, _WIDTH // 8)):
            left, tint = _LEFT + stage * self._column, drawing.GREEN if stage == goal_stage else drawing.MUTED
            canvas.box((left + 3, _TOP), (self._column - 6, _HEIGHT), drawing.blend(drawing.PAPER, tint, 0.06), 8)
            if graph.stage_count <= _MOST_STAGES_NAMED:
                canvas.text(f"stage {stage}", (left + self._column / 2, _TOP - 12), 12, drawing.MUTED, "center")
        for edge in graph.edges[:: -(-len(graph.edges) // _MOST_EDGES)]:
            canvas.line(self._at(*edge), drawing.blend(drawing.PAPER, drawing.MUTED, 0.24), 0.5)

    def _node(self, canvas: Canvas, node: int, colour: drawing.Colour, radius: float) -> None:
        (at,), plain = self._at(node), colour == drawing.WHITE
        canvas.disc(at, radius, colour)
        if plain:
            canvas.disc(at, radius, drawing.MUTED, 0.8)
        if radius >= 8:
            ink = drawing.INK if plain else drawing.WHITE
            canvas.text(self._graph.name(node), at, 9, ink, "center", not plain, 2.6 * radius)

    def _outcome(self, lane: Any) -> str:
        if lane["status"] == RUNNING:
            return f"move {lane['steps']}"
        if lane["illegal"]:
            return f"illegal move to {self._graph.name(lane['action'])}"
        return "stopped at the goal" if lane["is_success"] else f"stopped at {self._graph.name(lane['current'])}"
