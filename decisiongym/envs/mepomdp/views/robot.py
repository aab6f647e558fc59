"""The view of RobotNavigation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from decisiongym.envs.mepomdp.robot import STEPS, RobotNavigation
from decisiongym.envs.mepomdp.views.belief import BeliefView, fit_grid
from decisiongym.viz.canvas import BLUE, FAINT, GREEN, INK, MUTED, ORANGE, WHITE, Canvas, Point, blend


class RobotView(BeliefView):
    """The floor plan. A blue arrow is as dark as the belief in that place and heading."""

    task: RobotNavigation

    def scene(self, canvas: Canvas, trail: Sequence[Any], joint: np.ndarray) -> None:
        plan, belief = self.task.plan, joint.sum(axis=0)
        side, left, top = fit_grid(*plan.shape)

        def point(state: int, ahead: float = 0, across: float = 0) -> Point:
            (row, column), (down, right) = plan.cells[state // 4] - plan.corner, STEPS[state % 4]
            x, y = column + 0.5 + right * ahead - down * across, row + 0.5 + down * ahead + right * across
            return left + x * side, top + y * side

        canvas.box((left, top), (side * plan.shape[1], side * plan.shape[0]), blend(INK, MUTED, 0.6), 4)
        for state in range(0, plan.done, 4):
            canvas.box(point(state, 0.5, -0.5), (side, side), FAINT)
            canvas.box(point(state, 0.48, -0.48), (side * 0.96, side * 0.96), WHITE)
        for state in np.flatnonzero(belief[: plan.done] > 1e-3).tolist():
            arrow = [point(state, 0.49), point(state, 0.2, 0.27), point(state, 0.2, -0.27)]
            canvas.polygon(arrow, blend(WHITE, BLUE, np.sqrt(belief[state])))
        for goal in plan.goals:
            canvas.disc(point(4 * plan.index[goal]), side * 0.42, GREEN, outline=max(side / 14, 1))
        states = [int(lane["state"]) for lane in trail if lane["state"] != plan.done]
        if states:
            canvas.line([point(state) for state in states], blend(WHITE, ORANGE, 0.6), 3)
            for size, colour in ((0.29, INK), (0.21, ORANGE)):
                corners = ((size, 0), (-0.65 * size, 0.75 * size), (-0.65 * size, -0.75 * size))
                canvas.polygon([point(states[-1], *corner) for corner in corners], colour)
        if states and trail[-1]["state"] == plan.done:
            right = plan.cells[states[-1] // 4] in plan.goals
            words = "declared at the goal" if right else "declared in the wrong place"
            canvas.text(words, (left + side * plan.shape[1] / 2, 346), 13, INK, "center", bold=True)
