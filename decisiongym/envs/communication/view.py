"""What the views of both tasks share."""

import numpy as np

from decisiongym.envs.communication.protocol import LISTEN
from decisiongym.viz.canvas import BLUE, MUTED, PAPER, RED, Canvas, blend

ARC_COLOUR = blend(PAPER, BLUE, 0.6)
ARC_POINTS = 40


def draw_cost(canvas: Canvas, lane: np.void, budget: float) -> None:
    """Write at the foot of the frame what comes next, and the episode's mean cost so far beside the budget."""
    canvas.text("Next: choose ranges" if lane["phase"] == LISTEN else "Next: act", (20, 382), 13, MUTED)
    cost = lane["total_cost"] / max(lane["decisions"], 1)
    colour = RED if round(cost, 2) > budget else MUTED
    canvas.text(f"mean cost {cost:.2f}, budget {budget:g}", (canvas.width - 20, 382), 13, colour, "midright")
