"""What the views of the teamwork tasks share."""

from decisiongym.core.lanes import RUNNING
from decisiongym.viz.colours import Colour
from decisiongym.viz.views import Header, SceneView, Trail

MEADOW: Colour = (240, 243, 226)


class TeamView(SceneView):
    """A view with the step and the team's return at the top of its dashboard."""

    def __init__(self, horizon: int) -> None:
        self.horizon = horizon

    def header(self, trail: Trail) -> Header:
        lane = trail[-1]
        progress = lane["steps"] / self.horizon if lane["status"] == RUNNING else 1
        return Header(f"Step {lane['steps']} of {self.horizon}", f"team return {lane['team_return']:.2f}", progress)
