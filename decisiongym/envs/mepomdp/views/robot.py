"""The view of RobotNavigation."""

import math

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.floor_plan import STEPS, FloorPlan
from decisiongym.envs.mepomdp.views.belief import BeliefView
from decisiongym.viz.canvas import Canvas, Point
from decisiongym.viz.colours import AGENT, BELIEF, FLOOR, GOAL, WALL, darker, lighter, translucent
from decisiongym.viz.figures import draw_flag, draw_rover, draw_track, draw_verdict
from decisiongym.viz.views import Trail

_LEAST_BELIEF_DRAWN = 1e-3
_WALL_WIDTH = 0.1
_MARGIN = 0.25


class RobotView(BeliefView):
    """The unit is a cell. An arrow is as dark as the belief in that place and heading."""

    def __init__(self, model: Model, horizon: int, discount: float, plan: FloorPlan) -> None:
        super().__init__(model, horizon, discount)
        self.plan = plan
        cells = np.array(plan.cells)
        self._first_cell = cells.min(axis=0)
        rows, columns = cells.max(axis=0) - self._first_cell + 1
        self.size = (columns + 2 * _MARGIN, rows + 2 * _MARGIN)

    def draw_world(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        plan = self.plan
        self._draw_floor(canvas)
        for state in np.flatnonzero(belief[: plan.done] > _LEAST_BELIEF_DRAWN).tolist():
            arrow = "M .49 0 L .27 .22 .32 0 .27 -.22 Z"
            self._on_pose(canvas, state).shape(arrow, translucent(BELIEF, min(0.15 + np.sqrt(belief[state]), 1)))
        states = [int(lane["state"]) for lane in trail if lane["state"] != plan.done]
        if not states:
            return
        cells = [plan.pose(state)[0] for state in states]
        draw_track(canvas, [self._centre(cell) for cell in cells], AGENT, 0.07, faintest=0.2)
        draw_rover(self._on_pose(canvas, states[-1]).at((0, 0), 0.58), AGENT)
        if trail[-1]["state"] == plan.done:
            draw_verdict(canvas.at(self._centre(cells[-1])), (0.3, -0.3), 0.16, cells[-1] in plan.goals)

    def _centre(self, cell: Point) -> Point:
        row, column = cell - self._first_cell + _MARGIN + 0.5
        return column, row

    def _on_pose(self, canvas: Canvas, state: int) -> Canvas:
        """Return a canvas whose origin is the state's cell, and whose x points along its heading."""
        cell, heading = self.plan.pose(state)
        down, right = STEPS[heading]
        return canvas.at(self._centre(cell), angle=math.atan2(down, right))

    def _draw_floor(self, canvas: Canvas) -> None:
        tiles = {cell: canvas.at(self._centre(cell)) for cell in self.plan.cells}
        reach = 0.5 + _WALL_WIDTH
        for tile in tiles.values():
            tile.box((-reach, -reach), (2 * reach, 2 * reach), WALL, _WALL_WIDTH / 2)
        for cell, tile in tiles.items():
            tile.box((-0.5, -0.5), (1, 1), lighter(GOAL, 0.8) if cell in self.plan.goals else FLOOR)
            tile.box((-0.5, -0.5), (1, 1), darker(FLOOR, 0.12), outline=0.025)
        for goal in self.plan.goals:
            draw_flag(tiles[goal].at((0, 0), 0.6))
