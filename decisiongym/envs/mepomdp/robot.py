"""``RobotNavigation-v0``: find the goal on a floor plan, from one of several starts."""

import os
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from decisiongym.core.errors import InputError
from decisiongym.core.io.text import locate, read_text
from decisiongym.core.options import Probability, option
from decisiongym.core.task import View
from decisiongym.envs.common.tabular import limits
from decisiongym.envs.common.tabular.model import Model
from decisiongym.envs.mepomdp.task import HORIZON_DOC, Horizon, ModelOptions, ModelTask

HEADINGS = "^>v<"
STEPS = ((-1, 0), (0, 1), (1, 0), (0, -1))
FORWARD, LEFT, RIGHT, DECLARE = range(4)
WALL, FLOOR, GOAL = "#", ".", "G"

_SENSORS = {"L": -1, "F": 0, "R": 1}  # Quarter turns from the heading.
_MOST_PLAN_BYTES = 2**20

OFFICE = ("#########", "####G####", "#.>...<.#", "###^.####", "#########")


@dataclass(frozen=True)
class RobotOptions(ModelOptions):
    horizon: Horizon = option(7, HORIZON_DOC)
    plan: Any = option(None, "Rows of text, or a file: `#` wall, `.` floor, `G` goal, `^>v<` starts.")
    move_noise: Probability = option(0.1, "Chance that a move or a turn does nothing.")
    sensor_noise: Probability = option(0.05, "Chance that each of the three wall sensors is wrong.")


class FloorPlan:
    """The rooms and their states. State ``4·i + heading`` is on ``cells[i]``; the last one has declared."""

    def __init__(self, rows: list[str], source: str) -> None:
        tiles: dict[tuple[int, int], str] = {}
        for row, text in enumerate(rows):
            for column, tile in enumerate(text.rstrip().lower().replace(GOAL.lower(), GOAL)):
                if tile not in WALL + FLOOR + GOAL + HEADINGS:
                    raise InputError(f"{source}, line {row + 1}: unknown tile {text[column]!r}. Valid: # . G ^ > v <")
                tiles[row, column] = tile
        self.cells = [cell for cell, tile in tiles.items() if tile != WALL]
        self.goals = [cell for cell, tile in tiles.items() if tile == GOAL]
        self.index = {cell: index for index, cell in enumerate(self.cells)}
        self.starts = [4 * self.index[cell] + HEADINGS.index(tile) for cell, tile in tiles.items() if tile in HEADINGS]
        if not self.goals or not self.starts:
            raise InputError(f"{source}: a plan needs a goal (G) and at least one start (^ > v <)")
        self.corner = np.min(list(tiles), axis=0)
        self.shape = np.max(list(tiles), axis=0) - self.corner + 1
        self.done = 4 * len(self.cells)
        limits.check_counts(states=self.done + 1, actions=4)

    def ahead(self, cell: tuple[int, int], heading: int) -> int | None:
        """The index of the next cell that way, or None for a wall or the plan's edge."""
        down, right = STEPS[heading % 4]
        return self.index.get((cell[0] + down, cell[1] + right))

    def model(self, move_noise: float, sensor_noise: float) -> Model:
        """The POMDP."""
        count = self.done + 1
        intended = np.full((4, count), self.done)
        rewards = np.zeros((4, count))
        walls = np.zeros((count, len(_SENSORS)), bool)
        goals = set(self.goals)
        for (index, cell), heading in product(enumerate(self.cells), range(4)):
            state, ahead = 4 * index + heading, self.ahead(cell, heading)
            intended[FORWARD, state] = state if ahead is None else 4 * ahead + heading
            intended[LEFT, state] = 4 * index + (heading - 1) % 4
            intended[RIGHT, state] = 4 * index + (heading + 1) % 4
            rewards[DECLARE, state] = 1 if cell in goals else -1
            walls[state] = [self.ahead(cell, heading + turn) is None for turn in _SENSORS.values()]
        states = np.arange(count)
        transitions = []
        for action, slip in enumerate([move_noise, move_noise, move_noise, 0.0]):
            cells = (np.tile(states, 2), np.append(intended[action], states))
            transitions.append(csr_array((np.repeat([1 - slip, slip], count), cells), (count, count)))
        readings = np.array(list(product((False, True), repeat=len(_SENSORS))))
        sights = np.where(walls[:, None] == readings, 1 - sensor_noise, sensor_noise).prod(axis=2)
        sights[self.done] = np.eye(len(readings))[0]
        compass = ("north", "east", "south", "west")
        return Model(
            transitions,
            np.tile(sights, (4, 1, 1)),
            rewards,
            initial_states=self.starts,
            states=[f"r{row}c{column}-{way}" for row, column in self.cells for way in compass] + ["done"],
            actions=["forward", "left", "right", "declare"],
            observations=[
                "walls-" + ("".join(side for side, seen in zip(_SENSORS, reading, strict=True) if seen) or "none")
                for reading in readings
            ],
        )


class RobotNavigation(ModelTask):
    """Reach the goal with noisy moves and wall sensors, and declare it."""

    Options = RobotOptions

    def build_model(self) -> Model:
        plan, source = OFFICE if self.options.plan is None else self.options.plan, "plan"
        if isinstance(plan, str) and "\n" in plan:
            plan = plan.splitlines()
        elif isinstance(plan, str | os.PathLike):
            source = str(locate(plan))
            plan = self.loaded["plan"] = read_text(plan, _MOST_PLAN_BYTES).split("\n")
        if not isinstance(plan, list | tuple) or not all(isinstance(row, str) for row in plan):
            raise InputError(f"plan is a file or a list of rows of text, not {plan!r:.60}")
        self.plan = FloorPlan(list(plan), source)
        return self.plan.model(self.options.move_noise, self.options.sensor_noise)

    def view(self) -> View:
        from decisiongym.envs.mepomdp.views.robot import RobotView

        return RobotView(self)
