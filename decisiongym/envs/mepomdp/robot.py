"""``RobotNavigation-v0``: find the goal on a floor plan, from one of several starts."""

import os
from dataclasses import dataclass
from typing import Any

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate, read_text
from decisiongym.core.options import Probability, option
from decisiongym.core.task import View
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.floor_plan import FloorPlan
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask

_MOST_PLAN_BYTES = 2**20

OFFICE = (
    "#########",
    "####G####",
    "#.>...<.#",
    "###^.####",
    "#########",
)


@dataclass(frozen=True)
class RobotOptions(ModelOptions):
    """The options of ``RobotNavigation-v0``. The task checks ``plan`` itself."""

    horizon: Horizon = option(7, HORIZON_DOC)
    plan: Any = option(
        None,
        "The floor plan, as rows of text or a file: `#` wall, `.` floor, `G` goal, and `^>v<` for starts with their "
        "headings. None: a small office.",
    )
    move_noise: Probability = option(0.1, "The chance that a move or a turn does nothing.")
    sensor_noise: Probability = option(0.05, "The chance that each of the three wall sensors is wrong.")


class RobotNavigation(ModelTask[RobotOptions]):
    """Reach the goal with noisy moves and wall sensors, and declare it.

    Observation:
        `Discrete(9)`: which of three noisy sensors report a wall, to the left, in front and to the right, or 8
        before the first action. The privileged form `state` is the robot's cell and heading.

    Actions:
        `Discrete(4)`: forward, left, right and declare. A move or a turn does nothing with the chance `move_noise`,
        and walls block. An adversary picks which of the plan's starts the robot begins at.

    Reward:
        Declaring pays +1 on a goal and −1 elsewhere. Every other step pays 0.

    Ending:
        An episode terminates after `horizon` actions. After a declaration nothing more happens until then.

    Verified:
        Tests walk a robot without noise through a small plan, and check the chances of the noise in the model's
        arrays.

    Departures:
        The floor plan is our own, so values do not compare with published ones.
    """

    Options = RobotOptions
    plan: FloorPlan

    def build_model(self) -> Model:
        self.plan = self._load_plan()
        return self.plan.model(self.options.move_noise, self.options.sensor_noise)

    def _load_plan(self) -> FloorPlan:
        given = self.options.plan
        if given is None:
            return FloorPlan(OFFICE, "plan")
        if isinstance(given, str) and "\n" in given:
            return FloorPlan(given.splitlines(), "plan")
        if isinstance(given, str | os.PathLike):
            source = str(locate(given))
            self.loaded["plan"] = read_text(given, _MOST_PLAN_BYTES).split("\n")
            return FloorPlan(self.loaded["plan"], source)
        if isinstance(given, list | tuple) and all(isinstance(row, str) for row in given):
            return FloorPlan(given, "plan")
        raise InputError(f"plan is a file or a list of rows of text, not {given!r:.60}")

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.robot import RobotView

        return RobotView(self.model, self.horizon, self.discount, self.plan)
