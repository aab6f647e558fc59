"""The view of RobotNavigation."""

import numpy as np

from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.floor_plan import STEPS, FloorPlan
from decisiongym.envs.mepomdp.views.belief import BeliefView, Trail, fit_grid
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, Point, blend

_NORTH = 0
_LEAST_BELIEF_DRAWN = 1e-3
_BELIEF_ARROW = ((0.49, 0), (0.2, 0.27), (0.2, -0.27))  # Cells ahead and to the right.


class RobotView(BeliefView):
    """The floor plan. A blue arrow is as dark as the belief in that place and heading."""

    def __init__(self, model: Model, horizon: int, discount: float, plan: FloorPlan) -> None:
        super().__init__(model, horizon, discount)
        self.plan = plan
        self._grid = fit_grid(*plan.shape)

    def draw_scene(self, canvas: Canvas, trail: Trail, belief: np.ndarray) -> None:
        plan = self.plan
        side = self._grid.side
        self._draw_floor(canvas)
        for state in np.flatnonzero(belief[: plan.done] > _LEAST_BELIEF_DRAWN).tolist():
            arrow = [self._point(state, ahead, across) for ahead, across in _BELIEF_ARROW]
            canvas.polygon(arrow, blend(WHITE, BLUE, np.sqrt(belief[state])))
        for goal in plan.goals:
            canvas.disc(self._point(plan.state(goal, _NORTH)), side * 0.42, GREEN, outline=max(side / 14, 1))
        states = [int(lane["state"]) for lane in trail if lane["state"] != plan.done]
        if not states:
            return
        canvas.line([self._point(state) for state in states], blend(WHITE, ORANGE, 0.6), 3)
        self._draw_robot(canvas, states[-1])
        if trail[-1]["state"] == plan.done:
            self._draw_verdict(canvas, states[-1])

    def _point(self, state: int, ahead: float = 0, across: float = 0) -> Point:
        """The point that lies so many cells ahead of a robot in this state, and so many to its right."""
        cell, heading = self.plan.pose(state)
        row, column = cell - self.plan.corner
        down, right = STEPS[heading]
        x = column + 0.5 + right * ahead - down * across
        y = row + 0.5 + down * ahead + right * across
        return self._grid.point(x, y)

    def _draw_floor(self, canvas: Canvas) -> None:
        side, left, top = self._grid
        rows, columns = self.plan.shape
        canvas.box((left, top), (side * columns, side * rows), blend(INK, MUTED, 0.6), 4)
        for cell in self.plan.cells:
            facing_north = self.plan.state(cell, _NORTH)
            canvas.box(self._point(facing_north, 0.5, -0.5), (side, side), FAINT)
            canvas.box(self._point(facing_north, 0.48, -0.48), (side * 0.96, side * 0.96), WHITE)

    def _draw_robot(self, canvas: Canvas, state: int) -> None:
        for size, colour in ((0.29, INK), (0.21, ORANGE)):
            corners = ((size, 0), (-0.65 * size, 0.75 * size), (-0.65 * size, -0.75 * size))
            canvas.polygon([self._point(state, ahead, across) for ahead, across in corners], colour)

    def _draw_verdict(self, canvas: Canvas, declared_in: int) -> None:
        cell, _ = self.plan.pose(declared_in)
        verdict = "declared at the goal" if cell in self.plan.goals else "declared in the wrong place"
        middle = self._grid.left + self._grid.side * self.plan.shape[1] / 2
        canvas.text(verdict, (middle, 346), 13, INK, "center", bold=True)
