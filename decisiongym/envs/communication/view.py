"""What the views of both tasks share."""

from decisiongym.envs.communication.protocol import LISTEN
from decisiongym.viz.views import SceneView, Trail

ARC_POINTS = 40


class CommunicationView(SceneView):
    """A view whose dashboard says at its foot what comes next, and the mean cost so far beside the budget."""

    def __init__(self, budget: float) -> None:
        self._budget = budget

    def footer(self, trail: Trail) -> str:
        lane = trail[-1]
        phase = "choose ranges" if lane["phase"] == LISTEN else "act"
        cost = lane["total_cost"] / max(lane["decisions"], 1)
        return f"Next: {phase}      mean cost {cost:.2f}, budget {self._budget:g}"
